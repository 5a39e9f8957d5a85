"""Screening the vocabulary: a preview of every logit at a low rank, and exact logits for the best (Shim et al. 2017).

    preview(x) = logits(mean) + centre · (x - mean) + (W - centre) mixingᵀ projection (x - mean)

The preview is the best of its rank for features with a sample's covariance C = L Lᵀ: it keeps the top singular vectors
of (W - centre) L. Those of W alone would do far worse, since features vary little along most of them. The tokens that
are not rescored count towards the softmax as they are previewed.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo_kernels.cpu import calls
from zoo_kernels.cpu.matrix import Matrix, call

MOST_K = 32
"""The most tokens that a screen is asked for. Further down, the preview would miss too many."""
CANDIDATES = (256, 512, 1024, 2048, 4096)
"""How many tokens a screen may rescore for a row."""

_LEAST_INPUTS, _MOST_RANK = 256, 128
_TOKENS_A_CANDIDATE = 32  # With fewer, rescoring would take about as long as the whole product.
_TOKENS_A_SAMPLE = 8  # In the sample that sets a row's threshold.
_FOUND = 0.995  # The share of a sample's best tokens that must be among the candidates.
_FITTED_TOKENS = 1 << 14  # Evenly spaced ones, whose weights stand for all.
_BLOCK = 24  # Rows that are previewed together.


class Basis(NamedTuple):
    """What is fitted of a preview. The rest follows from the weights."""

    mean: Tensor  # [inputs], of the features
    centre: Tensor  # [inputs], the mean of the tokens' weights
    projection: Tensor  # [rank, inputs]
    mixing: Tensor  # [rank, inputs]


def suits(matrix: Matrix) -> bool:
    """Whether a generator is in int8, and so large that a screen saves time."""
    return matrix.precision == "int8" and matrix.inputs >= _LEAST_INPUTS and bool(_choices(matrix))


def rank(inputs: int) -> int:
    """The rank of a preview for a generator with this many inputs."""
    return min(inputs // 4, _MOST_RANK)


def fit(matrix: Matrix, features: Tensor) -> Basis:
    """The basis for features like these, [rows, inputs]."""
    weights = matrix.rows(torch.arange(0, matrix.outputs, -(-matrix.outputs // _FITTED_TOKENS)))
    centre, covariance = weights.mean(0), features.double().T.cov()
    covariance.diagonal().add_(covariance.diagonal().median() / 10 + 1e-12)  # For directions that the sample lacks.
    root, weights = torch.linalg.cholesky(covariance), weights - centre
    top = torch.linalg.eigh(root.T @ (weights.T @ weights).double() @ root).eigenvectors[:, -rank(matrix.inputs) :]
    projection, mixing = torch.linalg.solve_triangular(root.T, top, upper=True), root @ top
    return Basis(features.mean(0), centre, projection.T.float().contiguous(), mixing.T.float().contiguous())


class _Picked:
    """`matrix[rows]`, which is copied only a slice at a time."""

    def __init__(self, matrix: Tensor, rows: Tensor) -> None:
        self._matrix, self._rows, self.shape = matrix, rows, torch.Size([len(rows), matrix.shape[1]])

    def __getitem__(self, rows: slice) -> Tensor:
        return self._matrix[self._rows[rows]]


class Screen:
    """A generator with a preview. It rescores about `candidates` tokens for each row."""

    def __init__(self, matrix: Matrix, basis: Basis, candidates: int) -> None:
        mean, centre, projection, mixing = basis
        logits = matrix.multiply(torch.cat([mixing, mean[None]]))
        weights = logits[:-1].T.sub_(mixing @ centre).sub_(0 if matrix.bias is None else matrix.bias[:, None])
        self.candidates = candidates
        self._projection = Matrix(projection, -(projection @ mean), "float32")
        self._tokens, self._sample = matrix.outputs, -(-matrix.outputs // (64 * _TOKENS_A_SAMPLE)) * 64
        columns = torch.cat([torch.arange(self._sample) * self._tokens // self._sample, torch.arange(self._tokens)])
        self._preview = Matrix(_Picked(weights, columns), (logits[-1] - centre @ mean)[columns], "int8")
        self._held = *matrix.by_output, centre.contiguous()
        sizes = matrix.inputs, self._tokens, self._sample, candidates
        self._words = np.array([*(tensor.data_ptr() for tensor in self._held), *sizes], np.int64)

    def places(self, features: Tensor, tokens: Tensor) -> Tensor:
        """For features [rows, inputs] and a token for each, how many tokens the preview puts before it."""
        previews = self._preview.multiply(self._projection.multiply(features))[:, self._sample :]
        return (previews > previews.gather(1, tokens[:, None])).sum(1)

    def likeliest(self, x: Tensor, k: int, bans: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """`Matrix.likeliest` among the candidates. Each row has a rule of bans, and a list of `token_lists`.

        The tokens of its list are candidates whatever their preview. If the bans leave fewer than k, all tokens are.
        """
        x, (best, ids) = calls.with_dense_rows(x), calls.best_k(x.shape[:-1], k)
        room = _BLOCK * (4 * self._sample + self._tokens // 8 + 192) + 9 * (self._tokens + 64) + 4 * (x.shape[-1] + 64)
        calls.sink.get().hold(self)
        projected, words = self._projection.multiply(x), self._words.ctypes.data
        call("screened", self._preview.pack(), [best, ids], [bans, wanted, x], projected, (k, words), room, _BLOCK)
        return best, ids


def candidates_for(matrix: Matrix, places: Tensor) -> int:
    """The fewest candidates that hold nearly all of the tokens with these `places`, or 0 if that takes too many."""
    return next((count for count in _choices(matrix) if (places < count).float().mean() >= _FOUND), 0)


def token_lists(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """The address [rows, 1] of a list for each row of tokens, and the memory that must outlive its use."""
    lists = F.pad(tokens.long(), (1, 0), value=tokens.shape[1]).contiguous()
    return lists.data_ptr() + 8 * lists.shape[1] * torch.arange(len(lists))[:, None], lists


def _choices(matrix: Matrix) -> list[int]:
    return [count for count in CANDIDATES if count * _TOKENS_A_CANDIDATE <= matrix.outputs]
