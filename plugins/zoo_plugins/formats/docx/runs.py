"""A Word paragraph as a passage, and back, with its fields, links, controls and drop cap."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import regex

from zoo.documents import SPACE, STOP, WORD, Passage, Place
from zoo.documents.markup import escape, source_of, with_attribute
from zoo_plugins.formats.docx.properties import Language
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.identifiers import is_prose
from zoo_plugins.formats.office.runs import NON_BREAKING, Item, passage_of, styled
from zoo_plugins.formats.package import Package

_CONTAINERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo")
_LISTS = ("dropDownList", "comboBox", "ddList")
_BREAKS = {"tab": STOP, "ptab": STOP, "br": SPACE, "cr": SPACE}  # Each cell between tabs is translated alone.
_VISIBLE = ("drawing", "pict", "object", "sym", "ruby", "pgNum", "AlternateContent", "oMath", "oMathPara")
_STALE = ("proofErr", "lastRenderedPageBreak", "softHyphen", "rPr")  # They speak of the old words and their layout.
_INVISIBLE_PROPERTIES = re.compile(r"""<(\w+:)?(lang|noProof)\b[^>]*/>|\s(\w+:)?hint=["']\w*["']|</?(\w+:)?rPr\s*/?>""")
_BINDING = re.compile(r"<(\w+:)?dataBinding\b[^<>]*>(?:\s*</(\w+:)?dataBinding>)?")
"""A content control's tie to stored data, from which Word would fill it again. A translated control loses it."""
_REPEATING = re.compile(r"(?i)\s*(?:REF|STYLEREF|TITLE|SUBJECT|DOCPROPERTY\W+(?:title|subject))\b(?!.*\\[nrsw]\b)")
"""The instruction of a field that repeats some words. With such a switch, it repeats a paragraph's number."""
_HYPHENATED = re.compile(rf"(?<!\w)\w*+(?:[-{NON_BREAKING}]\w++)+")
_INITIAL = regex.compile(r"\p{P}*(?=[\p{L}\p{N}])\X")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"(\p{Bidi_Class=L}(?:[^\p{Bidi_Class=R}\p{Bidi_Class=AL}]*[\p{Bidi_Class=L}\d])?)")


def paragraph_place(number: int) -> Place:
    return Place(number, f"paragraph {number}")


