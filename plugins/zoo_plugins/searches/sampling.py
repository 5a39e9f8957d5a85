"""Ancestral sampling, with temperature, top-k (Fan et al. 2018) and top-p (Holtzman et al. 2020).

A token is drawn as argmax(log p / temperature + g), where g is Gumbel noise. This is greedy search on noisy scores, and
rounding changes a draw only when the best two nearly tie. The noise is a hash of the sentence's seed, the sample, the
step and the token, so it is the same in any batch and on any device.

`--n-best` draws that many samples. Each is scored with the model's own log-probability.
"""

import torch
from torch import Tensor

from zoo.search import Stepper
from zoo_plugins.searches import SamplingOptions
from zoo_plugins.searches.greedy import GreedySearch


class Sampling(GreedySearch):
    options: SamplingOptions

    def paths(self, n_best: int) -> int:
        return n_best

    def choose(self, stepper: Stepper, tokens: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
        options = self.options
        if options.top_k or options.top_p < 1:
            log_probs, ids = stepper.top_k(tokens, options.top_k or stepper.vocabulary, live=live)  # Best first.
        else:
            log_probs, ids = stepper.log_probs(tokens, live), torch.arange(stepper.vocabulary, device=tokens.device)
        scores = log_probs / options.temperature
        if options.top_p < 1:
            probs = scores.softmax(-1)
            scores[..., 1:].masked_fill_(probs.cumsum(-1)[..., :-1] >= options.top_p, -torch.inf)

        samples = torch.arange(tokens.shape[1], device=tokens.device)
        keys = _hash(_hash(stepper.seeds[:, None], samples), stepper.length)  # [batch, samples]
        drawn = (scores + _gumbel(_hash(keys[..., None], ids))).argmax(-1, keepdim=True)
        return log_probs.gather(-1, drawn)[..., 0], ids.expand_as(scores).gather(-1, drawn)[..., 0]


def _hash(key: Tensor, counter: Tensor) -> Tensor:
    """The counter-th number of SplitMix64 from this key. int64 wraps around, but its shift needs a mask."""
    x = key + (counter + 1) * (0x9E3779B97F4A7C15 - 2**64)
    x = (x ^ (x >> 30 & 2**34 - 1)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ (x >> 27 & 2**37 - 1)) * (0x94D049BB133111EB - 2**64)
    return x ^ (x >> 31 & 2**33 - 1)


def _gumbel(bits: Tensor) -> Tensor:
    """-log(-log(1 - u)). The winners are the smallest u, where float32 has digits to spare."""
    uniform = ((bits & 2**40 - 1) + 0.5).mul_(2**-40).clamp_(max=1 - 2**-24)
    return uniform.neg_().log1p_().neg_().log_().neg_()
