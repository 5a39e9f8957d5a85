"""The contract of a document format, which rewrites a file and asks for the translation of each passage in it.

The core runs a format twice. The first time each passage comes back as it is, which collects them and finds any damage
before a model starts. So a format must ask for the same passages in the same order, whatever the answers are.
"""

import codecs
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import webencodings

from zoo.documents.units import Changes, Unit
from zoo.errors import ZooError
from zoo.results import where
from zoo.text import languages
from zoo.text.inline import Passage
from zoo.text.lines import MAX_LINE, codec_name, decode
from zoo.text.tags import MarkupError

Result = TypeVar("Result")

MAX_TEXT = 50_000_000
"""The most bytes of a file that is text."""
MAX_LINES = 2_000_000
"""The most lines of a text that is translated."""
_FRAGMENT = re.compile(r"#((?:[\w%-]|[^\s!-~])++)")
_MARKED = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_IN_BROWSERS = {"gbk": "gb18030", "x-user-defined": "cp1252"}  # Where the standards read a page with another decoder.


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a format is told about the translation of one file."""

    name: str
    """The file's name, for messages."""
    encoding: str = "utf-8"
    language: str | None = None
    """The target language as a BCP 47 tag, such as de or pt-BR, where it is known."""
    translate: Callable[[Passage, int], Passage] = lambda passage, line: passage
    """Takes a passage and its line, or in a file with none its `Place`. One that needs no change comes back equal."""
    warn: Callable[[int, str], None] = lambda line, message: None
    """Takes a line, and a sentence about it for the user."""
    check_total: Callable[[int], None] = lambda characters: None
    """Takes how many characters the file has to translate, at least, and raises if the caller allows fewer."""
    fragments: set[str] = field(default_factory=set)
    """What follows the `#` of links, in lower case. A folder's files share it, and it is whole by the second run."""
    only: Container[str] | None = None
    """In a format with `units`, the keys of those to translate. None means all."""
    output: str = ""
    """The name of the translation's file, where it is known."""

    def add_links(self, text: str) -> None:
        """Add to `fragments` those of the links in a text, so that a heading can tell whether it is linked to."""
        self.fragments.update(unquote(fragment).lower() for fragment in _FRAGMENT.findall(text))

    def damaged(self, line: int, reason: str) -> ZooError:
        """The error to raise for a file that cannot be read. `reason` is a clause with no full stop."""
        return ZooError(f"{where(line, capital=True)} of {self.name} cannot be read: {reason}. Mend it there.")

    def require_length(self, length: int, line: int) -> None:
        """Raise if a passage of so many characters is too long. Call it before any costly work on the passage."""
        if length > MAX_LINE:
            too_long = f"starts a passage of more than {MAX_LINE:,} characters"
            raise ZooError(f"{where(line, capital=True)} of {self.name} {too_long}. Split it.")

    def is_other_language(self, tag: str) -> bool:
        """Whether a language that the file names is not the target language. A variant of it is not another."""
        return bool(tag and self.language) and languages.primary(tag) != languages.primary(self.language)


class Edit(NamedTuple):
    """New text in place of `text[start:end]`."""

    start: int
    end: int
    text: str


class Bitext(NamedTuple):
    """A file's finished translations, as (source, target), with the languages that it names for the two sides."""

    pairs: Sequence[tuple[str, str]]
    source_language: str | None = None
    target_language: str | None = None
    tagged: Sequence[tuple[str, str]] = ()
    """The same pairs with their inline tags, for a translation memory, if `pairs` leaves any out."""


