r"""ARPA files, the text format that SRILM, KenLM and speech recognizers share.

    \data\
    ngram 1=4
    ngram 2=1

    \1-grams:
    -99   <s>    -0.6        log₁₀ α, the n-gram, and log₁₀ γ unless that is 0
    -0.4  </s>
    -0.4  dogs
    -0.7  <unk>

    \2-grams:
    -0.07 <s> dogs

    \end\
"""

import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
from torch import Tensor

from zoo import ZooError
from zoo.language_model import Vocabulary, read_lines
from zoo.plugin import named
from zoo_plugins.language_models.ngram.table import NEVER, Table

_LN_10 = math.log(10)
_MARKS = ("<s>", "</s>", "<unk>")
_MOST_GAMMA = 99  # As log₁₀. Anything near it is damage, and more could overflow.
_CHUNK = 1 << 16


def write(
    file: IO[bytes],
    vocabulary: Vocabulary,
    bounds: list[int],
    keys: np.ndarray,
    log_alphas: np.ndarray,
    log_gammas: np.ndarray,
) -> None:
    """Write an n-gram model's arrays as an ARPA file. Its n-grams of each length start at the rows `bounds`."""
    sections, spellings = list(enumerate(pairwise(bounds[1:]), 1)), np.array(vocabulary.tokens, object)
    file.write("".join(["\\data\\\n", *(f"ngram {n}={last - first}\n" for n, (first, last) in sections)]).encode())
    for n, (first, last) in sections:
        file.write(f"\n\\{n}-grams:\n".encode())
        for start in range(first, last, _CHUNK):
            rows = contexts = np.arange(start, min(start + _CHUNK, last))
            words: list[list[str]] = []
            for _ in range(n):
                contexts, tokens = np.divmod(keys[contexts], len(vocabulary))
                words.insert(0, spellings[tokens].tolist())
            columns = [_decimals(log_alphas[rows]), map(" ".join, zip(*words, strict=True))]
            if n < len(sections):
                columns.append(_decimals(log_gammas[rows]))
            file.write(("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n").encode())
    file.write(b"\n\\end\\\n")


def _decimals(logs: np.ndarray) -> Iterator[str]:
    return map("{:.7g}".format, (logs.astype(np.float64) / _LN_10).tolist())


def read(path: Path, vocabulary_for: Callable[[Iterable[str]], Vocabulary]) -> tuple[int, Mapping[str, Tensor]]:
    """Read an ARPA file, and return its order n and the arrays of a `Table`. A damaged file raises ZooError."""
    with closing(_lines(path)) as lines:
        reader = _Reader(path, lines)
        sizes = reader.header()
        unigrams = reader.section(1, sizes)
        vocabulary, ids = reader.vocabulary(vocabulary_for)
        # A token that the file lacks, as a closed vocabulary lacks <unk>, has probability 0.
        table, size = Table(len(vocabulary)), len(vocabulary)
        log_alphas, log_gammas = np.full(size, NEVER), np.zeros(size)
        log_alphas[ids], log_gammas[ids] = unigrams.log_alphas, unigrams.log_gammas
        log_alphas[vocabulary.start] = NEVER  # KenLM writes 0 here.
        table.add(np.zeros(size, np.int32), np.arange(size), log_alphas, np.zeros(1))

        for n in range(2, len(sizes) + 1):
            section = reader.section(n, sizes)
            if not sizes[n - 1]:
                continue
            grams = ids[section.words]
            context = table.find(grams[:, :-1]) if sizes[n - 2] else np.full(len(grams), -1)
            if (context < 0).any():
                line = section.lines[(context < 0).argmax()]
                raise reader.fault(f"the {n - 1}-grams lack this {n}-gram's context, all but its last word", line)
            keys = context * size + grams[:, -1]
            order = keys.argsort(kind="stable")
            if len(again := np.flatnonzero(np.diff(keys[order]) == 0)):
                earlier, line = section.lines[order[again[0] : again[0] + 2]]
                raise reader.fault(f"it repeats the {n}-gram of line {earlier}", line)
            table.add(context[order], grams[order, -1], section.log_alphas[order], log_gammas)
            log_gammas = section.log_gammas[order]
        reader.end()
    return len(sizes), table.arrays()


def _lines(path: Path) -> Generator[str, None, None]:
    try:
        yield from read_lines(path)
    except ZooError as error:
        cause, _, mend = error.text.rpartition(". ")
        if named("encoding") in mend:  # `zoo import` has no such flag.
            raise ZooError(f"{cause}. Give an ARPA file in UTF-8, not a binary model or another encoding.") from error
        raise


class _Words(dict[str, int]):
    """Each word's index among a file's unigrams. A missing word is also looked up in Unicode's NFC and NFD."""

    def __missing__(self, word: str) -> int:
        for form in (unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)):
            if form in self:
                return self[form]
        raise KeyError(word)


