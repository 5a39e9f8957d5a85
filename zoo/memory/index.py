"""A memory's entries in SQLite, found by their keys or by their words.

A word is hashed to one character, so that rapidfuzz's edit distance of two strings is that over words. The terms of an
entry are its words and its pairs of neighbours, and a row of `postings` lists the entries that have a term. A near
match is sought among the entries that share most of a sentence's rarest terms.
"""

import math
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple
from zlib import crc32

from rapidfuzz.distance import Levenshtein
from xxhash import xxh3_64_intdigest

from zoo.errors import ZooError
from zoo.memory import template
from zoo.memory.template import Template
from zoo.results import Match
from zoo.text import segments, units
from zoo.text.lines import verbatim
from zoo.text.validation import require_text

LONGEST = 10_000
"""The most characters of an entry's side. A longer one is kept only as its sentences."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, text INTEGER UNIQUE, key INTEGER, words TEXT, source TEXT, target TEXT
);
CREATE INDEX IF NOT EXISTS by_key ON entries (key);
CREATE TABLE IF NOT EXISTS postings (
    term INTEGER, first INTEGER, count INTEGER, list INTEGER, PRIMARY KEY (term, first)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lists (id INTEGER PRIMARY KEY, entries BLOB);
"""
_POSTING, _POSTING_BYTES = [("id", "<u4"), ("length", "<u2")], 6  # NumPy is imported late, so commands start at once.
_AT_A_TIME = 100_000  # Entries, so that indexing takes little memory.
_TERMS = 1 << 19  # Of words, and as many of pairs. Those that hash alike only bring in a few more candidates.
_MOST_POSTINGS, _CANDIDATES, _ALIKE = 15_000, 64, 16
_MATCHES, _LEAST_SIMILAR = 8, 0.25
_NEARLY = 0.99  # The most similarity of a match that is not exact, such as one in other capitals.
_INNER_END = re.compile(r"[.!?]\W* |[。！？].")


class Entry(NamedTuple):
    """A pair in a memory."""

    rank: tuple[int, int]
    """Its memory's place among several, and its own in that memory. The entry with the higher rank wins."""
    source: str
    target: str


