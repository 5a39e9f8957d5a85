"""All that a search sees of a model: the next token's log-probabilities, for a batch of sentences."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from zoo import state
from zoo.architecture import Architecture, Source
from zoo.search import compiled
from zoo.search.step import Feed, StepRunner
from zoo.text.tokenizers.tokenizer import Tokenizer

_ANYTHING, _NO_END, _ONLY_TEXT, _ONLY_END, _CLOSING = range(5)


@dataclass(frozen=True)
class Rules:
    """Which tokens may come next. A translation holds no special token, is never blank, and ends by its limit."""

    start: int
    end: int
    banned: Tensor  # [rule, vocabulary]. Where some tokens close a translation, a last row marks those.
    screening: compiled.Screening | None = None

    @classmethod
    def of(cls, tokenizer: Tokenizer, device: torch.device, foreign: Iterable[int] = ()) -> "Rules":
        config = tokenizer.config
        banned = torch.zeros(_CLOSING + bool(tokenizer.closing), config.size, dtype=torch.bool)
        banned[:_CLOSING, [*tokenizer.unwritable, *foreign]] = True
        banned[_ONLY_TEXT, tokenizer.blank] = True
        banned[_ONLY_END] = True
        banned[:_CLOSING, config.end] = torch.tensor([False, True, True, False])
        banned[_NO_END, tokenizer.other_ends] = banned[_CLOSING:, tokenizer.closing] = True
        return cls(config.start, config.end, banned.to(device))


@dataclass(frozen=True)
class _Sentences:
    limits: Tensor
    seeds: Tensor
    constraints: Tensor
    memory: Any
    wanted: Tensor | None  # [batch, n]: what a screen always rescores. The runner has it once it has started.


@dataclass(frozen=True)
class _Hypotheses:
    model: Any
    history: Tensor  # [batch, beams, capacity + 1]: the start token, then what has been written.
    has_text: Tensor  # [batch, beams]


class Stepper:
    """Call `start` once. Then, for each token, call `log_probs` or `top_k` once, and `reorder` if beams change places.

    Log-probabilities are the model's own, with -inf for tokens that are not allowed. At a sentence's limit only `end`
    is allowed, so every hypothesis ends with it. After a token that closes a language model's answer, such as a line
    break, `end` is certain.

    Both ways to step take `live`, [batch, beams]. A hypothesis where it is false gets -inf for every token, costs a CPU
    no arithmetic, and must never be live again.
    """

    def __init__(
        self,
        network: Architecture,
        source: Source,
        rules: Rules,
        limits: list[int],
        seeds: list[int],
        n_best: int = 1,
        constraints: Sequence[Sequence[Sequence[int]]] = (),
    ) -> None:
        self.device = source.tokens.device
        self.end = rules.end
        """The id that ends a hypothesis."""
        self.vocabulary = rules.banned.shape[1]
        self.capacity = max(limits)
        """The most steps that can be taken."""
        self.n_best = n_best
        """How many hypotheses the user wants for each sentence."""
        self.replayable = network.replayable
        # The rest is for the core.
        self.rules, self.runner, self.source_length = rules, StepRunner(network), source.tokens.shape[1]
        numbers, memory = torch.tensor([limits, seeds], device=self.device), self._encode(network, source)
        phrases = _table(constraints, len(limits), self.device)
        self.sentences = _Sentences(numbers[0], numbers[1], phrases, memory, _wanted(rules, source, phrases))

    @property
    def limits(self) -> Tensor:
        """[batch], the most tokens that each translation may have, its end included."""
        return self.sentences.limits

    @property
    def seeds(self) -> Tensor:
        """[batch], int64: a random number for each sentence, which does not depend on its batch."""
        return self.sentences.seeds

    @property
    def constraints(self) -> Tensor:
        """[batch, phrases, length], the tokens of each phrase that a translation should hold, and then -1.

        They are a glossary's target terms and the masks of protected spans. A search is free to ignore them.
        """
        return self.sentences.constraints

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
        shape, network = (len(self.limits), beams), self.runner.network
        self.runner, memory, model = compiled.start(network, self.sentences.memory, shape, self.capacity, self.device)
        if self.rules.screening and self.sentences.wanted is not None and isinstance(self.runner, compiled.Replayer):
            self.runner.use_screen(self.rules.screening.screen, self.sentences.wanted)
        self.sentences, self._length = replace(self.sentences, memory=memory, wanted=None), self.limits.new_zeros(())
        history = self.limits.new_full((*shape, self.capacity + 1), self.end)
        self._hypotheses = _Hypotheses(model, history, self.limits.new_zeros(shape, dtype=torch.bool))
        return self.limits.new_full(shape, self.rules.start)

    def log_probs(self, tokens: Tensor, live: Tensor | None = None) -> Tensor:
        """Feed tokens [batch, beams], and get the next token's log-probabilities [batch, beams, vocabulary]."""
        feed, rule = self._feed(tokens, live)
        log_probs, model = self.runner.log_probs(feed)
        self._hypotheses = replace(self._hypotheses, model=model)
        return self._certain(log_probs.masked_fill(self.rules.banned[rule], -torch.inf), tokens)

    def top_k(
        self, tokens: Tensor, k: int, banned: Tensor | None = None, live: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Like `log_probs`, but much faster: only the best k, and their ids, both [batch, beams, k].

        `banned`, [batch, beams, vocabulary], rules out more tokens, though never the end at a sentence's limit.
        """
        (feed, rule), table = self._feed(tokens, live), self.rules.banned
        if banned is not None:
            table = (table[rule] | (banned & (rule != _ONLY_END)[..., None])).flatten(0, 1)
            rule = torch.arange(len(table), device=self.device).view_as(rule)
        best, ids, model = self.runner.top_k(feed, min(k, self.vocabulary), table, rule)
        self._hypotheses = replace(self._hypotheses, model=model)
        return self._certain(best, tokens), ids

    def reorder(self, parents: Tensor) -> None:
        """Make beam j of sentence i continue beam parents[i, j]."""
        self._hypotheses = state.reorder(self._hypotheses, parents)

    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences, in this order."""
        self.sentences, self._hypotheses = state.keep((self.sentences, self._hypotheses), sentences)

    @property
    def changing(self) -> tuple[Tensor, _Hypotheses]:
        """Everything that a step replaces. It is for the core, which pins it in place to replay steps."""
        return self._length, self._hypotheses

    @changing.setter
    def changing(self, value: tuple[Tensor, _Hypotheses]) -> None:
        self._length, self._hypotheses = value

    def _encode(self, network: Architecture, source: Source) -> Any:
        return compiled.encode(network, source)

    def _feed(self, tokens: Tensor, live: Tensor | None) -> tuple[Feed, Tensor]:
        """Note the tokens, and give what the model's step needs and the rule for each beam's next token."""
        old, position = self._hypotheses, self._length
        old.history.index_copy_(2, position[None], tokens[..., None])
        has_text = old.has_text | ~self.rules.banned[_ONLY_TEXT][tokens]
        self._hypotheses, self._length = replace(old, has_text=has_text), position + 1
        left = (self.limits - self._length)[:, None]  # Steps after this one.
        rule = torch.where(has_text, _ANYTHING, torch.where(left == 1, _ONLY_TEXT, _NO_END))
        if (closed := self._closed(tokens)) is not None:
            rule = torch.where(closed, _ONLY_END, rule)
        return Feed(tokens, position, self.sentences.memory, old.model, live), torch.where(left <= 0, _ONLY_END, rule)

    def _closed(self, tokens: Tensor) -> Tensor | None:
        """Whether each of the tokens just fed closes its hypothesis, or None for a model that has no such tokens."""
        if len(self.rules.banned) == _CLOSING:
            return None
        return self._hypotheses.has_text & self.rules.banned[_CLOSING][tokens]

    def _certain(self, log_probs: Tensor, tokens: Tensor) -> Tensor:
        """The log-probabilities, with 0 for the one token that is left to a closed hypothesis."""
        closed = self._closed(tokens)
        return log_probs if closed is None else log_probs.masked_fill(closed[..., None] & (log_probs > -torch.inf), 0)


class _Started(BaseException):
    """Ends a search as soon as it has asked for its beams, whose number it carries."""


class _Counter(Stepper):
    """A stepper that runs no network, and goes no further than `start`."""

    def _encode(self, network: Architecture, source: Source) -> Any:
        return source.tokens

    def start(self, beams: int) -> Tensor:
        raise _Started(beams)


def count_beams(run: Callable[[Stepper], object], network: Architecture, rules: Rules, n_best: int) -> int:
    """How many hypotheses a search's `run` opens for a sentence. The contract has it say so only by starting."""
    tokens = torch.full((1, 1), rules.end, device=rules.banned.device)
    try:
        run(_Counter(network, Source(tokens, tokens < 0), rules, [2], [0], n_best))
    except _Started as started:
        return int(started.args[0])
    return 1


def _wanted(rules: Rules, source: Source, phrases: Tensor) -> Tensor | None:
    """For a screen, the tokens of each sentence's source and constraints, and the end, which also pads them."""
    if not rules.screening:
        return None
    copied = rules.screening.copies[source.tokens].masked_fill(source.padding, -1)
    tokens = torch.cat([copied, phrases.flatten(1), torch.full_like(copied[:, :1], -1)], 1)
    return tokens.masked_fill(tokens < 0, rules.end)


def _table(constraints: Sequence[Sequence[Sequence[int]]], batch: int, device: torch.device) -> Tensor:
    """Each sentence's phrases, padded with -1 to one of few shapes, since a step is recorded for each shape."""
    lengths = [len(phrase) for sentence in constraints for phrase in sentence]
    if not lengths:
        return torch.full((batch, 1, 1), -1, device=device)
    phrases, length = (1 << max((most - 1).bit_length(), 3) for most in (max(map(len, constraints)), max(lengths)))
    rows = [[*sentence, *[()] * (phrases - len(sentence))] for sentence in constraints]
    return torch.tensor([[[*ids, *[-1] * (length - len(ids))] for ids in row] for row in rows], device=device)
