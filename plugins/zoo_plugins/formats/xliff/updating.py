"""An XLIFF file's <trans-unit>s or <unit>s as units, and bringing a file up to date with its template.

A text is plain under "", or XML under "xml" if it has inline codes. Several segments are numbered: 1, 2xml.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from zoo.documents import Changes, Edit, Job, Unit
from zoo.documents.markup import children, escape, scan_xml, source_of, with_attribute
from zoo_plugins.formats.xliff.segments import (
    Segment,
    content_of,
    end_of,
    is_draft,
    is_lacking,
    language_edits,
    opening_of,
    segments_of,
    target_edits,
)

_CONTAINERS = ("xliff", "file", "body", "group")
_REMARKS = ("note", "notes", "alt-trans")

_Path = tuple[tuple[str, str], ...]


@dataclass
class _Entry:
    element: int
    segments: list[Segment] = field(default_factory=list)


class Outline:
    """A file's units by their keys, which are their ids, and the elements that hold them."""

    def __init__(self, text: str, job: Job) -> None:
        self.text, self.job, self.tokens = text, job, scan_xml(text)
        by_element = dict[int, _Entry]()
        for segment in segments_of(self.tokens, job):
            by_element.setdefault(segment.entry, _Entry(segment.entry)).segments.append(segment)
        self.entries, self.keys, self.containers = dict[str, _Entry](), dict[int, str](), dict[_Path, int]()
        self.root, seen = (
            next(index for index, token in enumerate(self.tokens) if token.kind == "start"),
            Counter[str](),
        )

        def walk(element: int, path: _Path) -> None:
            self.containers[path] = element
            for child, name in self.members(element):
                if child in by_element:
                    seen[name[1]] += 1  # An id need only be unique in its <file>.
                    key = name[1] if seen[name[1]] == 1 else f"{name[1]} ({path[0][1] if path else ''})"
                    key = self.keys[child] = f"{key} #{seen[name[1]]}" if key in self.entries else key
                    self.entries[key] = by_element[child]
                elif name[0] in _CONTAINERS:
                    walk(child, (*path, name))

        walk(self.root, ())

    def members(self, element: int) -> Iterator[tuple[int, tuple[str, str]]]:
        """An element's children, each with its kind and its id."""
        for child in children(self.tokens, element):
            tag = self.tokens[child]
            yield child, (tag.local, tag.attributes.get("id") or tag.attributes.get("original", ""))

    def units(self) -> list[Unit]:
        units, tokens = [], self.tokens
        for key, entry in self.entries.items():
            source, line = self.source(entry), tokens[entry.element].line
            if not self.job.language:
                units += [Unit(key, source, line)] * any(source.values())
                continue
            filled = [one for one in entry.segments if not is_lacking(tokens, one, one.target, one.source)]
            texts = self._texts([one.target if one in filled else None for one in entry.segments])
            is_open = any(one.target is not None and is_draft(tokens, one) for one in filled)
            units.append(Unit(key, texts, line, needs_review=is_open, source=source))
        return units

    def source(self, entry: _Entry) -> dict[str, str]:
        texts = self._texts([segment.source for segment in entry.segments])
        return {name: re.sub(r"(?<=\S)\n[ \t]++(?=\S)", " ", text) for name, text in texts.items()}

    def targets(self, entry: _Entry) -> dict[str, str]:
        return self._texts([segment.target for segment in entry.segments])

    def span(self, element: int) -> tuple[int, int]:
        return self.tokens[element].at, end_of(self.tokens, element)

    def indent(self, element: int) -> str:
        """The white space before an element."""
        before = self.tokens[element - 1]
        return before.source[len(before.source.rstrip()) :] if before.kind == "text" else ""

    def removal(self, element: int) -> Edit:
        start, end = self.span(element)
        return Edit(start - len(self.indent(element)), end, "")

    def with_edits(self, element: int, edits: Iterable[Edit]) -> str:
        (done, end), pieces = self.span(element), []
        for edit in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.text[done : edit.start], edit.text]
            done = edit.end
        return "".join(pieces) + self.text[done:end]

    def _texts(self, elements: list[int | None]) -> dict[str, str]:
        texts = {}
        for number, element in enumerate(elements, 1):
            inside = range(0) if element is None else content_of(self.tokens, element)
            is_plain = all(self.tokens[index].kind == "text" or not self.tokens[index].source for index in inside)
            text = "".join(self.tokens[index].text for index in inside) if is_plain else source_of(self.tokens, inside)
            texts[f"{number if elements[1:] else ''}{'' if is_plain else 'xml'}"] = text
        return texts


def new_file(template: Outline, changes: Changes, job: Job) -> Iterator[Edit]:
    """The edits that make a translation of a template, with only the units that are written."""
    for key, entry in template.entries.items():
        if key in changes.write:
            yield from _filled(template, entry, changes.write[key], key in changes.approved)
        else:
            yield template.removal(entry.element)
    for segment in _of_each_file(template):
        tag, name = segment.language_tag, segment.language_attributes[1]
        yield Edit(tag.at, tag.at + len(tag.source), with_attribute(tag.source, name, job.language or "und"))


