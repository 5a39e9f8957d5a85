"""The placeholders of a unit, in a form that compares equal between a source and any translation that fits it."""

import re
from collections.abc import Iterable, Iterator

from zoo.documents.placeholders import Protected, Protection
from zoo_plugins.formats import printf

_ARGUMENT = re.compile(r"\{\s*(\w+)\s*[,}]")
_FILLED_IN = re.compile(r"\{|%(?!%)|\$[{(]|\$t\(|\$\w+\$|@[.:]")  # $HOME, :name and @name may as well be prose.
_COUNT = re.compile(r"%?\{+-? ?(?:count|\.Count)\b[^{}]*\}+")


def placeholders(texts: Iterable[str], plural: bool = False) -> frozenset[str]:
    """Those of all of a unit's forms. A `plural` is always given its `count`, so it may use that or not."""
    names = set[str]()
    for text in texts:
        names |= {*printf.arguments(text), *_named(text, Protection().find(text, runs=False))}
    return frozenset(name for name in names if not (plural and _COUNT.fullmatch(name)))


def _named(text: str, spans: Iterable[Protected]) -> Iterator[str]:
    for span in spans:
        typed = text[span.start : span.end]
        if span.kind in ("choice", "placeholder") and (argument := _ARGUMENT.match(typed)):
            yield f"{{{argument[1]}}}"
            inner = (name for branch in span.branches for name in _named(text, branch.spans))
            yield from inner if span.branches else (f"{{{name}}}" for name in _ARGUMENT.findall(typed))
        elif span.kind == "tag" and (number := re.match(r"<\d+", typed)):  # react-i18next's stand for components.
            yield f"{number[0]}>"
        elif span.kind in ("tag", "address", "code") and len(typed) > 2:
            yield from _named(typed := re.sub(r"[^%{}$.\w]", " ", typed[1:]), Protection().find(typed, runs=False))
        elif _FILLED_IN.match(typed) and not printf.DIRECTIVE.fullmatch(typed):
            yield typed.replace(" ", "")
