"""The model of step 0: a new one, or the one that `--init` names. It carries the record of the run."""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import torch

from zoo.corpora import Pair
from zoo.errors import ZooError, named
from zoo.models import history, original, tensors
from zoo.models.folder import Model, counts, weights
from zoo.models.opening import borrow, locate, open_lazy, prompted
from zoo.models.own_pieces import merged
from zoo.text import languages
from zoo.text.tokenizers.tokenizer import Tokenizer, TokenizerConfig
from zoo.training.adapters import require_rank
from zoo.training.data.preparation import Prepared, prepare
from zoo.training.request import Request
from zoo.training.settings import Settings, default_preset
from zoo.training.state import cannot_resume


def begin(request: Request, device: torch.device, processes: int, cache: Path) -> tuple[Model, Prepared]:
    """The model of step 0 and the prepared data, both of which are saved in `cache`."""
    if request.init is None:
        model, prepared, settings = _new(request, device, processes, cache)
    else:
        model, prepared, settings = _pretrained(request, open_lazy(request.init), cache)
    if not request.language:
        model.length_ratio = max(model.length_ratio, _length_ratio(prepared))
    # Smoothing only harms a language model's probabilities, and updates of low rank would be spent on learning it.
    if (request.language or settings.lora) and "label-smoothing" not in request.settings:
        settings = replace(settings, label_smoothing=0.0)
    model.training = {
        **request.record(model),
        "settings": asdict(settings.fitted(request.build_settings(), prepared.tokens)),
        "text": prepared.fingerprint,
        "version": version("nmt-zoo"),
    }
    if request.init is not None:
        model.training["earlier"] = history.stages(request.init, locate(request.init)[0])
    if settings.lora:  # Frozen weights stay where they are, and `filled` reads them from there.
        model.training["frozen"] = tensors.fingerprint(weights(model.network))
    model.save(cache, stored={} if settings.lora else None)
    return model, prepared


def filled(model: Model, request: Request, folder: Path) -> Model:
    """The model that `begin` saved for the run in `folder`, with its weights read. Frozen ones come from `--init`."""
    if "frozen" not in model.training or "finished" in model.training:
        return model.read()
    assert request.init
    old = open_lazy(request.init)
    assert old.lazy_weights
    if _shapes(old) == _shapes(model):
        model.with_lazy_weights(old.lazy_weights).read()
        if tensors.fingerprint(weights(model.network)) == model.training["frozen"]:
            return model
    raise cannot_resume(folder, f"the weights of {named('init', request.init)} have changed")


def _shapes(model: Model) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights(model.network).items()}


def _new(request: Request, device: torch.device, processes: int, cache: Path) -> tuple[Model, Prepared, Settings]:
    plugin, settings = request.plugin, request.build_settings()
    preset = settings.preset or default_preset(request.largest_pair, processes * (device.type == "cuda"))
    settings = settings.with_preset(preset, processes)
    sizes = plugin.options({**plugin.spec.presets.get(preset, {}), **request.model_options})
    borrowed = None
    if request.vocab is not None:
        borrowed = borrow(request.vocab)
        settings = _suited(settings, borrowed)
    max_length = min(settings.max_length, plugin.load()(sizes, 1).max_length or settings.max_length)
    prepared = prepare(request, settings, borrowed, max_length, cache)
    torch.manual_seed(settings.seed)
    tokenizer = _tagged(prepared.tokenizer, settings)
    pairs = [] if request.language else list(request.pairs)
    model = Model.create(plugin, sizes, tokenizer, pairs=pairs, language=request.language, max_length=max_length)
    if tokenizer.config.tags and settings.pieces == "own":
        model.own_pieces = prepared.own_pieces()
    return model, prepared, settings


