"""Where each tensor of a `transformer-ssru` is in a model file."""

from dataclasses import dataclass

import numpy as np

from zoo_plugins.architectures import TransformerSsruOptions

GENERATOR_BIAS = "decoder_ff_logit_out_b"
BANNED = -30.0
"""What is added to the bias of an id that is never to be written. More would swamp label smoothing in fine-tuning."""


@dataclass(frozen=True)
class Place:
    """The items that one of the network's tensors is made of. It has their outputs, one after another."""

    items: tuple[str, ...]
    shape: tuple[int, int]
    """Each item's: [inputs, outputs] for a matrix, and [1, outputs] for a vector."""

    @property
    def is_matrix(self) -> bool:
        return self.shape[0] > 1

    def join(self, parts: list[np.ndarray]) -> np.ndarray:
        """The network's tensor, from the items' values."""
        return np.concatenate([part.T if self.is_matrix else part[0] for part in parts])

    def split(self, tensor: np.ndarray) -> dict[str, np.ndarray]:
        """Each item's values, from the network's tensor."""
        parts = np.split(tensor, len(self.items))
        return {item: part.T.reshape(self.shape) for item, part in zip(self.items, parts, strict=True)}


def embeddings(tied: bool) -> dict[str, str]:
    """The item of each embedding, by its name in the network. The last is the generator's matrix too."""
    if tied:
        return {"source_embedding.weight": "Wemb"}
    return {"source_embedding.weight": "encoder_Wemb", "target_embedding.weight": "decoder_Wemb"}


def layers(options: TransformerSsruOptions) -> dict[str, Place]:
    """The place of each tensor of the encoder's and the decoder's layers, by its name in the network."""
    places, width, inner = dict[str, Place](), options.width, options.feed_forward

    def linear(ours: str, theirs: str, letters: str, inputs: int = width, outputs: int = width) -> None:
        places[f"{ours}.weight"] = Place(tuple(f"{theirs}_W{letter}" for letter in letters), (inputs, outputs))
        places[f"{ours}.bias"] = Place(tuple(f"{theirs}_b{letter}" for letter in letters), (1, outputs))

    def norm(ours: str, theirs: str) -> None:
        places[f"{ours}.norm.weight"] = Place((f"{theirs}_ln_scale",), (1, width))
        places[f"{ours}.norm.bias"] = Place((f"{theirs}_ln_bias",), (1, width))

    def attention(ours: str, theirs: str, **projections: str) -> None:
        for projection, letters in (projections | {"output": "o"}).items():
            linear(f"{ours}.sublayer.{projection}", theirs, letters)
        norm(ours, f"{theirs}_Wo")

    for stack, count in (("encoder", options.layers), ("decoder", options.decoder_layers or options.layers)):
        for number in range(count):
            ours, theirs = f"{stack}.{number}", f"{stack}_l{number + 1}"
            if stack == "encoder":
                attention(f"{ours}.self_attention", f"{theirs}_self", query_key_value="qkv")
            else:
                places[f"{ours}.ssru.candidate.weight"] = Place((f"{theirs}_rnn_W",), (width, width))
                linear(f"{ours}.ssru.forget", f"{theirs}_rnn", "f")
                norm(f"{ours}.ssru", f"{theirs}_rnn_ffn")
                attention(f"{ours}.source_attention", f"{theirs}_context", query="q", key_value="kv")
            linear(f"{ours}.feed_forward.sublayer.0", f"{theirs}_ffn", "1", outputs=inner)
            linear(f"{ours}.feed_forward.sublayer.2", f"{theirs}_ffn", "2", inputs=inner)
            norm(f"{ours}.feed_forward", f"{theirs}_ffn_ffn")
    return places
