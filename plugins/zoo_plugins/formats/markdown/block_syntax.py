"""What MkDocs, Docusaurus, Jekyll, Hugo, MyST and MDX add to Markdown's blocks, as one rule for markdown-it.

Each is some markup that stays, apart from a title or attributes, and perhaps a body that is indented under it. The rule
gives the markup a token of the type `markup`, and has the body parsed as any other Markdown.
"""

import re

from markdown_it.rules_block import StateBlock, paragraph

from zoo.documents.markup import BLOCKS
from zoo_plugins.formats.templates import CODE_BLOCK, EXPRESSION, JSX_TAG, STATEMENT

_END = r"[ \t]*+(?=\n|\Z)"
_ADMONITION = re.compile(rf'(?:!!!|\?\?\?\+?) ?[\w-][^"\n]*+(?:"(?P<title>.*)")?{_END}')
_TAB = re.compile(rf'===[+!]{{0,2}} +"(?P<title>.*)"{_END}')
_LABEL = re.compile(r"\[\^[^\]\n]+\]:[ \t]*|:[ \t]+(?=\S)")
"""What starts a footnote or a definition."""
_FENCED_ADMONITION = re.compile(
    r"(?P<fence>```++|~~~++)\{(?:admonition|attention|caution|danger|dropdown|error|hint|important|note|seealso|tab-item"
    r"|tab-set|tip|warning)\}[ \t]*(?P<title>.*)"
)
_ESM = re.compile(
    r"""import\s++(?:[\w$*{},\s]{1,9999}?\bfrom\s*)?["']"""
    r"|export\s++(?:(?:const|let|var)\s+(?:[\w$]+\s*[=:]|[{\[])|(?:async\s+)?function\b.*\(|class\s.*\{|[{*]"
    r"|default\s+(?:[({]|function|class|async|[\w$.]+\s*(?:[;(=]|\n|\Z)))"
)
_STATEMENT = re.compile(STATEMENT)
_MARKUP = [
    re.compile(f"(?:{pattern}){_END}")
    for pattern in (
        CODE_BLOCK,
        r"\{%-?\s*raw\s*-?%\}(?:(?!\n[ \t]*\n|\{%-?\s*raw)(?s:.))*?\{%-?\s*endraw\s*-?%\}",
        r"\$\$[ \t]*\n[^$]*\$\$|\\\[[ \t]*\n(?s:(?!\\\[).)*?\\\]",
        r"\\begin\{(?P<name>[\w*]+)\}(?:(?!\n[ \t]*\n|\\begin\{(?P=name)\})(?s:.))*?\\end\{(?P=name)\}",
        r":::++[ \t]*[\w-]+\[(?P<title>.*)\](?:\{.*\})?",
        r":::++(?:[ \t]*[\w-]+|\{[\w-]+\})[ \t]+(?P<title>[^\s{].*)",
        r"///++ *(?:(?:html|[\w-]*caption) *\|.*|[\w-]+ *\| *(?P<title>.*))",
        r"(?:\[![A-Za-z]+\][+-]?(?![(\[])|\*\[[^\]\n]+\]:)[ \t]*(?P<title>.*)",  # An alert, or an abbreviation.
        r"(?P<tags>:::.*)|///++ *[\w-]*|-+8<-+(?:\n(?:.+\n)+?[ \t]*-+8<-+|.*)|\[TOC\]|\([\w.:-]+\)=",
    )
]
_OPTIONS = re.compile(r"(?:\n[ \t]*:[\w-]+:(?: .*)?(?=\n))*")
_TAGS = re.compile(rf"(?P<tags>(?:{EXPRESSION}|{JSX_TAG})[ \t]*+)++(?=\n|\Z)")
_ELEMENT = re.compile(rf"<(?P<name>[\w.]+).*</(?P=name)>{_END}(?!\n[ \t]*[^\s<])")
_COMPONENT = re.compile(r"</?(?:>|[A-Z]++[a-z.])|<[^<>]*?(?:=\{(?![{%]\s)|\smarkdown\b)")
"""A tag in a .md file whose content is Markdown: one of JSX, or one with the attribute `markdown`."""
_RAW_HTML = re.compile(r"<(?:script|style|pre|textarea|svg|math|code)\b")


