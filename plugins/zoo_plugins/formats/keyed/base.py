"""The format of any file of keyed messages, given the `Tree` that reads it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from zoo import ZooError
from zoo.documents import Changes, Edit, Job, TextFormat, Unit
from zoo_plugins.formats.keyed.patch import Patch
from zoo_plugins.formats.keyed.placeholders import placeholders
from zoo_plugins.formats.keyed.tree import Tree
from zoo_plugins.formats.keyed.updating import Update, forms_of


class KeyedFormat(TextFormat):
    tree: type[Tree]

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        patch = Patch(tree := self.tree(text, job))
        for group in tree.groups:
            wanted = group.use == "translate" and (job.only is None or group.key in job.only)
            if wanted and (texts := tree.translated(group)) != group.texts:
                patch.write_forms(group, forms_of(group, texts))
        yield from tree.relabelled()
        yield from patch.edits()

    def bitexts(self, data: bytes, job: Job) -> None:
        return None

    def units(self, data: bytes, job: Job) -> Sequence[Unit]:
        if job.language and not data.strip():  # A translation that somebody has begun with an empty file.
            return []
        tree = self._tree(data, job)
        groups = {group.key: group for group in tree.groups}
        return [
            Unit(key, group.texts, min(node.line for node in group.nodes.values()), tree.use(group))
            for key, group in groups.items()
        ]

    def placeholders(self, unit: Unit) -> frozenset[str]:
        return placeholders(unit.texts.values(), "" not in unit.texts)

    def update(self, target: bytes | None, source: bytes, changes: Changes, job: Job) -> bytes:
        model, wanted = self._tree(source, job), dict[str, dict[str, str]]()
        if target is not None and not target.strip() and changes.write:
            target = None
        if target is None:
            changes = replace(changes, remove={group.key for group in model.groups} - {*changes.write})

        def edits(text: str) -> Iterator[Edit]:
            update = Update(model if target is None else self.tree(text, job), model, changes)
            wanted.update(update.wanted)
            yield from model.relabelled() if target is None else ()
            yield from update.edits()

        updated = self.edited(source if target is None else target, job, edits)
        if updated != target:
            self._require_holds(updated, wanted, job)
        return updated

    def _tree(self, data: bytes, job: Job) -> Tree:
        return self.read(data, job, lambda text: self.tree(text, job))

    def _require_holds(self, data: bytes, wanted: Mapping[str, Mapping[str, str]], job: Job) -> None:
        """Read an updated file back, since a person's layout may be one that a splice would spoil."""
        try:
            held = {group.key: group.texts for group in self._tree(data, job).groups}
        except ZooError as error:
            raise ZooError(f"{job.name} stays as it is, since updating it would break it. {error.text}") from error
        for key, texts in wanted.items():
            if any(text.rstrip("\n") != held.get(key, {}).get(form, "").rstrip("\n") for form, text in texts.items()):
                raise ZooError(f"{job.name} stays as it is, since updating it would spoil '{key}'. Edit that by hand.")
