"""A fragment of XML or HTML as a passage, and back: `write(translate(read("Click <b>Save</b>.", "html")))`."""

import html
import re
from collections.abc import Collection, Sequence

from zoo.text.inline import SPACE, STOP, WORD, Builder, Passage
from zoo.text.spans import TAG, Protection
from zoo.text.tags import BLOCKS, ENDED_BY, MarkupError, Token, escape, names, pair, scan_html, scan_xml

DIALECTS = ("xml", "html")
_HTML_CODE = names("script style code pre kbd samp var svg math textarea xmp")
_XLIFF_CODE = names("ph bpt ept it")  # They hold another format's markup.
_HALVES = {"bx": "ex", "bpt": "ept", "sc": "ec", "sm": "em"}  # XLIFF's pairs, where each half is an element.
_UNSEEN = {"xml": {*_HALVES, *_HALVES.values(), "it"}, "html": {"wbr"}}
_BREAKS = names("br lb")
_ICON_FONT = re.compile(r"(?<!\S)(?:material-(?:icon|symbol)[a-z-]*|google-symbols|(?:mat|md|q|v)-icon)(?!\S)")


def read(fragment: str, dialect: str, ignore_tags: Collection[str] = ()) -> Passage:
    """The passage that a fragment of "xml" or "html" holds. Broken markup raises `MarkupError`.

    Elements become marks. Empty ones, code, those with translate="no" and those named in `ignore_tags` become spans.
    """
    tokens = scan_html(fragment) if dialect == "html" else scan_xml(fragment, fragment=True)
    require_paired(tokens)
    return passage_of(tokens, range(len(tokens)), dialect, ignore_tags)


def read_pairs(text: str, protection: Protection) -> Passage:
    """The passage of a text that is not markup, in which each well-formed pair of tags is read as it is in HTML.

    All else stays text, so `Passage.write` gives the text back with no escaping.
    """
    tokens, done = [], 0
    for tag in (TAG.fullmatch(text, *span[:2]) for span in protection.find(text) if span.kind == "tag"):
        if tag and not tag[0].endswith("/>"):
            attributes = dict(re.findall(r"""\b(translate|class)=["']([^"']*)""", tag[0]))
            tokens += [Token("text", text[done : tag.start()]), Token("end" if tag["slash"] else "start", tag[0])]
            tokens[-1].name, tokens[-1].attributes, done = tag["name"].lower(), attributes, tag.end()
    try:
        pair(tokens := [*tokens, Token("text", text[done:])])
    except MarkupError:
        return Passage(text)
    tokens = [Token("text", t.source, text=t.source) if t.partner is None else t for t in tokens]
    return passage_of(tokens, range(len(tokens)), "html")


def require_paired(tokens: Sequence[Token]) -> None:
    """Raise `MarkupError` for the first tag that lacks its other half."""
    for token in tokens:
        if token.kind == "start" and token.partner is None and token.name not in ENDED_BY:
            raise MarkupError(f"<{token.name}> is not closed", token.line)
        if token.kind == "end" and token.partner is None:
            raise MarkupError(f"</{token.name}> has no start tag", token.line)


def write(passage: Passage) -> str:
    """The fragment for a passage that `read` gave, or for its translation."""
    return passage.write(escape)


def is_kept(tag: Token, dialect: str) -> bool:
    """Whether all of the element that starts with this tag stays as it is."""
    if tag.attributes.get("translate", "").lower() == "no":
        return True
    if dialect == "html":
        return tag.name in _HTML_CODE or "notranslate" in tag.attributes.get("class", "").split() or _is_icon(tag)
    return tag.local in _XLIFF_CODE or tag.attributes.get("mtype") == "protected"


def _is_icon(tag: Token) -> bool:
    """Whether an element's text is the name of an icon, which a font draws as one ligature."""
    return _ICON_FONT.search(f"{tag.name} {tag.attributes.get('class', '')}") is not None


def _is_within_sentence(tokens: Sequence[Token], element: range, stretch: range) -> bool:
    """Whether a sentence goes on across an element, as in "Press ⚙ to start", so that it is one of its words."""
    before, after = (tokens[i].text.strip() if i in stretch else "" for i in (element.start - 1, element.stop))
    return bool(before and after) and not after[0].isupper()


