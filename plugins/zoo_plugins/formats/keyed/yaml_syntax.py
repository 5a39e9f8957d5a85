"""YAML as nodes that know their places. An alias is a literal, so nothing is ever expanded."""

import re

import yaml

from zoo_plugins.formats.keyed.tree import MAX_DEPTH, Node, Tree

_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*+(?:\s|#.*)*+)*+")  # An anchor and a tag.
_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+-")
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d](?:[^:#]|:(?=\S)|(?<=\S)#)*+(?<! )")
_WORDS = ("Yes", "No", "On", "Off")  # Booleans to YAML 1.1, but in a locale file meant as words.
_RESOLVER = yaml.resolver.Resolver()


def is_plain(text: str, flow: bool) -> bool:
    """Whether every reader of YAML takes a text with no quotes for itself. `flow` is for one inside [] or {}."""
    return bool(text.isprintable() and _PLAIN.fullmatch(text)) and not (flow and re.search(r"[,:?\[\]{}]", text))


class Reader:
    """Reads one file. `flow` then has the nodes that are in brackets or braces, and those containers themselves."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._text, self._job = tree, tree.text, tree.job
        self._events = yaml.parse(tree.text, yaml.CSafeLoader)
        self._anchors: set[str] = set()
        self._entries = 0
        self.flow: set[Node] = set()

    def document(self) -> Node:
        """The file's one mapping or list. An empty file has an empty mapping."""
        try:
            root = None
            for event in self._events:
                if isinstance(event, yaml.NodeEvent):
                    node = self._node(event, 0, flow=False)
                    if node.is_container and not root:
                        root = node
                    elif node.is_container or node.text:
                        raise self._job.damaged(node.line, "a locale file is one document of keys and their messages")
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._job.damaged(line, f"it is not YAML ({error.problem})") from error
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise self._job.damaged(line, "it holds a control character") from error
        return root or Node("", "mapping")

    def _node(self, event: yaml.NodeEvent, depth: int, flow: bool) -> Node:
        assert event.start_mark and event.end_mark
        start, end, line = event.start_mark.index, event.end_mark.index, event.start_mark.line + 1
        self._entries += 1
        self._tree.require_few(self._entries // 2)
        if depth > MAX_DEPTH:
            raise self._job.damaged(line, f"its values nest more than {MAX_DEPTH} deep")
        properties = _PROPERTIES.match(self._text, start, end)
        value = properties.end() if properties else start
        style = "".join(f"{part} " for part in re.findall(r"(?<!\S)[&!]\S*", self._text[start:value]))
        node = Node("", "literal", line, start, end, value=(value, end), style=style)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._job.damaged(line, f"the alias *{event.anchor} has no anchor before it")
            node.text = f"*{event.anchor}"
        elif isinstance(event, yaml.ScalarEvent):
            self._scalar(node, event)
        if event.anchor:
            self._anchors.add(event.anchor)
        if isinstance(event, yaml.CollectionStartEvent):
            node.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
            self._children(node, depth, flow := bool(event.flow_style))
        if flow:
            self.flow.add(node)
        return node

    def _scalar(self, node: Node, event: yaml.ScalarEvent) -> None:
        typed = self._text[slice(*node.value)]
        if event.style in ("|", ">"):  # Its span takes in the blank lines after it, which only + makes its own.
            typed = typed.removesuffix("\n") if "+" in typed[:3] else typed.rstrip("\n")
            node.end = node.value[0] + len(typed)
            node.value = (node.value[0], node.end)
        tag = event.tag or ("!" if event.style else _RESOLVER.resolve(yaml.ScalarNode, event.value, (True, False)))
        is_symbol = typed.startswith(":")  # Ruby's, such as :year.
        if (tag == "!" or tag.endswith(":str") or event.value in _WORDS) and typed and not is_symbol:
            node.kind, node.text = "text", event.value
        elif not tag.endswith(":null"):
            node.text = typed

    def _children(self, parent: Node, depth: int, flow: bool) -> None:
        position = parent.start
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                parent.end = event.end_mark.index if flow and event.end_mark else position
                return
            node = self._node(event, depth + 1, flow)
            if parent.kind == "list":
                dash = None if flow else _DASH.match(self._text, position)
                node.name, node.start = len(parent.children), dash.end() - 1 if dash else node.start
            elif isinstance(event, yaml.ScalarEvent):
                key, node = node, self._node(next(self._events), depth + 1, flow)
                node.name, node.line, node.start, node.key = event.value, key.line, key.start, key.value
            else:
                raise self._job.damaged(
                    node.line, "a key is not a string, as when {{ or { starts a value with no quotes"
                )
            parent.children.append(self._tree.leaf(node))
            position = node.end
