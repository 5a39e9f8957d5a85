"""Every built-in architecture passes the conformance kit, under each of its options."""

import pytest

import tiny
from zoo.testing import ArchitectureConformance

VARIANTS = [
    ("transformer", {}),
    ("transformer", {"positions": "learned", "norm": "post", "activation": "gelu", "tied": False, "max_positions": 16}),
    (
        "transformer",
        {"positions": "rotary", "activation": "swish", "decoder_layers": 2, "generator_bias": True}
        | {"attention_dropout": 0.1},
    ),
    ("transformer-ssru", {"decoder_layers": 2}),
    ("transformer-ssru", {"tied": False, "attention_dropout": 0.1}),
    ("rnn-attention", {}),
    ("rnn-attention", {"cell": "gru", "score": "dot"}),
    ("rnn-attention", {"score": "cosine", "input_feeding": False}),
    ("rnn-attention", {"cell": "gru", "attention": False}),
    ("additive-attention", {}),
    ("additive-attention", {"cell": "lstm"}),
    ("convs2s", {}),
    ("convs2s", {"kernel": 5, "layers": 1}),
    ("t5", {}),
    ("t5", {"gated": True, "activation": "gelu", "tied": False, "head_size": 8, "buckets": 4, "max_distance": 3}),
    ("decoder-only", {"attention_bias": "all", "head_norm": True, "rotary_scaling": "yarn", "rotary_factor": 2}),
]


class TestBuiltIn(ArchitectureConformance):
    @pytest.fixture(autouse=True, params=VARIANTS, ids=lambda variant: "-".join([variant[0], *variant[1]]))
    def variant(self, request):
        self.name, options = request.param
        self.options = {**tiny.SIZES[self.name], **options}
