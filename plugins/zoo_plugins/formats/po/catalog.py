"""The entries of a gettext catalog, each with its place in the text, which the usual parsers do not give."""

import re
from dataclasses import dataclass, field
from itertools import islice

from zoo import ZooError
from zoo.documents import Job

MAX_LINES = 1_000_000
"""The most lines of a catalog that is to be translated, not counting blank ones."""
_LINES = re.compile(r"\S.*")
_STRING = r'"(?P<string>(?:[^"\\]++|\\.)*+)"'
_LINE = re.compile(rf"(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*+{_STRING}\s*+(?:#.*)?")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
_FOLLOWS = {"msgctxt": ("",), "msgid": ("", "msgctxt"), "msgid_plural": ("msgid",), "msgstr": ("msgid",)}
_WIDTH = 77
_MOST_FLAGS = 50
_LONGEST_ESCAPE = 4


@dataclass(slots=True)
class Entry:
    """One message. Offsets are into the catalog's text."""

    line: int
    start: int
    """Where a line of flags would go: after the comments, and before any previous msgid."""
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None
    """Just after the `#,` of the last line that starts so."""
    locations: list[str] = field(default_factory=list)
    """The lines that name the files which it comes from."""
    strings: dict[str, str] = field(default_factory=dict)
    """By keyword, in the file's order."""
    top: int = -1
    """Where its first comment or keyword is."""
    targets_start: int = 0
    targets_end: int = 0

    @property
    def targets(self) -> list[str]:
        return [text for keyword, text in self.strings.items() if keyword.startswith("msgstr")]

    @property
    def key(self) -> str:
        """Its msgid, after its context if it has one."""
        return "|".join(self.strings[keyword] for keyword in ("msgctxt", "msgid") if keyword in self.strings)

    @property
    def is_header(self) -> bool:
        return self.strings["msgid"] == "" and "msgctxt" not in self.strings


def require_few_lines(text: str, job: Job) -> None:
    if text.count("\n") > MAX_LINES and next(islice(_LINES.finditer(text), MAX_LINES, None), None):
        raise ZooError(f"{job.name} has more than {MAX_LINES:,} lines. Split it.")


def entries(text: str, job: Job) -> list[Entry]:
    """A catalog's entries, without the obsolete ones. A line that msgfmt would not take raises a `ZooError`."""
    catalog: list[Entry] = []
    entry, keyword, targets, number, start = Entry(1, -1), "", 0, 1, 0
    pieces: list[str] = []  # Of the last keyword's string.

    def finish_string() -> None:
        if pieces:
            entry.strings[keyword] = "".join(pieces)
            pieces.clear()

    for line in _LINES.finditer(text):
        number, start, typed = number + text.count("\n", start, line.start()), line.start(), line[0]
        match = None if typed[0] == "#" else _LINE.fullmatch(typed)
        if not match and typed[0] != "#":
            raise job.damaged(number, "it is neither a comment nor a keyword with a string in double quotes")
        if not match or match["keyword"]:
            finish_string()
        if targets and (not match or match["keyword"] in ("msgctxt", "msgid")):
            catalog.append(entry)
            entry, keyword, targets = Entry(number, -1), "", 0
        if not match and keyword:
            raise job.damaged(entry.line, "the entry has no msgstr")
        entry.top = start if entry.top < 0 else entry.top
        if typed.startswith("#~"):
            entry = Entry(number, -1)
        elif typed.startswith(("#,", "#=")):
            entry.flags += map(str.strip, typed[2:].split(",", _MOST_FLAGS))
            entry.flags_at = start + 2 if typed[1] == "," else entry.flags_at
        elif typed.startswith("#:"):
            entry.locations.append(typed)
        elif entry.start < 0 and (match or typed.startswith("#|")):
            entry.start = text.rfind("\n", 0, start) + 1
        if not match:
            continue
        if not (match["keyword"] or keyword):
            raise job.damaged(number, "a string has no keyword before it")
        if new := match["keyword"]:
            plural = new == f"msgstr[{targets}]" and "msgid_plural" in entry.strings
            if not plural and keyword not in _FOLLOWS.get(new, ()):
                raise job.damaged(number, f"{new} cannot follow {keyword}" if keyword else f"{new} has no msgid")
            entry.line = entry.line if keyword else number
            entry.targets_start = entry.targets_start if targets else start
            keyword, targets = new, targets + new.startswith("msgstr")
        job.require_length(len(match["string"]) // _LONGEST_ESCAPE, number)
        pieces.append(_unescape(match["string"], number, job) if "\\" in typed else match["string"])
        entry.targets_end = start + match.end("string") + 1
    finish_string()
    if keyword and not targets:
        raise job.damaged(entry.line, "the entry has no msgstr")
    return [*catalog, entry] if keyword else catalog


def escaped(text: str) -> str:
    """A text as it stands between a catalog's double quotes."""
    return text.translate({ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()})


def written(keyword: str, text: str) -> str:
    """A keyword and its string as gettext's tools write them, on several lines if it is long."""
    string = escaped(text)
    if len(keyword) + len(string) < _WIDTH and "\n" not in text[:-1]:
        return f'{keyword} "{string}"'
    lines = [""]
    for word in re.findall(r"(?:[^ \\]|\\[^n])*(?: |\\n|$)", string):
        if lines[-1] and word and (len(lines[-1] + word) > _WIDTH or lines[-1].endswith("\\n")):
            lines.append("")
        lines[-1] += word
    return "\n".join([f'{keyword} ""', *(f'"{line}"' for line in lines)])


def _unescape(string: str, line: int, job: Job) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1]:
            codes = [int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in match[1].split("\\")[1:]]
            return bytes(codes).decode(errors="replace")
        if match[2] not in _ESCAPES:
            raise job.damaged(line, f"{match[0]} is not an escape that gettext knows")
        return _ESCAPES[match[2]]

    return _ESCAPE.sub(character, string)
