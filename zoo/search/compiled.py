"""An architecture's own `encode` and `step`, recorded once and replayed by the compiled CPU kernels.

A recording is for one sentence or one hypothesis, of certain shapes, and serves any number of them. Sources are padded
to a few lengths so that few recordings are needed. Whatever cannot be recorded runs eagerly, and `obstacles` says why.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo import state
from zoo.architecture import Architecture, Source
from zoo.blocks import Generator
from zoo.search.step import Feed, StepRunner
from zoo_kernels.backend import takes_compiled
from zoo_kernels.cpu import calls, rows
from zoo_kernels.cpu.linear import PackedLinear
from zoo_kernels.cpu.matrix import Matrix
from zoo_kernels.cpu.recording import Recorder
from zoo_kernels.cpu.screen import MOST_K, Screen
from zoo_kernels.cpu.tape import Tape, Unsupported

T = TypeVar("T")

_MOST_RECORDINGS = 256
_TOKENS_AT_A_TIME = 384  # In the encoder, so that its activations stay in the processor's cache.


class Screening(NamedTuple):
    """What lets `top_k` preview the vocabulary and rescore only some of it."""

    screen: Screen
    copies: Tensor
    """[vocabulary], for each of the source's tokens the target's that spells the same, or else the end."""


class Recordings:
    """What has been recorded of one network, and why the rest could not be."""

    def __init__(self) -> None:
        self.obstacles: dict[Hashable, str] = {}
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def kept(self, part: Any, shapes: Hashable) -> Any:
        """The recording of a part for these shapes, or None if there is none yet."""
        return self._kept.get((part, shapes))

    def get(self, part: Any, shapes: Hashable, record: Callable[[], T]) -> T | None:
        """The recording of a part for these shapes, which is made if need be, or None if that part cannot be."""
        if (recorded := self.kept(part, shapes)) is not None:
            return recorded
        with self._lock:
            if (part, shapes) not in self._kept and part not in self.obstacles:
                if len(self._kept) == _MOST_RECORDINGS:
                    del self._kept[next(iter(self._kept))]
                with self.noting(part):
                    self._kept[part, shapes] = record()
            return self._kept.get((part, shapes))

    @contextmanager
    def noting(self, part: Any) -> Iterator[None]:
        """Leave the block if it raises `Unsupported`, and note that as the part's obstacle."""
        try:
            yield
        except Unsupported as error:
            self.obstacles[part] = str(error)


_recordings: WeakKeyDictionary[Architecture, Recordings] = WeakKeyDictionary()


def recordings(network: Architecture) -> Recordings:
    """The network's recordings, which live as long as it does. Its weights must not change from here on."""
    return _recordings.get(network) or _recordings.setdefault(network, Recordings())


def applies(network: Architecture, device: torch.device) -> bool:
    """Whether the network's steps are to be recorded, here and now."""
    return network.replayable and takes_compiled(torch.empty(0, device=device, dtype=torch.float32))


def rounded(length: int, least_step: int, most: int | None) -> int:
    """The next of a few lengths, which are `least_step` or about an eighth apart, but not past `most`."""
    step = max(least_step, 1 << max(length.bit_length() - 4, 0))
    return max(length, min(length + -length % step, most or 2 * length + step))


