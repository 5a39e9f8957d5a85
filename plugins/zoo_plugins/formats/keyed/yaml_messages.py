"""YAML locale files: Rails's, whose one root key is the language, and those of Hugo and others, which have none."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from zoo.documents import Edit, is_locale
from zoo.documents.plurals import CATEGORIES
from zoo_plugins.formats import locales
from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.tree import Group, Layout, Node, Tree
from zoo_plugins.formats.keyed.yaml_syntax import Reader, is_plain
from zoo_plugins.formats.message_syntax import Dialect

_RESERVED = ("id", "description", "hash", "leftdelim", "rightdelim")  # In a message of Hugo's.
_NO_PROSE = re.compile(
    r"(?:date|time|datetime)\.(?:formats\.|order)|i18n\.|number\.(?:.*\.)?(?:format|negative_format|separator|delimiter"
    r"|round_mode)\Z|number\.currency\.format\.unit\Z"
)
_STRFTIME = re.compile(r"%[-_0^]?[YymBbdeHIlMSpPAaZzjkTFR](?![A-Za-z])")
_SETTINGS = re.compile(
    r"(?i)_?(?:mkdocs|config|hugo|params|menus?|languages|docker-compose|compose|pubspec|application|openapi|swagger"
    r"|action|chart|values|environment|database|crowdin|l10n|toc|quarto)(?:[-.]|\Z)"
)
_TOP_KEY = re.compile(r"""(?m)^["']?([^\s#%:"'-][^:"'\n]*)["']?:(.*)""")
_VALUE = re.compile(r"(?m)^[ \t]*(?:- +)?[^\s#:][^:\n]*:[ \t]+(?:[|>].*\s+)?([^\s#&].*)")


