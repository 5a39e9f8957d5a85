"""Java's resource bundles, as `java.util.Properties` reads them."""

import glob
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from zoo.documents import Edit, Job
from zoo_plugins.formats import locales, printf
from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.tree import Layout, Node, Tree, with_surrogates_joined
from zoo_plugins.formats.message_syntax import Dialect

Result = TypeVar("Result")

_BLANK = r"(?:[ \t\f]|\\\n)*+"
_LINE = re.compile(
    rf"[#!].*|(?=[^ \t\f\n])(?P<key>(?:[^ \t\f\n=:\\]++|\\\n[ \t\f]*+|\\.)*+){_BLANK}[=:]?{_BLANK}"
    r"(?P<value>(?:[^\\\n]++|\\(?s:.)?)*+)"
)
_ESCAPE = re.compile(r"\\(?:u(.{0,4})|\n[ \t\f]*|(.?))")
_READ = dict(zip("fnrt", "\f\n\r\t", strict=True))
_WRITTEN = {code: f"\\u{code:04X}" for code in range(32)}
_WRITTEN |= {ord(character): f"\\{letter}" for letter, character in (_READ | {"\\": "\\"}).items()}
# A byte-order mark, or an entry with what is no word in Latin-1, as text in cp949 or cp1251 is not.
_NOT_LATIN = re.compile(
    rb"\A(?:\xff\xfe|\xfe\xff|\xef\xbb\xbf)|\0|^[ \t]*+[^#!\n].*?(?:[\x80-\x9f]|[\xa1-\xff]{4})", re.M
)
_BUNDLE = re.compile(r"(?i)message|strings|labels|bundle|i18n|l10n|locali[sz]|translation")
_SETTINGS = re.compile(r"(?i)(?:application|bootstrap|build|config|gradle|local|log4j2?|logging|pom|sonar)(?:[-.]|\Z)")


class PropertiesTree(Tree):
    def parse(self) -> Node:
        self.require_few(self.text.count("\n") // 4)
        root, line, position = Node("", "mapping"), 1, 0
        for match in _LINE.finditer(self.text):
            if match["key"] is not None:
                line, position = line + self.text.count("\n", position, match.start()), match.start()
                name, text = (self._unescaped(match[part], line) for part in ("key", "value"))
                node = Node(name, "text", line, *match.span(), match.span("key"), match.span("value"), text)
                root.children.append(self.leaf(node))
                self.require_few(len(root.children))
        return root

    def quoted(self, node: Node, text: str) -> str:
        colon = self.text[node.key[1] : node.value[0]] if node.key else ""
        return "=" * (not colon) + self._escaped(text, r"\A " if colon.strip() else r"\A[ =:]")

    def spelled(self, name: str) -> str:
        return self._escaped(name, r"[ =:]|\A[#!]")

    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        return self.spelled(str(node.name)) + (layout.colon or "=") + self._escaped(node.text, r"\A ")

    def dialect(self, text: str) -> Dialect:
        """Only a message with an argument goes through MessageFormat, so any other shows both of two apostrophes."""
        return "java" if re.search(r"(?<![{$])\{\d+ *[,}]", text) else "printf" if printf.arguments(text) else "plain"

    @cached_property
    def _is_ascii(self) -> bool:
        """Whether the file's entries suit every Java, as they then go on doing."""
        return all(self.text[node.start : node.end].isascii() for node in self.root.children)

    def _escaped(self, text: str, special: str) -> str:
        escaped = re.sub(special, r"\\\g<0>", text.translate(_WRITTEN))
        return _narrowed(escaped, "\x7e") if self._is_ascii else escaped

    def _unescaped(self, typed: str, line: int) -> str:
        def character(match: re.Match[str]) -> str:
            if match[1] is None:
                return _READ.get(match[2], match[2] or "")
            if not re.fullmatch("[0-9a-fA-F]{4}", match[1]):
                raise self.job.damaged(line, "\\u needs four hexadecimal digits, and a backslash is written \\\\")
            return chr(int(match[1], 16))

        return with_surrogates_joined(_ESCAPE.sub(character, typed)) if "\\" in typed else typed


class Properties(KeyedFormat):
    """A file that is not UTF-8 is Latin-1, as it is to Java, and stays so."""

    tree = PropertiesTree

    def read(self, data: bytes, job: Job, reader: Callable[[str], Result]) -> Result:
        return super().read(data, replace(job, encoding="latin-1") if _is_latin(data, job) else job, reader)

    def edited(self, data: bytes, job: Job, editor: Callable[[str], Iterable[Edit]]) -> bytes:
        if not _is_latin(data, job):
            return super().edited(data, job, editor)
        return _narrowed(super().edited(data.decode("latin-1").encode(), job, editor).decode(), "\xff").encode(
            "latin-1"
        )

    def recognises(self, path: Path, head: str) -> bool | None:
        if _SETTINGS.match(path.stem):
            return False
        if _BUNDLE.search(path.stem) and not re.search(r"(?i)config|queue|broker", path.stem):
            return True
        bundle = [path, *path.parent.glob(f"{glob.escape(path.stem)}_*.properties")]
        by_name = locales.in_locale_folder(path) or any(map(locales.in_name, bundle))
        values = [re.sub(r"\\u\w{4}", "é", match["value"]) for match in _LINE.finditer(head) if match["value"]]
        return locales.recognised(values, by_name)

    def spell(self, language: str) -> str:
        return locales.Locale.of(language).by_region().joined("_")


def _is_latin(data: bytes, job: Job) -> bool:
    return job.encoding == "utf-8" and data.decode(errors="ignore").encode() != data and not _NOT_LATIN.search(data)


def _narrowed(text: str, last: str) -> str:
    """A text with each character past `last` as \\uXXXX, or as two of those."""
    return re.sub(
        f"[^\0-{last}]+", lambda run: "\\u" + run[0].encode("utf-16-be").hex(" ", 2).upper().replace(" ", "\\u"), text
    )