class Memory:
    """Past translations from one language into another. Of two entries with one source, the later wins.

    `Memory([("Save", "Speichern")])` is ready for a translator's `memory=`, and `add` takes effect at once.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]] | Mapping[str, str] = (),
        languages: tuple[str | None, str | None] = (None, None),
        database: sqlite3.Connection | None = None,
        damaged: Callable[[], ZooError] | None = None,
    ) -> None:
        """`languages` help to find sentences. For `files`, a `database` holds the entries, and may be `damaged`."""
        self._database = database or sqlite3.connect(":memory:", check_same_thread=False)
        self._languages, self._damaged, self._lock = languages, damaged, threading.Lock()
        self.is_damaged = False
        """Whether its database has failed, so that it must be opened anew."""
        self._database.executescript(_SCHEMA)
        self.added: int = self._rows("SELECT coalesce(max(id), 0) FROM entries")[0][0]
        """How many entries have been added, with the sentences of paragraphs and those that were replaced since."""
        self.add(pairs)

    def add(self, pairs: Iterable[tuple[str, str]] | Mapping[str, str]) -> None:
        """Add sources with their translations. A pair with an empty side is left out."""
        entries = self._entries(pairs.items() if isinstance(pairs, Mapping) else pairs)
        while chunk := list(islice(entries, _AT_A_TIME)):
            with self._using(), self._database:
                self._insert(chunk)

    def exact(self, wanted: Template) -> list[tuple[bool, int, str, str]]:
        """Entries with a template's key: whether each has its very values, and its number, source and target."""
        select = "SELECT text = ?1, id, source, target FROM entries WHERE"
        latest = f"SELECT * FROM ({select} key = ?2 ORDER BY id DESC LIMIT {_ALIKE})"
        return self._rows(f"{select} text = ?1 UNION {latest}", *_hashes(wanted, wanted.key))

    def candidates(self, words: str) -> list[tuple[int, int, int, str]]:
        """The entries that share most of the rare terms of some `words`: their numbers, hashes and own words."""
        import numpy as np

        terms = ",".join(map(str, set(_terms([words])[0].tolist())))
        counts, lists = dict[int, int](), dict[int, list[int]]()
        for term, count, row in self._rows(f"SELECT term, count, list FROM postings WHERE term IN ({terms})"):
            counts[term] = counts.get(term, 0) + count
            lists.setdefault(term, []).append(row)
        rarities, room = dict[int, float](), _MOST_POSTINGS
        for term in sorted(counts, key=counts.__getitem__):
            if (room := room - counts[term]) < 0 and rarities:
                break
            rarities |= dict.fromkeys(lists[term], math.log(1 + self.added / counts[term]))
        if not (rows := self._rows(f"SELECT id, entries FROM lists WHERE id IN ({','.join(map(str, rarities))})")):
            return []
        postings = np.frombuffer(b"".join(entries for _, entries in rows), _POSTING)
        weights = np.repeat([rarities[row] for row, _ in rows], [len(e) // _POSTING_BYTES for _, e in rows])
        weights /= np.maximum(postings["length"], len(words))
        order = np.argsort(postings["id"], kind="stable")  # The lists are sorted, so this only merges them.
        ids = postings["id"][order]
        starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
        scores = np.add.reduceat(weights[order], starts) + ids[starts] * 1e-13  # The later of two that tie.
        best = ids[starts][np.argpartition(-scores, min(_CANDIDATES, len(scores) - 1))[:_CANDIDATES]]
        return self._rows(f"SELECT id, text, key, words FROM entries WHERE id IN ({','.join(map(str, best))})")

    def pair(self, number: int) -> tuple[str, str] | None:
        """An entry's source and target, unless it has just been replaced."""
        return next(iter(self._rows("SELECT source, target FROM entries WHERE id = ?", number)), None)

    def sample(self, count: int) -> list[tuple[int, str, str]]:
        """The hashes, sources and targets of the entries with the lowest hashes. Adding a few seldom changes these."""
        return self._rows("SELECT text, source, target FROM entries ORDER BY text LIMIT ?", count)

    def _entries(self, pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Each pair, after its sentences if its two sides have as many."""
        for pair in pairs:
            source, target = (verbatim(require_text(side, "A side of a memory's pair")) for side in pair)
            if source and target:
                parts = sentences(source, target, self._languages)
                yield from (part for part in [*parts, (source, target)] if max(map(len, part)) <= LONGEST)

    def _insert(self, chunk: list[tuple[str, str]]) -> None:
        import numpy as np

        latest = {}
        for number, (source, target) in enumerate(chunk, self.added + 1):
            key = (bare := Template(template.unescaped(source))).key
            text, of_key = _hashes(bare, key)
            latest[text] = number, text, of_key, hashed_words(key), source, target
        rows = sorted(latest.values())
        self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", rows)
        # Entries that differ only in their numbers would crowd out all other candidates.
        rows = sorted({row[2]: row for row in rows if row[3]}.values())
        terms, owners = _terms([row[3] for row in rows])
        terms, owners = np.divmod(np.unique(terms << 32 | owners), 1 << 32)
        postings = np.array([(row[0], len(row[3])) for row in rows], _POSTING)[owners].tobytes()
        edges, size = [*np.flatnonzero(np.diff(terms, prepend=-1)).tolist(), len(terms)], _POSTING_BYTES
        first = self._database.execute("SELECT coalesce(max(id), 0) + 1 FROM lists").fetchone()[0]
        lists = ((row, postings[a * size : b * size]) for row, (a, b) in enumerate(pairwise(edges), first))
        self._database.executemany("INSERT INTO lists VALUES (?, ?)", lists)
        heads = ((int(terms[a]), self.added, b - a, row) for row, (a, b) in enumerate(pairwise(edges), first))
        self._database.executemany("INSERT INTO postings VALUES (?, ?, ?, ?)", heads)
        self.added += len(chunk)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._using():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if self._damaged:
                    self.is_damaged = True
                    raise self._damaged() from error
                raise


class PrivateMemory(Memory):
    """A memory of which nothing is cached on the disk, so that a server's caller can delete an entry for good."""


@dataclass(frozen=True)
class Memories:
    """Several memories as one. A later one wins over an earlier one."""

    memories: tuple[Memory, ...]

    @property
    def private(self) -> bool:
        """Whether any of them is, or there are none to tell, as for the matches that cross a pivot."""
        return not self.memories or any(isinstance(memory, PrivateMemory) for memory in self.memories)

    @property
    def version(self) -> tuple[int, ...]:
        """What changes as a memory grows, by steps of up to an eighth: not every correction is worth a calibration."""
        spare_bits = (max(memory.added.bit_length() - 4, 0) for memory in self.memories)
        return tuple(memory.added >> bits << bits for memory, bits in zip(self.memories, spare_bits, strict=True))

    def exact(self, text: str) -> list[Entry]:
        """The entries that differ from a text only in slots and tags: those with its very values, then the latest.

        A text with no words matches only itself.
        """
        if len(text) > LONGEST or not (wanted := Template(template.unescaped(text))).key:
            return []
        rows = [
            (same, Entry((place, number), source, target))
            for place, memory in enumerate(self.memories)
            for same, number, source, target in memory.exact(wanted)
        ]
        latest = {tuple(Template(entry.source).values): (same, entry) for same, entry in sorted(rows)}
        return [entry for same, entry in sorted(latest.values())[::-1] if same or units.has_letters(wanted.key)]

    def near(self, text: str, others: bool = False) -> list[Match]:
        """A few entries that are similar to a text, the closest first.

        Similarity is 1 less the edit distance over words, as a share. With `others`, exact matches are left out.
        """
        if len(text) > LONGEST or not (words := hashed_words(key := Template(template.unescaped(text)).key)):
            return []
        latest = {
            of_key: (Levenshtein.normalized_similarity(words, known), place, number)
            for place, memory in enumerate(self.memories)
            for number, _, of_key, known in sorted(memory.candidates(words))
        }
        if others:
            latest.pop(_hash(key), None)
        best = sorted((rank for rank in latest.values() if rank[0] >= _LEAST_SIMILAR), reverse=True)[:_MATCHES]
        pairs = ((self.memories[place].pair(number), similarity) for similarity, place, number in best)
        return [Match(*pair, round(min(similarity, _NEARLY), 3)) for pair, similarity in pairs if pair]

    def sample(self, count: int) -> list[tuple[str, str]]:
        """Some pairs, drawn evenly from all the memories, and the same ones each time."""
        latest = {text: (source, target) for memory in self.memories for text, source, target in memory.sample(count)}
        return [latest[text] for text in sorted(latest)[:count]]


def hashed_words(key: str) -> str:
    """A key with one character for each of its words."""
    return "".join(map(_hashed, template.words(key)))


@lru_cache(1 << 16)
def _hashed(word: str) -> str:
    return chr(0x10000 + crc32(word.encode(errors="replace")) % _TERMS)


def _terms(texts: list[str]) -> tuple[Any, Any]:
    """The terms of some `hashed_words`, and for each the index of its text."""
    import numpy as np

    words = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4").astype(np.int64) - 0x10000
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    inside = owners[1:] == owners[:-1]
    pairs = _TERMS + (words[:-1] * 40_503 + words[1:])[inside] % _TERMS
    return np.concatenate([words, pairs]), np.concatenate([owners, owners[1:][inside]])


def _hashes(bare: Template, key: str) -> tuple[int, int]:
    """Those of a template's text and of its key."""
    return _hash("\n".join([key, *bare.values])), _hash(key)


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace")) >> 1


def sentences(source: str, target: str, languages: tuple[str | None, str | None]) -> list[tuple[str, str]]:
    """A paragraph's sentences beside their translations. None unless they are as many, and alike in length."""
    if not (_INNER_END.search(source) or "\n" in source):
        return []
    sources, targets = (
        [
            line[a:b]
            for line in text.splitlines()
            for a, b in segments.sentence_ranges(" ".join(re.split(r"\s", line)), code)
        ]
        for text, code in zip((source, target), languages, strict=True)
    )
    if len(sources) != len(targets) or len(sources) < 2:
        return []
    pairs, ratio = list(zip(sources, targets, strict=True)), len(target) / len(source)
    return pairs if all(0.6 < (len(b) / ratio + 10) / (len(a) + 10) < 1 / 0.6 for a, b in pairs) else []
