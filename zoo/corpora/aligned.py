"""Line-aligned files that share a prefix: `corpus.en` and `corpus.de`, compressed or not."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from pathlib import Path

from zoo.corpora.base import Corpus, Pair, has_both
from zoo.errors import ZooError
from zoo.files import expand
from zoo.text import languages
from zoo.text.lines import normalize, read_lines

_ENDING = re.compile(r"\.([\w-]+)(\.txt)?(\.gz|\.bz2|\.xz)?")


def read_aligned(
    source: Path, target: Path, encoding: str, tidied: Callable[[str], str] = normalize
) -> Iterator[tuple[str, str]]:
    """The two files side by side, blank lines too, but for those that one has after the other has ended."""
    lines = zip_longest(read_lines(source, encoding), read_lines(target, encoding))
    for both, (left, right) in enumerate(lines):
        if left is None or right is None:
            rest = enumerate(chain([(left, right)], lines), both + 1)
            if not (longer := max((n for n, (a, b) in rest if (a or b or "").strip()), default=0)):
                return
            counts = (both, longer) if left is None else (longer, both)
            raise ZooError(
                f"{source} has {counts[0]} lines, but {target} has {counts[1]}. "
                "Each line must stand beside its translation: look for a lost, split or blank line."
            )
        yield tidied(left), tidied(right)


class AlignedFiles(Corpus):
    def __init__(self, prefix: str, encoding: str) -> None:
        self.name, self._encoding = prefix, encoding
        self.files: dict[str, list[Path]] = defaultdict(list)
        path = expand(prefix)
        stem = _fold(path.name).removesuffix(".")  # The shell's completion stops after the dot.
        try:
            self.neighbours = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
        except OSError as error:
            if not os.path.isfile(path):  # noqa: PTH113 - Path's can raise.
                raise ZooError(f"Cannot read the folder {path.parent}: {error.strerror}.") from error
            self.neighbours = []
        for file in self.neighbours:
            name = _fold(file.name)
            if name.startswith(stem) and (ending := _ENDING.fullmatch(name[len(stem) :].lower())):
                self.files[ending[1]].append(file)

    def serves(self, pair: Pair) -> bool:
        return has_both(pair, self.files)

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        source, target = map(self._file, pair)
        if not self.serves(pair):
            raise ZooError(f"{source} cannot be both sides of {pair}. Name each side's file with its whole code.")
        return read_aligned(source, target, self._encoding, self.tidied)

    def _file(self, language: str) -> Path:
        """The one file in a language. None, or several, is a `ZooError`."""
        files = [file for ending in languages.matches(language, self.files, strict=True) for file in self.files[ending]]
        if not files:
            present = ", ".join(file.name for files in self.files.values() for file in files)
            missing = f"{self.name.removesuffix('.')}.{language}"
            raise ZooError(f"There is no file {missing}, only {present}. Check the language, or rename the files.")
        if len(files) > 1 and files[1].name not in (files[0].name + ending for ending in (".gz", ".bz2", ".xz")):
            raise ZooError(f"Both {files[0]} and {files[1]} could be the '{language}' side. Move one away.")
        return files[0]  # An unpacked file goes before its own archive.


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS hands out decomposed file names.
