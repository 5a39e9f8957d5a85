"""A program's message or a subtitle: plain text that may hold tags, entities and line breaks, and need not be HTML."""

import html
import re
from collections.abc import Callable

from zoo.documents import SPACE, STOP, WORD, Job
from zoo.documents.markup import TAG, Token, pair, passage_of
from zoo_plugins.formats.breaks import with_stops

_SYNTAX = re.compile(
    TAG.pattern
    + r"""
    | (?P<entity>&(?:\w+|\#\d{1,7}|\#[xX][0-9a-fA-F]{1,6});)
    | (?P<link>\$t\([^()]{1,200}\) | (?<!\w)@(?:\.\w+)?:[\w.]*\w | \$\w+\$)  # The name of another message.
    | (?P<bar>[ ]\|[ ])  # It parts a title from a site's name, and one plural form from the next.
    | (?P<break>[ ]?(?:\r?\n|[\r\t])[ ]*)""",
    re.VERBOSE,
)


def translate_message(text: str, line: int, job: Job) -> str:
    """A message's translation. Its tags, entities and line breaks are written as the message writes them."""
    tokens = _tokens(text)
    passage = with_stops(passage_of(tokens, range(len(tokens)), "html"))
    translation = job.translate(passage, line)
    return text if translation == passage else translation.write(_entity_escaper(tokens))


def _tokens(text: str) -> list[Token]:
    """A message's tokens. A tag with no other half, such as <file> in a line of usage, is opaque."""
    tokens, position = [], 0
    for match in _SYNTAX.finditer(text):
        source, name = match[0], (match["name"] or "").lower()
        tokens.append(Token("text", text[position : match.start()], text=text[position : match.start()]))
        position = match.end()
        if match["bar"] or match["break"] or name == "br":
            tokens.append(Token("opaque", source, text=STOP if match["bar"] else SPACE))
        elif match["entity"] and html.unescape(source) != source:
            tokens.append(Token("text", source, text=html.unescape(source)))
        elif match["entity"] or match["link"] or source.endswith("/>"):
            tokens.append(Token("opaque", source, text=WORD))
        else:
            attributes = dict(re.findall(r"""\b(translate|class)=["']([^"']*)""", source))
            tokens.append(Token("end" if match["slash"] else "start", source, name, attributes))
    tokens.append(Token("text", text[position:], text=text[position:]))
    ends = {token.name for token in tokens if token.kind == "end"}
    tokens = [_opaque(token) if token.kind == "start" and token.name not in ends else token for token in tokens]
    pair(tokens)
    return tokens


def _opaque(token: Token) -> Token:
    return Token("opaque", token.source, text=WORD)


def _entity_escaper(tokens: list[Token]) -> Callable[[str], str]:
    """A function that escapes each character which the message only ever writes as an entity."""
    texts = [token for token in tokens if token.kind == "text"]
    typed = {character for token in texts if token.source == token.text for character in token.text}
    spelled = {token.text: token.source for token in texts if token.source != token.text}
    if any(token.partner is not None for token in tokens):  # The message is markup, where these would be syntax.
        spelled = {"<": "&lt;", "&": "&amp;"} | spelled
    table = {ord(text): source for text, source in spelled.items() if len(text) == 1 and text not in typed}
    return lambda text: text.translate(table)
