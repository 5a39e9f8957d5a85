"""Following a source file that was renamed or moved."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from zoo.sync import lock
from zoo.sync.pairs import FilePair
from zoo.sync.units import Unit

_COMMON = 100  # A unit that so many files have, such as `---`, tells nothing.


class Orphans:
    """The targets whose sources are gone. A new source may be one of those under another name."""

    def __init__(self, pairs: Sequence[FilePair], known: lock.Lock) -> None:
        self._holders, self._sizes = defaultdict[tuple[str, str, str], list[FilePair]](list), {}
        for pair in (pair for pair in pairs if pair.target.exists()):
            rows = known.ledgers[pair.name].rows
            sources = {row["source"] for row in rows if "source" in row and "gone" not in row}
            self._sizes[pair] = len(sources)
            for source in sources:
                self._holders[pair.name.language, pair.target.suffix, source].append(pair)

    def take(self, pair: FilePair, sources: Sequence[Unit]) -> FilePair | None:
        """The orphan that has most of these units, and that these are most of."""
        digests = {unit.digest for unit in sources}
        holders = (self._holders.get((pair.name.language, pair.target.suffix, digest), []) for digest in digests)
        shared = Counter(
            orphan for orphans in holders if len(orphans) < _COMMON for orphan in orphans if orphan in self._sizes
        )
        for orphan, count in shared.most_common(1):
            if 2 * count >= max(len(digests), self._sizes[orphan]):
                del self._sizes[orphan]
                return orphan
        return None
