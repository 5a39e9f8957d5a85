"""The one model of inline content: a passage is bare text, with opaque spans and paired marks at offsets in it.

    Click <b>Save</b> or type <code>:w</code>.     text   'Click Save or type \\ufffc.'
                                                   marks  <b>…</b> from 6 to 10
                                                   spans  <code>:w</code> at 19

Placeholders, tags, Markdown's emphasis and Word's runs all become that. A format makes a passage with a `Builder`, and
writes its translation from `Passage.parts`. Between the two, `Passage.moved` puts the spans and marks on the new text.
"""

import html
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

WORD = "\ufffc"
"""Stands for a span that the grammar treats as a word: a placeholder, code or a picture."""
SPACE = " "
"""Stands for a span that only separates words, such as a line break or a tab. The sentence goes on across it."""
STOP = "\u2029"
"""Stands for a span that ends a sentence, such as the edge of a list item. No word should move across it."""

_LONGEST_LABEL = 120
_PREFIXED = re.compile(r"<\w+:")


@dataclass(frozen=True)
class Span:
    """Something that is not translated. It takes up one character of its passage's text: `shown`, at offset `at`.

    `source` is how the format writes it, and `note` is anything else that the format wants to get back.
    """

    source: str
    at: int
    shown: str = WORD
    note: Hashable = None
    numbers: tuple[float, ...] = ()
    """If it is a count, numbers that it may stand for. The model is shown one, so that the words agree with it."""

    @property
    def label(self) -> str:
        """What a person is shown for it: its source or, where that is long markup or Word's, the text in it."""
        is_xml = self.source.startswith("<") and (len(self.source) > _LONGEST_LABEL or _PREFIXED.match(self.source))
        label = html.unescape(re.sub("<[^<>]*>", "", self.source)) if is_xml else self.source
        if len(label) > _LONGEST_LABEL:
            return label[:_LONGEST_LABEL] + "…"
        return label or ("[…]" if self.shown == WORD else " ")


@dataclass(frozen=True)
class Mark:
    """A pair of tags round `text[start:end]` of a passage, inside the mark whose index is `parent`.

    A mark takes up no characters. So one with `start == end` also serves for what a reader does not see, such as a
    comment or a bookmark. `opening`, `closing` and `note` are for the format that made it.
    """

    opening: str
    closing: str
    start: int
    end: int
    parent: int | None = None
    note: Hashable = None


@dataclass(frozen=True)
class Edge:
    """The place among a passage's parts where a mark opens or closes."""

    mark: Mark
    opens: bool

    @property
    def source(self) -> str:
        return self.mark.opening if self.opens else self.mark.closing


