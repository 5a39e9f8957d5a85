"""Counting n-grams by sorting, with no Python object for any of them.

A sentence is `<s>`, its tokens and `</s>`. No n-gram reaches across two sentences, so near the start a token's
context is shorter than the order allows, and opens with `<s>`.
"""

from dataclasses import dataclass

import numpy as np

from zoo import ZooError
from zoo.language_model import Vocabulary

MOST_TOKENS = 2**31 - 1  # Counts and indices are int32.


@dataclass(frozen=True)
class Counts:
    """The n-grams of one length, sorted, with an entry for each in every array. Each is a context h and a token w."""

    context: np.ndarray
    """The index of h among the n-grams that are one shorter."""
    token: np.ndarray
    shorter: np.ndarray
    """The index of h′w among the n-grams that are one shorter, where h′ is h without its oldest token."""
    count: np.ndarray
    whole: np.ndarray
    """Whether h is all that the model sees: it is as long as the order allows, or opens the sentence."""
    contexts: int
    """How many n-grams are one shorter. Unigrams have one context, the empty one."""

    def per_context(self, values: np.ndarray) -> np.ndarray:
        """For each context h, the sum of `values`, which has an entry for each n-gram, over the n-grams hw."""
        return np.bincount(self.context, values, self.contexts)


def count(order: int, vocabulary: Vocabulary, ids: np.ndarray, lengths: np.ndarray) -> list[Counts]:
    """A text's `Counts` for each length from 1 to `order`, or to the longest sentence's. Unseen unigrams get 0."""
    if len(ids) + 2 * len(lengths) > MOST_TOKENS:
        raise ZooError(f"An n-gram model can count {MOST_TOKENS:,} tokens at most. Use less text.")
    text, size = _with_marks(ids, lengths, vocabulary), len(vocabulary)
    predicted = text != vocabulary.start
    empty = np.zeros(size, np.int32)
    seen = np.bincount(text[predicted], minlength=size).astype(np.int32)
    levels = [Counts(empty, np.arange(size, dtype=np.int32), empty, seen, np.full(size, order == 1), 1)]

    ending = text.copy()  # At each place, the index of the last level's n-gram that ends there, or -1.
    for n in range(2, order + 1):
        fits = np.concatenate([[False], (ending[:-1] >= 0) & predicted[1:]])
        if not fits.any():
            break
        keys, index, seen = _distinct(ending[:-1][fits[1:]].astype(np.int64) * size + text[fits])
        context, token = (part.astype(np.int32) for part in np.divmod(keys, size))
        shorter = np.empty_like(token)
        shorter[index] = ending[fits]
        opens = context == vocabulary.start if n == 2 else levels[-1].whole[context]
        levels.append(Counts(context, token, shorter, seen, opens | (n == order), len(levels[-1].token)))
        ending[fits], ending[~fits] = index, -1
    return levels


def _with_marks(ids: np.ndarray, lengths: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    ends = np.cumsum(lengths.astype(np.int64) + 2) - 1
    text = np.full(len(ids) + 2 * len(lengths), -1, np.int32)
    text[ends - lengths - 1], text[ends] = vocabulary.start, vocabulary.end
    text[text < 0] = ids
    return text


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, each key's index among them, and their counts."""
    distinct, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, index.astype(np.int32), counts.astype(np.int32)