class Paragraphs:
    """Translates the paragraphs among a part's tokens. `prefix` is that of Word's elements."""

    def __init__(self, tokens: Xml, prefix: str, package: Package) -> None:
        self.tokens, self.prefix, self._package = tokens, prefix, package
        self.language = Language(package.job.language, prefix)
        self._number = 0

    def translate(self, numbers: Iterator[int]) -> None:
        """Put the translations into the tokens' sources. Each paragraph takes one of `numbers`."""
        tokens, changes_before = self.tokens, []
        drop_caps: dict[int, int] = {}
        for token in tokens:  # By their ends, so that a text box is done before the paragraph that it hangs on.
            element, name = token.partner or 0, token.name.removeprefix(self.prefix)
            if token.kind == "start" and name == "sdt":
                changes_before.append(self._package.changes)
            elif token.kind != "end":
                continue
            elif name == "sdt" and changes_before.pop() < self._package.changes:  # A control round whole paragraphs.
                properties = tokens.child(element, "sdtPr")
                tokens.replace(properties, _BINDING.sub("", tokens.source(properties)))
            elif name in _LISTS:
                self._choices(element)
            elif name in ("tblPr", "sectPr"):
                self.language.set_direction(tokens, element)
            elif name == "p":
                self._number = paragraph_place(next(numbers))
                if self._is_drop_cap(element):
                    following = (
                        index for index in range(tokens[element].stop, len(tokens)) if tokens[index].local == "p"
                    )
                    drop_caps[next(following, 0)] = element
                else:
                    self._paragraph(element, drop_caps.pop(element, None))

    def _choices(self, choices: int) -> None:
        """Translate what a drop-down list shows. The values that it stores stay, and no two items become alike."""
        tokens, w, place = self.tokens, self.prefix, paragraph_place(self._number + 1)
        name = w + ("val" if tokens[choices].local == "ddList" else "displayText")
        items = tokens.children(choices, "listItem", "listEntry")
        texts = {item: tokens.get(item, name) or tokens.get(item, w + "value") for item in items}
        taken = set(texts.values())
        for item, text in texts.items():
            if (translation := self._package.translate(Passage(text), place).text) not in taken:
                taken.add(translation)
                tokens.set(item, name, translation)

    def _paragraph(self, paragraph: int, drop_cap: int | None) -> None:
        """Translate a paragraph. Word keeps a drop cap in a paragraph of its own, before the rest of its word."""
        before, items = self._package.changes, self._items(paragraph)
        initial = self._items(drop_cap) if drop_cap else ()
        letters = [item for item in initial if item.kind == "text"]
        first_run = next((item.run for item in items if item.kind == "text"), "")
        items = (*(replace(item, run=first_run, style=_style(first_run)) for item in letters), *items)
        translation = self._translated(items)
        if self._package.changes > before and drop_cap and letters:
            cap, translation = _split_initial(translation)
            others = "".join(item.whole for item in initial if item.kind != "text")
            self.tokens.fill(self._content(drop_cap), others + self._written(Passage(cap), tuple(letters)))
            self.language.set_direction(self.tokens, drop_cap)
        if self._package.changes > before:
            self.tokens.fill(self._content(paragraph), self._written(translation, items))
        if self._package.changes > before or not is_prose(translation.text):
            self.language.set_direction(self.tokens, paragraph)

    def _translated(self, items: tuple[Item, ...]) -> Passage:
        """The translation of a paragraph's items, or of a field's result."""
        passage = passage_of(items)
        translation = self._package.translate(passage, self._number)
        initials = [mark.start == 0 and mark.end == 1 and not mark.opening for mark in passage.marks]
        is_alike = len(translation.marks) == len(initials)  # A person's correction has marks of its own.
        if is_alike and any(initials) and re.match(r"[^\W\d_]{2}", passage.text):  # A large first letter stays one.
            ranges = [
                (0, 1) if pinned else (m.start, m.end) for pinned, m in zip(initials, translation.marks, strict=True)
            ]
            return translation.moved(translation.text, [span.at for span in translation.spans], ranges)
        return translation

    def _written(self, passage: Passage, items: tuple[Item, ...]) -> str:
        """The XML of the translation of these items."""
        w, written = self.prefix, []
        is_non_breaking = _non_breaking(items)
        is_mixed = self.language.is_rtl and _RIGHT_TO_LEFT.search(passage.text)
        for part, opening in styled(passage, items):
            if opening is None:
                written.append(part)
                continue
            for index, text in enumerate(_LEFT_TO_RIGHT.split(part) if is_mixed else [part]):
                run = self.language.run(opening or f"<{w}r>", self.language.is_rtl and index % 2 == 0)
                start, end = f'<{w}t xml:space="preserve">', f"</{w}t>"
                pieces = _HYPHENATED.sub(
                    lambda word: word[0].replace("-", "\0") if is_non_breaking(word[0]) else word[0], escape(text)
                ).split("\0")
                written += (
                    [run, start, f"{end}<{w}noBreakHyphen/>{start}".join(pieces), end, f"</{w}r>"] if text else []
                )
        return "".join(written)

    def _is_drop_cap(self, paragraph: int) -> bool:
        properties = self.tokens[paragraph : self._content(paragraph).start]
        return any(token.attributes.get(self.prefix + "dropCap", "none") != "none" for token in properties)

    def _field(self, instruction: str, opening: str, result: tuple[Item, ...], closing: str) -> Item:
        """A field as a group, for a link or contents, and else as a span, such as a page number.

        A cross-reference's result is translated alone, as the text that it repeats is, so that the two agree.
        """
        if instruction.lstrip().upper().startswith(("HYPERLINK", "TOC")):
            return Item("group", opening, inside=result, closing=closing)
        before = self._package.changes
        translation = self._translated(result) if _REPEATING.match(instruction) else None
        if not translation or self._package.changes == before:
            return Item("span", opening + "".join(item.whole for item in result) + closing, WORD)
        if "REF" not in instruction.upper():  # It repeats a property of the file, which is not translated.
            opening = re.sub(
                "<[^<>]*:fld(?:Char|Simple) [^<>]*>",
                lambda tag: with_attribute(tag[0], self.prefix + "fldLock", "1"),
                opening,
                count=1,
            )
        return Item("span", opening + self._written(translation, result) + closing, WORD)

    def _choice(self, control: Item, unbound: str) -> Item:
        """A drop-down list as a span. What is chosen is translated alone, as its item is, so that the two agree."""
        before, translation = self._package.changes, self._translated(control.inside)
        if self._package.changes == before:
            return Item("span", control.whole, WORD)
        return Item("span", unbound + self._written(translation, control.inside) + control.closing, WORD)

    def _with_fields(self, items: list[Item]) -> tuple[Item, ...]:
        """The items with each field made one.

        A field that goes on into the next paragraph, as a table of contents does, keeps its instruction in one piece.
        """
        merged: list[Item] = []
        begun: list[int] = []
        for item in items:
            merged.append(item)
            if item.kind == "begin":
                begun.append(len(merged) - 1)
            elif item.kind == "end" and begun:
                start = begun.pop()
                middle = _after_instruction(merged, start)
                instruction = "".join(part.text for part in merged[start:middle])
                opening = "".join(part.whole for part in merged[start:middle])
                has_result = merged[middle - 1].kind == "separate"
                merged[start:] = [
                    self._field(instruction, opening, tuple(merged[middle:-1]), item.xml)
                    if has_result
                    else Item("point", opening)
                ]
        for start in reversed(begun):
            stop = _after_instruction(merged, start)
            merged[start:stop] = [Item("point", "".join(item.whole for item in merged[start:stop]))]
        return tuple(merged)

    def _items(self, element: int) -> tuple[Item, ...]:
        """What is in a paragraph, or in a link or the like within one."""
        items: list[Item] = []
        content = self._content(element)
        for child in self.tokens.children(element):
            tag = self.tokens[child]
            if child not in content or tag.local in _STALE:
                continue
            if tag.name == self.prefix + "r":
                items += self._run(child)
            elif tag.local == "fldSimple":
                instruction, (opening, closing) = self.tokens.get(child, self.prefix + "instr"), self._ends(child)
                items.append(self._field(instruction, opening, self._items(child), closing))
            elif tag.local in _CONTAINERS:
                holder = self.tokens.child(child, "sdtContent") or child
                opening, closing = self._ends(child, holder)
                group = Item("group", opening, inside=self._items(holder), closing=closing)
                text = self.tokens.text(child).strip()
                has_words = not text or tag.local == "ins" or any(map(str.isalpha, text))
                unbound = replace(group, xml=_BINDING.sub("", opening))
                if tag.local == "sdt" and any(self.tokens.all(*_LISTS, within=self.tokens.child(child, "sdtPr"))):
                    items.append(self._choice(group, unbound.xml))
                else:
                    items.append(unbound if has_words else Item("span", group.whole, WORD))  # A check box, or a date.
            else:
                items.append(self._opaque(child, self.tokens.source(child)))
        return self._with_fields(items)

    def _run(self, run: int) -> Iterator[Item]:
        opening, closing = self._ends(run)
        for child in self.tokens.children(run):
            tag, text = self.tokens[child], self.tokens.text(child)
            xml = opening + self.tokens.source(child) + closing
            role = tag.attributes.get(self.prefix + "fldCharType")
            if tag.local in ("t", "noBreakHyphen"):
                text = text.replace("\xad", "") if tag.local == "t" else NON_BREAKING
                yield Item("text", xml, text, opening, _style(opening))
            elif role in ("begin", "separate", "end"):
                yield Item(role, xml)  # type: ignore[arg-type]
            elif tag.local == "instrText":
                yield Item("point", xml, text)
            elif tag.local not in _STALE:
                yield self._opaque(child, xml)

    def _opaque(self, element: int, xml: str) -> Item:
        tag = self.tokens[element]
        if tag.local in _BREAKS:
            return Item("span", xml, _BREAKS[tag.local])
        floats = any(token.local in ("anchor", "txbxContent") for token in self.tokens[element : tag.stop])
        return Item("span", xml, WORD) if tag.local in _VISIBLE and not floats else Item("point", xml)

    def _content(self, element: int) -> range:
        """The tokens inside an element, after its properties."""
        first = self.tokens[next(self.tokens.children(element), 0)]
        start = first.stop if first.local.endswith("Pr") else element + 1
        return range(start, self.tokens[element].stop - 1)

    def _ends(self, element: int, holder: int = 0) -> tuple[str, str]:
        """An element's XML before and after its content, or that of a `holder` within it."""
        content, tokens = self._content(holder or element), self.tokens
        before, after = range(element, content.start), range(content.stop, tokens[element].stop)
        return source_of(tokens, before), source_of(tokens, after)