@dataclass(frozen=True)
class Passage:
    """A paragraph, heading or message: bare text, with no escapes or tags in it, and its spans and marks.

    A mark comes after its parent in `marks`. A translation lists the same spans and marks in the same order as its
    source does, wherever they have gone in the text.
    """

    text: str
    spans: tuple[Span, ...] = ()
    marks: tuple[Mark, ...] = ()
    key: str = field(default="", compare=False)
    """What the file calls it, if it is a message with a name. Warnings and the review table give this."""

    @property
    def has_words(self) -> bool:
        """Whether the text holds a letter, and so anything to translate."""
        return any(map(str.isalpha, self.text))

    def moved(self, text: str, spans: Sequence[int] = (), marks: Sequence[tuple[int, int]] = ()) -> "Passage":
        """This passage's translation: a new text, with an offset for each span and a (start, end) for each mark.

        The text must hold each span's `shown` at its offset. The ranges need not nest: a mark is cut to fit inside
        its parent, and to start where the sibling before it ends.
        """
        placed = tuple(replace(span, at=at) for span, at in zip(self.spans, spans, strict=True))
        if len(set(spans)) < len(spans) or any(s.at < 0 or text[s.at : s.at + 1] != s.shown for s in placed):
            raise ValueError("each span needs an offset of its own, where the text holds the character for it")
        fitted = [replace(mark, start=start, end=end) for mark, (start, end) in zip(self.marks, marks, strict=True)]
        children = _children(fitted)
        for parent in (None, *range(len(fitted))):
            low, high = (0, len(text)) if parent is None else (fitted[parent].start, fitted[parent].end)
            for index in children.get(parent, ()):
                start = min(max(fitted[index].start, low), high)
                low = min(max(fitted[index].end, start), high)
                fitted[index] = replace(fitted[index], start=start, end=low)
        return Passage(text, placed, tuple(fitted))

    def parts(self) -> Iterator[str | Span | Edge]:
        """The passage in reading order: runs of text, spans, and the well-nested edges of its marks."""
        spans = sorted(self.spans, key=lambda span: -span.at)
        done = 0
        for offset, edge in (*self._edges(), (len(self.text), None)):
            while spans and spans[-1].at < offset:
                span = spans.pop()
                if done < span.at:
                    yield self.text[done : span.at]
                yield span
                done = span.at + 1
            if done < offset:
                yield self.text[done:offset]
                done = offset
            if edge:
                yield edge

    def write(self, escape: Callable[[str], str] = str) -> str:
        """The passage as one string: its text through `escape`, and its spans and marks as their sources."""
        return "".join(escape(part) if isinstance(part, str) else part.source for part in self.parts())

    def readable(self, start: int = 0, end: int | None = None, breaks: str = "") -> str:
        """The text, or a stretch of it, for a person to check: with no marks, and with each span as its own text.

        `breaks`, if it is given, stands for each span that is no word.
        """
        labels = {span.at: breaks if breaks and span.shown != WORD else span.label for span in self.spans}
        return "".join(map(labels.get, count(start), self.text[start:end])) if labels else self.text[start:end]

    def _edges(self) -> Iterator[tuple[int, Edge]]:
        children = _children(self.marks)
        waiting = [(index, True) for index in reversed(children.get(None, []))]
        while waiting:
            index, opens = waiting.pop()
            mark = self.marks[index]
            yield (mark.start if opens else mark.end), Edge(mark, opens)
            if opens:
                waiting += [(index, False), *((child, True) for child in reversed(children.get(index, [])))]


class Builder:
    """Makes a `Passage` from its parts, given in reading order."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._length = 0
        self._spans: list[Span] = []
        self._marks: list[Mark] = []
        self._open: list[int] = []

    def text(self, text: str) -> None:
        self._text.append(text)
        self._length += len(text)

    def span(self, source: str, shown: str = WORD, note: Hashable = None) -> None:
        """Add something that is not translated. `shown` is `WORD`, `SPACE` or `STOP`."""
        self._spans.append(Span(source, self._length, shown, note))
        self.text(shown)

    def open(self, opening: str, note: Hashable = None) -> None:
        """Start a mark, inside those that are open."""
        self._marks.append(Mark(opening, "", self._length, self._length, self._open[-1] if self._open else None, note))
        self._open.append(len(self._marks) - 1)

    def close(self, closing: str = "") -> None:
        """End the innermost open mark."""
        index = self._open.pop()
        self._marks[index] = replace(self._marks[index], closing=closing, end=self._length)

    def point(self, source: str, note: Hashable = None) -> None:
        """Add something that a reader does not see, as a mark round nothing."""
        self.open(source, note)
        self.close()

    def passage(self) -> Passage:
        if self._open:
            raise ValueError(f"the mark {self._marks[self._open[-1]].opening!r} was never closed")
        return Passage("".join(self._text), tuple(self._spans), tuple(self._marks))


def _children(marks: Sequence[Mark]) -> dict[int | None, list[int]]:
    """The indices of the marks directly inside each mark, and under None of the outermost ones, in reading order."""
    children: dict[int | None, list[int]] = {}
    for index in sorted(range(len(marks)), key=lambda index: (marks[index].start, marks[index].end)):
        children.setdefault(marks[index].parent, []).append(index)
    return children
