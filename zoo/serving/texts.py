"""Whole texts, as LibreTranslate's and DeepL's clients send them: into lines for the pipeline, and back.

Each text is numbered from line 1, so it gets what `zoo run` gives it alone, whatever else is in the request.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from starlette.requests import Request

from zoo.errors import ZooError
from zoo.results import Translation
from zoo.serving.served import ServedModels
from zoo.serving.service import service_of
from zoo.text import languages, markup
from zoo.text.detection import Guess
from zoo.text.inline import Passage
from zoo.text.tags import MarkupError, Token, scan_html, scan_xml
from zoo.translation.options import TranslateOptions
from zoo.translation.pipeline import Line, Outcome
from zoo.translation.router import SameLanguageError
from zoo.translation.streaming import require_familiar

UNKNOWN = Guess("en", 0.0)
"""What the protocols, which must name a language, say of a text without words."""
_PROLOG = re.compile(r"<\?xml\s|\s*<!DOCTYPE")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a request's texts are cut into lines and put together again. The zoo's own routes take lines as they are."""

    by_line: bool = True
    """Whether a line break ends a sentence."""
    splitting_tags: Collection[str] = ()
    non_splitting_tags: Collection[str] = ()
    outline: bool = False
    """Whether XML elements that never stand beside text end sentences, as paragraphs and titles do."""
    keeps_margins: bool = False
    """Whether the white space round each line is kept."""
    alternatives: int = 0


class Translated(NamedTuple):
    text: str
    source: Guess
    """The language that the caller named, or else the detected one."""
    alternatives: list[str]


class _Text(NamedTuple):
    """A text on its way. One that is in the target language already has no lines."""

    text: str
    source: Guess
    lines: list[Line]


def lines_of(text: str) -> list[str]:
    """A text's lines without their ends, which are LF or CRLF as in `zoo run`."""
    return [line.removesuffix("\r") for line in text.split("\n")]


async def translate(
    request: Request, owner: str, texts: Sequence[str], model: str | None, asked: Mapping[str, Any], reading: Reading
) -> list[Translated]:
    """Each text's translation. `asked` is as `ServedModels.route` takes it, and has both `from_` and `to`."""
    service = service_of(request)
    service.require_within_limits(texts)
    asked = await service.with_memory(owner, asked)
    read = await service.prepare(
        request, texts, lambda: [_read(service.served, text, model, asked, reading) for text in texts]
    )
    outcomes = iter(await service.translate(request, owner, [line for text in read for line in text.lines]))
    return [_written(text, [next(outcomes) for _ in text.lines], reading) for text in read]


def _read(served: ServedModels, text: str, model: str | None, asked: Mapping[str, Any], reading: Reading) -> _Text:
    source, target, asked = asked["from_"], asked["to"], {**asked, "n_best": 1, "align": False}
    if languages.same(source, target) and languages.matches(target, served.languages):
        return _Text(text, Guess(source, 1.0), [])
    tagged = (asked.get("markup") or served.defaults.markup) in markup.DIALECTS
    sample = re.sub("<[^<>]*>", " ", text) if tagged else text
    try:
        route = served.route(model, asked, sample)
    except SameLanguageError as error:
        return _Text(text, error.guess, [])
    if wanted := reading.alternatives and reading.alternatives + 1:
        try:
            route = served.route(model, asked | {"n_best": wanted}, sample)
        except ZooError:  # The search keeps fewer hypotheses.
            route = served.route(model, asked | {"n_best": min(wanted, route.model.beams(route.options))}, sample)
    contents = _fragment(text, route.options, reading) if tagged else _plain(text, reading.by_line)
    lines = [Line(number, content, route) for number, content in enumerate(contents, 1)]
    return _Text(text, route.guess or (UNKNOWN if route.options.detects else Guess(source, 1.0)), lines)


