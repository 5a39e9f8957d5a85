"""The one model of a file of keyed messages: a tree of nodes that know their places in the text.

A format subclasses `Tree` to read its syntax and to spell a string or an entry. Keys, plurals, translating and
updating are then the same for all.
"""

import json
import re
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from zoo import ZooError
from zoo.documents import Edit, Job, Use
from zoo.documents.plurals import CATEGORIES
from zoo_plugins.formats import identifiers
from zoo_plugins.formats.message_syntax import Dialect
from zoo_plugins.formats.messages import Message, translate_message, translate_plural

MAX_DEPTH = 200
MAX_ENTRIES = 250_000
_PLURAL_KEY = re.compile(rf"(?P<stem>(?:.*_)?)(?P<category>{'|'.join(CATEGORIES)})")
_COUNT = re.compile(r"\{-? *(?:count|\.Count)\b")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_KEY = 200

Extent = tuple[int, int]
Kind = Literal["text", "literal", "mapping", "list"]


@dataclass(slots=True, eq=False)
class Node:
    """An entry of a file, from `start` to `end`. One that is yet to be written is a copy of another, its model."""

    name: str | int
    """Its key, or its index in a list."""
    kind: Kind
    line: int = 1
    start: int = 0
    end: int = 0
    key: Extent | None = None
    """Where its name is written, if `Tree.spelled` may replace that."""
    value: Extent = (0, 0)
    """What `Tree.quoted` replaces."""
    text: str = ""
    """A text with its escapes undone, or a literal (a number, a reference) as it is typed. Empty for null."""
    children: list["Node"] = field(default_factory=list)
    use: Use | None = "translate"
    """None for what is no message, such as a description. It comes and goes with its parent."""
    style: str = ""
    """Whatever else its format needs to write it again."""
    metadata: "Node | None" = None
    """An entry elsewhere that describes this one, and is named as it is after an @."""

    @property
    def is_container(self) -> bool:
        return self.kind in ("mapping", "list")


@dataclass(slots=True)
class Group:
    """The nodes of one unit: a single one under "", or a plural's under their categories."""

    key: str
    parent: Node
    path: tuple[str | int, ...]
    """The names that lead to the parent."""
    stem: str | int
    """The node's name, or what comes before the category in the names of plural forms."""
    use: Use
    nodes: dict[str, Node] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        return {form: node.text for form, node in self.nodes.items()}

    @property
    def last(self) -> Node:
        return self.nodes.get("other") or next(reversed(self.nodes.values()))

    def name(self, form: str) -> str | int:
        return f"{self.stem}{form}" if form else self.stem


class Layout(NamedTuple):
    """How a file lays out its entries."""

    step: str | None
    """One level of indentation. None where entries share a line."""
    colon: str
    """What stands between a key and its value."""


