"""Training curves, from the `log.jsonl` that `zoo train` leaves in a model's folder."""

import json
import math
from contextlib import suppress
from pathlib import Path

_AXES = ("step", "seconds", "tokens")
_CURVES = {"training": "perplexity", "validation": "valid_perplexity"}
_MOST_POINTS = 300

Curves = dict[str, list[dict[str, float]]]


def read_curves(folder: Path) -> Curves:
    """The training and validation perplexities, as far as the folder has them. A torn line is passed over."""
    try:
        lines = (folder / "log.jsonl").read_bytes().splitlines()
    except OSError:
        return {}
    curves = {}
    for name, key in _CURVES.items():
        points = []
        for line in lines:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                row = json.loads(line)
                point = {axis: float(row[axis]) for axis in _AXES} | {"perplexity": round(float(row[key]), 3)}
                if all(map(math.isfinite, point.values())) and point["perplexity"] > 0:
                    points.append(point)
        if points:
            curves[name] = points[:: -math.ceil(len(points) / _MOST_POINTS)][::-1]  # The last point stays.
    return curves
