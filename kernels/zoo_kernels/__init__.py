"""Tensor operations for translation models: a PyTorch reference and a fast implementation behind one call each."""

from zoo_kernels.additive import additive_attention, additive_weights
from zoo_kernels.backend import use
from zoo_kernels.cached import cached_attention
from zoo_kernels.dot_product import attention, attention_weights
from zoo_kernels.loss import LazyLogits, chunked_loss, cross_entropy, cross_entropy_and_kl
from zoo_kernels.masks import dropout
from zoo_kernels.rotary import rotate
from zoo_kernels.scan import gated_scan
from zoo_kernels.selection import top_k

__all__ = [
    "LazyLogits",
    "additive_attention",
    "additive_weights",
    "attention",
    "attention_weights",
    "cached_attention",
    "chunked_loss",
    "cross_entropy",
    "cross_entropy_and_kl",
    "dropout",
    "gated_scan",
    "rotate",
    "top_k",
    "use",
]
