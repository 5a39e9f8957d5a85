"""All the ways of pairing two sequences in order, and how probable each pair is: forward-backward within a band.

A cell (i, j) stands for the first i sources and the first j targets having been dealt with. A step of the shape (a, b)
pairs the next a sources with the next b targets, and (1, 0) and (0, 1) leave one unpaired.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Shape = tuple[int, int]


@dataclass(frozen=True)
class Band:
    """The cells that are searched: in row i, the columns from `low[i]` up to `high[i]`. Neither ever falls."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def whole(cls, sources: int, targets: int) -> "Band":
        return cls(np.zeros(sources + 1, int), np.full(sources + 1, targets + 1))

    @classmethod
    def along(cls, rows: np.ndarray, columns: np.ndarray, margin: int) -> "Band":
        """The cells near a path, which runs straight from each of these cells to the next."""
        places = np.arange(rows[-1] + 1)
        before, after = np.searchsorted(rows, places), np.searchsorted(rows, places, "right") - 1
        line = np.interp(places, rows, columns).astype(int)
        low, high = (np.where(rows[ends] == places, columns[ends], line) for ends in (before, after))
        low, high = low[np.maximum(places - margin, 0)], high[np.minimum(places + margin, rows[-1])]
        return cls(np.maximum(low - margin, 0), np.minimum(high + margin, columns[-1]) + 1)

    @classmethod
    def chained(cls, bands: "list[Band]") -> "Band":
        """The band in which each of these begins at the last cell of the one before it."""
        shifts = np.cumsum([0, *(band.high[-1] - 1 for band in bands)])
        low = [[0], *(band.low[1:] + shift for band, shift in zip(bands, shifts, strict=False))]
        high = [*(band.high[:-1] + shift for band, shift in zip(bands, shifts, strict=False)), [shifts[-1] + 1]]
        return cls(np.concatenate(low), np.concatenate(high))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each row begins among the cells, which are numbered row by row. Last is their number."""
        return np.concatenate([[0], np.cumsum(self.high - self.low)])

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each cell."""
        rows = np.repeat(np.arange(len(self.low)), self.high - self.low)
        return rows, np.arange(len(rows)) - self.starts[rows] + self.low[rows]

    @cached_property
    def transposed(self) -> "Band":
        columns = np.arange(self.high[-1])
        return Band(np.searchsorted(self.high, columns, "right"), np.searchsorted(self.low, columns, "right"))

    def index(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The numbers of some cells, with -1 for one outside the band."""
        row = np.clip(rows, 0, len(self.low) - 1)
        inside = (row == rows) & (self.low[row] <= columns) & (columns < self.high[row])
        return np.where(inside, self.starts[row] + columns - self.low[row], -1).astype(np.int32)


def posteriors(band: Band, scores: Mapping[Shape, np.ndarray]) -> Iterator[tuple[Shape, np.ndarray]]:
    """For each shape, the probability of such a step into each cell, where `scores` has the steps' log-weights."""
    rows, columns = band.cells
    shapes = [shape for shape in scores if shape[0]]
    # Running sums of the steps along a row let one accumulation take them all.
    along = np.cumsum(np.where(columns > band.low[rows], scores[0, 1], 0), dtype=float)
    spans = [*map(slice, band.starts[:-1].tolist(), band.starts[1:].tolist())]
    forward, backward = np.full((2, len(rows) + 1), -np.inf)  # The last place stands for all that is outside.
    forward[0] = backward[-2] = 0

    origins = np.stack([band.index(rows - a, columns - b) for a, b in shapes])
    weights = np.stack([scores[shape] for shape in shapes])
    for row in spans:
        arriving = np.logaddexp.reduce(forward[origins[:, row]] + weights[:, row])
        forward[row] = along[row] + np.logaddexp.accumulate(np.maximum(arriving, forward[row]) - along[row])

    ends = np.stack([band.index(rows + a, columns + b) for a, b in shapes])
    weights = np.take_along_axis(weights, ends, 1)
    for row in reversed(spans):
        leaving = np.maximum(np.logaddexp.reduce(backward[ends[:, row]] + weights[:, row]), backward[row])
        backward[row] = np.logaddexp.accumulate((leaving + along[row])[::-1])[::-1] - along[row]

    for (a, b), score in scores.items():
        yield (a, b), np.exp(forward[band.index(rows - a, columns - b)] + score + backward[:-1] - forward[-2])
