"""The entries of a gettext catalog, each with its place in the text, which the usual parsers do not give."""

import re
from dataclasses import dataclass, field

from zoo.documents import Job

_STRING = r'"(?P<string>(?:[^"\\]|\\.)*+)"'
_LINE = re.compile(rf"\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*{_STRING}\s*(?:#.*)?")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
_FOLLOWS = {"msgctxt": ("",), "msgid": ("", "msgctxt"), "msgid_plural": ("msgid",), "msgstr": ("msgid",)}
_WIDTH = 77


@dataclass
class Entry:
    """One message. Offsets are into the catalog's text."""

    line: int
    start: int
    """Where a line of flags would go: after the comments, and before any previous msgid."""
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None
    """Just after the `#,` of the last line of flags."""
    strings: dict[str, str] = field(default_factory=dict)
    """By keyword, in the file's order."""
    targets_start: int = 0
    targets_end: int = 0

    @property
    def targets(self) -> list[str]:
        return [text for keyword, text in self.strings.items() if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return self.strings["msgid"] == "" and "msgctxt" not in self.strings


def entries(text: str, job: Job) -> list[Entry]:
    """A catalog's entries, without the obsolete ones. A line that msgfmt would not take raises a `ZooError`."""
    catalog: list[Entry] = []
    entry, keyword, end = Entry(1, -1), "", -1
    for number, line in enumerate(text.split("\n"), 1):
        start, end = end + 1, end + 1 + len(line)
        if not (stripped := line.strip()):
            continue
        match = None if stripped.startswith("#") else _LINE.fullmatch(line)
        if not match and not stripped.startswith("#"):
            raise job.damaged(number, "it is neither a comment nor a keyword with a string in double quotes")
        if entry.targets and (not match or match["keyword"] in ("msgctxt", "msgid")):
            catalog.append(entry)
            entry, keyword = Entry(number, -1), ""
        if not match and keyword:
            raise job.damaged(entry.line, "the entry has no msgstr")
        if stripped.startswith("#~"):
            entry = Entry(number, -1)
        elif stripped.startswith("#,"):
            entry.flags += [flag.strip() for flag in stripped[2:].split(",")]
            entry.flags_at = start + line.index("#,") + 2
        elif entry.start < 0 and (match or stripped.startswith("#|")):
            entry.start = start
        if not match:
            continue
        if not (match["keyword"] or keyword):
            raise job.damaged(number, "a string has no keyword before it")
        if new := match["keyword"]:
            count = len(entry.targets)
            plural = new == f"msgstr[{count}]" and "msgid_plural" in entry.strings
            if not plural and keyword not in _FOLLOWS.get(new, ()):
                raise job.damaged(number, f"{new} cannot follow {keyword}" if keyword else f"{new} has no msgid")
            entry.line = entry.line if keyword else number
            entry.targets_start = entry.targets_start if count else start
            keyword, entry.strings[new] = new, ""
        entry.strings[keyword] += _unescape(match["string"], number, job)
        entry.targets_end = start + match.end("string") + 1
    if keyword and not entry.targets:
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
