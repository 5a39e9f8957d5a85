"""How often the screen of `--fast` holds a model's best token, beside a lexical shortlist.

    python benchmarks/screening.py google-t5/t5-small multi30k:val YOUR-CORPUS

Each corpus is English to German, and the first 20 greedy steps of its first 256 lines count. The shortlist is learned
from Multi30k's training set: the commonest tokens, and for each source token those that go with it most, by Dice's
coefficient. Both ways always hold the source's own tokens.
"""

import sys
from collections import Counter, defaultdict
from itertools import islice

import torch

from zoo.corpora import open_corpus, parse_pair
from zoo.engine import screening
from zoo.engine.directions import Direction
from zoo.engine.loaded import LoadedNetworks
from zoo.engine.options import LoadOptions
from zoo.engine.runner import running
from zoo.models.opening import open_lazy
from zoo.runtime import Runtime

LINES, BATCH, COMMONEST, FOR_EACH = 256, 32, 500, 100


def read(corpus, count=None):
    return map(list, zip(*islice(open_corpus(corpus).read(parse_pair("en-de")), count), strict=True))


def learn_shortlist(codec):
    """A function from an encoded source to its set of tokens."""
    english, german = read("multi30k:train")
    sources, targets, together = Counter(), Counter(), defaultdict(Counter)
    for source, target in zip(map(set, codec.encode(english)), map(set, codec.encode_target(german)), strict=True):
        sources.update(source)
        targets.update(target)
        for token in source:
            together[token].update(target)
    common = {token for token, _ in targets.most_common(COMMONEST)}
    best = {
        token: sorted(met, key=lambda other: -met[other] / (sources[token] + targets[other]))[:FOR_EACH]
        for token, met in together.items()
    }
    return lambda source: common.union(source, *(best.get(token, ()) for token in source))


def main(name, *corpora):
    runtime = Runtime.choose("cpu", "auto", "int8", fast=True)
    model = LoadedNetworks([open_lazy(name)], None, LoadOptions(), runtime).engine(Direction("en", "de"))
    if not (fitted := screening.screening(model)):
        sys.exit(f"{name} gets no screen.")
    screen, shortlist = fitted.screen, learn_shortlist(model.codec)
    print("| Corpus | Steps | The screen's tokens | Holds the best | The shortlist's | Holds the best |")
    for corpus in corpora:
        sources, screened, listed = model.codec.encode(next(read(corpus, LINES))), [], []
        for first in range(0, len(sources), BATCH):
            lists = [*map(shortlist, batch := sources[first : first + BATCH])]
            with running(runtime):
                for step in screening.greedy(model, batch):
                    screened += (step.copied | (screen.places(step.features, step.tokens) < screen.candidates)).tolist()
                    listed += [token in lists[n] for n, token in torch.stack([step.sentences, step.tokens], 1).tolist()]
        size, steps = sum(len(shortlist(source)) for source in sources) / len(sources), len(listed)
        found = f"{screen.candidates} | {sum(screened) / steps:.2%} | {size:.0f} | {sum(listed) / steps:.2%}"
        print(f"| {corpus} | {steps:,} | {found} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
