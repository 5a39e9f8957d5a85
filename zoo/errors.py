"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZooError(Exception):
    """Something that the user can mend. The message names the cause and the mend, and commands show it alone."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name or, where none is near, all of them."""
    names = sorted(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
