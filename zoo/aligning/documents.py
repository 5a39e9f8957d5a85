"""`zoo align`: from a document and its translation, or two folders, to a file of sentence pairs."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from zoo.aligning import passages
from zoo.aligning.counterparts import counterparts
from zoo.aligning.passages import SURE, Alignment, text_of
from zoo.corpora.base import Pair, parse_pair
from zoo.corpora.bilingual import BilingualDocument
from zoo.corpora.writing import PairTable, Row, writer_of
from zoo.documents.document import PLAIN, Document, PlainText, format_of, refuse_unread
from zoo.documents.folders import listed
from zoo.documents.structured import refuse_structured
from zoo.engine.options import AUTO, LoadOptions
from zoo.errors import ZooError, named
from zoo.files import COMPRESSIONS, Name, expand, require_writable, same_file
from zoo.outputs import Destination
from zoo.progress import show_progress
from zoo.text import detection, languages, units
from zoo.text.inline import Passage
from zoo.text.windows import windows
from zoo.translation import pipeline, streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Router

log = logging.getLogger(__name__)

_LONGEST_NAME = 3  # In words. A longer sentence that is the same on both sides was left untranslated.
_WRAPPED = range(50, 101)  # The widths at which plain text is wrapped.


class Summary(NamedTuple):
    """How many pairs were written, and how many sentences each side has and how many of them are in no pair."""

    pairs: int
    sentences: tuple[int, int]
    left_out: tuple[int, int]

    def __str__(self) -> str:
        source, target = (
            f"{left:,} of {total:,} ({left / total:.0%})"
            for left, total in zip(self.left_out, self.sentences, strict=True)
        )
        return (
            f"Wrote {self.pairs:,} pair{'s' * (self.pairs != 1)}. Left out, with no sure translation: "
            f"{source} of the source's sentences, and {target} of the target's."
        )


def align(
    source: Name,
    target: Name,
    output: Name,
    *,
    pair: str,
    model: Name | Sequence[Name] = AUTO,
    input_format: str | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    **options: Any,
) -> Summary:
    """Write the pairs of sentences in a document and its translation, or in two folders, as .tmx, .xlsx, .csv or .xlf.

    `pair` is their languages, as `en-de`. The `model` and the `options` are those of `zoo.load`.
    """
    codes, loading, path = parse_pair(pair), LoadOptions(model=model, **options), expand(output)
    writer_of(path)
    files = counterparts(expand(source), expand(target), codes, encoding, input_format)
    destination = Destination(path, overwrite, [file for both in files for file in both])
    if same_file(path, destination.sources):
        raise ZooError(f"{named('output', path)} would overwrite an input. Name another file.")
    require_writable(path)
    destination.check()
    documents = [_read(both, codes, input_format, encoding) for both in files]
    for side, name in enumerate((source, target)):
        _require_language([passage for document in documents for passage in document[side]], name, codes, side)

    from zoo.loading import load_translator

    alignments = passages.align(documents, codes, partial(drafts, load_translator(loading, lazy=True).router, codes))
    kept = [[aligned for aligned in alignment.sentences if _is_kept(aligned, codes)] for alignment in alignments]
    if not any(kept):
        raise ZooError(f"No sentence of {source} has a sure translation in {target}. Check that they belong together.")
    if unrelated := [str(both[0]) for both, of_file in zip(files, kept, strict=True) if not of_file]:
        log.warning(f"No pairs were found in {listed(unrelated)}.")
    table = PairTable(codes)
    table.extend(Row(*codes, *map(text_of, aligned.sides, codes)) for of_file in kept for aligned in of_file)
    table.write(destination)
    return _summary(alignments, [aligned for of_file in kept for aligned in of_file])


def drafts(router: Router, pair: Pair, sentences: Sequence[str]) -> list[str]:
    """A quick translation of each sentence, for `passages.align`. A poor one helps too, and is not refused."""
    route = router.route(TranslateOptions(search="greedy", from_=pair.source, to=pair.target, retry=False))
    lines = (pipeline.Line(number, text, route) for number, text in enumerate(sentences, 1))
    with show_progress(len(sentences)) as progress:
        return [done.result.translation for window in windows(lines) for done in pipeline.translate(window, progress)]


def _is_kept(aligned: passages.SentencePair, pair: Pair) -> bool:
    source, target = map(text_of, aligned.sides, pair)
    prose = [word for word in source.split() if word.isalpha() and not word[0].isupper()]
    return aligned.certainty >= SURE and not (source == target and len(prose) > _LONGEST_NAME)


def _summary(alignments: Sequence[Alignment], kept: Sequence[passages.SentencePair]) -> Summary:
    source, target = sum(len(a.source) for a in alignments), sum(len(a.target) for a in alignments)
    left_out = (
        source - sum(len(aligned.source) for aligned in kept),
        target - sum(len(aligned.target) for aligned in kept),
    )
    return Summary(len(kept), (source, target), left_out)


def _read(
    files: tuple[Path, Path], pair: Pair, format: str | None, encoding: str
) -> tuple[list[Passage], list[Passage]]:
    """The passages of a document and of its translation. One that holds both languages, as PO does, gives both."""
    source, target = (_open(path, format, encoding) for path in files)
    if (bitexts := target.bitexts()) is None:
        return _passages(source), _passages(target)
    rows = [*BilingualDocument(target.name, bitexts).read(pair)] if any(bitext.pairs for bitext in bitexts) else []
    sources, targets = ([Passage(row[side], key=str(n)) for n, row in enumerate(rows)] for side in (0, 1))
    return sources or _passages(source), targets


def _open(path: Path, format: str | None, encoding: str) -> Document:
    """A document. A file whose name tells no format, such as book.en, is plain text."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if not format:
        refuse_unread(plain)
        refuse_structured(path, encoding)
    return Document.open(path, format or format_of(plain) or PLAIN, encoding)


