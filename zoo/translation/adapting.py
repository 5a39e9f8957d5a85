"""Fitting an entry's translation to the passage that matched it: new values in its slots, and the passage's own tags.

A span or a mark goes where the translator put the tag that the entry's source has in the same place. Where there is no
such tag, as in a memory of plain text, the model's alignment says where it goes.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.engine.contract import Engine
from zoo.memory import template
from zoo.memory.index import Entry, Memories
from zoo.memory.template import OPAQUE, Tag, Template
from zoo.results import Candidate, Match, Segment
from zoo.text import units
from zoo.text.inline import WORD, Mark, Passage, Span
from zoo.text.lines import normalize
from zoo.text.spans import TAG
from zoo.text.units import Range, Side
from zoo.translation import projection
from zoo.translation.projection import Links, Rendered


class _Item(NamedTuple):
    """What must be put into the translation: a span, or a tag or a break that the passage has as text."""

    start: int
    end: int
    text: str
    is_break: bool


@dataclass(eq=False)
class Reuse:
    """A passage with its exact match. `finish` gives it its `translation` and its `segment`."""

    passage: Passage
    entry: Entry
    text: str
    """The entry's translation, with the passage's values and, until the items are put in, no tags."""
    items: dict[_Item, Range | None] = field(default_factory=dict)
    """What each replaces in that text, if that is known. Once they are put in, where each is."""
    marks: dict[int, Range] = field(default_factory=dict)
    """The ranges that are known, by the mark's index."""
    spare: list[int] = field(default_factory=list)
    """The offsets of spaces that only stood beside a tag which the passage lacks."""
    translation: Passage = field(init=False)
    segment: Segment = field(init=False)

    @classmethod
    def find(cls, passage: Passage, memory: Memories, language: str | None, escaped: bool) -> "Reuse | None":
        """The best match that can be fitted to a passage. If that is `escaped` markup, entities in it are read."""
        shown = _shown(passage)
        matches = [(entry, entry.source, entry.target) for entry in memory.exact(shown)]
        if light := [mark for mark in passage.marks if mark.opening and mark.closing and mark.opening[0] != "<"]:
            matches += [(e, _tagged(e.source, light), _tagged(e.target, light)) for e in memory.exact(passage.write())]
        wanted = Template(shown)
        for entry, source, target in matches:
            if escaped or (template.unescaped(source) != source and template.unescaped(shown) == shown):
                source, target = template.unescaped(source), template.unescaped(target)
            if (known := Template(source)).key != wanted.key:
                continue
            if (text := template.filled(known, target, wanted, language)) is None:
                continue
            # A translator's own tags stay, unless they would come out as text in markup.
            as_typed = not (
                passage.spans or passage.marks or (escaped and not wanted.tags and TAG.search(entry.target))
            )
            if as_typed and _tags(known) == _tags(wanted):
                return cls(passage, entry, text if "\n" in shown or "\t" in shown else re.sub(" *[\n\t]+ *", " ", text))
            if (reuse := cls(passage, entry, (written := Template(text)).text))._place(known, written):
                return reuse
        return None

    def _place(self, source: Template, target: Template) -> bool:
        """Find what places the entry gives the items and the marks. False if its translation lacks a span's text."""
        passage, spare = self.passage, _counterparts(source, target)
        length, taken = _anchor(_shown(passage)), list[Range]()
        texts = {span.at: text for span in passage.spans if (text := Template(_label(span)).text.strip())}
        for item in _items(passage):
            at = _anchor(_shown(passage, item.start))
            if item.start in texts:
                if not (place := _located(texts[item.start], self.text, taken)):
                    return False
                taken.append(place)
            elif known := spare["break" if item.is_break else "alone", at, at]:
                place = known.pop(0)
            else:
                place = (0, 0) if item.start == 0 else (len(self.text),) * 2 if item.end == len(passage.text) else None
                place = None if item.text == WORD and passage.text[item.start - 1] == " " and at == length else place
            self.items[item] = place
        for index, mark in enumerate(passage.marks):
            start, end = (_anchor(_shown(passage, edge)) for edge in (mark.start, mark.end))
            if known := spare["pair" if mark.start < mark.end else "alone", start, end]:
                self.marks[index] = known.pop(0)
        used = {place[0] for place in self.items.values() if place}
        loose = re.compile(r"(?<= )(?: |[.,]|$)|^ ")
        self.spare = [max(t.at - 1, 0) for t in target.tags if t.at not in used and loose.match(self.text, t.at)]
        return True

    def _sides(self) -> tuple[Side, Side]:
        """The passage and the translation as words, of which a tag that they have as text is one."""
        source, target = (
            Side.of(text, [t.span() for t in TAG.finditer(text)]) for text in (self.passage.text, self.text)
        )
        return source, target

    def _put_in(self, shares: np.ndarray | None) -> None:
        """Write the items into the text. `shares` is the alignment, if one of them has no place."""
        (source, target), typed = self._sides(), self.passage.text
        edits: list[tuple[int, int, int, str, str, _Item | None]] = []
        taken = [place for place in self.items.values() if place]
        for item, place in self.items.items():
            before = after = ""
            if place is None:
                assert shares is not None
                start, end = projection.gap(target, shares[:, [a < item.start for a, _ in source.words]].sum(1), taken)
                apart = typed[item.start - 1 : item.start] == " "
                place = (start, end) if item.is_break else (end, end) if apart else (start, start)
                if apart and not item.is_break:
                    before = " " * (start == end and self.text[start - 1 : start].isascii() and start > 0)
                    after = " " * (self.text[end : end + 1].isalnum() and typed[item.end : item.end + 1] in " .,:;!?")
            elif place[0] == place[1] and not item.is_break:
                before = " " * (place[0] == len(self.text) and typed[item.start - 1] == " " != self.text[-1:])
                after = " " * (place[0] == 0 and typed[item.end : item.end + 1] == " " != self.text[:1])
            edits.append((*place, item.start, before, after, item))
        edits += [(at, at + 1, 0, "", "", None) for at in set(self.spare)]
        text, done, growths = "", 0, []
        for start, end, _, before, after, owner in sorted(edits, key=lambda edit: edit[:3]):
            text += self.text[done:start] + before
            if owner:
                self.items[owner] = len(text), len(text + owner.text)
            text, done = text + (owner.text if owner else "") + after, max(done, end)
            growths.append((start, done, len(text) - done))

        def moved(at: int, opens: bool) -> int:
            passed = (growth for start, end, growth in reversed(growths) if end <= at and (start < at or not opens))
            return at + next(passed, 0)

        self.marks = {index: (moved(a, True), moved(b, a == b)) for index, (a, b) in self.marks.items()}
        self.text = text + self.text[done:]

    def _needs_links(self) -> bool:
        length = len(self.passage.text)
        marks = (mark for index, mark in enumerate(self.passage.marks) if index not in self.marks)
        return any(0 < edge < length for mark in marks for edge in (mark.start, mark.end))

    def _project(self, shares: np.ndarray | None, align: bool) -> None:
        passage, (source, target) = self.passage, self._sides()
        links = None if shares is None else Links(source, target, shares, np.zeros(len(shares), bool))
        parts = [(place[0], Rendered(item.start, item.end, item.text)) for item, place in self.items.items() if place]
        whole = Rendered(0, len(passage.text), self.text, parts, links)
        moved = projection.moved(passage, whole)
        ranges = [self.marks.get(index, (mark.start, mark.end)) for index, mark in enumerate(moved.marks)]
        self.translation = passage.moved(self.text, [span.at for span in moved.spans], ranges)
        text, offsets = units.normalized(passage.text)
        places = np.searchsorted(offsets, np.arange(len(passage.text) + 1)).tolist()
        linked = sorted(projection.word_links(whole)) if align else None
        pairs = linked and [(places[a], places[b], c, d) for a, b, c, d in linked]
        match = Match(self.entry.source, self.entry.target, 1.0)
        ends = (0, len(passage.text)), (0, len(self.text))
        self.segment = Segment(normalize(text), [Candidate(self.text, 0.0)], pairs, match, *ends, linked)


