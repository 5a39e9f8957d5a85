"""The directives of Apple's and Java's format strings, such as %@, %lld and %2$s."""

import itertools
import re
from collections.abc import Iterator

# The sign is a percentage in 10%ig, and an address's escape in %2F.
DIRECTIVE = re.compile(
    r"%(?!(?<=\d%)[a-z]{2}|[2-9A-F][\dA-F])"
    r"(?:\d{1,3}\$)?(?:\#@\w{1,99}@|arg\b|n(?![a-z])|[-+\#0,'<]{0,4}\d{0,4}(?:\.\d{1,4})?"
    r"(?:(?:hh?|ll?|[Lqz])?[@diuoxXfFeEgGcCsSpb]|[BDOU]\b|[tT][A-Za-z]))"
)
_ANY = re.compile(f"%%|{DIRECTIVE.pattern}")
_NEEDS_NO_NUMBER = re.compile(r"%(?:%|n|arg|\d+\$|<)")


def unnumbered(text: str) -> list[str]:
    """The directives of a text that take their arguments in turn."""
    return [directive for directive in _ANY.findall(text) if not _NEEDS_NO_NUMBER.match(directive)]


def numbered(text: str, numbers: Iterator[int] | None = None) -> str:
    """A text whose directives name the arguments that they took in turn: %1$s and %2$d for %s and %d."""
    turns = numbers or itertools.count(1)
    return _ANY.sub(
        lambda match: match[0] if _NEEDS_NO_NUMBER.match(match[0]) else f"%{next(turns)}${match[0][1:]}", text
    )


def arguments(text: str) -> set[str]:
    """The directives of a text that take an argument, each with its number and without flags, width or size."""
    directives = (directive for directive in _ANY.findall(numbered(text)) if directive not in ("%%", "%n", "%arg"))
    bare = (re.sub(r"\$#@\w+@", "$d", directive) for directive in directives)  # Apple's plural of a whole number.
    return {re.sub(r"(?<=\$)[-+#,'.\d]*[hlLqz]*", "", directive) for directive in bare}
