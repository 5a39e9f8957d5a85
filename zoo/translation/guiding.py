"""Near matches: finding those that are to guide a sentence's search, and seeing that they have done no harm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from zoo.engine.contract import Engine, Guide
from zoo.engine.options import SearchOptions
from zoo.memory.index import Memories
from zoo.text.invariants import numbers
from zoo.translation import fallback, masking, retry
from zoo.translation.retry import Attempt


def guide(text: str, memory: Memories | None) -> Guide | None:
    """What guides the search for a sentence, if the memory has anything like it."""
    return Guide(memory, tuple(matches)) if memory and (matches := memory.near(text)) else None


def verify(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Translate alone each guided sentence that has lost a number or a constraint, and keep that if it is no worse.

    A match may spell out a number that the sentence has another for, or have no place for a placeholder or a term.
    """
    doubted = [attempt for attempt in attempts if attempt.guide and attempt.searched and _faults(attempt)]
    alone = [_unguided(attempt) for attempt in doubted]
    retry.translate(alone, engine, options, lambda _: None)
    fallback.mend([attempt for attempt in alone if attempt.mends and attempt.is_faulty], engine, options)
    for attempt, other in zip(doubted, alone, strict=True):
        if _faults(other) <= _faults(attempt):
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
