"""Which words of a sentence each word of its translation comes from, by the model's attention.

Few of a model's heads align words, and which do differs from model to model. They are found without labels: the model
is forced to "translate" lists of names and numbers into the same lists, in order and shuffled, and each head counts by
how much it looks at the right item. A model without attention is aligned by position. Either way, a word that stands
on both sides draws the link to itself.
"""

import random
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from zoo.architecture import Architecture, Source
from zoo.blocks.attention import recording
from zoo.engine import batching
from zoo.engine.directed import DirectedModel
from zoo.engine.runner import running
from zoo.text.units import Side

_BATCH = 32
_ITEMS = "Anna Paul Maria Tom Berlin Sony Toyota Chicago Hotel Taxi Pizza Jazz Tennis Baby Bus 2 5 12 37 58 80 300 1995"
# What a link is multiplied by: between equal words, if they are long or numbers too, and from a word to punctuation.
_SAME_WORD, _SAME_NAME, _OTHER_KIND = 4.0, 20.0, 0.3

_heads: WeakKeyDictionary[Architecture, dict[tuple[int, ...], Tensor]] = WeakKeyDictionary()


def shares(model: DirectedModel, pairs: Sequence[tuple[Side, Side]]) -> list[np.ndarray]:
    """For each source and translation, [target words, source words]: the share of each target word from each."""
    looks: Sequence[np.ndarray | None] = [None] * len(pairs)
    if pairs and (heads := _head_weights(model)) is not None:
        looks = _looks(model, pairs, lambda by_head: heads[None].to(by_head) @ by_head)
    alignments = []
    for (source, target), look in zip(pairs, looks, strict=True):
        weights = (_by_position(source, target) if look is None else look[0]) + 1e-9
        same = _same(source, target)
        if source.folded == target.folded:
            weights = np.eye(len(same)) + 1e-9
        names = np.array([len(word) > 3 or word.isdigit() for word in source.folded]) & (same.sum(0) == 1)
        weights *= np.where(same, np.where(names, _SAME_NAME, _SAME_WORD), 1)
        weights *= np.where(np.equal.outer(target.wordlike, source.wordlike), 1, _OTHER_KIND)
        weights /= weights.sum(0)  # Or a word that draws all eyes, as a full stop does, would win everywhere.
        alignments.append(weights / weights.sum(1, keepdims=True))
    return alignments


def _head_weights(model: DirectedModel) -> Tensor | None:
    """[heads], how much each head of the first member counts, or None if it has no attention."""
    known = _heads.setdefault(model.members[0].network, {})
    if (key := tuple(model.codec.encode([""])[0])) not in known:
        draws, items = random.Random(0), _ITEMS.split()
        lists = [draws.sample(items, 6) for _ in range(8)]
        copied = _accuracy(model, [(words, words) for words in lists])
        shuffled = _accuracy(model, [(words, draws.sample(words, len(words))) for words in lists])
        known[key] = torch.from_numpy(np.nan_to_num(copied**4 * shuffled) + 1e-12)
    return known[key] / known[key].sum() if len(known[key]) else None


def _accuracy(model: DirectedModel, lists: list[tuple[list[str], list[str]]]) -> np.ndarray:
    """[heads], the share of each head's attention that goes to the same item in the source's list."""
    pairs = [(Side.of(", ".join(source) + "."), Side.of(", ".join(target) + ".")) for source, target in lists]
    right = []
    for (source, target), look in zip(pairs, _looks(model, pairs, lambda by_head: by_head), strict=True):
        if look is not None:
            rows, columns = np.nonzero(_same(source, target) & source.wordlike)
            right.append((look / (look.sum(-1, keepdims=True) + 1e-9))[:, rows, columns].mean(1))
    return np.mean(right, 0) if right else np.empty(0)


