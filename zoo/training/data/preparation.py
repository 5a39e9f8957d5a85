"""The steps from corpora to batches, in order."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from zoo.corpora import Corpus, Pair, open_corpus
from zoo.corpora.monolingual import open_text
from zoo.errors import ZooError, named
from zoo.models.familiarity import Familiarities, Familiarity, count_stems
from zoo.models.own_pieces import OwnPieces, merged
from zoo.text.languages import primary
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.training.data.batches import Batch, Batches, Sentences
from zoo.training.data.checks import lopsided
from zoo.training.data.holdout import hold_out
from zoo.training.data.mixture import Pool, copy_pools, mix
from zoo.training.data.raw import RawText
from zoo.training.data.report import alignment_warning, noun, overlap_warnings, summarize, tally, unknown_warning
from zoo.training.data.store import Ragged, Store, encode, tokenize
from zoo.training.settings import Settings, TrainOptions

VOCABULARY_SAMPLE = 150_000
"""The most pairs that a vocabulary is learned from, and the most sources of a language whose words are counted."""
LONGEST_SAMPLE = 4000  # Bytes. SentencePiece learns nothing from a longer sentence.
_HOLD_OUT, _VOCABULARY, _DRAW, _BATCH, _STEMS = range(5)  # Each use of the seed has a stream of its own.

Texts = dict[Pair, list[tuple[str, str]]]


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """Data that is ready for training."""

    tokenizer: Tokenizer
    fingerprint: str
    """A hash of the training and validation text, by which `--resume` sees that it has changed."""
    pairs: int
    """Training pairs in an epoch, copies among them."""
    tokens: int
    """Target tokens in an epoch. It varies a little where an epoch is a sample."""
    summary: list[str]
    warnings: list[str]
    valid_text: Texts = field(repr=False)
    _seed: int
    _training: Sentences
    _pools: list[Pool] = field(repr=False)
    _validation: Sentences
    _stems: dict[str, Counter[int]] = field(repr=False)

    def valid_batches(self, tokens: int) -> Sequence[Batch]:
        """Batches of at most `tokens` tokens, which hold every pair of `valid_text` once."""
        return Batches(self._validation, _rows(sum(map(len, self.valid_text.values()))), tokens, (0,))

    def own_pieces(self) -> OwnPieces:
        return merged([{pool.language: self._training.pieces(pool.targets)} for pool in self._pools if not pool.copied])

    def familiarity(self, earlier: Familiarities) -> Familiarities:
        """What a model that knew `earlier` knows after this text. Each source language gets its limit anew."""
        known = dict(earlier)
        for language, stems in self._stems.items():
            texts = [rows for pair, rows in self.valid_text.items() if primary(pair.source) == language]
            before = known.pop(language, None)
            if texts:
                counts = stems + Counter(before.counts) if before else stems
                known[language] = Familiarity.fit(counts, {source for rows in texts for source, _ in rows}, language)
        return known

    def epoch(self, number: int, tokens: int, *, split: float = 0.0, reverse: bool = False) -> Sequence[Batch]:
        """An epoch's batches, which depend only on the seed and these arguments.

        `tokens` bounds a batch's longer side, padding included. `split` is the probability that a piece is replaced
        by the two that it was merged from, which may overrun `tokens` a little. `reverse` swaps the sides.
        """
        examples = _draw(self._pools, self._seed, number)
        if reverse:
            examples = examples[:, ::-1]
            examples = examples[self._training.fit(examples)]  # The tag now goes before the other sentence.
        return Batches(self._training, examples, tokens, (self._seed, _BATCH, number, reverse), split)


def prepare(options: TrainOptions, settings: Settings, tokenizer: Tokenizer | None, most: int, cache: Path) -> Prepared:
    """Read the corpora and tokenize them into `cache`, with a new vocabulary if `tokenizer` is None.

    `most` is the most tokens that the model reads. A sentence's tag and end count too. A corpus of weight 2 comes twice
    in an epoch, and one of weight 0.5 gives a new half each time. A pair that is `Alone` stands for monolingual text.
    """
    data, valid, seed, max_length = options.data, options.valid, settings.seed, min(settings.max_length, most)
    pairs, weights = options.pairs, options.weight or [1.0] * len(data)
    _check_weights(len(data), weights)
    served = _match(corpora_of(data, options), pairs, every_pair=True)
    given: Texts = {}
    warnings = []
    for _, corpus, pair in _match(corpora_of(valid, options), pairs):
        rows = list(corpus.read(pair))
        given.setdefault(pair, []).extend(rows)
        warnings += alignment_warning(corpus.name, pair, np.array([[len(s.encode()) for s in row] for row in rows]))
    targets = {pair.target for pair in pairs}

    try:
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=cache) as file:
            raw = RawText(file, served)
            dropped = {"empty": (raw.sizes == 0).any(1)}
            uneven = np.concatenate([lopsided(raw.sizes[part.rows]) for part in raw.parts])
            kept = ~dropped["empty"] & ~uneven
            held = withheld = np.zeros_like(kept)
            if not valid:
                held, withheld = hold_out(raw, kept, np.random.default_rng([seed, _HOLD_OUT]))
                kept &= ~withheld
                texts = raw.texts(np.flatnonzero(held))
                for part in raw.parts:
                    rows = [row for number, row in texts.items() if part.rows.start <= number < part.rows.stop]
                    given.setdefault(part.pair, []).extend(rows)
            dropped |= {"lopsided": uneven, "repeating a held-out sentence": withheld & ~held}
            _require_pairs(raw, kept, dropped | {"held out": held}, max_length)

            tokenizer = tokenizer or _learn(raw, kept, settings.vocab_size or 0, seed)
            if len(targets) > 1 or tokenizer.config.tags:
                tokenizer = tokenizer.with_tags(targets)
            counts = [(part.pair, part.rows.stop - part.rows.start) for part in raw.parts]
            training = _sentences(tokenize(raw, tokenizer, cache), counts, tokenizer, max_length)
            training.mark_synthetic(raw.tagged)
            dropped["too long"] = too_long = (kept | held) & ~training.fit(_rows(len(raw)))
            kept, held = kept & ~too_long, held & ~too_long
            _require_pairs(raw, kept, dropped | {"held out": held}, max_length)
            summary = summarize(raw, dropped, held, kept)
            stems = _count_stems(raw, kept, seed) if options.lang is None else {}
    except OSError as error:
        raise ZooError(f"Cannot write the prepared data to {cache}: {error.strerror}.") from error

    valid_text, validation, lost = _validation(given, tokenizer, max_length)
    if valid:
        line = f"Validation: {sum(map(len, valid_text.values())):,} {noun(pairs[0])}s from {', '.join(valid)}"
        summary.append(line + (f", after dropping {tally(lost)}" if any(lost.values()) else ""))
        warnings += overlap_warnings(raw, kept, valid_text)
    for part in raw.parts:
        warnings += alignment_warning(part.name, part.pair, raw.sizes[part.rows])
    batches = Batches(validation, _rows(sum(map(len, valid_text.values()))), 1 << 16, (0,))
    if tokenizer.config.unknown != tokenizer.config.end:
        warnings += unknown_warning(batches, tokenizer.config.unknown)

    pools = mix(raw, kept, weights, settings.pair_temperature)
    if len(targets) > 1 and settings.copies:
        pools += copy_pools(raw, kept, training, settings.copies)
    examples = _draw(pools, seed, 0)
    if len(pools) > 1:
        copied = sum(pool.count for pool in pools if pool.copied)
        line = f"An epoch has {len(examples):,} {noun(pairs[0])}s"
        summary.append(line + (f", {copied:,} of them copies" if copied else ""))
    text = json.dumps([raw.fingerprint, *(given.items() if valid else ())])
    return Prepared(
        tokenizer=tokenizer,
        fingerprint=hashlib.sha256(text.encode()).hexdigest()[:16],
        pairs=len(examples),
        tokens=int(training.lengths(examples)[:, 1].sum(dtype=np.int64)),
        summary=summary,
        warnings=warnings,
        valid_text=valid_text,
        _seed=seed,
        _training=training,
        _pools=pools,
        _validation=validation,
        _stems=stems,
    )


def corpora_of(names: Sequence[str], options: TrainOptions) -> list[Corpus]:
    """The corpora with these names or, for a language model, the texts."""
    opened = open_corpus if options.lang is None else open_text
    return [opened(name, encoding=options.encoding, columns=options.columns) for name in names]


def _check_weights(corpora: int, weights: Sequence[float]) -> None:
    if not corpora:
        raise ZooError(f"There is nothing to train on. Give a corpus with {named('data')}.")
    if len(weights) != corpora:
        raise ZooError(f"Give one weight for each {named('data')}: there are {len(weights)} for {corpora}.")
    if not all(0 < weight < math.inf for weight in weights):
        raise ZooError(f"A corpus's weight must be a number above 0. To leave a corpus out, drop its {named('data')}.")


def _match(
    corpora: Sequence[Corpus], pairs: Sequence[Pair], every_pair: bool = False
) -> list[tuple[int, Corpus, Pair]]:
    """A tuple (number, corpus, pair) for each language pair that each corpus serves.

    A corpus that serves none is refused, and with `every_pair` so is a pair that no corpus serves.
    """
    served = [(number, corpus, pair) for number, corpus in enumerate(corpora) for pair in pairs if corpus.serves(pair)]
    for _, corpus, pair in served:
        if len(pairs) > 1 and not corpus.names_languages(pair):
            raise ZooError(
                f"With several {named('pair')}, the columns of {corpus.name} need their languages, "
                f"as in {named('columns', f'{pair.source}=NAME,{pair.target}=NAME')}."
            )
    unmet = [(corpus, pairs[0]) for corpus in corpora if all(corpus is not other for _, other, _ in served)]
    unmet += [(corpora[0], pair) for pair in pairs if every_pair and all(pair != other for *_, other in served)]
    for corpus, pair in unmet:
        next(corpus.read(pair))  # Raises, and says what the corpus has instead.
    return served


def _require_pairs(raw: RawText, kept: np.ndarray, causes: Mapping[str, np.ndarray], max_length: int) -> None:
    """Refuse a language pair that has nothing left to train on."""
    for pair in dict.fromkeys(part.pair for part in raw.parts):
        parts = [part for part in raw.parts if part.pair == pair]
        if any(kept[part.rows].any() for part in parts):
            continue
        counts = {cause: sum(int(mask[part.rows].sum()) for part in parts) for cause, mask in causes.items()}
        mend = "Check that it is the right file."
        if counts.get("too long"):
            mend = f"Put one sentence on each line, or raise {named('max_length')} from {max_length}."
        elif counts["held out"]:
            mend = f"Add different {noun(pair)}s, or give {named('valid')}."
        names = ", ".join(part.name for part in parts)
        why = tally(counts) or "it has none"
        raise ZooError(f"No {pair} {noun(pair)} of {names} is left to train on ({why}). {mend}")


def _learn(raw: RawText, kept: np.ndarray, size: int, seed: int) -> Tokenizer:
    """A vocabulary from a sample of the training text, in which no corpus or pair crowds out another."""
    rng, quota = np.random.default_rng([seed, _VOCABULARY]), VOCABULARY_SAMPLE // len(raw.parts)
    rows = [np.flatnonzero(kept[part.rows]) + part.rows.start for part in raw.parts]
    sample = np.concatenate([rng.choice(part, min(quota, len(part)), replace=False) for part in rows])
    sentences = dict.fromkeys(side[: LONGEST_SAMPLE // 4] for row in raw.texts(sample).values() for side in row)
    return Tokenizer.learn(list(sentences), size)


def _count_stems(raw: RawText, kept: np.ndarray, seed: int) -> dict[str, Counter[int]]:
    """For each source language, the stems of a sample of its training sentences."""
    rng, stems = np.random.default_rng([seed, _STEMS]), {}
    for language in sorted({primary(part.pair.source) for part in raw.parts}):
        parts = [part for part in raw.parts if primary(part.pair.source) == language]
        rows = np.concatenate([np.flatnonzero(kept[part.rows]) + part.rows.start for part in parts])
        sample = rng.choice(rows, min(VOCABULARY_SAMPLE, len(rows)), replace=False)
        stems[language] = count_stems(source for source, _ in raw.texts(sample).values())
    return stems


def _validation(given: Texts, tokenizer: Tokenizer, max_length: int) -> tuple[Texts, Sentences, dict[str, int]]:
    """The validation pairs that are neither empty nor too long, as text and as ids, and the dropped ones' counts."""

    first = next(iter(given))

    def encoded(texts: Texts) -> Sentences:
        parts = [encode(tokenizer, rows, pair) for pair, rows in texts.items()]
        store = Store(Ragged(*map(np.concatenate, zip(*parts, strict=True))))
        return _sentences(store, [(pair, len(rows)) for pair, rows in texts.items()], tokenizer, max_length)

    texts, lost = {}, {"empty": 0, "too long": 0}
    for pair, rows in given.items():
        filled = [row for row in rows if all(row)]
        fits = encoded({pair: filled}).fit(_rows(len(filled)))
        lost["empty"] += len(rows) - len(filled)
        lost["too long"] += int((~fits).sum())
        if fits.any():
            texts[pair] = [row for row, fit in zip(filled, fits, strict=True) if fit]
    if not texts:
        mend = f"Raise {named('max_length')} from {max_length}, or give" if lost["too long"] else "Give"
        why = tally(lost) or "there are none"
        raise ZooError(f"No validation {noun(first)} is left ({why}). {mend} others with {named('valid')}.")
    return texts, encoded(texts), lost


def _sentences(store: Store, counts: Sequence[tuple[Pair, int]], tokenizer: Tokenizer, max_length: int) -> Sentences:
    """The store's sentences with their languages. `counts` gives each run of rows' language pair and length."""
    languages = sorted({language for pair, _ in counts for language in pair})
    sides = np.array([[languages.index(language) for language in pair] for pair, _ in counts], np.uint16)
    return Sentences(store, languages, sides.repeat([count for _, count in counts], 0).ravel(), tokenizer, max_length)


def _rows(count: int) -> np.ndarray:
    """The first `count` rows as examples [example, side]. Row r is the sentences 2r and 2r + 1."""
    return np.arange(2 * count, dtype=np.int32).reshape(-1, 2)


def _draw(pools: Sequence[Pool], seed: int, epoch: int) -> np.ndarray:
    rng = np.random.default_rng([seed, _DRAW, epoch])
    return np.concatenate([pool.draw(rng) for pool in pools])