@dataclass(frozen=True)
class _Section:
    words: np.ndarray  # [n-grams, n], each word's place among the file's unigrams
    log_alphas: np.ndarray
    log_gammas: np.ndarray
    lines: np.ndarray


class _Reader:
    """Parses an ARPA file in one pass. Between calls, `_text` is the first line that has not been dealt with."""

    def __init__(self, path: Path, lines: Iterable[str]) -> None:
        self._path, self._line, self._text = path, 0, ""
        self._lines = ((number, text) for number, text in enumerate(lines, 1) if text and not text.isspace())
        self._words = _Words()

    def fault(self, cause: str, line: int | None = None) -> ZooError:
        return ZooError(f"Line {line or self._line} of {self._path}: {cause}. Mend it, or write the ARPA file again.")

    def header(self) -> list[int]:
        """How many n-grams of each length the file promises. Anything before the header is a comment."""
        while self._advance().strip().lower() != "\\data\\":
            if not self._text:
                raise ZooError(f"{self._path} is not an ARPA file: no line says \\data\\.")
        sizes: list[int] = []
        while match := re.fullmatch(rf"\s*ngram\s+{len(sizes) + 1}\s*=\s*([0-9]{{1,18}})\s*", self._advance(), re.I):
            sizes.append(int(match[1]))
        if not sizes or self._text.strip().lower().startswith("ngram"):
            raise self._unexpected(f"ngram {len(sizes) + 1}=COUNT")
        return sizes

    def section(self, n: int, sizes: list[int]) -> _Section:
        self._expect(f"\\{n}-grams:")
        opening, known = self._line, self._words
        words, log_alphas, log_gammas, lines = array("i"), array("f"), array("f"), array("q")
        self._text = ""
        for self._line, text in self._lines:  # noqa: B020
            # Other programs split at spaces and tabs alone, so their words may hold any other white space.
            fields = text.replace("\t", " ").split(" ")
            if "" in fields:
                fields = list(filter(None, fields))
            if fields[0][0] == "\\":
                self._text = text
                break
            if not n < len(fields) <= n + 2:
                raise self.fault(f"a {n}-gram has a log-probability, {n} word(s) and at most a back-off weight")
            log_alphas.append(self._number(fields[0], "log-probability", 0))
            log_gammas.append(self._number(fields[-1], "back-off weight", _MOST_GAMMA) if len(fields) > n + 1 else 0)
            if n == 1 and known.setdefault(fields[1], len(lines)) != len(lines):
                raise self.fault(f"it repeats the 1-gram of line {lines[known[fields[1]]]}")
            try:
                words.extend(map(known.__getitem__, fields[1 : n + 1]))
            except KeyError as error:
                raise self.fault(f"the word {_quote(error.args[0])} is not among the 1-grams") from None
            lines.append(self._line)
        if not self._text:
            raise self._unexpected("\\end\\")
        if len(lines) != sizes[n - 1]:
            raise self.fault(f"the header promises {sizes[n - 1]:,} {n}-grams, and {len(lines):,} follow", opening)
        return _Section(np.asarray(words).reshape(-1, n), *map(np.asarray, (log_alphas, log_gammas, lines)))

    def vocabulary(self, vocabulary_for: Callable[[Iterable[str]], Vocabulary]) -> tuple[Vocabulary, np.ndarray]:
        """The model's vocabulary, and the id there of each of the file's unigrams."""
        capitals = {mark.upper(): mark for mark in _MARKS if mark not in self._words}
        words = [capitals.get(word, word) for word in self._words]
        for mark in _MARKS[:2]:
            if mark not in words:
                raise ZooError(f"The 1-grams of {self._path} lack {mark}. Build the model with sentence marks.")
        vocabulary = vocabulary_for(words)
        ids = {token: number for number, token in enumerate(vocabulary.tokens)}
        return vocabulary, np.array([ids[word] for word in words], np.int32)

    def end(self) -> None:
        self._expect("\\end\\")
        if self._advance():
            raise self.fault("nothing may follow \\end\\")

    def _number(self, text: str, name: str, most: int) -> float:
        """A field's base-10 logarithm as a natural one. Text that is no number, or is above `most`, is refused."""
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if value <= most:
            return value * _LN_10
        if value > most:
            raise self.fault(f"the {name} {_quote(text)} is above {most}")
        raise self.fault(f"the {name} {_quote(text)} is not a number such as -1.5")

    def _advance(self) -> str:
        self._line, self._text = next(self._lines, (self._line, ""))
        return self._text

    def _expect(self, heading: str) -> None:
        if self._text.strip().lower() != heading:
            raise self._unexpected(heading)

    def _unexpected(self, wanted: str) -> ZooError:
        if not self._text:
            return self.fault(f"the file is cut short here, before {wanted}")
        return self.fault(f"expected {wanted}, not {_quote(self._text.strip())}")


def _quote(text: str) -> str:
    shown = "".join(character if character.isprintable() else repr(character)[1:-1] for character in text[:40])
    return f"'{shown}{'…' * (len(text) > 40)}'"