class Tree(ABC):
    """A file that has been read."""

    root: Node
    plural_keys = False
    """Whether names such as `one` and `dogs_other` are plural forms."""
    declares_plurals = False
    """Whether such names are never anything else."""
    holds_settings = True
    """Whether a value such as "left" may be for the program."""
    unique_names = True
    """Whether a text and a container cannot share a name."""

    def __init__(self, text: str, job: Job) -> None:
        self.text, self.job = text, job
        self.root = self.parse()

    @abstractmethod
    def parse(self) -> Node:
        """The node that holds the file's messages."""

    @abstractmethod
    def quoted(self, node: Node, text: str) -> str:
        """What to write at a node's `value` for it to hold a text."""

    @abstractmethod
    def spelled(self, name: str) -> str:
        """What to write at a node's `key` for it to have a name."""

    @abstractmethod
    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        """A new entry, with its further lines indented as if its first were not."""

    def separator(self, parent: Node) -> str:
        """What stands between the entries of a container, besides white space."""
        return ""

    def gap(self, node: Node, parent: Node) -> str:
        """The white space that puts another entry where this one is: a line end and its indentation, if it has them."""
        before = self.text[max(node.start - 4 * MAX_DEPTH, 0) : node.start]
        blank = before[len(before.rstrip(" \t\f")) :]
        return "\n" + blank if before.removesuffix(blank)[-1:] in "\n" else blank

    def first_entries(self, nodes: Sequence[Node], layout: Layout, model: "Tree") -> Edit:
        """The edit that gives a file with no entries its first, which come from the `model`."""
        lines = "".join(self.entry(node, self.root, layout) + "\n" for node in nodes)
        return Edit(len(self.text), len(self.text), "\n" * (self.text[-1:] not in "\n") + lines)

    def relabelled(self) -> Iterator[Edit]:
        """The edits that make a source's own statement of its language name the target's."""
        return iter(())

    def adapted(self, edits: Sequence[Edit], model: "Tree") -> Iterator[Edit]:
        """The further edits that a file needs to hold what some edits bring from the `model`."""
        return iter(())

    def dialect(self, text: str) -> Dialect:
        return "plain"

    def translated(self, group: Group, dialect: Dialect | None = None) -> dict[str, str]:
        """A unit's texts in the target language, with that language's plural forms."""
        texts, key = group.texts, group.key[-_LONGEST_KEY:]
        dialect = dialect or self.dialect(" ".join(texts.values()))
        stem = key if "" in texts else key.removesuffix("other")
        messages = {form: Message(texts[form], node.line, stem + form, dialect) for form, node in group.nodes.items()}
        if self._is_plural(group):
            return translate_plural(messages, self.job, str(group.stem).endswith("ordinal_"), self.declares_plurals)
        return {
            form: message.text if self.is_setting(group, form) else translate_message(message, self.job)
            for form, message in messages.items()
        }

    def is_setting(self, group: Group, form: str) -> bool:
        """Whether a text is for the program, going by its key."""
        name = next((name for name in reversed((*group.path, group.name(form))) if isinstance(name, str)), "")
        node = group.nodes[form]
        return node.kind == "literal" or (self.holds_settings and identifiers.is_setting(name, node.text))

    def use(self, group: Group) -> Use:
        """What a translation holds for a unit. One with no words for a person is copied."""
        if group.use != "translate" or self._is_plural(group):
            return group.use
        texts = group.texts
        worded = (form for form, text in texts.items() if any(map(str.isalpha, text)) and not identifiers.is_code(text))
        return "copy" if all(self.is_setting(group, form) for form in worded) else "translate"

    @cached_property
    def groups(self) -> list[Group]:
        """The file's units in order. Of those with one key, programs read the last."""
        groups = list(self._groups(self.root, (), "", self.root.use or "translate"))
        paths = defaultdict(set)
        for group in groups:
            paths[group.key].add((group.path, group.stem))
        for group in groups:  # "a.b" beside a mapping "a" that has a "b".
            if len(paths[group.key]) > 1 and any("." in str(name) for name in (*group.path, group.stem)):
                group.key = ".".join(json.dumps(name, ensure_ascii=False) for name in (*group.path, group.last.name))
        return groups

    def leaf(self, node: Node) -> Node:
        """A node that has just been read, once its text is known to be sound and within the limit."""
        self.job.require_length(len(node.text), node.line)
        if _SURROGATE.search(f"{node.name}{node.text}"):
            raise self.job.damaged(node.line, "a string holds half of a surrogate pair")
        return node

    def require_few(self, entries: int) -> None:
        if entries > MAX_ENTRIES:
            raise ZooError(f"{self.job.name} has more than {MAX_ENTRIES:,} entries. Split it.")

    def _is_plural(self, group: Group) -> bool:
        """Whether a unit gets the target's categories. One with a reference for a form keeps the forms that it has."""
        if "other" not in group.nodes or any(node.kind == "literal" for node in group.nodes.values()):
            return False
        return bool(self.declares_plurals or "one" in group.nodes or _COUNT.search(group.last.text))

    def _groups(self, parent: Node, path: tuple[str | int, ...], prefix: str, use: Use) -> Iterator[Group]:
        forms, plurals = self._plural_forms(parent), dict[str, Group]()
        for node in parent.children:
            if node.use is None:
                continue
            node_use = use if node.use == "translate" else node.use
            if node.is_container:
                yield from self._groups(node, (*path, node.name), _shortened(_joined(prefix, node.name)), node_use)
            elif node in forms:
                stem, category = forms[node]
                if stem not in plurals:
                    plurals[stem] = Group(_joined(prefix, f"{stem}other"), parent, path, stem, node_use)
                    yield plurals[stem]
                plurals[stem].nodes[category] = node
            else:
                yield Group(_joined(prefix, node.name), parent, path, node.name, node_use, {"": node})

    def _plural_forms(self, parent: Node) -> dict[Node, tuple[str, str]]:
        """The children that are forms of a plural, each with its stem and category. Russian's may lack `other`."""
        if not self.plural_keys or (self.declares_plurals and parent is self.root):
            return {}
        named = (node for node in parent.children if not node.is_container and str(node.name).endswith(CATEGORIES))
        forms = {node: (match[1], match[2]) for node in named if (match := _PLURAL_KEY.fullmatch(str(node.name)))}
        stems = {stem for stem, category in forms.values() if category == "other"}
        stems |= {stem for stem, _ in forms.values() if self.declares_plurals}
        names = set(forms.values())
        stems |= {stem for stem, category in names if category == "few" and (stem, "one") in names}
        return {node: form for node, form in forms.items() if form[0] in stems}


def with_surrogates_joined(text: str) -> str:
    """A text in which each pair of escapes such as \\uD83D\\uDE00 has become its one character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass") if _SURROGATE.search(text) else text


def _joined(prefix: str, name: str | int) -> str:
    return f"{prefix}[{name}]" if isinstance(name, int) else f"{prefix}.{name}" if prefix else name


def _shortened(prefix: str) -> str:
    """A long path as a checksum and its end, since it is repeated in every key under it."""
    if len(prefix) <= _LONGEST_KEY:
        return prefix
    return f"{zlib.crc32(prefix.encode(errors='replace')):08x}…{prefix[9 - _LONGEST_KEY :]}"