def _pretrained(request: Request, old: Model, cache: Path) -> tuple[Model, Prepared, Settings]:
    if counts(old.architecture):
        raise ZooError(f"{request.init} is built by counting, and cannot be fine-tuned. Count anew, with both texts.")
    if not old.is_ours:
        raise ZooError(
            f"{request.init} is run by {old.architecture.name}, and cannot be fine-tuned here. Change {named('init')}."
        )
    if bool(old.language) != bool(request.language):
        raise request.other_kind(request.init)
    settings = request.build_settings().for_fine_tuning(sum(tensor.numel() for tensor in old.network.parameters()))
    if settings.lora:
        require_rank(old.network, settings.lora, request.init)
    if settings.prompt is not None:
        old = prompted(old, settings.prompt, request.init)
    tokenizer, config = old.tokenizer, old.tokenizer.config
    settings = _suited(settings, tokenizer)
    if config.tags and "tag" in request.settings:
        raise ZooError(f"{request.init} has its tags already, so leave out {named('tag')}.")
    targets = {pair.target for pair in request.pairs}
    trained = [_in_own_tags(pair, config) for pair in request.pairs]
    if not config.prefixes and not config.source_tags and (config.tags or len(targets) > 1):
        try:
            tokenizer.with_tags(targets)
        except ZooError as error:
            known = ", ".join(sorted(config.tags)) or "one language"
            raise ZooError(
                f"{request.init} translates into {known}, and has no room for more. Change {named('pair')}."
            ) from error
    if config.prefixes:  # Such a model is asked in words, and learns new ones for a new language.
        prefixes = {target: f"translate to {target}:" for target in sorted(targets)} | config.prefixes
        tokenizer = Tokenizer(replace(config, prefixes=prefixes), tokenizer.files)
    sizes = old.architecture.options(asdict(old.options) | request.model_options)
    max_length = min(max(old.max_length, settings.max_length), old.network.max_length or 1 << 30)
    prepared = prepare(request, settings, tokenizer, max_length, cache)
    pairs = dict.fromkeys([*(old.pairs if config.tags or config.prefixes or config.prompted else ()), *trained])
    model = Model.unfilled(
        old.architecture,
        sizes,
        prepared.tokenizer if config.tags else _tagged(prepared.tokenizer, settings),
        pairs=[] if request.language else list(pairs),
        language=request.language,
        max_length=max_length,
        length_ratio=old.length_ratio,
        familiarity=old.familiarity,
    )
    if old.own_pieces and settings.pieces == "own":  # Without that record, the new text cannot tell what it knows.
        model.own_pieces = merged([old.own_pieces, prepared.own_pieces()])
    assert old.lazy_weights and request.init
    model.with_lazy_weights(old.lazy_weights).read()
    model.original = original.archive(request.init)
    return model, prepared, settings


def _in_own_tags(pair: Pair, config: TokenizerConfig) -> tuple[str, str]:
    """The pair in the model's own tags, such as kor_Hang for ko, if it has tags for both sides."""
    if not config.source_tags:
        return pair
    for language, known in zip(pair, (config.source_tags, config.tags), strict=True):
        if len(matching := languages.matches(language, known)) != 1:
            choices = languages.listed(matching or known, language)
            raise ZooError(f"This model has no one tag for '{language}'. In {named('pair')}, use one of: {choices}.")
    return languages.resolve(pair.source, config.source_tags), languages.resolve(pair.target, config.tags)


def _tagged(tokenizer: Tokenizer, settings: Settings) -> Tokenizer:
    return Tokenizer(replace(tokenizer.config, tags_reach_decoder=settings.tag == "everywhere"), tokenizer.files)


def _suited(settings: Settings, tokenizer: Tokenizer) -> Settings:
    """The settings without what needs a target's ids to serve as a source's, where this tokenizer's cannot."""
    config = tokenizer.config
    if config.source_file == config.target_file and not config.prompted:
        return settings
    if settings.reverse_first or settings.subword_split:
        cause = "This model reads a prompt" if config.prompted else "This vocabulary has other pieces for each side"
        raise ZooError(f"{cause}. Leave out {named('reverse_first')} and {named('subword_split')}.")
    return replace(settings, copies=0.0)


def _length_ratio(prepared: Prepared) -> float:
    """Target tokens to allow for each source token, besides ten: enough for 99% of validation pairs, plus a quarter."""
    ratios = sorted(
        ratio
        for batch in prepared.valid_batches(4096)
        for ratio in ((batch.target_lengths - 10) / batch.source_lengths).tolist()
    )
    return round(1.25 * ratios[len(ratios) * 99 // 100], 1)
