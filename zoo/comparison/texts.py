"""The test set, and files that must line up with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from zoo.corpora import Pair, open_corpus
from zoo.errors import ZooError
from zoo.files import expand
from zoo.text.lines import normalize, read_lines

T = TypeVar("T")

MOST_LINES = 20_000
"""The most lines of a test set, since sacrebleu's test holds all its resamples at once: 80 KB a line for chrF."""


@dataclass(frozen=True)
class Texts:
    name: str
    pair: Pair
    sources: list[str]
    references: list[list[str]]
    """One list of lines for each reference translation, with a line for each source."""

    def __len__(self) -> int:
        return len(self.sources)

    @classmethod
    def of_corpus(cls, data: str, refs: Sequence[str], pair: Pair, encoding: str, columns: str | None) -> "Texts":
        rows = _limited(open_corpus(data, encoding=encoding, columns=columns).read(pair), data)
        texts = cls(data, pair, [source for source, _ in rows], [[reference for _, reference in rows]])
        texts.references.extend(texts.beside(file, encoding) for file in refs)
        return texts

    @classmethod
    def of_files(cls, src: str, refs: Sequence[str], pair: Pair, encoding: str) -> "Texts":
        texts = cls(src, pair, _limited(map(normalize, read_lines(expand(src), encoding)), src), [])
        texts.references.extend(texts.beside(file, encoding) for file in refs)
        return texts

    def beside(self, file: str, encoding: str) -> list[str]:
        return read_beside(file, encoding, self.name, len(self))


def read_beside(file: str, encoding: str, name: str, count: int) -> list[str]:
    """The lines of a file that must have one for each of the `count` lines of the test set `name`.

    Blank lines after those are an editor's doing, and are passed over.
    """
    lines = read_lines(expand(file), encoding)
    found = [normalize(line) for line in islice(lines, count)]
    total = max((number for number, line in enumerate(lines, count + 1) if line.strip()), default=len(found))
    if total != count:
        raise ZooError(
            f"{file} has {total:,} lines and {name} has {count:,}. "
            "They must line up: look for a lost, split or blank line."
        )
    return found


def _limited(lines: Iterable[T], name: str) -> list[T]:
    found = list(islice(lines, MOST_LINES + 1))
    if not found:
        raise ZooError(f"{name} has no lines to compare.")
    if len(found) > MOST_LINES:
        raise ZooError(
            f"{name} has more than {MOST_LINES:,} lines, the most that can be compared. "
            "Name a test set, such as multi30k:test, or take a part."
        )
    return found