def extension(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """The block rule. With `silent`, it only says whether such a block starts on the line, and so ends a paragraph."""
    start = state.bMarks[line] + state.tShift[line]
    first = state.src[start : start + 1]
    if state.is_code_block(line):
        return not silent and state.env["mdx"] and _parse_body(state, line, end_line, state.sCount[line])
    if first in "ie" and not (silent or state.level or state.sCount[line]) and _ESM.match(state.src, start):
        state.env["jsx"] = True
        return _push(state, line, _STATEMENT.match(state.src, start), silent)
    if first.isalnum():
        return False
    if match := _ADMONITION.match(state.src, start) or _TAB.match(state.src, start):
        _push(state, line, match, silent)
        return silent or _parse_body(state, line + 1, end_line, state.sCount[line] + 4)
    if match := _LABEL.match(state.src, start):
        return silent or _parse_labelled(state, line, end_line, match)
    if match := _FENCED_ADMONITION.match(state.src, start):
        return silent or _parse_fenced(state, line, end_line, match)
    if match := next(filter(None, (pattern.match(state.src, start) for pattern in _MARKUP)), None):
        return _push(state, line, match, silent)
    if first == "<":
        return _jsx(state, line, end_line, silent)
    return first == "{" and _push(state, line, _TAGS.match(state.src, start), silent)


def _jsx(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Take a line of tags and the Markdown that is indented under it, or an element that fills a line."""
    start = state.bMarks[line] + state.tShift[line]
    if _RAW_HTML.match(state.src, start) or not (state.env["jsx"] or _COMPONENT.match(state.src, start)):
        return False
    if _push(state, line, _TAGS.match(state.src, start), silent):
        if not silent and (body := state.skipEmptyLines(state.line)) < end_line:
            indented = state.sCount[body] > state.sCount[line] and state.src[start + 1] != "/"
            return not indented or _parse_body(state, body, end_line, state.sCount[body])
        return True
    name = re.compile(r"</?(\w*)").match(state.src, start)
    if silent:  # A block's tag ends a paragraph, but one such as <Link> may be part of a sentence.
        return bool(name and name[1] in BLOCKS)
    limit, state.lineMax = state.lineMax, line + 1 if _ELEMENT.match(state.src, start) else state.lineMax
    if is_paragraph := not state.src.startswith("<!", start):
        paragraph(state, line, end_line, False)
    state.lineMax = limit
    return is_paragraph


def _push(state: StateBlock, line: int, match: re.Match[str] | None, silent: bool) -> bool:
    """Add a token for the markup that was matched from this line on, if any was, and pass over its lines."""
    if match and not silent:
        options = _OPTIONS.match(state.src, match.end()) if match[0].startswith((":::", "```", "~~~")) else None
        end = options.end() if options else match.end()
        state.line = min(line + 1 + state.src.count("\n", match.start(), end), state.lineMax)
        token = state.push("markup", "", 0)
        token.map, token.meta = [line, state.line], {"match": match}
    return match is not None


def _parse_body(state: StateBlock, line: int, end_line: int, indent: int, lazy: bool = False) -> bool:
    """Parse the lines that are indented this far. With `lazy`, a paragraph may go on in lines that are not."""
    outside = (row for row in range(line, end_line) if state.sCount[row] < indent and not state.isEmpty(row))
    stop = end_line if lazy else next(outside, end_line)
    saved = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax, state.line = indent, state.lineMax if lazy else stop, line
    state.level += 1
    state.md.block.tokenize(state, line, stop)
    state.level -= 1
    state.blkIndent, state.lineMax = saved
    return True


def _parse_labelled(state: StateBlock, line: int, end_line: int, label: re.Match[str]) -> bool:
    """Parse a footnote or a definition, as if its first line were indented like the others."""
    token = state.push("label", "", 0)
    token.map, token.markup = [line, line + 1], label[0].strip()
    saved = state.bMarks[line], state.tShift[line], state.sCount[line]
    state.bMarks[line], state.tShift[line], state.sCount[line] = label.end(), 0, saved[2] + 4
    _parse_body(state, line, end_line, state.sCount[line], lazy=True)
    state.bMarks[line], state.tShift[line], state.sCount[line] = saved
    return True


def _parse_fenced(state: StateBlock, line: int, end_line: int, opening: re.Match[str]) -> bool:
    """Parse what lies between the fences of one of MyST's admonitions."""
    fence = re.compile(rf"{opening['fence']}+{_END}")
    rows = range(line + 1, end_line)
    closing = next((row for row in rows if fence.match(state.src, state.bMarks[row] + state.tShift[row])), end_line)
    _push(state, line, opening, False)
    _parse_body(state, state.line, closing, state.blkIndent)
    state.line = max(state.line + (state.line == closing < end_line), line + 1)
    return True
