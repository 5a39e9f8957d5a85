"""How well `zoo align` pairs the pages of LibreOffice's help with their translations, and how its time grows.

    python benchmarks/aligning.py [--model google-t5/t5-small] [--seed 0]

It needs libreoffice/dev.en-de.tsv.gz in $ZOO_DATA, which pairs paragraphs. Each side of a page loses 8% of them, and
half of those that end a sentence run on into the next, on each side by its own chance. In the last row so do headings,
which have no full stop. A pair is right if its two sides come from just the same paragraphs, and a paragraph is found
if all its sentences on both sides are in right pairs. Precision counts pairs, and recall the paragraphs that both kept.

The time is that of aligning without the model, whose cost is that of as many sentences.
"""

import argparse
import os
import random
import time
from bisect import bisect_right
from collections import Counter
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path

import zoo
from zoo.aligning.documents import drafts
from zoo.aligning.passages import SURE, align
from zoo.corpora import Pair
from zoo.text.inline import Passage
from zoo.text.lines import read_lines

PAIR = Pair("en", "de")


def damaged(texts, chance, dropped=0.08, joined=0.5, headings=False):
    """Some paragraphs as lists of (number, text), each of which is to be one passage."""
    passages = []
    for number, text in enumerate(texts):
        if chance.random() >= dropped:
            runs_on = passages and (headings or passages[-1][-1][1].endswith((".", "?", "!")))
            if chance.random() >= joined or not runs_on:
                passages.append([])
            passages[-1].append((number, text))
    return passages


def passages_of(side):
    return [Passage(" ".join(text for _, text in parts)) for parts in side]


def origins(side, sentences):
    """The numbers of the paragraphs that some sentences have text of."""
    numbers = set()
    for index, start, end, _ in sentences:
        ends = [*accumulate(len(text) + 1 for _, text in side[index])]
        numbers |= {number for number, _ in side[index][bisect_right(ends, start) : bisect_right(ends, end - 2) + 1]}
    return numbers


def scores(pages, alignments, sure=SURE):
    """Precision, recall and F1."""
    counts = Counter()
    for (source, target), alignment in zip(pages, alignments, strict=True):
        kept = [pair for pair in alignment.sentences if pair.certainty >= sure]
        right = [pair for pair in kept if origins(source, pair.source) == origins(target, pair.target)]
        shared = origins(source, alignment.source) & origins(target, alignment.target)
        missed = origins(source, set(alignment.source).difference(*(pair.source for pair in right)))
        missed |= origins(target, set(alignment.target).difference(*(pair.target for pair in right)))
        counts.update(kept=len(kept), right=len(right), shared=len(shared), found=len(shared - missed))
    precision, recall = counts["right"] / max(counts["kept"], 1), counts["found"] / counts["shared"]
    return precision, recall, 2 * precision * recall / (precision + recall or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    path, chance = Path(os.environ["ZOO_DATA"], "libreoffice", "dev.en-de.tsv.gz"), random.Random(arguments.seed)
    _, *rows = (line.split("\t") for line in read_lines(path))
    model, known = partial(drafts, zoo.load(arguments.model).router, PAIR), {}

    translating = []

    def translate(texts):
        start = time.process_time()
        known.update(zip(new := [text for text in texts if text not in known], model(new) if new else (), strict=True))
        translating.append(time.process_time() - start)
        return [known[text] for text in texts]

    def sides(rows, **damage):
        return [damaged([row[column] for row in rows], chance, **damage) for column in (1, 2)]

    def measure(name, pages, together=True):
        documents = [[*map(passages_of, page)] for page in pages]
        start = time.process_time() - sum(translating)
        calls = [documents] if together else [[document] for document in documents]
        alignments = [alignment for call in calls for alignment in align(call, PAIR, translate)]
        seconds = time.process_time() - sum(translating) - start
        print(f"| {name} | {' | '.join(f'{score:.3f}' for score in scores(pages, alignments))} | {seconds:.1f} s |")

    print("| Input | Precision | Recall | F1 | Time |\n| --- | ---: | ---: | ---: | ---: |")
    pages = [sides([*page]) for _, page in groupby(rows, lambda row: row[0])]
    measure(f"{len(pages)} pages, each alone", pages, together=False)
    measure("The pages as two folders", pages)
    measure("A tenth of them as one document", [sides(rows[: len(rows) // 10])])
    measure("All as one document", [whole := sides(rows)])
    longer = [[[(copy * len(rows) + n, text) for n, text in parts] for copy in range(10) for parts in s] for s in whole]
    measure("That document ten times over", [longer])
    pages = [sides([*page], headings=True) for _, page in groupby(rows, lambda row: row[0])]
    measure("The pages, with headings run into the text too", pages)


if __name__ == "__main__":
    main()
