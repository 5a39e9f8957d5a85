"""The conformance kit for searches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import SkipTest, mock

import torch
from torch import Tensor

import zoo_kernels
from zoo import registry
from zoo.architecture import Architecture, Source
from zoo.blocks import Generator
from zoo.errors import ZooError
from zoo.search import Hypothesis, Search, StepwiseSearch, replay
from zoo.search.stepper import Rules, Stepper
from zoo.testing.common import require, require_leading_axes, tokenizer
from zoo.testing.replaying import compiling, require_replayable

_LIMITS = (12, 2, 7, 9, 3, 12, 5, 10, 8, 11, 6, 12, 9)
_SENTENCES = range(len(_LIMITS))
_ROOMS, _UNLIKELY = 211, -60.0


class _Maze(Architecture[Tensor, Tensor]):
    """A model in which every prefix leads to a room with three likely tokens, and now and then a likely end.

    A source is a first room and a limit. The features are the logits.
    """

    replayable = True

    def __init__(self) -> None:
        size, generator = tokenizer().config.size, torch.Generator().manual_seed(0)
        super().__init__(None, size)
        self.generator = Generator(size, size)
        torch.nn.init.eye_(self.generator.projection.weight)
        noise = torch.randn(_ROOMS, size, generator=generator)
        logits = noise + _UNLIKELY
        doors = size - 1 - torch.rand(_ROOMS, 16, generator=generator).argsort()[:, :3]  # The last pieces are letters.
        logits.scatter_(1, doors, noise[:, :3] / 2)
        logits[:, tokenizer().config.end] = torch.where(torch.arange(_ROOMS) % 4 == 0, 1.0, 2 * _UNLIKELY)
        self.logits = torch.nn.Buffer(logits)
        self.is_end = torch.nn.Buffer(torch.arange(size) == tokenizer().config.end)

    def encode(self, source: Source) -> Tensor:
        return source.tokens

    def decode(self, target: Tensor, memory: Tensor) -> Tensor:
        rooms, steps = self.start(memory, 1, target.shape[1]), []
        for position, tokens in zip(torch.arange(target.shape[1]), target.split(1, 1), strict=True):
            logits, rooms = self.step(tokens, position, memory, rooms)
            steps.append(logits)
        return torch.cat(steps, 1)

    def start(self, memory: Tensor, beams: int, capacity: int) -> Tensor:
        return memory[:, :1].expand(-1, beams)

    def step(self, tokens: Tensor, position: Tensor, memory: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        rooms = (31 * state + 7 * tokens + position) % _ROOMS
        at_limit = position + 1 >= memory[:, 1:2, None]
        return self.logits[rooms].masked_fill(at_limit & self.is_end, 0), rooms


@contextmanager
def _eagerly() -> Iterator[None]:
    """Plain PyTorch, so that no check depends on whether the CPU kernels have been compiled."""
    with torch.inference_mode(), zoo_kernels.use("torch"):
        yield


class SearchConformance:
    """Checks that a search keeps the contract of `zoo.search.Search`, on a model whose every answer is known."""

    name: str
    """The name of the installed search to check, as `--search` takes it."""
    options: Mapping[str, Any] = {}

    def test_each_sentence_gets_hypotheses(self) -> None:
        for n_best in self._n_bests():
            results = self._run(n_best=n_best)
            require(len(results) == len(_LIMITS), f"{len(_LIMITS)} sentences got {len(results)} lists of hypotheses.")
            for hypotheses in results:
                count = len(hypotheses)
                require(1 <= count <= n_best, f"A sentence got {count} hypotheses, with `stepper.n_best` at {n_best}.")
                for tokens, score in ((hypothesis.tokens, hypothesis.score) for hypothesis in hypotheses):
                    plain = type(tokens) is list and all(type(token) is int for token in tokens)
                    require(plain and isinstance(score, float), f"{tokens}, {score} is not a list of ints and a float.")
                    require(math.isfinite(score), f"The hypothesis {tokens} has a score that is not finite.")

    def test_hypotheses_keep_the_rules(self) -> None:
        special = {*tokenizer().unwritable, tokenizer().config.end}
        for hypotheses, limit in zip(self._run(n_best=self._n_bests()[-1]), _LIMITS, strict=True):
            for tokens in (hypothesis.tokens for hypothesis in hypotheses):
                require(not special & {*tokens}, f"{tokens} holds the start, the end or another banned token.")
                require(tokens, "A hypothesis is empty, though the stepper bans the end as a first token.")
                require(len(tokens) < limit, f"With its end, {tokens} is past its sentence's limit of {limit}.")

    def test_translations_are_likely_under_the_model(self) -> None:
        config, maze = tokenizer().config, _Maze()
        for sentence, (best, *_) in enumerate(self._run()):
            logits = maze(_source([sentence]), torch.tensor([[config.start, *best.tokens]]))[0]
            for position, token in enumerate([*best.tokens, config.end]):
                require(
                    logits[position, token] > _UNLIKELY / 2,
                    f"Token {position} of a translation is one that the model all but rules out there. "
                    "Feed each beam its own last token, and call `stepper.reorder` when beams change places.",
                )

    def test_the_batch_changes_nothing(self) -> None:
        n_best = self._n_bests()[-1]
        alone = [self._run([sentence], n_best)[0] for sentence in _SENTENCES]
        fault = "A sentence's result depends on its batch. Stop by `stepper.limits`, and draw by `stepper.seeds`"
        _require_same(self._run(n_best=n_best), alone, fault)

    def test_a_second_run_gives_the_same(self) -> None:
        search = self._search()
        with _eagerly():
            first, second = search.run(_stepper()), search.run(_stepper())
        _require_same(second, first, "Two runs differ. Keep nothing on the search, and draw only by `stepper.seeds`")

    @_eagerly()
    def test_progress_has_a_row_for_each_sentence(self) -> None:
        search, stepper = self._stepwise(), _stepper()
        progress = search.begin(stepper)
        require_leading_axes(progress, "progress", batch=len(_LIMITS))
        progress = search.advance(stepper, progress)
        require_leading_axes(progress, "progress", batch=len(_LIMITS))
        flags = progress.done.shape == (len(_LIMITS),) and progress.done.dtype == torch.bool
        require(flags, "`progress.done` must be one boolean for each sentence.")

    def test_fixed_shapes_give_what_dropping_sentences_gives(self) -> None:
        self._stepwise(replayable=True)
        n_best = self._n_bests()[-1]
        with mock.patch.object(replay, "pays", return_value=True):
            fixed = self._run(n_best=n_best)
        _require_same(fixed, self._run(n_best=n_best), "Steps taken after a sentence is done change its result")

    @torch.no_grad()
    def test_the_promise_of_replayable(self) -> None:
        search, stepper = self._stepwise(replayable=True), _stepper(n_best=self._n_bests()[-1], device="meta")

        def begin() -> tuple[Any, Any]:
            return search.begin(stepper), stepper.changing

        require_replayable(begin, lambda tree: (search.advance(stepper, tree[0]), stepper.changing), "advance")

    def test_a_cpu_compiles_it(self) -> None:
        expected = self._run(n_best=(n_best := self._n_bests()[-1]))
        with compiling(maze := _Maze()):
            fault = "On the compiled CPU kernels, the results differ. Does a hypothesis that was not `live` go on?"
            _require_same(self._search().run(_stepper(n_best=n_best, maze=maze)), expected, fault)

    def _search(self) -> Search:
        plugin = registry.find("search", self.name)
        return plugin.load()(plugin.options(self.options))

    def _stepwise(self, replayable: bool = False) -> StepwiseSearch:
        search = self._search()
        if not isinstance(search, StepwiseSearch) or (replayable and not search.replayable):
            raise SkipTest(f"The search is not a {'replayable ' * replayable}StepwiseSearch.")
        return search

    def _n_bests(self) -> list[int]:
        """The values of `n_best` to test: 1, and also 3 unless the search refuses to give several hypotheses."""
        try:
            self._run([0], 3)
        except ZooError:
            return [1]
        return [1, 3]

    @_eagerly()
    def _run(self, sentences: Sequence[int] = _SENTENCES, n_best: int = 1) -> list[list[Hypothesis]]:
        return self._search().run(_stepper(sentences, n_best))


def _source(sentences: Sequence[int], device: str = "cpu") -> Source:
    tokens = torch.tensor([[sentence, _LIMITS[sentence]] for sentence in sentences], device=device)
    return Source(tokens, tokens < 0)


def _stepper(
    sentences: Sequence[int] = _SENTENCES, n_best: int = 1, device: str = "cpu", maze: _Maze | None = None
) -> Stepper:
    limits = [_LIMITS[sentence] for sentence in sentences]
    seeds = [(sentence + 1) * 0x9E3779B97F4A7C15 % 2**64 - 2**63 for sentence in sentences]  # Any int64 can come.
    rules = Rules.of(tokenizer(), torch.device(device))
    return Stepper(maze or _Maze().to(device), _source(sentences, device), rules, limits, seeds, n_best)


def _require_same(actual: list[list[Hypothesis]], expected: list[list[Hypothesis]], fault: str) -> None:
    __tracebackhide__ = True
    for ours, theirs in zip(actual, expected, strict=True):
        same = len(ours) == len(theirs) and all(
            a.tokens == b.tokens and math.isclose(a.score, b.score, rel_tol=1e-4, abs_tol=1e-4)
            for a, b in zip(ours, theirs, strict=True)
        )
        require(same, f"{fault}: {ours} against {theirs}.")
