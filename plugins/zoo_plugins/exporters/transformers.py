"""A fine-tuned import, back in the layout of the checkpoint that it came from.

Nothing here knows a family's tensors: the importer's table of origins is run backwards. The tokenizer's files are the
original's, and its settings change only where fine-tuning has made them untrue.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from zoo.exporter import Exported, Frame, Original
from zoo.plugin import named
from zoo_plugins.exporters import TransformersOptions, cards

_GENERATOR, _HEAD = "generator.projection.weight", "lm_head.weight"
_NOT_COPIED = ("config.json", "generation_config.json")

_EXAMPLE = """\
import unicodedata

import transformers

tokenizer = transformers.AutoTokenizer.from_pretrained("."{language})
model = transformers.{kind}.from_pretrained(".")


def translate(sentence, beam_size=4):
    text = " ".join(unicodedata.normalize("NFC", sentence).split()){prompt}
    inputs = {inputs}
    (written,) = model.generate(**inputs, num_beams=beam_size{arguments})
    translation = tokenizer.decode(written[{skipped}:], skip_special_tokens=True).strip()
    return translation{first_line}
"""
_TURN = """tokenizer.apply_chat_template(
        [{system}{{"role": "user", "content": text}}],
        add_generation_prompt=True,
        enable_thinking=False,
        return_tensors="pt",
    )"""


def write(model: Exported, options: TransformersOptions, folder: Path) -> None:
    original, frame = _original(model), model.frame(*cards.direction(model))
    config = _config(model, original, options.precision)
    tensors = _tensors(model, original, config, getattr(torch, options.precision))
    folder.mkdir()
    for name, content in original.files.items():
        if name not in _NOT_COPIED:
            (folder / name).write_bytes(content)
    _write_json(folder / "config.json", config)
    _write_json(folder / "generation_config.json", _generation(model, frame, config.get("decoder_vocab_size")))
    if languages := _tokenizer_languages(model, config):
        settings = json.loads(original.files.get("tokenizer_config.json", "{}"))
        _write_json(folder / "tokenizer_config.json", settings | languages)
    safetensors.torch.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "model.safetensors").chmod((folder / "config.json").stat().st_mode)  # The library makes it private.
    cards.write(model, folder, _example(model, frame), _languages(model))


def _original(model: Exported) -> Original:
    """The checkpoint whose layout the model goes back into, or else the refusal."""
    if model.architecture == "transformers":
        raise model.refusal("transformers runs it as it is, so there is nothing to convert.")
    if (original := model.original()) is None or not original.origins:
        mend = f" Try {named('format', 'ctranslate2')}." if model.architecture in ("transformer", "t5") else ""
        raise model.refusal(
            f"it is a '{model.architecture}' that was trained with no {named('init')} from a Hugging Face model, "
            f"so it belongs to none of their families.{mend}"
        )
    before = asdict(original.options)
    for name, value in asdict(model.options).items():
        if before.get(name) != value and not name.endswith("dropout"):
            option = named(f"model.{name}")
            raise model.refusal(f"its {option} is {value}, and that of {original.name} is {before.get(name)}.")
    return original


def _config(model: Exported, original: Original, precision: str) -> dict[str, Any]:
    """The original's `config.json`, with the languages that a T5 has learned. It names no code and no local path."""
    config = json.loads(original.files["config.json"])
    config = {key: value for key, value in config.items() if key not in ("auto_map", "_name_or_path", "torch_dtype")}
    config["dtype"] = precision
    if _GENERATOR in original.origins:  # Marian ties it to the target's embeddings, and training here unties them.
        config["tie_word_embeddings"] = False
    if "task_specific_params" in config or model.tokenizer.prefixes:
        prefixes = {target: f"{words.strip()} " for target, words in model.tokenizer.prefixes.items()}
        tasks = {f"translation_{a}_to_{b}": {"prefix": prefixes[b]} for a, b in model.pairs if b in prefixes}
        config["task_specific_params"] = tasks or None
    return config


