"""Compile the kernels for a card that need not be here, and print what they use as JSON: `offline.py 80`.

The public calls run on CPU tensors as far as the launch, so Triton specializes each kernel as it would on that card.
With `variants` in place of the card, this counts the compilations that many lengths and batch sizes would cause.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

import zoo_kernels

launched = []


def pretend(capability):
    target = GPUTarget("cuda", capability, 32)
    triton.runtime.driver.set_active(
        SimpleNamespace(get_current_target=lambda: target, get_current_device=int, get_current_stream=int)
    )
    run = triton.JITFunction.run
    triton.JITFunction.run = lambda *args, warmup, **options: launched.append(run(*args, warmup=True, **options))


def leaf(*shape, dtype):
    return torch.empty(shape, dtype=dtype, requires_grad=True)


def differentiate(result):
    if result.requires_grad:
        result.backward(torch.empty_like(result))


def attention(dtype, size, batch=3, queries=40, keys=50, everything=True):
    query = leaf(batch, queries, 2, size, dtype=dtype).transpose(1, 2)
    key, value = leaf(batch, keys, 2, 2, size, dtype=dtype).permute(2, 0, 3, 1, 4)
    options = {"causal": True, "dropout": 0.1, "bias": leaf(2, queries, keys, dtype=dtype)} if everything else {}
    differentiate(zoo_kernels.attention(query, key, value, padding=torch.empty(batch, keys).bool(), **options))


def cached(dtype, size, batch=3, beams=4, capacity=50):
    step = torch.empty(batch, beams, 3, 2, size, dtype=dtype).permute(2, 0, 3, 1, 4)
    cache = torch.empty(2, batch, 2, capacity, beams, size, dtype=dtype)
    ancestors = torch.empty(batch, beams, capacity, dtype=torch.int32)
    zoo_kernels.cached_attention(*step, *cache, ancestors, torch.tensor(0), bias=torch.empty(2, capacity))


def prompted(dtype, size, batch=3, beams=4, known=50):
    """A step with grouped heads and a prefix, as a decoder-only model takes it."""
    query, *step = torch.empty(batch, beams, 8, size, dtype=dtype).transpose(1, 2).split([4, 2, 2], 1)
    prefix = torch.empty(batch, known, 2, 2, size, dtype=dtype).permute(2, 0, 3, 1, 4)
    cache, ancestors = torch.empty(2, batch, 2, 9, beams, size, dtype=dtype), torch.empty(batch, beams, 9).int()
    padding = torch.empty(batch, known).bool()
    zoo_kernels.cached_attention(query, *step, *cache, ancestors, torch.tensor(0), prefix=(*prefix, padding))


def additive(dtype, hidden, batch=3, queries=1, keys=50):
    query, key, value = (leaf(batch, length, hidden, dtype=dtype) for length in (queries, keys, keys))
    padding = torch.empty(batch, keys).bool()
    differentiate(zoo_kernels.additive_attention(query, key, value, leaf(hidden, dtype=dtype), padding=padding))


def scan(dtype, width, batch=3, length=50):
    differentiate(zoo_kernels.gated_scan(*(leaf(batch, length, width, dtype=dtype) for _ in range(2))))


def loss(dtype, vocabulary, rows=3):
    zoo_kernels.cross_entropy(leaf(rows, 2, dtype=dtype), leaf(vocabulary, 2, dtype=dtype), None, torch.arange(rows))


def loss_and_kl(dtype, vocabulary, rows=3, **options):
    sets = [zoo_kernels.LazyLogits(leaf(rows, 2, dtype=dtype), leaf(vocabulary, 2, dtype=dtype)) for _ in range(2)]
    zoo_kernels.cross_entropy_and_kl(*sets, torch.arange(rows), **options)


def rotate(dtype, size, batch=3, length=50):
    x, angles = leaf(batch, length, 2, size, dtype=dtype).transpose(1, 2), torch.empty(length, size // 2)
    differentiate(zoo_kernels.rotate(x, angles, angles))


def top_k(dtype, vocabulary, k, rows=3):
    zoo_kernels.top_k(
        torch.empty(rows, vocabulary, dtype=dtype), k, torch.empty(2, vocabulary).bool(), torch.arange(rows)
    )


def launch_the_most_demanding():
    attention(torch.bfloat16, 64)
    attention(torch.float16, 160, queries=4, everything=False)
    attention(torch.bfloat16, 512, everything=False)
    attention(torch.float32, 512)
    cached(torch.bfloat16, 64)
    cached(torch.float32, 512)
    prompted(torch.bfloat16, 128)
    additive(torch.bfloat16, 320)
    additive(torch.float32, 1024, queries=4)
    scan(torch.bfloat16, 384)
    loss(torch.bfloat16, 32000)
    loss(torch.float32, 5003)
    loss_and_kl(torch.bfloat16, 32000)
    loss_and_kl(torch.float32, 5003, temperature=2, reverse=True)
    rotate(torch.bfloat16, 64)
    rotate(torch.float32, 400)
    top_k(torch.bfloat16, 32000, 10)
    top_k(torch.float32, 58101, 32)


def resources(kernel):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    registers, stack = map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())
    return {"name": kernel.name, "shared": kernel.metadata.shared, "registers": registers, "spilled": stack}


def count_variants():
    keys = defaultdict(set)

    def note(key, fn, **_):
        keys[fn.name].add(key)
        return True  # Triton then skips the compilation.

    triton.knobs.runtime.jit_cache_hook = note
    for batch, length, other in product([1, 3, 16], [1, 2, 16, 17, 48, 201], [1, 5, 32, 77]):
        attention(torch.float16, 64, batch, length, other)
        cached(torch.float16, 64, batch, other, length)
        prompted(torch.float16, 64, batch, other, length)
        additive(torch.float16, 64, batch, other, length)
        scan(torch.float16, 64, batch, length)
        loss(torch.float32, 100, batch * other)
        loss_and_kl(torch.float32, 100, batch * other, temperature=length, weights=(batch, other))
        rotate(torch.float16, 64, batch, length)
        top_k(torch.float16, 100, min(length, 11), batch * other)
    return {name: len(variants) for name, variants in keys.items()}


if __name__ == "__main__":
    with zoo_kernels.use("triton"):
        if sys.argv[1] == "variants":
            pretend(90)
            print(json.dumps(count_variants()))
        else:
            pretend(int(sys.argv[1]))
            launch_the_most_demanding()
            print(json.dumps([resources(kernel) for kernel in launched]))
