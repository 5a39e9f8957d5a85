"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZooError(Exception):
    """Something that the user can mend. The message names the cause and the mend, and commands show it alone."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error means that memory ran out. Only on CUDA does PyTorch have a type for that."""
    signs = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "can't start new thread")
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and any(s in str(error) for s in signs))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name or, where none is near, all of them."""
    names = sorted(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
