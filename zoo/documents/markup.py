"""What a format needs for XML and HTML: tokens that keep their source, and the passage in a stretch of them."""

from zoo.text.markup import is_kept, passage_of, source_of
from zoo.text.spans import TAG
from zoo.text.tags import BLOCKS, MarkupError, Token, children, escape, pair, scan_html, scan_xml, with_attribute

__all__ = [
    "BLOCKS",
    "TAG",
    "MarkupError",
    "Token",
    "children",
    "escape",
    "is_kept",
    "pair",
    "passage_of",
    "scan_html",
    "scan_xml",
    "source_of",
    "with_attribute",
]
