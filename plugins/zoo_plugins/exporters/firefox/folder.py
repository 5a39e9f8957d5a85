"""A folder that Firefox's engine, bergamot-translator, translates with. `zoo_plugins.firefox` has the format."""

import logging
from pathlib import Path

import numpy as np

from zoo.exporter import Exported
from zoo.plugin import named
from zoo_plugins.architectures import TransformerSsruOptions
from zoo_plugins.exporters import FirefoxOptions, cards
from zoo_plugins.exporters.firefox import calibration, vocabulary
from zoo_plugins.firefox import binary, config, folder, layout

log = logging.getLogger("zoo.exporters")

_EXAMPLE = """\
from pathlib import Path

from fxtranslate import Translator  # Firefox's models outside a browser: pip install fxtranslate

model = Path({model!r}).read_bytes()
source, target = Path({source!r}).read_bytes(), Path({target!r}).read_bytes()
translate = Translator(model, source, target).translate
"""


def write(model: Exported, options: FirefoxOptions, path: Path) -> None:
    quantized, sizes, tokenizer = options.precision == "int8", model.options, model.tokenizer
    _require_expressible(model, quantized)
    network = model.network()
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    if not all(np.isfinite(tensor).all() for tensor in weights.values()):
        raise model.refusal(f"some of its weights are not numbers. Train it with a lower {named('learning_rate')}.")
    contents = dict.fromkeys(model.files[name] for name in (tokenizer.source_file, tokenizer.target_file))
    sides = [vocabulary.Vocabulary(content, tokenizer.end, tokenizer.unknown) for content in contents]
    size = -(-max(len(side.order) for side in sides) // 8) * 8

    def rows(tensor: np.ndarray, side: vocabulary.Vocabulary, filler: float = 0) -> np.ndarray:
        padding = np.full((size - len(side.order), *tensor.shape[1:]), filler, np.float32)
        return np.concatenate([tensor[side.order], padding])

    bias = weights["generator.projection.bias"].copy()
    bias[list(model.unwritable)] += layout.BANNED
    tensors = {layout.GENERATOR_BIAS: rows(bias, sides[-1], layout.BANNED)[None]}
    embedded = [max(sides, key=lambda side: len(side.order))] if sizes.tied else [sides[0], sides[-1]]
    for (name, item), side in zip(layout.embeddings(sizes.tied).items(), embedded, strict=True):
        tensors[item] = rows(weights[name], side)
    for name, place in layout.layers(sizes).items():
        tensors |= place.split(weights[name])
    if quantized:
        tensors |= _multipliers(calibration.largest_inputs(network, model), sizes)
    content = binary.serialize(tensors, config.dump(config.describe(sizes, size)), quantized=quantized)
    source, target = cards.direction(model)
    languages = (source, target) if source and target else None
    folder.write(path, content, [side.serialize(size) for side in sides], languages, quantized)
    names = sorted(file.name for file in path.iterdir())
    source_file, target_file = folder.vocabulary_files(names)
    example = _EXAMPLE.format(model=folder.model_file(names), source=source_file, target=target_file)
    cards.write(model, path, example, {"from": {}, "into": {}})


def _require_expressible(model: Exported, quantized: bool) -> None:
    if model.architecture != "transformer-ssru":
        raise model.refusal(
            f"its architecture is '{model.architecture}', and Firefox runs only transformer-ssru. "
            "Have it teach one, with `zoo distill --model transformer-ssru`."
        )
    tokenizer, sizes = model.tokenizer, model.options
    if tokenizer.tags:
        raise model.refusal(
            f"it is told the target language by a tag, which Firefox cannot add. Train one for each {named('pair')}."
        )
    if tokenizer.ids_file or tokenizer.fairseq_ids or tokenizer.source_file.endswith(".json"):
        raise model.refusal(
            f"its vocabulary is not a plain SentencePiece model. Train it with another {named('vocab')}, or none."
        )
    for option, size in (("width", sizes.width), ("feed-forward", sizes.feed_forward)):
        if size % 16:
            raise model.refusal(f"its {named(f'model.{option}')} is {size}, and the engines need a multiple of 16.")
        if size % 64 and quantized:
            log.warning(f"Firefox's built-in int8 code needs a {option} size that is a multiple of 64, not {size}.")


def _multipliers(largest: dict[str, float], sizes: TransformerSsruOptions) -> dict[str, np.ndarray]:
    """For each matrix, the factor that takes its inputs to int8, as the item that the engines look for."""
    items = {name: place.items for name, place in layout.layers(sizes).items() if place.is_matrix}
    # With a shortlist, the engine looks for a shared generator's under the name `none`.
    items["generator.projection.weight"] = ("Wemb", "none") if sizes.tied else ("decoder_Wemb",)
    return {
        f"{item}_QuantMultA": np.full((1, 1), 127 / (largest[name] or 1), np.float32)
        for name, parts in items.items()
        for item in parts
    }
