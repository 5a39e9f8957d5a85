"""Seeing that near matches have done no harm: that a sentence has its own numbers, terms and facts, not theirs.

And that a correction has done some good: that a close sentence has the words which a person put for the model's.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from zoo.engine.contract import Engine, Task
from zoo.engine.options import SearchOptions
from zoo.memory import template
from zoo.text import units
from zoo.text.invariants import numbers
from zoo.text.units import Range
from zoo.translation import fallback, masking, retry
from zoo.translation.retry import Attempt

_CLOSE = 0.66  # Similarity. In a farther sentence, the same word of the model's often stands for something else.
_CORRECTIONS = 10_000  # Entries. A larger memory is an archive, for which a second translation is not worth its time.
_TELLING = 4  # Bytes of UTF-8. A shorter word is likely an article or a particle, which depends on its neighbours.


def verify(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Translate alone each guided sentence that has lost a number or a constraint, and keep that if it is no worse.

    A match may spell out a number that the sentence has another for, or have no place for a placeholder or a term.
    Then each sentence that came out as a match's very translation is mended, and each gets its corrections' words.
    """
    guided = [attempt for attempt in attempts if attempt.guide and attempt.searched]
    doubted = [attempt for attempt in guided if _faults(attempt)]
    for attempt, other in zip(doubted, _alone(doubted, engine, options), strict=True):
        if _faults(other) <= _faults(attempt):
            _adopt(attempt, other)
    _mend_copies(guided, engine, options)
    _keep_corrections(guided, engine, options)


