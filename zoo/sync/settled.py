"""Why a sync with nothing to do is quick: it hashes the files, and parses none that it has seen to be in order."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from zoo.sync.disk import state_file
from zoo.sync.lock import Ledger
from zoo.sync.pairs import FilePair
from zoo.sync.units import digest_of

_version = cache(version)


class Settled:
    """The pairs that needed nothing at the end of a run, so that the next need not parse them. It is only a cache."""

    def __init__(self, root: Path) -> None:
        self._path, self._version = state_file(root, "settled"), _version("nmt-zoo")
        self._known, self._next, self._links = set[str](), set[str](), dict[int, str]()
        with suppress(OSError, ValueError):
            self._known = set(self._path.read_text("ascii").split())

    def has(self, pair: FilePair, source: bytes | None, target: bytes | None, ledger: Ledger) -> bool:
        if source is None or target is None or (key := self._key(pair, source, target, ledger)) not in self._known:
            return False
        self._next.add(key)
        return True

    def add(self, pair: FilePair, source: bytes, target: bytes, ledger: Ledger) -> None:
        self._next.add(self._key(pair, source, target, ledger))

    def save(self) -> None:
        if self._next != self._known:
            with suppress(OSError):
                self._path.write_text("\n".join(self._next), "ascii")

    def _key(self, pair: FilePair, source: bytes, target: bytes, ledger: Ledger) -> str:
        if id(pair.fragments) not in self._links:
            self._links[id(pair.fragments)] = digest_of([*sorted(pair.fragments)])
        files, links = pair.rule.files, self._links[id(pair.fragments)]
        settings = self._version, pair.name, pair.input, type(pair.format).__name__, files.exclude_keys, files.encoding
        return digest_of(repr((settings, links, digest_of(source), digest_of(target), ledger.digest)))
