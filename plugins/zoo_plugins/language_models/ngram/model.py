"""An n-gram language model: the next token depends on the n − 1 before it, and on nothing earlier.

    p(w | h) = α(hw) if the table has hw, and otherwise γ(h) p(w | h′)        h′ is h without its oldest token

A hypothesis carries the rows of its last 1, 2, … n − 1 tokens, with -1 for each that the table lacks.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from zoo import ZooError
from zoo.language_model import CountingModel, Vocabulary
from zoo.plugin import named
from zoo_plugins.language_models import NgramOptions
from zoo_plugins.language_models.ngram import arpa, counts, smoothing, table


class Ngram(CountingModel[Tensor]):
    keys: Tensor
    log_alphas: Tensor
    log_gammas: Tensor

    def __init__(self, options: NgramOptions, vocabulary: Vocabulary, arrays: Mapping[str, Tensor]) -> None:
        self.size = len(vocabulary)
        self.bounds = table.bounds(arrays, self.size)
        self.order = len(self.bounds) - 2  # Under the option's, if no sentence was that long.
        super().__init__(options, vocabulary, arrays)

    @classmethod
    def count(
        cls, options: NgramOptions, vocabulary: Vocabulary, ids: np.ndarray, lengths: np.ndarray
    ) -> Mapping[str, Tensor]:
        if options.smoothing is None:
            raise ZooError(f"Unsmoothed, most new sentences would have probability 0. Give {named('model.smoothing')}.")
        levels = counts.count(options.order, vocabulary, ids, lengths)
        return smoothing.smooth(levels, options, vocabulary).arrays()

    @classmethod
    def read(
        cls, path: Path, vocabulary_for: Callable[[Iterable[str]], Vocabulary]
    ) -> tuple[Mapping[str, Any], Mapping[str, Tensor]]:
        order, arrays = arpa.read(path, vocabulary_for)
        return {"order": order, "smoothing": None}, arrays

    def write(self, file: IO[bytes], vocabulary: Vocabulary) -> None:
        arrays = (tensor.cpu().numpy() for tensor in (self.keys, self.log_alphas, self.log_gammas))
        arpa.write(file, vocabulary, self.bounds, *arrays)

    def start(self, tokens: Tensor, capacity: int) -> Tensor:
        return self.keys.new_full((*tokens.shape, self.order - 1), -1)

    def step(self, tokens: Tensor, position: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = self._find(pad(state, (1, 0))[..., :-1], tokens[..., None])  # [batch, beams, order − 1]
        contexts = state.flatten(0, 1).T.contiguous()  # [order − 1, hypotheses], the shortest first
        # What is found after one context pays the γ of every longer one.
        paid = pad(self._log_gamma(contexts), (0, 0, 0, 1)).flip(0).cumsum(0).flip(0)  # [order, hypotheses]
        result = self.log_alphas[1 : 1 + self.size] + paid[0, :, None]  # [hypotheses, vocabulary]

        # Each context in turn writes over the tokens that were seen after it, which are a run of rows.
        first, last = torch.searchsorted(self.keys, torch.stack([contexts, contexts + 1]) * self.size)
        runs = last - first
        skipped = last - runs.cumsum(1)  # From a place among all the runs, end to end, to its row.
        moved = (torch.arange(len(result), device=result.device) - contexts) * self.size  # From a key to `result`.
        for n, total in enumerate(runs.sum(1).tolist()):
            owner = torch.repeat_interleave(runs[n], output_size=total)
            rows = torch.arange(total, device=owner.device) + skipped[n].index_select(0, owner)
            places = self.keys.index_select(0, rows) + moved[n].index_select(0, owner)
            values = self.log_alphas.index_select(0, rows) + paid[n + 1].index_select(0, owner)
            result.view(-1).scatter_(0, places, values)
        return result.view(*tokens.shape, self.size), state

    def log_probs(self, tokens: Tensor, target: Tensor) -> Tensor:
        result, contexts = self.log_alphas[1 + target], 1 + tokens  # Unigrams' rows: [batch, length]
        for _ in range(1, self.order):
            rows = self._find(contexts, target)
            result = torch.where(rows >= 0, self.log_alphas[rows], self._log_gamma(contexts) + result)
            contexts = self._find(pad(contexts, (1, 0), value=-1)[:, :-1], tokens)
        return result

    def _find(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        """The table's row for each n-gram made of a context, given by its row, and a token. -1 where there is none."""
        wanted = (contexts * self.size + tokens).contiguous()
        rows = torch.searchsorted(self.keys, wanted).clamp_(max=len(self.keys) - 1)
        return torch.where(self.keys[rows] == wanted, rows, -1)

    def _log_gamma(self, contexts: Tensor) -> Tensor:
        return torch.where(contexts >= 0, self.log_gammas[contexts], 0)
