"""All that a search sees of a model: the next token's log-probabilities, for a batch of sentences."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

import zoo_kernels as kernels
from zoo import state
from zoo.architecture import Architecture, Source
from zoo.text.tokenizer import Tokenizer
from zoo_kernels.backend import takes_tuned

_ANYTHING, _NO_END, _ONLY_TEXT, _ONLY_END = range(4)
_MOST_LOGITS = 1 << 22  # At a time on a CPU, where more would leave the processor's cache.


@dataclass(frozen=True)
class Rules:
    """Which tokens may come next. A translation holds no special token, is never blank, and ends by its limit."""

    start: int
    end: int
    banned: Tensor  # [rule, vocabulary]

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device, foreign: Iterable[int] = ()) -> "Rules":
        config = tokenizer.config
        banned = torch.zeros(4, config.size, dtype=torch.bool)
        banned[:, [*tokenizer.unwritable, *foreign]] = True
        banned[_ONLY_TEXT, tokenizer.blank] = True
        banned[_ONLY_END] = True
        banned[:, config.end] = torch.tensor([False, True, True, False])
        return cls(config.start, config.end, banned.to(device))


@dataclass(frozen=True)
class _Sentences:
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
        self._sentences = _Sentences(*torch.tensor([limits, seeds], device=self.device))
        self._memory = network.encode(source)
        self._tuned = takes_tuned(torch.empty(0, device=self.device))
        if self._tuned:  # A copy of its own is read faster at every step, and can shrink in place.
            self._memory = state.map_tensors(self._memory, partial(torch.clone, memory_format=torch.contiguous_format))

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
            self._network.start(self._memory, beams, self.capacity),
            self.limits.new_full((*shape, self.capacity + 1), self.end),
            self.limits.new_zeros(shape, dtype=torch.bool),
        )
        return self.limits.new_full(shape, self._rules.start)

    def log_probs(self, tokens: Tensor) -> Tensor:
        """Feed tokens [batch, beams], and get the next token's log-probabilities [batch, beams, vocabulary]."""
        features, rule = self._step(tokens)
        log_probs = self._network.generator(features).log_softmax(-1, dtype=torch.float32)
        return log_probs.expand(*tokens.shape, -1).contiguous().masked_fill_(self._rules.banned[rule], -torch.inf)

    def top_k(self, tokens: Tensor, k: int, banned: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Like `log_probs`, but much faster: only the best k, and their ids, both [batch, beams, k].

        `banned`, [batch, beams, vocabulary], rules out more tokens, though never the end at a sentence's limit.
        """
        features, rule = self._step(tokens)
        table = self._rules.banned
        if banned is not None:
            table = (table[rule] | (banned & (rule != _ONLY_END)[..., None])).flatten(0, 1)
            features, rule = (
                features.expand(*tokens.shape, -1),
                torch.arange(len(table), device=self.device).view_as(rule),
            )

        def select(features: Tensor, rule: Tensor) -> tuple[Tensor, Tensor]:
            logits = self._network.generator(features).flatten(0, 1)
            return kernels.top_k(logits, min(k, self.vocabulary), table, rule[:, : features.shape[1]].flatten())

        parts = -(-features.shape[:2].numel() * self.vocabulary // _MOST_LOGITS) if self._tuned else 1
        if parts == 1:
            best, ids = select(features, rule)
        else:
            best, ids = map(torch.cat, zip(*map(select, features.chunk(parts), rule.chunk(parts)), strict=True))
        best, ids = (each.view(*features.shape[:2], -1).expand(*tokens.shape, -1).contiguous() for each in (best, ids))
        return best, ids

    def reorder(self, parents: Tensor) -> None:
        """Make beam j of sentence i continue beam parents[i, j]."""
        self._hypotheses = state.reorder(self._hypotheses, parents)

    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences, in this order."""
        self._sentences, self._hypotheses = state.keep((self._sentences, self._hypotheses), sentences)
        self._memory = (state.keep_in_place if self._tuned else state.keep)(self._memory, sentences)

    @property
    def changing(self) -> tuple[Tensor, _Hypotheses]:
        """Everything that a step replaces. It is for the core, which pins it in place to replay steps."""
        return self._length, self._hypotheses

    @changing.setter
    def changing(self, value: tuple[Tensor, _Hypotheses]) -> None:
        self._length, self._hypotheses = value

    def _step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Features [batch, beams, width], or [batch, 1, width] where all are alike, and each beam's rule."""
        old, position = self._hypotheses, self._length
        if self._tuned and tokens.shape[1] > 1 and position == 0 and state.one_beam_serves((tokens, old.model)):
            first = torch.zeros_like(tokens)
            narrow = state.reorder(old.model, first[:, :1])
            features, narrow = self._network.step(tokens[:, :1], position, self._memory, narrow)
            model = state.reorder(narrow, first)
        else:
            features, model = self._network.step(tokens, position, self._memory, old.model)
        old.history.index_copy_(2, position[None], tokens[..., None])
        has_text = old.has_text | ~self._rules.banned[_ONLY_TEXT][tokens]
        self._hypotheses, self._length = replace(old, model=model, has_text=has_text), position + 1

        left = (self.limits - self._length)[:, None]  # Steps after this one.
        rule = torch.where(has_text, _ANYTHING, torch.where(left == 1, _ONLY_TEXT, _NO_END))
        return features, torch.where(left <= 0, _ONLY_END, rule)
