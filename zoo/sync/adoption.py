"""Pairing a translation that the lock does not know with its source: a whole document, or paragraphs added to one."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

from zoo.corpora.base import Pair
from zoo.documents import Passage
from zoo.results import where
from zoo.sync.matching import in_order, rising
from zoo.sync.ordering import as_in_target, followers
from zoo.sync.units import LeftAloneError, Record, Step, Unit, flat, is_copy

Drafts = Callable[[list[str]], Sequence[str]]
"""Gives a quick translation of each of some texts."""

_LEAST_PAIRED = 0.5  # The share of the shorter side's sentences that must surely have a counterpart.
_ALIKE = 0.35  # The share of its trigrams that a draft has in common with a person's translation, and not by chance.
_HINT = 0.15  # How much more of them it must share with its own translation than with the next, to be a sign of that.
_LEAST_HINTS = 0.2  # The share of paragraphs that must have such a sign, where nothing else pairs them.
_TELLING = 4  # So many changes of markup in the same places are no chance.
_MOST_COMPARED = 40  # Paragraphs that are unlike their counterparts, on each side.
_LENGTHS = 2.0  # How many times as long or short as expected a translation may be.
_PARALLEL = 1.5  # The same, where lengths are all the evidence that there is.
_SCRIPTS = 3.5  # And for a whole file's bytes, of which a letter of some scripts takes three.
_MEND = "Give it the paragraphs of its source, or move it away to have it translated anew."


class ReorderedError(LeftAloneError):
    """A translation has its source's paragraphs in another order, so that their places would pair them wrongly."""


def as_untranslated(sources: Sequence[Unit], targets: Sequence[Unit]) -> list[Record]:
    """If all of a target's texts are the source's, records that have them translated. Otherwise none."""
    by_text = {(unit.key, flat(unit.text)): unit for unit in sources}
    copies = [(by_text[text], unit) for unit in targets if (text := (unit.key, flat(unit.text))) in by_text]
    if len(copies) < len(targets) or not any(is_copy(unit.plain, unit.plain) for unit, _ in copies):
        return []
    return [
        Record(source.key, source.digest, unit.digest, frame=source.frame, anchors="copy" * source.worded)
        for source, unit in copies
    ]


def adopted(sources: Sequence[Unit], targets: Sequence[Unit], pair: Pair, drafts: Drafts) -> list[Record]:
    """Records for a document that people translated. If its paragraphs cannot be paired safely, a `LeftAloneError`.

    `zoo align`'s method pairs the prose, and what it leaves out is paired by its place and its markup.
    """
    landmarks = _landmarks(sources, targets)
    befores = [[landmark[side] for landmark in landmarks] for side in (0, 1)]
    groups = [([i], [j]) for i, j in landmarks]
    for group in _aligned(sources, targets, pair, drafts):
        if len({bisect(befores[side], index) for side in (0, 1) for index in group[side]}) == 1:
            groups.append(group)
    groups.sort()
    sizes = [sum(len(_wording(unit)) for unit in side if unit.worded) for side in (sources, targets)]
    ratio = (sizes[1] + 1) / (sizes[0] + 1)
    for last, group in pairwise([([-1], [-1]), *groups, ([len(sources)], [len(targets)])]):
        gap = (range(last[side][-1] + 1, group[side][0]) for side in (0, 1))
        groups += [([i], [j]) for i, j in _by_place(*gap, sources=sources, targets=targets, ratio=ratio)]
    records = dict[int, list[Record]]()
    for olds, news in groups:
        first = targets[news[0]]
        for place, index in enumerate(olds):
            source = sources[index]
            host = sources[olds[0]].digest if place else ""
            record = Record("", source.digest, first.digest, frame=source.frame, tight=source.tight, host=host)
            records[index] = [
                replace(record, by="person") if source.worded or source.digest != first.digest else record
            ]
        parts = (targets[index] for index in range(news[0] + 1, news[-1] + 1))
        records[olds[0]] += [Record("", "", part.digest, "person", frame=part.frame, part=True) for part in parts]
    return [record for index in sorted(records) for record in records[index]]


