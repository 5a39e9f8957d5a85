"""A fragment of XML or HTML as a passage, and back.

passage = read("Click <b>Save</b> &amp; go on.", "html")
write(translate(passage))
"""

import html
import re
from collections.abc import Collection, Sequence

from zoo.errors import ZooError, suggest
from zoo.text.inline import SPACE, STOP, WORD, Builder, Passage
from zoo.text.tags import OPTIONAL_END, MarkupError, Token, escape, scan_html, scan_xml

__all__ = ["DIALECTS", "MarkupError", "read", "write"]

DIALECTS = ("xml", "html")
BLOCKS = frozenset(
    re.findall(
        r"\w+",
        "address article aside base blockquote body button caption center col colgroup datalist dd details dialog dir "
        "div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html "
        "iframe legend li link main menu meta nav noframes noscript ol optgroup option p pre script search section "
        "select style summary table tbody td template textarea tfoot th thead title tr ul",
    )
)
"""The HTML elements that no sentence runs into or out of."""
_HTML_CODE = frozenset({"script", "style", "code", "pre", "kbd", "samp", "var", "svg", "math", "textarea", "xmp"})
_XLIFF_CODE = frozenset({"ph", "bpt", "ept", "it"})  # They hold another format's markup.
_UNSEEN = frozenset({"bx", "ex", "bpt", "ept", "it", "sc", "ec", "sm", "em", "wbr"})
_BREAKS = frozenset({"br", "lb"})


def read(fragment: str, dialect: str, ignore_tags: Collection[str] = ()) -> Passage:
    """The passage that a fragment of "xml" or "html" holds. Broken markup raises `MarkupError`.

    Elements become marks. Empty ones, code, those with translate="no" and those named in `ignore_tags` become spans.
    """
    if dialect not in DIALECTS:
        raise ZooError(f"There is no markup '{dialect}'. {suggest(dialect, DIALECTS)}")
    tokens = scan_html(fragment) if dialect == "html" else scan_xml(fragment, fragment=True)
    for token in tokens:
        if token.kind == "start" and token.partner is None and token.name not in OPTIONAL_END:
            raise MarkupError(f"<{token.name}> is not closed", token.line)
        if token.kind == "end" and token.partner is None:
            raise MarkupError(f"</{token.name}> has no start tag", token.line)
    if dialect == "html" and (cut := re.search(r"</?[a-zA-Z][^<>]*\Z", fragment)):
        raise MarkupError(f"the tag {cut[0].split()[0]} has no >", tokens[-1].line)
    return passage_of(tokens, range(len(tokens)), dialect, ignore_tags)


def write(passage: Passage) -> str:
    """The fragment for a passage that `read` gave, or for its translation."""
    return passage.write(escape)


def is_kept(tag: Token, dialect: str) -> bool:
    """Whether all of the element that starts with this tag stays as it is."""
    if tag.attributes.get("translate", "").lower() == "no":
        return True
    if dialect == "html":
        return tag.name in _HTML_CODE or "notranslate" in tag.attributes.get("class", "").split()
    return tag.name in _XLIFF_CODE or tag.attributes.get("mtype") == "protected"


def passage_of(tokens: Sequence[Token], stretch: range, dialect: str, ignore_tags: Collection[str] = ()) -> Passage:
    """The passage in a stretch of tokens. A tag whose other half is not in the stretch becomes a mark round nothing."""
    ignored = {name.lower() for name in ignore_tags} if dialect == "html" else ignore_tags
    builder = Builder()
    index = stretch.start
    while index < stretch.stop:
        token = tokens[index]
        block = dialect == "html" and token.name in BLOCKS
        if token.kind == "text":
            _add_text(builder, token)
        elif token.kind == "entity":
            builder.span(token.source, SPACE if html.unescape(token.source).isspace() else WORD)
        elif token.partner is None or token.partner not in stretch:
            if block:
                builder.span(token.source, STOP)
            elif token.source:
                builder.point(token.source)
        elif token.kind == "end":
            builder.close(token.source)
            if block:
                builder.span("", STOP)
        elif (kept := token.name in ignored or is_kept(token, dialect)) or token.partner == index + 1:
            source = "".join(inner.source for inner in tokens[index : token.partner + 1])
            empty_html = dialect == "html" and not kept and tokens[token.partner].source  # An anchor or an icon.
            if not block and (token.name in _UNSEEN or empty_html):
                builder.point(source)
            else:
                breaks = token.name in _BREAKS or token.attributes.get("ctype") == "lb"
                builder.span(source, STOP if block else SPACE if breaks else WORD)
            index = token.partner
        else:
            if block:
                builder.span("", STOP)
            builder.open(token.source)
        index += 1
    return builder.passage()


def _add_text(builder: Builder, token: Token) -> None:
    """Add a token's text. A line end or tab that was typed as a reference stays one, so that a line stays a line."""
    pieces = re.split(r"(&#0*(?:9|10|13);|&#[xX]0*[9aAdD];|&NewLine;|&Tab;)", token.source)
    if len(pieces) == 1 or token.source == token.text:
        builder.text(token.text)
        return
    for number, piece in enumerate(pieces):
        if number % 2:
            builder.span(piece, SPACE)
        else:
            builder.text(html.unescape(piece))
