"""Minimum Bayes risk decoding (Eikema and Aziz 2020, "Is MAP Decoding All You Need?").

Beam search looks for the likeliest translation. This looks for the most typical one: it draws samples, and scores each
by how well it agrees, on average, with all of them.

    score(y) = mean over samples r of F(y, r)

F is the F-score of their n-grams of tokens. Samples leave out every token less likely than ε (Hewitt et al. 2022).
"""

from collections import Counter
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from zoo import ZooError
from zoo.search import Hypothesis, Search, Stepper
from zoo_example import MbrOptions

Tokens = tuple[int, ...]


class MinimumBayesRisk(Search):
    options: MbrOptions

    def run(self, stepper: Stepper) -> list[list[Hypothesis]]:
        if stepper.n_best > self.options.samples:
            raise ZooError(f"There are too few samples for --n-best. Add --search.samples {stepper.n_best}.")
        return [rank(samples, self.options.order)[: stepper.n_best] for samples in self.sample(stepper)]

    def sample(self, stepper: Stepper) -> list[list[Tokens]]:
        """Draw `options.samples` translations of each sentence, and return their token ids without the end token."""
        tokens = stepper.start(self.options.samples)  # [batch, samples]
        ended, written = torch.zeros_like(tokens, dtype=torch.bool), []
        for uniform in self.noise(stepper):
            tokens = self.draw(stepper.log_probs(tokens), uniform).masked_fill(ended, stepper.end)
            written.append(tokens)
            ended = tokens == stepper.end
            if ended.all():  # At the latest by the last limit, where the stepper allows nothing else.
                break
        sentences = torch.stack(written, -1).tolist()
        return [[tuple(ids[: ids.index(stepper.end)]) for ids in samples] for samples in sentences]

    def noise(self, stepper: Stepper) -> Tensor:
        """Uniform numbers [step, batch, samples]. A sentence's come from its own seed, whatever batch it is in."""
        draws = [
            torch.rand(limit, self.options.samples, generator=torch.Generator().manual_seed(seed))
            for limit, seed in zip(stepper.limits.tolist(), stepper.seeds.tolist(), strict=True)
        ]
        return pad_sequence(draws).to(stepper.device)

    def draw(self, log_probs: Tensor, uniform: Tensor) -> Tensor:
        """The token at which the cumulative probability passes `uniform`. The likeliest one is never left out."""
        probs = log_probs.softmax(-1)  # [batch, samples, vocabulary], with zeros for the banned tokens
        least = probs.amax(-1, keepdim=True).clamp(max=self.options.epsilon)
        cumulative = probs.masked_fill(probs < least, 0).cumsum(-1)
        return (cumulative <= uniform[..., None] * cumulative[..., -1:]).sum(-1)


def rank(samples: list[Tokens], order: int) -> list[Hypothesis]:
    """The distinct samples as hypotheses, by falling mean F-score against all samples, repeats included."""
    counts = {sample: n_grams(sample, order) for sample in samples}
    scored = [
        Hypothesis(list(sample), fmean(f_score(ngrams, counts[reference]) for reference in samples))
        for sample, ngrams in counts.items()
    ]
    return sorted(scored, key=lambda hypothesis: -hypothesis.score)


def n_grams(tokens: Tokens, order: int) -> Counter[Tokens]:
    return Counter(tokens[start : start + n] for n in range(1, order + 1) for start in range(len(tokens) - n + 1))


def f_score(first: Counter[Tokens], second: Counter[Tokens]) -> float:
    return 2 * (first & second).total() / (first.total() + second.total())
