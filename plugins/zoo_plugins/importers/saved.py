"""What the files say that transformers saves beside a model: its tokenizer's tokens, and how it generates."""

import re
from typing import Any

from sentencepiece import SentencePieceProcessor

from zoo import ZooError
from zoo.importer import Checkpoint

JSON = "tokenizer.json"


def optional(checkpoint: Checkpoint, file: str) -> dict[str, Any]:
    """A JSON file's object, or an empty one if the model has no such file."""
    return checkpoint.json(file) if checkpoint.has(file) else {}


def settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """The tokenizer's settings, with the names of its special tokens. Those that are false or empty are left out."""
    given = optional(checkpoint, "tokenizer_config.json")
    return optional(checkpoint, "special_tokens_map.json") | {key: value for key, value in given.items() if value}


def generation(checkpoint: Checkpoint) -> dict[str, Any]:
    """The model's configuration with that of its part for text, overruled by that of its generation."""
    given = optional(checkpoint, "generation_config.json")
    layers = checkpoint.config.get("text_config") or {}, checkpoint.config, given
    return {key: value for layer in layers for key, value in layer.items() if value is not None}


def content(token: str | dict[str, Any]) -> str:
    """A token's text, which the files give bare or in an object."""
    return token if isinstance(token, str) else token["content"]


def added(checkpoint: Checkpoint) -> dict[str, int]:
    """The id of each token that the small files say was added to the tokenizer."""
    decoder = optional(checkpoint, "tokenizer_config.json").get("added_tokens_decoder", {})
    return optional(checkpoint, "added_tokens.json") | {content(token): int(n) for n, token in decoder.items()}


def vocabulary(tokenizer: dict[str, Any]) -> dict[str, int]:
    """The id of each piece and added token of a `tokenizer.json`."""
    pieces = tokenizer["model"]["vocab"]
    ids = pieces if isinstance(pieces, dict) else {piece: number for number, (piece, _) in enumerate(pieces)}
    return ids | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}


def sentencepiece(file: str, model: bytes) -> list[str]:
    """The pieces of a SentencePiece model, in the order of their ids."""
    processor = SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
    except (RuntimeError, OSError) as error:
        raise ValueError(f"{file} is not a SentencePiece model") from error
    return processor.id_to_piece(list(range(len(processor))))


def sentencepiece_unless_added(checkpoint: Checkpoint, file: str, usual: re.Pattern[str]) -> tuple[str, bytes]:
    """The name and bytes of the SentencePiece `file`, or of `tokenizer.json` if any but `usual` tokens were added."""
    if words := [token for token in added(checkpoint) if not usual.fullmatch(token)]:
        if not checkpoint.has(JSON):
            raise ZooError(
                f"{checkpoint.name} has tokens that were added to its tokenizer, such as {words[0]!r}, and "
                f"SentencePiece would not find them in a text. Save its tokenizer again, to get a {JSON}."
            )
        file = JSON
    return file, checkpoint.read(file)


def around(tokenizer: dict[str, Any]) -> tuple[list[int], list[int]]:
    """The ids that a `tokenizer.json` puts before every text, and after it."""
    outer = tokenizer.get("post_processor") or {}
    for step in outer.get("processors", [outer]):
        if "cls" in step:
            return [step["cls"][1]], [step["sep"][1]]
        if "single" in step:
            sides: tuple[list[int], list[int]] = [], []
            text = next(place for place, item in enumerate(step["single"]) if "Sequence" in item)
            for place, item in enumerate(step["single"]):
                if place != text:
                    sides[place > text].extend(step["special_tokens"][item["SpecialToken"]["id"]]["ids"])
            return sides
    return [], []
