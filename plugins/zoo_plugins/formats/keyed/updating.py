"""Bringing a translated file up to date: changes to units, as changes to the nodes of its tree."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from zoo import ZooError
from zoo.documents import Changes, Edit
from zoo_plugins.formats.keyed.patch import Patch
from zoo_plugins.formats.keyed.tree import Group, Node, Tree


def forms_of(group: Group, texts: Mapping[str, str]) -> dict[str, Node]:
    """New nodes for a unit's texts, each modelled on the one that it has for that form."""
    return {form: replace(group.nodes.get(form, group.last), text=text) for form, text in texts.items()}


class Update:
    """The changes to one translated file. `wanted` has the texts that it must then hold, by key."""

    def __init__(self, target: Tree, source: Tree, changes: Changes) -> None:
        self._target, self._source, self._patch = target, source, Patch(target, source)
        self._names: dict[Node, str | int] = {}
        """The new name of each node that is renamed where it stands."""
        self._missing: dict[Node, list[Node]] = {}
        """For a node of the source, the entries that the target lacks there."""
        self._removed: set[Node] = set()
        self._holding: dict[Node, bool] = {}
        sources, targets = ({group.key: group for group in tree.groups} for tree in (source, target))
        written = {key: forms_of(sources[key], texts) for key, texts in changes.write.items()}
        leaving, renamed = {*changes.remove, *changes.rename}, dict[str, Group]()
        arriving = {*changes.write, *changes.rename.values()}
        for old, new in changes.rename.items():
            taken = new in targets or new in changes.write or old in arriving
            if taken or not self._renamed(targets[old], sources[new]):
                written.setdefault(new, targets[old].nodes)
            else:
                renamed[new] = targets[old]
        for key, forms in written.items():
            if key in targets and ("" in forms) == ("" in targets[key].nodes):
                self._patch.write_forms(targets[key], forms)
                leaving.discard(key)
            else:
                group = sources[key]
                self._missing[group.last] = [replace(node, name=group.name(form)) for form, node in forms.items()]
                leaving.add(key)
        nodes = (node for group in target.groups if group.key in leaving for node in group.nodes.values())
        self._removed.update(node for node in nodes if node not in self._names)
        self.wanted = {key: group.texts for key, group in (targets | renamed).items() if key not in leaving}
        self.wanted |= {key: {form: node.text for form, node in forms.items()} for key, forms in written.items()}

    def edits(self) -> Iterator[Edit]:
        self._mark_emptied(self._target.root)
        self._insert(self._source.root, self._target.root)
        self._remove(self._target.root)
        return self._patch.edits()

    def _renamed(self, old: Group, new: Group) -> bool:
        """Rename a unit where it stands, so that it stays by its comments. False if it has to move instead."""
        if old.path != new.path or ("" in old.nodes) != ("" in new.nodes) or not (old.last.key and new.last.key):
            return False
        for form, node in old.nodes.items():
            self._names[node] = new.name(form)
            self._patch.rename(node, str(new.name(form)))
        return True

    def _mark_emptied(self, parent: Node) -> None:
        """Add to the removed nodes the containers that have no message left."""
        for node in parent.children:
            if node.children:
                self._mark_emptied(node)
                if (messages := {child for child in node.children if child.use}) and messages <= self._removed:
                    self._removed.add(node)

    def _insert(self, source: Node, target: Node) -> None:
        """Insert what is missing under a container of the source, into its twin in the target."""
        twins = {self._identity(node): node for node in sorted(target.children, key=lambda n: n not in self._removed)}
        last = max((index for index, node in enumerate(source.children) if self._is_wanted(node)), default=-1)
        after, new = None, list[Node]()
        for node in source.children[: last + 1]:
            twin = twins.get(self._identity(node))
            if twin and twin.children and twin.kind == node.kind:
                if self._is_wanted(node):
                    self._removed.discard(twin)
                    self._insert(node, twin)
            elif self._is_wanted(node):
                for draft in self._drafts(node):
                    if rival := twins.get(self._identity(draft)):
                        self._replace(rival, draft)
                    else:
                        new.append(draft)
            elif not twin and isinstance(node.name, int):  # Later items need it, to have their indices.
                new.append(node)
            if twin:
                if new:
                    self._patch.insert(target, after, new)
                after, new = twin, []
        if new:
            self._patch.insert(target, after, new)

    def _replace(self, twin: Node, new: Node) -> None:
        """Put a new entry in the place of one of its name, which must be empty or on its way out."""
        if twin not in self._removed and (twin.children or twin.text not in ("", new.text)):
            where = f"Line {twin.line} of {self._target.job.name} has a {twin.kind} under '{twin.name}'"
            raise ZooError(f"{where}, and its source has a {new.kind}. Remove it there.")
        self._removed.discard(twin)
        self._patch.write(twin, new)

    def _remove(self, parent: Node) -> None:
        """Remove what is marked. An item stays while a later one does, which would otherwise get its index."""
        pinned = False
        for node in reversed(parent.children):
            pinned = pinned or self._patch.has_new(node)
            if node in self._removed and not (pinned and isinstance(node.name, int)):
                self._patch.gone.update(filter(None, (node, node.metadata)))
            else:
                pinned = True
                self._remove(node)

    def _identity(self, node: Node) -> tuple[str | int, str]:
        distinct = node.is_container and not self._target.unique_names
        return self._names.get(node, node.name), node.kind * distinct

    def _is_wanted(self, node: Node) -> bool:
        """Whether a node of the source is missing from the target, or holds one that is."""
        if node.children and node not in self._holding:
            self._holding[node] = any(map(self._is_wanted, node.children))
        return self._holding[node] if node.children else node in self._missing

    def _drafts(self, node: Node) -> list[Node]:
        """The entries to write for a wanted node of the source."""
        if node in self._missing:
            return self._missing[node]
        last = max(index for index, child in enumerate(node.children) if self._is_wanted(child))
        children = []
        for index, child in enumerate(node.children):
            if self._is_wanted(child):
                children += self._drafts(child)
            elif child.use is None or (isinstance(child.name, int) and index < last):
                children.append(child)
        return [replace(node, children=children)]
