"""The time and memory that `zoo train` takes to build a 5-gram model of many distinct, generated sentences.

python benchmarks/ngram_scale.py 1000000
"""

import argparse
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors import safe_open

from scale import generate, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=int, nargs="+", help="the sizes of text to try")
    parser.add_argument("--scratch", type=Path, help="where to write, on a disk with 1.2 GB for each million sentences")
    arguments = parser.parse_args()
    zoo = Path(sysconfig.get_path("scripts")) / "zoo"
    for sentences in arguments.sentences:
        with TemporaryDirectory(dir=arguments.scratch) as folder:
            prefix, weights = Path(folder) / "corpus", Path(folder) / "model" / "model.safetensors"
            generate(prefix, sentences)
            command = [str(zoo), "train", "--model", "ngram", "--model.order", "5", "--unit", "words", "--lang", "xx"]
            seconds, cpu, peak = measure([*command, "--data", f"{prefix}.xx", "--out", str(weights.parent)])
            with safe_open(weights, "numpy") as file:
                ngrams = file.get_slice("keys").get_shape()[0] - 1
            size = weights.stat().st_size
        print(
            f"{sentences:,} sentences: {ngrams:,} n-grams in {size / 1e6:,.0f} MB, "
            f"{seconds:.0f} s ({cpu:.0f} s of CPU), peak memory {peak / 1e6:,.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