def finish(reuses: Sequence[Reuse], engine: Engine, align: bool) -> None:
    """Give each match its translation. The model is only asked for the alignments that are needed, or to `align`."""

    def shares(chosen: list[Reuse]) -> dict[Reuse, np.ndarray]:
        return dict(zip(chosen, engine.align([reuse._sides() for reuse in chosen]) if chosen else (), strict=True))

    unplaced = shares([reuse for reuse in reuses if None in reuse.items.values()])
    for reuse in reuses:
        reuse._put_in(unplaced.get(reuse))
    linked = shares([reuse for reuse in reuses if reuse.text.strip() and (align or reuse._needs_links())])
    for reuse in reuses:
        reuse._project(linked.get(reuse), align)


def _label(span: Span) -> str:
    """What stands for a span when a passage is looked up."""
    if span.shown != WORD:
        return "<br/>"
    return label if Template(label := template.unescaped(span.label)).text.strip() else WORD


def _shown(passage: Passage, end: int | None = None) -> str:
    """A passage as it is looked up, or its beginning."""
    labels = {span.at: _label(span) for span in passage.spans}
    return "".join(labels.get(at, sign) for at, sign in enumerate(passage.text[:end])) if labels else passage.text[:end]


def _items(passage: Passage) -> list[_Item]:
    items = {span.at: _Item(span.at, span.at + 1, span.shown, span.shown != WORD) for span in passage.spans}
    hidden = "".join("\0" if at in items else character for at, character in enumerate(passage.text))
    items |= {tag.start(): _Item(*tag.span(), tag[0], Tag(0, tag[0]).is_break) for tag in OPAQUE.finditer(hidden)}
    return sorted(items.values())