def updates(target: Outline, template: Outline, changes: Changes, job: Job) -> Iterator[Edit]:
    """The edits that make the changes to a translation. A unit whose source is the same keeps all but its target."""
    origins, leaving = {new: old for old, new in changes.rename.items()}, {*changes.remove, *changes.rename}
    places = {
        key: target.entries.get(origins.get(key, key))
        for key in template.entries
        if key in origins or key not in leaving
    }
    yield from (target.removal(target.entries[key].element) for key in changes.remove if key in target.entries)
    for key, old in places.items():
        if old and (key in changes.write or key in origins):
            model, texts = template.entries[key], changes.write.get(key) or target.targets(old)
            drafts = any(is_draft(target.tokens, segment) for segment in old.segments)
            approved = key in changes.approved or (key not in changes.write and not drafts)
            if target.source(old) != template.source(model):
                edits = [*_filled(template, model, texts, approved), *_remarks(target, old, template, model)]
                yield Edit(*target.span(old.element), template.with_edits(model.element, edits))
                continue
            yield from _filled(target, old, texts, approved) if key in changes.write else ()
            if key in origins:
                tag, new_id = target.tokens[old.element], template.tokens[model.element].attributes.get("id", "")
                yield Edit(tag.at, tag.at + len(tag.source), with_attribute(tag.source, "id", new_id))
    new = {key for key in changes.write if not places.get(key)}
    yield from _insertions(target, template, (), places, new, changes)
    for segment in _of_each_file(target):
        yield from language_edits(segment, job)


def _insertions(
    target: Outline,
    template: Outline,
    path: _Path,
    places: Mapping[str, _Entry | None],
    new: set[str],
    changes: Changes,
) -> Iterator[Edit]:
    """The edits that add the `new` units of one of the template's containers, each after its neighbour there."""
    container = target.containers[path]
    members = {child for child, name in target.members(container) if name[0] in (*_CONTAINERS, "trans-unit", "unit")}
    last, waiting = None, []
    for child, name in template.members(template.containers[path]):
        entry = places.get(template.keys.get(child, "\0"))
        if (counterpart := entry.element if entry else target.containers.get((*path, name))) is not None:
            last = counterpart if counterpart in members else last
            yield from () if entry else _insertions(target, template, (*path, name), places, new, changes)
        elif added := _added(template, child, new, changes):
            if last is None:
                waiting.append(template.indent(child) + added)
            else:
                yield Edit(end_of(target.tokens, last), end_of(target.tokens, last), target.indent(last) + added)
    tag = target.tokens[container]
    if waiting and tag.source.endswith("/>"):
        yield Edit(tag.at, tag.at + len(tag.source), f"{opening_of(tag)}{''.join(waiting)}</{tag.name}>")
    elif waiting:
        following = min(members, default=tag.stop - 1)
        at = target.tokens[following].at - len(target.indent(following))
        yield Edit(at, at, "".join(waiting))


def _added(template: Outline, element: int, new: set[str], changes: Changes) -> str:
    """One of the template's elements with only the `new` units in it, or nothing if it has none."""
    tag = template.tokens[element]
    keys = [template.keys[index] for index in range(element, tag.stop) if index in template.keys]
    edits = [template.removal(template.entries[key].element) for key in keys if key not in new]
    for key in new.intersection(keys):
        edits += _filled(template, template.entries[key], changes.write[key], key in changes.approved)
    if tag.local == "file" and "source-language" in tag.attributes:
        named = with_attribute(tag.source, "target-language", template.job.language or "und")
        edits.append(Edit(tag.at, tag.at + len(tag.source), named))
    return template.with_edits(element, edits) if new.intersection(keys) else ""


def _filled(outline: Outline, entry: _Entry, texts: Mapping[str, str], approved: bool) -> Iterator[Edit]:
    """The edits that write a unit's targets. If it has fewer segments than there are texts, the last gets the rest."""
    contents = [text if name.endswith("xml") else escape(text).replace("\r", "&#13;") for name, text in texts.items()]
    contents[len(entry.segments) - 1 :] = [" ".join(contents[len(entry.segments) - 1 :])]
    for segment, content in zip(entry.segments, contents, strict=False):
        yield from target_edits(outline.tokens, segment, content, approved) if content else ()


def _remarks(target: Outline, old: _Entry, template: Outline, model: _Entry) -> Iterator[Edit]:
    """The edits that carry a translator's notes over into the template's unit."""
    given = {child: name[0] for child, name in template.members(model.element)}
    known = {template.text[slice(*template.span(child))] for child in given}
    for child, (kind, _) in target.members(old.element):
        if kind not in _REMARKS or (xml := target.text[slice(*target.span(child))]) in known:
            continue
        if kind != "notes":
            yield Edit(end := end_of(template.tokens, max(given)), end, target.indent(child) + xml)
        elif own := [index for index in given if given[index] == kind]:
            yield Edit(*template.span(own[0]), xml)
        else:  # XLIFF 2 has them first.
            yield Edit(
                start := template.tokens[min(given)].at - len(template.indent(min(given))),
                start,
                target.indent(child) + xml,
            )


def _of_each_file(outline: Outline) -> Iterable[Segment]:
    """A segment for each tag that names the languages."""
    return {entry.segments[0].language_tag.at: entry.segments[0] for entry in outline.entries.values()}.values()
