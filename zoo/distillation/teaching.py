"""The teacher's work: a record of `zoo/corpora/synthetic.py` for each sentence.

A sentence that the student is not to learn from has an empty target, and the causes under `dropped`. What the teacher
made of it is under `translation`.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from zoo.comparison.systems import direction
from zoo.corpora import Pair
from zoo.distillation.text import sentences
from zoo.errors import ZooError
from zoo.jobs.job import Chunk, Progress, Record, Work
from zoo.jobs.recipe import Recipe
from zoo.loading import load
from zoo.text.languages import listed
from zoo.translation.review import Review

CHUNK = 1024
"""Lines between saves."""
HELD_OUT = "held out"


class Teaching(Work):
    """The `teachers` translate, with `loading` for `zoo.load` and `request` for `Translator.stream`."""

    def __init__(
        self,
        teachers: Sequence[str],
        pair: Pair,
        held_out: Collection[str],
        loading: Mapping[str, Any],
        request: Mapping[str, Any],
    ) -> None:
        self._pair, self._held_out, self._teacher = pair, held_out, load(teachers, **loading)
        self.recipe = Recipe({"pair": str(pair), "via": request["via"]}, teachers, loading, request, flag="teacher")
        name = " with ".join(teachers)
        if not self._teacher.reads(pair.source):
            sources = listed({source for source, _ in self._teacher.pairs})
            raise ZooError(f"{name} translates from {sources}, not from '{pair.source}'. Check --teacher and --pair.")
        self._request = {**request, **direction(self._teacher, pair), "split": False}
        try:
            self._teacher.stream([], **self._request)
        except ZooError as error:
            raise ZooError(f"{name}: {str(error).replace('--to', '--pair')}") from error

    def expected(self, chunk: Chunk) -> list[Record]:
        return [
            {"line": number, "source": sentence, "held out": sentence in self._held_out or None}
            for number, line in enumerate(chunk.lines, chunk.first)
            for sentence in sentences(line, self._pair.source)
        ]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        wanted = self.expected(chunk)
        results = self._teacher.stream(
            ["" if each["held out"] else each["source"] for each in wanted],
            first_line=chunk.first,
            progress=lambda done: progress(done * len(chunk.lines) / len(wanted)),
            review=Review(),  # It takes the warnings, which would be logged.
            **self._request,
        )
        records = []
        for each, result in zip(wanted, results, strict=True):
            record = {"line": each["line"]} | pair_record(self._pair, each["source"], result.translation)
            causes = list(dict.fromkeys(notice.kind for notice in result.warnings))
            if each["held out"]:
                record |= {"dropped": [HELD_OUT], "held out": True}
            elif causes or not result.translation.strip():
                record |= {"target": "", "dropped": causes or ["empty"], "translation": result.translation}
            records.append(record)
        return records


def pair_record(pair: Pair, source: str, target: str) -> Record:
    """A pair as `zoo train --data` reads it."""
    return {"method": "distillation", "pair": str(pair), "tagged": False, "source": source, "target": target}


def tally(pairs: Path) -> tuple[int, dict[str, int]]:
    """How many pairs of a finished file are kept, and how many are dropped for each cause. Only the first counts."""
    with pairs.open("rb") as file:
        counts = Counter(json.loads(line).get("dropped", [""])[0] for line in file)
    return counts.pop("", 0), dict(counts.most_common())
