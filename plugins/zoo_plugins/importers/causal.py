"""The tokenizer of a language model that translates by continuing a prompt."""

import json

from zoo.importer import Checkpoint, TokenizerConfig
from zoo_plugins.importers import saved

MAX_LENGTH = 1024
LENGTH_RATIO = 4.0  # A vocabulary that was made for English spells other scripts byte by byte.

# Hy-MT2's published prompt. Its files do not tell it from the Hunyuan models that it was trained from.
_HY_MT = (
    "Translate the following text into {target_language}. "
    "Note that you should only output the translated result without any additional explanation:\n\n{text}"
)
_PROMPTS = {"hunyuan_v1_dense": _HY_MT, "hy_v3": _HY_MT}


def tokenizer(checkpoint: Checkpoint, content: bytes, size: int) -> TokenizerConfig:
    """The configuration of a checkpoint's `tokenizer.json`, which is `content`, for a model of `size` ids."""
    described, settings = json.loads(content), saved.settings(checkpoint)
    ids = saved.vocabulary(described)
    tokens = {k: saved.content(token) for k, token in settings.items() if k.endswith("_token") and token is not True}
    template = _chat_template(checkpoint, settings.get("chat_template"))
    listed = saved.generation(checkpoint).get("eos_token_id")
    ends = [ids.get(tokens.get("eos_token", "")), *(listed if isinstance(listed, list) else [listed])]
    if "<end_of_turn>" in (template or ""):  # Some of Gemma's settings leave it out.
        ends.append(ids.get("<end_of_turn>"))
    if not (known := list(dict.fromkeys(number for number in ends if number is not None))):
        raise ValueError("it names no token that ends a text")
    # A model in conversation closes its turn with the end that its template writes.
    names = {number: name for name, number in ids.items()}
    end = next((number for number in known if names.get(number, "\0") in (template or "")), known[0])
    # Nothing is started or padded with a token here, and bytes leave nothing unknown. Any idle ids will do.
    # Gemma 3's tokenizer has one more than its text models.
    special = [token["id"] for token in described["added_tokens"] if token["special"] and token["id"] < size]
    idle = [*(n for n in reversed(special) if n not in known and names[n] not in (template or "")), end]
    unknown = idle[0] if (said := ids.get(tokens.get("unk_token", ""), end)) in known else said
    start = next((number for number in idle if number != unknown), end)
    return TokenizerConfig(
        size=size,
        source_file=saved.JSON,
        target_file=saved.JSON,
        pad=unknown,
        unknown=unknown,
        start=start,
        end=end,
        other_ends=[number for number in known if number != end],
        opening=[] if template else saved.around(described)[0],
        source_end=False,
        tags_reach_decoder=False,
        causal=True,
        prompt=_PROMPTS.get(checkpoint.config["model_type"]) if template else None,
        chat_template=template,
        chat_tokens=tokens if template else {},
    )


def _chat_template(checkpoint: Checkpoint, given: str | list[dict[str, str]] | None) -> str | None:
    """The template from its own file, or else as the tokenizer's settings have it: alone, or in a list with names."""
    if checkpoint.has("chat_template.jinja"):
        return checkpoint.read("chat_template.jinja").decode()
    if isinstance(given, list):
        return {entry["name"]: entry["template"] for entry in given}["default"]
    return given or saved.optional(checkpoint, "chat_template.json").get("chat_template")
