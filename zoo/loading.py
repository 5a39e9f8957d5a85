"""From the names of models to something that runs them, after checking that they can work together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from zoo.engine.contract import LoadedModel
from zoo.engine.loaded import LoadedNetworks, languages_of
from zoo.engine.options import AUTO, LoadOptions, Name
from zoo.engine.predictor import Predictor
from zoo.errors import ZooError, named
from zoo.models.choosing import choose, ways_out
from zoo.models.folder import Model
from zoo.models.memory import footprint
from zoo.models.opening import open_lazy, prompted
from zoo.runtime import Runtime
from zoo.text.languages import primary
from zoo.translation.auto import AutoRouter
from zoo.translation.router import Router
from zoo.translation.translator import Translator


def load(model: Name | Sequence[Name] = AUTO, **options: Any) -> Translator:
    """Load a pretrained model by name, a model folder, or a Hugging Face model by its id. Several make an ensemble.

    With `auto`, each call finds its text's language, and the best model for the pair is downloaded and loaded then.
    The `options` are named after the flags, and are the fields of `LoadOptions`: `lm`, `lm_weight`, `prompt`, `device`,
    `kernels`, `precision`, `threads` and `fast`.
    """
    return load_translator(LoadOptions(model=model, **options))


def load_lm(model: Name | Sequence[Name], **options: Any) -> Predictor:
    """Load a language model, with the `options` of `load` for the hardware. Several make an ensemble."""
    checked = LoadOptions(model=model, **options)
    if not isinstance(loaded := load_any(checked), Predictor):
        raise _not_a_language_model(checked.models[0])
    return loaded


def load_translator(options: LoadOptions, *, lazy: bool = False) -> Translator:
    """`load`, from options that are checked. `lazy` is as for `load_any`."""
    if not isinstance(loaded := load_any(options, lazy=lazy), Translator):
        raise ZooError(f"{options.models[0]} is a language model, and cannot translate. Name a translation model.")
    return loaded


def load_each(options: LoadOptions) -> Router:
    """A router among the named models, which are loaded each on its own and not as an ensemble."""
    return Router([_loaded(options, name) for name in dict.fromkeys(options.models)])


def open_sized(options: LoadOptions, name: str) -> tuple[int, Callable[[], LoadedModel]]:
    """The bytes that a translation model will take in memory, and a function that reads its weights."""
    if (model := open_lazy(name)).language:
        raise ZooError(f"{name} is a language model, and cannot translate. Name a translation model.")
    lazy = LoadedNetworks([model], None, replace(options, model=name), Runtime.of(options))
    return footprint(model, lazy.runtime), lazy.load


def load_any(options: LoadOptions, *, lazy: bool = False) -> Translator | Predictor:
    """A `Predictor` if the named models are language models, and otherwise a `Translator`.

    A `lazy` one reads its weights at the end of its first route, so a request that it refuses downloads none.
    """
    runtime = Runtime.of(options)
    if options.chooses:
        return Translator(AutoRouter(choose, ways_out, lambda name: _loaded(options, name)))
    models, lm = _opened(options)
    if models[0].language:
        return Predictor(models, runtime)
    networks = LoadedNetworks(models, lm, options, runtime)
    return Translator(Router([networks if lazy else networks.load()]))


def _loaded(options: LoadOptions, name: Name) -> LoadedModel:
    return load_translator(replace(options, model=name)).router.usual


def _opened(options: LoadOptions) -> tuple[list[Model], Model | None]:
    """The models and the language model that the options name, if they can work together. No weights are read yet."""
    names, lm = options.models, options.lm
    models, both = [open_lazy(name) for name in names], " and ".join(map(str, names))
    if options.prompt is not None:
        models = [prompted(model, options.prompt, name) for name, model in zip(names, models, strict=True)]
    for name, other in zip(names[1:], models[1:], strict=True):
        if bool(other.language) != bool(models[0].language):
            raise ZooError(f"{name if other.language else names[0]} is a language model. Add it with {named('lm')}.")
        _require_same_vocabulary(names[0], models[0], name, other)
    if models[0].language:
        if lm is not None:
            raise ZooError(
                f"{named('lm')} helps a translation model, and {names[0]} is none. "
                f"For an ensemble, give several as {named('model')}."
            )
        if len({primary(model.language) for model in models}) > 1:
            raise ZooError(f"{both} are not of one language. Leave one out.")
        return models, None
    languages = languages_of(models)
    for side, known in (("source", languages.sources), ("target", languages.targets)):
        if known == set():
            raise ZooError(f"{both} have no {side} language in common. Leave one out.")
    if lm is None:
        return models, None
    if not (fused := open_lazy(lm)).language:
        raise _not_a_language_model(lm)
    _require_same_vocabulary(names[0], models[0], lm, fused)
    return models, fused


def _require_same_vocabulary(name: Name, model: Model, other_name: Name, other: Model) -> None:
    def ids(of: Model) -> tuple:
        config = of.tokenizer.config
        return of.tokenizer.fingerprint, config.size, config.start, config.end, config.pad

    if ids(model) != ids(other):
        raise ZooError(
            f"{name} and {other_name} have different vocabularies, so their predictions cannot be combined. "
            f"Train the second again with {named('vocab', name)}."
        )


def _not_a_language_model(name: Name) -> ZooError:
    return ZooError(f"{name} is not a language model. Make one with `zoo train --lang`.")