class YamlTree(Tree):
    """A node's `style` is its anchor and tag."""

    plural_keys = True

    def parse(self) -> Node:
        self.require_few(max(self.text.count(": "), sum(map(self.text.count, "\n,")) // 4))
        reader = Reader(self)
        document, self._flow = reader.document(), reader.flow
        roots = [node for node in document.children if _is_language(node)]
        self.is_rails = bool(roots) and len(roots) == len(document.children)
        if self.is_rails and any(node.name != roots[0].name for node in roots):
            raise self.job.damaged(roots[1].line, "it holds several languages, and each needs a file of its own")
        if self.is_rails and roots[1:]:
            raise self.job.damaged(roots[1].line, f"its root key '{roots[0].name}' comes twice")
        if self.is_rails:
            roots[0].kind = "mapping"
            return roots[0]
        _mark_reserved(document)
        return document

    def quoted(self, node: Node, text: str) -> str:
        typed = self.text[slice(*node.value)]
        if typed[0] in "|>":
            header, _, body = typed.partition("\n")
            return _block(header, body, node.text, text) or _double(text) + re.sub(r"\A\S+", "", header)
        if typed[0] == "'" and text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        return text if typed[0] not in "\"'" and is_plain(text, node in self._flow) else _double(text)

    def spelled(self, name: str) -> str:
        return name if name == "<<" or is_plain(name, flow=True) else _double(name)

    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        if self.separator(parent):
            return self._in_flow(node, parent)
        lead = "-" if parent.kind == "list" else f"{self.spelled(str(node.name))}:"
        if not node.children:
            return f"{lead} {node.style}{self._scalar(node, flow=False)}".rstrip()
        body = "\n".join(self.entry(child, replace(node), layout) for child in node.children)
        if parent.kind == "list" and not node.style:
            return f"- {body}".replace("\n", "\n  ")
        return f"{lead} {node.style}".rstrip() + f"\n{body}".replace("\n", f"\n{layout.step}")

    def separator(self, parent: Node) -> str:
        return "," if parent in self._flow and parent.children else ""

    def gap(self, node: Node, parent: Node) -> str:
        if self.separator(parent):
            return super().gap(node, parent)
        return "\n" + " " * (node.start - self.text.rfind("\n", 0, node.start) - 1)

    def first_entries(self, nodes: Sequence[Node], layout: Layout, model: Tree) -> Edit:
        lines = "\n".join(self.entry(node, self.root, layout) for node in nodes)
        indented = f"\n{lines}".replace("\n", f"\n{layout.step}")
        if self.is_rails and self.root.key:
            return Edit(self.root.key[1], self.root.end, f":{indented}")
        if isinstance(model, YamlTree) and model.is_rails:
            lines = f"{self._language()}:{indented}"
        if self.root.start < self.root.end:
            return Edit(self.root.start, self.root.end, lines)
        return Edit(len(self.text), len(self.text), "\n" * (self.text[-1:] not in "\n") + lines + "\n")

    def relabelled(self) -> Iterator[Edit]:
        if self.is_rails and self.root.key and self.job.language and self._language().strip('"') != self.root.name:
            yield Edit(*self.root.key, self._language())

    def translated(self, group: Group, dialect: Dialect | None = None) -> dict[str, str]:
        """A plural form that the target lacks stays if it has an anchor, which an alias may need."""
        return {form: node.text for form, node in group.nodes.items() if "&" in node.style} | super().translated(group)

    def is_setting(self, group: Group, form: str) -> bool:
        """Also a pattern for dates or numbers, such as "%B %d, %Y" and "%u%n"."""
        text = group.nodes[form].text
        if self.is_rails and group.key.startswith(("activerecord.", "activemodel.")):  # Here `code` names a field.
            return group.nodes[form].kind == "literal"
        is_date = len({*_STRFTIME.findall(text)}) > 1 and len(re.findall(r"[^\W\d]{2,}", text)) < 2
        return is_date or bool(self.is_rails and _NO_PROSE.match(group.key)) or super().is_setting(group, form)

    def _language(self) -> str:
        return self.spelled(locales.Locale.of(locales.of_output(self.job)).joined("-"))

    def _scalar(self, node: Node, flow: bool) -> str:
        if node.kind == "text":
            return node.text if is_plain(node.text, flow) else _double(node.text)
        return {"mapping": "{}", "list": "[]"}.get(node.kind) or node.text or "~"

    def _in_flow(self, node: Node, parent: Node) -> str:
        key = f"{self.spelled(str(node.name))}: " if parent.kind == "mapping" else ""
        if not node.children:
            return key + node.style + self._scalar(node, flow=True)
        body = ", ".join(self._in_flow(child, node) for child in node.children)
        return key + node.style + (f"{{{body}}}" if node.kind == "mapping" else f"[{body}]")


class YamlMessages(KeyedFormat):
    tree = YamlTree

    def recognises(self, path: Path, head: str) -> bool | None:
        keys = _TOP_KEY.findall(head)
        rooted = keys and all(is_locale(key) and not rest.partition("#")[0].strip() for key, rest in keys)
        named = bool(locales.in_name(path)) or locales.in_locale_folder(path)
        is_english = locales.Locale.of(path.stem).language == "en"  # ml.yml and it.yml may be anything.
        if is_english or (rooted and named) or (locales.in_name(path) and locales.in_locale_folder(path)):
            return True
        if _SETTINGS.match(path.stem) and not (rooted or locales.in_locale_folder(path)):
            return False
        hugo = re.search(r"(?m)^ +(?:other|translation): ", head)
        return locales.recognised(_VALUE.findall(head), bool(rooted or named or hugo))

    def spell(self, language: str) -> str:
        return locales.Locale.of(language).joined("-")


def _is_language(node: Node) -> bool:
    """Whether a key at the top is Rails's root, and not a message of Hugo's such as `to` or `no`."""
    holds = node.kind == "mapping" or (node.kind == "literal" and not node.text)
    return holds and is_locale(str(node.name)) and not _is_hugo_message(node)


def _is_hugo_message(node: Node) -> bool:
    names = {str(child.name).lower() for child in node.children if not child.is_container}
    texts = {*CATEGORIES, "translation"}
    return len(names) == len(node.children) and names <= {*texts, *_RESERVED} and bool(names & {"other", "translation"})


def _mark_reserved(parent: Node) -> None:
    """Mark what Hugo reserves as no message. In its old format, a list, an item is known by its `id`."""
    for node in parent.children:
        listed = parent.kind == "list" and {"id", "translation"} <= {child.name for child in node.children}
        if listed or _is_hugo_message(node):
            for child in node.children:
                child.use = None if str(child.name).lower() in _RESERVED else child.use
                node.name = child.text if listed and child.name == "id" else node.name
        else:
            _mark_reserved(node)


def _double(text: str) -> str:
    """A text in double quotes, on one line."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04X}", quoted)


def _block(header: str, body: str, old: str, new: str) -> str | None:
    """A block scalar with a new text, or None if its style cannot hold that."""
    indent = re.search(r"(?m)^ *(?=\S)", body)
    words = new.rstrip("\n")
    if not indent or re.match(r".[-+]?\d", header) or old[len(old.rstrip("\n")) :] != new[len(words) :]:
        return None
    lines = re.sub(r"\n+", r"\g<0>\n", words) if header[0] == ">" else words
    written = re.sub(r"(?m)^(?=.)", indent[0], lines)
    try:
        fits = yaml.load(f"{header[0]}-\n" + re.sub(r"(?m)^(?=.)", " ", lines), yaml.CSafeLoader) == words
    except yaml.YAMLError:
        return None
    return f"{header}\n{written}{body[len(body.rstrip()) :]}" if fits and words else None
