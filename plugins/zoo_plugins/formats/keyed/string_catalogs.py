"""Xcode's string catalogs (.xcstrings), in which one file holds every language, and each text has a state.

A unit's forms are named by their way through a localization: "", "plural.one", "device.mac.plural.other",
"substitutions.files.plural.one", or "values.0" in a set of phrases.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from zoo import ZooError
from zoo.documents import Bitext, Changes, Edit, Job, TextFormat, Unit
from zoo.documents.plurals import CATEGORIES
from zoo_plugins.formats import identifiers, printf
from zoo_plugins.formats.keyed.apple_strings import AppleStrings
from zoo_plugins.formats.keyed.json_messages import MAX_TOKENS, JsonTree
from zoo_plugins.formats.keyed.patch import Patch
from zoo_plugins.formats.keyed.placeholders import placeholders
from zoo_plugins.formats.keyed.tree import Node
from zoo_plugins.formats.messages import Message, translate_message, translate_plural

_HOLDERS = ("stringUnit", "stringSet", "variations", "substitutions")


class _Text(NamedTuple):
    text: str
    state: str
    line: int

    @property
    def is_begun(self) -> bool:
        return self.state != "new" if self.text else self.state == "translated"


class _Catalog(JsonTree):
    most_tokens = 4 * MAX_TOKENS

    def parse(self) -> Node:
        root = super().parse()
        source, strings = _at(root, "sourceLanguage"), _at(root, "strings")
        if not (source and source.text and strings and strings.kind == "mapping"):
            raise self.job.damaged(1, 'a string catalog has a "sourceLanguage" and "strings"')
        self.source, self.entries = source.text, {str(entry.name): entry for entry in strings.children if entry.name}
        for entry in self.entries.values():
            if any(node and node.kind != "mapping" for node in (entry, _at(entry, "localizations"))):
                raise self.job.damaged(entry.line, "an entry and its localizations are objects")
        self.languages = sorted({str(node.name) for entry in self.entries.values() for node in _localizations(entry)})
        spell = AppleStrings().spell
        wanted = spell(self.job.language or "")
        spellings = (language for language in (self.source, *self.languages) if spell(language) == wanted)
        self.target = wanted if wanted in self.languages else next(spellings, wanted)
        return root

    def texts(self, entry: Node, language: str) -> dict[str, _Text]:
        """An entry's forms in a language. With no source text of its own, its key is the text."""
        texts = dict(_forms(_at(entry, "localizations", language), ""))
        return texts or ({"": _Text(str(entry.name), "translated", entry.line)} if language == self.source else {})

    def translations(self, entry: Node) -> dict[str, str]:
        """An entry's forms in the target language, with that language's plural categories."""
        translations, plurals = {}, defaultdict[str, dict[str, Message]](dict)
        for form, (text, _, line) in self.texts(entry, self.source).items():
            message = Message(text, line, f"{str(entry.name)[:200]} {form}".rstrip(), "printf")
            stem, _, category = form.rpartition(".")
            if stem.endswith("plural") and category in CATEGORIES:
                plurals[stem][category] = message
            else:
                translations[form] = translate_message(message, self.job)
        for stem, forms in plurals.items():
            forms.setdefault("other", next(reversed(forms.values())))
            texts = translate_plural(forms, self.job, declared=True, count="%arg")
            translations |= {f"{stem}.{category}": text for category, text in texts.items()}
        return translations

    def write(self, patch: Patch, entry: Node, texts: Mapping[str, str], state: str, whole: bool = True) -> None:
        """Give an entry these forms in the target language and, if they are its `whole` translation, no others."""
        localization: dict = {}
        for form, text in texts.items():
            here, source, names = localization, _at(entry, "localizations", self.source), form.split(".")
            for kind, name in zip(names[::2], names[1::2], strict=False):
                way = (kind, name) if kind == "substitutions" else ("variations", kind, name)
                for step in way if kind != "values" else ():
                    here, source = here.setdefault(step, {}), _at(source, step)
                if kind == "substitutions" and source:  # Its argNum and formatSpecifier.
                    here |= {node.name: node for node in source.children if node.name not in _HOLDERS}
            if names[0] == "values":
                here.setdefault("stringSet", {"state": state, "values": []})["values"].append(text)
            else:
                here["stringUnit"] = {"state": state, "value": text}
        self._merge(patch, entry, {"localizations": {self.target: localization}}, 2 if whole else None)

    def _merge(self, patch: Patch, node: Node, wanted: Mapping, exact_from: int | None) -> None:
        """Put values into an object, in Xcode's order of keys. From a depth on, texts that are not among them go."""
        children, new = {child.name: child for child in node.children}, defaultdict[int, list[Node]](list)
        for name, value in sorted(wanted.items()):
            if name not in children:
                new[bisect([str(child.name) for child in node.children], name)].append(_node(name, value))
            elif isinstance(value, dict) and children[name].kind == "mapping":
                self._merge(patch, children[name], value, exact_from and exact_from - 1)
            else:
                patch.write(children[name], _node(name, value))
        for index, nodes in new.items():
            patch.insert(node, node.children[index - 1] if index else None, nodes)
        if exact_from == 0:
            others = (child for child in node.children if child.name not in wanted)
            patch.gone.update(child for child in others if child.name in _HOLDERS or any(_forms(child, "")))


