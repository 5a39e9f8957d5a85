"""JSON message files, as i18next, vue-i18n and FormatJS keep them. String values change, and nothing else."""

import json
import re
from collections.abc import Iterator

from zoo.documents import Edit, Job, TextFormat
from zoo_plugins.formats.messages import translate_message

MAX_DEPTH = 200
_TOKEN = re.compile(r'(?P<string>"(?:[^"\\\n]|\\.)*+"?)(?P<key>\s*:)?|(?P<opens>[\[{])|(?P<closes>[\]}])')


class JsonMessages(TextFormat):
    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        values = list(_values(text, job))
        try:
            json.loads(text, parse_int=str)
        except json.JSONDecodeError as error:
            raise job.damaged(error.lineno, f"it is not JSON ({error.msg}: column {error.colno})") from error
        escaped = text.isascii() and re.search(r"\\u(?!00[0-7])", text) is not None  # As Python writes JSON.
        for line, match in values:
            message = json.loads(match[0])
            if re.search("[\ud800-\udfff]", message):
                raise job.damaged(line, "a string holds half of a surrogate pair")
            if (translation := translate_message(message, line, job)) != message:
                yield Edit(*match.span(), json.dumps(translation, ensure_ascii=escaped))


def _values(text: str, job: Job) -> Iterator[tuple[int, re.Match[str]]]:
    """Each string that is not a key, with its line."""
    depth, line, position = 0, 1, 0
    for match in _TOKEN.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        depth += bool(match["opens"]) - bool(match["closes"])
        if depth > MAX_DEPTH:
            raise job.damaged(line, f"its values nest more than {MAX_DEPTH} deep")
        if match["string"] and not match["key"]:
            yield line, match