class Format(ABC):
    """A kind of file that can be translated. It is made with no arguments, and keeps nothing between files."""

    multilingual = False
    """Whether one file holds the `units` of every language, so that it is its own translation."""
    keys_are_texts = False
    """Whether a unit's key is made of its source, as in gettext, so that a reworded message has another."""
    has_states = False
    """Whether its files can mark a translation as needing review."""

    @abstractmethod
    def rewrite(self, data: bytes, job: Job) -> bytes:
        """The file with each of its passages replaced by `job.translate(passage, line)`."""

    def bitexts(self, data: bytes, job: Job) -> Sequence[Bitext] | None:
        """The translations in a file that holds two languages, as a corpus. None in a format that holds one.

        Give a `Bitext` even where nothing is finished: `--model auto` fills the file in the languages that it names.
        """
        return None

    def recognises(self, path: Path, head: str) -> bool | None:
        """Whether a file with one of this format's endings is for translation, from its path and its first 4 kB.

        In a folder, any other is copied. None is for a file in doubt, which is translated only if it is named itself.
        """
        return True

    def spell(self, language: str) -> str:
        """A BCP 47 tag as this format's platform writes it in the names of files and folders, such as pt-rBR."""
        return language

    def units(self, data: bytes, job: Job) -> Sequence[Unit] | None:
        """The messages of a file that has keys, or None in another format. A source is read with no `job.language`.

        A format that gives units also has `update`, and translates only those in `job.only`.
        """
        return None

    def placeholders(self, unit: Unit) -> frozenset[str]:
        """What a program fills in or looks for in a unit's texts. A translation that fits its source has the same."""
        return frozenset()

    def update(self, target: bytes | None, source: bytes, changes: Changes, job: Job) -> bytes:
        """A translation of `source` with changes to its units, and every other byte as it was.

        With no `target` it is a new file, laid out as the source is, that has only the units in `changes.write`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no units")


class TextFormat(Format):
    """A format whose files are text. It sees LF line ends and no byte-order mark, and says what to replace.

    Every other byte stays, but that a changed file in an encoding such as cp1252 is written in UTF-8.
    """

    declaration: re.Pattern[str] | None = None
    """Finds where a file names its own encoding, with the name as group 1."""
    joins_lines = False
    """Whether passages on adjacent lines are edited as one, as those of a subtitle's cue are. It is for `zoo sync`."""
    browser_labels = False
    """Whether that name means what it does to a browser, for which latin1 is cp1252 and euc-kr is cp949."""

    @abstractmethod
    def edits(self, text: str, job: Job) -> Iterable[Edit]:
        """The replacements that translate the text, in any order. None may overlap another."""

    def bitexts_in(self, text: str, job: Job) -> Sequence[Bitext] | None:
        """`bitexts`, from the file's text."""
        return None

    def rewrite(self, data: bytes, job: Job) -> bytes:
        return self.edited(data, job, lambda text: self.edits(text, job))

    def read(self, data: bytes, job: Job, reader: Callable[[str], Result]) -> Result:
        """What a function makes of a file's text, which it sees as `edits` does."""
        with _locating(job):
            return reader(_with_lf(self._decode(data, job)[1]))

    def edited(self, data: bytes, job: Job, editor: Callable[[str], Iterable[Edit]]) -> bytes:
        """A file with the edits that a function gives for its text."""
        mark, text = self._decode(data, job)
        with _locating(job):
            edits = list(editor(_with_lf(text)))
        if (spliced := _splice(text, edits)) == text:
            return data
        encoding = _MARKED.get(mark, "utf-8")
        declared = self.declaration.search(spliced) if self.declaration and encoding == "utf-8" else None
        if declared and codec_name(declared[1]) != "utf-8":
            spliced = spliced[: declared.start(1)] + "UTF-8" + spliced[declared.end(1) :]
        return mark + spliced.encode(encoding)

    def bitexts(self, data: bytes, job: Job) -> Sequence[Bitext] | None:
        return self.read(data, job, lambda text: self.bitexts_in(text, job))

    def _decode(self, data: bytes, job: Job) -> tuple[bytes, str]:
        """A file's byte-order mark and its text, in the encoding that the mark, the user or the file itself names."""
        if len(data) > MAX_TEXT:
            raise ZooError(f"{job.name} has more than {MAX_TEXT // 10**6} MB of text. Split it.")
        mark = next(filter(data.startswith, _MARKED), b"")
        encoding = job.encoding
        if not mark and codec_name(encoding) == "utf-8" and self.declaration:
            declared = self.declaration.search(data.decode("latin-1"))
            encoding = (declared and self._declared_codec(declared[1])) or encoding
        text = "".join(decode(BytesIO(data), encoding, job.name))
        if max(map(text.count, "\r\n")) > MAX_LINES:
            raise ZooError(f"{job.name} has more than {MAX_LINES:,} lines. Split it.")
        return mark, text

    def _declared_codec(self, label: str) -> str | None:
        """The codec that a file's own label names. None where UTF-8 serves: the label itself was read as ASCII."""
        web = webencodings.lookup(label) if self.browser_labels else None
        codec = (web and codec_name(_IN_BROWSERS.get(web.name, web.codec_info.name))) or codec_name(label)
        return None if not codec or codec.startswith(("utf", "ascii")) else codec


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _splice(text: str, edits: Iterable[Edit]) -> str:
    """The text with edits that were made for `_with_lf(text)`. Their line ends become the text's first kind."""
    doubled = [crlf.start() - count for count, crlf in enumerate(re.finditer("\r\n", text))]
    first = re.search("\r\n?|\n", text)
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        start, end = (offset + bisect_left(doubled, offset) for offset in edit[:2])
        if start < done:
            raise ValueError(f"{edit} overlaps the edit before it")
        if edit.text != _with_lf(text[start:end]):
            pieces += [text[done:start], edit.text.replace("\n", first[0] if first else "\n")]
            done = end
    return "".join(pieces) + text[done:]


@contextmanager
def _locating(job: Job) -> Iterator[None]:
    """Turn broken markup into the error that names the file and the line."""
    try:
        yield
    except MarkupError as error:
        raise job.damaged(error.line, error.reason) from error
