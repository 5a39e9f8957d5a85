import pytest
import torch

from measuring import GPU, peak_mb
from zoo.engine import workers
from zoo.runtime import Runtime


@pytest.mark.skipif(GPU, reason="with a GPU, it is the GPU's memory that is measured")
def test_peak_memory_counts_batches_that_would_go_to_workers():
    runtime, threads = Runtime.choose("cpu", "torch", "float32"), torch.get_num_threads()

    def work(batch):
        return torch.empty(batch[0], dtype=torch.uint8).numel()

    torch.set_num_threads(2)
    try:
        assert peak_mb(lambda: list(workers.run(work, [[3_000_000], [1_000_000]], runtime))) == 3
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
