"""Markdown and MDX. markdown-it finds the paragraphs, headings and table cells, and only their text is replaced."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from zoo import ZooError
from zoo.documents import Edit, Job, TextFormat
from zoo.documents.markup import BLOCKS, MarkupError
from zoo_plugins.formats.front_matter import front_matter, translate_front_matter
from zoo_plugins.formats.markdown.anchors import Anchors
from zoo_plugins.formats.markdown.block_syntax import extension
from zoo_plugins.formats.markdown.inline import Block, bare_text, translate_inline, translate_properties
from zoo_plugins.formats.markdown.inline_syntax import MAX_DEPTH, commonmark
from zoo_plugins.formats.pages import scan_page, translate_tokens

MAX_LINES = 1_000_000
"""The most lines and table cells in a file."""

_TASK = re.compile(r"\[[ xX]\]\s+")
_UNSEEN = re.compile(r"(?<=\]\()[^\s)]++|(?<=<)[^<>]++(?=>)")
"""Links' targets and the insides of tags, which take no room in a passage, and little time."""
_PLAIN_START = re.compile(r"[^\W\d_](?:\s?[\w,.;?'’-])*+")
"""The part of a paragraph that is certain to be text."""
_HEADING_ATTRIBUTES = re.compile(r"\{(?::| *[#.]| *[\w-]+=|/\* *#)[^{}]*\}\Z")
_HTML_HEADING = re.compile(r"(?is)<h([1-6])(?![^<>]*\sid=)(?:\s[^<>]*)?>((?:(?!<h[1-6]).)*?)(?=</h\1>)")


class Markdown(TextFormat):
    """Markdown with the common extensions. A file with an `import` or `export` is taken to hold JSX."""

    mdx = False

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        if text.count("\n") + text.count("|") > MAX_LINES:
            raise ZooError(f"{job.name} has more than {MAX_LINES:,} lines and table cells. Split it.")
        if text.isspace():
            return
        job.add_links(text)
        header = front_matter(text)
        yield from translate_front_matter(header, job)
        yield from _Page(text, header.count("\n") + bool(header), job, self.mdx).edits()


class Mdx(Markdown):
    """MDX, in which any tag holds Markdown, and indentation makes no code."""

    mdx = True


class _Line(NamedTuple):
    """One line's part of a paragraph, without the indentation and the markers of lists and quotes before it."""

    number: int
    start: int
    text: str
    prefix: str

    @property
    def end(self) -> int:
        return self.start + len(self.text.rstrip(" \t"))


