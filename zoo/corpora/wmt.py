"""WMT's files: SGML until 2020, with one side in each file, and XML since, with every side in one.

    <refset trglang="de"><doc sysid="ref" docid="a"><seg id="1">Ein Hund.</seg></doc></refset>
    <dataset><doc id="a"><src lang="en">…</src><ref lang="de">…</ref><hyp system="B">…</hyp></doc></dataset>

NIST's and IWSLT's XML has the SGML's tags. None of those files can be trusted to be well-formed, since their sentences
hold bare `&` and `<`, so they are read tag by tag. Segments are matched by their documents' ids and their own.
"""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from zoo.corpora.base import Corpus, Pair, has_both
from zoo.corpora.tables.tmx import elements
from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.text.lines import decode_head, decode_lines, normalize, open_bytes

HEAD = 4096
"""How many of a file's first bytes show its format."""

_OPENING = re.compile(
    r"[\s\ufeff]*(?:<[?!][^<]*?>\s*)*<(?:(dataset)|srcset|refset|tstset|mteval|doc\s[^>]*docid\s*=)[^<]*<",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg)(?=[\s/>])([^<>]*)>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*("[^"]*"|'[^']*'|[^\s"'/]+)""")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_ROLES = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
_NAME = re.compile(r"(.+?)(?:[-.](?:src|ref))?\.([\w-]+)\.(?:sgml?|xml)(?:\.gz|\.bz2|\.xz)?", re.IGNORECASE)

Id = tuple[str, str]
"""A segment's document, and its own id there."""


@dataclass
class Side:
    """One whole text of a file: the source, one translator's reference, or one system's translation."""

    role: str
    """`src`, `ref` or `hyp`."""
    author: str
    language: str
    segments: dict[Id, str] = field(default_factory=dict)


def format_of(head: bytes, encoding: str) -> str | None:
    """`sgml` or `xml` for a file that starts with these bytes, or None if it is not WMT's."""
    opening = _OPENING.match(decode_head(head, encoding))
    return opening and ("xml" if opening[1] else "sgml")


def read_sides(file: BinaryIO, kind: str, encoding: str, name: str) -> list[Side]:
    """Every text in a file of the format `kind`, in the file's order."""
    sides: dict[tuple[str, ...], Side] = {}
    for key, place, text in _xml(file, name) if kind == "xml" else _sgml(file, encoding, name):
        segments = sides.setdefault(key, Side(*key)).segments
        if place in segments:
            raise ZooError(f"{name} has segment {place[1]} of document '{place[0]}' twice. Give each an id of its own.")
        segments[place] = normalize(text)
    if not sides:
        raise ZooError(f"{name} has no <seg> elements. Check that it is the right file.")
    return list(sides.values())


_Segments = Iterator[tuple[tuple[str, str, str], Id, str]]


def _sgml(file: BinaryIO, encoding: str, name: str) -> _Segments:
    """Each segment's side, id and text."""
    text = "\n".join(decode_lines(file, encoding, name))
    role, count, start = "hyp", 0, None
    known: dict[str, dict[str, str]] = {"set": {}, "doc": {}}

    def unclosed() -> ZooError:
        line = text.count("\n", 0, start) + 1
        return ZooError(f"The <seg> in line {line} of {name} is never closed. Add its </seg>, or copy the file again.")

    for tag in _TAG.finditer(text):
        closing, kind = tag[1], tag[2].lower()
        if start is not None and (kind != "seg" or not closing):
            raise unclosed()
        if not closing:
            attributes = {key.lower(): _unescape(value.strip("\"'")) for key, value in _ATTRIBUTE.findall(tag[3])}
            known["set" if kind in _ROLES else kind], role = attributes, _ROLES.get(kind, role)
            count, start = (count + 1, tag.end()) if kind == "seg" else (0, None)
        if start is not None and (closing or tag[3].endswith("/")):
            about = known["set"] | known["doc"]
            author = "" if role == "src" else about.get("refid") or about.get("sysid", "")
            language = about.get("srclang" if role == "src" else "trglang", "")
            place = about.get("docid", ""), known["seg"].get("id", str(count))
            yield (role, author, language), place, _unescape(text[start : tag.start()])
            start = None
    if start is not None:
        raise unclosed()


