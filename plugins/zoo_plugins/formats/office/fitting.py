"""Whether text fits its box. The fonts are not at hand, so this estimates, from the widths of a usual sans serif."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import category, east_asian_width

_LINE = 1.2  # A line's height, in ems.
_NARROW = frozenset(" ijltfrI.,:;'!|()-")
_WORD = re.compile(r"[^\s\u3000-\u9fff-]+[ -]*|.")  # Chinese and Japanese break between any two characters.
_SLACK = 1.25  # A box that does not wrap is cut to its text, and some of the room beside it is usually free.


class Block(NamedTuple):
    """A paragraph, with its measures in points."""

    text: str
    size: float
    indent: float = 0
    spacing: float = 1
    """Its lines' height, as a multiple of the usual one."""
    before: float = 0


def height(blocks: Sequence[Block], width: float, scale: float = 1) -> float:
    """The height of some paragraphs in a box of this width, with their letters at `scale` times their size."""
    total = sum(block.before for block in blocks[1:]) * scale
    for block in blocks:
        room = max((width - block.indent) / (block.size * scale), 1)
        lines = sum(_lines(line, room) for line in block.text.split("\n"))
        total += lines * block.size * scale * _LINE * block.spacing
    return total


def fitting_scale(old: Sequence[Block], new: Sequence[Block], box: tuple[float, float], scale: float) -> float:
    """The largest scale, from `scale` down to a quarter, at which a new text fits a box of this width and height.

    It fits too if it is no higher than the old one, so that most of the estimate's error cancels.
    """
    room = max(box[1], height(old, box[0], scale))
    while scale > 0.25 and height(new, box[0], scale) > room + 0.01:
        scale = max(scale - 0.075, 0.25)
    return scale


def is_too_wide(old: Sequence[Block], new: Sequence[Block], width: float) -> bool:
    """Whether a new text that is not wrapped is much wider than both its box and the old one."""
    before, after = (
        max(_ems(line) * block.size for block in blocks for line in block.text.split("\n")) for blocks in (old, new)
    )
    return after > _SLACK * max(before, width)


def _lines(text: str, room: float) -> int:
    lines, used = 1, 0.0
    for word in _WORD.findall(text):
        if used and used + _ems(word.rstrip()) > room:
            lines, used = lines + 1, 0
        broken = int(_ems(word.rstrip()) // room)
        lines, used = lines + broken, used + _ems(word) - broken * room
    return lines


def _ems(text: str) -> float:
    return sum(
        0.28 if c in _NARROW else 1 if east_asian_width(c) in "WF" else {"Lu": 0.66, "Mn": 0}.get(category(c), 0.55)
        for c in text
    )
