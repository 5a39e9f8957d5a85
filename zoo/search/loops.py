"""The ways to run a `StepwiseSearch` to its end: dropping sentences, or replaying a step as a CUDA graph or a tape."""

import copy
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from zoo import state
from zoo.search import compiled, replay
from zoo.search.stepper import Stepper
from zoo_kernels.cpu import sentences
from zoo_kernels.cpu.recording import Recorder
from zoo_kernels.cpu.tape import Tape, Unsupported

Hypotheses = list[tuple[list[int], float]]
"""A sentence's hypotheses: their tokens and scores."""
Results = list[tuple[Hypotheses, bool]]
"""Each sentence's hypotheses, and whether it is done."""

_LEAST_ROOM, _GROWTH = 128, 4


def run(search: Any, stepper: Stepper) -> list[Hypotheses]:
    """Each sentence's hypotheses.

    Memory is set aside for as many steps as may be taken, and few translations come near a generous limit. So a
    `restartable` search first gets room for a likely length, and the sentences that outgrow it start again with more,
    and so many fewer at a time that they take no more memory.
    """
    limits = stepper.limits.tolist()
    room = max(_LEAST_ROOM, 4 * stepper.source_length) if search.restartable else stepper.capacity
    results: list[Hypotheses] = [[] for _ in limits]
    waiting = [(list(range(len(limits))), room)]
    while waiting:
        (numbers, room), attempt = waiting.pop(), copy.copy(stepper)
        attempt.capacity = min(room, max(limits[number] for number in numbers))
        if len(numbers) < len(limits):
            attempt.sentences = state.keep(stepper.sentences, torch.tensor(numbers, device=stepper.device))
        if compiled.applies(network := stepper.runner.network, stepper.device):
            attempt.capacity = compiled.rounded(attempt.capacity, 32, network.max_length)
        left = []
        for number, (hypotheses, done) in zip(numbers, _attempt(search, attempt), strict=True):
            results[number] = hypotheses
            if not done and limits[number] > attempt.capacity:
                left.append(number)
        share = -(-len(numbers) // _GROWTH)
        waiting += [(left[first : first + share], _GROWTH * room) for first in range(0, len(left), share)]
    return results


def _attempt(search: Any, stepper: Stepper) -> Results:
    """Each sentence's hypotheses after at most `stepper.capacity` steps, and whether it is done."""
    steps, network = min(stepper.capacity, int(stepper.limits.max())) - 1, stepper.runner.network
    replayable = search.replayable and stepper.replayable and not replay.has_failed(network, search)
    if replayable and steps and replay.pays(stepper.device):
        try:
            return _with_fixed_shapes(search, copy.copy(stepper), steps)
        except replay.Unproven as cause:
            replay.give_up(network, search, cause)
    progress = search.begin(stepper)
    if not (search.replayable and isinstance(stepper.runner, compiled.Replayer)):
        return _shrinking(search, stepper, search.advance(stepper, progress), steps)
    known = compiled.recordings(network)
    # A step is recorded only after an eager one, but a later batch replays it from the start if the types allow.
    if recorded := known.kept(type(search), _shapes(search, stepper, progress)):
        return _from_tape(search, stepper, progress, steps + 1, *recorded)
    progress = search.advance(stepper, progress)
    with known.noting(type(search)):
        compiled.require_plain((stepper.sentences, stepper.changing[1], progress), "progress", len(stepper.limits))
        shapes = _shapes(search, stepper, progress)
        if recorded := known.get(type(search), shapes, lambda: _record(search, stepper, progress)):
            return _from_tape(search, stepper, progress, steps, *recorded)
    return _shrinking(search, stepper, progress, steps)


def _shapes(search: Any, stepper: Stepper, progress: Any) -> Hashable:
    """All that the recording of a search's step depends on."""
    outline = state.outline((stepper.sentences, stepper.changing[1], progress))
    return repr(vars(search)), stepper.n_best, stepper.end, outline


def _shrinking(search: Any, stepper: Stepper, progress: Any, steps: int) -> Results:
    """Drop each sentence when it is done, which saves its arithmetic."""
    live = list(range(len(stepper.limits)))
    results: list[Any] = [None] * len(live)
    for left in reversed(range(steps + 1)):
        done = progress.done.tolist()
        if rows := [row for row, ended in enumerate(done) if ended or not left]:
            for row, result in zip(rows, _read(search, stepper, progress, rows), strict=True):
                results[live[row]] = result
            if not (count := len(live) - len(rows)):
                break
            # The last live sentences fill the gaps and the rest stay put, so that a cache has little to move.
            fillers = (row for row in range(count, len(live)) if not done[row])
            kept = [next(fillers) if done[row] else row for row in range(count)]
            live, order = [live[row] for row in kept], torch.tensor(kept, device=stepper.device)
            stepper.keep(order)
            progress = state.keep(progress, order)
        progress = search.advance(stepper, progress)
    return results


def _with_fixed_shapes(search: Any, stepper: Stepper, steps: int) -> Results:
    """Step every sentence to the end, which lets a GPU replay one recorded step. The first step is always eager."""
    expected = _after_two_steps(search, copy.copy(stepper))
    progress = search.advance(stepper, search.begin(stepper))
    stepper.changing, progress = state.map_tensors((stepper.changing, progress), torch.clone)
    step = replay.proven(_in_place(search, stepper, progress), (stepper.changing, progress), expected, stepper.device)
    for _ in range(steps - 1):
        if progress.done.all():
            break
        step()
    return _read(search, stepper, progress, slice(None))


def _after_two_steps(search: Any, stepper: Stepper) -> list[Tensor]:
    """What two eager steps leave in the stepper and the progress. A step cannot be undone, so this is a run of its own.

    Its caches are freed on return, before the graph's are allocated.
    """
    progress = search.advance(stepper, search.advance(stepper, search.begin(stepper)))
    return [tensor.clone() for tensor in state.tensors((stepper.changing, progress))]


def _in_place(search: Any, stepper: Stepper, progress: Any) -> Callable[[], None]:
    """A step that leaves its results in the tensors that the progress and the stepper have now."""
    pinned = stepper.changing, progress

    def step() -> None:
        advanced = search.advance(stepper, progress)
        replay.overwrite(pinned, (stepper.changing, advanced))
        stepper.changing = pinned[0]

    return step


def _record(search: Any, stepper: Stepper, progress: Any) -> tuple[Tape, int | None]:
    """The search's step for one sentence, with the model's step as one call, and the k that it asks of the model."""
    recorder, stepper, (length, hypotheses) = Recorder(), copy.copy(stepper), stepper.changing
    runner: Any = copy.copy(stepper.runner)
    batched = stepper.sentences, hypotheses, progress
    stepper.sentences, hypotheses, progress = state.with_tensors(
        batched, [recorder.given(number, tensor[:1]) for number, tensor in enumerate(state.tensors(batched))]
    )
    stepper.changing = recorder.given("length", length, shared=True), hypotheses
    stepper.rules = replace(stepper.rules, banned=recorder.given("banned", stepper.rules.banned, shared=True))
    stepper.runner, runner.asked, runner.context = runner, [], recorder.given("context", runner.context, shared=True)
    with recorder.recording():
        _in_place(search, stepper, progress)()
        recorder.put("done", progress.done.bool())
    if len(runner.asked) != 1:
        raise Unsupported("an `advance` that does not step the model exactly once")
    return recorder.tape(), runner.asked[0]


def _from_tape(search: Any, stepper: Stepper, progress: Any, steps: int, tape: Tape, k: int | None) -> Results:
    """Replay the step for the sentences that are not done. They change places, and the done ones stay at the end."""
    runner: Any = stepper.runner
    length, hypotheses = stepper.changing
    batched = state.map_tensors(
        (stepper.sentences, hypotheses, progress), lambda tensor: tensor.clone(memory_format=torch.contiguous_format)
    )
    (stepper.sentences, hypotheses, progress), numbers = batched, torch.arange(len(stepper.limits))
    stepper.changing = length, hypotheses
    shared = {"length": length, "banned": stepper.rules.banned.contiguous(), "context": runner.context}
    runner.prepare(k, 0)
    tensors: dict[Hashable, Tensor] = dict([*enumerate(state.tensors(batched)), ("number", numbers)])
    sentences.search(tape, runner.rows, steps, progress.done.bool().clone(), tensors, shared)
    return _read(search, stepper, progress, numbers.argsort())


def _read(search: Any, stepper: Stepper, progress: Any, rows: list[int] | slice | Tensor) -> Results:
    """The hypotheses of these sentences, and whether each is done."""
    end, results = stepper.end, []
    tokens, scores = (tensor[rows, : stepper.n_best].tolist() for tensor in search.finish(stepper, progress))
    for sentence_tokens, sentence_scores, done in zip(tokens, scores, progress.done[rows].tolist(), strict=True):
        scored = zip(sentence_tokens, sentence_scores, strict=True)
        results.append(([(ids[: [*ids, end].index(end)], score) for ids, score in scored if score > -torch.inf], done))
    return results
