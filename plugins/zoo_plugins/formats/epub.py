"""EPUB 2 and 3. A book's pages are translated as HTML is, and then its title and its tables of contents.

Its identifier stays, since obfuscated fonts are keyed on it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count, pairwise

from zoo import ZooError
from zoo.documents import Format, Job, Passage, Place
from zoo.documents.markup import MarkupError, Token, escape, passage_of, scan_html, with_attribute
from zoo_plugins.formats import pages, proofing
from zoo_plugins.formats.package import Package

_PAGES = ("application/xhtml+xml", "text/html")
_OBFUSCATIONS = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_VERTICAL_LANGUAGES = ("ja", "zh", "yue")
_VERTICAL = re.compile(r"(writing-mode\s*:\s*)(?:vertical|tb)-rl")
_RIGHT_TO_LEFT = re.compile(r"(?<![\w-])(direction\s*:\s*)rtl")
_PAGE_NUMBERS = {"pagebreak", "page-list", "doc-pagebreak", "doc-pagelist"}  # Such as "xiv".
_PROGRESSION = "page-progression-direction"


class Epub(Format):
    def rewrite(self, data: bytes, job: Job) -> bytes:
        package, numbers = Package(data, job, "an EPUB"), count(1)
        if listed := package.find("META-INF/encryption.xml"):
            xml = package.xml(listed)
            if any(xml.get(method, "Algorithm") not in _OBFUSCATIONS for method in xml.all("EncryptionMethod")):
                raise ZooError(f"{job.name} is locked with DRM, so its text cannot be read. Use a copy that has none.")
        container = package.xml("META-INF/container.xml")
        names = (package.find(container.get(root, "full-path")) for root in container.all("rootfile"))
        book = _Book(package, next(names, ""), lambda name: Place(next(numbers), name))
        book.translate()
        if package.changes and job.language:
            book.set_language(job.language)
        book.save()
        return package.written(first="mimetype")


class _Book:
    """The book that a package document, the part `name`, describes. `place` makes a place from its name."""

    def __init__(self, package: Package, name: str, place: Callable[[str], int]) -> None:
        self._package, self._name, self._place = package, name, place
        self._xml = xml = package.xml(name)
        self._spine = xml.child(xml.root, "spine")
        if not self._spine:
            raise package.damaged(f"{name} lists no pages")
        items = {xml.get(item, "id"): item for item in xml.all("item")}
        parts = {item: package.find(xml.get(item, "href").partition("#")[0], name) for item in items.values()}
        in_order = [items.get(xml.get(page, "idref"), 0) for page in xml.children(self._spine)]
        self._spine_parts = {parts.get(item) for item in in_order}
        self._kinds = {parts[item]: xml.get(item, "media-type") for item in (*in_order, *parts) if parts.get(item)}
        package.expect(self._parts(*_PAGES))
        self._authors = {xml.text(author).strip().casefold() for author in xml.all("creator", "publisher")}
        self._tokens: dict[str, list[Token]] = {}
        self._contents = {part: package.xml(part) for part in self._parts("application/x-dtbncx+xml")}

    def translate(self) -> None:
        for part in self._parts(*_PAGES):
            self._translate_page(part)
        for part in self._parts("image/svg+xml"):
            if part in self._spine_parts and b"<text" in self._package.read(part):
                self._package.job.warn(self._place(part), "The page is a drawing, whose text is not translated.")
        self._translate_metadata()
        for xml in self._contents.values():
            for entry in xml.all("docTitle", "navMap", "navList"):
                for label in xml.all("text", within=entry):
                    xml.set_text(label, self._translated(xml.text(label), "table of contents"))

    def set_language(self, language: str) -> None:
        """Name the new language wherever the book named its own, and turn the pages as that language does."""
        xml, direction = self._xml, proofing.direction(language)
        named = next(xml.all("language"), 0)
        old = xml.text(named).strip()
        if named:
            xml.set_text(named, language)
        for part in (xml, *self._contents.values()):
            for index, token in enumerate(part):
                if token.attributes.get("xml:lang", "?").lower().partition("-")[0] == old.lower().partition("-")[0]:
                    part.set(index, "xml:lang", language)
                if direction and token.attributes.get("dir") in ("ltr", "rtl"):
                    part.set(index, "dir", direction)
        for tokens in self._tokens.values():
            pages.set_language(tokens, language)
            for root in (token for token in tokens if token.kind == "start" and token.name == "html"):
                root.source = with_attribute(root.source, "xml:lang", language)
        if direction and not (_may_be_vertical(old) and _may_be_vertical(language)):
            self._set_direction(direction, old)

    def save(self) -> None:
        for part, tokens in {**self._tokens, **self._contents, self._name: self._xml}.items():
            self._package.save(part, "".join(token.source for token in tokens))

    def _parts(self, *kinds: str) -> list[str]:
        return [part for part, kind in self._kinds.items() if kind in kinds]

    def _translate_page(self, part: str) -> None:
        package, text = self._package, self._package.text(part)
        job = replace(package.job, translate=lambda passage, line: self._translate(passage, f"line {line} of {part}"))
        with package.locating(part):
            if "<!ENTITY" in text.partition("<body")[0]:
                raise MarkupError("it declares an entity, and entities are not expanded")
            pages.check_passages(text, replace(job, name=f"{part} in {job.name}"))
            self._tokens[part] = tokens = scan_html(text)
        for index, token in enumerate(tokens):
            if _PAGE_NUMBERS & {*token.attributes.get("epub:type", "").split(), token.attributes.get("role")}:
                token.attributes = {} if token.partner == index + 1 else {"translate": "no"}
        pages.translate_tokens(tokens, job)

    def _translate_metadata(self) -> None:
        xml, titles = self._xml, dict[str, str]()
        for title in xml.all("title"):
            xml.set_text(
                title, titles.setdefault(f"#{xml.get(title, 'id')}", self._translated(xml.text(title), "title"))
            )
        for description in xml.all("description"):
            xml.set_text(description, self._translated(xml.text(description), "description", is_html=True))
        for reference in xml.all("reference"):
            if title_text := xml.get(reference, "title"):
                xml.set(reference, "title", self._translated(title_text, "table of contents"))
        for meta in xml.all("meta"):  # A library sorts by these, and would file the book under its old title.
            if xml.get(meta, "property") == "file-as" and xml.get(meta, "refines") in titles:
                xml.set_text(meta, titles[xml.get(meta, "refines")])
            elif xml.get(meta, "name") == "calibre:title_sort" and titles:
                xml.set(meta, "content", next(iter(titles.values())))
            elif xml.text(meta).strip() == "pre-paginated":
                self._package.job.warn(
                    self._place("layout"), "The pages have a fixed size, so longer text may not fit."
                )
        if self._parts("application/smil+xml"):
            self._package.job.warn(self._place("narration"), "The recorded voice still reads the old text.")

    def _translate(self, passage: Passage, where: str) -> Passage:
        """A passage's translation. An author's or the publisher's name, as on the title page, stays."""
        is_name = " ".join(passage.text.split()).casefold() in self._authors
        return passage if is_name else self._package.translate(passage, self._place(where))

    def _translated(self, text: str, where: str, is_html: bool = False) -> str:
        passage, write = Passage(text), str
        if is_html and "</" in text:
            with suppress(MarkupError):
                tokens = scan_html(text)
                passage, write = passage_of(tokens, range(len(tokens)), "html"), escape  # type: ignore[assignment]
        translation = self._translate(passage, where)
        return text if translation == passage else translation.write(write)

    def _set_direction(self, direction: str, old: str) -> None:
        """Set the order of the pages, and take the old language's vertical or right-to-left lines out of the styles."""
        xml, package = self._xml, self._package
        if xml.get(self._spine, _PROGRESSION) or (direction == "rtl" and xml.get(xml.root, "version") >= "3"):
            xml.set(self._spine, _PROGRESSION, direction)
        for meta in xml.all("meta"):
            if xml.get(meta, "name") == "primary-writing-mode":
                xml.set(meta, "content", "horizontal-rl" if direction == "rtl" else "horizontal-lr")

        def restyled(css: str) -> str:
            if _may_be_vertical(old):
                return _VERTICAL.sub(r"\1horizontal-tb", css)
            return _RIGHT_TO_LEFT.sub(rf"\1{direction}", css) if proofing.direction(old) == "rtl" else css

        for part in self._parts("text/css"):
            package.save(part, restyled(package.read(part).decode("latin-1")).encode("latin-1"))
        for tokens in self._tokens.values():
            for before, token in pairwise(tokens):
                if token.kind == "start" or (before.kind, before.name) == ("start", "style"):
                    token.source = restyled(token.source)


def _may_be_vertical(language: str) -> bool:
    return language.lower().partition("-")[0] in _VERTICAL_LANGUAGES
