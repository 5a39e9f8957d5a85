"""What a format needs to find the placeholders in a message, as the pipeline will."""

from zoo.text.spans import Protected, Protection

__all__ = ["Protected", "Protection"]
