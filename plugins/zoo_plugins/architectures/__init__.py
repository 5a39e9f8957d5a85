"""The built-in architectures and their options. The defaults are the preset `tiny`, which suits a laptop."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

from zoo.plugin import Spec, hook, option


@dataclass(frozen=True, kw_only=True)
class TransformerSizes:
    layers: int = option(4, "Layers in the encoder, and in the decoder.", least=1)
    decoder_layers: int | None = option(None, "Layers in the decoder, if it is to have another number.", least=1)
    width: int = option(128, "The size of embeddings and of every layer's output.", least=2)
    heads: int = option(4, "Attention heads, which share the width.", least=1)
    feed_forward: int = option(256, "The inner size of the feed-forward layers.", least=1)
    dropout: float = option(0.1, "Dropout on embeddings and on each sublayer's output.", least=0, most=0.9)
    attention_dropout: float = option(0.0, "Dropout on attention weights.", least=0, most=0.9)

    def __post_init__(self) -> None:
        if self.width % (2 * self.heads) or self.width > 512 * self.heads:
            raise ValueError(
                f"a width of {self.width} cannot be split into {self.heads} heads of an even size up to 512."
            )


@dataclass(frozen=True, kw_only=True)
class TransformerOptions(TransformerSizes):
    activation: Literal["relu", "gelu", "swish"] = option("relu", "The feed-forward layers' activation.")
    positions: Literal["sinusoidal", "fairseq", "learned", "rotary"] = option(
        "sinusoidal", "How a token's place is encoded. fairseq's sinusoids have slightly other wavelengths."
    )
    max_positions: int = option(512, "How many positions are learned, if they are.", least=16)
    first_position: int = option(0, "The position of a sentence's first token.", least=0, most=1024)
    tied_positions: bool = option(True, "Learn one set of positions for source and target.")
    embedding_norm: bool = option(False, "Normalize the embeddings once positions are added, as BART does.")
    norm: Literal["pre", "post"] = option("pre", "Normalize each sublayer's input, or its sum with the residual.")
    tied: bool = option(True, "Use one matrix for source embeddings, target embeddings and the generator.")
    scaled: bool = option(True, "Multiply embeddings by the root of the width.")
    generator_bias: bool = option(False, "Add a bias to the logits.")


@dataclass(frozen=True, kw_only=True)
class TransformerSsruOptions(TransformerSizes):
    tied: bool = option(True, "Use one matrix for source and target embeddings. The generator is always the target's.")

    def as_transformer(self) -> TransformerOptions:
        """The options of the Transformer whose layers this model shares."""
        return TransformerOptions(**asdict(self), norm="post")


@dataclass(frozen=True, kw_only=True)
class RecurrentOptions:
    embedding: int = option(192, "The size of embeddings.", least=1)
    hidden: int = option(320, "The size of the decoder's state. Each encoder direction has half.", least=2, most=512)
    dropout: float = option(0.3, "Dropout on embeddings and between layers.", least=0, most=0.9)

    def __post_init__(self) -> None:
        if self.hidden % 2:
            raise ValueError(f"the encoder's two directions cannot share a hidden size of {self.hidden}. Make it even.")


@dataclass(frozen=True, kw_only=True)
class RnnAttentionOptions(RecurrentOptions):
    cell: Literal["lstm", "gru"] = option("lstm", "The recurrent cell.")
    score: Literal["general", "dot", "cosine"] = option("general", "How a state is compared with each source position.")
    input_feeding: bool = option(True, "Join the last attentional state to the next embedding.")
    attention: bool = option(True, "Without attention, this is plain sequence-to-sequence, and nothing is fed back.")


@dataclass(frozen=True, kw_only=True)
class AdditiveAttentionOptions(RecurrentOptions):
    cell: Literal["lstm", "gru"] = option("gru", "The recurrent cell.")
    alignment: int = option(192, "The hidden size of the network that scores source positions.", least=1, most=1024)


@dataclass(frozen=True, kw_only=True)
class ConvS2SOptions:
    layers: int = option(4, "Layers in the encoder, and in the decoder.", least=1)
    embedding: int = option(160, "The size of embeddings, in which attention works too.", least=1, most=512)
    width: int = option(160, "The channels of the convolutions.", least=1)
    kernel: int = option(3, "How many tokens a convolution spans. It is odd.", least=3)
    max_positions: int = option(256, "How many positions are learned.", least=16)
    dropout: float = option(0.2, "Dropout on embeddings and on each convolution's input.", least=0, most=0.9)

    def __post_init__(self) -> None:
        if self.kernel % 2 == 0:
            raise ValueError(f"a kernel of {self.kernel} has no middle. Make it odd.")


@dataclass(frozen=True, kw_only=True)
class T5Options:
    layers: int = option(4, "Layers in the encoder, and in the decoder.", least=1)
    decoder_layers: int | None = option(None, "Layers in the decoder, if it is to have another number.", least=1)
    width: int = option(128, "The size of embeddings and of every layer's output.", least=1)
    heads: int = option(4, "Attention heads.", least=1)
    head_size: int | None = option(None, "The size of a head, if they are not to share the width.", least=1, most=512)
    feed_forward: int = option(256, "The inner size of the feed-forward layers.", least=1)
    activation: Literal["relu", "gelu"] = option("relu", "The feed-forward layers' activation. Version 1.1 has gelu.")
    gated: bool = option(False, "Multiply the activation by a second projection, as version 1.1 does.")
    tied: bool = option(True, "Use the embeddings as the generator, which version 1.1 does not.")
    buckets: int = option(32, "How many distances between tokens are told apart.", least=4)
    max_distance: int = option(128, "Tokens further apart than this share the last bucket.", least=3, most=100_000)
    epsilon: float = option(1e-6, "Added to the mean square in each norm.", least=0)
    dropout: float = option(0.1, "Dropout on each stack's input and output, and each sublayer's.", least=0, most=0.9)

    def __post_init__(self) -> None:
        if not self.head_size and (self.width % self.heads or self.width > 512 * self.heads):
            raise ValueError(f"a width of {self.width} cannot be split into {self.heads} heads of a size up to 512.")
        if self.max_distance <= self.buckets // 2:
            raise ValueError(f"{self.buckets} buckets need a max-distance above {self.buckets // 2}.")

    @property
    def inner(self) -> int:
        """The width of all heads together."""
        return self.heads * self.head_size if self.head_size else self.width


@dataclass(frozen=True, kw_only=True)
class DecoderOnlyOptions:
    layers: int = option(6, "Layers.", least=1)
    width: int = option(128, "The size of embeddings and of every layer's output.", least=1)
    heads: int = option(4, "Heads of queries.", least=1)
    key_heads: int | None = option(None, "Heads of keys and values, if several queries are to share each.", least=1)
    head_size: int | None = option(None, "The size of a head, if they are not to share the width.", least=2, most=512)
    feed_forward: int = option(256, "The inner size of the feed-forward layers.", least=1)
    attention_bias: Literal["none", "inputs", "all"] = option("none", "Which of attention's projections add a bias.")
    feed_forward_bias: bool = option(False, "Add a bias in the feed-forward layers.")
    head_norm: bool = option(False, "Normalize each head's queries and keys, as Qwen3 does.")
    tied: bool = option(True, "Use the embeddings as the generator.")
    scaled: bool = option(True, "Multiply embeddings by the root of the width.")
    epsilon: float = option(1e-6, "Added to the mean square in each norm.", least=0)
    dropout: float = option(0.1, "Dropout on embeddings and on each sublayer's output.", least=0, most=0.9)
    max_length: int | None = option(None, "The most tokens of a source, and of a translation.", least=16)
    rotary_base: float = option(10000.0, "The longest rotary wavelength, over 2π.", least=2)
    rotary_scaling: Literal["none", "linear", "llama3", "yarn"] = option("none", "How the context was lengthened.")
    rotary_factor: float = option(1.0, "By what factor it was lengthened.", least=1)
    rotary_length: int = option(8192, "From what length.", least=1)
    rotary_slow: float = option(1.0, "Channels that turn less often within that length are slowed fully.", least=1e-6)
    rotary_fast: float = option(4.0, "Those that turn more often are not slowed.", least=1e-6)

    def __post_init__(self) -> None:
        if self.size % 2 or self.size > 512 or (not self.head_size and self.width % self.heads):
            raise ValueError(
                f"a width of {self.width} cannot be split into {self.heads} heads of an even size up to 512."
            )
        if self.heads % (self.key_heads or 1):
            raise ValueError(f"{self.heads} heads cannot share {self.key_heads} heads of keys evenly.")
        if self.rotary_slow >= self.rotary_fast:
            raise ValueError("rotary-slow must be less than rotary-fast.")

    @property
    def size(self) -> int:
        """The size of each head."""
        return self.head_size or self.width // self.heads


_TRANSFORMER_PRESETS: dict[str, dict[str, float]] = {
    "base": {"layers": 6, "width": 512, "heads": 8, "feed_forward": 2048},
    "big": {"layers": 6, "width": 1024, "heads": 16, "feed_forward": 4096, "dropout": 0.3},
}
_RECURRENT_PRESETS = {
    "base": {"embedding": 256, "hidden": 512, "dropout": 0.2},
    "big": {"embedding": 512, "hidden": 512, "dropout": 0.2},
}


@hook
def zoo_architectures() -> Iterator[Spec]:
    yield Spec(
        name="transformer",
        summary="Multi-head attention and nothing recurrent (Vaswani et al. 2017).",
        options=TransformerOptions,
        presets=_TRANSFORMER_PRESETS,
        implementation="zoo_plugins.architectures.transformer:Transformer",
    )
    yield Spec(
        name="transformer-ssru",
        summary="A Transformer whose decoder is a light recurrent unit, as in Firefox (Kim et al. 2019).",
        options=TransformerSsruOptions,
        presets=_TRANSFORMER_PRESETS,
        implementation="zoo_plugins.architectures.transformer_ssru:TransformerSsru",
    )
    yield Spec(
        name="rnn-attention",
        summary="An LSTM with dot-product attention and input feeding (Luong et al. 2015).",
        options=RnnAttentionOptions,
        presets=_RECURRENT_PRESETS,
        implementation="zoo_plugins.architectures.rnn_attention:RnnAttention",
    )
    yield Spec(
        name="additive-attention",
        summary="A GRU that learns to align and translate (Bahdanau et al. 2015).",
        options=AdditiveAttentionOptions,
        presets={name: {**sizes, "alignment": 512} for name, sizes in _RECURRENT_PRESETS.items()},
        implementation="zoo_plugins.architectures.additive_attention:AdditiveAttention",
    )
    yield Spec(
        name="convs2s",
        summary="Gated convolutions, with attention in every decoder layer (Gehring et al. 2017).",
        options=ConvS2SOptions,
        presets={
            "base": {"layers": 8, "embedding": 512, "width": 512, "max_positions": 1024},
            "big": {"layers": 15, "embedding": 512, "width": 768, "max_positions": 1024},
        },
        implementation="zoo_plugins.architectures.convs2s:ConvS2S",
    )
    yield Spec(
        name="t5",
        summary="A Transformer with a learned bias for each distance between tokens (Raffel et al. 2020).",
        options=T5Options,
        presets={
            "base": {"layers": 6, "width": 512, "heads": 8, "feed_forward": 2048},
            "big": {"layers": 12, "width": 768, "heads": 12, "feed_forward": 3072},
        },
        implementation="zoo_plugins.architectures.t5:T5",
    )
    yield Spec(
        name="decoder-only",
        summary="A Transformer with no encoder, which reads the source as a prompt (Touvron et al. 2023).",
        options=DecoderOnlyOptions,
        presets={
            "base": {"layers": 12, "width": 512, "heads": 8, "key_heads": 4, "feed_forward": 1408},
            "big": {"layers": 16, "width": 1024, "heads": 16, "key_heads": 4, "feed_forward": 2816},
        },
        implementation="zoo_plugins.architectures.decoder_only:DecoderOnly",
    )
