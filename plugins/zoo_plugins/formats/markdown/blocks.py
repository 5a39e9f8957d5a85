"""Markdown. markdown-it finds the paragraphs, headings and table cells, and only their text is replaced."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it.token import Token

from zoo.documents import Edit, Job, TextFormat
from zoo.documents.markup import MarkupError, scan_html
from zoo_plugins.formats.markdown.inline import MAX_DEPTH, Block, parser, translate_inline
from zoo_plugins.formats.pages import translate_tokens

_FRONT_MATTER = re.compile(
    r"(?s)\A(?:---[ \t]*\n(?!\s*\n)(?:.*?\n)??(?:---|\.\.\.)|\+\+\+\n.*?\n\+\+\+)[ \t]*(?=\n|\Z)"
)
_DIRECTIVE = re.compile(r":::|!!! |\?\?\?\+? |\[![A-Za-z]+\](?![(\[])|--8<--|\[TOC\]$|\{[{%][^{}]*[%}]\}$")
"""A line that is some site generator's syntax, though CommonMark takes it for part of a paragraph."""
_LABEL = re.compile(r"(?:\[[ xX]\]|\[\^[^\]]+\]:|:)\s+")
"""What starts a task, a footnote or a definition."""


class _Line(NamedTuple):
    """One line's part of a paragraph, without the indentation and the markers of lists and quotes before it."""

    number: int
    start: int
    text: str
    prefix: str


class Markdown(TextFormat):
    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        lines = text.split("\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        front_matter = _FRONT_MATTER.match(text)
        body = "\n" * front_matter[0].count("\n") + text[front_matter.end() :] if front_matter else text
        environment: dict = {"references": {}}
        blocks: list[Token] = []
        parser().block.parse(body, parser(), environment, blocks)
        cursor = 0
        for before, token in pairwise([Token("", "", 0), *blocks]):
            first, last = token.map or (0, 0)
            if token.map and token.level >= MAX_DEPTH - 1:
                raise job.damaged(first + 1, f"its lists and quotes nest {MAX_DEPTH} deep")
            block = Block(job, first + 1, environment["references"])
            if token.type == "html_block":
                yield from _html(text[starts[first] : starts[last]], starts[first], token.content, block)
            elif token.type != "inline" or not token.content:
                continue
            elif before.type == "paragraph_open" or before.markup in ("-", "="):
                for chunk in _chunks(token.content, first, lines, starts):
                    yield from _paragraph(chunk, block)
            else:  # A cell or a heading, on one line.
                cell = before.type != "heading_open"
                typed = token.content.replace("|", "\\|") if cell else token.content
                begin = max(cursor, starts[first]) if cell else text.index(before.markup, starts[first]) + 1
                start = text.index(typed, begin)
                cursor = start + len(typed)
                if (written := translate_inline(token.content, block)) != token.content:
                    written = written.replace("|", "\\|") if cell else re.sub(r"(?<=\s)#+$", r"\\\g<0>", written)
                    yield Edit(start, cursor, written)


def _chunks(content: str, first: int, lines: list[str], starts: list[int]) -> Iterator[list[_Line]]:
    """A paragraph's lines, in runs that directives and labels set apart."""
    chunk: list[_Line] = []
    parts = content.split("\n")
    while parts[0] not in lines[first]:  # Some versions of markdown-it drop a first line of no-break spaces.
        first += 1
    for number, part in enumerate(parts, first):
        part = part.lstrip(" \t")
        column = lines[number].rindex(part)
        label = _LABEL.match(part) if not chunk or not part.startswith(("[ ", "[x", "[X")) else None
        directive = _DIRECTIVE.match(part.rstrip())
        if chunk and (label or directive):
            yield chunk
            chunk = []
        if not directive:
            skipped = label.end() if label else 0
            chunk.append(_Line(number + 1, starts[number] + column + skipped, part[skipped:], lines[number][:column]))
    if chunk:
        yield chunk


def _paragraph(chunk: list[_Line], block: Block) -> Iterator[Edit]:
    """The edit that translates a paragraph. If its lines were wrapped, the translation is wrapped as wide."""
    content = "\n".join(line.text for line in chunk).rstrip(" \t")
    wrapped = any(not line.text.endswith(("  ", "\\")) for line in chunk[:-1])
    width = max(40, *(len(line.text) for line in chunk)) if wrapped else None
    written = translate_inline(content, replace(block, line=chunk[0].number, starts_line=True, width=width))
    if written != content:
        end = chunk[-1].start + len(chunk[-1].text.rstrip(" \t"))
        yield Edit(chunk[0].start, end, written.replace("\n", "\n" + chunk[min(1, len(chunk) - 1)].prefix))


def _html(source: str, start: int, content: str, block: Block) -> Iterator[Edit]:
    """The edit that translates a block of HTML. `source` is its lines, with any markers of lists and quotes."""
    job, lines, parts = block.job, source.split("\n"), content.rstrip("\n").split("\n")
    column = lines[0].rindex(parts[0].lstrip(" \t"))
    prefix = re.sub(r"[^>\s]", " ", lines[0][:column])
    try:
        tokens = scan_html("\n".join(parts).lstrip(" \t"))
    except MarkupError:  # A block need not be whole HTML: a tag or a comment may end in a later one.
        return
    shifted = replace(job, translate=lambda passage, line: job.translate(passage, line + block.line - 1))
    if translate_tokens(tokens, shifted):
        outer = prefix[: len(prefix) - (len(parts[0]) - len(parts[0].lstrip(" \t")))]
        written = "".join(token.source for token in tokens).replace("\n", "\n" + outer)
        yield Edit(start + column, start + len("\n".join(lines[: len(parts)])), written)