class _Page:
    """A file's blocks from `first_line` on. All are held to the limits before the content of any is parsed."""

    def __init__(self, text: str, first_line: int, job: Job, mdx: bool) -> None:
        self.text, self.job, limits = text, job, _Limits(job)
        self.environment: dict = {"references": {}, "mdx": mdx, "jsx": mdx, "limits": limits}
        state = StateBlock(text, _parser(), self.environment, [])
        _parser().block.tokenize(state, first_line, state.lineMax)
        self.tokens = state.tokens
        limits.check(self.tokens)
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.anchors = Anchors(text, job.fragments)

    def edits(self) -> Iterator[Edit]:
        cursor, tokens = 0, [*self.tokens, *[Token("", "", 0)] * 3]
        title = next((token for token in tokens if token.type != "markup"), None)
        for index, token in enumerate(self.tokens):
            first, last = token.map or (0, 0)
            opening, following = tokens[index - 1], tokens[index + 2]
            if token.type == "markup":
                yield from _markup(token.meta["match"], self._block(first))
            elif token.type == "html_block":
                yield from self._html(token.content, first, last)
            elif token.type != "inline" or not token.content:
                continue
            elif opening.type == "paragraph_open":
                lines = self._lines(token)
                are_terms = following.type == "label" and following.markup == ":"
                yield from map(self._paragraph, [[line] for line in lines] if are_terms else [lines])
            elif opening.type == "heading_open":
                yield from self._heading(index, is_title=opening is title and opening.tag == "h1")
            else:
                typed = token.content.replace("|", "\\|")
                start = self.text.index(typed, max(cursor, self.starts[first]))
                cursor = start + len(typed)
                yield Edit(start, cursor, translate_inline(token.content, self._block(first)).replace("|", "\\|"))

    def _block(self, line: int) -> Block:
        return Block(self.job, line + 1, self.environment["references"], jsx=self.environment["jsx"])

    def _lines(self, inline: Token) -> list[_Line]:
        """A paragraph's lines, without the box that starts a task."""
        first, parts = (inline.map or [0])[0], inline.content.split("\n")
        while parts[0] not in self.lines[first]:  # Some versions of markdown-it drop a first line of no-break spaces.
            first += 1
        lines = []
        for number, part in enumerate((part.lstrip(" \t") for part in parts), first):
            column = self.lines[number].rindex(part)
            skipped = task.end() if number == first and (task := _TASK.match(part)) else 0
            prefix = re.sub(r"[^>\s]", " ", self.lines[number][:column])
            lines.append(_Line(number, self.starts[number] + column + skipped, part[skipped:], prefix))
        return lines

    def _paragraph(self, lines: list[_Line]) -> Edit:
        """The edit that translates a paragraph. If its lines were wrapped, the translation is wrapped as wide."""
        content, start, end = "\n".join(line.text for line in lines).rstrip(" \t"), lines[0].start, lines[-1].end
        wrapped = any(not line.text.endswith(("  ", "\\")) for line in lines[:-1])
        width = max(40, *(len(line.text) for line in lines)) if wrapped else None
        is_element = (tag := re.match(r"</?(\w+)", content)) and tag[1].lower() in BLOCKS  # One of JSX, with its text.
        written = translate_inline(
            content, replace(self._block(lines[0].number), starts_line=not is_element, width=width)
        )
        prefix = lines[min(1, len(lines) - 1)].prefix
        return Edit(start, end, self.text[start:end] if written == content else written.replace("\n", "\n" + prefix))

    def _heading(self, index: int, is_title: bool) -> Iterator[Edit]:
        """The edits that translate the heading whose content is the token at `index`, and keep its old id."""
        opening, inline, _, *following = self.tokens[index - 1 : index + 4]
        first, last = opening.map or (0, 0)
        block = self._block(first)
        if opening.markup in ("-", "="):
            start, end, written = self._paragraph(self._lines(inline))
        else:
            start = self.text.index(inline.content, self.text.index(opening.markup, self.starts[first]) + 1)
            end, written = start + len(inline.content), translate_inline(inline.content, block)
            written = written if written == inline.content else re.sub(r"(?<=\s)#+$", r"\\\g<0>", written)
        attributes = match[0] if (match := _HEADING_ATTRIBUTES.search(written)) else ""
        texts = bare_text(inline.content, block), bare_text(written, block)
        anchors = "" if re.search(r"#|\bid=", attributes) else self.anchors.lost(*texts)
        words = written.removesuffix(attributes).rstrip(" ")
        yield Edit(start, end, written if is_title else words + anchors + written[len(words) :])
        # Docusaurus copies a page's title into its menus as it is typed, so that one's anchors go just below it.
        if is_title and anchors and following and following[0].type == "paragraph_open":
            below = self._lines(following[1])[0].start
            yield Edit(below, below, anchors)
        elif is_title and anchors:
            below, is_followed = self.starts[last] - 1, any(self.lines[last : last + 1])
            yield Edit(below, below, f"\n\n{anchors}" + "\n" * is_followed)

    def _html(self, content: str, first: int, last: int) -> Iterator[Edit]:
        """The edit that translates a block of HTML. Its lines may start with the markers of lists and quotes."""
        lines, parts = self.lines[first:last], content.rstrip("\n").split("\n")
        column = lines[0].rindex(parts[0].lstrip(" \t"))
        prefix = re.sub(r"[^>\s]", " ", lines[0][:column])
        job = replace(self.job, translate=lambda passage, line: self.job.translate(passage, line + first))
        try:
            tokens = scan_page(source := "\n".join(parts).lstrip(" \t"), job, first + 1)
        except MarkupError:  # A block need not be whole HTML: a tag or a comment may end in a later one.
            return
        if translate_tokens(tokens, job):
            headings = (heading[2] for heading in _HTML_HEADING.finditer(source))

            def anchored(heading: re.Match[str]) -> str:
                old, new = (html.unescape(re.sub("<[^<>]*>", "", side)) for side in (next(headings, ""), heading[2]))
                return heading[0] + self.anchors.lost(old, new)

            outer = prefix[: len(prefix) - (len(parts[0]) - len(parts[0].lstrip(" \t")))]
            written = _HTML_HEADING.sub(anchored, "".join(token.source for token in tokens)).replace("\n", "\n" + outer)
            yield Edit(self.starts[first] + column, self.starts[first] + len("\n".join(lines[: len(parts)])), written)


def _markup(match: re.Match[str], block: Block) -> Iterator[Edit]:
    """The edit that translates the title or the attributes in an extension's markup."""
    groups = match.groupdict()
    if title := (groups.get("title") or "").rstrip():
        block.job.require_length(len(title), block.line)
        written = translate_inline(title, replace(block, in_brackets=match.string[match.start("title") - 1] == "["))
        yield Edit(match.start("title"), match.start("title") + len(title), written)
    elif groups.get("tags"):
        yield Edit(*match.span(), translate_properties(match[0], block))


@cache
def _parser() -> MarkdownIt:
    markdown = commonmark()
    markdown.block.ruler.before("table", "extension", extension, {"alt": ["paragraph", "reference", "blockquote"]})
    markdown.block.ruler.before("extension", "limit", _limit, {"alt": ["paragraph", "reference"]})
    return markdown


class _Limits:
    """Holds a file's blocks to the limits while they are found."""

    def __init__(self, job: Job) -> None:
        self.job, self._checked, self._total = job, 0, 0

    def check(self, tokens: list[Token]) -> None:
        """Check the tokens that have been added since the last call."""
        for token in tokens[self._checked :]:
            if token.map and token.level >= MAX_DEPTH - 1:
                raise self.job.damaged(token.map[0] + 1, f"its lists and quotes nest {MAX_DEPTH} deep")
            if token.map and token.type == "inline":
                self.job.require_length(len(_UNSEEN.sub("", token.content)), token.map[0] + 1)
                self._total += words.end() if (words := _PLAIN_START.match(token.content)) else 0
        self._checked = len(tokens)
        self.job.check_total(self._total)


def _limit(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """A block rule that matches nothing. It is tried before each block, and with `silent` on a paragraph's lines."""
    limits: _Limits = state.env["limits"]
    if not silent:
        limits.check(state.tokens)
    elif line - state.line > 2000:
        limits.job.require_length(state.bMarks[line] - state.bMarks[state.line], state.line + 1)
    return False