def _plain(text: str, by_line: bool) -> Sequence[str]:
    """A text's lines. Where a line break is only white space, an empty line still ends a paragraph."""
    lines = lines_of(text)
    return lines if by_line else re.sub(r"(?<=\S)[^\S\n]*\n[^\S\n]*(?=\S)", " ", "\n".join(lines)).split("\n")


def _fragment(text: str, options: TranslateOptions, reading: Reading) -> Sequence[str | Passage]:
    """Markup as one line, since an element may span several. Broken XML is refused, and loose HTML keeps its tags."""
    dialect = str(options.markup)
    try:
        tokens = scan_html(text) if dialect == "html" else scan_xml(text, fragment=not _PROLOG.match(text))
        if dialect == "xml":
            markup.require_paired(tokens)
    except MarkupError as error:
        mend = "Close each tag, and write & and < in the text as &amp; and &lt;."
        raise ZooError(f"Line {error.line} of a text is not {dialect.upper()}: {error.reason}. {mend}") from error
    blocks = {*reading.splitting_tags, *(_outline(tokens) if reading.outline and dialect == "xml" else ())}
    blocks -= {*reading.non_splitting_tags, *({*options.ignore_tags} - {*reading.splitting_tags})}
    loose = any(token.kind in ("start", "end") and token.partner is None for token in tokens)
    if not (blocks or loose or "\n" in text or _PROLOG.match(text)):
        return [text]
    return [markup.passage_of(tokens, range(len(tokens)), dialect, options.ignore_tags, blocks, reading.by_line)]


def _outline(tokens: Sequence[Token]) -> set[str]:
    """The names of the elements that have content and never stand beside text. Indentation is no text."""
    inline, blocks = set[str](), set[str]()
    levels: list[tuple[set[str], list[str]]] = [(set(), [""])]  # Each open element's children, and the texts between.
    for index, token in enumerate([*tokens, Token("end")]):
        if token.kind == "start":
            if token.partner != index + 1:
                levels[-1][0].add(token.name)
            levels[-1][1].append("")
            levels.append((set(), [""]))
        elif token.kind == "end":
            children, texts = levels.pop()
            has_text = any(text.strip() or "\n" not in text for text in texts if text)
            (inline if has_text else blocks).update(children)
        else:
            levels[-1][1][-1] += token.text
    return blocks - inline


def _written(read: _Text, outcomes: list[Outcome], reading: Reading) -> Translated:
    """A text from its lines' outcomes, with the line ends that it came with."""
    if not outcomes:
        return Translated(read.text, read.source, [])
    require_familiar(read.lines[0].route, [outcome.result for outcome in outcomes])  # These protocols cannot warn.
    if isinstance(read.lines[0].content, Passage):
        return Translated(markup.write(outcomes[0].passage), read.source, [])
    end = "\r\n" if "\r\n" in read.text else "\n"

    def version(rank: int) -> str:
        lines = [(result.source, _ranked(result, rank)) for result, *_ in outcomes]
        return end.join(_in_margins(*line) if reading.keeps_margins else line[1] for line in lines)

    tagged = any(o.passage.marks or o.passage.spans for o in outcomes)  # A hypothesis has no tags.
    best, *others = dict.fromkeys(map(version, range(1 if tagged else reading.alternatives + 1)))
    return Translated(best, read.source, others)


def _ranked(result: Translation, rank: int) -> str:
    """A line's translation with each sentence's hypothesis of this rank, or its last."""
    done, rest = "", result.translation
    for segment in result.segments if rank else ():
        texts = [hypothesis.text for hypothesis in segment.hypotheses[: rank + 1]]
        if texts[0] and texts[0] in rest:
            before, _, rest = rest.partition(texts[0])
            done += before + texts[-1]
    return done + rest


def _in_margins(source: str, translation: str) -> str:
    if not (inner := source.strip()):
        return source
    start = source.index(inner)
    return source[:start] + translation.strip() + source[start + len(inner) :]
