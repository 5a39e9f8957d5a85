"""An XML document's elements, to find and to change in place. What is not changed keeps every byte."""

from collections.abc import Iterable, Iterator

from zoo.documents.markup import Token, children, escape, source_of, with_attribute


class Xml(list[Token]):
    """The tokens of an XML document. An element is the index of its start tag, and is found by its local name.

    0 stands for an element that is missing: it has no attributes, children or text. Reading gives what was parsed,
    whatever has been changed since.
    """

    def __init__(self, tokens: Iterable[Token]) -> None:
        super().__init__(tokens)
        self._found: dict[tuple[int, str], int] = {}  # A group of many shapes is asked the same for each.

    @property
    def root(self) -> int:
        return next(index for index, token in enumerate(self) if token.kind == "start")

    def all(self, *names: str, within: int | None = None) -> Iterator[int]:
        """The elements with one of these names, in the whole document or at any depth `within` an element."""
        stretch = range(len(self)) if within is None else range(within + 1, self[within].stop)
        return (index for index in stretch if self[index].kind == "start" and self[index].local in names)

    def children(self, element: int, *names: str) -> Iterator[int]:
        """The elements directly inside one: all, or those with one of these names."""
        return (index for index in children(self, element) if not names or self[index].local in names)

    def child(self, element: int, *path: str) -> int:
        """The first element that a path of names leads to, or 0."""
        for name in path:
            if (element, name) not in self._found:
                self._found[element, name] = next(self.children(element, name), 0)
            element = self._found[element, name]
        return element

    def get(self, element: int, name: str, default: str = "") -> str:
        return self[element].attributes.get(name, default)

    def prefix(self, element: int) -> str:
        """What an element's name has before its local name, such as `w:`."""
        return self[element].name.removesuffix(self[element].local)

    def text(self, element: int) -> str:
        return "".join(token.text for token in self[element : self[element].stop])

    def source(self, element: int | None = None) -> str:
        """An element, or the whole document, as it is written now."""
        return source_of(self, range(len(self)) if element is None else range(element, self[element].stop))

    def fill(self, stretch: range, xml: str) -> None:
        """Write `xml` in place of some tokens."""
        for index in stretch:
            self[index].source = xml if index == stretch.start else ""

    def replace(self, element: int, xml: str) -> None:
        self.fill(range(element, self[element].stop), xml)

    def set_text(self, element: int, text: str) -> None:
        if text != self.text(element):
            self.fill(range(element + 1, self[element].stop - 1), "")
            self.prepend(element, escape(text))

    def set(self, element: int, name: str, value: str) -> None:
        """Set an attribute."""
        tag = self[element]
        if "\n" in value:  # A parser would read it as a space.
            tag.source = with_attribute(tag.source.replace("\n", " "), name, value).replace("\n", "&#10;")
        elif value != tag.attributes.get(name):
            tag.source = with_attribute(tag.source, name, value)

    def prepend(self, element: int, xml: str) -> None:
        """Put `xml` first in an element. One such as `<x/>` gets an end tag."""
        start, end = self[element], self[self[element].stop - 1]
        if not end.source:
            start.source, end.source = start.source.removesuffix("/>") + ">", f"</{start.name}>"
        start.source += xml
