"""The README of an exported folder: a model card as Hugging Face reads them, with an example that runs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from zoo import ZooError
from zoo.exporter import Exported, Original

Choices = Mapping[str, Mapping[str, Any]]
"""Under `from` and `into`, the Python value that stands in an example for each language."""

_LICENCE = ("license", "license_name", "license_link")
_ENGLISH = re.compile(r"eng?(_.*)?")


def direction(model: Exported) -> tuple[str | None, str | None]:
    """The languages of the example: the pair that the model was last trained on, or else English and another."""
    config, asked = model.tokenizer, _arguments(model).get("pair") or ()
    newest_first = model.pairs[::-1] if _arguments(model).get("init") else model.pairs
    pairs = sorted(newest_first, key=lambda pair: "-".join(pair) not in asked)
    source, target = next((pair for pair in pairs if model.to in (None, pair[1])), (None, None))
    if config.prompted:
        return source or "en", model.to or target or "de"
    target = model.to or target or next((tag for tag in config.tags if not _ENGLISH.fullmatch(tag)), None)
    sources = sorted(config.source_tags, key=lambda tag: (tag == target, not _ENGLISH.fullmatch(tag)))
    return source or next(iter(sources), None), target


def preparing(model: Exported, prompt: str) -> str:
    """The lines of an example that give `text` plain punctuation and put it into a prompt, if the model needs that."""
    lines = ""
    if model.replacements:
        marks = ", ".join(f"{mark!a}: {plain!r}" for mark, plain in model.replacements.items())
        lines += f"\n    plain = {{{marks}}}  # Its vocabulary lacks these."
        lines += '\n    text = " ".join(text.translate(str.maketrans(plain)).split())'
    return lines + f'\n    text = {prompt!r}.replace("{{text}}", text)' * (prompt != "{text}")


def write(model: Exported, folder: Path, example: str, choices: Choices) -> None:
    """Write the card and the original's licence files. `example` is code that translates in `direction(model)`."""
    original = None
    with suppress(ZooError):  # The card can do without it.
        original = model.original()
    languages = "".join(
        f" {word} {_code(language)}" for word, language in zip(choices, direction(model), strict=True) if language
    )
    parts = [
        f"---\n{yaml.safe_dump(_header(model, original), sort_keys=False)}---",
        f"# {_code(Path(model.name).resolve().name)}",
        _history(model, original),
        "## Use",
        f"Run this in the model's folder. It translates one sentence{languages}.",
        f"```python\n{example}```",
    ]
    for word, values in choices.items():
        if len(values) > 1:
            rows = (f"- {_code(language)}: {_code(repr(value))}" for language, value in sorted(values.items()))
            parts += [f"To translate {word} another language, put its value in place of that one's:", "\n".join(rows)]
    (folder / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    for name, content in original.files.items() if original else ():
        if name.startswith("LICENSE"):
            (folder / name).write_bytes(content)


def _header(model: Exported, original: Original | None) -> dict[str, Any]:
    """The card's metadata. Hugging Face takes only ISO 639 codes for languages, and only an id for a base model."""
    header: dict[str, Any] = {"library_name": model.format, "pipeline_tag": "translation", "tags": ["nmt-zoo"]}
    codes = {re.split("[-_]", language)[0] for pair in model.pairs for language in pair}
    if languages := sorted(code for code in codes if re.fullmatch("[a-z]{2,3}", code)):
        header["language"] = languages
    if original and "/" in original.name:
        header["base_model"] = original.name
    return header | {key: original.card[key] for key in _LICENCE if original and key in original.card}


def _history(model: Exported, original: Original | None) -> str:
    """A paragraph on where the model comes from and how it was trained. It holds none of the user's paths."""
    record, said = model.training, ["A translation model, exported by nmt-zoo."]
    if original:
        relation = "was fine-tuned from" if _arguments(model) else "has the weights of"
        said.append(f"It {relation} {_code(original.name)}, whose licence applies to it too.")
    if (pairs := _arguments(model).get("pair")) and "step" in record:
        said.append(f"These are the weights of step {record['step']:,} of training on {', '.join(map(_code, pairs))}.")
    if record.get("valid_perplexity"):
        said.append(f"Its perplexity on that run's validation text is {record['valid_perplexity']:.2f}.")
    return " ".join(said)


def _arguments(model: Exported) -> Mapping[str, Any]:
    """What `zoo train` was given, or nothing if the model was not trained here."""
    return model.training.get("arguments", {})


def _code(text: str) -> str:
    """Markdown that shows a text as it is, on one line."""
    return "`" + " ".join(text.replace("`", "'").splitlines()) + "`"
