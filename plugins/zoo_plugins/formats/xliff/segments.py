"""XLIFF's smallest elements with a source and a target: finding them, reading their states, and writing a target."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from zoo.documents import WORD, Edit, Job
from zoo.documents.markup import Token, children, passage_of, with_attribute

_FOR_REVIEW = "zoo:needs-review"
_UNTRANSLATED = ("new", "needs-translation", "needs-l10n", "initial")


@dataclass(frozen=True)
class Segment:
    """A <trans-unit> of XLIFF 1 or a <segment> of XLIFF 2. Its elements are the indices of their start tags."""

    tag: Token
    language_tag: Token
    """The tag that names the languages: <file> in XLIFF 1, and the root in XLIFF 2."""
    key: str
    source: int
    segmented: int | None
    target: int | None
    entry: int
    """The <trans-unit> itself, or the <unit> that the segment is in."""

    @property
    def is_version_2(self) -> bool:
        return self.tag.local == "segment"

    @property
    def language_attributes(self) -> tuple[str, str]:
        return ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")


def segments_of(tokens: list[Token], job: Job) -> Iterator[Segment]:
    """The units that are meant to be translated. `translate` holds for all that is inside, until it is set again."""
    root = next(index for index, token in enumerate(tokens) if token.kind == "start")
    if tokens[root].local != "xliff":
        raise job.damaged(tokens[root].line, f"it is not XLIFF, whose root is <xliff> and not <{tokens[root].name}>")

    def walk(index: int, language_tag: Token, translatable: bool, entry: int) -> Iterator[Segment]:
        tag = tokens[index]
        translatable = tag.attributes.get("translate", "yes" if translatable else "no").lower() != "no"
        entry = index if tag.local in ("trans-unit", "unit") else entry
        if tag.local in ("trans-unit", "segment"):
            parts = {tokens[child].local: child for child in reversed(list(children(tokens, index)))}
            if "source" not in parts:
                raise job.damaged(tag.line, f"a <{tag.name}> has no <source>")
            if translatable:
                in_force = tokens[root] if tag.local == "segment" else language_tag
                key = tokens[entry].attributes.get("id", "")
                yield Segment(tag, in_force, key, parts["source"], parts.get("seg-source"), parts.get("target"), entry)
        elif tag.local in ("xliff", "file", "body", "group", "unit"):
            for child in children(tokens, index):
                yield from walk(child, tag if tag.local == "file" else language_tag, translatable, entry)

    return walk(root, tokens[root], True, root)


def target_edits(tokens: list[Token], segment: Segment, content: str, approved: bool = False) -> Iterator[Edit]:
    """The edits that give a segment a target with this content, marked for review unless it is `approved`."""
    last = segment.segmented or segment.source
    name = tokens[segment.source].name.removesuffix("source") + "target"
    tag = f"<{name}>" if segment.target is None else opening_of(tokens[segment.target])
    if space := tokens[segment.source].attributes.get("xml:space"):
        tag = with_attribute(tag, "xml:space", space)
    if segment.is_version_2:
        marked = re.sub(r"""\s+subState=(["']).*?\1""", "", with_attribute(segment.tag.source, "state", "translated"))
        yield _retag(segment.tag, marked if approved else with_attribute(marked, "subState", _FOR_REVIEW))
    else:
        tag = with_attribute(tag, "state", "translated" if approved else "needs-review-translation")
        if segment.tag.attributes.get("approved") == "yes" and not approved:
            yield _retag(segment.tag, with_attribute(segment.tag.source, "approved", "no"))
    if segment.target is None:
        indent = re.search(r"(\n[ \t]*)?\Z", tokens[last - 1].source)
        end = end_of(tokens, last)
        yield Edit(end, end, f"{indent[0] if indent else ''}{tag}{content}</{name}>")
    else:
        yield Edit(tokens[segment.target].at, end_of(tokens, segment.target), f"{tag}{content}</{name}>")


def is_empty(tokens: list[Token], element: int | None) -> bool:
    """Whether an element is missing, or holds only white space and the markers of segments."""
    inside = () if element is None else (tokens[index] for index in content_of(tokens, element))
    return not any(token.text.strip() or (token.kind == "start" and token.local != "mrk") for token in inside)


def is_draft(tokens: list[Token], unit: Segment) -> bool:
    """Whether a target's state says that it is not finished."""
    if unit.is_version_2:
        return unit.tag.attributes.get("state") == "initial" or unit.tag.attributes.get("subState") == _FOR_REVIEW
    return tokens[unit.target or 0].attributes.get("state", "").startswith(("new", "needs-"))


def text_of(tokens: list[Token], element: int) -> str:
    return passage_of(tokens, content_of(tokens, element), "xml").text.replace(WORD, "")


def opening_of(tag: Token) -> str:
    """A start tag as it is written when an end tag follows."""
    return tag.source[:-2].rstrip() + ">" if tag.source.endswith("/>") else tag.source


def content_of(tokens: list[Token], element: int) -> range:
    return range(element + 1, tokens[element].stop - 1)


def end_of(tokens: list[Token], element: int) -> int:
    """The offset in the text after an element's end tag."""
    closing = tokens[tokens[element].stop - 1]
    return closing.at + len(closing.source)


def _retag(tag: Token, source: str) -> Edit:
    return Edit(tag.at, tag.at + len(tag.source), source)


def language_edits(segment: Segment, job: Job) -> Iterator[Edit]:
    """The edit that names the target language of a segment's file, if that does not."""
    tag, name = segment.language_tag, segment.language_attributes[1]
    if job.is_other_language(declared := tag.attributes.get(name, "")):
        job.warn(tag.line, f"The file's {name} is '{declared}', but it was filled with '{job.language}'.")
    elif not declared and (job.language or segment.is_version_2):  # XLIFF 2 allows no target without it.
        yield _retag(tag, with_attribute(tag.source, name, job.language or "und"))


def is_lacking(tokens: list[Token], segment: Segment, target: int | None, source: int) -> bool:
    """Whether a target is still to be written. Tools copy the source there, and any other text is somebody's work."""
    if target is None or is_empty(tokens, target):
        return not is_empty(tokens, source)
    holder = segment.tag if segment.is_version_2 or segment.target is None else tokens[segment.target]
    pending = holder.attributes.get("state", "") in _UNTRANSLATED and segment.tag.attributes.get("approved") != "yes"
    return pending and text_of(tokens, target).split() == text_of(tokens, source).split()
