"""This processor's two limits: the operations a second of a large matrix product, and the bytes that it reads."""

from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import torch

from zoo_kernels.cpu import library
from zoo_kernels.cpu.matrix import Matrix

_WIDTH = 1024


def measure(precision, rows, rounds):
    """The best round's rate, on all threads, of PyTorch's product and the packed one. A multiply-add counts as two."""
    threads = torch.get_num_threads()
    x, weight = torch.randn(threads * rows, _WIDTH), torch.randn(_WIDTH, _WIDTH)
    operands = [each.to(getattr(torch, precision)) for each in (x, weight.T)]
    with ThreadPoolExecutor(threads) as pool:
        products = [lambda: (torch._int_mm if precision == "int8" else torch.mm)(*operands)]
        if library.obtain():
            packed, parts = Matrix(weight, None, precision), [part.clone() for part in x.chunk(threads)]
            products.append(lambda: list(pool.map(packed.multiply, parts)))
        return 2 * len(x) * weight.numel() / min(_best_seconds(product, rounds) for product in products)


def read_rate(megabytes, rounds):
    """The best round's bytes a second, on all threads, in multiplying one row by weights that no cache can hold."""
    threads, x = torch.get_num_threads(), torch.randn(1, _WIDTH)
    weight = torch.randn(megabytes * 2**18 // _WIDTH, _WIDTH)
    with ThreadPoolExecutor(threads) as pool:
        products = [lambda: x @ weight.T]
        if library.obtain():
            parts = [Matrix(part, None, "float32") for part in weight.chunk(threads)]
            products.append(lambda: list(pool.map(lambda part: part.multiply(x), parts)))
        return weight.nbytes / min(_best_seconds(product, rounds) for product in products)


def _best_seconds(product, rounds):
    """The shortest time of a product. One that is slow by far, as PyTorch's int8 is without VNNI, gets few rounds."""
    times = []
    while len(times) < rounds and sum(times) < 2:
        started = perf_counter()
        product()
        times.append(perf_counter() - started)
    return min(times)
