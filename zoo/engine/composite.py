"""Architectures that wrap other models, so that a search can run those too."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.language_model import LanguageModel


class Composite(Architecture):
    """An architecture that steps other models. It has their shortest length limit, and decodes step by step."""

    def __init__(self, generator: nn.Module, parts: Sequence[Architecture | LanguageModel]) -> None:
        super().__init__(None, 0)
        self.generator: Any = generator
        self.max_length = min((part.max_length for part in parts if part.max_length), default=None)
        self.takes_padding = all(getattr(part, "takes_padding", isinstance(part, Architecture)) for part in parts)
        """False where the source is a language model's prompt, every token of which is read."""
        vars(self)["replayable"] = all(part.replayable for part in parts)

    def decode(self, target: Tensor, memory: Any) -> Tensor:
        state, rows = self.start(memory, 1, target.shape[1]), []
        for position, tokens in zip(torch.arange(target.shape[1], device=target.device), target.T, strict=True):
            features, state = self.step(tokens[:, None], position, memory, state)
            rows.append(features)
        return torch.cat(rows, 1)


class Continuation(Composite):
    """A language model whose source is a prompt: the start token, then the same number of tokens in every row."""

    def __init__(self, lm: LanguageModel) -> None:
        super().__init__(lm.generator, [lm])
        self.lm = lm

    def encode(self, source: Source) -> Tensor:
        return source.tokens

    def start(self, memory: Tensor, beams: int, capacity: int) -> Any:
        """The state after all of the prompt but its last token."""
        prompt = memory.T[..., None].expand(-1, -1, beams).contiguous()  # [length, batch, beams]
        state = self.lm.start(prompt[0], len(prompt) - 1 + capacity)
        for position, tokens in zip(torch.arange(len(prompt) - 1, device=memory.device), prompt, strict=False):
            _, state = self.lm.step(tokens, position, state)
        return state

    def step(self, tokens: Tensor, position: Tensor, memory: Tensor, state: Any) -> tuple[Tensor, Any]:
        tokens = torch.where(position == 0, memory[:, -1:], tokens)  # In place of the search's start token.
        return self.lm.step(tokens, position + (memory.shape[1] - 1), state)
