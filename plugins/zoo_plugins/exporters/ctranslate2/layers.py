"""The architectures `transformer` and `t5` as CTranslate2's `TransformerSpec`, which joins projections as they do."""

from typing import Any

import numpy as np
import torch
from ctranslate2 import specs
from torch import Tensor, nn

from zoo_plugins.architectures import T5Options, TransformerOptions

_ACTIVATIONS = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU, "swish": specs.Activation.SWISH}


def transformer(network: Any, options: TransformerOptions, positions: int) -> Any:
    """The specification of a `transformer`, without vocabularies. Sinusoids are stored for this many positions."""
    shape: dict[str, Any] = {
        "pre_norm": options.norm == "pre",
        "activation": _ACTIVATIONS[options.activation],
        "layernorm_embedding": options.embedding_norm,
    }
    if options.positions == "rotary":
        shape |= {"rotary_dim": 0, "rotary_interleave": False}  # 0 turns all of a head's channels.
    spec = _stacks(network, options.heads, network.source_embedding, network.target_embedding, shape)
    spec.config.layer_norm_epsilon = network.encoder[0].feed_forward.norm.eps
    places = options.first_position + torch.arange(
        options.max_positions if options.positions == "learned" else positions
    )
    for stack, marks, norm in (
        (spec.encoder, network.position_embedding, network.source_norm),
        (spec.decoder, network.target_positions or network.position_embedding, network.target_norm),
    ):
        if options.positions != "rotary":
            stack.position_encodings.encodings = _array(marks(torch.zeros(len(places), options.width), places))
        if options.embedding_norm:
            _norm(stack.layernorm_embedding, norm)
    for theirs, ours in _layers(spec, network):
        _linear(theirs.ffn.linear_0, ours.feed_forward.sublayer[0])
        _linear(theirs.ffn.linear_1, ours.feed_forward.sublayer[2])
    return spec


def t5(network: Any, options: T5Options) -> Any:
    """The specification of a `t5`, without vocabularies."""
    activation = specs.Activation.GELUTanh if options.activation == "gelu" else specs.Activation.RELU
    shape = {"activation": activation, "relative_attention_bias": True, "ffn_glu": options.gated, "rms_norm": True}
    spec = _stacks(network, options.heads, network.embedding, network.embedding, shape)
    spec.config.layer_norm_epsilon = options.epsilon
    scale = (options.inner // options.heads) ** -0.5
    for stack, bias in ((spec.encoder, network.encoder_bias), (spec.decoder, network.decoder_bias)):
        for layer in stack.layer:
            layer.self_attention.relative_attention_bias = _array(bias.table(torch.arange(options.buckets)))
            layer.self_attention.relative_attention_max_distance = np.int32(options.max_distance)
            layer.self_attention.queries_scale = scale
    for layer in spec.decoder.layer:
        layer.attention.queries_scale = scale
    for theirs, ours in _layers(spec, network):
        feed_forward = ours.feed_forward.sublayer
        theirs.ffn.linear_0.weight, *gated = map(_array, feed_forward.input.weight.split(options.feed_forward))
        if gated:
            theirs.ffn.linear_0_noact.weight = gated[0]
        _linear(theirs.ffn.linear_1, feed_forward.output)
    return spec


def _stacks(network: Any, heads: int, source: Any, target: Any, shape: dict[str, Any]) -> Any:
    """A specification with what both architectures have alike: embeddings, attention, norms and the generator."""
    encoder = specs.TransformerEncoderSpec(len(network.encoder), heads, **shape)
    decoder = specs.TransformerDecoderSpec(len(network.decoder), heads, **shape)
    spec = specs.TransformerSpec(encoder, decoder)
    encoder.embeddings[0].weight, encoder.scale_embeddings = _array(source.weight), source.scale != 1
    decoder.embeddings.weight, decoder.scale_embeddings = _array(target.weight), target.scale != 1
    _linear(decoder.projection, network.generator.projection)
    if encoder.pre_norm:
        _norm(encoder.layer_norm, network.encoder_norm)
        _norm(decoder.layer_norm, network.decoder_norm)
    for theirs, ours in _layers(spec, network):
        _attention(theirs.self_attention, ours.self_attention, "query_key_value", "output")
        _norm(theirs.ffn.layer_norm, ours.feed_forward.norm)
    for theirs, ours in zip(decoder.layer, network.decoder, strict=True):
        _attention(theirs.attention, ours.source_attention, "query", "key_value", "output")
    return spec


def _layers(spec: Any, network: Any) -> list[tuple[Any, Any]]:
    """Each layer of the specification with the network's, in both stacks."""
    return list(zip(spec.encoder.layer + spec.decoder.layer, [*network.encoder, *network.decoder], strict=True))


def _attention(spec: Any, residual: Any, *projections: str) -> None:
    _norm(spec.layer_norm, residual.norm)
    for linear, name in zip(spec.linear, projections, strict=True):
        _linear(linear, getattr(residual.sublayer, name))


def _linear(spec: Any, linear: nn.Linear) -> None:
    spec.weight = _array(linear.weight)
    if linear.bias is not None:
        spec.bias = _array(linear.bias)


def _norm(spec: Any, norm: Any) -> None:
    spec.gamma = _array(norm.weight)
    if isinstance(norm, nn.LayerNorm):
        spec.beta = _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()
