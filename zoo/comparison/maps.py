"""Attention maps that a person can read.

A character that the vocabulary lacks is spelled in bytes: 한 is the three pieces <0xED> <0x95> <0x9C>. A map shows it
as one row or column. Attention paid to its bytes is added up, and that paid while writing them is averaged, so every
row still sums to one.
"""

import codecs
import re
from typing import Any

import numpy

from zoo.results import AttentionMap

MOST_PIECES = 120
"""The most rows or columns of a map. A larger one could not be read."""

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def readable(attention: AttentionMap) -> dict[str, Any] | None:
    """An attention map for the page, with labels and weights in whole percent. None if too large or not finite."""
    (source, columns), (target, rows) = _characters(attention.source), _characters(attention.target)
    weights = numpy.array(attention.weights)
    if max(len(source), len(target)) > MOST_PIECES or not numpy.isfinite(weights).all():
        return None
    weights = numpy.add.reduceat(numpy.add.reduceat(weights, columns, axis=1), rows, axis=0)
    weights /= numpy.diff([*rows, len(attention.target)])[:, None]
    return {"source": source, "target": target, "weights": numpy.rint(100 * weights).astype(int).tolist()}


def _characters(pieces: list[str]) -> tuple[list[str], list[int]]:
    """A label for each piece or character spelled in bytes, and the place of the first piece of each."""
    labels: list[str] = []
    starts, decoder = [], codecs.getincrementaldecoder("utf-8")("replace")
    for place, piece in enumerate(pieces):
        byte = _BYTE.fullmatch(piece)
        if not decoder.getstate()[0]:  # No character is half read.
            labels.append("")
            starts.append(place)
        labels[-1] += decoder.decode(bytes.fromhex(byte[1]) if byte else piece.encode())
    return labels, starts
