"""Prose in a text file: Markdown, HTML, subtitles and plain text.

A format's edits show where its passages stand. Each such stretch is a unit, and so is each run of other lines: code,
markup, a cue's times. The target is put together from its own blocks, byte for byte, and from new ones.

    "\\n\\n"  "## "  "Getting started"  " ##"
     gap     head    text               tail          The head and the tail are the frame, which follows the source.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, pairwise

from zoo.documents import Edit, Passage, TextFormat, edges
from zoo.documents.document import Document
from zoo.sync import linking
from zoo.sync.layouts.base import MARKER, Layout, Warn, job_for, marked, plain, unwrapped
from zoo.sync.ordering import in_target_order, moved
from zoo.sync.units import Action, Record, Step, Text, Unit, digest_of, flat

_BLANK = " \t\n"
_MOST_CUT = 100  # Lines.
_LINES = re.compile(r"(?m)^[ \t]*+[^ \t\n].*+(?:\n[ \t]*+[^ \t\n].*+)*+")
_MARKERS = re.compile(r"(?:[\s>#*+|-]|\d+[.)])*+")
_ANCHOR = re.compile(r'<a id="[^"<>]*"></a>')


@dataclass(eq=False, slots=True)
class _Block(Unit):
    start: int = 0
    """The offset of its text."""
    gap: str = ""
    head: str = ""
    tail: str = ""
    numbers: list[int] = field(default_factory=list)
    """Those of the passages that it is written from."""
    index: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class _Page:
    """A text as blocks. With a `language` it is a source, and already has what any translation changes, as `lang`."""

    def __init__(self, document: Document, text: str, language: str | None = None) -> None:
        assert isinstance(document.format, TextFormat)
        self.document, self.format, self.text, self.language = document, document.format, text, language
        self.passages: list[tuple[int, Passage]] = []
        probed = list(self._probed(language))
        if language and any(edit.start < edit.end and not MARKER.search(edit.text) for edit, _ in probed):
            in_any_language = {edit for edit, _ in self._probed(None)}
            self.text = _spliced(text, {edit for edit, _ in probed if not MARKER.search(edit.text)} - in_any_language)
            probed = list(self._probed(language))
        self.blocks = self._blocks(sorted(probed))
        self.ending = self.text[self.blocks[-1].end + len(self.blocks[-1].tail) :] if self.blocks else self.text
        self._starts = [block.start - len(block.head) for block in self.blocks]
        for edit, _ in probed:
            if anchors := [tag for tag in _ANCHOR.findall(edit.text) if tag not in self.text]:
                self.block_of(edit).anchors = digest_of([*anchors])

    @classmethod
    def of(cls, document: Document, language: str | None = None) -> "_Page":
        assert isinstance(document.format, TextFormat)
        job = job_for(document, None, lambda passage, _: passage)
        return document.format.read(document.data, job, partial(cls, document, language=language))

    def block_of(self, edit: Edit) -> _Block:
        old = self.text[edit.start : edit.end]
        return self.blocks[max(bisect_right(self._starts, edit.end - len(old.lstrip(_BLANK))) - 1, 0)]

    def _probed(self, language: str | None) -> Iterator[tuple[Edit, list[int]]]:
        """The edits that change something where every passage changes, each with the passages that it writes."""
        self.passages.clear()

        def mark(passage: Passage, line: int) -> Passage:
            self.passages.append((line, passage))
            return marked(passage, len(self.passages) - 1)

        for edit in self.format.edits(self.text, job_for(self.document, language, mark)):
            if edit.text != (old := self.text[edit.start : edit.end]):
                numbers = {*map(int, MARKER.findall(edit.text))} - {*map(int, MARKER.findall(old))}
                yield edit, sorted(numbers) or [len(self.passages) - 1] * bool(self.passages)

    def _blocks(self, probed: Sequence[tuple[Edit, list[int]]]) -> list[_Block]:
        text, blocks, done = self.text, list[_Block](), 0

        def other_lines(stop: int) -> None:
            """Add what lies before a line's start: the last block's tail, and lines with nothing to translate."""
            nonlocal done
            if blocks:
                end = text.find("\n", done)
                blocks[-1].tail = text[done : end if end >= 0 else len(text)]
                done += len(blocks[-1].tail)
            for lines in _LINES.finditer(text, done, stop):
                gap, done = text[done : lines.start()], lines.end()
                blocks.append(_Block(lines[0], _verbatim(lines[0]), worded=False, start=lines.start(), gap=gap))

        for edit, numbers in probed:
            old = text[edit.start : edit.end]
            if (body := old.strip(_BLANK)) and numbers:
                start = edit.end - len(old.lstrip(_BLANK))
                if line := text.rfind("\n", done, start) + 1:
                    other_lines(line)
                line = max(line, done)
                blocks.append(_Block(body, "", start=start, gap=text[done:line], head=text[line:start]))
                blocks[-1].numbers, done = numbers, start + len(body)
        other_lines(len(text))
        blocks = _joined(blocks, text) if self.format.joins_lines else blocks
        uses, line, done = Counter(number for block in blocks for number in block.numbers), 1, 0
        for index, block in enumerate(blocks):
            line, done = line + text.count("\n", done, block.start), block.start
            block.line, block.index, block.tight = line, index, index > 0 and block.gap.count("\n") < 2
            if block.worded:
                self._describe(block, uses)
        return blocks

    def _describe(self, block: _Block, uses: Counter[int]) -> None:
        passage, text = self.passages[block.numbers[0]][1], unwrapped(flat(block.text))
        # A cue is translated with the rest of its sentence, and so changes with that.
        shared = [unwrapped(self.passages[number][1].text) for number in block.numbers if uses[number] > 1]
        block.digest = digest_of([text, *shared] if shared and self.language else text)
        block.frame = digest_of([block.head, block.tail.rstrip()])[:8]
        if len(block.numbers) == 1 and not shared:
            block.plain = plain(passage)


@dataclass
class _Piece:
    """A block as it is to be written."""

    step: Step
    text: str
    framed: _Block
    """The block whose frame it gets."""
    source: _Block | None
    target: _Block | None


class Blocks(Layout):
    ordered = True

    def __init__(self, source: Document | None, target: Document | None, language: str) -> None:
        self._source, self._target = source and _Page.of(source, language), target and _Page.of(target)
        self.sources, self.targets = (list[Unit](page.blocks if page else ()) for page in (self._source, self._target))
        self._recorded: list[Step] = []

    def link(self, records: Sequence[Record], texts: Mapping[str, Text]) -> list[Step]:
        if self._target:
            self.targets = [*_apart(self._target.blocks, {record.target for record in records})]
        steps, self._recorded = linking.by_order(self.sources, records, self.targets, texts)
        _find_hosts_in_lines(steps[: len(self.sources)])
        for step in steps[len(self.sources) :]:  # A person's words in the frame of a model's text are kept too.
            record, block = step.record, step.target
            if record and record.by == "model" and isinstance(block, _Block) and _is_reframed(block, record):
                step.record = replace(record, source="", target="")
                block.text, block.head, block.tail = f"{block.head}{block.text}{block.tail}", "", ""
        return steps

    def passages(self, units: Sequence[Unit]) -> list[tuple[int, Passage]]:
        passages = self._source.passages if self._source else []
        return [(passages[number][0], edges.inner(passages[number][1])) for number in _numbers(units)]

    def drafts(self, units: Sequence[Unit], translations: Iterator[Passage], warn: Warn) -> dict[Unit, Text]:
        page, done, numbers = self._source, dict(zip(_numbers(units), translations, strict=False)), count()
        assert page

        def fill(passage: Passage, _: int) -> Passage:
            number = next(numbers)
            return edges.restored(passage, done[number]) if number in done else marked(passage, number)

        edits = defaultdict[Unit, list[Edit]](list)
        if done:
            for edit in page.format.edits(page.text, replace(job_for(page.document, page.language, fill), warn=warn)):
                edits[page.block_of(edit)].append(edit)
        return {unit: _drafted(unit, edits[unit], page.text) for unit in units if isinstance(unit, _Block)}

    def written(self, steps: Sequence[Step], current: bytes | None, warn: Warn) -> bytes | None:
        source, target = self._source, self._target
        assert source
        self.order = in_target_order(steps, self._recorded, self.targets)
        pieces = [piece for step in self.order for piece in _pieces(step, warn)]
        parts, places, length = [], [], 0
        for last, piece in zip([None, *pieces], pieces, strict=False):
            before = self._gap(last, piece) + piece.framed.head
            parts += [before, piece.text, piece.framed.tail]
            places.append((length + len(before), length + len(before) + len(piece.text)))
            length = places[-1][1] + len(piece.framed.tail)
        base = target if target and target.blocks else source
        text = "".join(parts) + (base if pieces else source).ending
        if target and text == target.text and all(step.action is Action.KEEP for step in steps):
            return current
        job = job_for(base.document, None, lambda passage, _: passage)
        data = base.format.edited(base.document.data, job, lambda old: [Edit(0, len(old), text)])
        encoding = base.document.encoding if data == base.document.data else "utf-8"
        page = _Page.of(replace(base.document, data=data, encoding=encoding))
        if declared := base.format.declaration and base.format.declaration.search(text):  # It may be UTF-8 now.
            at, growth = declared.start(1), len(page.text) - len(text)
            places = [(start + growth * (start > at), end + growth * (end > at)) for start, end in places]
        _read_back(_apart(page.blocks, {_verbatim(piece.text) for piece in pieces}), pieces, places, steps)
        return data

    def rearranged(self, steps: Sequence[Step]) -> set[Step]:
        frames = {step: (step.record.frame, step.target.frame) for step in steps if step.record and step.target}
        reframed = {step for step in frames if step.source and step.source.frame not in frames[step]}
        return reframed | {*filter(_is_respaced, frames)} | moved(steps, self._recorded)

    def _gap(self, last: _Piece | None, piece: _Piece) -> str:
        """The white space between two pieces: the target's or the source's where they are neighbours there."""
        if last is None:
            first = (self.targets or self.sources)[0]
            return first.gap if isinstance(first, _Block) else ""
        sides = [(last.target, piece.target, self.targets), (last.source, piece.source, self.sources)]
        if piece.target and (piece.framed.frame != piece.target.frame or _is_respaced(piece.step)):
            sides.reverse()
        for before, block, _ in sides:
            if before and block and block.index == before.index + 1:
                return block.gap
        own = [block.gap for _, block, _ in sides[::-1] if block and block.index][:1]
        if own and piece.framed.head.strip() and _kind(piece.framed) == _kind(last.framed):
            return own[0]
        following = [blocks[before.index + 1 : before.index + 2] for before, _, blocks in sides if before]
        gaps = own + [block.gap for blocks in following for block in blocks if isinstance(block, _Block)][:1]
        return max(gaps, key=lambda gap: gap.count("\n"), default="\n\n")


def _numbers(units: Iterable[Unit]) -> list[int]:
    return sorted({number for unit in units if isinstance(unit, _Block) for number in unit.numbers})


def _verbatim(text: str) -> str:
    """The digest of code or markup, in which every space counts."""
    return digest_of(f"\0{text}")


def _is_respaced(step: Step) -> bool:
    """Whether the source has gained or lost the blank line before a block, and the target has not."""
    source, record, target = step.source, step.record, step.target
    return bool(source and record and target and record.tight == target.tight != source.tight)


def _kind(block: _Block) -> str:
    return re.sub(r"[\s\d]", "", block.head)


def _is_reframed(block: _Block, record: Record) -> bool:
    """Whether a person has put more than markers round a block."""
    return block.worded and block.frame != record.frame and not _MARKERS.fullmatch(block.head + block.tail)


def _spliced(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def _joined(blocks: Sequence[_Block], text: str) -> list[_Block]:
    """The blocks with the prose of adjacent lines made one, frames and all."""
    joined = list[_Block]()
    for block in blocks:
        if block.worded:
            start, end = block.start - len(block.head), block.end + len(block.tail)
            if joined and joined[-1].worded and block.gap.count("\n") < 2:
                first = joined.pop()
                start, block.gap, block.numbers = first.start, first.gap, sorted({*first.numbers, *block.numbers})
            block.start, block.text, block.head, block.tail = start, text[start:end], "", ""
        joined.append(block)
    return joined


def _apart(blocks: Sequence[_Block], known: Container[str]) -> list[_Block]:
    """The blocks, with those cut again that are `known` ones run together, since the prose between them has gone."""
    cut = list[_Block]()
    for block in blocks:
        lines = [] if block.worded or block.digest in known else flat(block.text).split("\n")
        ways: dict[int, list[str]] = {0: []}
        for end in range(1, len(lines) + 1) if len(lines) <= _MOST_CUT else ():
            for start in list(ways):
                if _verbatim(text := "\n".join(lines[start:end])) in known:
                    ways[end] = [*ways[start], text]
        start, line, gap = block.start, block.line, block.gap
        for text in (texts := ways.get(len(lines), [])):
            cut.append(_Block(text, _verbatim(text), line, worded=False, start=start, gap=gap))
            cut[-1].tight = gap.count("\n") < 2
            start, line, gap = start + len(text) + 1, line + text.count("\n") + 1, "\n"
        cut += [] if texts else [block]
    for index, block in enumerate(cut):
        block.index = index
    return cut


def _find_hosts_in_lines(steps: Sequence[Step]) -> None:
    """A cell that a person has made a symbol, or deleted with its markup, is in the frame of its neighbour now."""
    for last, step in (*pairwise(steps), *pairwise(steps[::-1])):
        host = last.host or last
        if step.record and not step.shown and host.record and host.target and host.target.frame != host.record.frame:
            blocks = [block for block in (last.source, step.source) if isinstance(block, _Block)]
            step.host = None if max(blocks, key=lambda block: block.index).gap else host


def _drafted(block: _Block, edits: Sequence[Edit], text: str) -> str:
    """A block's text after the edits that fall in it. One that only inserts is an anchor, before it or after it."""
    inside = [edit for edit in edits if block.worded and edit.start < block.end and block.start < edit.end]
    low, high = min([block.start, *(edit.start for edit in inside)]), max([block.end, *(edit.end for edit in inside)])
    body = _spliced(text[low:high], (Edit(start - low, end - low, new) for start, end, new in inside))
    before = "".join(edit.text for edit in edits if edit.start == edit.end <= block.start)
    after = "".join(edit.text for edit in edits if block.end <= edit.start == edit.end)
    return before + (body.strip(_BLANK) if block.worded else body) + after


