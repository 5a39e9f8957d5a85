"""Running a model on translations that are given (teacher forcing): their perplexity, and where it looks."""

import math
from collections.abc import Sequence

from zoo.errors import ZooError
from zoo.inference import batching, ensemble
from zoo.inference.decoding import running
from zoo.inference.routes import Route
from zoo.language_model import chosen_log_probs
from zoo.results import AttentionMap

_SCORED = 32  # Pairs at a time.


def perplexity(route: Route, sources: Sequence[str], targets: Sequence[str]) -> float:
    """exp of the mean negative log-likelihood of the targets' pieces, under the mean of the route's members."""
    source_ids, target_ids = _encode_pairs(route, sources, targets)

    def score(batch: list[int]) -> list[float]:
        with running(route.runtime):
            inputs, target, padding = route.codec.forcing([target_ids[index] for index in batch])
            source = route.codec.source([source_ids[index] for index in batch])
            found = [chosen_log_probs(net.generator, net(read(source), inputs), target) for net, read in route.members]
            return ensemble.mean_probability(found).masked_fill(padding, 0).sum(1).tolist()

    lengths = [max(map(len, pair)) for pair in zip(source_ids, target_ids, strict=True)]
    total = -sum(batching.each(score, lengths, _SCORED, route.runtime))
    return math.exp(min(total / sum(map(len, target_ids)), 700))


def attention_map(route: Route, source: str, translation: str) -> AttentionMap:
    """Where the route's first model looks in a sentence as it writes this translation of it."""
    codec, ([source_ids], [target_ids]) = route.codec, _encode_pairs(route, [source], [translation])
    with running(route.runtime):
        weights = route.members[0].network.attention_weights(codec.source([source_ids]), codec.forcing([target_ids])[0])
    if weights is None:
        raise ZooError("This model has no attention.")
    return AttentionMap(codec.source_pieces(source_ids), codec.target_pieces(target_ids), weights[0].tolist())


def _encode_pairs(
    route: Route, sources: Sequence[str], targets: Sequence[str]
) -> tuple[list[list[int]], list[list[int]]]:
    source_ids, target_ids = route.codec.encode(sources), route.codec.encode_target(targets)
    for number, pair in enumerate(zip(source_ids, target_ids, strict=True), 1):
        if (length := max(map(len, pair))) > (most := route.longest_forced):
            raise ZooError(f"Pair {number} has {length} tokens, and this model can score at most {most}. Split it.")
    return source_ids, target_ids