def _landmarks(sources: Sequence[Unit], targets: Sequence[Unit]) -> list[tuple[int, int]]:
    """The code, markup and times that stand once in each file, and in the same order. No pair may reach across one."""
    counts = [Counter(unit.digest for unit in side if not unit.worded) for side in (sources, targets)]
    places = {unit.digest: index for index, unit in enumerate(targets)}
    unique = (index for index, unit in enumerate(sources) if counts[0][unit.digest] == counts[1][unit.digest] == 1)
    return rising([(index, places[sources[index].digest]) for index in unique], itemgetter(1))


def _aligned(
    sources: Sequence[Unit], targets: Sequence[Unit], pair: Pair, drafts: Drafts
) -> list[tuple[list[int], list[int]]]:
    """The indices of the units that translate each other, in order."""
    from zoo.aligning import passages

    places = [[index for index, unit in enumerate(side) if unit.worded] for side in (sources, targets)]
    prose = [[Passage(_wording(unit)) for unit in side if unit.worded] for side in (sources, targets)]
    of_sentence = dict[str, str]()

    def noted(texts: list[str]) -> Sequence[str]:
        of_sentence.update(zip(texts, drafts(texts), strict=True))
        return [of_sentence[text] for text in texts]

    (alignment,) = passages.align([(prose[0], prose[1])], pair, noted)
    drafted, worded = [""] * len(prose[0]), [unit for unit in targets if unit.worded]
    for sentence in alignment.source:
        drafted[sentence.passage] += f" {of_sentence.get(sentence.text, '')}"
    sure = [aligned for aligned in alignment.sentences if aligned.certainty >= passages.SURE]
    _require_order(drafted, worded, [(aligned.source[0].passage, aligned.target[0].passage) for aligned in sure])
    shares = (
        sum(len(aligned.sides[side]) for aligned in sure) / len(sentences) if sentences else 1
        for side, sentences in enumerate((alignment.source, alignment.target))
    )
    if max(shares) < _LEAST_PAIRED:
        if _is_parallel(sources, targets, drafted):  # A weak model's drafts count against even a true translation.
            return []
        raise LeftAloneError(f"Too few of its sentences have a sure counterpart in the source. {_MEND}")
    groups = []
    for aligned in alignment.passages:
        olds, news = (
            [places[side][index] for index in indices] for side, indices in enumerate((aligned.source, aligned.target))
        )
        groups += [([i], [j]) for i, j in zip(olds, news, strict=True)] if len(olds) == len(news) else [(olds, news)]
    return groups


def _require_order(drafted: Sequence[str], targets: Sequence[Unit], sure: list[tuple[int, int]]) -> None:
    """Refuse a translation with a paragraph that is much like the draft of one from elsewhere, and not like its own."""
    pairs = [(i, j) for i, j in sure if _shared(drafted[i], _wording(targets[j])) >= _ALIKE]
    olds, news = (
        sorted({*range(len(side))} - {pair[place] for pair in pairs})[:_MOST_COMPARED]
        for place, side in enumerate((drafted, targets))
    )
    for i in (i for i in olds if news and len(drafted[i]) > 20):
        shares = {j: _shared(drafted[i], _wording(targets[j])) for j in news}
        if len(alike := [j for j in news if shares[j] >= max(max(shares.values()) / 1.5, _ALIKE)]) == 1:
            pairs += [(i, alike[0])] * (shares[alike[0]] >= 1.5 * _ALIKE)
    for (_, before), (_, j) in pairwise(sorted(pairs)):
        if j < before:
            raise ReorderedError(f"It is in another order than its source, near {where(targets[j].line)}. {_MEND}")


def _is_parallel(sources: Sequence[Unit], targets: Sequence[Unit], drafted: Sequence[str]) -> bool:
    """Whether two files have the same markup, and mostly the same code or times, or lengths that agree and a hint."""
    if [unit.frame for unit in sources] != [unit.frame for unit in targets]:
        return False
    pairs = [(source, target) for source, target in zip(sources, targets, strict=True) if source.worded]
    lengths = [(len(_wording(source).encode()), len(_wording(target).encode())) for source, target in pairs]
    ratio = (sum(length for _, length in lengths) + 1) / (sum(length for length, _ in lengths) + 1)
    agree = all(1 / _PARALLEL < (target + 20) / (source * ratio + 20) < _PARALLEL for source, target in lengths)
    texts = [_wording(target) for _, target in pairs]
    others = zip(drafted, texts, [*texts[1:], texts[0] if texts[1:] else ""], strict=False)
    hints = sum(_shared(draft, own) - _shared(draft, other) >= _HINT for draft, own, other in others)
    changes = sum(first.frame != second.frame for first, second in pairwise(sources))
    is_hinted = hints >= _LEAST_HINTS * len(pairs) or changes >= min(_TELLING, len(sources) - 1)
    return len(_landmarks(sources, targets)) >= max(len(pairs), 3) or (
        agree and is_hinted and 1 / _SCRIPTS < ratio < _SCRIPTS
    )


