"""A model's decoding step as a tape whose items are rows: the hypotheses that are still live.

Each row is told its token, its sentence, the row of the last step that it continues, the address of its bans, and that
of its entry in the cache. It reads the memory by its sentence and the state by its parent, so nothing moves when beams
change places or sentences finish. The cache is a log: an entry holds one row's keys and values of one step for all
layers, is written once, and is found through a table of addresses that is part of the state.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo_kernels.cpu import calls, encoding, screen, team
from zoo_kernels.cpu.attention import Past
from zoo_kernels.cpu.encoding import BANNED, CONTEXT_WORDS, ENTRY, FLOAT32, PARENT, ROW_WORDS, SENTENCE, TOKEN
from zoo_kernels.cpu.recording import Recorder
from zoo_kernels.cpu.tape import Place, Tape, Unsupported

_LOG_BYTES = 2 << 20  # The log grows by at least this much at a time.
_LINE = 64  # Between entries, or those of a power of two bytes would all compete for one set of the processor's cache.

Stepping = Callable[[Tensor, Tensor, list[Tensor], list[Tensor]], tuple[Tensor, list[Tensor]]]
"""From tokens, the position and the tensors of the memory and of the state, to features and those of the next state."""


class RowRecorder(Recorder):
    """Records a step for one hypothesis, and gives its caches their places in the log."""

    def __init__(self) -> None:
        super().__init__()
        self.row = self.given("row", torch.empty(ROW_WORDS, dtype=torch.int64))
        self.entry_bytes = 0
        self.ancestors: dict[int, Tensor] = {}
        self._layers: set[int] = set()

    def past(self, keys: Tensor, values: Tensor, ancestors: Tensor) -> Past:
        """What stands, on the tape, for one layer of the cache that `zoo_kernels.cached_attention` was given."""
        if (table := ancestors.data_ptr()) not in self.ancestors:
            like = torch.empty(ancestors.shape, dtype=torch.int64)
            self.ancestors[table] = self.given(("ancestors", len(self.ancestors)), like, index=self.row[PARENT]).clone()
        if keys.data_ptr() in self._layers:  # An entry of the log has room for one position.
            raise Unsupported("adding to one layer of a Cache twice in a step")
        self._layers.add(keys.data_ptr())
        places = [self._reserve(tensor.shape[1], tensor.shape[4]) for tensor in (keys, values)]
        return Past(places[0], places[1], self.ancestors[table], self.row[ENTRY, None], 1)

    def _reserve(self, heads: int, size: int) -> Place:
        place = Place(None, self.entry_bytes, FLOAT32, (1, heads, 1), (0, 4 * size, 0))
        self.entry_bytes += 4 * heads * size
        return place


@dataclass(frozen=True)
class Step:
    """A recorded step, for memory and state of certain shapes."""

    body: Tape
    features: Tensor  # One row's, for their shape.
    capacities: list[int]  # Of each table of ancestors.
    entry_bytes: int

    @classmethod
    def record(cls, step: Stepping, memory: Sequence[Tensor], state: Sequence[Tensor]) -> "Step":
        """Record `step` for one sentence's memory and one hypothesis's state, of which only the shapes count."""
        recorder = RowRecorder()
        with recorder.recording():
            row, position = recorder.row, recorder.given("position", recorder.row[0], shared=True)
            remembered = [recorder.given(("memory", n), tensor, index=row[SENTENCE]) for n, tensor in enumerate(memory)]
            before = [recorder.given(("state", n), tensor, index=row[PARENT]).clone() for n, tensor in enumerate(state)]
            features, after = step(row[TOKEN, None, None], position, remembered, before)
            if features.shape[:-1] != (1, 1):
                raise Unsupported(f"features of the shape {list(features.shape)} for one hypothesis")
            if [(tensor.shape, tensor.dtype) for tensor in after] != [(tensor.shape, tensor.dtype) for tensor in state]:
                raise Unsupported("a state whose shapes or types change")
            recorder.put("features", features)
            for kind, tensors in (("state", after), ("ancestors", recorder.ancestors.values())):
                for number, tensor in enumerate(tensors):
                    recorder.put((kind, number), tensor)
        capacities = [table.shape[2] for table in recorder.ancestors.values()]
        return cls(recorder.tape(), features, capacities, recorder.entry_bytes and recorder.entry_bytes + _LINE)


def record_ending(features: Tensor, choose: Callable[[Tensor, Tensor, Tensor], Sequence[Tensor]]) -> Tape:
    """The end of a step. `choose` gives log-probabilities and any ids.

    It takes features, the address of their bans, and that of their sentence's wanted tokens.
    """
    recorder = RowRecorder()
    with recorder.recording():
        bans = recorder.row[BANNED, None]
        wanted = recorder.given("wanted", bans, index=recorder.row[SENTENCE])
        results = choose(recorder.given("features", features), bans, wanted)
        for name, result in zip(("best", "ids"), results, strict=False):
            recorder.put(name, result)
    return recorder.tape()


class Rows:
    """A recorded step at work on one batch."""

    def __init__(self, step: Step, memory: Sequence[Tensor], state: Sequence[Tensor], rows: int) -> None:
        """The memory is [batch, ...]. The state is that before the first step, for `rows` hypotheses in all."""
        self.count, self._entry_bytes = rows, step.entry_bytes
        self._log = [torch.zeros(step.entry_bytes, dtype=torch.uint8)]  # Nobody writes this entry.
        self._tensors: dict[Any, Tensor] = {
            "row": torch.empty(rows, ROW_WORDS, dtype=torch.int64),
            "position": torch.empty((), dtype=torch.int64),
            "features": step.features.new_empty(rows, step.features.numel()),
            **{("memory", n): tensor.contiguous() for n, tensor in enumerate(memory)},
            **{("state", n): tensor.clone(memory_format=torch.contiguous_format) for n, tensor in enumerate(state)},
            **{
                ("ancestors", n): torch.full((rows, size), self._log[0].data_ptr())
                for n, size in enumerate(step.capacities)
            },
        }
        self._body = step.body.bind(self._tensors, rows)
        self._ending: Any = None
        self.context = torch.zeros(CONTEXT_WORDS, dtype=torch.int64)
        """What the kernel `step` needs to find all that."""
        self._words = self.context.numpy()
        self._words[[encoding.GIVEN, encoding.POSITION]] = [
            self._tensors[name].data_ptr() for name in ("row", "position")
        ]
        self._words[encoding.ENTRY_BYTES] = step.entry_bytes

    def want(self, tokens: Tensor) -> None:
        """Name the tokens [sentences, n] that a screen must always rescore."""
        self._tensors["wanted"], self._tensors["lists"] = screen.token_lists(tokens)

    def end_with(self, ending: Tape, width: int, with_ids: bool) -> None:
        """End the next steps with a tape of `record_ending`, which gives each row `width` results."""
        if self._ending and self._ending[0] is ending:
            return
        results = {"best": torch.empty(self.count, width, dtype=torch.float32)}
        results["ids"] = torch.empty(self.count, width * with_ids, dtype=torch.int64)
        bound = ending.bind(self._tensors | results, self.count)
        words = np.concatenate([self._body.words, bound.words])
        self._ending = ending, bound, words
        places = [encoding.TAPE, encoding.TAPE_WORDS, encoding.BEST, encoding.IDS]
        self._words[places] = words.ctypes.data, len(words), results["best"].data_ptr(), results["ids"].data_ptr()

    def prepare(self, rows: int) -> None:
        """Get ready for a step of this many rows: make room in the log, and wake the worker's helpers."""
        self._words[encoding.STEP_TEAM] = team.wake()
        if rows > self.count:
            raise ValueError(f"a step of {rows} hypotheses, in a search that started with {self.count}")
        if self._words[encoding.NEXT_ENTRY] + (needed := rows * self._entry_bytes) > self._words[encoding.LOG_END]:
            self._log.append(block := torch.empty(max(2 * needed, _LOG_BYTES), dtype=torch.uint8))
            self._words[[encoding.NEXT_ENTRY, encoding.LOG_END]] = block.data_ptr(), block.data_ptr() + len(block)


def step(
    context: Tensor,
    position: Tensor,
    inputs: Sequence[Tensor | None],
    tables: Sequence[Tensor],
    width: int,
    with_ids: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """Step the `Rows` of this context: log-probabilities and ids [batch, beams, width], and each hypothesis's new row.

    The inputs broadcast to [batch, beams]: tokens, the rows that they continue, their sentences, whether they are live,
    and the addresses of their bans, or None. A hypothesis that is not live gets the row -1, and is never live again.
    The `tables` that hold the bans are operands only so that they are kept until the step has read them.
    """
    to, shape = calls.sink.get(), inputs[0].shape  # type: ignore[union-attr]
    read = [calls.ABSENT if tensor is None else to.read(tensor).pick(*range(tensor.ndim), None) for tensor in inputs]
    read += [to.read(position), to.read(context), *(to.read(table).pick() for table in tables)]
    best, rows = torch.empty(*shape, width, dtype=torch.float32), torch.empty(*shape, 1, dtype=torch.int64)
    ids = torch.empty(*shape, width if with_ids else 1, dtype=torch.int64)
    to.call("step", best.shape, [*(to.written(output, read) for output in (best, ids, rows)), *read], [with_ids])
    return best, ids, rows[..., 0]
