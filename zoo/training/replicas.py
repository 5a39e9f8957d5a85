"""Data parallelism on a CPU: threads share a batch's rows, each with a replica of the objective and its network.

PyTorch's way is to spread every operation over all cores, which then wait for each other thousands of times in an
update. A small model's operations are too short for that, and one core that another program takes holds up the rest
each time. These threads meet twice in an update.
"""

import copy
import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeVar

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


class Unshareable(Exception):
    """Threads would not train this model as one thread does, or not twice alike. The message says what it does."""


@dataclass(frozen=True)
class Replica:
    """One of `count` threads, with its copy of the objective and its random generator."""

    number: int
    count: int
    objective: nn.Module
    generator: torch.Generator | None = None

    def backward(self, loss: Tensor) -> None:
        """Add the loss's gradient to this replica's copy of the weights."""
        before = self.generator.get_state() if self.generator else None
        loss.backward()
        # Checkpointed layers run again here, and count on PyTorch's generator to repeat their dropout.
        if self.generator and before is not None and not torch.equal(before, self.generator.get_state()):
            raise Unshareable("it checkpoints its dropout")


class Replicas:
    """One replica, on the calling thread, as on a GPU. It leaves the cores to PyTorch."""

    def __init__(self, objective: nn.Module) -> None:
        self.objective, self.count = objective, 1

    @contextmanager
    def limiting_cores(self) -> Iterator[None]:
        """A block in which the calling thread uses no more cores than a replica has."""
        yield

    def map(self, task: Callable[[Replica], T]) -> list[T]:
        """The task's result for each replica. They run side by side."""
        return [task(Replica(0, 1, self.objective))]

    def total(self, task: Callable[[Replica], Tensor], seeds: Sequence[int]) -> Tensor:
        """The sum of the replicas' results, with the sum of their gradients left on the objective. Each gets a seed."""
        self.objective.zero_grad()
        return task(Replica(0, 1, self.objective))


class ThreadReplicas(Replicas):
    """`count` threads of `cores` cores each. The copies share the weights' memory, but not their gradients'."""

    def __init__(self, objective: nn.Module, count: int, cores: int) -> None:
        super().__init__(objective)
        self.count, self.cores = count, cores
        for module in objective.modules():
            if type(module) is nn.Linear:
                module.__class__ = TrainedLinear
        objectives = [objective, *(_copy(objective) for _ in range(count - 1))]
        self.replicas = [Replica(n, count, copied, torch.Generator()) for n, copied in enumerate(objectives)]
        self.trained = [[weight for weight in copied.parameters() if weight.requires_grad] for copied in objectives]
        for original, *others in zip(*self.trained, strict=True):
            if not all(other.is_leaf and other is not original and other.is_set_to(original) for other in others):
                raise Unshareable("it copies its weights in a way of its own")
        saved = objective.state_dict()  # Other buffers are caches, which may differ from copy to copy.
        self.buffers = [name for name, _ in objective.named_buffers() if name in saved]
        self.pool = ThreadPoolExecutor(count, initializer=limit_own_threads, initargs=(cores,))

    @contextmanager
    def limiting_cores(self) -> Iterator[None]:
        with limit_own_threads(self.cores):
            yield

    def map(self, task: Callable[[Replica], T]) -> list[T]:
        gradients = torch.is_grad_enabled()

        def share(replica: Replica) -> T:
            assert replica.generator
            with training_thread(replica.generator), torch.set_grad_enabled(gradients):
                return task(replica)

        others = [self.pool.submit(share, replica) for replica in self.replicas[1:]]
        try:
            first = share(self.replicas[0])
        finally:
            wait(others)
        return [first, *(other.result() for other in others)]

    def total(self, task: Callable[[Replica], Tensor], seeds: Sequence[int]) -> Tensor:
        for replica, seed in zip(self.replicas, seeds, strict=True):
            assert replica.generator
            replica.generator.manual_seed(seed)
        for weights in self.trained:
            for weight in weights:
                weight.grad = None
        buffers = [self.objective.get_buffer(name).clone() for name in self.buffers]
        for replica in self.replicas[1:]:
            self._set(replica.objective, buffers)
        try:
            results = self._watched(task) if self.count > 1 else self.map(task)
        except Unshareable:
            self._set(self.objective, buffers)  # The task will be done again.
            raise
        for weights in self.trained[1:]:
            for original, other in zip(self.trained[0], weights, strict=True):
                if other.grad is not None:
                    original.grad = other.grad if original.grad is None else original.grad.add_(other.grad)
                    other.grad = None
        return torch.stack(results).sum(0)

    def _watched(self, task: Callable[[Replica], T]) -> list[T]:
        """The results of `map`, or `Unshareable` if the task has changed something that all threads use."""

        def marks() -> list[tuple[int, int]]:
            return [(weight.data_ptr(), weight._version) for weights in self.trained for weight in weights]

        draws, before = torch.get_rng_state(), marks()
        results = self.map(task)
        if not torch.equal(draws, torch.get_rng_state()):
            raise Unshareable("it draws random numbers from PyTorch's generator")
        if marks() != before:
            raise Unshareable("it changes its own weights")
        return results

    def _set(self, objective: nn.Module, buffers: Sequence[Tensor]) -> None:
        """Give an objective the first one's mode, and these values for the buffers that are saved."""
        if objective.training != self.objective.training:
            objective.train(self.objective.training)
        for name, values in zip(self.buffers, buffers, strict=True):
            if not torch.equal(buffer := objective.get_buffer(name), values):
                buffer.detach().copy_(values.detach())


def for_cpu(objective: nn.Module, cores: int, tokens: int) -> Replicas:
    """The replicas that suit this objective and batches of this many tokens."""
    weights = list(objective.parameters())
    sizes = sum(weight.numel() for weight in weights), sum(weight.numel() for weight in weights if weight.requires_grad)
    try:
        return ThreadReplicas(objective, *divide(cores, tokens, *sizes))
    except Exception as error:  # Copying runs a plugin's code, which may raise anything.
        log.debug(f"One thread trains, since the model cannot be copied: {error}")
        return Replicas(objective)


def _copy(objective: nn.Module) -> nn.Module:
    """A copy of the objective whose weights have the same memory and their own gradients."""
    weights = list(objective.parameters())
    if any(weight._backward_hooks or weight._post_accumulate_grad_hooks or vars(weight) for weight in weights):
        raise Unshareable("its weights have hooks or attributes")
    copies: dict[int, Any] = {
        id(weight): nn.Parameter(weight.data) if weight.requires_grad else weight for weight in weights
    }
    other = copy.deepcopy(objective, copies)
    parts = {id(part) for part in (*weights, *objective.modules()) if part is not objective}
    for function in gc.get_referents(*copies.values()):  # A function is not copied, nor is what it has captured.
        if isinstance(function, FunctionType):
            captured = *gc.get_referents(*function.__closure__ or ()), *(function.__defaults__ or ())
            if parts & {id(getattr(value, "__self__", value)) for value in captured}:
                raise Unshareable(f"its function {function.__qualname__} holds on to a layer")
    return other
