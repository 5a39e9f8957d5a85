"""The ways to read a file as units, and to write them back. `layout_of` chooses among them."""

from zoo.documents import TextFormat
from zoo.documents.document import Document
from zoo.sync.layouts.base import Copy, Layout
from zoo.sync.layouts.keyed import Keyed
from zoo.sync.layouts.package import Package
from zoo.sync.layouts.text import Blocks

__all__ = ["Copy", "Keyed", "Layout", "layout_of"]


def layout_of(source: Document | None, target: Document | None, language: str) -> Layout:
    """The layout of a source and its translation, of which one may be missing."""
    either = source or target
    assert either
    if (units := either.units(None if source else language)) is not None:
        return Keyed(source, target, language, units if source else ())
    return (Blocks if isinstance(either.format, TextFormat) else Package)(source, target, language)
