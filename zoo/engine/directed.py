"""A loaded model in one direction, as searching, scoring and aligning need it."""

from collections.abc import Sequence
from dataclasses import dataclass

from zoo.architecture import Architecture
from zoo.engine import ensemble
from zoo.engine.alphabet import Alphabet
from zoo.engine.codec import Codec
from zoo.engine.directions import Direction
from zoo.runtime import Runtime
from zoo.search.stepper import Rules


@dataclass(frozen=True, eq=False)
class DirectedModel:
    """A codec, the members of an ensemble as one network, and the rules of the target language."""

    direction: Direction
    runtime: Runtime
    codec: Codec
    """The first member's. Each of the others swaps in its own opening."""
    members: list[ensemble.Member]
    network: Architecture
    """The members' mean, with any language model added. This is what a search runs."""
    rules: Rules
    longest_source: int
    """The most tokens that all the members were made to read. A longer sentence is translated in parts."""
    longest_forced: int
    """The most tokens of a source or a translation that all the members can score."""
    length_ratio: float
    alphabet: Alphabet

    def limit(self, source: Sequence[int], wanted: int | None) -> int:
        """The most tokens to write for an encoded source: as many as the user `wanted`, or a multiple of its own."""
        limit = wanted or int(self.length_ratio * (len(source) - self.codec.overhead)) + 10
        return min(limit, self.network.max_length or limit)
