"""JSON message files, as i18next, vue-i18n and FormatJS keep them. Only messages and the keys of plurals change."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from zoo import ZooError
from zoo.documents import Edit
from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.tree import MAX_DEPTH, Layout, Node, Tree

MAX_TOKENS = 1_000_000
_TOKEN = re.compile(r'(?P<string>"(?:[^"\\\n]++|\\.)*+")(?P<colon>\s*+:)?|(?P<opens>[\[{])|(?P<closes>[\]}])|[\w.+-]++')


class JsonTree(Tree):
    plural_keys = True
    most_tokens = MAX_TOKENS

    def parse(self) -> Node:
        if sum(map(self.text.count, '"[]{},')) > self.most_tokens:
            raise ZooError(f"{self.job.name} has more than {self.most_tokens:,} quotes, commas and brackets. Split it.")
        try:
            with suppress(RecursionError):  # `_document` names the line.
                json.loads(self.text, parse_int=str)
        except json.JSONDecodeError as error:
            raise self.job.damaged(error.lineno, f"it is not JSON ({error.msg}: column {error.colno})") from error
        document = self._document()
        return document.children[0] if document.children[0].is_container else document

    def quoted(self, node: Node, text: str) -> str:
        return self.spelled(text)

    def spelled(self, name: str) -> str:
        return json.dumps(name, ensure_ascii=self._escapes_letters)

    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        key = self.spelled(str(node.name)) + (layout.colon or ": ") if parent.kind == "mapping" else ""
        return key + self._value(node, layout)

    def separator(self, parent: Node) -> str:
        return ","

    def first_entries(self, nodes: Sequence[Node], layout: Layout, model: Tree) -> Edit:
        return Edit(self.root.start, self.root.end, self._value(replace(self.root, children=list(nodes)), layout))

    @cached_property
    def _escapes_letters(self) -> bool:
        """Whether the file is written as Python writes JSON."""
        return self.text.isascii() and re.search(r"\\u(?!00[0-7])", self.text) is not None

    def _value(self, node: Node, layout: Layout) -> str:
        if not node.is_container:
            return self.spelled(node.text) if node.kind == "text" else node.text or "null"
        entries = [self.entry(child, node, layout) for child in node.children]
        if layout.step is None or not entries:
            body = (", " if layout.colon.endswith(" ") else ",").join(entries)
        else:
            body = ("\n" + ",\n".join(entries)).replace("\n", f"\n{layout.step}") + "\n"
        return f"{{{body}}}" if node.kind == "mapping" else f"[{body}]"

    def _document(self) -> Node:
        """A list that holds the file's one value."""
        inside = [Node(0, "list")]
        line, position, name, key = 1, 0, "", None
        for match in _TOKEN.finditer(self.text):
            line, position = line + self.text.count("\n", position, match.start()), match.start()
            if match["closes"]:
                inside.pop().end = match.end()
                continue
            typed = match["string"]
            string = typed and (json.loads(typed) if "\\" in typed else typed[1:-1])
            if match["colon"]:
                name, key = string, match.span("string")
                continue
            siblings, start = inside[-1].children, key[0] if key else position
            node = Node(name if key else len(siblings), "text", line, start, match.end(), key, match.span())
            if match["opens"]:
                node.kind = "list" if match[0] == "[" else "mapping"
                inside.append(node)
                if len(inside) > MAX_DEPTH + 1:
                    raise self.job.damaged(line, f"its values nest more than {MAX_DEPTH} deep")
            elif typed:
                node.text = string
            else:
                node.kind, node.text = "literal", match[0].removeprefix("null")
            siblings.append(self.leaf(node))
            key = None
        return inside[0]


class JsonMessages(KeyedFormat):
    tree = JsonTree
