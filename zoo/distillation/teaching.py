"""The teacher's work: a record of `zoo/corpora/synthetic.py` for each sentence.

A sentence that the student is not to learn from has an empty target, and the causes under `dropped`. What the teacher
made of it is under `translation`.
"""

import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from zoo.comparison.systems import route_for
from zoo.corpora import Pair
from zoo.distillation.text import sentences
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError, named
from zoo.jobs.recipe import Recipe
from zoo.jobs.runner import Chunk, Record, Work
from zoo.loading import load_translator
from zoo.progress import Progress
from zoo.text.languages import listed, spoken
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.review import Review

HELD_OUT = "held out"


class Teaching(Work):
    """The model that `loading` names translates each sentence that is not `held_out`."""

    def __init__(self, pair: Pair, held_out: Collection[str], loading: LoadOptions, options: TranslateOptions) -> None:
        self._pair, self._held_out, teacher = pair, held_out, load_translator(loading, lazy=True)
        name = " with ".join(map(str, loading.models))
        if not teacher.reads(pair.source):
            sources = listed({source for source, _ in teacher.pairs})
            mend = f"Check {named('teacher')} and {named('pair')}."
            raise ZooError(f"{name} translates from {sources}, not from {spoken(pair.source)}. {mend}")
        self._route = route_for(teacher, pair, options, name)
        self.recipe = Recipe({"pair": str(pair)}, loading.chosen(self._route.names), options, flag="teacher")

    def expected(self, chunk: Chunk) -> list[Record]:
        return [
            {"line": number, "source": sentence, "held out": sentence in self._held_out or None}
            for number, line in enumerate(chunk.lines, chunk.first)
            for sentence in sentences(line, self._pair.source)
        ]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        wanted = self.expected(chunk)
        results = streaming.translate(
            self._route,
            ["" if expected["held out"] else expected["source"] for expected in wanted],
            first_line=chunk.first,
            progress=lambda done: progress(done * len(chunk.lines) / len(wanted)),
            review=Review(),  # It takes the warnings, which would be logged.
        )
        records = []
        for expected, result in zip(wanted, results, strict=True):
            record = {"line": expected["line"]} | pair_record(self._pair, expected["source"], result.translation)
            # Rare words show no fault in a translation, and a student needs to see them.
            causes = [kind for kind in dict.fromkeys(notice.kind for notice in result.warnings) if kind != "unfamiliar"]
            if expected["held out"]:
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
