"""A user's file as a memory. The file is the only copy that matters: its index is a cache, named after its bytes."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path
from xxhash import xxh3_128

from zoo.corpora import Corpus, Pair, open_corpus
from zoo.corpora.aligned import AlignedFiles
from zoo.corpora.bilingual import UnfinishedError
from zoo.errors import ZooError, named
from zoo.files import expand
from zoo.memory.index import Memories, Memory
from zoo.text import detection, languages

log = logging.getLogger(__name__)

CACHE = user_cache_path("nmt-zoo") / "memories"
"""Where indexes are kept, and what models have computed of entries. It can be deleted at any time."""

_FORMAT = 1  # Raise it when an index made before would give other matches.
_SMALL = 100_000  # Bytes. So small a file is indexed faster than it is worth keeping.
_SAMPLE, _TELLING = 100, 100  # Pairs, and the fewest characters in them, by which a language is told.
_MAPPED = 600_000_000  # Bytes of an index. A look-up is then a third faster, and the process stays under 1 GB.
_SETTLED = 3.0  # Seconds. A file system's clock may not tell two changes apart that are closer.
_UNUSED = 30 * 24 * 3600  # Seconds after which an index is removed.


class Stamp(NamedTuple):
    """What differs once a memory's files have changed."""

    files: tuple
    settled: bool
    """Whether the last change is so long ago that the next will get another time."""
    is_small: bool
    """Whether the files are indexed in a moment."""


