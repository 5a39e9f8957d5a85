"""Runs of formatted text as a passage, and back.

Office cuts a paragraph into runs wherever anything differs, often in the middle of a word. The formatting that most of
the text has becomes the paragraph's own. Each stretch in another becomes a mark, as links and tracked insertions do.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from zoo.documents import SPACE, STOP, Builder, Edge, Passage
from zoo_plugins.formats.breaks import with_stops

NON_BREAKING = "\u2011"
_BREAK = re.compile(r"(\r\n|[\0-\x1f])")


@dataclass(frozen=True)
class Item:
    """Something in a paragraph, with XML that writes it whole, its run included."""

    kind: Literal["text", "span", "point", "group", "begin", "separate", "end"]
    xml: str
    text: str = ""
    """A text's characters, the one that stands for a span, or a part of a field's instruction."""
    run: str = ""
    """For a text, its run's start tag and properties."""
    style: str = ""
    """A text's formatting, without what a reader cannot see."""
    is_link: bool = False
    inside: tuple["Item", ...] = ()
    closing: str = ""
    """For a group, such as Word's link, the XML after what is inside. `xml` is that before it."""

    @property
    def whole(self) -> str:
        return self.xml + "".join(item.whole for item in self.inside) + self.closing

    @property
    def plain(self) -> str:
        return self.text + "".join(item.plain for item in self.inside)


def text_items(text: str, run: str = "", style: str = "", is_link: bool = False) -> Iterator[Item]:
    """The items of a text in which line breaks and tabs are characters. Each of those is a span, its own source."""
    for index, piece in enumerate(_BREAK.split(text)):
        if index % 2:
            yield Item("span", piece, STOP if piece == "\t" else SPACE)
        elif piece:
            yield Item("text", "", piece, run, style, is_link)


def passage_of(items: Sequence[Item]) -> Passage:
    _build(builder := Builder(), items, dominant(items))
    return with_stops(builder.passage())


def plain_passage(text: str) -> Passage:
    """The passage of a text that has no formatting, such as an attribute's."""
    return passage_of(list(text_items(text)))


def styled(passage: Passage, items: Sequence[Item]) -> Iterator[tuple[str, str | None]]:
    """The translation of some items in reading order: each text with its run, and each piece of XML with None."""
    runs = [dominant(items).run]
    for part in passage.parts():
        if isinstance(part, str):
            yield part, runs[-1]
        elif not isinstance(part, Edge) and _BREAK.fullmatch(part.source):
            yield part.source, runs[-1]
        elif part.source:
            yield part.source, None
        if isinstance(part, Edge):
            runs = [*runs, runs[-1] if part.mark.note is None else str(part.mark.note)] if part.opens else runs[:-1]


def dominant(items: Sequence[Item]) -> Item:
    """A text in the formatting that most of the characters have. With no text of their own, that of plain text.

    It is a link only if all of the text is, so that no other word becomes one.
    """
    texts = [item for item in items if item.kind == "text"]
    sizes: Counter[str] = Counter()
    for item in texts:
        sizes[item.style] += len(item.text.strip())
    return max(
        texts, key=lambda item: (sizes[item.style] and not item.is_link, sizes[item.style]), default=Item("text", "")
    )


def _build(builder: Builder, items: Sequence[Item], base: Item) -> None:
    """Add items to a passage. A mark's note is the run that the text directly inside it is written in."""
    style = base.style
    ahead: Iterator[Item] = accumulate(
        items[::-1], lambda after, item: item if item.kind in ("text", "group") else after
    )
    for item, following in zip(items, reversed(list(ahead)), strict=True):
        if item.kind == "text":
            wanted = style if item.text in ("", " ", NON_BREAKING) else item.style
        else:  # What lies between two texts of one style stays in their mark.
            wanted = style if following.kind == "text" and following.style == style else base.style
        if wanted != style and style != base.style:
            builder.close()
        if wanted != style and wanted != base.style:
            builder.open("", item.run)
        style = wanted
        if item.kind == "text":
            builder.text(item.text.replace(NON_BREAKING, "-"))
        elif item.kind == "span":
            builder.span(item.xml, item.text)
        elif item.kind == "group":
            inner = dominant(item.inside)
            builder.open(item.xml, inner.run or None)
            _build(builder, item.inside, inner)
            builder.close(item.closing)
        else:
            builder.point(item.xml)
    if style != base.style:
        builder.close()
