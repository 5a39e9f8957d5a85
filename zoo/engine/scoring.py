"""Scoring translations that are given (teacher forcing): their perplexity and confidence, and the model's attention."""

import logging
import math
from collections.abc import Sequence

from torch import Tensor

from zoo.engine import batching, ensemble
from zoo.engine.contract import Loss
from zoo.engine.directed import DirectedModel
from zoo.engine.runner import running
from zoo.errors import ZooError
from zoo.language_model import chosen_log_probs
from zoo.results import AttentionMap

log = logging.getLogger(__name__)

_SCORED = 32  # Pairs at a time.
_MOST_UNKNOWN = 0.2  # Text in an unknown script is about half <unk>, and half the spaces between.


def loss(model: DirectedModel, sources: Sequence[str], targets: Sequence[str]) -> tuple[Loss, int]:
    """The targets' loss, and how many of their tokens are `<unk>`."""
    source_ids, target_ids = _encode_pairs(model, sources, targets)
    total = Loss(-sum(_log_probs(model, source_ids, target_ids)), sum(map(len, target_ids)))
    return total, sum(ids.count(model.codec.unknown) for ids in target_ids)


def confidences(model: DirectedModel, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
    """For each translation, the geometric mean of its pieces' probabilities, which no search's scoring changes."""
    most = model.longest_forced
    source_ids, target_ids = (
        [ids[:most] for ids in side] for side in (model.codec.encode(sources), model.codec.encode_target(targets))
    )
    totals = _log_probs(model, source_ids, target_ids)
    return [math.exp(total / len(ids)) for total, ids in zip(totals, target_ids, strict=True)]


def warn_of_unknown(share: float) -> bool:
    """Warn if this share of `<unk>` among the scored tokens spoils a perplexity. Returns whether it did."""
    if share > _MOST_UNKNOWN:
        log.warning(
            f"{share:.0%} of the scored tokens are <unk>, which is easy to predict, so the perplexity is too low. "
            "Check that the model knows the text's language."
        )
    return share > _MOST_UNKNOWN


def attention_map(model: DirectedModel, source: str, translation: str) -> AttentionMap:
    """Where the first member looks in a sentence as it writes this translation of it."""
    codec, ([source_ids], [target_ids]) = model.codec, _encode_pairs(model, [source], [translation])

    def look(_: list[int]) -> list[Tensor | None]:
        with running(model.runtime):
            network = model.members[0].network
            return [network.attention_weights(codec.source([source_ids]), codec.decoder_batch([target_ids])[0])]

    [weights] = batching.in_batches(look, [len(source_ids)], 1, model.runtime)
    if weights is None:
        raise ZooError("This model has no attention.")
    return AttentionMap(codec.source_pieces(source_ids), codec.target_pieces(target_ids), weights[0].tolist())


def _log_probs(model: DirectedModel, source_ids: list[list[int]], target_ids: list[list[int]]) -> list[float]:
    """Each target's log-probability under the mean of the model's members."""

    def score(batch: list[int]) -> list[float]:
        with running(model.runtime):
            inputs, target, padding = model.codec.decoder_batch([target_ids[index] for index in batch])
            source = model.codec.source([source_ids[index] for index in batch])
            by_member = [
                chosen_log_probs(net.generator, net(read(source), inputs), target) for net, read in model.members
            ]
            return ensemble.mean_probability(by_member).masked_fill(padding, 0).sum(1).tolist()

    lengths = [max(map(len, pair)) for pair in zip(source_ids, target_ids, strict=True)]
    return batching.in_batches(score, lengths, _SCORED, model.runtime)


def _encode_pairs(
    model: DirectedModel, sources: Sequence[str], targets: Sequence[str]
) -> tuple[list[list[int]], list[list[int]]]:
    source_ids, target_ids = model.codec.encode(sources), model.codec.encode_target(targets)
    for number, pair in enumerate(zip(source_ids, target_ids, strict=True), 1):
        if (length := max(map(len, pair))) > (most := model.longest_forced):
            raise ZooError(f"Pair {number} has {length} tokens, and this model can score at most {most}. Split it.")
    return source_ids, target_ids
