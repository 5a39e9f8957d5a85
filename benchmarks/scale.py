"""How long `zoo train` takes on a large generated corpus, and how much memory all its processes hold together.

python benchmarks/scale.py 500000 5000000
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

WORDS, SHORTEST, LONGEST = 100_000, 5, 30
_CHUNK = 20_000


def lexicon(rng: np.random.Generator) -> np.ndarray:
    """Distinct made-up words. As in a real language, the commonest are the shortest."""
    syllables = [consonant + vowel for consonant in "bdfghjklmnprstvwxyz" for vowel in "aeiou"]
    words: dict[str, None] = {}
    while len(words) < WORDS:
        count = 1 + (len(words) >= 50) + (len(words) >= 2000) + (len(words) >= 30_000)
        words["".join(syllables[n] for n in rng.integers(len(syllables), size=count))] = None
    return np.array(list(words), object)


def generate(prefix: Path, pairs: int) -> None:
    """Write distinct sentences of Zipf-distributed words to PREFIX.xx, and word-for-word translations to PREFIX.yy."""
    rng = np.random.default_rng(0)
    lexicons = lexicon(rng), lexicon(rng)
    frequencies = 1 / np.arange(1, WORDS + 1)
    seen: set[int] = set()
    with prefix.with_suffix(".xx").open("w") as source, prefix.with_suffix(".yy").open("w") as target:
        while len(seen) < pairs:
            ends = rng.integers(SHORTEST, LONGEST + 1, min(_CHUNK, pairs - len(seen))).cumsum().tolist()
            ranks = rng.choice(WORDS, ends[-1], p=frequencies / frequencies.sum())
            left, right = (words[ranks].tolist() for words in lexicons)
            for start, end in pairwise([0, *ends]):
                sentence = " ".join(left[start:end])
                if hash(sentence) not in seen:
                    seen.add(hash(sentence))
                    source.write(sentence + "\n")
                    target.write(" ".join(right[start:end]) + "\n")


def measure(command: list[str]) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and the peak resident bytes of the command and its children, mapped files included."""
    start, peak = os.times(), 0
    process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}.")
    end = os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    return end.elapsed - start.elapsed, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=int, nargs="+", help="the sizes of corpus to try")
    parser.add_argument("--scratch", type=Path, help="where to write, on a disk with 700 MB for each million pairs")
    arguments = parser.parse_args()
    zoo = Path(sysconfig.get_path("scripts")) / "zoo"
    for pairs in arguments.pairs:
        with TemporaryDirectory(dir=arguments.scratch) as folder:
            prefix = Path(folder) / "corpus"
            generate(prefix, pairs)
            command = [str(zoo), "train", "--model", "transformer", "--preset", "tiny", "--data", str(prefix)]
            seconds, cpu, peak = measure([*command, "--pair", "xx-yy", "--steps", "200", "--out", f"{folder}/model"])
        print(
            f"{pairs:,} pairs: {seconds:.0f} s, {cpu:.0f} s of CPU time, peak memory {peak / 1e6:,.0f} MB", flush=True
        )


if __name__ == "__main__":
    main()