def _unescape(text: str) -> str:
    """Text with XML's entities spelled out. HTML's are left, so that `?a=1&copy=2` stays an address."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _xml(file: BinaryIO, name: str) -> _Segments:
    """Each segment's side, id and text. As in sacrebleu, a test suite's documents have no references."""
    for number, document in enumerate(elements(file, name, "doc"), 1):
        for side in document.iter("src", "hyp", *(() if "testsuite" in document.attrib else ("ref",))):
            author = side.get("translator") or side.get("system", "")
            key = side.tag, author, side.get("lang") or side.get("language", "")
            for count, segment in enumerate(side.iter("seg"), 1):
                yield key, (document.get("id", str(number)), segment.get("id", str(count))), "".join(segment.itertext())


class WmtCorpus(Corpus):
    """One XML file, or the SGML files of one test set. Either direction can be read."""

    def __init__(self, name: str, files: dict[Path, str], encoding: str) -> None:
        """`files` has the language in each file's name, if there is one. SGML often says only `any`."""
        self.name, self._files, self._encoding = name, files, encoding

    @classmethod
    def find(cls, name: str, path: Path, neighbours: Iterable[Path], encoding: str) -> "WmtCorpus | None":
        """The test set that `path` is a file or the prefix of, such as `newstest2014-deen`. None if it is neither."""
        kind = _format_of_file(path, encoding)
        if kind == "xml" or (path.is_file() and not kind):
            return cls(name, {path: ""}, encoding) if kind else None
        stem = parts[1] if kind and (parts := _NAME.fullmatch(path.name)) else path.name.rstrip("-.")
        files = {path: ""} if kind else {}
        for file in neighbours:
            parts = _NAME.fullmatch(file.name) or _NAME.fullmatch(f"{file.name}.sgm")
            if parts and parts[1] == stem and _format_of_file(file, encoding) == "sgml":
                files[file] = parts[2]
        return cls(name, files, encoding) if files else None

    def serves(self, pair: Pair) -> bool:
        return has_both(pair, (side.language for side in self._sides))

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        """Each source with the first of the references that it has."""
        source, references = self.sides(pair)
        for place, text in source.segments.items():
            yield text, next(filter(None, (side.segments.get(place) for side in references)), "")

    def sides(self, pair: Pair) -> tuple[Side, list[Side]]:
        """The pair's source, and all of its references. A pair that the files lack is a `ZooError`."""
        if not self.serves(pair):
            missing = pair.target if self._in(pair.source) else pair.source
            held = ", ".join(dict.fromkeys(side.language or "?" for side in self._sides)) or "systems' translations"
            raise ZooError(
                f"{self.name} has no '{missing}' side, only {held}. Check {named('pair')}. SGML files must lie "
                f"side by side, named as test-src.{pair.source}.sgm and test-ref.{pair.target}.sgm are."
            )
        return self._in(pair.source)[0], self._in(pair.target)

    def _in(self, language: str) -> list[Side]:
        tags = languages.matches(language, {side.language for side in self._sides}, strict=True)
        return [side for side in self._sides if side.language in tags]

    @cached_property
    def _sides(self) -> list[Side]:
        sides = []
        for path, language in self._files.items():
            kind = _format_of_file(path, self._encoding) or ""
            with open_bytes(path) as file:
                for side in read_sides(file, kind, self._encoding, str(path)):
                    side.language = language if languages.script(language) else side.language or language
                    sides += [side] * (side.role != "hyp")
        return sides


def _format_of_file(path: Path, encoding: str) -> str | None:
    if not path.is_file():
        return None
    with open_bytes(path) as file:
        return format_of(file.read(HEAD), encoding)
