"""The student: its default shape, and a rehearsal of its training that finds mistakes before the teacher starts."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from zoo import options
from zoo.corpora import Pair
from zoo.distillation.teaching import pair_record
from zoo.group import Group
from zoo.jobs.runner import encoded
from zoo.training.api import train
from zoo.training.settings import Settings, by_flag

ARCHITECTURE = "transformer"
# The encoder runs once for a sentence, and the decoder once for each token of each beam (Kasai et al. 2021).
_SHAPE: dict[str, Any] = {"layers": 9, "decoder-layers": 3, "positions": "rotary", "activation": "gelu", "dropout": 0.1}
SHAPES = {"tiny": _SHAPE | {"layers": 6, "decoder-layers": 2}, "base": _SHAPE, "big": _SHAPE}
"""For each preset, the default student's options that go over the preset's own."""


def settings_of(given: Mapping[str, Any]) -> Settings:
    """The training settings among some arguments of `zoo.train`, checked."""
    training = {setting.name: given.get(setting.name) for setting in fields(Settings)}
    return options.build(Settings, by_flag(training), owner="Training")


def with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """These arguments of `zoo.train`, with the default student's where they name no other model."""
    if given.get("init") is not None:
        return dict(given)
    model, preset = given.get("model") or ARCHITECTURE, settings_of(given).preset or "tiny"
    shape = SHAPES[preset] if model.lower() == ARCHITECTURE else {}
    return {**given, "model": model, "preset": preset, "model_options": shape | by_flag(given.get("model_options"))}


def rehearse(student: Mapping[str, Any], pair: Pair, sample: Sequence[str], folder: Path, group: Group) -> None:
    """Train the student for one step on copies of some sentences, in a `folder` that is removed again."""
    pairs = folder / "sample.jsonl"
    brief: dict[str, Any] = {**student, "steps": 1, "epochs": None, "minutes": None}

    def lay_out() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        pairs.write_bytes(b"".join(encoded(pair_record(pair, sentence, sentence)) for sentence in sample))

    level = (logger := logging.getLogger("zoo.training")).level
    try:
        logger.setLevel(logging.ERROR)
        group.lead(lay_out)
        train(**brief, data=pairs, out=folder / "student")
    finally:
        logger.setLevel(level)
        if group.leads:
            shutil.rmtree(folder, ignore_errors=True)
