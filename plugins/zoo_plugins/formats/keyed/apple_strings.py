"""Apple's .strings files, which hold lines of `"key" = "value";` among C's comments."""

import re
from pathlib import Path

from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.tree import Layout, Node, Tree, with_surrogates_joined
from zoo_plugins.formats.locales import Locale
from zoo_plugins.formats.message_syntax import Dialect

_BLANK = r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+"
_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w$:.-][\w$/:.-]*+"""
_ENTRY = re.compile(rf"(?P<key>{_STRING})(?:{_BLANK}={_BLANK}(?P<value>{_STRING}))?{_BLANK};", re.DOTALL)
_BETWEEN = re.compile(_BLANK, re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_READ = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_WRITTEN = {code: f"\\U{code:04X}" for code in range(32)}
_WRITTEN |= str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class StringsTree(Tree):
    holds_settings = False

    def parse(self) -> Node:
        self.require_few(self.text.count(";"))
        root, line, end = Node("", "mapping"), 1, 0
        while (blank := _BETWEEN.match(self.text, end)) and (start := blank.end()) < len(self.text):
            line += self.text.count("\n", root.children[-1].start if root.children else 0, start)
            if not (match := _ENTRY.match(self.text, start)):
                raise self.job.damaged(line, 'it is not "key" = "value"; with each quote inside written \\"')
            end, key = match.end(), match.span("key")
            node = Node(_unquoted(match["key"]), "text", line, start, end, key, (key[1], key[1]))
            if match["value"]:  # Without one, the key is the value too.
                node.value = match.span("value")
            node.text, node.key = _unquoted(match["value"] or match["key"]), key if match["value"] else None
            root.children.append(self.leaf(node))
        return root

    def quoted(self, node: Node, text: str) -> str:
        return " = " * (node.key is None) + self.spelled(text)

    def spelled(self, name: str) -> str:
        return f'"{name.translate(_WRITTEN)}"'

    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        return f"{self.spelled(str(node.name))}{layout.colon or ' = '}{self.spelled(node.text)};"

    def dialect(self, text: str) -> Dialect:
        return "printf"


class AppleStrings(KeyedFormat):
    tree = StringsTree

    def recognises(self, path: Path, head: str) -> bool:
        return not head.startswith(("bplist", "<?xml"))  # As Xcode compiles them.

    def spell(self, language: str) -> str:
        return Locale.of(language).by_script().joined("-")


def _unquoted(string: str) -> str:
    def character(match: re.Match[str]) -> str:
        return _READ.get(match[3], match[3]) if match[3] else chr(int(match[1] or match[2], 16 if match[1] else 8))

    return with_surrogates_joined(_ESCAPE.sub(character, string[1:-1])) if string[0] in "\"'" else string
