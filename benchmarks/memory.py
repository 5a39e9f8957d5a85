"""The figures for a translation memory.

    python benchmarks/memory.py help [--model google-t5/t5-small] [--every 1]
    python benchmarks/memory.py unfit captions
    python benchmarks/memory.py million

`help` translates libreoffice/dev with libreoffice/memory, both in $ZOO_DATA: LibreOffice's help in English and German.
It gives BLEU by the best match's similarity, and the time beside the model's alone, with an empty cache and a full one.
`unfit` translates Multi30k's val with that memory, and `captions` with Multi30k's training set. `million` indexes a
million entries made from the help, and opens them again in a new process.
Each line is translated whole, by beam search.
"""

import argparse
import logging
import os
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import sacrebleu
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import zoo
from zoo.corpora import Pair, open_corpus
from zoo.memory import files
from zoo.translation.review import Review

BANDS = {"under 0.5": (0, 0.5), "0.5 to 0.75": (0.5, 0.75), "from 0.75": (0.75, 2), "all": (0, 2)}


def help_file(name):
    return str(Path(os.environ["ZOO_DATA"]) / "libreoffice" / f"{name}.en-de.tsv.gz")


def pairs_of(name):
    return list(open_corpus(name).read(Pair("en", "de")))


def translated(model, sources, memory=None):
    """The translations by a model that has just been loaded, and the processor's time that they took."""
    files._open.cache_clear()
    translator, started = zoo.load(model), time.process_time()
    lines = translator.translate(sources, from_="en", to="de", split=False, memory=memory, review=Review())
    return lines, time.process_time() - started


def compare(model, test, memory, again=False):
    sources, references = zip(*test, strict=True)
    alone, usual = translated(model, sources)
    guided, first = translated(model, sources, memory)
    # The bands and the copies owe nothing to our index: each source is compared with every entry, word by word.
    entries = pairs_of(memory)
    known = [source.lower().split() for source, _ in entries]
    best = [process.extractOne(s.lower().split(), known, scorer=Levenshtein.normalized_similarity) for s in sources]
    systems = {"alone": alone, "copying": [entries[index][1] for *_, index in best], "with the memory": guided}
    for band, (low, high) in BANDS.items():
        if chosen := [line for line, (_, similarity, _) in enumerate(best) if low <= similarity < high]:
            wanted = [[references[line] for line in chosen]]
            scores = {name: sacrebleu.corpus_bleu([own[n] for n in chosen], wanted) for name, own in systems.items()}
            print(f"{band} ({len(chosen)}): " + ", ".join(f"{name} {bleu.score:.1f}" for name, bleu in scores.items()))
    print(f"alone {usual:.0f} s, the first run {first / usual:.2f} times that", flush=True)
    if again:
        print(f"a later run {translated(model, sources, memory)[1] / usual:.2f} times")


def opened(cache, name, lines):
    """The seconds to open a memory, those of a look-up, and the process's peak memory in MB."""
    files.CACHE, started = cache, time.process_time()
    memory = files.open_memories([files.MemoryFile(name)], "en", "de")
    ready = time.process_time()
    for line in lines:
        memory.exact(line), memory.near(line)
    each = (time.process_time() - ready) / len(lines)
    return ready - started, each, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def million(count):
    """Each entry is the first half of one sentence of the help and the second half of another."""
    draws, path = random.Random(0), files.CACHE / "million.tsv"
    entries = [[side.split() for side in pair] for pair in pairs_of(help_file("memory"))]
    with path.open("w", encoding="utf-8") as file:
        file.write("en\tde\n")
        for _ in range(count):
            sides = (a[: len(a) // 2 + 1] + b[len(b) // 2 :] for a, b in zip(*draws.choices(entries, k=2), strict=True))
            file.write("\t".join(" ".join(side).replace('"', "") for side in sides) + "\n")
    lines = [source for source, _ in pairs_of(help_file("dev"))]
    for stage in ("indexing", "opening"):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, each, peak = fresh.submit(opened, files.CACHE, str(path), lines).result()
        print(f"{stage} {count:,} entries: {seconds:.2f} s, {each * 1000:.1f} ms a look-up, {peak:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="+", choices=["help", "unfit", "captions", "million"])
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--every", type=int, default=1, help="Take only every nth line, or that share of the million.")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as cache:
        files.CACHE = Path(cache)
        for measure in given.measures:
            print(f"{measure}:")
            if measure == "million":
                million(1_000_000 // given.every)
            else:
                test = pairs_of(help_file("dev") if measure == "help" else "multi30k:val")[:: given.every]
                memory = "multi30k:train" if measure == "captions" else help_file("memory")
                compare(given.model, test, memory, again=measure == "help")


if __name__ == "__main__":
    main()