def _tensors(model: Exported, original: Original, config: dict[str, Any], dtype: torch.dtype) -> dict[str, Tensor]:
    """The checkpoint's tensors, without the rows that made a source's and a target's vocabulary equally long."""
    state, tensors = model.network().state_dict(), {}
    for name, origin in original.origins.items():
        tensor = state[name]
        if origin.filler is not None:
            target = not name.startswith("source_") and config.get("decoder_vocab_size")
            tensor = tensor[: target or config["vocab_size"]]
        for key, part in (replace(origin, parts=(_HEAD,)) if name == _GENERATOR else origin).split(tensor).items():
            tensors[key] = part.to(dtype).contiguous()
    return tensors


def _generation(model: Exported, frame: Frame, size: int | None) -> dict[str, Any]:
    """Settings under which `generate` writes what a search here does. `size` is that of a target's own vocabulary."""
    config = model.tokenizer
    banned = [number for number in model.unwritable if number < (size or config.size)]
    settings: dict[str, Any] = {
        "pad_token_id": config.pad,
        "eos_token_id": [config.end, *config.other_ends] if config.other_ends else config.end,
        "bad_words_ids": [[number] for number in banned] or None,  # A forced token overrules these.
        "min_new_tokens": len(frame.forced),
    }
    if config.causal:
        return settings
    settings |= {"decoder_start_token_id": config.start, "max_length": model.max_length}
    if config.forced or model.to or len({target for _, target in model.pairs}) == 1:
        settings |= dict(zip(("decoder_start_token_id", "forced_bos_token_id"), frame.forced, strict=False))
    return settings


def _tokenizer_languages(model: Exported, config: dict[str, Any]) -> dict[str, str]:
    """The tokenizer's settings that name the languages that the model was fine-tuned on."""
    sources, targets = (sorted({pair[side] for pair in model.pairs}) for side in (0, 1))
    if model.tokenizer.source_tags:
        return {key: codes[0] for key, codes in (("src_lang", sources), ("tgt_lang", targets)) if len(codes) == 1}
    if config["model_type"] == "marian" and "arguments" in model.training:
        return {"source_lang": "+".join(sources), "target_lang": "+".join(targets)}
    return {}


def _languages(model: Exported) -> cards.Choices:
    """What asks for each language in the example: a tokenizer's language, a forced id, or words before the text."""
    config = model.tokenizer
    into: dict[str, Any] = {language: f"{words.strip()} " for language, words in config.prefixes.items()}
    for language, number in config.tags.items():
        into[language] = f"{model.source_pieces[number]} " if config.tag_place == "source" else number
    return {"from": {language: language for language in config.source_tags}, "into": into}


def _example(model: Exported, frame: Frame) -> str:
    """Python code that defines `translate`."""
    config, (source, target) = model.tokenizer, cards.direction(model)
    asked, words = _languages(model)["into"].get(target or ""), ""
    if config.causal:
        arguments = ", max_new_tokens=256"
    elif isinstance(asked, int):
        arguments = f", {'decoder_start' if config.tag_place == 'start' else 'forced_bos'}_token_id={asked}"
    else:
        arguments, words = "", asked or ""
    system = f'{{"role": "system", "content": {frame.system!r}}}, ' * bool(frame.system)
    return _EXAMPLE.format(
        language=f", src_lang={source!r}" * bool(config.source_tags),
        kind="AutoModelForCausalLM" if config.causal else "AutoModelForSeq2SeqLM",
        prompt=cards.preparing(model, words + frame.prompt),
        inputs=_TURN.format(system=system) if config.chat_template else 'tokenizer(text, return_tensors="pt")',
        arguments=arguments,
        skipped="inputs.input_ids.shape[1] " if config.causal else len(frame.forced),
        first_line='.replace("\\r", "\\n").split("\\n")[0]' * config.causal,
    )


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
