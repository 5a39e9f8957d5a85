"""Finding the paragraphs of one version of a text in another, where they may have moved, changed or been repeated.

Equal ones are found as in Heckel's "A technique for isolating differences between files" (1978): those that stand once
on each side first, and then their neighbours. What is left is paired by its words and by its place between those.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import Indel

T = TypeVar("T")

_SIMILAR, _SIMILAR_ANYWHERE, _FEWEST_WORDS = 0.5, 0.65, 4
_BAND = 20  # How far from its gap's diagonal a counterpart is sought, so that time stays linear.
_MOST_COMPARISONS = 4_000_000


class Item(NamedTuple):
    """A paragraph. `words` gives its sketch, and is only called for those that have changed."""

    digest: str
    words: Callable[[], str]
    worded: bool
    frame: str
    replaces: bool = False
    """Whether it may stand in the place of prose although it has no words, as a comment or a symbol may."""


def matched(old: Sequence[Item], new: Sequence[Item]) -> dict[int, int]:
    """For each old item that has a counterpart, the index of that."""
    matcher = _Matcher(old, new)
    matcher.link_unique()
    matcher.fill_gaps(_SIMILAR)
    matcher.link_moved()
    matcher.fill_gaps(0.0)
    return {i: j for i, j in matcher.forward.items() if 0 <= i < len(old)}


def closeness(first: str, second: str) -> float:
    """How much two sketches share, with a little for being alike in length."""
    lengths = sorted((len(first) + 1, len(second) + 1))
    return Indel.normalized_similarity(first, second) + 0.3 * lengths[0] / lengths[1]


def in_order(olds: Sequence[int], news: Sequence[int], score: Callable[[int, int], float]) -> list[tuple[int, int]]:
    """The pairs that do not cross and have the highest sum of scores. A score of 0 forbids a pair."""
    best: dict[tuple[int, int], tuple[float, tuple[int, int], bool]] = {(0, 0): (0.0, (0, 0), False)}
    reach = _BAND + len(news) // len(olds)
    for row in range(len(olds) + 1):
        middle = row * len(news) // len(olds)
        for column in range(max(middle - reach, 0), min(middle + reach, len(news)) + 1):
            ways = [(best[way][0], way, False) for way in ((row - 1, column), (row, column - 1)) if way in best]
            if (way := (row - 1, column - 1)) in best and (gain := score(olds[row - 1], news[column - 1])) > 0:
                ways.append((best[way][0] + gain, way, True))
            if ways:
                best[row, column] = max(ways, key=lambda way: way[0])
    pairs, place = [], (len(olds), len(news))
    while place != (0, 0):
        _, place, paired = best[place]
        pairs += [(olds[place[0]], news[place[1]])] if paired else []
    return pairs[::-1]


def rising(items: Sequence[T], key: Callable[[T], int]) -> list[T]:
    """A longest subsequence whose keys increase."""
    tails, before = list[int](), list[int]()
    for index, item in enumerate(items):
        length = bisect_left(tails, key(item), key=lambda tail: key(items[tail]))
        before.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [index]
    chosen, last = [], tails[-1] if tails else -1
    while last >= 0:
        chosen.append(items[last])
        last = before[last]
    return chosen[::-1]


class _Matcher:
    def __init__(self, old: Sequence[Item], new: Sequence[Item]) -> None:
        self.old, self.new = old, new
        self.forward = {-1: -1, len(old): len(new)}
        self.backward = {-1: -1, len(new): len(old)}
        self._old_words, self._new_words = cache(lambda i: old[i].words()), cache(lambda j: new[j].words())

    def link_unique(self) -> None:
        counts = [Counter(item.digest for item in side) for side in (self.old, self.new)]
        places = {item.digest: j for j, item in enumerate(self.new)}
        for i, item in enumerate(self.old):
            if counts[0][item.digest] == counts[1][item.digest] == 1:
                self._link(i, places[item.digest])
        for first, second in sorted(self.forward.items()):
            for step in (1, -1):
                i, j = first + step, second + step
                while 0 <= i < len(self.old) and i not in self.forward and j not in self.backward:
                    if not 0 <= j < len(self.new) or self.old[i].digest != self.new[j].digest:
                        break
                    self._link(i, j)
                    i, j = i + step, j + step

    def fill_gaps(self, least: float) -> None:
        """Pair what lies beside the same neighbour, if it is at least so similar."""
        for sides in ((-1, 1), (-1,), (1,)):
            gaps = {self._ends(run, sides, self.backward.__getitem__): run for run in _runs(self.new, self.backward)}
            for run in list(_runs(self.old, self.forward)):
                if other := gaps.get(self._ends(run, sides, int)):
                    for i, j in in_order(run, other, lambda i, j: self._score(i, j, least)):
                        self._link(i, j)

    def link_moved(self) -> None:
        """Pair what is left, wherever it is, if it is equal or nearly so."""
        waiting = defaultdict[str, deque[int]](deque)
        for j in _free(self.new, self.backward):
            waiting[self.new[j].digest].append(j)
        for i in _free(self.old, self.forward):
            if equal := waiting[self.old[i].digest]:
                self._link(i, equal.popleft())
        olds, news = _free(self.old, self.forward), _free(self.new, self.backward)
        if 0 < len(olds) * len(news) <= _MOST_COMPARISONS:
            choices = {j: self._new_words(j) for j in news if self.new[j].worded}
            for i in olds:
                if self.old[i].worded and len(words := self._old_words(i)) >= _FEWEST_WORDS:
                    scorer = Indel.normalized_similarity
                    if nearest := process.extractOne(words, choices, scorer=scorer, score_cutoff=_SIMILAR_ANYWHERE):
                        self._link(i, nearest[2])
                        del choices[nearest[2]]

    def _score(self, i: int, j: int, least: float) -> float:
        old, new = self.old[i], self.new[j]
        if old.digest == new.digest:
            return 2.0
        if old.worded != new.worded:
            return 0.01 * (new.replaces and not least)
        words = self._old_words(i), self._new_words(j)
        if Indel.normalized_similarity(*words) < least:
            return 0.0
        return 0.1 + closeness(*words) + 0.2 * (old.frame == new.frame)

    def _link(self, i: int, j: int) -> None:
        self.forward[i], self.backward[j] = j, i

    @staticmethod
    def _ends(run: list[int], sides: tuple[int, ...], as_old: Callable[[int], int]) -> tuple[int, ...]:
        return tuple(as_old(run[0] - 1 if side < 0 else run[-1] + 1) for side in sides)


def _free(items: Sequence[Item], linked: dict[int, int]) -> list[int]:
    return [index for index in range(len(items)) if index not in linked]


def _runs(items: Sequence[Item], linked: dict[int, int]) -> Iterator[list[int]]:
    return (list(run) for taken, run in groupby(range(len(items)), linked.__contains__) if not taken)
