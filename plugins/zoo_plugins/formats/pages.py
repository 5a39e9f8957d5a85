"""HTML. The text between two block tags is a passage, and so is each attribute that a reader sees."""

import re
from collections.abc import Iterator
from dataclasses import replace

from zoo.documents import Edit, Job, Passage, TextFormat
from zoo.documents.markup import BLOCKS, Token, escape, is_kept, passage_of, scan_html, with_attribute
from zoo_plugins.formats import proofing
from zoo_plugins.formats.breaks import with_stops
from zoo_plugins.formats.front_matter import front_matter, translate_front_matter
from zoo_plugins.formats.templates import CODE_BLOCK

_VISIBLE_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
_DESCRIPTIONS = ("description", "og:title", "og:description", "twitter:title", "twitter:description")
_RUBY = ("ruby", "rb", "rt", "rtc", "rp")
_CODE_BLOCK = re.compile(CODE_BLOCK)
_BLOCK_TAG = re.compile(
    r"(?is)<!--.*?(?:-->|\Z)|<(script|style|pre|textarea|svg|math)\b.*?(?:</\1|\Z)"
    rf"|</?(?:{'|'.join(sorted(BLOCKS))})\b|\Z"
)
_PLAIN_START = re.compile(r"[^<>]*+>\s*+([^\W\d_](?: ?[\w,.;?!'’-])*+)")
"""The end of a block tag, and the part of what follows that is certain to be text."""
_GLANCE = 500_000
"""How many characters between two block tags are measured before they are scanned."""


class Html(TextFormat):
    declaration = re.compile(r"""(?is)\A.{0,4096}?<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""")
    browser_labels = True

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        job.add_links(text)
        header = front_matter(text)
        yield from translate_front_matter(header, job)
        tokens = scan_page(text, job, skip=len(header))
        typed = [token.source for token in tokens]
        if translate_tokens(tokens, job, language=job.language):
            yield from _edits(tokens, typed)


def _edits(tokens: list[Token], typed: list[str]) -> list[Edit]:
    """An edit for each tag or passage that has changed. A passage is written into the first of its tokens."""
    edits: list[Edit] = []
    for token, old in zip(tokens, typed, strict=True):
        if token.source != old:
            if edits and not token.source and edits[-1].end == token.at:
                edits[-1] = edits[-1]._replace(end=token.at + len(old))
            else:
                edits.append(Edit(token.at, token.at + len(old), token.source))
    return edits


def scan_page(source: str, job: Job, line: int = 1, skip: int = 0) -> list[Token]:
    """The tokens of HTML that starts on `line`. A template's code, and the first `skip` characters, hold no text."""
    check_passages(source, job, line)
    masked = _CODE_BLOCK.sub(lambda code: _mask(code[0]), source[skip:])
    tokens = scan_html(_mask(source[:skip]) + masked if skip else masked)
    for token in tokens:
        token.source = source[token.at : token.at + len(token.source)]
    return tokens


def _mask(source: str) -> str:
    """An empty block element of the same length as `source`, and as many lines."""
    lines = source.count("\n")
    return "<hr" + "\n" * lines + " " * (len(source) - lines - 4) + ">"


def check_passages(source: str, job: Job, line: int = 1) -> None:
    """Refuse at a glance a page with far too much text, in a passage or in all, since scanning its tags takes long."""
    if len(source) <= _GLANCE:
        return
    start, total, keeps_text = 0, 0, re.search(r"(?i)translate\s*=|notranslate", source)
    for boundary in _BLOCK_TAG.finditer(source):
        if boundary.start() - start > _GLANCE and "translate" not in source[start : start + 200]:
            shown = re.sub(r"<[^<>]*+>|&#?\w++;", "_", source[start : boundary.start()])
            job.require_length(len(shown), line + source.count("\n", 0, start))
        start = boundary.end()
        if not keeps_text and (words := _PLAIN_START.match(source, start)):
            job.check_total(total := total + len(words[1]))


def translate_tokens(tokens: list[Token], job: Job, language: str | None = None) -> bool:
    """Put translations into the tokens' sources, and say whether any changed. `language` goes into `lang`."""
    changed = False

    def translate(passage: Passage, line: int) -> Passage:
        nonlocal changed
        translation = job.translate(passage, line)
        changed |= translation != passage
        return translation

    if language:
        set_language(tokens, language)
    _translate(tokens, range(len(tokens)), replace(job, translate=translate))
    return changed


