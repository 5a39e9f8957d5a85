"""Seeing that near matches have done no harm: that a sentence has its own numbers, terms and facts, not theirs."""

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


def verify(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Translate alone each guided sentence that has lost a number or a constraint, and keep that if it is no worse.

    A match may spell out a number that the sentence has another for, or have no place for a placeholder or a term.
    Then each sentence that came out as a match's very translation is mended.
    """
    doubted = [attempt for attempt in attempts if attempt.guide and attempt.searched and _faults(attempt)]
    for attempt, other in zip(doubted, _alone(doubted, engine, options), strict=True):
        if _faults(other) <= _faults(attempt):
            _adopt(attempt, other)
    _mend_copies([attempt for attempt in attempts if attempt.guide and attempt.searched], engine, options)


def _mend_copies(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Keep a match's "Friday" from standing for a sentence's "Monday".

    The model translates both sources alone, and what differs between the two is changed in the copy. If the copy lacks
    the words to change, the model's own translation is taken.
    """
    copies = {attempt: source for attempt in attempts if (source := _copied_from(attempt)) and engine.fits(source)}
    tasks = [Task(source, attempt.line, attempt.seed, attempt.max_length) for attempt, source in copies.items()]
    theirs = retry.searched(tasks, engine, options)
    for attempt, other, output in zip(copies, _alone([*copies], engine, options), theirs, strict=True):
        best, *rest = attempt.drafts
        if (text := _merged(best.text, output.hypotheses[0].text, other.drafts[0].text)) == best.text:
            continue
        mended = replace(attempt, drafts=[masking.read(attempt.masked, text or "", best.score)])
        if text and _faults(mended) <= _faults(attempt):
            attempt.drafts = [*mended.drafts, *(draft for draft in rest if draft.text != text)]
        elif _faults(other) <= _faults(attempt):
            _adopt(attempt, other)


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


def _merged(text: str, before: str, after: str) -> str | None:
    """A text with the changes of words that lead from `before` to `after`. None if one has no certain place in it."""
    (words, old, new), places, new_places = map(_wording, (text, before, after)), _places(text), _places(after)
    edits = []
    for i, j, k, m in _edits(old, new):
        if i == j:  # New words go where their neighbours are.
            left, right = i > 0, j < len(old)
            i, j, k, m = i - left, j + right, k - left, m + right
        starts = [at for at in range(len(words)) if words[at : at + j - i] == old[i:j]]
        if len(starts) != 1 or i == j:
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