def source_of(tokens: Sequence[Token], stretch: range) -> str:
    """A stretch of tokens as the document has it."""
    return "".join(tokens[index].source for index in stretch)


def passage_of(
    tokens: Sequence[Token],
    stretch: range,
    dialect: str,
    ignore_tags: Collection[str] = (),
    blocks: Collection[str] = (),
    by_line: bool = False,
) -> Passage:
    """The passage in a stretch of tokens. A tag whose other half is not in the stretch becomes a mark round nothing.

    The elements named in `blocks` end a sentence as HTML's paragraphs do, and with `by_line` so does a line break.
    """
    ignored = {name.lower() for name in ignore_tags} if dialect == "html" else ignore_tags
    halves = _halves(tokens, stretch) if dialect == "xml" else {}
    builder = Builder()
    index = stretch.start
    while index < stretch.stop:
        token, stop = tokens[index], index + 1
        block = token.name in blocks or (dialect == "html" and token.name in BLOCKS)
        kept = token.kind == "start" and (token.name in ignored or is_kept(token, dialect))
        if token.kind == "text":
            _add_text(builder, token, by_line)
        elif token.kind == "opaque":
            builder.span(token.source, token.text)
        elif token.kind == "start" and (kept or token.partner == index + 1):
            stop = min(token.stop, stretch.stop)
            source = source_of(tokens, range(index, stop))
            if index in halves:
                (builder.open if halves[index] else builder.close)(source)
            elif dialect == "html" and _is_icon(token) and not _is_within_sentence(tokens, range(index, stop), stretch):
                builder.point(source)
            elif shown := STOP if block else _shown(token, dialect, bool(tokens[stop - 1].source) and not kept):
                builder.span(source, shown)
            else:
                builder.point(source)
        elif token.partner is None or token.partner not in stretch:
            if block:
                builder.span(token.source, STOP)
            elif token.source:
                builder.point(token.source)
        elif token.kind == "start":
            if block:
                builder.span("", STOP)
            builder.open(token.source)
        else:
            builder.close(token.source)
            if block:
                builder.span("", STOP)
        index = stop
    return builder.passage()


def _shown(tag: Token, dialect: str, emptied: bool) -> str:
    """The character that stands for an element with no text to translate, or nothing if a reader does not see it.

    `emptied` is for one with both of its tags and nothing between them, which in HTML is an anchor or an icon.
    """
    if tag.local in _BREAKS or tag.attributes.get("ctype") == "lb":
        return SPACE
    is_anchor = dialect == "html" and (emptied or (tag.name in ("a", "span") and tag.source.endswith("/>")))
    return "" if tag.local in _UNSEEN[dialect] or is_anchor else WORD


def _halves(tokens: Sequence[Token], stretch: range) -> dict[int, bool]:
    """The indices of XLIFF's half tags that nest as a pair would, each with whether it is the opening half."""
    halves: dict[int, bool] = {}
    waiting: list[list[int]] = [[]]  # For each element that is open, the opening halves directly in it.

    def key(token: Token) -> str | None:
        return token.attributes.get("startRef") or token.attributes.get("rid") or token.attributes.get("id")

    for index in stretch:
        token = tokens[index]
        if token.kind == "start":
            opened = tokens[waiting[-1][-1]] if waiting[-1] else None
            whole = token.partner == index + 1 or is_kept(token, "xml")
            if whole and token.local in _HALVES:
                waiting[-1].append(index)
            elif whole and opened and _HALVES[opened.local] == token.local and key(opened) == key(token):
                halves |= {waiting[-1].pop(): True, index: False}
            waiting.append([])
        elif token.kind == "end" and len(waiting) > 1:
            waiting.pop()
    return halves


def _add_text(builder: Builder, token: Token, by_line: bool) -> None:
    """Add a token's text. A line end or tab that was typed as a reference stays one, so that a line stays a line."""
    literal = token.source == token.text
    breaks = [] if literal else ["&#0*(?:9|10|13);|&#[xX]0*[9aAdD];|&NewLine;|&Tab;"]
    breaks += ["\r?\n"] * by_line
    if not breaks or len(pieces := re.split(f"({'|'.join(breaks)})", token.source)) == 1:
        builder.text(token.text)
        return
    for number, piece in enumerate(pieces):
        if number % 2:
            builder.span(piece, STOP if piece.isspace() else SPACE)
        else:
            builder.text(piece if literal else html.unescape(piece))
