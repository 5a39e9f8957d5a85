"""How large each matrix's inputs get. The engines round inputs to int8 by a fixed factor, and clip what is larger.

A model folder keeps no text, so the model translates sentences that are drawn from its vocabulary.
"""

from collections import defaultdict
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Source
from zoo.exporter import Exported

_SENTENCES, _LENGTHS = 32, (2, 6, 12, 24)


@torch.inference_mode()
def largest_inputs(network: Any, model: Exported) -> dict[str, float]:
    """The largest absolute input of each linear layer, by the name of its weight."""
    largest: dict[str, float] = defaultdict(float)

    def note(name: str, _layer: nn.Module, inputs: tuple[Tensor]) -> None:
        largest[name] = max(largest[name], inputs[0].abs().max().item())

    linear = ((name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear))
    hooks = [layer.register_forward_pre_hook(partial(note, f"{name}.weight")) for name, layer in linear]
    for source in _sources(model):
        _translate(network, source, model)
    for hook in hooks:
        hook.remove()
    return largest


def _sources(model: Exported) -> list[Tensor]:
    """Batches of random pieces by Zipf's law, since SentencePiece lists the common ones first."""
    ids = torch.tensor([n for n, piece in enumerate(model.source_pieces) if piece and not piece.startswith("<")])
    chances, generator = 1 / (torch.arange(len(ids)) + 10.0), torch.Generator().manual_seed(0)
    draws = [torch.multinomial(chances.expand(_SENTENCES, -1), n, True, generator=generator) for n in _LENGTHS]
    return [nn.functional.pad(ids[drawn], (0, 1), value=model.tokenizer.end) for drawn in draws]


def _translate(network: Any, source: Tensor, model: Exported) -> None:
    """Search greedily for as many steps as the source has tokens."""
    memory, steps = network.encode(Source(source, source < 0)), source.shape[1]
    tokens, state = source.new_full((len(source), 1), model.tokenizer.start), network.start(memory, 1, steps)
    for position in torch.arange(steps):
        features, state = network.step(tokens, position, memory, state)
        tokens = network.generator(features).argmax(-1)
