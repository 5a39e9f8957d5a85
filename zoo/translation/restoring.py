"""The inverse of segmenting and masking: drafts become text, with each constraint back in its place."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from zoo.results import Candidate, Segment
from zoo.text import capitals, languages, units
from zoo.text.inline import Passage
from zoo.text.lines import normalize
from zoo.text.units import Range, Side
from zoo.translation import projection
from zoo.translation.masking import Draft, joins
from zoo.translation.pairing import Places
from zoo.translation.projection import Links, Rendered
from zoo.translation.retry import Attempt
from zoo.translation.segmentation import Constraint, Sentence, Stretch, sentences_of

Edit = tuple[int, int, str]
"""A start and an end in a draft, and what takes their place."""
_LOOSE = re.compile(r" [.,](?!\S)")  # A model may leave such a space after a mask.


@dataclass(slots=True)
class Restorer:
    """Puts one passage's translation together."""

    passage: Passage
    attempts: Mapping[Sentence, Attempt]
    shares: Mapping[Sentence, np.ndarray]
    """The alignment of the best draft, for the sentences that need one."""
    language: str | None
    """That of the translation."""
    _spans: frozenset[int] = frozenset()

    def restore(self, tree: Stretch, align: bool) -> tuple[Passage, list[Segment], Places]:
        """The passage's translation, and a segment and the places for each sentence of its tree."""
        text = self.passage.text
        if not (align or self.passage.marks or self.passage.spans) and len(tree.parts) == 1:
            part = tree.parts[0]  # Most lines are one sentence with no constraints, whose draft is the whole answer.
            if (
                isinstance(part, Sentence)
                and not (part.constraints or part.recased)
                and part.end - part.start == len(text)
            ):
                candidates = [Candidate(draft.text, draft.score) for draft in self.attempts[part].drafts]
                places = [((0, len(text)), (0, len(candidates[0].text)))]
                segment = Segment(normalize(text), candidates, None, self.attempts[part].match, *places[0])
                return Passage(candidates[0].text), [segment], places
        self._spans = frozenset(span.at for span in self.passage.spans)
        whole = self._render(tree)
        best = {part.start: part for _, part in whole.parts}
        targets = {part.start: (at, at + len(part.text)) for at, part in whole.parts}
        places = [((part.start, part.end), targets[part.start]) for part in tree.parts]
        segments = [self._segment(part, best[part.start], targets[part.start], align) for part in tree.parts]
        return projection.moved(self.passage, whole), segments, places

    def _render(self, part: Sentence | Stretch, rank: int = 0) -> Rendered:
        """A part's translation. `rank` chooses among its sentence's hypotheses."""
        if isinstance(part, Sentence):
            return self._sentence(part, rank)
        text = self.passage.text
        if not part.parts:
            return Rendered(part.start, part.end, text[part.start : part.end])
        pieces: list[Rendered] = []
        done, gap = part.start, languages.sentence_gap(self.language)
        for inner in part.parts:
            glued = done == inner.start and isinstance(inner, Stretch)  # As a <br> is to the full stop before it.
            between = part.prose and pieces and not glued and self._only_spaces(done, inner.start)
            if between or done < inner.start:
                pieces.append(Rendered(done, inner.start, gap if between else text[done : inner.start]))
            pieces.append(self._render(inner, rank if isinstance(inner, Sentence) else 0))
            done = inner.end
        if done < part.end:
            pieces.append(Rendered(done, part.end, text[done : part.end]))
        texts = [piece.text for piece in pieces]
        offsets = accumulate(map(len, texts), initial=0)
        return Rendered(part.start, part.end, "".join(texts), list(zip(offsets, pieces, strict=False)))

    def _segment(self, part: Sentence | Stretch, best: Rendered, target: Range, align: bool) -> Segment:
        """A sentence of the passage with all its hypotheses, of which `best` is the first, and stands at `target`."""
        typed = self.passage.text[part.start : part.end]
        sentence = next(sentences_of(part, nested=False), None)
        scores = [draft.score for draft in self.attempts[sentence].drafts] if sentence else [0.0]
        candidates = [
            Candidate(self._render(part, rank).text if rank else best.text, s) for rank, s in enumerate(scores)
        ]
        match = self.attempts[sentence].match if sentence else None
        if not align:
            return Segment(normalize(typed), candidates, None, match, (part.start, part.end), target)
        source, offsets = units.normalized(typed)
        links = sorted(projection.word_links(best))
        moved = [[bisect_right(offsets, edge - part.start - 1) for edge in link[:2]] for link in links]
        alignment = [(a, b, *link[2:]) for (a, b), link in zip(moved, links, strict=True)]
        in_line = [(a, b, target[0] + c, target[0] + d) for a, b, c, d in links]
        return Segment(source, candidates, alignment, match, (part.start, part.end), target, in_line)

    def _only_spaces(self, start: int, end: int) -> bool:
        between = self.passage.text[start:end]
        return not between.strip() and {"\n", "\t"}.isdisjoint(between) and self._spans.isdisjoint(range(start, end))

    def _sentence(self, sentence: Sentence, rank: int) -> Rendered:
        attempt = self.attempts[sentence]
        draft, shares = attempt.drafts[rank], None if rank else self.shares.get(sentence)
        typed = self.passage.text[sentence.start : sentence.end]
        cased = partial(capitals.raised, source=typed, language=self.language) if sentence.recased else str
        draft = _raised(draft, cased) if sentence.recased else draft
        rendered = Rendered(sentence.start, sentence.end, draft.text)
        if not sentence.constraints and shares is None:
            return rendered
        copies = {
            index: self._render(Stretch(constraint.start, constraint.end, constraint.branches))
            for index, constraint in enumerate(sentence.constraints)
            if not constraint.target or attempt.masked.replaced[index]
        }
        targets = [cased(constraint.target) for constraint in sentence.constraints]
        places = [place or (0, 0) for place in draft.places]
        edits: list[tuple[Edit, int | None]] = []
        for index, copy in copies.items():
            constraint = sentence.constraints[index]
            if constraint.kind == "unspellable":  # It is prose, which comes out in one form however it was saved.
                copy.text = normalize(copy.text)
            edits.append(((*places[index], targets[index] or copy.text), index))
            if constraint.kind != "space":
                edits += [(edit, None) for edit in self._spacing(sentence, constraint, draft, *places[index])]
        edits = sorted(dict.fromkeys(edits), key=lambda edit: (edit[0][:2], edit[1] or 0))
        text, done, offsets, ends, growths = "", 0, {}, [], [0]
        for (start, end, new), owner in edits:
            text += draft.text[done:start]
            offsets[owner] = len(text)
            text, done = text + new, end
            ends.append(end)
            growths.append(len(text) - end)
        rendered.text = text + draft.text[done:]
        rendered.parts = [
            (offsets[index], copy) for index, copy in copies.items() if not sentence.constraints[index].target
        ]
        if shares is not None:
            replaced = {places[i]: (offsets[i], offsets[i] + len(targets[i] or copies[i].text)) for i in copies}
            shifted = (
                replaced.get((a, b)) or (a + (growth := growths[bisect_right(ends, a)]), b + growth)
                for a, b in attempt.sides(draft)[1].words
            )
            rendered.links = self._links(attempt, draft, Side(rendered.text, list(shifted)), shares.copy())
        return rendered

    def _spacing(self, sentence: Sentence, constraint: Constraint, draft: Draft, start: int, end: int) -> list[Edit]:
        """What makes a constraint touch the words beside it only where it does in the source, and touch a full stop."""
        text, edits = self.passage.text, []
        sides = [
            (text[sentence.start : constraint.start][-1:], start - 1, start),
            (text[constraint.end : sentence.end][:1], end, end),
        ]
        for typed, beside, edge in sides:
            written = draft.text[max(beside, 0) : beside + 1]
            if any(place and place[0] <= beside < place[1] for place in draft.places):
                continue
            if joins(typed) and written == " " and not (constraint.numbers and beside == end):
                edits.append((beside, beside + 1, ""))
            elif joins(written) and not joins(typed) and not constraint.target:
                edits.append((edge, edge, " "))
            elif (
                written == "-" != typed and constraint.kind == "address"
            ):  # A German compound would become a part of it.
                edits.append((beside, beside + 1, " "))
            elif beside == end and _LOOSE.match(draft.text, end) and not _LOOSE.match(text, constraint.end):
                edits.append((end, end + 1, ""))
        return edits

    def _links(self, attempt: Attempt, draft: Draft, target: Side, shares: np.ndarray) -> Links:
        """A sentence's alignment in the passage's own offsets. A constraint's link is certain."""
        sentence = attempt.sentence
        constraints = [
            (h, p) for h, p in zip(sentence.constraints, draft.places, strict=True) if p and h.kind != "space"
        ]
        source = Side.of(
            self.passage.text, [constraint[:2] for constraint, _ in constraints], sentence.start, sentence.end
        )
        written, certain = attempt.sides(draft)[1].words, np.zeros(len(shares), bool)
        for constraint, _ in constraints:
            shares[:, source.words.index(constraint[:2])] *= 1e-6
        for constraint, place in constraints:
            certain |= (rows := projection.touching(written, [place]))
            shares[rows, source.words.index(constraint[:2])] = 1e6
        return Links(source, target, shares / shares.sum(1, keepdims=True), certain)


def _raised(draft: Draft, raised: Callable[[str], str]) -> Draft:
    """A draft in capitals. Its places move, since ß becomes two letters."""
    places = [
        place and (len(raised(draft.text[: place[0]])), len(raised(draft.text[: place[1]]))) for place in draft.places
    ]
    return Draft(raised(draft.text), draft.score, places)
