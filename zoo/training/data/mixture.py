"""How much of each corpus, language pair and language's copies an epoch holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.corpora import Pair
from zoo.training.data.batches import Sentences
from zoo.training.data.raw import RawText


@dataclass(frozen=True)
class Pool:
    """Target sentences, and how many examples an epoch makes of them."""

    language: str
    targets: np.ndarray
    count: int
    copied: bool = False

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """An epoch's examples [example, side], in which each sentence comes equally often, give or take one."""
        rounds, rest = divmod(self.count, len(self.targets))
        targets = np.concatenate([np.tile(self.targets, rounds), rng.choice(self.targets, rest, replace=False)])
        return np.stack([targets if self.copied else targets - 1, targets], 1)


def mix(raw: RawText, kept: np.ndarray, weights: Sequence[float], temperature: float) -> list[Pool]:
    """A pool for each corpus and language pair, sized for one epoch.

    A corpus counts as often as its weight says, and a language pair of size n gets a share of n^(1/temperature).
    """
    parts = [(part, targets) for part in raw.parts if len(targets := _targets(kept, part.rows))]
    sizes: dict[Pair, float] = defaultdict(float)
    for part, targets in parts:
        sizes[part.pair] += weights[part.corpus] * len(targets)
    shares = {pair: (size / max(sizes.values())) ** (1 / temperature) for pair, size in sizes.items()}
    scale = sum(sizes.values()) / sum(shares.values())
    pools = []
    for part, targets in parts:
        within = weights[part.corpus] * len(targets) / sizes[part.pair]
        pools.append(Pool(part.pair.target, targets, max(round(scale * shares[part.pair] * within), 1)))
    return pools


def copy_pools(raw: RawText, kept: np.ndarray, sentences: Sentences, share: float) -> list[Pool]:
    """A pool for each target language, of `share` of its distinct sentences, to be their own noisy sources."""
    pools = []
    for language in sorted({part.pair.target for part in raw.parts}):
        targets = np.concatenate([_targets(kept, part.rows) for part in raw.parts if part.pair.target == language])
        targets = targets[np.unique(raw.digests.ravel()[targets], return_index=True)[1]]
        targets = targets[sentences.fit(np.stack([targets, targets], 1))]
        if count := round(share * len(targets)):
            pools.append(Pool(language, targets, count, copied=True))
    return pools


def _targets(kept: np.ndarray, rows: slice) -> np.ndarray:
    return (2 * (np.flatnonzero(kept[rows]) + rows.start) + 1).astype(np.int32)
