"""The user's text, sentence by sentence, and the part of it that the student never sees."""

import hashlib
import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from zoo.corpora import Corpus, Pair, open_corpus
from zoo.corpora.bilingual import BilingualDocument
from zoo.corpora.monolingual import Alone, open_verbatim
from zoo.corpora.synthetic import SyntheticPairs
from zoo.corpora.tables.columns import ranked
from zoo.corpora.tables.table import Table
from zoo.documents.document import format_of
from zoo.documents.structured import is_recognised
from zoo.errors import ZooError, named
from zoo.evaluation.files import Text
from zoo.evaluation.significance import MOST_LINES
from zoo.evaluation.texts import Texts
from zoo.files import expand, is_stream
from zoo.text import languages
from zoo.text.lines import read_lines
from zoo.text.segments import sentence_ranges
from zoo.training.data.holdout import MOST, SHARE

_FEWEST = 10  # Different sentences, besides those held out.
_SAMPLE, _FIRST_ROWS = 200, 20


class UserText:
    """The source side of each `--data`, and the test set: `valid` if it is named, and otherwise some of the sentences.

    The whole text is read once here, so that a fault anywhere shows before the teacher starts.
    """

    def __init__(
        self, data: Sequence[str], valid: str | None, pair: Pair, encoding: str, columns: str | None, seed: int
    ) -> None:
        self._parts, self._language = [_opened(spec, pair, encoding, columns) for spec in data], pair.source
        self.total, count, drawn = 0, 0, dict[bytes, str]()
        for line in self.lines():
            self.total += 1
            for sentence in sentences(line, pair.source):
                count += 1
                drawn[hashlib.blake2b(f"{seed} {sentence}".encode(), digest_size=8).digest()] = sentence
            if len(drawn) > 4 * MOST:
                drawn = dict(heapq.nsmallest(2 * MOST, drawn.items()))
        shuffled = [sentence for _, sentence in sorted(drawn.items())]
        if valid is None:
            held = shuffled[: min(max(round(SHARE * (count if len(drawn) >= 2 * MOST else len(drawn))), 1), MOST)]
            self.test = Texts.of(pair, Text(", ".join(data), held), []) if held else None
        else:
            self.test = _test_set(*_opened(valid, pair, encoding, columns), pair)
        sources = self.test.sources if self.test else []
        self.held_out = {sentence for line in sources for sentence in sentences(line, pair.source)}
        self.sample = [sentence for sentence in shuffled if sentence not in self.held_out][:_SAMPLE]
        """Some of the sentences to learn from."""
        if len(self.sample) < _FEWEST:
            raise ZooError(
                f"Besides what is held out, {', '.join(data)} has {len(self.sample)} different sentences. "
                f"A student needs thousands. Check {named('data')} and {named('valid')}."
            )

    def lines(self) -> Iterator[str]:
        """Every line, normalized, blank ones too."""
        return (source for corpus, sides in self._parts for source, _ in corpus.read(sides))


def sentences(line: str, language: str) -> list[str]:
    """A normalized line's sentences, as `zoo run` will give them to the student."""
    return [line[start:end] for start, end in sentence_ranges(line, language)] if line else []


def _test_set(corpus: Corpus, sides: Pair, pair: Pair) -> Texts:
    if not isinstance(sides, Alone):
        return Texts.of_corpus(corpus, pair, [], MOST_LINES)
    lines = [line for line, _ in islice(corpus.read(sides), MOST_LINES + 1)]
    return Texts.of(pair, Text(corpus.name, lines), [], MOST_LINES)


def _opened(spec: str, pair: Pair, encoding: str, columns: str | None) -> tuple[Corpus, Pair]:
    """A corpus and what to read of it: the pair if it has both sides, and otherwise the source language alone."""
    path, alone, both_named = expand(spec), Alone(pair.source, pair.source), "," in (columns or "")
    if is_stream(path):
        raise ZooError(f"{spec} is a pipe, and distilling reads its text more than once. Save it as a file.")
    endings = [suffix[1:] for suffix in path.suffixes[-2:] if path.is_file()]
    in_source, in_target = (languages.matches(language, endings, strict=True) for language in pair)
    if in_target and not in_source:
        raise ZooError(
            f"By its name, {spec} is in '{pair.target}'. For {named('pair')} {pair}, give text in '{pair.source}'."
        )
    is_workbook = format_of(path) == "xlsx"  # It is a table here, and no document.
    if not is_workbook and (bilingual := BilingualDocument.find(spec, path, path, encoding)):
        return bilingual, pair
    if not is_workbook and path.is_file() and format_of(path) and is_recognised(path, encoding):
        raise ZooError(f"{spec} is a document. Save its text with a sentence or paragraph on each line.")
    text = partial(open_verbatim, spec, encoding=encoding, columns=None if both_named else columns)
    try:
        corpus = open_corpus(spec, encoding=encoding, columns=columns)
        paired = corpus.serves(pair)
    except ZooError:
        return text(), alone
    if isinstance(corpus, BilingualDocument | SyntheticPairs):
        return corpus, pair
    if isinstance(corpus, Table) and ".txt" in map(str.lower, path.suffixes[-2:]):
        rows = [line.split("\t") for line in islice(filter(str.strip, read_lines(path, encoding)), _FIRST_ROWS)]
        indented = all(sum(bool(cell.strip()) for cell in row) == 1 for row in rows)
        if indented or min(map(len, rows)) == 1:  # Plain lines.
            return (corpus, pair) if paired and corpus.names_languages(pair) else (text(), alone)
        if not (paired or columns or ranked(rows[0], pair.source, alone)):
            raise ZooError(f"{spec} is a table with no column '{pair.source}'. Name it, as in {named('columns')} 1.")
    return (corpus, pair) if paired or (both_named and isinstance(corpus, Table)) else (text(), alone)