class StringCatalog(TextFormat):
    multilingual = has_states = True

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        patch = Patch(catalog := _target_catalog(text, job))
        for key, entry in catalog.entries.items():
            present = catalog.texts(entry, catalog.target)
            blanks = {form for form, text in present.items() if not text.is_begun}
            wanted = key in job.only if job.only is not None else blanks or not present
            if wanted and _is_for_translation(entry):
                texts, whole = catalog.translations(entry), job.only is not None or blanks == present.keys()
                texts = {form: text for form, text in texts.items() if whole or form in blanks}
                if texts and catalog.target:
                    catalog.write(patch, entry, texts, "needs_review", whole)
        if not catalog.target:
            job.warn(1, "A string catalog keeps a translation under its language, and none was named. It is unchanged.")
        return patch.edits()

    def bitexts_in(self, text: str, job: Job) -> list[Bitext]:
        catalog = _Catalog(text, job)
        pairs = {language: list[tuple[str, str]]() for language in catalog.languages if language != catalog.source}
        for entry in catalog.entries.values():
            sources = catalog.texts(entry, catalog.source)
            for node in _localizations(entry):
                for form, target in _forms(node, "") if node.name in pairs else ():
                    if form in sources and target.state == "translated" and target.text:
                        pairs[str(node.name)].append((sources[form].text, target.text))
        bitexts = [Bitext(rows, catalog.source, language) for language, rows in pairs.items()]
        return bitexts or [Bitext((), catalog.source)]

    def spell(self, language: str) -> str:
        return AppleStrings().spell(language)

    def units(self, data: bytes, job: Job) -> Sequence[Unit]:
        catalog, units = self.read(data, job, lambda text: _Catalog(text, job)), []
        for key, entry in catalog.entries.items():
            forms = catalog.texts(entry, catalog.target or catalog.source)
            if not catalog.target or any(form.is_begun for form in forms.values()):
                texts = {name: form.text for name, form in forms.items()}
                prose = (printf.DIRECTIVE.sub("", text) for text in texts.values() if not identifiers.is_code(text))
                worded = len(texts) > 1 or any(map(str.isalpha, "".join(prose)))
                unit = Unit(key, texts, min(form.line for form in forms.values()), "translate" if worded else "copy")
                unfinished = bool(catalog.target) and any(form.state != "translated" for form in forms.values())
                units.append(
                    replace(unit, use=unit.use if _is_for_translation(entry) else "omit", needs_review=unfinished)
                )
        return units

    def placeholders(self, unit: Unit) -> frozenset[str]:
        """In a substitution, a directive with no number is the substitution's own argument."""
        texts = unit.texts.items()
        return placeholders(
            re.sub(r"%(?!\d+\$)", "", text) if "substitutions" in form else text for form, text in texts
        )

    def update(self, target: bytes | None, source: bytes, changes: Changes, job: Job) -> bytes:
        def edits(text: str) -> Iterator[Edit]:
            patch = Patch(catalog := _target_catalog(text, job))
            written = {key: (texts, key in changes.approved) for key, texts in changes.write.items()}
            for old, new in changes.rename.items():
                forms = catalog.texts(catalog.entries[old], catalog.target)
                approved = all(form.state == "translated" for form in forms.values())
                written.setdefault(new, ({name: form.text for name, form in forms.items()}, approved))
            for key, (texts, approved) in written.items():
                catalog.write(patch, catalog.entries[key], texts, "translated" if approved else "needs_review")
            for key in {*changes.remove, *changes.rename} - written.keys():
                if node := _at(entry := catalog.entries.get(key), "localizations", catalog.target):
                    alone = entry and len(_localizations(entry)) == 1
                    patch.gone.add((alone and _at(entry, "localizations")) or node)
            return patch.edits()

        return self.edited(target or source, job, edits)


def _target_catalog(text: str, job: Job) -> _Catalog:
    catalog = _Catalog(text, job)
    if catalog.target == catalog.source:
        raise ZooError(f"The source language of {job.name} is '{catalog.source}'. Translate it into another.")
    return catalog


def _at(node: Node | None, *names: str) -> Node | None:
    for name in names:
        node = next((child for child in reversed(node.children) if child.name == name), None) if node else None
    return node


def _localizations(entry: Node) -> list[Node]:
    return node.children if (node := _at(entry, "localizations")) else []


def _is_for_translation(entry: Node) -> bool:
    return not ((flag := _at(entry, "shouldTranslate")) and flag.text == "false")


def _forms(node: Node | None, way: str) -> Iterator[tuple[str, _Text]]:
    """The texts in a localization, or in a part of one that `way` leads to."""
    for child in node.children if node else ():
        state = (_at(child, "state") or Node("", "text", text="translated")).text
        if child.name == "stringUnit" and (value := _at(child, "value")):
            yield way.rstrip("."), _Text(value.text, state, value.line)
        elif child.name == "stringSet" and (values := _at(child, "values")):
            yield from ((f"values.{item.name}", _Text(item.text, state, item.line)) for item in values.children)
        elif child.name in ("variations", "substitutions"):
            for kind in child.children if child.name == "variations" else [child]:
                for branch in kind.children:
                    yield from _forms(branch, f"{way}{kind.name}.{branch.name}.")


def _node(name: str | int, value: Node | dict | list | str) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, str):
        return Node(name, "text", text=value)
    if isinstance(value, list):
        return Node(name, "list", children=[_node(*item) for item in enumerate(value)])
    return Node(name, "mapping", children=[_node(key, value[key]) for key in sorted(value)])
