"""XLIFF 1.2 and 2. A unit or segment that is not yet translated gets a translation that is marked for review."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from zoo.documents import WORD, Bitext, Changes, Edge, Edit, Job, TextFormat, Unit
from zoo.documents.markup import (
    MarkupError,
    Token,
    escape,
    is_kept,
    passage_of,
    scan_xml,
    source_of,
)
from zoo.documents.plurals import with_categories
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.keyed.placeholders import placeholders
from zoo_plugins.formats.messages import Message, translate_message
from zoo_plugins.formats.xliff import XML_DECLARATION
from zoo_plugins.formats.xliff.segments import (
    Segment,
    content_of,
    is_draft,
    is_empty,
    is_lacking,
    language_edits,
    opening_of,
    segments_of,
    target_edits,
    text_of,
)
from zoo_plugins.formats.xliff.updating import Outline, new_file, updates

_CODE = re.compile(r"""<(x|ph)\s(?:[^<>]*\s)?id=["']([^"'<>]*)""")
_SOURCE = re.compile(r"<source(?:\s[^<>]*+)?(?<!/)>((?:[^<]++|<(?!/source))*+)")


class Xliff(TextFormat):
    declaration = XML_DECLARATION
    has_states = True

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        if longest := max(_SOURCE.finditer(text), key=lambda match: match.end() - match.start(), default=None):
            characters = len(re.sub(r"<[^<>]*+>|&#?\w++;", " ", longest[1]))
            job.require_length(characters, text.count("\n", 0, longest.start()) + 1)
        outline = Outline(text, job)
        tokens, filled = outline.tokens, dict[int, Segment]()
        for key, unit in ((key, unit) for key, entry in outline.entries.items() for unit in entry.segments):
            if is_empty(tokens, unit.source) or (job.only is not None and key not in job.only):
                continue
            if (
                content := _new_content(tokens, unit if job.only is None else replace(unit, target=None), job)
            ) is not None:
                filled[unit.language_tag.at] = unit
                yield from target_edits(tokens, unit, content)
        for unit in filled.values() if job.only is None else ():
            yield from language_edits(unit, job)

    def units(self, data: bytes, job: Job) -> list[Unit]:
        return self.read(data, job, lambda text: Outline(text, job).units())

    def placeholders(self, unit: Unit) -> frozenset[str]:
        codes = {f"<{name} {id}>" for text in unit.texts.values() for name, id in _CODE.findall(text)}
        return placeholders(re.sub("<[^<>]*>", " ", text) for text in unit.texts.values()) | codes

    def update(self, target: bytes | None, source: bytes, changes: Changes, job: Job) -> bytes:
        template = self.read(source, job, lambda text: Outline(text, job))
        if target is None:
            return self.edited(source, job, lambda _: new_file(template, changes, job))
        return self.edited(target, job, lambda text: updates(Outline(text, job), template, changes, job))

    def bitexts_in(self, text: str, job: Job) -> list[Bitext]:
        tokens = scan_xml(text)
        pairs: dict[tuple[str | None, ...], list[tuple[int, int]]] = {}
        for unit in segments_of(tokens, job):
            finished = pairs.setdefault(tuple(map(unit.language_tag.attributes.get, unit.language_attributes)), [])
            if unit.target is not None and not is_empty(tokens, unit.target) and not is_draft(tokens, unit):
                finished.append((unit.source, unit.target))

        def read(side: Callable[[list[Token], int], str], elements: list[tuple[int, int]]) -> list[tuple[str, str]]:
            return [(side(tokens, source), side(tokens, target)) for source, target in elements]

        return [Bitext(read(text_of, units), tags[0], tags[1], read(_tagged, units)) for tags, units in pairs.items()]


def _new_content(tokens: list[Token], unit: Segment, job: Job) -> str | None:
    """What a unit's target is to hold, with every translation that it holds now. None if it needs no more."""
    source, target = unit.segmented or unit.source, unit.target
    lacks = partial(is_lacking, tokens, unit)
    sources, targets = _segments(tokens, source), _segments(tokens, target)
    if not (sources and targets) or is_empty(tokens, target):
        if not lacks(target, source):
            return None
        if not sources:
            return _translated(tokens, source, unit, job)
    lacking = {mid: segment for mid, segment in sources.items() if lacks(targets.get(mid), segment)}
    if not lacking:
        return None
    in_place = target is not None and lacking.keys() <= targets.keys()
    shared = sources.keys() & targets.keys()
    if not in_place and _letters(tokens, target) > sum(_letters(tokens, targets[mid]) for mid in shared):
        job.warn(unit.tag.line, "The target has other segments than its source, so it is left as it is.")
        return None
    contents = {mid: _translated(tokens, segment, unit, job) for mid, segment in lacking.items()}
    if target is not None and in_place:
        return _with_segments(tokens, target, {targets[mid]: content for mid, content in contents.items()})
    kept = {mid: source_of(tokens, content_of(tokens, targets[mid])) for mid in shared}
    return _with_segments(tokens, source, {sources[mid]: content for mid, content in (kept | contents).items()})


def _segments(tokens: list[Token], element: int | None) -> dict[str, int]:
    """The outermost markers of segments in an element, by their ids."""
    segments: dict[str, int] = {}
    stop = 0
    for index in () if element is None else content_of(tokens, element):
        if index >= stop and tokens[index].attributes.get("mtype") == "seg":
            segments[tokens[index].attributes.get("mid", f"#{len(segments)}")], stop = index, tokens[index].stop
    return segments


def _with_segments(tokens: list[Token], element: int, contents: dict[int, str]) -> str:
    """An element's content, with new contents in some of its segments."""
    content = content_of(tokens, element)
    pieces, position = [], content.start
    for segment in sorted(contents):
        tag = tokens[segment]
        pieces += [source_of(tokens, range(position, segment)), opening_of(tag), contents[segment], f"</{tag.name}>"]
        position = tag.stop
    return "".join(pieces) + source_of(tokens, range(position, content.stop))


def _translated(tokens: list[Token], element: int, unit: Segment, job: Job) -> str:
    """The translation of an element's content."""
    content, line = content_of(tokens, element), tokens[element].line
    typed = source_of(tokens, content)
    if is_kept(tokens[element], "xml"):
        return typed
    if all(tokens[index].kind == "text" for index in content):  # It may be a program's message, with escaped tags.
        text = "".join(tokens[index].text for index in content)
        text = re.sub(r"(?<=\S)\n[ \t]++(?=\S)", " ", text)  # An indented line is the file's layout.
        is_java = unit.language_tag.attributes.get("datatype", "").startswith("java") and re.search(r"\{\d", text)
        target = translate_message(Message(text, line, unit.key, "java" if is_java else "plain"), job)
        return typed if target == text else escape(target).replace("\r", "&#13;")
    job.require_length(sum(len(tokens[index].text) or tokens[index].kind == "start" for index in content), line)
    # Angular writes ICU plurals with tags inside. XLIFF 2 allows no two tags with one id, so there none is copied.
    if not unit.is_version_2 and (expanded := with_categories(typed, job.language)) != typed:
        with suppress(MarkupError):  # A tag runs from one branch into another.
            tokens = scan_xml(expanded, fragment=True)
            typed, content = expanded, range(len(tokens))
    passage = replace(with_stops(passage_of(tokens, content, "xml")), key=unit.key)
    translation = job.translate(passage, line)
    return typed if translation == passage else translation.write(escape)


def _tagged(tokens: list[Token], element: int) -> str:
    """An element's text with a <g> for each pair of codes, and each other code as the file has it."""
    text = ""
    for part in passage_of(tokens, content_of(tokens, element), "xml").parts():
        if isinstance(part, Edge):
            name = re.search(r"""\sm?id=["']([^"'<>]*)""", part.mark.opening)
            text += f'<g id="{name[1] if name else ""}">' if part.opens else "</g>"
        else:
            text += part if isinstance(part, str) else part.label if part.shown == WORD else "<br/>"
    return re.sub(r"(?<=\S)\n[ \t]++(?=\S)", " ", text)  # An indented line is the file's layout.


def _letters(tokens: list[Token], element: int | None) -> int:
    return 0 if element is None else sum(map(str.isalnum, text_of(tokens, element)))
