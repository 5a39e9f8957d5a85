"""Choosing validation pairs from the training data, so that none of their sentences is trained on."""

import numpy as np

from zoo.training.data.raw import RawText

SHARE, MOST = 0.05, 1000


def hold_out(raw: RawText, usable: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose the validation rows. Returns their mask, and that of all rows which share a sentence with one."""
    held = np.zeros(len(raw), bool)
    for pair in dict.fromkeys(part.pair for part in raw.parts):
        parts = [part for part in raw.parts if part.pair == pair]
        parts = [part for part in parts if not part.synthetic and usable[part.rows].any()] or parts
        rows = np.concatenate([np.flatnonzero(usable[part.rows]) + part.rows.start for part in parts])
        if not len(rows):
            continue
        size = min(max(round(SHARE * len(rows)), 1), MOST)
        digests = raw.digests[rows]

        # Rows that another language pair has already taken out of training cost nothing more.
        lost = np.flatnonzero(shares(digests, raw.digests[held]))
        drawn = rng.choice(len(rows), min(4 * size, len(rows)), replace=False)
        candidates = np.concatenate([lost, drawn])
        _, first = np.unique(digests[candidates, 0], return_index=True)
        candidates = candidates[np.sort(first)]

        # A row takes its repeats with it, so a "Thank you." that fills the corpus is the last to be chosen.
        cost = np.maximum(*(_occurrences(digests[candidates, side], digests[:, side]) for side in (0, 1)))
        free = np.isin(candidates, lost)
        cost[free] = 1
        # A lone row is the shortest on offer, which is the least likely to be dropped as too long.
        length = raw.sizes[rows[candidates]].max(1) * (size == 1)
        order = np.lexsort((length, cost, ~free))[:size]
        affordable = max(int((cost[order].cumsum() <= 2 * size).sum()), 1)
        held[rows[candidates[order[:affordable]]]] = True
    return held, usable & shares(raw.digests, raw.digests[held])


def shares(digests: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A mask of the rows of `digests` [row, side] that have a sentence of `others` on either side."""
    return among(digests[:, 0], others) | among(digests[:, 1], others)


def among(values: np.ndarray, few: np.ndarray) -> np.ndarray:
    """Whether each of `values` is in `few`, as `np.isin` gives, but without sorting a copy of millions of values."""
    if not few.size:
        return np.zeros(len(values), bool)
    few = np.unique(few)
    return few.take(few.searchsorted(values), mode="clip") == values


def _occurrences(few: np.ndarray, values: np.ndarray) -> np.ndarray:
    present = np.sort(values[among(values, few)])
    return present.searchsorted(few, "right") - present.searchsorted(few, "left")