def _by_place(
    olds: range, news: range, *, sources: Sequence[Unit], targets: Sequence[Unit], ratio: float
) -> list[tuple[int, int]]:
    """Pairs for the units between two sure ones. Prose may be left over on one side, if it is plain which is."""

    def score(i: int, j: int) -> float:
        source, target = sources[i], targets[j]
        if source.digest == target.digest or not (source.worded or target.worded):
            return 3.0 if source.digest == target.digest else 0.2 + _shared(flat(source.text), flat(target.text))
        lengths = sorted((len(_wording(source)) * ratio + 20, len(_wording(target)) + 20))
        fits = source.worded and target.worded and lengths[1] < _LENGTHS * lengths[0]
        return fits * (1 + (source.frame == target.frame))

    if [sources[i].frame for i in olds] == [targets[j].frame for j in news]:
        return list(zip(olds, news, strict=True))
    pairs = in_order(olds, news, score) if olds and news else []
    for last, following in pairwise([(olds.start - 1, news.start - 1), *pairs, (olds.stop, news.stop)]):
        left = [
            [unit for unit in side[last[place] + 1 : following[place]] if unit.worded]
            for place, side in enumerate((sources, targets))
        ]
        neighbours = [(i, j) for i, j in (last, following) if i in olds and sources[i].digest != targets[j].digest]
        rivals = {sources[i].frame for i, _ in neighbours}
        if all(left) or any(unit.frame in rivals for side in left for unit in side):
            first = (left[1] or [targets[neighbours[0][1]]])[0]
            raise LeftAloneError(f"It is not clear what {where(first.line)} translates. {_MEND}")
    return pairs


def pair_additions(steps: list[Step], targets: Sequence[Unit], drafts: Drafts) -> None:
    """Give a new paragraph of the source the one that a person added in the same place, if that is its translation."""
    groups, new, anchor = followers(as_in_target(steps, targets)), dict[Step | None, list[Step]](), None
    for step in (step for step in steps if step.source):
        if step.target:
            anchor = step
        elif not step.record:
            new.setdefault(anchor, []).append(step)
    paired = set()
    for anchor, wanting in new.items():
        if added := [step for step in groups[anchor] if not (step.record and step.record.source)]:
            sources, units = [one.source for one in wanting if one.source], [one.target for one in added if one.target]
            for i, j in _translations(sources, units, drafts):
                wanting[i].target = units[j]
                paired.add(added[j])
    steps[:] = [step for step in steps if step not in paired]


def _translations(sources: Sequence[Unit], targets: Sequence[Unit], drafts: Drafts) -> list[tuple[int, int]]:
    frames = [unit.frame for unit in sources]
    if frames == [unit.frame for unit in targets] and len(set(frames)) > 1:  # A heading with its section, or the like.
        return [(index, index) for index in range(len(sources))]
    worded = [unit for unit in sources if unit.worded] * any(unit.worded for unit in targets)
    drafted = dict(zip(worded, drafts([*map(_wording, worded)]) if worded else (), strict=True))

    def score(i: int, j: int) -> float:
        if sources[i].digest == targets[j].digest:
            return 1.0
        share = _shared(drafted[sources[i]], _wording(targets[j])) if sources[i] in drafted else 0
        return share * (share >= _ALIKE and targets[j].worded)

    return in_order(range(len(sources)), range(len(targets)), score)


def _wording(unit: Unit) -> str:
    return " ".join((flat(unit.plain) or re.sub("<[^<>]*>", " ", flat(unit.text))).split())


@lru_cache(2 * _MOST_COMPARED)
def _trigrams(text: str) -> Counter[str]:
    lower = text.lower()
    return Counter(lower[at : at + 3] for at in range(len(text) - 2))


def _shared(first: str, second: str) -> float:
    """Dice's coefficient of two texts' trigrams of characters."""
    grams = _trigrams(first), _trigrams(second)
    return 2 * (grams[0] & grams[1]).total() / (grams[0].total() + grams[1].total() or 1)
