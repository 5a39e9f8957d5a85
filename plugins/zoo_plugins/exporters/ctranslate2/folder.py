"""A folder that CTranslate2 and SentencePiece translate with, and a README whose example shows how.

CTranslate2 adds the source's end and the decoder's start itself, and one token before the source if that is always the
same. What varies with the languages, the caller adds.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo import ZooError
from zoo.exporter import Exported, Frame
from zoo.plugin import named
from zoo_plugins.exporters import CTranslate2Options, cards

log = logging.getLogger("zoo.exporters")

_NEVER = -1e4  # The logit of a token that must not be written. It is finite in float16 too.
_LONGEST_SOURCE = 1024  # CTranslate2 cuts a source to this by default.

_EXAMPLE = """\
import unicodedata

import ctranslate2
{opening}
translator = ctranslate2.Translator(".")


def translate(sentence, beam_size=4):
    text = " ".join(unicodedata.normalize("NFC", sentence).split()){prompt}
    pieces = {source}
    (result,) = translator.translate_batch([pieces], {prefix}beam_size=beam_size)
    written = result.hypotheses[0]{skipped}
    return {text}
"""
_SENTENCEPIECE = """\
import sentencepiece

source = sentencepiece.SentencePieceProcessor("source.spm")
target = sentencepiece.SentencePieceProcessor("target.spm")"""
_TOKENIZERS = """\
import tokenizers

tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
tokenizer.no_padding()
tokenizer.no_truncation()"""


def write(model: Exported, options: CTranslate2Options, folder: Path) -> None:
    spec, config = _network(model), model.tokenizer
    sources, targets = _names(model, model.source_pieces), _names(model, model.target_pieces)
    spec.register_source_vocabulary(sources)
    spec.register_target_vocabulary(targets)
    left = _frame(spec.config, model, model.frame(*cards.direction(model)), sources, targets)
    if options.only_text:
        _ban(spec.decoder.projection, model)
    spec.validate()
    spec.optimize(options.precision)
    folder.mkdir()
    spec.save(str(folder))
    if config.source_file.endswith(".json"):
        log.warning(f"{model.name} has no SentencePiece model, so its export needs the library tokenizers instead.")
        (folder / "tokenizer.json").write_bytes(model.files[config.source_file])
    else:
        (folder / "source.spm").write_bytes(model.files[config.source_file])
        (folder / "target.spm").write_bytes(model.files[config.target_file])
    cards.write(model, folder, _example(model, left, sources, targets), _languages(model, sources, targets))


def _network(model: Exported) -> Any:
    """CTranslate2's specification of the network, or else the refusal."""
    config = model.tokenizer
    if model.architecture not in ("transformer", "t5"):
        raise model.refusal(f"its architecture is '{model.architecture}'. Only 'transformer' and 't5' can be.")
    if (tagged := config.tags and config.tags_reach_decoder) and model.to is None:
        raise model.refusal(
            f"its decoder adds the target language's tag to every token ({named('tag', 'everywhere')}), "
            "which CTranslate2 "
            f"can do for only one language. Export each with {named('to')}: {', '.join(sorted(config.tags))}."
        )
    try:
        import ctranslate2  # noqa: F401
    except ImportError as error:
        raise ZooError("This format needs CTranslate2: pip install 'nmt-zoo[ctranslate2]'") from error
    from zoo_plugins.exporters.ctranslate2 import layers

    if model.architecture == "t5":
        spec = layers.t5(model.network(), model.options)
    else:
        spec = layers.transformer(model.network(), model.options, max(_LONGEST_SOURCE, 2 * model.max_length + 16))
    if tagged and model.to:
        embeddings = spec.decoder.embeddings
        embeddings.weight = embeddings.weight + embeddings.weight[config.tags[model.to]]
    return spec


def _names(model: Exported, pieces: Sequence[str]) -> list[str]:
    """A name for each id, no two alike. A language's token that has none gets its family's: __ko__ or kor_Hang."""
    names = list(pieces)
    for language, number in (model.tokenizer.source_tags | model.tokenizer.tags).items():
        if names[number] in ("", language):
            names[number] = language if "_" in language else f"__{language}__"
    first = {name: number for number, name in reversed(list(enumerate(names)))}
    return [name if name and first[name] == number else f"<unused {number}>" for number, name in enumerate(names)]


def _frame(settings: Any, model: Exported, frame: Frame, sources: list[str], targets: list[str]) -> Frame:
    """Have CTranslate2 add all that it can of every direction's frame. Returns what is left of this direction's."""
    config, (before, after, forced) = model.tokenizer, (frame.before, frame.after, frame.forced)
    settings.unk_token, settings.eos_token = targets[config.unknown], targets[config.end]
    settings.bos_token = targets[config.start]
    chosen = model.to is not None and config.tag_place == "source" and not config.source_tags
    if before and (config.opening or (chosen and not config.prefixes)):
        settings.add_source_bos, settings.bos_token, before = True, sources[before[0]], before[1:]
    if list(after) == [config.end]:
        settings.add_source_eos, after = True, []
    if config.tag_place == "start" and config.tags:
        settings.decoder_start_token = None  # The first token of `target_prefix` takes its place.
        return Frame(frame.prompt, before, after, forced)
    settings.decoder_start_token = targets[forced[0]]
    return Frame(frame.prompt, before, after, forced[1:])


def _ban(projection: Any, model: Exported) -> None:
    """Lower the logits of the tokens that are no text. A `target_prefix` still forces them, at no cost in score."""
    bias = projection.bias.copy() if projection.has_bias() else np.zeros(model.tokenizer.size, np.float32)
    bias[list(model.unwritable)] = _NEVER
    projection.bias = bias


def _example(model: Exported, left: Frame, sources: list[str], targets: list[str]) -> str:
    """Python code that defines `translate`, for a caller who must add `left`."""
    config = model.tokenizer
    if config.source_file.endswith(".json"):
        opening, pieces = _TOKENIZERS, "tokenizer.encode(text, add_special_tokens=False).tokens"
        text = "tokenizer.decode([tokenizer.token_to_id(piece) for piece in written]).strip()"
    else:  # With ids of its own, a model can write pieces that only the source's SentencePiece knows.
        opening, pieces = _SENTENCEPIECE, "source.encode(text, out_type=str)"
        text = "target.decode_pieces(written)" + '.replace("\u2581", " ").strip()' * bool(config.ids_file)
    before, after = ([sources[number] for number in ids] for ids in (left.before, left.after))
    forced = [targets[number] for number in left.forced]
    echoed = len(forced) - (config.tag_place == "start" and bool(forced))
    return _EXAMPLE.format(
        opening=opening,
        prompt=cards.preparing(model, left.prompt),
        source=" + ".join([repr(before)] * bool(before) + [pieces] + [repr(after)] * bool(after)),
        prefix=f"target_prefix=[{forced!r}], " * bool(forced),
        skipped=f"[{echoed}:]" * bool(echoed),
        text=text,
    )


def _languages(model: Exported, sources: list[str], targets: list[str]) -> cards.Choices:
    """The tokens that take the place of the example's for other languages."""
    config, names = model.tokenizer, sources if model.tokenizer.tag_place == "source" else targets
    into = {language: [names[number]] for language, number in config.tags.items()}
    into |= {language: [sources[n] for n in model.frame(None, language).before] for language in config.prefixes}
    return {
        "from": {language: [sources[number]] for language, number in config.source_tags.items()},
        "into": {} if model.to else into,
    }
