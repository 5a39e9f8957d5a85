"""Android's string resources: <string>, <plurals> and <string-array> in res/values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from zoo.documents import Edit, is_locale
from zoo.documents.markup import Token, children, escape, scan_xml, with_attribute
from zoo.documents.plurals import CATEGORIES
from zoo_plugins.formats import identifiers, printf
from zoo_plugins.formats.keyed.base import KeyedFormat
from zoo_plugins.formats.keyed.tree import Group, Kind, Layout, Node, Tree, with_surrogates_joined
from zoo_plugins.formats.locales import Locale
from zoo_plugins.formats.message_syntax import Dialect

_KINDS: dict[str, Kind] = {"string": "text", "plurals": "mapping", "string-array": "list", "array": "list"}
_RESOURCE = re.compile(r"(?s)<resources\b.*<(?:string|plurals|(?:string-)?array)\s")
_QUOTING_TAG = re.compile(r"""(<\w++(?:[^<>"'\\]*+"[^<>"\\]*+")++[^<>"'\\]*+>)""")  # HTML in a text, with bare quotes.
_ESCAPE = re.compile(rf'{_QUOTING_TAG.pattern}|\\u[0-9a-fA-F]{{4}}|\\.|"|[ \t\r\n]+', re.DOTALL)
_SPECIAL = re.compile(r"""[\\'"\0-\x1f]|[^\S ]|(?<= ) """)
_WRITTEN = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"}
# A node's text is markup, in which only a < or & that could be taken for markup is escaped.
_MARKUP = re.compile(r"""(<!--.*?-->|</?[^\W\d](?:[^<>"']|"[^"<]*+"|'[^'<]*+')*+>)""", re.DOTALL)
_LIKE_MARKUP = re.compile(r"<(?=[/!]|[^\W\d])|&(?=#?\w+;)")
_UNFORMATTED = re.compile(r"""\sformatted\s*=\s*["']false""")
_STORED = re.compile(r"(?:^|_)(?:keys?|values?|codes|ids)(?![a-z])|(?:Keys?|Values?|Codes|Ids)(?![a-z])|_default\Z")
_CDATA = "<![CDATA["
_OLD_CODES = {"he": "iw", "id": "in", "yi": "ji"}


class AndroidTree(Tree):
    """A node's `style` is its start tag, less the >, and then `_CDATA` if its text was in one."""

    plural_keys = declares_plurals = True
    unique_names = False

    def parse(self) -> Node:
        self.require_few(max(self.text.count("<string") + self.text.count("<item"), self.text.count("<") // 4))
        tokens = self._tokens = scan_xml(self.text)
        self._as_typed = set[str]()
        index = next(index for index, token in enumerate(tokens) if token.kind == "start")
        if tokens[index].name != "resources":
            raise self.job.damaged(tokens[index].line, "it is not Android's <resources>, and no other XML is read")
        root = self._node(index, "", "mapping")
        if PurePath(self.job.name).name.lower().startswith("donottranslate"):
            root.use = "omit"
        root.children = [self._resource(child) for child in children(tokens, index)]
        return root

    def quoted(self, node: Node, text: str) -> str:
        pieces, tag = _MARKUP.split(text), re.split(r"[\s/]", node.style[1:], maxsplit=1)[0]
        pieces[::2] = (self._escaped(_unmarked(piece)) for piece in pieces[::2])
        pieces[0] = re.sub(r"\A[@?]", r"\\\g<0>", re.sub(r"\A ", r"\\u0020", pieces[0]))
        pieces[-1] = re.sub(r" \Z", r"\\u0020", pieces[-1])
        if node.style.endswith(_CDATA) and len(pieces) == 1 and "]]>" not in text:
            body = f"{_CDATA}{pieces[0]}]]>"
        else:
            body = "".join(piece if index % 2 else escape(piece) for index, piece in enumerate(pieces))
        # aapt takes any two bare % for arguments that lack their numbers.
        bare = tag == "string" and "formatted" not in node.style and _bare_percents(text) > 1
        return ' formatted="false"' * bare + f">{body}</{tag}>"

    def spelled(self, name: str) -> str:
        return escape(name)

    def entry(self, node: Node, parent: Node, layout: Layout) -> str:
        start = node.style.removesuffix(_CDATA)
        tag = re.split(r"\s", start[1:], maxsplit=1)[0]
        if (tag == "item") != (parent is not self.root):  # A string that became an item, or the reverse.
            tag = "string" if tag == "item" else "item"
            node = replace(node, style=(start := f"<{tag}"))
        if parent.kind == "mapping":
            start = with_attribute(start, "quantity" if tag == "item" else "name", str(node.name).partition("/")[0])
        if node.is_container:
            items = [self.entry(child, node, layout) for child in node.children]
            body = "".join(items if layout.step is None else [*(f"\n{layout.step}{item}" for item in items), "\n"])
            return f"{start}>{body}</{tag}>"
        return start + (f">{node.text}</{tag}>" if node.kind == "literal" else self.quoted(node, node.text))

    def first_entries(self, nodes: Sequence[Node], layout: Layout, model: Tree) -> Edit:
        lines = "".join(f"\n{self.entry(node, self.root, layout)}" for node in nodes).replace("\n", f"\n{layout.step}")
        inside = self.text[slice(*self.root.value)].removeprefix("/").rpartition("</")[0].rstrip() or ">"
        return Edit(*self.root.value, f"{inside}{lines}\n</resources>")

    def adapted(self, edits: Sequence[Edit], model: Tree) -> Iterator[Edit]:
        """Declare the namespaces, such as xliff, that new text takes over from the source."""
        written, at = "".join(edit.text for edit in edits), self.root.start + len("<resources")
        for match in re.finditer(r"""\sxmlns:([\w-]+)\s*=\s*("[^"]*"|'[^']*')""", model.root.style):
            if f"xmlns:{match[1]}" not in self.root.style and re.search(rf"[<\s]{match[1]}:\w", written):
                yield Edit(at, at, f" xmlns:{match[1]}={match[2]}")

    def translated(self, group: Group, dialect: Dialect | None = None) -> dict[str, str]:
        """Text with no tags of its own is translated unescaped, so that HTML for `Html.fromHtml` is seen as tags."""
        if any(map(_MARKUP.search, group.texts.values())):
            texts = super().translated(group, "android")
        else:
            nodes = {form: replace(node, text=_unmarked(node.text)) for form, node in group.nodes.items()}
            translations = super().translated(replace(group, nodes=nodes), "printf")
            texts = {form: _marked(text) for form, text in translations.items()}
        if texts == group.texts or _UNFORMATTED.search(group.last.style):
            return texts
        return {form: printf.numbered(text) if printf.unnumbered(text)[1:] else text for form, text in texts.items()}

    def is_setting(self, group: Group, form: str) -> bool:
        """Also what a preference stores, as under pref_key_sound and sort_default."""
        stored = _STORED.search(str(group.stem)) and re.fullmatch(r"[a-z]+", group.nodes[form].text)
        return bool(stored) or super().is_setting(group, form)

    def relabelled(self) -> Iterator[Edit]:
        if self.job.language and (match := re.search(r"""\stools:locale\s*=\s*["']([^"']*)""", self.root.style)):
            yield Edit(
                self.root.start + match.start(1), self.root.start + match.end(1), Locale.of(self.job.language).language
            )

    def _escaped(self, text: str) -> str:
        def escaped(match: re.Match[str]) -> str:
            return _WRITTEN.get(match[0]) or f"\\u{ord(match[0]):04X}"

        return "".join(
            part if part in self._as_typed else _SPECIAL.sub(escaped, part) for part in _QUOTING_TAG.split(text)
        )

    def _node(self, index: int, name: str | int, kind: Kind) -> Node:
        first, last = self._tokens[index], self._tokens[self._tokens[index].stop - 1]
        start, end = first.source.removesuffix(">").removesuffix("/"), last.at + len(last.source)
        node = Node(name, kind, first.line, first.at, end, value=(first.at + len(start), end), style=start)
        if first.attributes.get("translatable", "").lower() == "false":
            node.use = "omit"
        if kind == "text":
            tokens = self._tokens[index + 1 : first.stop - 1]
            typed = "".join(token.text for token in tokens).strip()
            if typed.startswith(("@", "?")) and not any(token.kind == "start" for token in tokens):
                node.kind, node.text = "literal", escape(typed)
            else:
                node.text = _unescaped(tokens, self._as_typed)
            node.style += _CDATA * any(token.source == _CDATA for token in tokens)
        return self.leaf(node)

    def _resource(self, index: int) -> Node:
        tag = self._tokens[index]
        name, product = tag.attributes.get("name", ""), tag.attributes.get("product", "default")
        kind = _KINDS.get(tag.attributes.get("type", "") if tag.name == "item" else tag.name)
        if not (kind and name):
            return replace(self._node(index, f"{tag.name} {name}", "literal"), use=None)
        node = self._node(index, name if product == "default" else f"{name}/{product}", kind)
        if product == "default" and (match := re.search(r"""\sname\s*=\s*["']([^"']*)""", tag.source)):
            node.key = (tag.at + match.start(1), tag.at + match.end(1))
        for item in children(self._tokens, index) if node.is_container else ():
            quantity = self._tokens[item].attributes.get("quantity", "").strip()
            if self._tokens[item].name != "item":
                continue
            if node.kind == "mapping" and quantity not in CATEGORIES:
                raise self.job.damaged(self._tokens[item].line, f"a quantity must be one of {', '.join(CATEGORIES)}")
            node.children.append(self._node(item, quantity if node.kind == "mapping" else len(node.children), "text"))
        # References, and the values that a list of settings stores, are the same in every language.
        leaves = node.children if node.is_container else [node]
        texts = [leaf.text for leaf in leaves if leaf.kind != "literal"]
        if leaves and (not texts or (kind == "list" and _is_stored(tag, texts))):
            node.use = "omit"
        return node


class Android(KeyedFormat):
    tree = AndroidTree
    declaration = re.compile(r"""\A<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")

    def recognises(self, path: Path, head: str) -> bool:
        name = path.name.lower()
        usual = name.startswith(("strings", "plurals")) and (
            "<resources" in head or head.rfind("<!--") > head.rfind("-->")
        )
        return bool(usual or _RESOURCE.search(head)) and not name.startswith("donottranslate")

    def spell(self, language: str) -> str:
        locale = Locale.of(language)
        locale = locale._replace(language=_OLD_CODES.get(locale.language, locale.language))
        return f"b+{locale.joined('+')}" if locale.script or locale.region.isdigit() else locale.joined("-r")


def _is_stored(array: Token, items: Sequence[str]) -> bool:
    """Whether an array holds values for the program, by its name or by a sign among its items."""
    if array.name == "array" and all(identifiers.is_code(item) or not re.search(r"[^\W\d]", item) for item in items):
        return True  # Colours, sizes or numbers.
    signed = _STORED.search(array.attributes["name"]) or "_" in "".join(items) or all(map(is_locale, items))
    return bool(signed) and all(re.fullmatch(r"[a-z][\w.-]*|[A-Z\d_.-]*", item, re.ASCII) for item in items)


def _unescaped(tokens: Sequence[Token], as_typed: set[str]) -> str:
    """The text of a string as aapt reads it: white space runs together outside quotes, which do not show.

    A tag such as <a href="…"> keeps them, and is added to `as_typed`.
    """
    in_quotes = False

    def character(match: re.Match[str]) -> str:
        nonlocal in_quotes
        if match[1]:
            as_typed.add(match[1])
            return match[1]
        if match[0] == '"':
            in_quotes = not in_quotes
            return ""
        if match[0].isspace():
            return match[0] if in_quotes else " "
        return chr(int(match[0][2:], 16)) if match[0][2:] else {"n": "\n", "t": "\t"}.get(match[0][1], match[0][1])

    runs: list[list[str]] = [[]]  # Text and markup in turn.
    for token in tokens:
        if token.kind == "text":
            runs[-1].append(token.text)
        elif token.source:
            runs += [[token.source], []]
    pieces = ["".join(run) for run in runs]
    pieces[0] = pieces[0].lstrip(" \t\n")
    pieces[-1] = re.sub(r"(?<![ \t\n\\])[ \t\n]++\Z", "", pieces[-1])
    pieces[::2] = (_marked(_ESCAPE.sub(character, piece)) for piece in pieces[::2])
    return with_surrogates_joined("".join(pieces))


def _marked(text: str) -> str:
    return _LIKE_MARKUP.sub(lambda match: escape(match[0]), text)


def _unmarked(text: str) -> str:
    return text.replace("&lt;", "<").replace("&amp;", "&")


def _bare_percents(text: str) -> int:
    """How many arguments aapt sees in a text, if one of them has no number."""
    numbers = [number for literal, number in re.findall(r"%(?:([%n])|(\d+\$|<)|(?=.))", text) if not literal]
    return 0 if all(numbers) else len(numbers)
