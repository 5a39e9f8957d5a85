"""Flutter's Application Resource Bundles: JSON with ICU messages, each described under its key after an @."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from zoo.documents import Edit
from zoo.documents.plurals import categories
from zoo_plugins.formats import locales
from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.json_messages import JsonTree
from zoo_plugins.formats.keyed.tree import Group, Node
from zoo_plugins.formats.message_syntax import Dialect

_EXACT = {"zero": 0, "one": 1, "two": 2}


class ArbTree(JsonTree):
    plural_keys = holds_settings = False

    def parse(self) -> Node:
        root = super().parse()
        if root.kind != "mapping":
            raise self.job.damaged(1, "an ARB file is one object of messages")
        named = {node.name: node for node in root.children}
        for node in root.children:
            node.metadata = named.get(f"@{node.name}")
            if str(node.name).startswith("@") or node.kind != "text":
                node.use = None
        self._locale = named.get("@@locale")
        return root

    def relabelled(self) -> Iterator[Edit]:
        locale, named = Arb().spell(locales.of_output(self.job)), locales.in_name(self.job.output)
        if self.job.is_other_language(named):
            path = PurePath(self.job.output)
            wanted = path.with_stem(path.stem.removesuffix(named) + locale).name
            self.job.warn(1, f"Rename {path.name} to {wanted}, since Flutter takes a file's language from its name.")
        if locale and self._locale and self._locale.text != locale:
            yield Edit(*self._locale.value, self.spelled(locale))

    def dialect(self, text: str) -> Dialect:
        return "icu" if self._apostrophes == {"''"} else "plain"

    def translated(self, group: Group, dialect: Dialect | None = None) -> dict[str, str]:
        """To Flutter, =1 and `one` are one branch. Where that serves 21 too, it is translated as `one` and named so."""
        text, targets = group.last.text, categories(self.job.language)
        for category, number in _EXACT.items():
            exact = re.compile(rf"(?<=[\s,}}])={number}(?=\s*\{{)")
            if re.search(r",\s*plural\s*,", text) and len(targets.get(category, ())) > 1:
                text = exact.sub(category, text)
        written = super().translated(replace(group, nodes={"": replace(group.last, text=text)}))[""]
        in_doubt = len(self._apostrophes) != 1 and "'" not in text  # A curly one is right with escaping and without.
        return {"": re.sub(r"(?<=\w)'", "’", written) if in_doubt else written}

    @cached_property
    def _apostrophes(self) -> set[str]:
        """How words have them, which is all that shows whether the project doubles them, with `use-escaping`."""
        return {run for node in self.root.children if node.use for run in re.findall(r"(?<=\w)'+(?=\w)", node.text)}


class Arb(KeyedFormat):
    tree = ArbTree

    def spell(self, language: str) -> str:
        return locales.Locale.of(language).joined("_")
