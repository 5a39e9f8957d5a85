"""XLIFF 1.2 and 2. A unit or segment that is not yet translated gets a translation that is marked for review."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from zoo.documents import WORD, Bitext, Edge, Edit, Job, TextFormat
from zoo.documents.markup import (
    MarkupError,
    Token,
    children,
    escape,
    is_kept,
    passage_of,
    scan_xml,
    source_of,
    with_attribute,
)
from zoo.documents.plurals import with_categories
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.messages import Message, translate_message

XML_DECLARATION = re.compile(r"""\A<\?xml[^<>]*\sencoding\s*=\s*["']([\w-]+)""")
_SOURCE = re.compile(r"<source(?:\s[^<>]*+)?(?<!/)>((?:[^<]++|<(?!/source))*+)")
_FOR_REVIEW = "zoo:needs-review"
_UNTRANSLATED = ("new", "needs-translation", "needs-l10n", "initial")


@dataclass(frozen=True)
class _Unit:
    """A <trans-unit> of XLIFF 1 or a <segment> of XLIFF 2. Its elements are the indices of their start tags."""

    tag: Token
    language_tag: Token
    """The tag that names the languages: <file> in XLIFF 1, and the root in XLIFF 2."""
    key: str
    source: int
    segmented: int | None
    target: int | None

    @property
    def is_version_2(self) -> bool:
        return self.tag.local == "segment"

    @property
    def language_attributes(self) -> tuple[str, str]:
        return ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")


class Xliff(TextFormat):
    declaration = XML_DECLARATION

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        if longest := max(_SOURCE.finditer(text), key=lambda match: match.end() - match.start(), default=None):
            characters = len(re.sub(r"<[^<>]*+>|&#?\w++;", " ", longest[1]))
            job.require_length(characters, text.count("\n", 0, longest.start()) + 1)
        tokens = scan_xml(text)
        filled: dict[int, _Unit] = {}
        for unit in _units(tokens, job):
            if not _is_empty(tokens, unit.source) and (edits := list(_fill(tokens, unit, job))):
                filled[unit.language_tag.at] = unit
                yield from edits
        for unit in filled.values():
            tag, name = unit.language_tag, unit.language_attributes[1]
            if job.is_other_language(declared := tag.attributes.get(name, "")):
                job.warn(tag.line, f"The file's {name} is '{declared}', but it was filled with '{job.language}'.")
            elif not declared and (job.language or unit.is_version_2):  # XLIFF 2 allows no target without it.
                yield _retag(tag, with_attribute(tag.source, name, job.language or "und"))

    def bitexts_in(self, text: str, job: Job) -> list[Bitext]:
        tokens = scan_xml(text)
        pairs: dict[tuple[str | None, ...], list[tuple[int, int]]] = {}
        for unit in _units(tokens, job):
            finished = pairs.setdefault(tuple(map(unit.language_tag.attributes.get, unit.language_attributes)), [])
            if unit.target is not None and not _is_empty(tokens, unit.target) and not _is_draft(tokens, unit):
                finished.append((unit.source, unit.target))

        def read(side: Callable[[list[Token], int], str], elements: list[tuple[int, int]]) -> list[tuple[str, str]]:
            return [(side(tokens, source), side(tokens, target)) for source, target in elements]

        return [Bitext(read(_text, units), tags[0], tags[1], read(_tagged, units)) for tags, units in pairs.items()]


def _units(tokens: list[Token], job: Job) -> Iterator[_Unit]:
    """The units that are meant to be translated. `translate` holds for all that is inside, until it is set again."""
    root = next(index for index, token in enumerate(tokens) if token.kind == "start")
    if tokens[root].local != "xliff":
        raise job.damaged(tokens[root].line, f"it is not XLIFF, whose root is <xliff> and not <{tokens[root].name}>")

    def walk(index: int, language_tag: Token, translatable: bool, key: str) -> Iterator[_Unit]:
        tag = tokens[index]
        translatable = tag.attributes.get("translate", "yes" if translatable else "no").lower() != "no"
        key = tag.attributes.get("id", "") if tag.local in ("trans-unit", "unit") else key
        if tag.local in ("trans-unit", "segment"):
            parts = {tokens[child].local: child for child in reversed(list(children(tokens, index)))}
            if "source" not in parts:
                raise job.damaged(tag.line, f"a <{tag.name}> has no <source>")
            if translatable:
                in_force = tokens[root] if tag.local == "segment" else language_tag
                yield _Unit(tag, in_force, key, parts["source"], parts.get("seg-source"), parts.get("target"))
        elif tag.local in ("xliff", "file", "body", "group", "unit"):
            for child in children(tokens, index):
                yield from walk(child, tag if tag.local == "file" else language_tag, translatable, key)

    return walk(root, tokens[root], True, "")


