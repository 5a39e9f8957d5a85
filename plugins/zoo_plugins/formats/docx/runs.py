"""A Word paragraph as a passage, and back.

Word cuts a paragraph into runs wherever anything differs, often in the middle of a word. The formatting that most of
the text has becomes the paragraph's own. Each stretch in another becomes a mark, as links and tracked insertions do.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

from zoo.documents import SPACE, WORD, Builder, Edge, Job, Passage
from zoo.documents.markup import Token, children, escape, source_of
from zoo_plugins.formats.breaks import with_stops

_CONTAINERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo")
_BREAKS = ("tab", "ptab", "br", "cr")
_VISIBLE = ("drawing", "pict", "object", "sym", "ruby", "pgNum", "fldSimple", "AlternateContent", "oMath", "oMathPara")
_STALE = ("proofErr", "lastRenderedPageBreak", "softHyphen", "rPr")  # They speak of the old words and their layout.
_INVISIBLE_PROPERTIES = re.compile(r"""<(\w+:)?(lang|noProof)\b[^>]*/>|\s(\w+:)?hint=["']\w*["']|</?(\w+:)?rPr\s*/?>""")


@dataclass(frozen=True)
class _Item:
    """Something in a paragraph, with XML that writes it whole, its run included."""

    kind: Literal["text", "span", "point", "group", "begin", "separate", "end"]
    xml: str
    text: str = ""
    """A text's characters, the one that stands for a span, or a part of a field's instruction."""
    run: str = ""
    """For a text, its run's start tag and properties."""
    inside: tuple["_Item", ...] = ()
    closing: str = ""
    """For a group, such as a link, the XML after what is inside. `xml` is that before it."""

    @property
    def whole(self) -> str:
        return self.xml + "".join(item.whole for item in self.inside) + self.closing

    @cached_property
    def style(self) -> str:
        """A text's formatting, without what a reader cannot see."""
        return re.sub(r"<(\w+:)?rFonts\s*/>", "", _INVISIBLE_PROPERTIES.sub("", self.run.partition(">")[2])).strip()


class Paragraphs:
    """Translates the paragraphs among a part's tokens. `prefix` is that of Word's elements."""

    def __init__(self, tokens: list[Token], prefix: str) -> None:
        self.tokens, self.prefix = tokens, prefix

    def translate(self, paragraph: int, job: Job, number: int) -> None:
        """Put a paragraph's translation into its tokens' sources."""
        content, builder = self._content(paragraph), Builder()
        items = self._items(paragraph)
        _build(builder, items, dominant := _dominant(items))
        passage = with_stops(builder.passage())
        if (translation := job.translate(passage, number)) != passage:
            for index in content:
                self.tokens[index].source = ""
            self.tokens[content.start].source = "".join(self._written(translation, dominant.run))

    def _written(self, passage: Passage, run: str) -> Iterator[str]:
        runs, w = [run], self.prefix
        for part in passage.parts():
            if isinstance(part, str):
                yield f'{runs[-1] or f"<{w}r>"}<{w}t xml:space="preserve">{escape(part)}</{w}t></{w}r>'
                continue
            yield part.source
            if isinstance(part, Edge):
                runs = [*runs, str(part.mark.note or runs[-1])] if part.opens else runs[:-1]

    def _items(self, element: int) -> tuple[_Item, ...]:
        """What is in a paragraph, or in a link or the like within one."""
        items: list[_Item] = []
        content = self._content(element)
        for child in children(self.tokens, element):
            tag = self.tokens[child]
            link = tag.local == "fldSimple" and "HYPERLINK" in tag.attributes.get(self.prefix + "instr", "")
            if child not in content or tag.local in _STALE:
                continue
            if tag.name == self.prefix + "r":
                items += self._run(child)
            elif link or tag.local in _CONTAINERS:
                holder = next((i for i in children(self.tokens, child) if self.tokens[i].local == "sdtContent"), child)
                inner = self._content(holder)
                opening, closing = self._source(child, inner.start), self._source(inner.stop, tag.stop)
                group = _Item("group", opening, inside=self._items(holder), closing=closing)
                text = "".join(token.text for token in self.tokens[child : tag.stop]).strip()
                has_words = not text or tag.local == "ins" or any(map(str.isalpha, text))
                items.append(group if has_words else _Item("span", group.whole, WORD))  # A check box, or a date.
            else:
                items.append(self._opaque(child, self._source(child, tag.stop)))
        return _with_fields(items)

    def _run(self, run: int) -> Iterator[_Item]:
        content = self._content(run)
        opening, closing = self._source(run, content.start), self.tokens[content.stop].source
        for child in children(self.tokens, run):
            tag = self.tokens[child]
            xml = opening + self._source(child, tag.stop) + closing
            text = "".join(token.text for token in self.tokens[child : tag.stop])
            role = tag.attributes.get(self.prefix + "fldCharType")
            if tag.local in ("t", "noBreakHyphen"):
                yield _Item("text", xml, text if tag.local == "t" else "-", opening)
            elif role in ("begin", "separate", "end"):
                yield _Item(role, xml)  # type: ignore[arg-type]
            elif tag.local == "instrText":
                yield _Item("point", xml, text)
            elif tag.local not in _STALE:
                yield self._opaque(child, xml)

    def _opaque(self, element: int, xml: str) -> _Item:
        tag = self.tokens[element]
        if tag.local in _BREAKS:
            return _Item("span", xml, SPACE)
        floats = any(token.local in ("anchor", "txbxContent") for token in self.tokens[element : tag.stop])
        return _Item("span", xml, WORD) if tag.local in _VISIBLE and not floats else _Item("point", xml)

    def _content(self, element: int) -> range:
        """The tokens inside an element, after its properties."""
        first = next(children(self.tokens, element), None)
        has_properties = first is not None and self.tokens[first].local.endswith("Pr")
        start = self.tokens[first].stop if first and has_properties else element + 1
        return range(start, self.tokens[element].stop - 1)

    def _source(self, start: int, stop: int) -> str:
        return source_of(self.tokens, range(start, stop))


def _with_fields(items: list[_Item]) -> tuple[_Item, ...]:
    """The items with each field made one: a group for a link or contents, and else a span, as for a page number.

    A field that goes on into the next paragraph, as a table of contents does, keeps its instruction in one piece.
    """
    merged: list[_Item] = []
    begun: list[int] = []
    for item in items:
        merged.append(item)
        if item.kind == "begin":
            begun.append(len(merged) - 1)
        elif item.kind == "end" and begun:
            start = begun.pop()
            merged[start:] = [_field(merged[start:])]
    for start in reversed(begun):
        stop = next((i + 1 for i in range(start, len(merged)) if merged[i].kind == "separate"), len(merged))
        merged[start:stop] = [_Item("point", "".join(item.whole for item in merged[start:stop]))]
    return tuple(merged)


def _field(items: list[_Item]) -> _Item:
    middle = next((index + 1 for index, item in enumerate(items) if item.kind == "separate"), None)
    if middle is None:
        return _Item("point", "".join(item.whole for item in items))
    if "".join(item.text for item in items[:middle]).lstrip().startswith(("HYPERLINK", "TOC")):
        opening = "".join(item.whole for item in items[:middle])
        return _Item("group", opening, inside=tuple(items[middle:-1]), closing=items[-1].xml)
    return _Item("span", "".join(item.whole for item in items), WORD)


def _dominant(items: tuple[_Item, ...]) -> _Item:
    """A text in the formatting that most of the characters have. With no text of their own, that of plain text."""
    texts = [item for item in items if item.kind == "text"]
    sizes: Counter[str] = Counter()
    for item in texts:
        sizes[item.style] += len(item.text.strip())
    return max(texts, key=lambda item: sizes[item.style], default=_Item("text", ""))


def _build(builder: Builder, items: tuple[_Item, ...], dominant: _Item) -> None:
    """Add items to a passage. A mark's note is the run that the text directly inside it is written in."""
    style = dominant.style
    ahead: Iterator[_Item] = accumulate(
        items[::-1], lambda after, item: item if item.kind in ("text", "group") else after
    )
    for item, following in zip(items, reversed(list(ahead)), strict=True):
        if item.kind == "text":
            wanted = style if item.text in ("", " ") else item.style
        else:  # What lies between two texts of one style stays in their mark.
            wanted = style if following.kind == "text" and following.style == style else dominant.style
        if wanted != style and style != dominant.style:
            builder.close()
        if wanted != style and wanted != dominant.style:
            builder.open("", item.run)
        style = wanted
        if item.kind == "text":
            builder.text(item.text)
        elif item.kind == "span":
            builder.span(item.xml, item.text)
        elif item.kind == "group":
            inner = _dominant(item.inside)
            builder.open(item.xml, inner.run)
            _build(builder, item.inside, inner)
            builder.close(item.closing)
        else:
            builder.point(item.xml)
    if style != dominant.style:
        builder.close()