def _pieces(step: Step, warn: Warn) -> Iterator[_Piece]:
    """What a step writes: its own block, and the parts that stay."""
    source, target = (unit if isinstance(unit, _Block) else None for unit in (step.source, step.target))
    framed = target or source
    if step.action is Action.REMOVE or not framed or (step.action is Action.KEEP and not target):
        return
    if source and target and step.record and target.worded and source.frame != step.record.frame:
        if target.frame == source.frame or not _is_reframed(target, step.record):
            framed = source
        else:
            warn(source.line, "The markup round it has changed, but was edited in the translation too, where it stays.")
    text = flat(target.text if target and step.action is Action.KEEP else step.text)
    if framed is source and step.action is not Action.TRANSLATE and "\n" not in source.text:
        text = unwrapped(text) if re.search("[#|]", source.head) else text  # A heading or a cell is one line.
    if text:
        yield _Piece(step, text, framed, source, target)
    for part in step.parts if step.action is not Action.TRANSLATE else ():
        if isinstance(block := part.target, _Block):
            yield _Piece(step, flat(block.text), block, None, block)


def _read_back(
    blocks: Sequence[_Block], pieces: Sequence[_Piece], places: Sequence[tuple[int, int]], steps: Sequence[Step]
) -> None:
    """Tell each step its blocks in the new text. One that has run together with a person's text is a person's."""
    for step in steps:
        step.written = []
    starts, ends = [start for start, _ in places], [end for _, end in places]
    for block in blocks:
        low = bisect_right(ends, block.start)
        if owners := [piece.step for piece in pieces[low : bisect_left(starts, block.end)]]:
            owners[0].written.append(block)
            owners[0].person = any(owner.person for owner in owners)
