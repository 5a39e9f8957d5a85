"""The format strings that an entry's flags announce, as far as `msgfmt --check-format` compares them."""

import re
from collections.abc import Iterable

_PRINTF = re.compile(
    r"%(?:%|(?P<name>\([^()]*\)|\d+\$)?[-+ #0']*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
    r"(?:hh?|ll?|[Lqjzt])?(?:[diouxXeEfFgGaAcrspnmbCS@]|<PRI\w+>))"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>\w[^{}]*(?:\{[^{}]*\}[^{}]*)*)?\}|\{[:!][^{}]*\}")
_JAVA = re.compile(r"(?P<quoted>'[^']*'?)|\{(?P<name>\d+)")
_LIKE_C = ("c", "objc", "python", "php", "javascript", "java-printf", "perl", "ruby", "awk", "lua", "go", "tcl")
_SYNTAXES = {
    **dict.fromkeys(_LIKE_C, (_PRINTF, "%")),
    **dict.fromkeys(("python-brace", "csharp", "rust", "c++"), (_BRACES, "{}")),
    "java": (_JAVA, ""),
}
"""For a flag such as c-format: what its directives look like, and the characters that are doubled to be text."""


def directives(message: str, flags: Iterable[str]) -> list[tuple[list[str], set[str]]]:
    """What a translation must share with its source: the unnamed directives in their order, and the named ones."""
    shared = []
    for pattern, _ in _syntaxes(flags):
        matches = [m for m in pattern.finditer(message) if m[0] not in ("%%", "{{", "}}") and m.lastgroup != "quoted"]
        shared.append(([m[0] for m in matches if not m["name"]], {m[0] for m in matches if m["name"]}))
    return shared


def with_literals_doubled(translation: str, source: str, flags: Iterable[str]) -> str:
    """A translation in which each % or brace that is not one of the source's directives is doubled, and so is text.

    Nothing is doubled where the source has a bare one: its flag was guessed, or it has a rare directive such as %Zd.
    """
    for pattern, special in _syntaxes(flags):
        if special and set(special).isdisjoint(pattern.sub("", source)):
            known = {match[0] for match in pattern.finditer(source)} | {character * 2 for character in special}
            either = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
            translation = re.sub(f"({either})|[{special}]", lambda match: match[1] or match[0] * 2, translation)
    return translation


def _syntaxes(flags: Iterable[str]) -> list[tuple[re.Pattern[str], str]]:
    kinds = (flag.removesuffix("-format") for flag in flags if flag.endswith("-format"))
    return list(dict.fromkeys(_SYNTAXES[kind] for kind in kinds if kind in _SYNTAXES))