def _mend_copies(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Keep a match's "Friday" from standing for a sentence's "Monday".

    The model translates both sources alone, and what differs between the two is changed in the copy. If the copy lacks
    the words to change, the model's own translation is taken.
    """
    copies = {attempt: source for attempt in attempts if (source := _copied_from(attempt)) and engine.fits(source)}
    theirs = _plainly(copies, engine, options)
    for attempt, other, own in zip(copies, _alone([*copies], engine, options), theirs, strict=True):
        text = _merged(attempt.drafts[0].text, own, other.drafts[0].text)
        if not (text and _rewrite(attempt, text)) and _faults(other) <= _faults(attempt):
            _adopt(attempt, other)


def _keep_corrections(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Put "Köter" for "Hund", if a close match has the one where the model alone would write the other."""
    close = {attempt: pair for attempt in attempts if (pair := _correction(attempt)) and engine.fits(pair[0])}
    owns = _plainly({attempt: source for attempt, (source, _) in close.items()}, engine, options)
    for (attempt, (_, target)), own in zip(close.items(), owns, strict=True):
        _rewrite(attempt, _reworded(attempt.drafts[0].text, own, target))


def _correction(attempt: Attempt) -> tuple[str, str] | None:
    """The two sides of a sentence's close match in a small memory, unless the best draft has all of its words."""
    assert attempt.guide
    match, sizes = attempt.guide.matches[0], [memory.added for memory in attempt.guide.memory.memories]
    if match.similarity < _CLOSE or min(sizes, default=0) > _CORRECTIONS:
        return None
    source, target = template.masked(match.source, match.target)
    if _wording(source) == _wording(attempt.masked.text):  # It differs in a number, which the match spells out.
        return None
    return None if {*_wording(target)} <= {*_wording(attempt.drafts[0].text)} else (source, target)


def _reworded(text: str, before: str, after: str) -> str:
    """A text with those word-for-word swaps from `before` to `after` that have one place in it and are new to it."""
    old, new, new_places = _wording(before), _wording(after), _places(after)
    for i, j, k, m in _edits(old, new):
        if j - i != m - k or "0" in old[i:j] + new[k:m]:
            continue
        apart = all(len(word.encode()) >= _TELLING for word in old[i:j] + new[k:m])
        for at, to, count in [(i + n, k + n, 1) for n in range(j - i)] if apart else [(i, k, j - i)]:
            words, places, runs = _wording(text), _places(text), (old[at : at + count], new[to : to + count])
            telling = any(len("".join(run).encode()) >= _TELLING for run in runs)
            if telling and len(starts := _starts(words, runs[0])) == 1 and not _starts(words, runs[1]):
                start, end = places[starts[0]][0], places[starts[0] + count - 1][1]
                text = text[:start] + after[new_places[to][0] : new_places[to + count - 1][1]] + text[end:]
    return text


def _plainly(sources: dict[Attempt, str], engine: Engine, options: SearchOptions) -> list[str]:
    """The model's own translation of a match's source, for each attempt."""
    tasks = [Task(source, attempt.line, attempt.seed, attempt.max_length) for attempt, source in sources.items()]
    return [output.hypotheses[0].text for output in retry.searched(tasks, engine, options)]


def _rewrite(attempt: Attempt, text: str) -> bool:
    """Make a text the best draft unless it has more faults, and say whether it is that now."""
    best, *rest = attempt.drafts
    if text != best.text:
        mended = replace(attempt, drafts=[masking.read(attempt.masked, text, best.score)])
        if _faults(mended) > _faults(attempt):
            return False
        attempt.drafts = [*mended.drafts, *(draft for draft in rest if draft.text != text)]
    return True


def _copied_from(attempt: Attempt) -> str | None:
    """The source of the match whose translation the best draft is, if the sentence has a word or two otherwise.

    Where more differs, it is mostly the same thing in other words, and the copy is better than the model's own.
    """
    assert attempt.guide
    written = _wording(attempt.drafts[0].text)
    for match in attempt.guide.matches:
        source, target = template.masked(match.source, match.target)
        if _wording(target) == written:
            edits = _edits(_wording(source), _wording(attempt.masked.text))
            return source if len(edits) == 1 and all(max(j - i, m - k) <= 2 for i, j, k, m in edits) else None
    return None


def _places(text: str) -> list[Range]:
    """Where a text has words and numbers."""
    return [(start, end) for start, end in units.words(text) if any(map(str.isalnum, text[start:end]))]


def _wording(text: str) -> list[str]:
    """What is at a text's `_places`, as it is compared. All numbers are alike, since `_faults` looks after them."""
    words = (text[start:end] for start, end in _places(text))
    return [units.fold(word) if units.has_letters(word) else "0" for word in words]


def _edits(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """Each stretch in which two lists of words differ: its start and end in the one, and in the other."""
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(i, j, k, m) for kind, i, j, k, m in opcodes if kind != "equal"]


def _starts(words: list[str], run: list[str]) -> list[int]:
    return [at for at in range(len(words)) if words[at : at + len(run)] == run]


def _merged(text: str, before: str, after: str) -> str | None:
    """A text with the changes of words that lead from `before` to `after`. None if one has no certain place in it."""
    (words, old, new), places, new_places = map(_wording, (text, before, after)), _places(text), _places(after)
    edits = []
    for i, j, k, m in _edits(old, new):
        if i == j:  # New words go where their neighbours are.
            left, right = i > 0, j < len(old)
            i, j, k, m = i - left, j + right, k - left, m + right
        if len(starts := _starts(words, old[i:j])) != 1 or i == j:
            return None
        start, end = places[starts[0]][0], places[starts[0] + j - i - 1][1]
        edits.append((start, end, after[new_places[k][0] : new_places[m - 1][1]] if k < m else ""))
    if any(first[1] > second[0] for first, second in pairwise(sorted(edits))):
        return None
    merged = text
    for start, end, replacement in sorted(edits, reverse=True):
        merged = (merged[:start] + replacement if replacement else merged[:start].removesuffix(" ")) + merged[end:]
    merged = merged.lstrip(", ")
    return merged[:1].upper() + merged[1:] if text[:1].isupper() else merged


def _alone(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> list[Attempt]:
    """Each attempt again, translated with no guide."""
    alone = [_unguided(attempt) for attempt in attempts]
    retry.translate(alone, engine, options, lambda _: None)
    fallback.mend([attempt for attempt in alone if attempt.mends and attempt.is_faulty], engine, options)
    return alone


def _adopt(attempt: Attempt, other: Attempt) -> None:
    attempt.masked, attempt.levels, attempt.drafts = other.masked, other.levels, other.drafts
    attempt.cut_at, attempt.notices = other.cut_at, other.notices


def _unguided(attempt: Attempt) -> Attempt:
    """An attempt as it began, but with no guide."""
    levels = [0] * len(attempt.levels)
    masked = masking.mask_sentence(attempt.text, attempt.sentence, levels)
    return replace(attempt, guide=None, drafts=[], levels=levels, masked=masked)


def _faults(attempt: Attempt) -> int:
    """How many constraints and numbers the best draft lacks or has too many of, with one more if it loops."""
    draft = attempt.drafts[0]
    given, written = Counter(numbers(attempt.masked.text)), Counter(numbers(draft.text))
    lost = masking.faults(attempt.sentence.constraints, attempt.masked, draft)
    loops = bool(attempt.cut_at) or attempt.fails("repetition")
    return len(lost) + (given - written).total() + (written - given).total() + loops
