"""A Transformer with random weights in CTranslate2, with the sizes and the vocabulary of one of the zoo's."""

import numpy as np
import pytest
from torch import get_num_threads


def build(model, folder, device, precision):
    """A function that translates lines in one batch, from text to text, taking exactly `length` steps."""
    ctranslate2, tokenizer = pytest.importorskip("ctranslate2"), model.tokenizer
    spec = _spec(ctranslate2.specs.TransformerSpec, model.options, tokenizer.pieces)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    translator = ctranslate2.Translator(str(folder), device, compute_type=precision, intra_threads=get_num_threads())
    ids = {piece: number for number, piece in enumerate(tokenizer.pieces)}

    def translate(lines, beams, length):
        sources = [[tokenizer.pieces[number] for number in row] for row in tokenizer.encode_source(lines)]
        lengths = {"min_decoding_length": length, "max_decoding_length": length}
        found = [result.hypotheses[0] for result in translator.translate_batch(sources, beam_size=beams, **lengths)]
        assert {len(pieces) for pieces in found} == {length}
        return [tokenizer.decode([ids[piece] for piece in pieces]) for pieces in found]

    try:
        translate(["a"], 1, 2)
    except RuntimeError as error:
        if "cannot be loaded" not in str(error):  # It may want another version of CUDA than PyTorch brought.
            raise
        pytest.skip(f"CTranslate2 cannot run here: {error}")
    return translate


def _spec(transformer, options, pieces):
    rng, width, inner = np.random.default_rng(0), options.width, options.feed_forward

    def matrix(rows, columns):
        return rng.standard_normal((rows, columns), np.float32) * columns**-0.5

    def fill(owner, linears=(), shapes=()):
        owner.layer_norm.gamma, owner.layer_norm.beta = np.ones(width, np.float32), np.zeros(width, np.float32)
        for linear, (rows, columns) in zip(linears, shapes, strict=True):
            linear.weight, linear.bias = matrix(rows, columns), np.zeros(rows, np.float32)

    spec = transformer.from_config(options.layers, options.heads)
    encoder, decoder = spec.encoder, spec.decoder
    encoder.embeddings[0].weight = decoder.embeddings.weight = decoder.projection.weight = matrix(len(pieces), width)
    for stack in (encoder, decoder):
        fill(stack)
        for layer in stack.layer:
            fill(layer.self_attention, layer.self_attention.linear, [(3 * width, width), (width, width)])
            fill(layer.ffn, [layer.ffn.linear_0, layer.ffn.linear_1], [(inner, width), (width, inner)])
    for layer in decoder.layer:
        fill(layer.attention, layer.attention.linear, [(width, width), (2 * width, width), (width, width)])
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    return spec
