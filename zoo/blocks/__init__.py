"""Building blocks for architectures. They call the kernels, so a model made of them is fast with no work of its own."""

from zoo.blocks.attention import SelfAttention, SourceAttention, attend, attend_additively
from zoo.blocks.cache import Cache
from zoo.blocks.recurrent import BidirectionalRecurrent, Recurrent
from zoo.blocks.tokens import Dropout, Embedding, Generator

__all__ = [
    "BidirectionalRecurrent",
    "Cache",
    "Dropout",
    "Embedding",
    "Generator",
    "Recurrent",
    "SelfAttention",
    "SourceAttention",
    "attend",
    "attend_additively",
]
