"""Texts as lines for the pipeline."""


def lines_of(text: str) -> list[str]:
    """A text's lines without their ends, which are LF or CRLF as in `zoo run`."""
    return [line.removesuffix("\r") for line in text.split("\n")]