def _looks(
    model: DirectedModel, pairs: Sequence[tuple[Side, Side]], combine: Callable[[Tensor], Tensor]
) -> list[np.ndarray | None]:
    """Each pair's attention, [heads, target words, source words], or None where the model cannot give it."""
    codec = model.codec
    sources, targets = codec.encode([s.text for s, _ in pairs]), codec.encode_target([t.text for _, t in pairs])
    lengths = [max(map(len, pair)) for pair in zip(sources, targets, strict=True)]
    able = [index for index, length in enumerate(lengths) if length <= model.longest_forced]

    def look(batch: list[int]) -> list[np.ndarray | None]:
        chosen = [able[place] for place in batch]
        with running(model.runtime):
            source, target = (
                codec.source([sources[i] for i in chosen]),
                codec.decoder_batch([targets[i] for i in chosen])[0],
            )
            weights = _attention(model.members[0].network, source, target, combine)
        if weights is None:
            return [None] * len(chosen)
        by_word = []
        for by_token, index in zip(weights.float().cpu().numpy(), chosen, strict=True):
            read = _tokens_of(pairs[index][0], codec.encode, by_token.shape[2])
            written = _tokens_of(pairs[index][1], codec.encode_target, by_token.shape[1])
            by_word.append(written / written.sum(1, keepdims=True) @ by_token @ read.T)
        return by_word

    by_pair = dict(zip(able, batching.in_batches(look, [lengths[i] for i in able], _BATCH, model.runtime), strict=True))
    return [by_pair.get(index) for index in range(len(pairs))]


def _attention(
    network: Architecture, source: Source, target: Tensor, combine: Callable[[Tensor], Tensor]
) -> Tensor | None:
    """[batch, heads, target, source], with the heads of all layers put through `combine` at each step."""
    if type(network).attention_weights is not Architecture.attention_weights:  # It knows best where it looks.
        weights = network.attention_weights(source, target)
        return None if weights is None else weights[:, None]
    memory = network.encode(source)
    state, rows = network.start(memory, 1, target.shape[1]), []
    for position, tokens in zip(torch.arange(target.shape[1], device=target.device), target.T, strict=True):
        with recording() as layers:
            _, state = network.step(tokens[:, None], position, memory, state)
        heads = [layer[:, :, 0] for layer in layers if layer.shape[-1] == source.tokens.shape[1]]
        if not heads:
            return None
        rows.append(combine(torch.cat(heads, 1).float()))
    return torch.stack(rows, 2)


def _tokens_of(side: Side, encode: Callable[[list[str]], list[list[int]]], width: int) -> np.ndarray:
    """[words, width], 1 at each word's tokens.

    A word ends where the tokens of the text up to it part from those of the whole. So any tokenizer will do.
    """
    whole, empty, *beginnings = encode([side.text, "", *(side.text[:end] for _, end in side.words)])
    low = _common(whole, empty)
    closing = _common(whole[low:][::-1], empty[::-1])  # The end token, and the rest of a prompt.
    last, membership = max(len(whole) - closing, 1), np.zeros((len(side.words), width), np.float32)
    for row, ids in zip(membership, beginnings, strict=True):
        shared = _common(whole[:last], ids[: len(ids) - closing])
        high = min(max(shared + (shared < len(ids) - closing), low + 1), last)
        row[min(low, high - 1) : high] = 1
        low = max(low, shared)
    return membership


def _common(first: list[int], second: list[int]) -> int:
    """How many tokens two lists begin with alike."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _by_position(source: Side, target: Side) -> np.ndarray:
    """[target words, source words], the more the nearer two words are in their texts."""
    read, written = (np.array([a + b for a, b in side.words]) / (2 * len(side.text)) for side in (source, target))
    return np.exp(-np.abs(written[:, None] - read) * max(len(read), 4))


def _same(source: Side, target: Side) -> np.ndarray:
    """[target words, source words], true where the two are the same word."""
    return np.array(target.folded, object)[:, None] == np.array(source.folded, object)
