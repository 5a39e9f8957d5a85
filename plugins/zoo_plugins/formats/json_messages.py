"""JSON message files, as i18next, vue-i18n and FormatJS keep them. Only messages and the keys of plurals change."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from zoo import ZooError
from zoo.documents import Edit, Job, TextFormat
from zoo_plugins.formats.messages import Message, translate_keyed

MAX_DEPTH = 200
MAX_TOKENS = 1_000_000
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*+:)?|(?P<opens>[\[{{])|(?P<closes>[\]}}])|,")
_COMMA = re.compile(r"\s*+,\s*+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_KEY = 200


class _Member(NamedTuple):
    """A string value. `text[start:value]` is its key and colon, of which an array's item has none."""

    message: Message
    start: int
    value: int
    end: int


@dataclass
class _Container:
    start: int
    path: str
    name: str
    """The key whose value is being read. An array has the one that it is the value of."""
    index: int | None
    """In an array, of the item that is being read."""

    @property
    def key(self) -> str:
        key = f"{self.path}.{self.name}" if self.index is None else f"{self.path}[{self.index}]"
        return key.removeprefix(".")[-_LONGEST_KEY:]


class JsonMessages(TextFormat):
    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        if sum(map(text.count, '"[]{},')) > MAX_TOKENS:
            raise ZooError(f"{job.name} has more than {MAX_TOKENS:,} quotes, commas and brackets. Split it.")
        try:
            with suppress(RecursionError):  # `_members` names the line.
                json.loads(text, parse_int=str)
        except json.JSONDecodeError as error:
            raise job.damaged(error.lineno, f"it is not JSON ({error.msg}: column {error.colno})") from error
        members = list(_members(text, job))
        escaped = text.isascii() and re.search(r"\\u(?!00[0-7])", text) is not None  # As Python writes JSON.
        dropped: list[tuple[int, int]] = []
        messages = [member.message for member in members]
        for (message, start, value, end), texts in zip(members, translate_keyed(messages, job), strict=True):
            for name, translation in texts.items():
                string = json.dumps(translation, ensure_ascii=escaped)
                if name != message.name:  # A new plural form is laid out as the one that it comes before.
                    colon, gap = text[text.rindex('"', 0, value) + 1 : value], text[_blank_before(text, start) : start]
                    yield Edit(start, start, f"{json.dumps(name, ensure_ascii=escaped)}{colon}{string},{gap}")
                elif translation != message.text:
                    yield Edit(value, end, string)
            if not texts:
                follows = dropped and _COMMA.fullmatch(text, dropped[-1][1], start)
                dropped.append((dropped.pop()[0] if follows else start, end))
        for start, end in dropped:
            if comma := _COMMA.match(text, end):
                yield Edit(start, comma.end(), "")
            else:
                yield Edit(text.rindex(",", 0, start), end, "")


def _members(text: str, job: Job) -> Iterator[_Member]:
    """Each string of a JSON text that is not a key."""
    inside = [_Container(0, "", "", None)]
    line, position, key_start = 1, 0, None
    for match in _TOKEN.finditer(text):
        line, position, container = line + text.count("\n", position, match.start()), match.start(), inside[-1]
        if match["opens"]:
            inside.append(_Container(position, container.key, container.name, 0 if match[0] == "[" else None))
            if len(inside) > MAX_DEPTH + 1:
                raise job.damaged(line, f"its values nest more than {MAX_DEPTH} deep")
        elif match["closes"]:
            inside.pop()
        elif not match["string"]:
            container.index = None if container.index is None else container.index + 1
        else:
            string = json.loads(match["string"]) if "\\" in match["string"] else match["string"][1:-1]
            if _SURROGATE.search(string):
                raise job.damaged(line, "a string holds half of a surrogate pair")
            if match["colon"]:
                container.name, key_start = string if len(string) <= 10 * _LONGEST_KEY else "", position
                continue
            job.require_length(len(string), line)
            parent = None if key_start is None else container.start
            message = Message(string, line, container.key, name=container.name, parent=parent)
            yield _Member(message, position if key_start is None else key_start, position, match.end())
        key_start = None


def _blank_before(text: str, offset: int) -> int:
    """Where the white space that ends at an offset starts, at most a long line before it."""
    before = text[max(offset - _LONGEST_KEY, 0) : offset]
    return offset - len(before) + max(len(before.rstrip()), before.rfind("\n"))