def _passages(document: Document) -> list[Passage]:
    numbered = document.passages()
    return [*_unwrapped(numbered)] if isinstance(document.format, PlainText) else [passage for _, passage in numbered]


def _unwrapped(lines: Sequence[tuple[int, Passage]]) -> Iterator[Passage]:
    """Plain text's lines as passages or, if it is wrapped at some width, its paragraphs."""
    texts = {number: passage.text for number, passage in lines}
    inner = [text for number, text in texts.items() if number + 1 in texts]
    width = sorted(map(len, inner))[len(inner) * 9 // 10] if inner else 0
    full = [text for text in inner if len(text) > 0.75 * width]
    wrapped = width in _WRAPPED and median(map(len, inner)) > 0.85 * width and median(t[-1].isalnum() for t in full)
    paragraph = ""
    for number, text in texts.items():
        paragraph = f"{paragraph} {text}".lstrip()
        word = texts[number + 1].split()[0] if wrapped and number + 1 in texts else ""
        if not (word and (word[0].islower() or len(text) + len(word) >= 0.85 * width)):
            yield Passage(paragraph)
            paragraph = ""


def _require_language(document: Sequence[Passage], name: Name, pair: Pair, side: int) -> None:
    """Refuse a side with no text, or one that is in the other side's language."""
    if not document:
        raise ZooError(f"{name} has no text to align, or none that is finished. Check that it is the right one.")
    sample = streaming.spread([passage.text for passage in document])
    for guess in detection.ranked(sample)[:1] if units.has_letters(sample) else ():
        expected, other = (languages.primary(pair[place]) for place in (side, 1 - side))
        if guess.is_sure and languages.primary(guess.language) == other != expected:
            raise ZooError(
                f"{name} is in {languages.english_name(other)}, not '{pair[side]}'. "
                f"Name the source and then its translation, in the order of {named('pair')}."
            )