@lru_cache(1024)
def _style(run: str) -> str:
    """A run's formatting, without what a reader cannot see."""
    return re.sub(r"<(\w+:)?rFonts\s*/>", "", _INVISIBLE_PROPERTIES.sub("", run.partition(">")[2])).strip()


def _after_instruction(items: list[Item], field: int) -> int:
    """The index at which the result starts of the field that begins at `field`, or the end if it has none."""
    return next((index + 1 for index in range(field, len(items)) if items[index].kind == "separate"), len(items))


def _split_initial(passage: Passage) -> tuple[str, Passage]:
    """A passage's first letter, with any quotation mark before it, and the passage without them."""
    initial = match[0] if (match := _INITIAL.match(passage.text)) else ""
    size = len(initial)
    ranges = [(max(mark.start - size, 0), max(mark.end - size, 0)) for mark in passage.marks]
    return initial, passage.moved(passage.text[size:], [span.at - size for span in passage.spans], ranges)


def _non_breaking(items: tuple[Item, ...]) -> Callable[[str], bool]:
    """Tells whether a word of a translation gets non-breaking hyphens: it had them, or every word of the source did."""
    source = "".join(item.plain for item in items)
    words = {word.replace(NON_BREAKING, "-") for word in _HYPHENATED.findall(source) if NON_BREAKING in word}
    all_had = bool(words) and not any("-" in word for word in _HYPHENATED.findall(source))
    return lambda word: all_had or word in words
