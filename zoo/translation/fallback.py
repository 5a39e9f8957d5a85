"""What is tried for a sentence whose translation fails a check, before anyone is warned of it.

There are two ways: the search's other hypotheses, and the sentence put otherwise, which is clause by clause or, after a
copy, in lower case. The first translation that passes every check is taken. If none does, nothing changes.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from zoo.engine.contract import Engine, Output
from zoo.engine.options import SearchOptions
from zoo.errors import ZooError
from zoo.text import capitals, languages, segments
from zoo.translation import masking
from zoo.translation.masking import Draft
from zoo.translation.retry import Attempt, searched

_MOST_HYPOTHESES = 8
_NEAR = 1.0  # In the search's score. A hypothesis that is further behind a copy is seldom better than the copy.
_CLOSING = re.compile(r"[\s.,;:!?。、，；：！？]{0,9}(?=[\"'”’»」』]?$)")


def mend(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> None:
    """Give a better draft to each of these faulty attempts for which one can be found."""
    attempts = [attempt for attempt in attempts if not (attempt.cut_at and attempt.max_length)]  # As was asked for.
    # The hypotheses of one search tend to lose the same clause, and to copy the same words.
    first = [attempt for attempt in attempts if attempt.fails("short") or attempt.fails("untranslated")]
    last = [attempt for attempt in attempts if not (attempt.fails("short") or attempt.fails("untranslated"))]
    for way, group in ((_put_otherwise, first), (_hypotheses, attempts), (_put_otherwise, last)):
        due = [attempt for attempt in group if attempt.is_faulty]
        for attempt, drafts in zip(due, way(due, engine, options) if due else (), strict=True):
            if better := next((draft for draft in drafts if _is_better(draft, attempt, engine)), None):
                others = [draft for draft in attempt.drafts if draft.text != better.text]
                attempt.drafts, attempt.notices, attempt.cut_at = [better, *others][: options.n_best], [], 0


def _is_better(draft: Draft, attempt: Attempt, engine: Engine) -> bool:
    """Whether a draft meets its constraints and passes every check, and not by a mere addition to a copy."""
    best = attempt.drafts[0].text
    if attempt.fails("untranslated") and (best in draft.text or draft.text[:1].isalnum() != best[:1].isalnum()):
        return False
    return not (masking.faults(attempt.sentence.constraints, attempt.masked, draft) or attempt.check(draft, engine))


def _hypotheses(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> Iterator[list[Draft]]:
    """For each attempt, the search's other hypotheses. After one that was cut, only those that end far sooner."""
    outputs, beams = [Output([])] * len(attempts), min(engine.beams(options), _MOST_HYPOTHESES)
    if beams > options.n_best:
        with suppress(ZooError):  # A plugin's search may keep several, and give only one.
            tasks = [attempt.task(attempt.masked) for attempt in attempts]
            outputs = searched(tasks, engine, replace(options, n_best=beams))
    for attempt, output in zip(attempts, outputs, strict=True):
        best, *drafts = attempt.drafts + [masking.read(attempt.masked, h.text, h.score) for h in output.hypotheses]
        drafts = [draft for draft in drafts if not attempt.cut_at or 2 * len(draft.text) < len(best.text)]
        yield [draft for draft in drafts if not attempt.fails("untranslated") or best.score - draft.score < _NEAR]


def _put_otherwise(attempts: Sequence[Attempt], engine: Engine, options: SearchOptions) -> Iterator[list[Draft]]:
    """For each attempt, the translation of each of its `_versions`."""
    versions = [list(_versions(attempt, engine)) for attempt in attempts]
    tasks = [
        attempt.task(masking.Masked(part, wanted=[phrase for phrase in attempt.masked.wanted if phrase in part]))
        for attempt, of_attempt in zip(attempts, versions, strict=True)
        for parts in of_attempt
        for part in parts
    ]
    outputs = iter(searched(tasks, engine, options))
    for attempt, of_attempt in zip(attempts, versions, strict=True):
        drafts = []
        for parts in of_attempt:
            written = [next(outputs) for _ in parts]
            text = _joined(parts, [output.hypotheses[0].text for output in written], engine)
            text = text[:1].upper() + text[1:] if attempt.masked.text[0].isupper() else text
            if not any(output.cut_at for output in written):
                drafts.append(masking.read(attempt.masked, text, sum(output.hypotheses[0].score for output in written)))
        yield drafts


def _versions(attempt: Attempt, engine: Engine) -> Iterator[list[str]]:
    """A masked sentence as lists of parts: with no capitals but its names', in two halves, and in all its clauses."""
    text, ranges = attempt.masked.text, attempt.masked.ranges
    if attempt.fails("untranslated"):
        lowered = capitals.lowered(text, engine.alphabet.cost)
        if lowered != text and engine.fits(lowered) and all(lowered[a:b] == text[a:b] for a, b in ranges):
            yield [lowered]
    cuts = [cut for cut in segments.clause_ends(text) if attempt.splits and not any(a < cut < b for a, b in ranges)]
    for way in dict.fromkeys([(min(cuts, key=lambda cut: abs(2 * cut - len(text))),), tuple(cuts)]) if cuts else ():
        yield [text[start:end].strip() for start, end in pairwise([0, *way, len(text)])]


def _joined(parts: Sequence[str], translations: Sequence[str], engine: Engine) -> str:
    """Clauses' translations as one sentence, though the model may have written each as a sentence of its own."""
    clauses = []
    for index, (part, text) in enumerate(zip(parts, translations, strict=True)):
        first = text.partition(" ")[0]
        if index and part[0].islower():
            text = capitals.lowered(first, engine.alphabet.cost) + text[len(first) :]
        typed, written = _CLOSING.search(part), _CLOSING.search(text)
        if index + 1 < len(parts) and typed and written and written[0].strip() in ("", ".", "。"):
            text = text[: written.start()] + typed[0] + text[written.end() :]
        clauses.append(text)
    return languages.sentence_gap(engine.direction.target).join(clauses)
