"""From the names of models to something that runs them, after checking that they can work together."""

import math
import os
from collections.abc import Sequence
from typing import Any

from zoo.engine.directions import Languages
from zoo.engine.predictor import Predictor
from zoo.errors import ZooError
from zoo.models.folder import Model
from zoo.models.memory import require_room
from zoo.models.opening import open_lazy, prompted
from zoo.runtime import Runtime
from zoo.text.languages import primary
from zoo.translation.translator import Translator

Name = str | os.PathLike[str]

LM_WEIGHT, MOST_LM_WEIGHT = 0.1, 10


def load(
    model: Name | Sequence[Name] = "transformer",
    *,
    lm: Name | None = None,
    lm_weight: float | None = None,
    prompt: str | None = None,
    device: str = "auto",
    kernels: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    fast: bool = False,
) -> Translator:
    """Load a pretrained model by name, a model folder, or a Hugging Face model by its id. Several make an ensemble.

    `lm` is a language model whose log-probability is added at each step, times `lm_weight`, which is 0.1 by default.
    `prompt` asks a language model for each translation, with {source_language}, {target_language} and {text}.
    `threads` is the number of workers on a CPU. `fast` changes the default precision and search options.
    """
    loaded = load_any(
        model,
        lm=lm,
        lm_weight=lm_weight,
        prompt=prompt,
        device=device,
        kernels=kernels,
        precision=precision,
        threads=threads,
        fast=fast,
    )
    if not isinstance(loaded, Translator):
        raise ZooError(f"{_listed(model)[0]} is a language model, and cannot translate. Name a translation model.")
    return loaded


def load_lm(
    model: Name | Sequence[Name],
    *,
    device: str = "auto",
    kernels: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    fast: bool = False,
) -> Predictor:
    """Load a language model. Several make an ensemble."""
    loaded = load_any(model, device=device, kernels=kernels, precision=precision, threads=threads, fast=fast)
    if not isinstance(loaded, Predictor):
        raise _not_a_language_model(_listed(model)[0])
    return loaded


def load_any(
    model: Name | Sequence[Name],
    *,
    lm: Name | None = None,
    lm_weight: float | None = None,
    prompt: str | None = None,
    **hardware: Any,
) -> Translator | Predictor:
    """A `Predictor` if the named models are language models, and otherwise a `Translator`."""
    if lm_weight is not None and lm is None:
        raise ZooError("--lm-weight needs a language model. Name one with --lm.")
    weight = LM_WEIGHT if lm_weight is None else lm_weight
    if math.isnan(weight) or not 0 <= weight <= MOST_LM_WEIGHT:
        raise ZooError(f"--lm-weight must be from 0 to {MOST_LM_WEIGHT}, not {weight:g}.")
    if not (names := _listed(model)):
        raise ZooError("Name at least one model.")
    runtime, models = Runtime.choose(**hardware, training=False), [open_lazy(name) for name in names]
    if prompt is not None:
        models = [prompted(each, prompt, name) for name, each in zip(names, models, strict=True)]
    for name, other in zip(names[1:], models[1:], strict=True):
        if bool(other.language) != bool(models[0].language):
            raise ZooError(f"{name if other.language else names[0]} is a language model. Add it with --lm.")
        _require_same_vocabulary(names[0], models[0], name, other)
    if models[0].language:
        if lm is not None:
            raise ZooError(f"--lm helps a translation model, and {names[0]} is none. Repeat --model for an ensemble.")
        if len({primary(each.language) for each in models}) > 1:
            raise ZooError(f"{' and '.join(map(str, names))} are not of one language. Leave one out.")
        require_room(models, runtime)
        return Predictor(models, runtime)
    languages = Languages(models)
    for side, known in (("source", languages.sources), ("target", languages.targets)):
        if known == set():
            raise ZooError(f"{' and '.join(map(str, names))} have no {side} language in common. Leave one out.")
    fused = None if lm is None else open_lazy(lm)
    if fused and lm:
        if not fused.language:
            raise _not_a_language_model(lm)
        _require_same_vocabulary(names[0], models[0], lm, fused)
    require_room([*models, *filter(None, [fused])], runtime)
    return Translator(models, runtime, fused, weight)


def _require_same_vocabulary(name: Name, model: Model, other_name: Name, other: Model) -> None:
    def ids(each: Model) -> tuple:
        config = each.tokenizer.config
        return each.tokenizer.fingerprint, config.size, config.start, config.end, config.pad

    if ids(model) != ids(other):
        raise ZooError(
            f"{name} and {other_name} have different vocabularies, so their predictions cannot be combined. "
            f"Train the second again with --vocab {name}."
        )


def _not_a_language_model(name: Name) -> ZooError:
    return ZooError(f"{name} is not a language model. Make one with `zoo train --lang`.")


def _listed(names: Name | Sequence[Name]) -> list[Name]:
    return [names] if isinstance(names, str | os.PathLike) else list(names)
