"""Changes to a tree's nodes as edits of its text, which leave its comments, order and layout as they are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from zoo.documents import Edit
from zoo.documents.plurals import CATEGORIES
from zoo_plugins.formats.keyed.tree import Group, Layout, Node, Tree

_REST_OF_LINE = re.compile(r"[ \t]*+(?:#.*|//.*|/\*(?:(?!\*/).)*+\*/|<!--(?:(?!-->).)*+-->)?[ \t]*+(?=\n|\Z)")
_COMMENT_ABOVE = re.compile(r"(?:^[ \t]*(?:[#!]|//).*|\*/|-->)[ \t]*\n[ \t]*\Z", re.MULTILINE)
_BLANK, _COMMA = re.compile(r"[ \t]*+"), re.compile(r"\s*+,")


class Patch:
    """Collects changes to one file. `model` is the file whose layout serves where this one shows none."""

    def __init__(self, tree: Tree, model: Tree | None = None) -> None:
        self.tree, self._model = tree, model or tree
        self.gone: set[Node] = set()
        self._edits: dict[Node, list[Edit]] = defaultdict(list)
        self._before: dict[Node, list[Node]] = defaultdict(list)
        self._after: dict[Node, list[Node]] = defaultdict(list)
        self._first: list[Node] = []

    def write(self, node: Node, new: Node) -> None:
        """Give a node the value of another."""
        if node.kind == new.kind == "text":
            if new.text != node.text:
                self._edits[node].append(Edit(*node.value, self.tree.quoted(node, new.text)))
        elif new.is_container or node.is_container or new.text != node.text:
            self.gone.add(node)
            self._before[node].append(replace(new, name=node.name))

    def write_forms(self, group: Group, forms: Mapping[str, Node]) -> None:
        """Give a unit these forms and no others. A new one goes before that of the next category."""
        for form, new in forms.items():
            if form in group.nodes:
                self.write(group.nodes[form], new)
            else:
                later = (group.nodes[name] for name in CATEGORIES[CATEGORIES.index(form) :] if name in group.nodes)
                host = next(later, None)
                (self._before[host] if host else self._after[group.last]).append(replace(new, name=group.name(form)))
        self.gone.update(node for form, node in group.nodes.items() if form not in forms)

    def rename(self, node: Node, name: str) -> None:
        if node.key:
            self._edits[node].append(Edit(*node.key, self.tree.spelled(name)))
        if node.metadata:
            self.rename(node.metadata, f"@{name}")

    def insert(self, parent: Node, after: Node | None, nodes: Sequence[Node]) -> None:
        """Put new entries after a child, or else first. They never come between a comment and its entry."""
        if after:
            follows = after.metadata and after.metadata.start > after.start
            self._after[after.metadata if after.metadata and follows else after] += nodes
        elif parent.children:
            first = parent.children[0]
            commented = _COMMENT_ABOVE.search(self.tree.text[max(first.start - 500, 0) : first.start])
            (self._after if commented else self._before)[first] += nodes
        elif parent is self.tree.root:
            self._first += nodes
        else:
            self.write(parent, replace(parent, children=list(nodes)))

    def has_new(self, node: Node) -> bool:
        """Whether a new entry stands in a node's place or beside it."""
        return node in self._before or node in self._after

    def edits(self) -> Iterator[Edit]:
        edits = [self.tree.first_entries(self._first, self._layout, self._model)] if self._first else []
        edits += self._within(self.tree.root)
        return chain(edits, self.tree.adapted(edits, self._model))

    def _within(self, parent: Node) -> Iterator[Edit]:
        """The edits under a container. Where two are at one offset, the deeper comes first."""
        for node in parent.children:
            if node not in self.gone:
                yield from self._edits.get(node, ())
                if node.children:
                    yield from self._within(node)
        if any(node in self.gone or self.has_new(node) for node in parent.children):
            yield from self._rearranged(parent)

    def _rearranged(self, parent: Node) -> Iterator[Edit]:
        """The edits that remove and insert a container's own children."""
        separator, kept, removed = self.tree.separator(parent), None, list[Node]()
        for node in parent.children:
            gap = self.tree.gap(node, parent) or self.tree.gap(parent.children[-1], parent)
            before, after = (
                [self._entry(new, node, parent, gap) for new in nodes.get(node, ())]
                for nodes in (self._before, self._after)
            )
            if node in self.gone and not (before or after):
                removed.append(node)
                continue
            yield from self._removals(removed, separator)
            kept, removed = node, []
            if node in self.gone:
                yield Edit(node.start, node.end, (separator + gap).join(before + after))
                continue
            if before:
                yield Edit(node.start, node.start, "".join(entry + separator + gap for entry in before))
            if after:
                rest = None if separator else _REST_OF_LINE.match(self.tree.text, node.end)
                end = rest.end() if rest else node.end
                yield Edit(end, end, "".join(separator + gap + entry for entry in after))
        if removed and separator and kept:  # The comma before them goes too.
            yield Edit(kept.end, removed[-1].end, "")
        else:
            yield from self._removals(removed, separator)

    def _removals(self, nodes: Sequence[Node], separator: str) -> Iterator[Edit]:
        """The edits that remove entries, each with the comma after it, and with its line if that leaves it empty."""
        text, top = self.tree.text, 0
        for node in nodes:
            comma = _COMMA.match(text, node.end) if separator else None
            end = comma.end() if comma else node.end
            end = blank.end() if (blank := _BLANK.match(text, end)) else end
            gap = Tree.gap(self.tree, node, node)
            if not (gap.startswith("\n") and text[end : end + 1] in "\n"):
                yield Edit(node.start, end, "")
            elif (start := node.start - len(gap)) < top:
                yield Edit(top, top := min(end + 1, len(text)), "")
            else:
                yield Edit(start, end, "")

    def _entry(self, new: Node, neighbour: Node, parent: Node, gap: str) -> str:
        layout = Layout(self._layout.step if "\n" in gap else None, _colon(self.tree, neighbour) or self._layout.colon)
        return self.tree.entry(new, parent, layout).replace("\n", gap if "\n" in gap else "\n")

    @cached_property
    def _layout(self) -> Layout:
        trees = self.tree, self._model
        steps = (step for tree in trees for step in _steps(tree, tree.root, tree.gap(tree.root, tree.root)))
        colons = (_colon(tree, node) for tree in trees for node in tree.root.children)
        return Layout(next(steps, "  "), next(filter(None, colons), ""))


def _colon(tree: Tree, node: Node) -> str:
    colon = tree.text[node.key[1] : node.value[0]] if node.key and node.value[0] - node.key[1] < 99 else ""
    return colon if re.fullmatch(r"[ \t]*[:=][ \t]*", colon) else ""


def _steps(tree: Tree, parent: Node, outer: str) -> Iterator[str]:
    """How much further than their parents entries are indented."""
    for node in parent.children:
        if (gap := tree.gap(node, parent)).startswith(outer) and outer.startswith("\n") and gap != outer:
            yield gap.removeprefix(outer)
        yield from _steps(tree, node, gap)
