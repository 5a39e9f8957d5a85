"""Whether a model's weights fit into memory, which is known before any of them is downloaded or read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from torch import nn

from zoo.blocks import Embedding
from zoo.errors import ZooError, named
from zoo.models.folder import Model
from zoo.models.wording import size
from zoo.runtime import Runtime

BYTES = {"float32": 4, "bfloat16": 2, "float16": 2, "int8": 1}

_LARGE, _LARGE_TABLE = 400_000_000, 1 << 24  # Weights.
_WORKING = 1.1  # The search needs some memory too.
_PER_PIECE = 400  # Bytes. A vocabulary of 32,000 takes 13 MB.
_CONTAINER = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def is_large(network: nn.Module) -> bool:
    """Whether a network, before it is prepared, has so many weights that saving memory comes first."""
    return sum(parameter.numel() for parameter in network.parameters()) > _LARGE


def is_large_table(module: nn.Module) -> bool:
    """Whether this is an embedding so large that a CPU packs it like a linear layer, or shares the generator's."""
    return type(module) is Embedding and module.weight.numel() >= _LARGE_TABLE


def needed(network: nn.Module, precision: str, cpu: bool = True) -> int:
    """The bytes that a network's weights take once it is ready to translate."""
    if not cpu or precision == "float16":
        return BYTES[precision] * sum(parameter.numel() for parameter in network.parameters())
    packed, plain = dict[int, int](), dict[int, int]()
    for module in network.modules():
        for parameter in module.parameters(recurse=False):
            packs = is_large_table(module) or (type(module) is nn.Linear and parameter.ndim == 2)
            (packed if packs else plain)[id(parameter)] = parameter.numel()
    return BYTES[precision] * sum(packed.values()) + 4 * sum(plain.values())


def footprint(model: Model, runtime: Runtime) -> int:
    """The bytes that a model takes as it translates: its weights, the search's room and its vocabulary's tables."""
    weights = needed(model.network, runtime.precision, runtime.device.type == "cpu")
    return int(_WORKING * weights) + _PER_PIECE * model.tokenizer.config.size


def available(device: torch.device) -> int:
    """The bytes that this process could still get on a device."""
    if device.type == "cuda":
        held = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + held
    return max(min(_limits()), 0)


def _limits() -> Iterator[int]:
    """What is left under each of the limits that hold: the machine's, a container's, and those of `ulimit`."""
    machine, process = psutil.virtual_memory(), psutil.Process()
    used = process.memory_info()
    yield max(machine.available, machine.total * 3 // 4 - used.rss)  # The system would move other programs aside.
    for file in _CONTAINER:
        with suppress(OSError, ValueError):
            yield int(Path(file).read_bytes()) - used.rss
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def require_room(models: Sequence[Model], runtime: Runtime) -> None:
    """Refuse models whose lazy weights cannot fit at this precision, and name the most exact one that would."""
    networks, cpu = [model.network for model in models if model.lazy_weights], runtime.device.type == "cpu"

    def need(precision: str, cpu: bool) -> float:
        return _WORKING * sum(needed(network, precision, cpu) for network in networks)

    if need(runtime.precision, cpu) <= (room := available(runtime.device)):
        return
    host = available(torch.device("cpu"))
    overflows = any(getattr(network, "overflows_float16", False) for network in networks)
    choices = [] if cpu or overflows else [(named("precision", "float16"), need("float16", False), room)]
    for precision in ("bfloat16", "int8") if cpu else ("float32", "bfloat16", "int8"):
        device = "" if cpu else named("device", "cpu") + " "
        choices.append((device + named("precision", precision), need(precision, True), host))
    fitting = [f"With {options} it needs {size(wanted)}." for options, wanted, left in choices if wanted <= left]
    mend = fitting[0] if fitting else f"Even in int8 it needs {size(need('int8', True))}, so choose a smaller model."
    if len(fitting) > 1 and cpu:
        mend = f"{mend[:-1]}, and with {named('precision', 'int8')} {size(need('int8', True))}."
    raise ZooError(
        f"In {runtime.precision} the model needs {size(need(runtime.precision, cpu))} of memory, "
        f"and the {runtime.device.type} has {size(room)} to give. {mend}"
    )
