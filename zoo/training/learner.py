"""One update of the weights: gradients over batches, processes and pieces that fit in memory, and a step.

An objective is any module that gives a batch's loss and negative log-likelihood, summed over its tokens. Every process
and thread takes its share of the same batch's rows, so but for dropout the update does not depend on their number.
"""

import logging
import math
import threading
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from zoo.architecture import Architecture
from zoo.errors import ZooError, is_out_of_memory, named
from zoo.group import Group
from zoo.runtime import Runtime
from zoo.training import heap
from zoo.training.average import Average
from zoo.training.data.batches import Batch
from zoo.training.optimizer import Optimizer
from zoo.training.replicas import Replica, Replicas, ThreadReplicas, Unshareable, for_cpu
from zoo.training.schedule import Position
from zoo.training.settings import Settings
from zoo_kernels.cpu import library

log = logging.getLogger(__name__)

_MOST_SKIPS = 30  # In a row. It leaves float16 room to find its loss scale.


class Learner:
    """Updates a network's weights from batches, and measures it on others."""

    def __init__(
        self, objective: nn.Module, network: Architecture, settings: Settings, runtime: Runtime, group: Group
    ) -> None:
        self.objective = objective.to(runtime.device).train()
        self.settings, self.device, self.group = settings, runtime.device, group
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.exchange = DistributedDataParallel(_Exchange(self.parameters)) if group.size > 1 else None
        halves = runtime.dtype == torch.bfloat16
        self.optimizer = Optimizer(network, settings, torch.bfloat16 if halves else torch.float32)
        self.average = Average({n: p for n, p in network.named_parameters() if p.requires_grad}, settings.average)
        self.scales_loss = runtime.dtype == torch.float16  # Small gradients would round to zero.
        self.pieces, self.replicas = 1, Replicas(self.objective)
        if runtime.cpu_kernels:
            self.replicas = for_cpu(self.objective, runtime.threads, (settings.batch_tokens or 0) // group.size)
        if isinstance(self.replicas, ThreadReplicas) and self.replicas.cores == 1:
            _compile(wait=not settings.minutes)  # At any precision, the losses use them.

    def update(self, batches: Sequence[Batch], at: Position, rate: float) -> tuple[float, float] | None:
        """Update the weights from these batches, and return the summed loss and negative log-likelihood.

        If the loss or its gradient is not finite, the weights stay as they are and the result is None.
        """
        scale = at.loss_scale if self.scales_loss else 1.0
        weight = scale * self.group.size / sum(batch.tokens for batch in batches)  # DDP takes the mean.
        sums = self._summed(batches, at.step, weight)
        with self.replicas.limiting_cores():
            return self._step(sums, at, rate, scale)

    def _step(self, sums: Tensor, at: Position, rate: float, scale: float) -> tuple[float, float] | None:
        """Average the processes' gradients, clip them, and step if they are finite."""
        if self.exchange:
            self.exchange().backward()
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        loss, nll, size = torch.cat([sums, norm[None] / scale]).tolist()
        loss, nll = self.group.total(loss, nll)
        finite = math.isfinite(loss + size)
        if self.scales_loss:
            at.loss_scale *= 0.5 if not finite else 2 if at.step % 2000 == 1999 else 1
        at.skips = 0 if finite else at.skips + 1
        if at.skips >= _MOST_SKIPS:
            raise diverged(f"The loss was not finite {at.skips} times in a row")
        if not finite:
            return None
        if (factor := min(1.0, self.settings.clip / max(size, 1e-12)) / scale) != 1:
            torch._foreach_mul_(gradients, factor)
        self.optimizer.step(rate, self.replicas)
        self.average.update(at.step)
        return loss, nll

    @torch.no_grad()
    def mean_nll(self, batches: Sequence[Batch]) -> float:
        """The mean negative log-likelihood of a token, with dropout off."""
        self.objective.eval()
        [nll] = self.group.total(float(self._summed(batches, 0, None)[1]))
        self.objective.train()
        return nll / sum(batch.tokens for batch in batches)

    def _summed(self, batches: Sequence[Batch], step: int, weight: float | None) -> Tensor:
        """The summed loss and negative log-likelihood of this process's rows, and the gradient of `weight` × the loss.

        When memory runs out, it starts again with each batch in twice as many pieces.
        """
        shares = [share for batch in batches for share in batch.split(self.group.size)[self.group.rank :][:1]]
        while True:
            try:
                with self.replicas.limiting_cores():
                    return self.replicas.total(partial(self._measure, shares, weight), self._seed(step))
            except Unshareable as cause:
                log.debug(f"Threads cannot share the model, since {cause}.")
                self.replicas = Replicas(self.objective)
                continue
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            if self.pieces * self.replicas.count >= max(map(len, shares), default=0):
                raise ZooError(
                    f"Even one sentence does not fit in the memory of {self.device}. "
                    "Close other programs that use it, "
                    f"or train with a lower {named('max_length')} or a smaller {named('preset')}."
                )
            self.pieces *= 2
            log.warning(f"Out of memory, so each batch now goes in {self.pieces} pieces. The updates stay the same.")

    def _measure(self, batches: Sequence[Batch], weight: float | None, replica: Replica) -> Tensor:
        """`_summed` for one thread's rows."""
        sums = torch.zeros(2, device=self.device)
        for batch in batches:
            for piece in batch.split(replica.count * self.pieces)[replica.number :: replica.count]:
                loss, nll = replica.objective(piece)
                if weight is not None:
                    replica.backward(loss * weight)
                sums += torch.stack([loss.detach(), nll.detach()])
                if self.pieces > 1 and self.device.type == "cpu":  # The next piece's shapes would not fit the holes.
                    heap.trim()
        return sums

    def _seed(self, step: int) -> list[int]:
        """Seed dropout from the run's seed, the step and the rank, so a resumed run draws what an unbroken one does.

        Returns a seed for each thread.
        """
        seeds = np.random.SeedSequence([self.settings.seed, step, self.group.rank]).generate_state(self.replicas.count)
        torch.default_generator.manual_seed(int(seeds[0]))
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(int(seeds[0]))
        return seeds.tolist()


def _compile(*, wait: bool) -> None:
    """Have the CPU kernels compiled. A run that must be repeatable waits, and one against the clock starts without."""
    if library.at_hand() is None:
        (compiling := threading.Thread(target=library.obtain)).start()
        compiling.join(None if wait else 0)


def diverged(cause: str) -> ZooError:
    mends = f"a lower {named('learning_rate')}, a longer {named('warmup')}, or {named('precision', 'float32')}"
    return ZooError(f"{cause}. Train again with {mends}.")


class _Exchange(nn.Module):
    """A loss of zero that touches every weight. Under DDP, its backward pass averages the gradients that are there.

    Keeping this apart from the real passes lets one process run out of memory and start again, or have no rows at all,
    without the others waiting for ever.
    """

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(parameters)

    def forward(self) -> Tensor:
        return 0 * torch.stack([weight.sum() for weight in self.weights]).sum()
