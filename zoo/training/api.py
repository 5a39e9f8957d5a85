"""`zoo.train`: check the request, prepare the data, build the model and run the loop."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from zoo import options, registry
from zoo.corpora import parse_pair
from zoo.data import Prepared, prepare
from zoo.errors import ZooError
from zoo.folder import Model
from zoo.models import open_model
from zoo.runtime import Runtime
from zoo.tokenizer import Tokenizer
from zoo.training.loop import Trainer
from zoo.training.progress import Progress
from zoo.training.settings import Settings

log = logging.getLogger(__name__)

Name = str | os.PathLike[str]


def train(
    *,
    model: str,
    data: Name | Sequence[Name],
    pair: str | Sequence[str],
    out: Name,
    valid: Name | Sequence[Name] = (),
    vocab: Name | None = None,
    model_options: Mapping[str, Any] | None = None,
    weight: Sequence[float] = (),
    columns: str | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    kernels: str = "auto",
    precision: str = "auto",
    **settings: Any,
) -> Path:
    """Train a model and return its folder. Arguments are named after the flags of `zoo train`, as in `minutes=5`.

    Progress goes to the logger `zoo`.
    """
    started, folder = time.monotonic(), Path(out).expanduser()
    chosen = options.build(Settings, settings, owner="Training").resolved()
    assert chosen.vocab_size
    plugin = registry.find("architecture", model)
    given = {key.replace("-", "_"): value for key, value in (model_options or {}).items()}
    sizes = plugin.options({**plugin.spec.presets.get(chosen.preset, {}), **given})
    pairs = [parse_pair(text) for text in _listed(pair)]
    runtime = Runtime.choose(device, kernels, precision, training=True)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ZooError(f"{folder} is in use, and --out never overwrites anything. Name a new or empty folder.")
    borrowed = None if vocab is None else open_model(vocab).tokenizer
    if borrowed:
        borrowed = Tokenizer(replace(borrowed.config, tags={}), borrowed.files)
    max_length = min(chosen.max_length, plugin.load()(sizes, 1).max_length or chosen.max_length)

    with TemporaryDirectory() as cache:
        prepared = prepare(
            data=_listed(data),
            valid=_listed(valid),
            pairs=pairs,
            cache=Path(cache),
            tokenizer=borrowed,
            vocabulary_size=chosen.vocab_size,
            max_length=max_length,
            encoding=encoding,
            columns=columns,
            seed=chosen.seed,
            weights=weight,
            temperature=chosen.pair_temperature,
            copies=chosen.copies,
        )
        for line in prepared.summary:
            log.info(line)
        for line in prepared.warnings:
            log.warning(line)
        tokens = replace(prepared.tokenizer.config, tags_reach_decoder=chosen.tag == "everywhere")
        record = {"data": _listed(data), "valid": _listed(valid), "hardware": str(runtime), "settings": asdict(chosen)}
        torch.manual_seed(chosen.seed)
        created = Model.create(
            plugin,
            sizes,
            Tokenizer(tokens, prepared.tokenizer.files),
            pairs=[tuple(each) for each in pairs],
            max_length=max_length,
            length_ratio=_length_ratio(prepared),
            training=record,
        )
        count = sum(parameter.numel() for parameter in created.network.parameters())
        log.info(
            f"Training {plugin.name}, preset {chosen.preset}: {count:,} weights, {tokens.size:,} pieces, on {runtime}"
        )
        folder.mkdir(parents=True, exist_ok=True)
        trainer, progress = Trainer(created, prepared, chosen, runtime, folder), Progress(folder)
        trainer.run(started, progress)
        progress.finished(trainer.at)
    return folder


def _listed(names: Name | Sequence[Name]) -> list[str]:
    return [os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]


def _length_ratio(prepared: Prepared) -> float:
    """2, or more where the target language takes so many more pieces that validation pairs would not fit."""
    ratios = sorted(
        ratio
        for batch in prepared.valid_batches(4096)
        for ratio in ((batch.target_lengths - 10) / batch.source_lengths).tolist()
    )
    return max(2.0, round(1.25 * ratios[len(ratios) * 99 // 100], 1))
