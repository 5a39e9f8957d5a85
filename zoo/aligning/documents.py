"""`zoo align`: from a document and its translation, or two folders, to a file of sentence pairs."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from zoo.aligning import passages
from zoo.aligning.passages import SURE, Alignment, text_of
from zoo.corpora.base import Pair, parse_pair
from zoo.corpora.writing import PairTable, Row, writer_of
from zoo.documents import folders
from zoo.documents.document import PLAIN, Document, PlainText, endings, format_of, refuse_unread
from zoo.documents.structured import is_for_programs, refuse_structured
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

_NAMED = 5  # Files in a message.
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
    files = _counterparts(expand(source), expand(target), codes, encoding, input_format)
    destination = Destination(path, overwrite, [file for both in files for file in both])
    if same_file(path, destination.sources):
        raise ZooError(f"{named('output', path)} would overwrite an input. Name another file.")
    require_writable(path)
    destination.check()
    documents = [(_passages(a, input_format, encoding), _passages(b, input_format, encoding)) for a, b in files]
    for side, name in enumerate((source, target)):
        _require_language([passage for document in documents for passage in document[side]], name, codes, side)

    from zoo.loading import load_translator

    alignments = passages.align(documents, codes, partial(drafts, load_translator(loading, lazy=True).router, codes))
    kept = [[aligned for aligned in alignment.sentences if _is_kept(aligned, codes)] for alignment in alignments]
    if not any(kept):
        raise ZooError(f"No sentence of {source} has a sure translation in {target}. Check that they belong together.")
    if unrelated := [str(both[0]) for both, of_file in zip(files, kept, strict=True) if not of_file]:
        log.warning(f"No pairs were found in {_listed(unrelated)}.")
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


def _passages(path: Path, format: str | None, encoding: str) -> list[Passage]:
    """A document's passages. A file whose name tells no format, such as book.en, is plain text."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if not format:
        refuse_unread(plain)
        refuse_structured(path, encoding)
    document = Document.open(path, format or format_of(plain) or PLAIN, encoding)
    if any(bitext.pairs for bitext in document.bitexts() or ()):
        raise ZooError(f"{path} has its sentences in pairs already. Give it to {named('memory')} or `zoo train`.")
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
        if not (wrapped and number + 1 in texts and len(text) + len(texts[number + 1].split()[0]) >= 0.85 * width):
            yield Passage(paragraph)
            paragraph = ""


def _require_language(document: Sequence[Passage], name: Name, pair: Pair, side: int) -> None:
    """Refuse a side with no text, or one that is in the other side's language."""
    if not document:
        raise ZooError(f"{name} has no text to align. Check that it is the right one.")
    sample = streaming.spread([passage.text for passage in document])
    for guess in detection.ranked(sample)[:1] if units.has_letters(sample) else ():
        expected, other = (languages.primary(pair[place]) for place in (side, 1 - side))
        if guess.is_sure and languages.primary(guess.language) == other != expected:
            raise ZooError(
                f"{name} is in {languages.english_name(other)}, not '{pair[side]}'. "
                f"Name the source and then its translation, in the order of {named('pair')}."
            )


def _counterparts(source: Path, target: Path, pair: Pair, encoding: str, format: str | None) -> list[tuple[Path, Path]]:
    """Each file with its translation. In folders they have one path, but for the ending and the language's name."""
    for path in (source, target):
        if not path.exists():
            raise ZooError(f"There is no {path}. Check the path.")
    if source.is_dir() != target.is_dir():
        raise ZooError(f"One of {source} and {target} is a folder. Name two files, or two folders.")
    if not source.is_dir():
        if same_file(source, [target]):
            raise ZooError(f"{source} is given twice. Name a document and then its translation.")
        return [(source, target)]
    wanted = format and format.lower()
    sides = [_documents(source, target, wanted, encoding), _documents(target, source, wanted, encoding)]
    matched = []
    names: list[Callable[[Path, str], object]] = [lambda name, _: name] * (not source.samefile(target))
    for name_of in (
        *names,
        _without_language,
        lambda name, language: _without_language(name.with_suffix(""), language),
    ):
        named_so = [defaultdict[object, list[Path]](list) for _ in pair]
        for folder, paths, language, by_name in zip((source, target), sides, pair, named_so, strict=True):
            for path in paths:
                by_name[name_of(path.relative_to(folder), language)].append(path)
        for name, paths in named_so[0].items():
            for both in [[(a, b) for a in paths for b in named_so[1][name] if a != b]]:
                matched += both * (len(both) == 1)
        paired = {path for both in matched for path in both}
        sides = [[path for path in paths if path not in paired] for paths in sides]
    if not matched:
        kinds = f"in the format {format}" if format else f"({', '.join(endings())} or .txt)"
        raise ZooError(f"No document {kinds} in {source} has one of the same name in {target}.")
    if alone := [*dict.fromkeys(str(path) for paths in sides for path in paths)]:
        log.warning(f"Left out, with no file of the same name on the other side: {_listed(alone)}.")
    return sorted(matched)


def _documents(folder: Path, other: Path, wanted: str | None, encoding: str) -> list[Path]:
    """The files in a folder that `zoo run` would translate, but for those in the `other` one."""
    paths = []
    for path in folders.walk(folder, other.resolve()):
        format = format_of(path) or (PLAIN if path.suffix.lower() == ".txt" else None)
        if (
            format
            and wanted in (None, format)
            and path.is_file()
            and not is_for_programs(path, path.relative_to(folder), encoding)
        ):
            paths.append(path)
    return paths


def _without_language(name: Path, language: str) -> tuple[str, ...]:
    """The words of a file's path that do not name its language, as `de` does in de/guide.md and in guide_de-DE.md."""
    spellings = "|".join(map(re.escape, {language, languages.primary(language), *languages.spellings(language)}))
    marker = rf"(?<![^\W_])(?i:{spellings})(?:[-_](?:[A-Z]{{2}}|Han[st]))?(?![^\W_])"
    return tuple(re.findall(r"[^\W_]+", units.fold(re.sub(marker, "", name.as_posix()))))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
