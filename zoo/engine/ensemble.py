"""Architectures made of other models, which every search runs as it runs any other.

ensemble         log p(token) = log mean_i p_i(token)
shallow fusion   score(token) = log p(token) + weight × log p_lm(token)        (Gulcehre et al. 2015)
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zoo.architecture import Architecture, Source
from zoo.language_model import LanguageModel

FLOOR = -1000.0
"""What stands for the logarithm of 0, so that a sentence can always end and every score is a number."""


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


class Member(NamedTuple):
    network: Architecture
    read: Callable[[Source], Source] = lambda source: source
    """Its own version of the source, which may have another tag or prefix."""


class Ensemble(Composite):
    """The mean of its members' probabilities. Its features are their logarithms: [batch, beams, vocabulary]."""

    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__(nn.Identity(), [member.network for member in members])
        self.members = members

    def encode(self, source: Source) -> list[Any]:
        return [network.encode(read(source)) for network, read in self.members]

    def start(self, memory: list[Any], beams: int, capacity: int) -> list[Any]:
        return [
            member.network.start(encoded, beams, capacity) for member, encoded in zip(self.members, memory, strict=True)
        ]

    def step(self, tokens: Tensor, position: Tensor, memory: list[Any], state: list[Any]) -> tuple[Tensor, list[Any]]:
        return stepped(self, tokens, position, memory, state)[1:]

    def combine(self, logits: list[Tensor]) -> Tensor:
        total = logits[0].softmax(-1, dtype=torch.float32)
        for other in logits[1:]:
            total += other.softmax(-1, dtype=torch.float32)
        return total.div_(len(logits)).clamp_(min=1e-37).log_()


class Fusion(Ensemble):
    """A translation model's log-probabilities, plus `weight` times a language model's.

    The sums are not a distribution, and a search must get them as they are, through a softmax. So what they lack of 1
    goes to `spare`, a token that is never allowed. With a weight above 0 a score only falls, as beam search assumes.
    """

    def __init__(self, network: Architecture, lm: LanguageModel, weight: float, start: int, spare: int) -> None:
        def no_prompt(source: Source) -> Source:
            return Source(torch.full_like(source.tokens[:, :1], start), source.padding[:, :1])

        super().__init__([Member(network), Member(Continuation(lm), no_prompt)])
        self.weight, self.spare, self.takes_padding = weight, spare, True

    def combine(self, logits: list[Tensor]) -> Tensor:
        scores, fluency = (part.log_softmax(-1, dtype=torch.float32) for part in logits)
        scores.add_(fluency.clamp_(min=FLOOR), alpha=self.weight)
        scores[..., self.spare] = FLOOR
        scores[..., self.spare] = (1 - scores.exp().sum(-1)).clamp_(min=1e-37).log_()
        return scores


def stepped(
    network: Architecture, tokens: Tensor, position: Tensor, memory: Any, state: Any
) -> tuple[Tensor, Tensor, Any]:
    """One step of a network: its features, or those of an ensemble's first member, its logits, and its next state."""
    if not isinstance(network, Ensemble):
        features, state = network.step(tokens, position, memory, state)
        return features, network.generator(features), state
    parts = zip(network.members, memory, state, strict=True)
    steps = [stepped(member.network, tokens, position, encoded, before) for member, encoded, before in parts]
    return steps[0][0], network.combine([logits for _, logits, _ in steps]), [after for *_, after in steps]


def averaged(members: Sequence[Member]) -> Architecture:
    """The first member must read the source as it is."""
    return Ensemble(members) if len(members) > 1 else members[0].network


def mean_probability(log_probs: Sequence[Tensor]) -> Tensor:
    """The logarithm of the members' mean probability, from their log-probabilities."""
    return (torch.stack(list(log_probs)).logsumexp(0) - math.log(len(log_probs))).clamp(min=FLOOR)
