"""What translating and continuing a prompt share: running a search over batches of sentences."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from typing import Any, NoReturn

import torch

import zoo_kernels
from zoo import registry
from zoo.architecture import Architecture, Source
from zoo.engine import batching
from zoo.errors import ZooError
from zoo.models import memory
from zoo.runtime import Runtime
from zoo.search import Hypothesis, Search
from zoo.search.stepper import Rules, Stepper

LONGEST_OUTPUT = 4096
_FRUGAL = 40  # Sources and hypotheses in a large model's batch. Each takes about 0.1 MB a token in NLLB.
_PER_TOKEN = 8  # The fewest bytes that a step takes for a hypothesis and a token: a logit and a log-probability.
_USUAL_BEAMS, _USUAL_ROWS = 8, 512  # With more beams, a batch has fewer sentences, so that memory stays level.


@dataclass(frozen=True, slots=True)
class Task:
    """A sentence as a search gets it. It carries all that is its own, so any tasks can share a batch."""

    line: int
    tokens: list[int]
    limit: int
    """The most tokens that may be written for it."""
    seed: int
    constraints: Sequence[Sequence[int]] = ()
    """The tokens of each phrase that its translation should hold."""


@dataclass(frozen=True)
class Decoder:
    """A search, and the choices that all the sentences of a batch must share."""

    runtime: Runtime
    search: Search
    n_best: int
    batch_size: int
    frugal: bool = False
    """Whether batches are kept small, since the model is large and the user has not chosen their size."""

    @classmethod
    def of(
        cls,
        runtime: Runtime,
        search: str,
        options: Mapping[str, Any] | None,
        n_best: int,
        batch_size: int | None,
        large: bool = False,
    ) -> "Decoder":
        """A decoder from a user's choices, which it checks. `large` says that the model is."""
        _require_range("--n-best", n_best, 1)
        _require_range("--batch-size", batch_size, 1)
        plugin = registry.find("search", search)
        frugal = large and batch_size is None and runtime.device.type == "cpu"
        batch_size = batch_size or (48 if runtime.device.type == "cpu" else 256)
        return cls(runtime, plugin.load()(search_options(plugin, options, runtime)), n_best, batch_size, frugal)

    def run(
        self,
        network: Architecture,
        rules: Rules,
        source: Callable[[list[list[int]]], Source],
        tasks: Sequence[Task],
        groups: Iterable[Sequence[int]],
        progress: Callable[[int], None],
    ) -> dict[int, list[Hypothesis]]:
        """The hypotheses for each index in `groups`. Only tasks of one group share a batch, which `source` makes."""

        def search(batch: list[int]) -> list[list[Hypothesis]]:
            return self._search(network, rules, source, [tasks[index] for index in batch])

        beams = self._beams(rules, source, tasks) if len(tasks) > 1 or self.n_best > _USUAL_ROWS else 1
        # A system that promises more memory than it has would end the process, and raise nothing.
        if beams > _USUAL_ROWS and beams * rules.banned.shape[1] * _PER_TOKEN > memory.available(self.runtime.device):
            raise self._refusal(tasks[0], beams)
        size = max(1, min(self.batch_size, max(self.batch_size * _USUAL_BEAMS, _USUAL_ROWS) // beams))
        size = max(1, _FRUGAL // (beams + 1)) if self.frugal else size
        size = batching.shared_size(size, len(tasks), self.runtime)
        batches = [
            [group[place] for place in batch]
            for group in groups
            for batch in batching.by_length([len(tasks[index].tokens) for index in group], size)
        ]
        found: dict[int, list[Hypothesis]] = {}
        try:
            # Where one sentence has more rows than a whole batch should, workers must not each hold one.
            for together in [[batch] for batch in batches] if beams > _USUAL_ROWS else [batches]:
                for results in batching.fitted(search, together, self.runtime):
                    found |= results
                    progress(len(results))
        except batching.TooLargeError as error:
            raise self._refusal(tasks[error.index], self._beams(rules, source, [tasks[error.index]])) from None
        if lost := [tasks[index].line for index, hypotheses in found.items() if not hypotheses]:
            raise ZooError(f"The search found nothing for line {min(lost)}. Try --precision float32.")
        return found

    def _search(
        self, network: Architecture, rules: Rules, source: Callable[[list[list[int]]], Source], tasks: Sequence[Task]
    ) -> list[list[Hypothesis]]:
        """The hypotheses for one batch of tasks."""
        limits, seeds, wanted = [t.limit for t in tasks], [t.seed for t in tasks], [t.constraints for t in tasks]
        with running(self.runtime):
            batch = source([task.tokens for task in tasks])
            return self.search.run(Stepper(network, batch, rules, limits, seeds, self.n_best, wanted))

    def _beams(self, rules: Rules, source: Callable[[list[list[int]]], Source], tasks: Sequence[Task]) -> int:
        """How many hypotheses the search opens for a sentence. It says so only by starting, so let it start."""
        task, network = max(tasks, key=lambda each: each.limit), _Hollow(None, 0)
        with suppress(_Started):
            self._search(network, rules, source, [task])
        return network.beams

    def _refusal(self, task: Task, beams: int) -> ZooError:
        """The error for a sentence that does not fit in memory. It names the options that may have set its beams."""
        options = {f"--search.{name.replace('_', '-')}": value for name, value in asdict(self.search.options).items()}
        options = {flag: n for flag, n in (options | {"--n-best": self.n_best}).items() if type(n) is int and n > 1}
        flags = [flag for flag, value in options.items() if value == beams] or list(options)
        return ZooError(
            f"Line {task.line} does not fit in the memory of {self.runtime.device}, even alone: it needs "
            f"{beams:,} hypotheses of up to {task.limit:,} tokens. Lower {' or '.join([*flags, '--max-length'])}."
        )


class _Started(BaseException):
    """Ends a search as soon as it has asked for its beams."""


class _Hollow(Architecture):
    """A network that computes nothing, and notes how many beams a search asks of it."""

    beams = 1

    def encode(self, source: Source) -> Any:
        return source.tokens

    def start(self, memory: Any, beams: int, capacity: int) -> NoReturn:
        self.beams = beams
        raise _Started

    def decode(self, *_: Any) -> NoReturn:  # type: ignore[override]
        raise _Started

    step = decode  # type: ignore[assignment]


def search_options(plugin: registry.Plugin, given: Mapping[str, Any] | None, runtime: Runtime) -> Any:
    """A search's options, checked. Under `--fast`, its preset of that name holds for those that are not `given`."""
    preset = plugin.spec.presets.get("fast", {}) if runtime.fast else {}
    return plugin.options({**preset, **(given or {})})


def seed_of(seed: int, line: int, place: int = 0) -> int:
    """A sentence's own seed, from the user's, its line's number and its place among that line's sentences."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {line} {place}".encode(), digest_size=8).digest(), signed=True)


def require_max_length(max_length: int | None) -> int | None:
    """The user's `--max-length`, if it is in range."""
    _require_range("--max-length", max_length, 2)
    return max_length


@contextmanager
def running(runtime: Runtime) -> Iterator[None]:
    """The block in which a thread may run a network: no gradients, and the runtime's kernels and device."""
    device = runtime.device
    current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    with torch.inference_mode(), zoo_kernels.use(runtime.kernels), current:
        yield


def _require_range(flag: str, value: int | None, least: int) -> None:
    if value is not None and not least <= value <= LONGEST_OUTPUT:
        raise ZooError(f"{flag} must be from {least} to {LONGEST_OUTPUT}, not {value}.")
