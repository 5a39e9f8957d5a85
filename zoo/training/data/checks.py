"""What sentence lengths say about a corpus: which pairs are lopsided, and whether its sides are aligned.

A translation's length follows its source's (Gale and Church 1993). Lengths are bytes of UTF-8, in which a Chinese,
Japanese or Korean character counts as three letters, and are judged against the corpus's own ratio.
"""

import numpy as np

LOPSIDED = 3.0
_SLACK = 10  # Bytes added to both sides, since short sentences vary more: "OK" is "Einverstanden".
_WINDOW, _FEWEST, _RUN = 100, 30, 3
_SHIFTS = (1, -1, 2, -2, 3, -3)


def lopsided(sizes: np.ndarray) -> np.ndarray:
    """A mask of the rows of `sizes` [row, side] with one side over three times as long as the other predicts."""
    source, target = sizes.astype(np.float32).T
    filled = (source > 0) & (target > 0)
    if not filled.any():
        return filled
    scale = np.sqrt(np.median(source[filled] / target[filled]))
    ratio = (source / scale + _SLACK) / (target * scale + _SLACK)
    return filled & ((ratio > LOPSIDED) | (ratio < 1 / LOPSIDED))


def misalignment(sizes: np.ndarray) -> tuple[int, int | None] | None:
    """Where a corpus's sides stop matching in length, or None if they never do.

    Returns about that row of `sizes` [row, side], and how many rows late the targets are, or None if no shift fits.
    """
    if len(sizes) < _FEWEST:
        return None
    start, run = 0, 0
    windows = np.array_split(sizes, max(len(sizes) // _WINDOW, 1))
    for window in windows:
        source, target = window.T
        unshifted = _correlation(source, target)
        if unshifted is not None and unshifted < 0.5:
            for shift in _SHIFTS:
                if (_correlation(source, np.roll(target, -shift)) or 0) > max(unshifted + 0.4, 0.6):
                    return start, shift
        run = run + 1 if unshifted is not None and unshifted < 0.25 else 0
        if run == min(_RUN, len(windows)):
            return max(start - (run - 1) * len(window), 0), None
        start += len(window)
    return None


def _correlation(source: np.ndarray, target: np.ndarray) -> float | None:
    """The correlation of the two sides' log lengths, or None where the rows are too few, too short or too alike."""
    filled = (source > 0) & (target > 0)
    if filled.sum() < _FEWEST:
        return None
    left, right = np.log(source[filled]), np.log(target[filled])
    if min(left.mean(), right.mean()) < np.log(15) or min(left.std(), right.std()) < 0.2:
        return None
    return float(((left - left.mean()) * (right - right.mean())).mean() / (left.std() * right.std()))
