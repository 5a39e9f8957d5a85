"""What takes a sentence in one direction: a codec, the models as one network, and the rules of the target language."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from zoo.architecture import Architecture
from zoo.engine import ensemble, preparation
from zoo.engine.alphabet import Alphabet
from zoo.engine.codec import Codec
from zoo.engine.directions import Direction
from zoo.engine.runner import LONGEST_OUTPUT
from zoo.models import own_pieces
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.search.stepper import Rules


@dataclass(frozen=True)
class Route:
    runtime: Runtime
    codec: Codec
    """The first model's. Each of the other members swaps in its own opening."""
    members: list[ensemble.Member]
    network: Architecture
    """The members' mean, with any language model added. This is what a search runs."""
    rules: Rules
    longest_source: int
    """The most tokens that all the models were made to read. A longer sentence is translated in parts."""
    longest_forced: int
    """The most tokens of a source or a translation that all the networks can score."""
    length_ratio: float
    alphabet: Alphabet

    def limit(self, source: Sequence[int], wanted: int | None) -> int:
        """The most tokens to write for an encoded source: as many as the user `wanted`, or a multiple of its own."""
        limit = wanted or int(self.length_ratio * (len(source) - self.codec.overhead)) + 10
        return min(limit, self.network.max_length or limit)


class Routes:
    """The models on their device. A route's network and rules are built once, since recorded steps are kept on them."""

    def __init__(self, models: Sequence[Model], runtime: Runtime, lm: Model | None, lm_weight: float) -> None:
        self._models, self._runtime, self._lm_weight = models, runtime, lm_weight
        self._networks = [preparation.ready(each, runtime) for each in models]
        self._lm = preparation.ready(lm, runtime) if lm else None
        self._routes: dict[tuple[Direction, bool], Route] = {}
        self._searched: dict[tuple, tuple[Architecture, Rules]] = {}

    def get(self, direction: Direction, fused: bool = True) -> Route:
        """The route of a direction. The language model has a part in it only if it is `fused`."""
        key = direction, fused and self._lm is not None and self._lm_weight > 0
        return self._routes.get(key) or self._routes.setdefault(key, self._route(*key))

    def _route(self, direction: Direction, fused: bool) -> Route:
        first, *others = codecs = [Codec(model, direction, self._runtime.device) for model in self._models]
        readers = [partial(other.adopt, maker=first) for other in others]
        members = [ensemble.Member(self._networks[0]), *map(ensemble.Member, self._networks[1:], readers)]
        # Directions share a network and rules, unless their source languages change how an ensemble's sources open.
        key = direction.target, fused, *(tuple(codec.opening) for codec in codecs if others)
        if key not in self._searched:
            self._searched.setdefault(key, (self._network(members, fused), self._rules(direction.target)))
        longer = max(len(codec.opening) for codec in codecs) - len(first.opening)
        return Route(
            self._runtime,
            first,
            members,
            *self._searched[key],
            longest_source=len(first.opening) + min(codec.room for codec in codecs),
            longest_forced=min(network.max_length or LONGEST_OUTPUT for network in self._networks) - longer,
            length_ratio=max(model.length_ratio for model in self._models),
            alphabet=Alphabet(first, self._models[0].tokenizer.source_pieces),
        )

    def _network(self, members: list[ensemble.Member], fused: bool) -> Architecture:
        network, config = ensemble.averaged(members), self._models[0].tokenizer.config
        if fused and self._lm is not None:
            return ensemble.Fusion(network, self._lm, self._lm_weight, config.start, config.unknown)
        return network

    def _rules(self, to: str | None) -> Rules:
        """The tokens that a search may write in this language. An ensemble allows the union of its members'."""
        tokenizer = self._models[0].tokenizer
        foreign = [own_pieces.foreign(model.own_pieces, tokenizer, to) for model in self._models]
        return Rules.of(tokenizer, self._runtime.device, set.intersection(*foreign))