def encode(network: Architecture, source: Source) -> Any:
    """`network.encode(source)`, from a recording where there can be one."""
    if not applies(network, source.tokens.device):
        return network.encode(source)
    batch, length = source.tokens.shape
    if getattr(network, "takes_padding", True) and (more := rounded(length, 4, network.max_length) - length):
        source = replace(
            source, tokens=F.pad(source.tokens, (0, more)), padding=F.pad(source.padding, (0, more), value=True)
        )
    recorded = recordings(network).get("encode", state.outline(source), lambda: _record_encoder(network, source))
    if recorded is None:
        return network.encode(source)
    tape, memory = recorded
    memory = state.map_tensors(memory, lambda like: like.new_empty(batch, *like.shape[1:]))
    tensors = [tensor.contiguous() for tensor in state.tensors((source, memory))]
    count = -(-batch // -(-batch * length // max(_TOKENS_AT_A_TIME, length)))
    for first in range(0, batch, count):
        tape.bind({n: tensor[first:] for n, tensor in enumerate(tensors)}, count).play(min(count, batch - first))
    return memory


def _record_encoder(network: Architecture, source: Source) -> tuple[Tape, Any]:
    """The tape, whose tensors are numbered through the source and then the memory, and one sentence's memory."""
    recorder, inputs = Recorder(), state.tensors(source)
    given = [recorder.given(number, tensor[:1]) for number, tensor in enumerate(inputs)]
    with recorder.recording():
        memory = network.encode(state.with_tensors(source, given))
        for number, tensor in enumerate(state.tensors(memory), len(inputs)):
            recorder.put(number, tensor)
    require_plain(memory, "memory", 1)
    return recorder.tape(), state.map_tensors(memory, lambda like: like.new_empty(()).expand(like.shape))


def start(
    network: Architecture, memory: Any, shape: tuple[int, int], capacity: int, device: torch.device
) -> tuple[StepRunner, Any, Any]:
    """What takes the network's steps for [batch, beams] hypotheses, and the memory and first state to feed it."""
    if applies(network, device):
        room, known = rounded(capacity, 32, network.max_length), recordings(network)
        if step := known.get("step", (state.outline(memory), room), lambda: _record_step(network, memory, room)):
            first, count = network.start(memory, shape[1], room), shape[0] * shape[1]
            with known.noting("step"):
                require_plain(memory, "memory", shape[0])
                require_plain(first, "state", *shape)
                runner = Replayer(network, step, rows.Rows(step, state.tensors(memory), state.tensors(first), count))
                return runner, torch.arange(shape[0])[:, None], torch.arange(count).view(shape)
    return StepRunner(network), memory, network.start(memory, shape[1], capacity)


def _record_step(network: Architecture, memory: Any, capacity: int) -> rows.Step:
    memory = state.map_tensors(memory, lambda tensor: tensor[:1] if tensor.ndim else tensor)
    first = network.start(memory, 1, capacity)
    require_plain(first, "state", 1, 1)
    outline = state.outline(first)

    def step(tokens: Tensor, position: Tensor, remembered: list[Tensor], before: list[Tensor]) -> Any:
        features, after = network.step(tokens, position, *state.with_tensors((memory, first), remembered + before))
        if state.outline(after) != outline:
            raise Unsupported("a state in which more changes than the values of tensors")
        return features, state.tensors(after)

    recorded = rows.Step.record(step, state.tensors(memory), state.tensors(first))
    _record_ending(network, recorded.features, None)  # If the generator is in the way, that must show now.
    return recorded


def _record_ending(
    network: Architecture, features: Tensor, k: int | None, screen: Screen | None = None
) -> tuple[Tape, int]:
    """The tape from features to the best k tokens, or to all log-probabilities, and how many results it gives."""
    generator, matrix, widths = network.generator, generator_matrix(network), []

    def choose(features: Tensor, bans: Tensor, wanted: Tensor) -> Any:
        if k is None:
            widths.append((log_probs := generator(features).log_softmax(-1, dtype=torch.float32)).shape[-1])
            return [log_probs]
        if screen and k <= MOST_K:
            return screen.likeliest(features, k, bans, wanted)
        return matrix.likeliest(features, k, bans) if matrix else calls.likeliest(generator(features), k, bans)

    return rows.record_ending(features, choose), k or widths[0]


def generator_matrix(network: Architecture) -> Matrix | None:
    """The packed matrix that gives a network's logits, if its generator is no more than that."""
    generator = network.generator
    if type(generator) is Generator and isinstance(generator.projection, PackedLinear):
        return generator.projection.matrix
    return None


def require_plain(tree: Any, name: str, *axes: int) -> None:
    """Require tensors that start with these axes, and no `InPlace` part but a `Cache` that starts empty."""

    def check(tensor: Tensor) -> None:
        if tensor.shape[: len(axes)] != axes:
            raise Unsupported(
                f"a tensor of the shape {list(tensor.shape)} in the {name}, which should start {list(axes)}"
            )

    def visit(part: state.InPlace) -> None:
        if name != "state" or not part._is_empty_cache:
            raise Unsupported(f"a {type(part).__name__} in the {name}, where only an empty Cache in the state can be")

    state.map_tensors(tree, check, visit)


class Replayer(StepRunner):
    """Replays a recorded step for the live hypotheses. Its memory is each sentence's number, and its state each
    hypothesis's row in the last step: the tensors themselves stay where they are, in `rows`."""

    def __init__(self, network: Architecture, step: rows.Step, at_work: rows.Rows) -> None:
        super().__init__(network)
        self._features, self.rows, self.context = step.features, at_work, at_work.context
        self.asked: list[int | None] = []
        """The k of each step, or None for all log-probabilities."""
        self._screen: Screen | None = None

    def use_screen(self, screen: Screen, wanted: Tensor) -> None:
        """From here on, `top_k` rescores only the screen's candidates and each sentence's `wanted` tokens."""
        self._screen = screen
        self.rows.want(wanted)

    def log_probs(self, feed: Feed) -> tuple[Tensor, Any]:
        log_probs, _, after = self._step(feed, None, None)
        return log_probs, after

    def top_k(self, feed: Feed, k: int, banned: Tensor, rule: Tensor) -> tuple[Tensor, Tensor, Any]:
        banned = banned.contiguous()
        return self._step(feed, k, calls.addresses_of_rows(banned, rule), banned)

    def prepare(self, k: int | None, count: int) -> int:
        """Get ready for a step of up to `count` rows, and return how many results each will have."""
        network, features, screen = self.network, self._features, self._screen
        ending = recordings(network).get("generator", (k, screen), lambda: _record_ending(network, features, k, screen))
        assert ending is not None
        self.rows.end_with(*ending, k is not None)
        self.rows.prepare(count)
        return ending[1]

    def _step(self, feed: Feed, k: int | None, bans: Tensor | None, *table: Tensor) -> tuple[Tensor, Tensor, Any]:
        self.asked.append(k)
        live = torch.ones(1, 1, dtype=torch.bool) if feed.live is None else feed.live.bool()
        inputs = feed.tokens.long(), feed.state, feed.memory, live, bans
        return rows.step(
            self.context, feed.position, inputs, table, self.prepare(k, feed.tokens.numel()), k is not None
        )
