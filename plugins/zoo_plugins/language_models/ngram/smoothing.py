"""Smoothing: taking probability from the n-grams that were seen, to give it to those that were not.

The methods are those of Chen and Goodman (1998), "An Empirical Study of Smoothing Techniques for Language Modeling".
h is a context, h′ is h without its oldest token, c(hw) is a count, and c(h) = Σ c(hw). Every method has the form

    p(w | h) = α(hw)               if hw was seen
               γ(h) p(w | h′)      if not, with γ(h) = 1 for an h that was never seen

Below unigrams is the uniform distribution over the V tokens that can come next: all but `<s>`. Each function gives α
and γ for the n-grams of one length, from `lower`, which holds p(w | h′) for each of them.
"""

import numpy as np

from zoo.language_model import Vocabulary
from zoo_plugins.language_models import NgramOptions
from zoo_plugins.language_models.ngram.counts import Counts
from zoo_plugins.language_models.ngram.table import Table

Smoothed = tuple[np.ndarray, np.ndarray]  # α for each n-gram, and γ for each context


def smooth(levels: list[Counts], options: NgramOptions, vocabulary: Vocabulary) -> Table:
    """The model's table, from smoothing the unigrams, the bigrams and so on. It empties `levels`, to free memory."""
    table, choices = Table(len(vocabulary)), len(vocabulary) - 1
    lower = np.full(len(vocabulary), 1 / choices)
    lower[vocabulary.start] = 0
    while levels:
        grams = levels.pop(0)
        longer = levels[0] if levels else None
        match options.smoothing:
            case "add-k":
                alpha, gamma = add_k(grams, lower, options.k, choices)
            case "interpolation":
                alpha, gamma = interpolation(grams, lower, options.weight)
            case "absolute":
                alpha, gamma = absolute_discounting(grams, lower, options.discount or one_discount(grams.count))
            case "back-off":
                alpha, gamma = back_off(grams, lower, options.discount or one_discount(grams.count), choices)
            case _:
                alpha, gamma = kneser_ney(grams, lower, longer, options.discount)
        with np.errstate(divide="ignore"):
            table.add(grams.context, grams.token, np.log(alpha), np.log(gamma))
        if longer:
            lower = alpha[longer.shorter]
        del alpha, gamma
    return table


def add_k(grams: Counts, lower: np.ndarray, k: float, choices: int) -> Smoothed:
    """α and γ of add-k smoothing: p(w | h) = (c(hw) + k) / (c(h) + kV), where V is `choices`.

    It learns nothing from shorter contexts, so their counts are left out, which makes each p(w | h′) uniform.
    """
    count = np.where(grams.whole, grams.count, 0)
    total = grams.per_context(count) + k * choices
    return (count + k * (lower > 0)) / total[grams.context], k * choices / total  # Nothing is added to <s>.


def interpolation(grams: Counts, lower: np.ndarray, weight: float) -> Smoothed:
    """α and γ of interpolation (Jelinek and Mercer 1980): p(w | h) = λ c(hw) / c(h) + (1 − λ) p(w | h′)."""
    return _share_out(grams, lower, grams.count, taken=(1 - weight) * grams.count)


def absolute_discounting(grams: Counts, lower: np.ndarray, discount: float) -> Smoothed:
    """α and γ of absolute discounting (Ney, Essen and Kneser 1994).

    p(w | h) = max(c(hw) − D, 0) / c(h) + γ(h) p(w | h′)
    """
    return _share_out(grams, lower, grams.count, taken=np.minimum(grams.count, discount))


def kneser_ney(grams: Counts, lower: np.ndarray, longer: Counts | None, discount: float | None) -> Smoothed:
    """α and γ of Kneser-Ney smoothing (1995; modified by Chen and Goodman): absolute discounting with two changes.

    A shorter context matters only where the longer one is new, so its count is N₁₊(• hw): how many different tokens
    hw has followed. "Francisco" is common, but follows only "San". And D depends on whether a count is 1, 2 or more.
    """
    count = grams.count
    if longer:
        count = np.where(grams.whole, count, np.bincount(longer.shorter, minlength=len(count))).astype(np.int32)
    discounts = [discount] * 3 if discount else three_discounts(count)
    return _share_out(grams, lower, count, taken=np.array([0, *discounts])[np.minimum(count, 3)])


def back_off(grams: Counts, lower: np.ndarray, discount: float, choices: int) -> Smoothed:
    """α and γ of Katz's (1987) back-off with Ney's discount D: what D frees goes to unseen tokens alone.

    α(hw) = (c(hw) − D) / c(h)

    γ(h) = (1 − Σ α(hw)) / (1 − Σ p(w | h′))        both sums over the w that were seen after h
    """
    seen = grams.count > 0
    total, kinds = grams.per_context(grams.count), grams.per_context(seen)
    frees = (kinds > 0) & (kinds < choices)  # Where every token was seen, none needs a share.
    gamma = np.ones(grams.contexts)
    gamma[frees] = discount * kinds[frees] / total[frees] / (1 - grams.per_context(lower * seen)[frees])
    alpha = (grams.count - discount * frees[grams.context]) / total.clip(1)[grams.context]
    return np.where(seen, alpha, gamma[grams.context] * lower), gamma


def one_discount(count: np.ndarray) -> float:
    """The discount D = n₁ / (n₁ + 2n₂), where nᵣ n-grams have the count r, or 0.5 if n₁ or n₂ is zero."""
    n1, n2 = (int(np.count_nonzero(count == r)) for r in (1, 2))
    return n1 / (n1 + 2 * n2) if n1 and n2 else 0.5


def three_discounts(count: np.ndarray) -> list[float]:
    """The discounts for counts r of 1, 2 and more: Dᵣ = r − (r + 1) D nᵣ₊₁ / nᵣ, with D and nᵣ as in `one_discount`.

    Where one is undefined or not positive, they are KenLM's 0.5, 1 and 1.5.
    """
    n = {r: int(np.count_nonzero(count == r)) for r in (1, 2, 3, 4)}
    if n[1] and n[2] and n[3]:
        discounts = [r - (r + 1) * n[1] * n[r + 1] / ((n[1] + 2 * n[2]) * n[r]) for r in (1, 2, 3)]
        if min(discounts) > 0:
            return discounts
    return [0.5, 1.0, 1.5]


def _share_out(grams: Counts, lower: np.ndarray, count: np.ndarray, taken: np.ndarray) -> Smoothed:
    """α and γ from taking a part of each count, and sharing it among all tokens as the shorter context would.

    α(hw) = (c(hw) − taken(hw)) / c(h) + γ(h) p(w | h′)        γ(h) = Σ taken(hw) / c(h)
    """
    total = grams.per_context(count)
    gamma = np.divide(grams.per_context(taken), total, out=np.ones(grams.contexts), where=total > 0)
    return (count - taken) / total.clip(1)[grams.context] + gamma[grams.context] * lower, gamma
