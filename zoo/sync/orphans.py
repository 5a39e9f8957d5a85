"""Following a source that was renamed or moved, and a translation that was."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from zoo.sync.lock import Lock, TargetName
from zoo.sync.pairs import FilePair
from zoo.sync.units import Unit

_COMMON = 100  # A unit that so many files have, such as `---`, tells nothing.


class Orphans:
    """The lock's targets whose sources are gone, or which are gone themselves. A new one may be one of those."""

    def __init__(self, pairs: Sequence[FilePair], lock: Lock) -> None:
        self._holders, self._sizes = defaultdict[tuple[str, str, bool, str], list[TargetName]](list), {}
        is_orphan = {pair.name: pair.is_orphan for pair in pairs}
        for name, ledger in lock.ledgers.items():
            is_gone = is_orphan.get(name, True) and not (lock.path.parent / name.file).exists()
            if is_gone or is_orphan.get(name):
                sources = {row["source"] for row in ledger.rows if "source" in row and "gone" not in row}
                self._sizes[name] = len(sources)
                for source in sources:
                    self._holders[name.language, Path(name.file).suffix, is_gone, source].append(name)

    def take(self, pair: FilePair, sources: Sequence[Unit], was_moved: bool) -> TargetName | None:
        """The orphan that has most of these units, and that these are most of. If it `was_moved`, its file is gone."""
        digests, kind = {unit.digest for unit in sources}, (pair.name.language, pair.target.suffix, was_moved)
        holders = (self._holders.get((*kind, digest), []) for digest in digests)
        shared = Counter(
            orphan for orphans in holders if len(orphans) < _COMMON for orphan in orphans if orphan in self._sizes
        )
        for orphan, count in shared.most_common(1):
            if 2 * count >= max(len(digests), self._sizes[orphan]):
                del self._sizes[orphan]
                return orphan
        return None
