"""All that a search sees of a model: the next token's log-probabilities, for a batch of sentences."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo import state
from zoo.architecture import Architecture, Source
from zoo.tokenizer import Tokenizer

_ANYTHING, _NO_END, _ONLY_TEXT, _ONLY_END = range(4)


@dataclass(frozen=True)
class Rules:
    """Which tokens may come next. A translation holds no special token, is never blank, and ends by its limit."""

    start: int
    end: int
    banned: Tensor  # [rule, vocabulary]

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device) -> "Rules":
        config = tokenizer.config
        banned = torch.zeros(4, config.size, dtype=torch.bool)
        banned[:, tokenizer.unwritable] = True
        banned[_ONLY_TEXT, tokenizer.blank] = True
        banned[_ONLY_END] = True
        banned[:, config.end] = torch.tensor([False, True, True, False])
        return cls(config.start, config.end, banned.to(device))


@dataclass(frozen=True)
class _Sentences:
    memory: Any
    limits: Tensor
    seeds: Tensor


@dataclass(frozen=True)
class _Hypotheses:
    model: Any
    history: Tensor  # [batch, beams, capacity + 1]: the start token, then what has been written.
    has_text: Tensor  # [batch, beams]


class Stepper:
    """Call `start` once. Then, for each token, call `log_probs` or `top_k` once, and `reorder` if beams change places.

    Log-probabilities are the model's own, with -inf for tokens that are not allowed. At a sentence's limit only `end`
    is allowed, so every hypothesis ends with it.
    """

    def __init__(
        self, network: Architecture, source: Source, rules: Rules, limits: list[int], seeds: list[int], n_best: int = 1
    ) -> None:
        self._network, self._rules = network, rules
        self.device = source.tokens.device
        self.end = rules.end
        """The id that ends a hypothesis."""
        self.vocabulary = rules.banned.shape[1]
        self.capacity = max(limits)
        """The most steps that can be taken."""
        self.n_best = n_best
        """How many hypotheses the user wants for each sentence."""
        self.replayable = network.replayable
        self._sentences = _Sentences(network.encode(source), *torch.tensor([limits, seeds], device=self.device))

    @property
    def limits(self) -> Tensor:
        """[batch], the most tokens that each translation may have, its end included."""
        return self._sentences.limits

    @property
    def seeds(self) -> Tensor:
        """[batch], int64: a random number for each sentence, which does not depend on its batch."""
        return self._sentences.seeds

    @property
    def length(self) -> Tensor:
        """A scalar: the steps taken, which is the length of a hypothesis that takes one of the tokens last offered."""
        return self._length

    @property
    def history(self) -> Tensor:
        """[batch, beams, capacity], the tokens that each beam has been fed since the start, and then `end`."""
        return self._hypotheses.history[..., 1:]

    def start(self, beams: int) -> Tensor:
        """Open this many hypotheses for each sentence. Returns the first tokens to feed: [batch, beams]."""
        shape = (len(self.limits), beams)
        self._length = self.limits.new_zeros(())
        self._hypotheses = _Hypotheses(
            self._network.start(self._sentences.memory, beams, self.capacity),
            self.limits.new_full((*shape, self.capacity + 1), self.end),
            self.limits.new_zeros(shape, dtype=torch.bool),
        )
        return self.limits.new_full(shape, self._rules.start)

    def log_probs(self, tokens: Tensor) -> Tensor:
        """Feed tokens [batch, beams], and get the next token's log-probabilities [batch, beams, vocabulary]."""
        logits, rule = self._step(tokens)
        return logits.log_softmax(-1, dtype=torch.float32).masked_fill_(self._rules.banned[rule], -torch.inf)

    def top_k(self, tokens: Tensor, k: int, banned: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Like `log_probs`, but much faster: only the best k, and their ids, both [batch, beams, k].

        `banned`, [batch, beams, vocabulary], rules out more tokens, though never the end at a sentence's limit.
        """
        logits, rule = self._step(tokens)
        table, rule = self._rules.banned, rule.flatten()
        if banned is not None:
            table = table[rule] | (banned.flatten(0, 1) & (rule != _ONLY_END)[:, None])
            rule = torch.arange(len(rule), device=self.device)
        best, ids = kernels.top_k(logits.flatten(0, 1), min(k, self.vocabulary), table, rule)
        return best.view(*tokens.shape, -1), ids.view(*tokens.shape, -1)

    def reorder(self, parents: Tensor) -> None:
        """Make beam j of sentence i continue beam parents[i, j]."""
        self._hypotheses = state.reorder(self._hypotheses, parents)

    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences, in this order."""
        self._sentences, self._hypotheses = state.keep((self._sentences, self._hypotheses), sentences)

    @property
    def changing(self) -> tuple[Tensor, _Hypotheses]:
        """Everything that a step replaces. It is for the core, which pins it in place to replay steps."""
        return self._length, self._hypotheses

    @changing.setter
    def changing(self, value: tuple[Tensor, _Hypotheses]) -> None:
        self._length, self._hypotheses = value

    def _step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [batch, beams, vocabulary], and the rule that holds for each beam."""
        old, position = self._hypotheses, self._length
        features, model = self._network.step(tokens, position, self._sentences.memory, old.model)
        old.history.index_copy_(2, position[None], tokens[..., None])
        has_text = old.has_text | ~self._rules.banned[_ONLY_TEXT][tokens]
        self._hypotheses, self._length = replace(old, model=model, has_text=has_text), position + 1

        left = (self.limits - self._length)[:, None]  # Steps after this one.
        rule = torch.where(has_text, _ANYTHING, torch.where(left == 1, _ONLY_TEXT, _NO_END))
        return self._network.generator(features), torch.where(left <= 0, _ONLY_END, rule)
