"""XLIFF 1.2 and 2. A unit with no target, or an empty one, gets a translation that is marked for review."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from zoo.documents import WORD, Bitext, Edit, Job, TextFormat
from zoo.documents.markup import Token, children, escape, passage_of, scan_xml, source_of, with_attribute
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.messages import translate_message

XML_DECLARATION = re.compile(r"""\A<\?xml[^<>]*\sencoding\s*=\s*["']([\w-]+)""")
_FOR_REVIEW = "zoo:needs-review"


@dataclass(frozen=True)
class _Unit:
    """A <trans-unit> of XLIFF 1 or a <segment> of XLIFF 2. Its elements are the indices of their start tags."""

    tag: Token
    language_tag: Token
    """The tag that names the languages: <file> in XLIFF 1, and the root in XLIFF 2."""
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
        tokens = scan_xml(text)
        filled: dict[int, _Unit] = {}
        for unit in _units(tokens, job):
            if _is_empty(tokens, unit.target) and not _is_empty(tokens, unit.source):
                filled[unit.language_tag.at] = unit
                yield from _fill(tokens, unit, job)
        for unit in filled.values():
            tag, name = unit.language_tag, unit.language_attributes[1]
            if job.is_other_language(declared := tag.attributes.get(name, "")):
                job.warn(tag.line, f"The file's {name} is '{declared}', but it was filled with '{job.language}'.")
            elif not declared and (job.language or unit.is_version_2):  # XLIFF 2 allows no target without it.
                yield _retag(tag, with_attribute(tag.source, name, job.language or "und"))

    def bitexts_in(self, text: str, job: Job) -> list[Bitext]:
        tokens = scan_xml(text)
        pairs: dict[tuple[str | None, ...], list[tuple[str, str]]] = {}
        for unit in _units(tokens, job):
            if unit.target is not None and not _is_empty(tokens, unit.target) and not _is_draft(tokens, unit):
                languages = tuple(map(unit.language_tag.attributes.get, unit.language_attributes))
                pairs.setdefault(languages, []).append((_text(tokens, unit.source), _text(tokens, unit.target)))
        return [Bitext(pairs[languages], *languages) for languages in pairs]


def _units(tokens: list[Token], job: Job) -> Iterator[_Unit]:
    """The units that are meant to be translated. `translate` holds for all that is inside, until it is set again."""
    root = next(index for index, token in enumerate(tokens) if token.kind == "start")
    if tokens[root].local != "xliff":
        raise job.damaged(tokens[root].line, f"it is not XLIFF, whose root is <xliff> and not <{tokens[root].name}>")

    def walk(index: int, language_tag: Token, translatable: bool) -> Iterator[_Unit]:
        tag = tokens[index]
        translatable = tag.attributes.get("translate", "yes" if translatable else "no").lower() != "no"
        if tag.local in ("trans-unit", "segment"):
            parts = {tokens[child].local: child for child in reversed(list(children(tokens, index)))}
            if "source" not in parts:
                raise job.damaged(tag.line, f"a <{tag.name}> has no <source>")
            if translatable:
                in_force = tokens[root] if tag.local == "segment" else language_tag
                yield _Unit(tag, in_force, parts["source"], parts.get("seg-source"), parts.get("target"))
        elif tag.local in ("xliff", "file", "body", "group", "unit"):
            for child in children(tokens, index):
                yield from walk(child, tag if tag.local == "file" else language_tag, translatable)

    return walk(root, tokens[root], True)


def _fill(tokens: list[Token], unit: _Unit, job: Job) -> Iterator[Edit]:
    """The edits that give a unit its target."""
    last = unit.segmented or unit.source
    content = _translated(tokens, last, job)
    name = tokens[unit.source].name.removesuffix("source") + "target"
    tag = f"<{name}>" if unit.target is None else re.sub(r"\s*/>$", ">", tokens[unit.target].source)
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
        indent = re.search(r"(\n[ \t]*)?\Z", source_of(tokens, range(last - 2, last)))
        end = _end(tokens, last)
        yield Edit(end, end, f"{indent[0] if indent else ''}{tag}{content}</{name}>")
    else:
        yield Edit(tokens[unit.target].at, _end(tokens, unit.target), f"{tag}{content}</{name}>")


def _translated(tokens: list[Token], element: int, job: Job) -> str:
    """The translation of an element's content. That of a segmented source keeps each segment in its <mrk>."""
    content, line = _content(tokens, element), tokens[element].line
    segments = [child for child in children(tokens, element) if tokens[child].attributes.get("mtype") == "seg"]
    if segments:
        written, position = "", content.start
        for segment in segments:
            written += source_of(tokens, range(position, segment + 1)) + _translated(tokens, segment, job)
            position = _content(tokens, segment).stop
        return written + source_of(tokens, range(position, content.stop))
    if all(tokens[index].kind == "text" for index in content):  # It may be a program's message, with escaped tags.
        message = "".join(tokens[index].text for index in content)
        message = re.sub(r"(?<=\S)\n[ \t]+(?=\S)", " ", message)  # An indented line is the file's layout.
        translation = translate_message(message, line, job)
        return source_of(tokens, content) if translation == message else escape(translation).replace("\r", "&#13;")
    passage = with_stops(passage_of(tokens, content, "xml"))
    result = job.translate(passage, line)
    return source_of(tokens, content) if result == passage else result.write(escape)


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


def _content(tokens: list[Token], element: int) -> range:
    return range(element + 1, tokens[element].stop - 1)


def _end(tokens: list[Token], element: int) -> int:
    """The offset in the text after an element's end tag."""
    closing = tokens[tokens[element].stop - 1]
    return closing.at + len(closing.source)


def _retag(tag: Token, source: str) -> Edit:
    return Edit(tag.at, tag.at + len(tag.source), source)
