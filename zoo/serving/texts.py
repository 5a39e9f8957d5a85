"""Whole texts, as LibreTranslate's and DeepL's clients send them: into lines for the pipeline, and back.

Each text is numbered from line 1, so it gets what `zoo run` gives it alone, whatever else is in the request.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from starlette.requests import Request

from zoo.errors import ZooError
from zoo.results import Translation
from zoo.serving.batcher import Work
from zoo.serving.catalog import AUTO, Catalog, Choice, Served
from zoo.serving.detection import Guess
from zoo.serving.service import service_of
from zoo.text import languages, markup
from zoo.text.inline import Passage
from zoo.text.tags import Token, scan_html, scan_xml
from zoo.text.terms import Glossary
from zoo.translation.pipeline import Line, Outcome, Settings

_PROLOG = re.compile(r"<\?xml\s|\s*<!DOCTYPE")


@dataclass(frozen=True, kw_only=True)
class Manner:
    """How a request wants its texts read. A None leaves the choice to the server's flags."""

    markup: str | None = None
    """xml, html or text."""
    split: bool | None = None
    by_line: bool = True
    """Whether a line break ends a sentence."""
    ignore_tags: Collection[str] = ()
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
    """A text on its way. One that is in the target language already has no model and no lines."""

    text: str
    source: Guess
    model: Served | None
    lines: list[Line]


def lines_of(text: str) -> list[str]:
    """A text's lines without their ends, which are LF or CRLF as in `zoo run`."""
    return [line.removesuffix("\r") for line in text.split("\n")]


async def translate(
    request: Request,
    owner: str,
    texts: Sequence[str],
    asked: tuple[str | None, str, str],
    manner: Manner,
    terms: Glossary | None = None,
) -> list[Translated]:
    """Each text's translation. `asked` is a model's name or None, a source language or `auto`, and a target."""
    service = service_of(request)
    service.check(texts)
    catalog = service.catalog
    read = await service.prepare(texts, lambda: [_read(catalog, text, *asked, manner, terms) for text in texts])
    by_model = defaultdict[Served, list[Line]](list)
    for each in read:
        if each.model:
            by_model[each.model] += each.lines
    n_best = manner.alternatives + 1
    works = [Work(model, catalog.widest_search(model, n_best), lines) for model, lines in by_model.items()]
    found = dict(zip(by_model, map(iter, await service.translate(request, owner, works)), strict=True))
    return [
        _written(each, [next(found[each.model]) for _ in each.lines], manner)
        if each.model
        else Translated(each.text, each.source, [])
        for each in read
    ]


def _read(
    catalog: Catalog, text: str, name: str | None, source: str, target: str, manner: Manner, terms: Glossary | None
) -> _Text:
    dialect = None if manner.markup == "text" else manner.markup or catalog.defaults.line.get("markup")
    detected = source.lower() == AUTO
    guess = catalog.detect(re.sub("<[^<>]*>", " ", text) if dialect else text, name, target) if detected else None
    guess = guess or Guess(source, 1.0)
    if languages.same(guess.language, target) and languages.matches(target, catalog.languages):
        return _Text(text, guess, None, [])
    choice = catalog.choose_detected(name, guess, target) if detected else catalog.choose(name, source, target)
    settings = _settings(choice, dialect, manner, terms)
    contents = _fragment(text, dialect, manner) if dialect else _plain(text, manner.by_line)
    return _Text(text, guess, choice.model, [Line(n, content, settings) for n, content in enumerate(contents, 1)])


def _settings(choice: Choice, dialect: str | None, manner: Manner, terms: Glossary | None) -> Settings:
    usual = choice.settings
    split, glossary = usual.split if manner.split is None else manner.split, usual.glossary if terms is None else terms
    return replace(usual, markup=dialect, split=split, glossary=glossary, ignore_tags=manner.ignore_tags, align=False)


def _plain(text: str, by_line: bool) -> Sequence[str]:
    """A text's lines. Where a line break is only white space, an empty line still ends a paragraph."""
    lines = lines_of(text)
    return lines if by_line else re.sub(r"(?<=\S)[^\S\n]*\n[^\S\n]*(?=\S)", " ", "\n".join(lines)).split("\n")


def _fragment(text: str, dialect: str, manner: Manner) -> Sequence[str | Passage]:
    """Markup as one line, since an element may span several. Broken XML is refused, and loose HTML keeps its tags."""
    try:
        tokens = scan_html(text) if dialect == "html" else scan_xml(text, fragment=not _PROLOG.match(text))
        if dialect == "xml":
            markup.require_paired(tokens)
    except markup.MarkupError as error:
        mend = "Close each tag, and write & and < in the text as &amp; and &lt;."
        raise ZooError(f"Line {error.line} of a text is not {dialect.upper()}: {error.reason}. {mend}") from error
    blocks = {*manner.splitting_tags, *(_outline(tokens) if manner.outline and dialect == "xml" else ())}
    blocks -= {*manner.non_splitting_tags, *({*manner.ignore_tags} - {*manner.splitting_tags})}
    loose = any(token.kind in ("start", "end") and token.partner is None for token in tokens)
    if not (blocks or loose or "\n" in text or _PROLOG.match(text)):
        return [text]
    return [markup.passage_of(tokens, range(len(tokens)), dialect, manner.ignore_tags, blocks, manner.by_line)]


def _outline(tokens: Sequence[Token]) -> set[str]:
    """The names of the elements that have content and never stand beside text. Indentation is no text."""
    inline, found = set[str](), set[str]()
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
            (inline if has_text else found).update(children)
        else:
            levels[-1][1][-1] += token.text
    return found - inline


def _written(read: _Text, outcomes: list[Outcome], manner: Manner) -> Translated:
    """A text from its lines' outcomes, with the line ends that it came with."""
    if isinstance(read.lines[0].content, Passage):
        return Translated(markup.write(outcomes[0].passage), read.source, [])
    end = "\r\n" if "\r\n" in read.text else "\n"

    def version(rank: int) -> str:
        lines = [(each.result.source, _ranked(each.result, rank)) for each in outcomes]
        return end.join(_in_margins(*line) if manner.keeps_margins else line[1] for line in lines)

    tagged = any(each.passage.marks or each.passage.spans for each in outcomes)  # A hypothesis has no tags.
    best, *others = dict.fromkeys(map(version, range(1 if tagged else manner.alternatives + 1)))
    return Translated(best, read.source, others)


def _ranked(result: Translation, rank: int) -> str:
    """A line's translation with each sentence's hypothesis of this rank, or its last."""
    done, rest = "", result.translation
    for segment in result.segments if rank else ():
        texts = [each.text for each in segment.hypotheses[: rank + 1]]
        if texts[0] and texts[0] in rest:
            before, _, rest = rest.partition(texts[0])
            done += before + texts[-1]
    return done + rest


def _in_margins(source: str, translation: str) -> str:
    if not (inner := source.strip()):
        return source
    start = source.index(inner)
    return source[:start] + translation.strip() + source[start + len(inner) :]
