"""How a model was trained: the curves in its `log.jsonl`, and the stages of training that came before that run."""

import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from zoo.files import expand, last_part
from zoo.models.folder import read_config

_AXES = ("step", "seconds", "tokens")
_CURVES = {"training": "perplexity", "validation": "valid_perplexity"}
_MOST_POINTS, _MOST_RECORDED = 300, 20

Point = dict[str, float]
Stage = dict[str, Any]
"""An earlier run: its model's `name` and, as far as they are known, the `length` of training that its weights had
(`step`, `seconds` and `tokens`) and its `validation` curve."""


def read_curves(folder: Path) -> dict[str, list[Point]]:
    """The training and validation perplexities of the model's last run, as far as the folder has them."""
    curves = {name: _thinned(_points(folder, key), _MOST_POINTS) for name, key in _CURVES.items()}
    return {name: points for name, points in curves.items() if points}


def earlier_stages(folder: Path) -> list[Stage]:
    """The stages before the model's last run, the first one first. An older folder only names the one before."""
    record = _record(folder)
    init = record.get("arguments", {}).get("init")
    return record.get("earlier", [{"name": last_part(init)}] if init else [])


def stages(name: str | os.PathLike[str], folder: Path) -> list[Stage]:
    """Every stage of the model `name`, which is in `folder`, for the record of a run that starts from it."""
    record = _record(folder)
    stage: Stage = {"name": last_part(expand(name).resolve())}
    kept, ended = record.get("step", -1), record.get("finished", {})
    curve = [point for point in _points(folder, _CURVES["validation"]) if point["step"] <= kept]
    if curve and curve[-1]["step"] == kept:
        stage |= {"length": {axis: curve[-1][axis] for axis in _AXES}, "validation": _thinned(curve, _MOST_RECORDED)}
    elif ended.get("steps") == kept:
        stage["length"] = {"step": kept, "seconds": ended["seconds"], "tokens": ended["tokens"]}
    return [*earlier_stages(folder), stage]


def _record(folder: Path) -> dict[str, Any]:
    """What `zoo train` recorded of the run. A Hugging Face model has no such record."""
    config = read_config(folder)
    return {} if "model_type" in config else config.get("training", {})


def _points(folder: Path, key: str) -> list[Point]:
    """The log's rows that have this perplexity. A torn line is passed over."""
    points = []
    with suppress(OSError):
        for line in (folder / "log.jsonl").read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                row = json.loads(line)
                point = {axis: row[axis] for axis in _AXES} | {"perplexity": round(float(row[key]), 3)}
                if all(map(math.isfinite, point.values())) and point["perplexity"] > 0:
                    points.append(point)
    return points


def _thinned(points: list[Point], most: int) -> list[Point]:
    """At most so many of the points, evenly spread. The last one stays."""
    return points[:: -(math.ceil(len(points) / most) or 1)][::-1]