@dataclass(frozen=True)
class MemoryFile:
    """Any corpus that training reads. `columns` and `encoding` count only if it cannot be read without them."""

    name: str
    columns: str | None = None
    encoding: str = "utf-8"

    @property
    def paths(self) -> list[Path]:
        """The file, or the line-aligned files that have this prefix."""
        if (path := expand(self.name)).exists() and not path.is_dir():
            return [path]
        return sorted(file for files in AlignedFiles(self.name, self.encoding).files.values() for file in files)

    def stamp(self) -> Stamp:
        """The files' times and sizes as they are now."""
        stats = {path.resolve(): path.stat() for path in self.paths if path.is_file()}
        return Stamp(
            tuple((path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size) for path, stat in stats.items()),
            all(time.time() - max(stat.st_mtime, stat.st_ctime) > _SETTLED for stat in stats.values()),
            bool(stats) and sum(stat.st_size for stat in stats.values()) < _SMALL,
        )

    def digest(self) -> str:
        """A hash of its bytes, or of its name if it is a known corpus."""
        digest = xxh3_128(b"" if (paths := list(filter(Path.is_file, self.paths))) else os.fsencode(self.name))
        for path in paths:
            try:
                with path.open("rb") as file:
                    while block := file.read(1 << 20):
                        digest.update(block)
            except OSError as error:
                raise ZooError(f"Cannot read the memory {path}: {error.strerror}.") from error
            digest.update(os.fsencode("".join(path.suffixes)))
        return digest.hexdigest()

    def served(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those of some pairs that it has. Sides that name no language would pass for any, so they get only one."""
        with suppress(ZooError):
            if len(pairs) > 1 and (had := [*filter((corpus := self.corpus(pairs[0])).serves, pairs)]):
                fitting = (pair for pair in had if not _other_language(list(islice(corpus.read(pair), _SAMPLE)), pair))
                return [*filter(corpus.names_languages, had)] or [next(fitting, had[0])]
        return list(pairs[:1])

    def corpus(self, pair: Pair) -> Corpus:
        """The corpus for a pair, which it may not serve."""
        with suppress(ZooError):
            if (plain := open_corpus(self.name, verbatim=True)).serves(pair) and self.encoding == "utf-8":
                return plain
        if (corpus := open_corpus(self.name, encoding=self.encoding, verbatim=True)).serves(pair) or not self.columns:
            return corpus
        return open_corpus(self.name, encoding=self.encoding, columns=self.columns, verbatim=True)


def open_memories(given: Sequence[Memory | MemoryFile], source: str | None, target: str | None) -> Memories | None:
    """Some memories as one, from one language to another, or None if there are none."""
    memories = tuple(open_memory(one, source, target) if isinstance(one, MemoryFile) else one for one in given)
    return Memories(memories) if memories else None


def open_memory(file: MemoryFile, source: str | None, target: str | None) -> Memory:
    """A file's memory from one language to another. It is read again only when it has changed."""
    if not (source and target):
        raise ZooError(f"A memory's columns are found by language. Give {named('to' if source else 'from_')}.")
    digest = _digest(file, stamp) if (stamp := file.stamp()).settled else file.digest()
    return _open(file, Pair(languages.standard(source), languages.standard(target)), digest)


@lru_cache(64)
def _digest(file: MemoryFile, _stamp: object) -> str:
    return file.digest()


@lru_cache(32)
def _open(file: MemoryFile, pair: Pair, digest: str) -> Memory:
    if (paths := file.paths) and sum(path.stat().st_size for path in paths) < _SMALL:
        return Memory(_pairs(file, pair), pair)
    place = repr(([path.resolve() for path in paths] or file.name, file.columns, file.encoding, pair))
    index = CACHE / f"{xxh3_128(place.encode(errors='replace')).hexdigest()}-{digest}-{_FORMAT}.index"
    with suppress(OSError, sqlite3.DatabaseError, ZooError):
        return _kept(index, file, pair)
    try:
        _build(index, file, pair)
        return _kept(index, file, pair)
    except (OSError, sqlite3.DatabaseError) as error:
        log.warning(f"Cannot keep an index in {index.parent} ({error}), so {file.name} is read anew each time.")
        return Memory(_pairs(file, pair), pair)


def _kept(index: Path, file: MemoryFile, pair: Pair) -> Memory:
    """The memory in an index that was built before."""

    def damaged() -> ZooError:
        index.unlink(missing_ok=True)
        _open.cache_clear()
        return ZooError(f"The index of {file.name} was damaged, and has been removed. Try again.")

    if not index.stat().st_size:
        raise damaged()
    os.utime(index)
    database = sqlite3.connect(f"{index.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
    database.execute(f"PRAGMA mmap_size = {_MAPPED}")
    return Memory((), pair, database, damaged)


def _build(index: Path, file: MemoryFile, pair: Pair) -> None:
    """Write an index, and remove those of the file's earlier versions and those that nobody has used for long."""
    index.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = index.with_suffix(f".{os.getpid()}-{time.monotonic_ns()}.partial")
    if sum(path.stat().st_size for path in file.paths) > 100 * _SMALL:
        log.info(f"Indexing {file.name}, which is done only when it has changed.")
    try:
        with closing(sqlite3.connect(partial)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -100000")
            Memory(_pairs(file, pair), pair, database)
        partial.replace(index)
    finally:
        partial.unlink(missing_ok=True)
    for other in index.parent.iterdir():
        with suppress(OSError):
            outdated = other.suffix == ".index" and other.name[:32] == index.name[:32]
            if other != index and (outdated or time.time() - other.stat().st_mtime > _UNUSED):
                other.unlink()


def _pairs(file: MemoryFile, pair: Pair) -> Iterator[tuple[str, str]]:
    empty = True
    try:
        first = list(islice(rows := (corpus := file.corpus(pair)).read(pair), _SAMPLE))
        if not corpus.names_languages(pair) and (other := _other_language(first, pair)):
            raise ZooError(f"The memory {file.name} is not {pair}: {other}. Name another, or check its columns.")
        for row in chain(first, rows):
            empty = empty and not all(row)
            yield row
    except UnfinishedError:
        pass
    except ZooError as error:
        text = error.text.replace("no corpus", "no memory").replace(f"Change {named('pair')}.", "Name another memory.")
        raise ZooError(text) from error
    if empty:
        log.warning(f"The memory {file.name} has no finished translations from '{pair.source}' into '{pair.target}'.")


def _other_language(rows: Sequence[tuple[str, str]], pair: Pair) -> str | None:
    """Words for a side of some rows that is surely not in the pair's language, or None if neither is."""
    for side, language, texts in zip(("sources", "translations"), pair, zip(*rows, strict=True), strict=False):
        if len(text := " ".join(texts)) >= _TELLING and (code := languages.primary(language)) in detection.detectable():
            for guess in detection.ranked(text, [code])[:1]:
                if guess.is_sure and languages.primary(guess.language) != code:
                    return f"its {side} are in {languages.english_name(guess.language)}"
    return None