def translate_attributes(tag: Token, job: Job) -> None:
    """Put into a start tag's source the translations of the attributes that a reader sees."""
    attributes, visible = tag.attributes, list(_VISIBLE_ATTRIBUTES)
    if attributes.get("translate", "").lower() == "no" or "notranslate" in attributes.get("class", "").split():
        return
    if tag.name == "meta" and (attributes.get("name") or attributes.get("property", "")).lower() in _DESCRIPTIONS:
        visible.append("content")
    if tag.name == "input" and attributes.get("type", "").lower() in ("submit", "button", "reset"):
        visible.append("value")
    if tag.name in ("option", "optgroup", "track"):
        visible.append("label")
    for name in visible:
        if (text := attributes.get(name)) and (translation := job.translate(Passage(text), tag.line).text) != text:
            tag.source = with_attribute(tag.source, name, translation)


def _translate(tokens: list[Token], within: range, job: Job) -> None:
    """Translate a range of tokens, one stretch between block tags after another."""
    start = index = within.start
    while index < within.stop:
        token, stop = tokens[index], index + 1
        block = token.name in BLOCKS
        kept = token.kind == "start" and is_kept(token, "html")
        if kept:
            stop = min(token.stop, within.stop)
            block = any(tokens[inner].name in BLOCKS for inner in range(index, stop))
        if block:
            _translate_stretch(tokens, range(start, index), job)
            start = stop
        if token.kind == "start":
            translate_attributes(token, job)
        if kept:
            _translate_exceptions(tokens, range(index + 1, stop), job)
        index = stop
    _translate_stretch(tokens, range(start, within.stop), job)


def _translate_exceptions(tokens: list[Token], within: range, job: Job) -> None:
    """Translate the elements that say translate="yes" inside one that is kept."""
    index = within.start
    while index < within.stop:
        token, stop = tokens[index], index + 1
        if token.kind == "start" and token.attributes.get("translate", "").lower() == "yes":
            stop = min(token.stop, within.stop)
            _translate(tokens, range(index, stop), job)
        index = stop


def _translate_stretch(tokens: list[Token], stretch: range, job: Job) -> None:
    for part in _split_menu(tokens, stretch):
        worded = (tokens[index] for index in part if tokens[index].text.strip())
        if first := next(worded, None):
            passage = with_stops(_without_ruby(tokens, part))
            line = first.line + first.text.count("\n", 0, len(first.text) - len(first.text.lstrip()))
            if (translation := job.translate(passage, line)) != passage:
                for index in part:
                    tokens[index].source = ""
                tokens[part.start].source = translation.write(escape)


def _without_ruby(tokens: list[Token], stretch: range) -> Passage:
    """The passage in a stretch, less the readings that are printed over its words, which fit no other words."""
    hidden: dict[int, Token] = {}
    for index in stretch:
        token = tokens[index]
        if token.kind == "start" and token.name in _RUBY and index not in hidden and token.stop <= stretch.stop:
            tags = (index, token.partner or index) if token.name in ("ruby", "rb") else range(index, token.stop)
            hidden |= {tag: tokens[tag] for tag in tags}
    for index, token in hidden.items():
        tokens[index] = Token("other")
        if "id" in token.attributes:  # A link may lead there.
            tokens[index].source = with_attribute("<span>", "id", token.attributes["id"]) + "</span>"
    passage = passage_of(tokens, stretch, "html")
    for index, token in hidden.items():
        tokens[index] = token
    return passage


def _split_menu(tokens: list[Token], stretch: range) -> Iterator[range]:
    """The ranges to translate: each link and label of a stretch that has no other words, or else the stretch."""
    items, index = [], stretch.start
    while index < stretch.stop:
        token, stop = tokens[index], index + 1
        if token.kind == "start" and token.stop <= stretch.stop and is_kept(token, "html"):
            stop = token.stop
        elif token.kind == "start" and token.name in ("a", "label") and token.stop <= stretch.stop:
            stop = token.stop
            items.append(range(index, stop))
        elif any(map(str.isalpha, token.text)):
            yield stretch
            return
        index = stop
    yield from items


def set_language(tokens: list[Token], language: str) -> None:
    """Name the new language on the root, and wherever the page named its old one. The direction follows it."""
    roots = [token for token in tokens if token.kind == "start" and token.name in ("html", "body")]
    old = {tag.attributes[name].lower() for tag in roots for name in ("lang", "xml:lang") if name in tag.attributes}
    for tag in tokens:
        for name in ("lang", "xml:lang"):
            if (tag.attributes.get(name, "?").lower() in old and not is_kept(tag, "html")) or (
                (tag.kind, tag.name, name) == ("start", "html", "lang")
            ):
                tag.source = with_attribute(tag.source, name, language)
    if not (direction := proofing.direction(language)):
        return
    for tag in roots:
        if tag.attributes.get("dir", "ltr" if tag.name == "html" else "auto").lower() not in (direction, "auto"):
            tag.source = with_attribute(tag.source, "dir", direction)
