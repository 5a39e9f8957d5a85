"""Any other sequence-to-sequence or causal model that transformers knows, which that library then runs.

Only the library's own classes are used. Code that a repository names or holds is never fetched, and never runs.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torch import Tensor

from zoo import ZooError
from zoo.importer import Checkpoint, Imported, TokenizerConfig
from zoo.plugin import Spec, option
from zoo_plugins.importers import causal, fairseq, saved

_VOCABULARIES = ("spiece.model", "sentencepiece.bpe.model", "tokenizer.model", "vocab.json", "merges.txt", "vocab.txt")


@dataclass(frozen=True)
class HostedOptions:
    config: str = option("{}", "The model's config.json.")


def installed() -> bool:
    """Whether transformers is."""
    return find_spec("transformers") is not None


def convert(checkpoint: Checkpoint) -> Imported:
    family = checkpoint.config["model_type"]
    if family == "nllb-moe":
        raise ZooError(
            f"{checkpoint.name} is NLLB's mixture of experts, which is not run here: transformers 5.27 gives every "
            "token to the first two experts, whichever its router chose. Choose facebook/nllb-200-3.3B."
        )
    if not installed():
        raise ZooError(
            f"{checkpoint.name} is a '{family}' model, which needs transformers: pip install 'nmt-zoo[transformers]'"
        )
    from zoo_plugins.architectures import hosted

    try:
        config, _ = hosted.classes(checkpoint.config)
    except hosted.Unsupported as error:
        raise ZooError(f"{checkpoint.name} is a '{family}' model: {error}. Choose another model.") from error
    content = tokenizer_json(checkpoint)
    size = config.get_text_config(decoder=True).vocab_size
    tokenizer = (_seq2seq if config.is_encoder_decoder else causal.tokenizer)(checkpoint, content, size)
    name = "Seq2Seq" if config.is_encoder_decoder else "Causal"
    return Imported(
        architecture=Spec(
            name="transformers", summary="", options=HostedOptions, implementation=f"{hosted.__name__}:{name}"
        ),
        options={"config": json.dumps(checkpoint.config)},
        weights=_Weights(checkpoint),
        tokenizer=tokenizer,
        files={saved.JSON: content},
        max_length=min(hosted.max_length(config) or causal.MAX_LENGTH, causal.MAX_LENGTH if tokenizer.causal else 512),
        length_ratio=causal.LENGTH_RATIO if tokenizer.causal else 2.0,
    )


def tokenizer_json(checkpoint: Checkpoint) -> bytes:
    """The checkpoint's `tokenizer.json`, which transformers makes of its other files if it has none."""
    if checkpoint.has(saved.JSON):
        return checkpoint.read(saved.JSON)
    from transformers import AutoTokenizer

    with TemporaryDirectory() as folder:
        files = [file for file in _VOCABULARIES if checkpoint.has(file)]
        for file in ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", *files):
            if checkpoint.has(file):
                (Path(folder) / file).write_bytes(checkpoint.read(file))
        made = None
        with suppress(Exception):  # Some families' tokenizers need other files or libraries.
            made = AutoTokenizer.from_pretrained(folder, trust_remote_code=False) if files else None
    if (backend := getattr(made, "backend_tokenizer", None)) is None:
        raise ZooError(f"{checkpoint.name} has no {saved.JSON}, and none can be made of its files. Choose another.")
    return backend.to_str().encode()


def _seq2seq(checkpoint: Checkpoint, content: bytes, size: int) -> TokenizerConfig:
    described, asked = json.loads(content), saved.generation(checkpoint)
    ids, (before, after) = saved.vocabulary(described), saved.around(described)
    end, *others = asked["eos_token_id"] if isinstance(asked["eos_token_id"], list) else [asked["eos_token_id"]]
    start = asked.get("decoder_start_token_id")
    unknown = ids.get(saved.content(saved.settings(checkpoint).get("unk_token", "<unk>")), int(end))
    config = TokenizerConfig(
        size=size,
        source_file=saved.JSON,
        target_file=saved.JSON,
        pad=asked.get("pad_token_id") or 0,
        unknown=unknown,
        start=asked["bos_token_id"] if start is None else start,
        end=end,
        other_ends=others,
        source_end=end in after,
        tags_reach_decoder=False,
    )
    if tags := fairseq.language_tags({token["content"]: token["id"] for token in described["added_tokens"]}):
        return replace(config, tags=tags, source_tags=tags, tag_place="after-start")
    first = asked.get("forced_bos_token_id")
    return replace(config, opening=before, forced=[] if first is None else [first])


class _Weights(Mapping[str, Tensor]):
    """The tensors as transformers names and arranges them. They are downloaded and read when the first is asked for."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    def __getitem__(self, name: str) -> Tensor:
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded)

    def __len__(self) -> int:
        return len(self._loaded)

    @cached_property
    def _loaded(self) -> dict[str, Any]:
        from zoo_plugins.architectures import hosted

        return hosted.arranged(self._checkpoint.config, self._checkpoint.tensors())
