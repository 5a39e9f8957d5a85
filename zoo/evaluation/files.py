"""A file of sources, references or translations: plain lines, or WMT's SGML or XML."""

import logging
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from itertools import islice
from typing import Any, BinaryIO

from zoo.corpora import wmt
from zoo.errors import ZooError
from zoo.files import expand
from zoo.text.lines import normalize, open_bytes, read_lines

log = logging.getLogger(__name__)

_ROLES = {"src": "source", "ref": "reference", "hyp": "system's translation"}


@dataclass(frozen=True)
class Text:
    """One whole text, in normalized lines."""

    name: str
    """Its file, for messages."""
    lines: list[str]
    ids: list[wmt.Id] | None = None
    author: str = ""
    """The translator or system, where the file names one."""

    @classmethod
    def of_side(cls, name: str, side: wmt.Side) -> "Text":
        return cls(name, list(side.segments.values()), list(side.segments), side.author)

    @property
    def extent(self) -> int:
        """The number of lines, without the blank ones at the end."""
        return next((number for number in range(len(self.lines), 0, -1) if self.lines[number - 1]), 0)


class File:
    """A file's texts. It is read once, so it may be a pipe."""

    def __init__(self, name: str, encoding: str, most: int | None = None, piped: BinaryIO | None = None) -> None:
        """Read the file `name`, or else what is `piped` in. Of plain lines, only the first `most` are read."""
        self.name = "standard input" if piped else name
        self._sides: list[wmt.Side] = []
        opened: Any = BufferedReader(BytesIO(piped.read())) if piped else open_bytes(expand(name))
        with opened as file:
            if kind := wmt.format_of(file.peek(wmt.HEAD)[: wmt.HEAD], encoding):
                self._sides = wmt.read_sides(file, kind, encoding, self.name)
                return
            self._lines = [normalize(line) for line in islice(read_lines(file, encoding, self.name), most)]
        if self._lines and self._lines[0].startswith("<?xml "):
            raise ZooError(f"{self.name} is XML, but not WMT's. Give a file with a sentence on each line.")

    def holds(self, role: str) -> bool:
        """Whether the file marks a text as `src`, `ref` or `hyp`."""
        return any(side.role == role for side in self._sides)

    def texts(self, role: str) -> list[Text]:
        """The file's texts that serve as `src`, `ref` or `hyp`. Where it has none so marked, others stand in."""
        if not self._sides:
            return [Text(self.name, self._lines)]
        roles = dict.fromkeys(side.role for side in self._sides)
        if role not in roles:
            other = next((held for held in roles if held != "src"), "src")
            if len(roles) > 1 or other == "src":
                log.warning(f"{self.name} has no {_ROLES[role]}, so its {_ROLES[other]} is taken for one.")
            role = other
        return [Text.of_side(self.name, side) for side in self._sides if side.role == role]
