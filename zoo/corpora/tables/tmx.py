"""TMX translation memories, whose units become rows with a column for each language."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from zoo.corpora.tables.records import Record
from zoo.errors import ZooError
from zoo.text.lines import normalize, open_bytes
from zoo.text.spans import TAG, kept_texts
from zoo.text.units import UNSPACED_OR_HANGUL

_CODES = ("bpt", "ept", "it", "ph", "ut")
"""The elements that hold the original document's markup, not its words."""
_BREAKS = re.compile(
    r"<(/?|/?\w+:)(br|hr|p|div|li|t[dhr]|h[1-6]|tab|cr|line-break)\b|&(nbsp|#160|#xa0|#10|#xa);|\\(n|t|line|par|tab)\b|^\s+$",
    re.IGNORECASE,
)
_BREAK_TYPES = ("lb", "pb", "cb", "br", "tab", "nbsp")
_WITHIN_WORDS = re.compile(r"</?(a|b|i|u|em|strong|span|font|sub|sup|wbr)\b|&(shy|#173);|\xad", re.IGNORECASE)
_MAYBE_SPACE = "\0"  # No XML can hold it.


def elements(file: BinaryIO, name: object, *tags: str) -> Iterator[Any]:
    """Each element of an XML file that has one of these tags. It is dropped after its turn, so memory stays flat."""
    from lxml import etree

    try:
        for _, element in etree.iterparse(file, tag=tags, remove_comments=True, remove_pis=True, no_network=True):
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        reason = normalize(str(error.msg))
        raise ZooError(f"{name} is not well-formed XML ({reason}). Mend it there, or export it again.") from error


def language_of(element: Any) -> str:
    """The language that an XML element says it is in, or else nothing."""
    return str(element.get("{http://www.w3.org/XML/1998/namespace}lang") or element.get("lang", ""))


def units(path: Path, codes: bool = False) -> Iterator[Record]:
    """Each translation unit's segments by language. XML declares its own encoding. With `codes`, those stay as tags."""
    with open_bytes(path) as file:
        for unit in elements(file, path, "{*}tu"):
            record: dict[str, str] = {}
            for variant in unit.iterfind("{*}tuv"):
                text = "".join(part for segment in variant.iterfind("{*}seg") for part in _parts(segment, codes))
                record.setdefault(language_of(variant), re.sub(f"{_MAYBE_SPACE}+", _gap, text))
            yield record


def _parts(element: Any, codes: bool) -> Iterator[str]:
    """The runs of text in an element, with what stands for each code between them."""
    yield element.text or ""
    for child in element:
        kind, code = str(child.tag).rpartition("}")[2], child.text or ""
        if kind not in _CODES:
            yield from _parts(child, codes)
        elif codes:
            yield _as_tag(child, kind, code)
        elif _BREAKS.search(code) or child.get("type", "").lower().removeprefix("x-") in _BREAK_TYPES:
            yield " "
        elif kind == "ph" and not _WITHIN_WORDS.search(code):
            yield _MAYBE_SPACE
        yield child.tail or ""


def _as_tag(element: Any, kind: str, code: str) -> str:
    """A code as the tag or the placeholder that it holds, or else as a tag that stands for it."""
    if TAG.fullmatch(code) or (kind == "ph" and kept_texts(code) == [code]):
        return code
    if _BREAKS.search(code) or element.get("type", "").lower().removeprefix("x-") in _BREAK_TYPES:
        return "<br/>"
    number = re.sub(r"\W", "", element.get("i") or element.get("x") or "")
    return {"bpt": f"<g{number}>", "ept": f"</g{number}>"}.get(kind, f'<x id="{number}"/>')


def _gap(place: re.Match[str]) -> str:
    """A space where a placeholder is all that keeps two words apart, and otherwise nothing.

    Scripts without spaces get none, nor does Hangul: a Korean particle follows its placeholder directly.
    """
    before, after = place.string[: place.start()][-1:], place.string[place.end() :][:1]
    apart = after.isalnum() and (before.isalnum() or before in tuple(".,;:!?"))
    return " " if apart and not UNSPACED_OR_HANGUL.match(after) else ""
