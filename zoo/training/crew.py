"""The threads that share a batch's rows on a CPU, each with its own copy of the objective.

PyTorch's way is to spread every operation over all cores, which then wait for each other thousands of times in an
update. A small model's operations are too short for that, and one core that another program takes holds up the rest
each time. These threads meet twice in an update.
"""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from zoo.runtime import limit_own_threads
from zoo_kernels.backend import training_thread
from zoo_kernels.products import TrainedLinear

log = logging.getLogger(__name__)

T = TypeVar("T")

_LEAST_TOKENS = 512  # In a thread's share. With fewer, the threads would queue for Python's lock.
_GRADIENT_BYTES = 1 << 30  # Of all the copies together.
_WEIGHTS_FOR_A_CORE = 2_000_000  # A model needs so many for each core, if its operations are to be spread.


def divide(cores: int, tokens: int, weights: int, trained: int) -> tuple[int, int]:
    """How many threads share batches of this many tokens, and over how many cores each spreads its operations."""
    most = min(cores, max(1, tokens // _LEAST_TOKENS), 1 + _GRADIENT_BYTES // (4 * max(trained, 1)))
    ways = [(count, min(cores // count, max(1, weights // _WEIGHTS_FOR_A_CORE))) for count in range(most, 0, -1)]
    return max(ways, key=lambda way: way[0] * way[1])


class SharedRandomness(Exception):
    """A model drew numbers that a thread's own generator does not decide, so threads would not repeat its run."""


@dataclass(frozen=True)
class Member:
    """One thread's place among `count`, with the objective and the generator that are its own."""

    number: int
    count: int
    objective: nn.Module
    generator: torch.Generator | None = None

    def backward(self, loss: Tensor) -> None:
        """Add the loss's gradient to this member's copy of the weights."""
        before = self.generator and self.generator.get_state()
        loss.backward()
        # Checkpointed layers run again here, and count on PyTorch's generator to repeat their dropout.
        if self.generator and before is not None and not torch.equal(before, self.generator.get_state()):
            raise SharedRandomness


class Crew:
    """The calling thread alone, as on a GPU. It leaves the cores to PyTorch."""

    def __init__(self, objective: nn.Module) -> None:
        self.objective, self.count = objective, 1

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """The block in which the calling thread is the first member."""
        yield

    def each(self, work: Callable[[Member], T]) -> list[T]:
        """The results of each member's work. They do it side by side."""
        return [work(Member(0, 1, self.objective))]

    def total(self, work: Callable[[Member], Tensor], seeds: Sequence[int]) -> Tensor:
        """The sum of each member's work, with the sum of their gradients left on the objective. Each gets a seed."""
        self.objective.zero_grad()
        return work(Member(0, 1, self.objective))


class Threads(Crew):
    """`count` threads of `cores` cores each. The copies share the weights' memory, but not their gradients'."""

    def __init__(self, objective: nn.Module, count: int, cores: int) -> None:
        super().__init__(objective)
        self.count, self.cores = count, cores
        for module in objective.modules():
            if type(module) is nn.Linear:
                module.__class__ = TrainedLinear
        objectives = [objective, *(_copy(objective) for _ in range(count - 1))]
        self.members = [Member(n, count, each, torch.Generator()) for n, each in enumerate(objectives)]
        self.trained = [[weight for weight in each.parameters() if weight.requires_grad] for each in objectives]
        self.pool = ThreadPoolExecutor(count, initializer=limit_own_threads, initargs=(cores,))

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with limit_own_threads(self.cores):
            yield

    def each(self, work: Callable[[Member], T]) -> list[T]:
        gradients = torch.is_grad_enabled()

        def share(member: Member) -> T:
            assert member.generator
            with training_thread(member.generator), torch.set_grad_enabled(gradients):
                return work(member)

        others = [self.pool.submit(share, member) for member in self.members[1:]]
        try:
            first = share(self.members[0])
        finally:
            wait(others)
        return [first, *(other.result() for other in others)]

    def total(self, work: Callable[[Member], Tensor], seeds: Sequence[int]) -> Tensor:
        for member, seed in zip(self.members, seeds, strict=True):
            assert member.generator
            member.generator.manual_seed(seed)
        for weights in self.trained:
            for weight in weights:
                weight.grad = None
        for member in self.members[1:]:
            self._follow(member.objective)
        before = torch.get_rng_state()
        results = self.each(work)
        if self.count > 1 and not torch.equal(before, torch.get_rng_state()):
            raise SharedRandomness
        for weights in self.trained[1:]:
            for own, other in zip(self.trained[0], weights, strict=True):
                if other.grad is not None:
                    own.grad, other.grad = other.grad if own.grad is None else own.grad.add_(other.grad), None
        return torch.stack(results).sum(0)

    def _follow(self, other: nn.Module) -> None:
        """Give a copy the first objective's mode and buffers, since only those are saved."""
        if other.training != self.objective.training:
            other.train(self.objective.training)
        for own, theirs in zip(self.objective.buffers(), other.buffers(), strict=True):
            theirs.detach().copy_(own.detach())


def for_cpu(objective: nn.Module, cores: int, tokens: int) -> Crew:
    """The crew that suits this objective and batches of this many tokens."""
    weights = list(objective.parameters())
    sizes = sum(each.numel() for each in weights), sum(each.numel() for each in weights if each.requires_grad)
    try:
        return Threads(objective, *divide(cores, tokens, *sizes))
    except (TypeError, RuntimeError) as error:
        log.debug(f"One thread trains, since the model cannot be copied: {error}")
        return Crew(objective)


def _copy(objective: nn.Module) -> nn.Module:
    shared = {id(each): nn.Parameter(each.data) if each.requires_grad else each for each in objective.parameters()}
    return copy.deepcopy(objective, shared)
