"""What translating and continuing a prompt share: running a search over batches of sentences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import nn

import zoo_kernels
from zoo import registry
from zoo.architecture import Architecture, Source
from zoo.engine import batching
from zoo.engine.options import SearchOptions
from zoo.errors import ZooError, named
from zoo.models import memory
from zoo.progress import Progress
from zoo.runtime import Runtime, limit_own_threads
from zoo.search import Hypothesis, Search, compiled
from zoo.search.stepper import Rules, Stepper, count_beams
from zoo_kernels.cpu import team

_FRUGAL = 40  # Sources and hypotheses in a large model's batch. Each takes about 0.1 MB a token in NLLB.
_PER_TOKEN = 8  # The fewest bytes that a step takes for a hypothesis and a token: a logit and a log-probability.
_USUAL_BEAMS, _USUAL_ROWS = 8, 512  # With more beams, a batch has fewer sentences, so that memory stays level.
_FEWEST_SHARED = 10_000_000  # Weights. A smaller model's products are too short for helpers to be worth waking.
_MOST_KEPT = 256  # Searches with different options.


@dataclass(frozen=True, slots=True)
class EncodedTask:
    """A sentence as a search gets it."""

    line: int
    tokens: list[int]
    limit: int
    """The most tokens that may be written for it."""
    seed: int
    constraints: Sequence[Sequence[int]] = ()
    """The tokens of each phrase that its translation should hold."""
    examples: Sequence[Any] = ()
    """What guides its search, for `zoo/engine/guidance.py`."""


@dataclass
class SearchRunner:
    """A search, and the choices that all the sentences of a batch must share."""

    runtime: Runtime
    search: Search
    n_best: int
    batch_size: int
    frugal: bool = False
    """Whether batches are kept small, since the model is large and the user has not chosen their size."""
    cores: int = 1
    """How many cores may work on one batch, where they would otherwise be idle."""
    _beams: int = 0

    def beams(self, network: Architecture, rules: Rules) -> int:
        """How many hypotheses the search opens for a sentence."""
        if not self._beams:
            with running(self.runtime):
                self._beams = count_beams(self.search.run, network, rules, self.n_best)
        return self._beams

    def run(
        self,
        network: Architecture,
        rules: Rules,
        source: Callable[[Sequence[EncodedTask]], Source],
        tasks: Sequence[EncodedTask],
        progress: Progress,
        groups: Iterable[Sequence[int]] | None = None,
    ) -> list[list[Hypothesis]]:
        """Each task's hypotheses. `source` makes a batch, which holds the indices of only one of the `groups`."""

        def search(batch: list[int]) -> list[list[Hypothesis]]:
            chosen = [tasks[index] for index in batch]
            limits, seeds = [task.limit for task in chosen], [task.seed for task in chosen]
            with running(self.runtime), self._helped(network):
                padded, phrases = source(chosen), [task.constraints for task in chosen]
                return self.search.run(Stepper(network, padded, rules, limits, seeds, self.n_best, phrases))

        beams = self.beams(network, rules)
        # A system that promises more memory than it has would end the process, and raise nothing.
        if beams > _USUAL_ROWS and beams * rules.banned.shape[1] * _PER_TOKEN > memory.available(self.runtime.device):
            raise self._refusal(tasks[0], beams)
        size = max(1, min(self.batch_size, max(self.batch_size * _USUAL_BEAMS, _USUAL_ROWS) // beams))
        size = max(1, _FRUGAL // (beams + 1)) if self.frugal else size
        size = batching.shared_size(size, len(tasks), self.runtime)
        batches = [
            [group[place] for place in batch]
            for group in groups or [range(len(tasks))]
            for batch in batching.by_length([len(tasks[index].tokens) for index in group], size)
        ]
        written: dict[int, list[Hypothesis]] = {}
        try:
            # Where one sentence has more rows than a whole batch should, workers must not each hold one.
            for together in [[batch] for batch in batches] if beams > _USUAL_ROWS else [batches]:
                for results in batching.fitted(search, together, self.runtime):
                    written |= results
                    progress(len(results))
        except batching.TooLargeError as error:
            raise self._refusal(tasks[error.index], beams) from None
        if lost := [tasks[index].line for index, hypotheses in written.items() if not hypotheses]:
            raise ZooError(f"The search found nothing for line {min(lost)}. Try {named('precision', 'float32')}.")
        return [written[index] for index in range(len(tasks))]

    @contextmanager
    def _helped(self, network: Architecture) -> Iterator[None]:
        """The block in which idle cores help this worker. PyTorch's own threads would spin on those cores."""
        helped = self.cores > 1 and compiled.applies(network, self.runtime.device)
        with team.working(self.cores if helped else 1, network), limit_own_threads(1) if helped else nullcontext():
            yield

    def _refusal(self, task: EncodedTask, beams: int) -> ZooError:
        """The error for a sentence that does not fit in memory. It names the options that may have set its beams."""
        options = {f"search.{name}": value for name, value in asdict(self.search.options).items()}
        counts = {name: n for name, n in (options | {"n_best": self.n_best}).items() if type(n) is int and n > 1}
        suspects = [name for name, count in counts.items() if count == beams] or list(counts)
        return ZooError(
            f"Line {task.line} does not fit in the memory of {self.runtime.device}, even alone: it needs {beams:,} "
            f"hypotheses of up to {task.limit:,} tokens. Lower {' or '.join(map(named, [*suspects, 'max_length']))}."
        )


def runners(runtime: Runtime, networks: Sequence[nn.Module]) -> Callable[[SearchOptions], SearchRunner]:
    """What gives one model's runner for some options, the same one each time. Its networks are not yet prepared."""
    on_cpu, large = runtime.device.type == "cpu", any(map(memory.is_large, networks))
    shared = runtime.cpu_kernels and sum(w.numel() for net in networks for w in net.parameters()) >= _FEWEST_SHARED

    @lru_cache(_MOST_KEPT)
    def runner(name: str, given: tuple, n_best: int, batch_size: int | None) -> SearchRunner:
        plugin = registry.find("search", name)
        preset = plugin.spec.presets.get("fast", {}) if runtime.fast else {}
        search, frugal = plugin.load()(plugin.options({**preset, **dict(given)})), large and on_cpu and not batch_size
        size = batch_size or (48 if on_cpu else 256)
        return SearchRunner(runtime, search, n_best, size, frugal, runtime.threads if shared else 1)

    return lambda options: runner(*options.batch_key)


@contextmanager
def running(runtime: Runtime) -> Iterator[None]:
    """The block in which a thread may run a network: no gradients, and the runtime's kernels and device."""
    device = runtime.device
    current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    with torch.inference_mode(), zoo_kernels.use(runtime.kernels), current:
        yield
