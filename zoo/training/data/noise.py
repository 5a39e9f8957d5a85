"""Random changes to tokenized sentences: other ways to spell a word in pieces, and noise for copied sentences."""

import re
from functools import cached_property
from itertools import pairwise

import numpy as np

from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.units import UNSPACED
from zoo.training.data.store import Ragged

DROPPED, MOVED = 0.2, 2


class Noise:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def split(self, sentences: Ragged, probability: float, room: np.ndarray, rng: np.random.Generator) -> Ragged:
        """Undo each piece's last merge with this probability, after BPE dropout (Provilkov et al. 2020).

        No sentence grows past its `room` [sentence].
        """
        ids, lengths = sentences
        owners, halves = sentences.owners, self._halves[ids]  # [token], [token, 2]
        chosen = (halves[:, 0] >= 0) & (rng.random(len(ids)) < probability)
        before = np.concatenate([[0], chosen.cumsum()])
        chosen &= before[1:] - before[sentences.starts][owners] <= (room - lengths)[owners]
        grown = ids.repeat(1 + chosen)
        places = np.flatnonzero(chosen)
        places += np.arange(len(places))
        grown[places], grown[places + 1] = halves[chosen].T
        return Ragged(grown, lengths + np.bincount(owners[chosen], minlength=len(lengths)))

    def scramble(self, sentences: Ragged, which: np.ndarray, rng: np.random.Generator) -> Ragged:
        """In the sentences that `which` marks, drop a fifth of the words and move the rest by up to two places.

        This is the noise of Lample et al. 2018. At least one word is left.
        """
        ids, lengths = sentences
        owners = sentences.owners
        opens = self._opens_word[ids]
        opens[sentences.starts[lengths > 0]] = True
        words, word_owners = opens.cumsum() - 1, owners[opens]  # [token], [word]
        kept = ~which[word_owners] | (rng.random(len(word_owners)) >= DROPPED)
        kept |= (np.bincount(word_owners[kept], minlength=len(lengths)) == 0)[word_owners]
        places = kept.cumsum() + which[word_owners] * rng.uniform(0, MOVED + 1, len(kept))
        places += word_owners * (MOVED + 1)  # Keeps sentences apart.
        left = kept[words]
        order = places[words[left]].argsort(kind="stable")
        return Ragged(ids[left][order], np.bincount(owners[left], minlength=len(lengths)))

    @cached_property
    def _opens_word(self) -> np.ndarray:
        """Whether each piece starts a word: with a space or, in a script that has none, always."""
        return np.array([piece[:1] == "\u2581" or bool(UNSPACED.match(piece)) for piece in self._tokenizer.pieces])

    @cached_property
    def _halves(self) -> np.ndarray:
        """For each id, the two pieces that it was merged from, or -1: [id, 2]. Ids are in the order of merging."""
        pieces = self._tokenizer.pieces
        special = {*self._tokenizer.unwritable, self._tokenizer.config.end}
        ids = {piece: n for n, piece in enumerate(pieces) if n not in special and not re.fullmatch("<0x..>", piece)}
        halves = np.full((len(pieces), 2), -1)
        for piece, number in ids.items():
            symbols = list(piece)
            while len(symbols) > 2:
                merges = [(ids[a + b], place) for place, (a, b) in enumerate(pairwise(symbols)) if a + b in ids]
                if not merges:
                    break
                _, place = min(merges)
                symbols[place : place + 2] = [symbols[place] + symbols[place + 1]]
            if len(symbols) == 2 and all(symbol in ids for symbol in symbols):
                halves[number] = [ids[symbol] for symbol in symbols]
        return halves
