"""Text in one language: a file with a sentence on each line, or one side of any corpus.

It is read as a corpus whose two sides are the same, so that whatever prepares pairs can prepare it too.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from zoo.corpora import _OTHER_TABLES, _TABLES, _sheets, open_corpus
from zoo.corpora.aligned import AlignedFiles
from zoo.corpora.base import Corpus, Pair
from zoo.corpora.known import KNOWN, KnownCorpus
from zoo.corpora.tables.columns import LONGEST_HEADER, Columns, ranked
from zoo.corpora.tables.table import Row, Sheet, Table, _Layout, filled
from zoo.corpora.wmt import WmtCorpus
from zoo.errors import ZooError, named
from zoo.files import COMPRESSIONS, expand
from zoo.text import languages
from zoo.text.lines import normalize, read_lines


class Alone(Pair):
    """A monolingual text's language, as a pair that has it on both sides."""

    def __str__(self) -> str:
        return self.target


def parse_language(text: str) -> Alone:
    """Read `de` or `pt-BR`. The language itself is lowercased, as in a pair."""
    if not re.fullmatch(r"\w+(-\w+)*", text.strip()):
        raise ZooError(f"'{text}' is not a language's code. Write one such as de or pt-BR.")
    code = re.sub(r"^[^-_]+", lambda language: language[0].lower(), text.strip())
    return Alone(code, code)


def open_text(spec: str, *, encoding: str = "utf-8", columns: str | None = None) -> Corpus:
    """A language model's text, as `open_verbatim` gives it but with no `<s>` and `</s>` round its lines."""
    text = open_verbatim(spec, encoding=encoding, columns=columns)
    return _Text(spec, lambda pair: (bare(line) for _, line in text.read(pair)), text.serves)


def bare(line: str) -> str:
    """A line without the `<s>` before it and the `</s>` after it that SRILM's users write. A model adds its own."""
    if "s>" not in line:
        return line
    line = line.strip()
    if line.startswith("<s>") and line.endswith("</s>") and line.count("<s>") == 1:
        return line[3:-4].strip()
    return re.sub(r"^<s>(\s|$)|(^|\s)</s>$", "", line).strip()


class _Text(Corpus):
    """The lines that a function gives for a language, each on both sides."""

    def __init__(self, name: str, lines: Callable[[Pair], Iterator[str]], serves: Callable[[Pair], bool]) -> None:
        self.name, self._lines, self._serves = name, lines, serves

    def serves(self, pair: Pair) -> bool:
        return self._serves(pair)

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        return ((line, line) for line in self._lines(pair))


def open_verbatim(spec: str, *, encoding: str = "utf-8", columns: str | None = None) -> Corpus:
    """The text of a file, or of one side of a corpus, with nothing taken off. `columns` names a table's one column."""
    if spec.lower().partition(":")[0] in KNOWN:
        return KnownCorpus(spec)
    path = expand(spec)
    aligned = AlignedFiles(spec, encoding)
    if tagged := WmtCorpus.find(spec, path, aligned.neighbours, encoding):
        return tagged
    if not path.exists() or path.is_dir():
        if aligned.files:
            return aligned
        if path.is_dir():
            raise ZooError(f"{spec} is a folder. Name a file in it.")
        raise ZooError(f"There is no file {spec}, and no files such as {spec}.de. Check the path.")
    kind = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    if kind in _OTHER_TABLES:
        return open_corpus(spec)  # It says how to convert the file.
    table = _Column(spec, partial(_sheets, path, kind, encoding), columns)
    if kind in _TABLES and (kind != ".txt" or columns):
        return table

    def lines(pair: Pair) -> Iterator[str]:
        # A spreadsheet saves tab-separated cells as .txt too.
        first = next(filter(str.strip, read_lines(path, encoding)), "") if kind == ".txt" else ""
        if "\t" in first and ranked(first.split("\t"), pair.target, pair):
            return (line for _, line in table.read(pair))
        return map(normalize, read_lines(path, encoding))

    return _Text(spec, lines, serves=lambda _: True)


def read_text(spec: str, language: Alone, *, encoding: str = "utf-8", columns: str | None = None) -> Iterator[str]:
    """The normalized lines that are not blank."""
    return (line for _, line in open_text(spec, encoding=encoding, columns=columns).read(language) if line)


class _Column(Table):
    def __init__(self, name: str, sheets: Callable[[], list[Sheet]], column: str | None) -> None:
        self._column = column and column.strip()
        super().__init__(name, sheets, Columns(None))

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        """The column's cells, without a Markdown fence round the table."""
        return (row for row in super().read(pair) if not re.fullmatch(r"```+\w*", row[1]))

    def _layouts(self, pair: Pair) -> list[_Layout]:
        """Every sheet with a header for the language. Of the ways to split a file, one that fits all its rows."""
        if self._column and re.fullmatch("[1-9][0-9]*", self._column):
            at = int(self._column) - 1
            return [_Layout(sheet, at, at, sheet.width) for sheet in self._sheets[:1] if at < sheet.width]
        given = self._column and (self._column if "=" in self._column else f'"{pair.target}={self._column}"')
        self._columns = Columns(given)
        layouts = [layout for sheet in self._sheets if (layout := self._find_header(sheet, pair))]
        if layouts and layouts[0].sheet.separator:
            return [min(layouts, key=lambda way: sum(filled((n, cells[way.width :])) for n, cells in way.sheet.head))]
        return layouts

    def _another_header(self, layout: _Layout, row: Row, pair: Pair) -> _Layout | None:
        """The layout under a later row that shares two headings with the last header. One alone may be a sentence."""
        headings = {languages.primary(cell) for cell in row[1] if cell and len(cell) <= LONGEST_HEADER}
        if len(headings & set(map(languages.primary, layout.headings))) > 1:
            return super()._another_header(layout, row, pair)
        return None

    def _ambiguity(self, header: Sequence[str], columns: Sequence[int], language: str) -> ZooError:
        places = " and ".join(str(column + 1) for column in columns)
        mend = f"Choose one with {named('columns')}."
        return ZooError(f"In {self.name}, columns {places} could each be '{language}'. {mend}")

    def _mismatch(self, pair: Pair) -> ZooError:
        if not self._sheets:
            return super()._mismatch(pair)
        return ZooError(
            f"{self.name} has no column '{self._column or pair}'. "
            f"Name the one to read with {named('columns', 'NAME')}. Where there is no header, give its number."
        )
