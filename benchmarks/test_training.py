"""Training every installed architecture through `zoo.train`, with default settings, on generated pairs.

Sentences have 6 to 25 tokens, as image captions do. The rate includes building batches, and one validation on 20
pairs with its save. It leaves out preparing the corpus.
"""

import pytest

import workloads
import zoo
from measuring import GPU, time_training

STEPS = {"tiny": 1, "quick": 100 if GPU else 5, "full": 300 if GPU else 50}
PIECES, LENGTHS = 4992, range(6, 26)


@pytest.fixture(scope="module")
def corpus(scale, tmp_path_factory):
    """The arguments of `zoo.train` that say what to train on."""
    folder, vocabulary = tmp_path_factory.mktemp("corpus"), workloads.tokenizer(PIECES)

    def write(name, each, seed):
        lines = [
            line for length in LENGTHS for line in workloads.sentences(vocabulary, 2 * each, length, seed + length)
        ]
        return workloads.write_corpus(folder / name, lines[::2], lines[1::2])

    workloads.random_model("transformer", vocabulary).save(folder / "vocabulary")
    data, valid = write("train", 2 if scale == "tiny" else 400, seed=0), write("valid", 1, seed=1000)
    return {"data": data, "valid": valid, "vocab": folder / "vocabulary"}


@pytest.mark.parametrize("architecture", workloads.names("architecture"))
def test_training(benchmark, row, corpus, scale, device, architecture, tmp_path):
    row(f"Preset tiny, {PIECES:,} pieces, --steps {STEPS[scale]}, {device}", architecture)
    request = {"model": architecture, "preset": "tiny", "device": device, **corpus}
    if scale == "tiny":
        request["batch_tokens"] = 64
    else:  # Kernels compile and memory is claimed here.
        zoo.train(**request, pair="en-de", steps=20 if GPU else 1, out=tmp_path / "warm-up")
    time_training(benchmark, **request, steps=STEPS[scale], out=tmp_path / "model")