def _anchor(beginning: str) -> int:
    """The place after the beginning of a text, in a measure that is the same for all the texts with one key."""
    return len(Template(beginning).key.replace(" ", ""))


def _tags(text: Template) -> list[tuple[int, str]]:
    return [(_anchor(text.text[: tag.at]), tag.source) for tag in text.tags]


def _counterparts(source: Template, target: Template) -> dict[tuple[str, int, int], list[Range]]:
    """Where the translation has each tag or pair of the source, by its kind and its anchors there."""
    given, written = _groups(source), _groups(target)
    places = defaultdict(list)
    for kind, groups in given.items():
        left = list(written[kind])
        for name, start, end in groups:
            same = [group for group in left if group[0] == name]
            if options := same or (left if len(groups) == len(written[kind]) == 1 or kind == "break" else []):
                left.remove(chosen := options[0])
                anchors = _anchor(source.text[:start]), _anchor(source.text[:end])
                places[kind, *anchors].append(chosen[1:])
    return places


def _groups(text: Template) -> dict[str, list[tuple[str, int, int]]]:
    """A text's breaks, pairs of tags, and tags that stand alone: each as it is typed, with its range."""
    groups, waiting = defaultdict(list), list[tuple[str, Tag]]()
    for tag in text.tags:
        parts = None if tag.source.endswith("/>") else TAG.fullmatch(tag.source)
        if tag.is_break:
            groups["break"].append(("", tag.at, tag.at + 1))
        elif parts and not parts["slash"]:
            waiting.append((parts["name"], tag))
        elif parts and (opened := [pair for pair in waiting if pair[0] == parts["name"]]):
            waiting.remove(opened[-1])
            start = opened[-1][1]
            groups["pair" if start.at < tag.at else "alone"].append((start.source, start.at, tag.at))
        else:
            groups["alone"].append((tag.source, tag.at, tag.at))
    groups["alone"] += [(tag.source, tag.at, tag.at) for _, tag in waiting]
    return groups


def _located(label: str, text: str, taken: Sequence[Range]) -> Range | None:
    """Where a text first has a span's label, as a whole word if it does so anywhere."""
    spaced = r"\s+".join(map(re.escape, label.split()))
    places = (match.span() for pattern in (rf"(?<!\w){spaced}(?!\w)", spaced) for match in re.finditer(pattern, text))
    return next((p for p in places if not any(start < p[1] and p[0] < end for start, end in taken)), None)


def _tagged(text: str, marks: Sequence[Mark]) -> str:
    """An entry's side with tags in place of light markup, such as **this**, that a passage has as marks."""
    for number, mark in enumerate(marks):
        pattern = f"{re.escape(mark.opening)}(.+?){re.escape(mark.closing)}"
        text = re.sub(pattern, rf"<m{number}>\1</m{number}>", text, count=1)
    return text
