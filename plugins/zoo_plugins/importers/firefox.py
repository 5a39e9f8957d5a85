"""A folder of Firefox's model files, onto the architecture `transformer-ssru`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from torch import Tensor

from zoo.importer import Checkpoint, Imported, TokenizerConfig
from zoo_plugins.architectures import TransformerSsruOptions
from zoo_plugins.firefox import binary, config, folder, layout

_LONGEST_SOURCE, _LENGTH_RATIO = 128, 3.0  # Firefox's limit, and Marian's.
_LARGEST_SMALL_FILE = 32 << 20
_RESERVED = re.compile(r"__\w+__")  # Mozilla's special tokens, such as __source__.


def convert(checkpoint: Checkpoint) -> Imported:
    model = binary.ModelFile(checkpoint.path(folder.model_file(checkpoint.config["files"])))
    options = TransformerSsruOptions(**config.parse(model.config), tied="Wemb" in model.items)
    tokenizer, files = _tokenizer(checkpoint, _rows(model, options))
    metadata = _metadata(checkpoint)
    pair = folder.pair(metadata, model.path.name)
    return Imported(
        architecture="transformer-ssru",
        options=asdict(options),
        weights=_Weights(model, options, tokenizer.size, cache(lambda: folder.verify(metadata, model.content))),
        tokenizer=tokenizer,
        files=files,
        pairs=[pair] if pair else [],
        max_length=_LONGEST_SOURCE,
        length_ratio=_LENGTH_RATIO,
        quantized=model.quantized,
    )


def _rows(model: binary.ModelFile, options: TransformerSsruOptions) -> tuple[int, int]:
    """The rows of the source's embedding and the target's, once the file is seen to hold just this network."""
    shapes = {name: item.shape for name, item in model.items.items() if not name.endswith("_QuantMultA")}
    if options.layers + (options.decoder_layers or 0) > len(shapes):
        raise ValueError("its configuration has more layers than it has tensors")
    rows = {name: (shapes.get(name) or (0,))[0] for name in layout.embeddings(options.tied).values()}
    source, target = [*rows.values()] * (2 if options.tied else 1)
    expected = {name: place.shape for place in layout.layers(options).values() for name in place.items}
    expected |= {name: (count, options.width) for name, count in rows.items()} | {layout.GENERATOR_BIAS: (1, target)}
    for name in sorted(shapes.keys() | expected.keys()):
        if shapes.get(name) != expected.get(name):
            fault = "does not fit its configuration" if name in shapes else "is missing"
            raise ValueError(f"its tensor {name!r} {fault}")
    return source, target


def _tokenizer(checkpoint: Checkpoint, rows: tuple[int, int]) -> tuple[TokenizerConfig, dict[str, bytes]]:
    """The tokenizer and its files. There is no start token and none for padding, so the end stands in for both."""
    names = folder.vocabulary_files(checkpoint.config["files"])
    vocabulary = cache(partial(_vocabulary, checkpoint))
    (source, special), (target, target_special) = map(vocabulary, names, rows)
    if special != target_special:
        raise ValueError("its two vocabularies give </s> or <unk> different ids")
    files = {"vocab.spm": source} if source == target else {"source.spm": source, "target.spm": target}
    end, unknown = special
    tokenizer = TokenizerConfig(
        size=max(rows), source_file=min(files), target_file=max(files), pad=end, start=end, end=end, unknown=unknown
    )
    return tokenizer, files


def _vocabulary(checkpoint: Checkpoint, name: str, rows: int) -> tuple[bytes, tuple[int, int]]:
    """The SentencePiece model for an embedding of this many rows, and the ids of </s> and <unk>."""
    try:
        model = ModelProto.FromString(_read(checkpoint, name))
    except DecodeError as error:
        raise ValueError(f"{name} is damaged, or is not a SentencePiece model") from error
    if not model.HasField("normalizer_spec"):  # It comes last, and a file that is cut between fields still parses.
        raise ValueError(f"{name} is cut short")
    if not 0 <= rows - len(model.pieces) < 8:  # The engines round a vocabulary up to a multiple of 8.
        raise ValueError(f"{name} has {len(model.pieces):,} pieces and the model {rows:,}, so it is another model's")
    for piece in model.pieces:
        if piece.type == piece.USER_DEFINED and _RESERVED.fullmatch(piece.piece):
            piece.type = piece.UNUSED  # A text that spells one is then cut into ordinary pieces.
    return model.SerializeToString(), (model.trainer_spec.eos_id, model.trainer_spec.unk_id)


def _metadata(checkpoint: Checkpoint) -> dict[str, Any]:
    if not checkpoint.has(folder.METADATA):
        return {}
    if checkpoint.path(folder.METADATA).stat().st_size > _LARGEST_SMALL_FILE:
        raise ValueError(f"{folder.METADATA} has more than 32 MB")
    if not isinstance(metadata := checkpoint.json(folder.METADATA), dict):
        raise ValueError(f"{folder.METADATA} is not a JSON object")
    return metadata


def _read(checkpoint: Checkpoint, name: str) -> bytes:
    with binary.opened(checkpoint.path(name)) as file:
        if len(content := file.read(_LARGEST_SMALL_FILE + 1)) > _LARGEST_SMALL_FILE:
            raise ValueError(f"{name} has more than 32 MB")
    return content


class _Weights(Mapping[str, Tensor]):
    """The network's tensors. Each is turned into float32 only when it is asked for, after `verify` has passed."""

    def __init__(
        self, model: binary.ModelFile, options: TransformerSsruOptions, size: int, verify: Callable[[], None]
    ) -> None:
        def layer(place: layout.Place) -> np.ndarray:
            return place.join([model.tensor(name) for name in place.items])

        def embedding(name: str) -> np.ndarray:  # One side may have fewer ids than the other.
            rows = model.tensor(name)
            return rows if len(rows) == size else np.pad(rows, [(0, size - len(rows)), (0, 0)])

        def bias() -> np.ndarray:
            (row,) = model.tensor(layout.GENERATOR_BIAS)
            return np.pad(row, (0, size - len(row)), constant_values=layout.BANNED)

        self._verify = verify
        self._readers: dict[str, Callable[[], np.ndarray]] = {"generator.projection.bias": bias}
        self._readers |= {name: partial(layer, place) for name, place in layout.layers(options).items()}
        self._readers |= {name: partial(embedding, item) for name, item in layout.embeddings(options.tied).items()}

    def __getitem__(self, name: str) -> Tensor:
        self._verify()
        return torch.from_numpy(self._readers[name]())

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)