def _fill(tokens: list[Token], unit: _Unit, job: Job) -> Iterator[Edit]:
    """The edits that give a unit the target, or the segments of one, that it lacks. None if it lacks nothing."""
    last = unit.segmented or unit.source
    if (content := _new_content(tokens, unit, job)) is None:
        return
    name = tokens[unit.source].name.removesuffix("source") + "target"
    tag = f"<{name}>" if unit.target is None else _opening(tokens[unit.target])
    if space := tokens[unit.source].attributes.get("xml:space"):
        tag = with_attribute(tag, "xml:space", space)
    if unit.is_version_2:
        marked = with_attribute(with_attribute(unit.tag.source, "state", "translated"), "subState", _FOR_REVIEW)
        yield _retag(unit.tag, marked)
    else:
        tag = with_attribute(tag, "state", "needs-review-translation")
        if unit.tag.attributes.get("approved") == "yes":
            yield _retag(unit.tag, with_attribute(unit.tag.source, "approved", "no"))
    if unit.target is None:
        indent = re.search(r"(\n[ \t]*)?\Z", tokens[last - 1].source)
        end = _end(tokens, last)
        yield Edit(end, end, f"{indent[0] if indent else ''}{tag}{content}</{name}>")
    else:
        yield Edit(tokens[unit.target].at, _end(tokens, unit.target), f"{tag}{content}</{name}>")


def _new_content(tokens: list[Token], unit: _Unit, job: Job) -> str | None:
    """What a unit's target is to hold, with every translation that it holds now. None if it needs no more."""
    source, target = unit.segmented or unit.source, unit.target
    state = (unit.tag if unit.is_version_2 or target is None else tokens[target]).attributes.get("state", "")
    pending = state in _UNTRANSLATED and unit.tag.attributes.get("approved") != "yes"

    def lacks(target: int | None, source: int) -> bool:
        """Tools copy the source into a target that is to be translated. Any other text there is somebody's work."""
        if target is None or _is_empty(tokens, target):
            return not _is_empty(tokens, source)
        return pending and _text(tokens, target).split() == _text(tokens, source).split()

    sources, targets = _segments(tokens, source), _segments(tokens, target)
    if not (sources and targets) or _is_empty(tokens, target):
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
    kept = {mid: source_of(tokens, _content(tokens, targets[mid])) for mid in shared}
    return _with_segments(tokens, source, {sources[mid]: content for mid, content in (kept | contents).items()})


def _segments(tokens: list[Token], element: int | None) -> dict[str, int]:
    """The outermost markers of segments in an element, by their ids."""
    segments: dict[str, int] = {}
    stop = 0
    for index in () if element is None else _content(tokens, element):
        if index >= stop and tokens[index].attributes.get("mtype") == "seg":
            segments[tokens[index].attributes.get("mid", f"#{len(segments)}")], stop = index, tokens[index].stop
    return segments


def _with_segments(tokens: list[Token], element: int, contents: dict[int, str]) -> str:
    """An element's content, with new contents in some of its segments."""
    content = _content(tokens, element)
    pieces, position = [], content.start
    for segment in sorted(contents):
        tag = tokens[segment]
        pieces += [source_of(tokens, range(position, segment)), _opening(tag), contents[segment], f"</{tag.name}>"]
        position = tag.stop
    return "".join(pieces) + source_of(tokens, range(position, content.stop))


def _translated(tokens: list[Token], element: int, unit: _Unit, job: Job) -> str:
    """The translation of an element's content."""
    content, line = _content(tokens, element), tokens[element].line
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


def _is_empty(tokens: list[Token], element: int | None) -> bool:
    """Whether an element is missing, or holds only white space and the markers of segments."""
    inside = () if element is None else (tokens[index] for index in _content(tokens, element))
    return not any(token.text.strip() or (token.kind == "start" and token.local != "mrk") for token in inside)


def _is_draft(tokens: list[Token], unit: _Unit) -> bool:
    if unit.is_version_2:
        return unit.tag.attributes.get("state") == "initial" or unit.tag.attributes.get("subState") == _FOR_REVIEW
    return tokens[unit.target or 0].attributes.get("state", "").startswith(("new", "needs-"))


def _text(tokens: list[Token], element: int) -> str:
    return passage_of(tokens, _content(tokens, element), "xml").text.replace(WORD, "")


def _tagged(tokens: list[Token], element: int) -> str:
    """An element's text with a <g> for each pair of codes, and each other code as the file has it."""
    text = ""
    for part in passage_of(tokens, _content(tokens, element), "xml").parts():
        if isinstance(part, Edge):
            name = re.search(r"""\sm?id=["']([^"'<>]*)""", part.mark.opening)
            text += f'<g id="{name[1] if name else ""}">' if part.opens else "</g>"
        else:
            text += part if isinstance(part, str) else part.label if part.shown == WORD else "<br/>"
    return re.sub(r"(?<=\S)\n[ \t]++(?=\S)", " ", text)  # An indented line is the file's layout.


def _letters(tokens: list[Token], element: int | None) -> int:
    return 0 if element is None else sum(map(str.isalnum, _text(tokens, element)))


def _opening(tag: Token) -> str:
    """A start tag as it is written when an end tag follows."""
    return tag.source[:-2].rstrip() + ">" if tag.source.endswith("/>") else tag.source


def _content(tokens: list[Token], element: int) -> range:
    return range(element + 1, tokens[element].stop - 1)


def _end(tokens: list[Token], element: int) -> int:
    """The offset in the text after an element's end tag."""
    closing = tokens[tokens[element].stop - 1]
    return closing.at + len(closing.source)


def _retag(tag: Token, source: str) -> Edit:
    return Edit(tag.at, tag.at + len(tag.source), source)
