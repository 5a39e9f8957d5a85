"""Training pairs from text in the target language alone.

Back-translation (Sennrich et al. 2016) has a reverse model write each sentence's source. In copied translation (Currey
et al. 2017) the sentence is its own source. A tag (Caswell et al. 2019) tells the model which sources are synthetic.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from zoo.corpora import Pair
from zoo.errors import ZooError
from zoo.group import Group
from zoo.jobs.job import Chunk, Job, Progress, Record, Work, chunked
from zoo.jobs.recipe import Recipe
from zoo.text.lines import normalize

CHUNK = 1024
"""Lines between saves."""
METHODS = {"back-translation": ("back-translation",), "copy": ("copy",), "both": ("back-translation", "copy")}


class Augmentation(Work):
    """The work of `zoo augment`. `models` back-translate, with `loading` for `load` and `request` for `stream`."""

    def __init__(
        self,
        pair: Pair,
        method: str,
        tag: bool,
        models: Sequence[str],
        loading: Mapping[str, Any],
        request: Mapping[str, Any],
    ) -> None:
        self._pair, self._methods, self._tag = pair, METHODS[method], tag
        self._request = {**request, "from_": pair.target, "to": pair.source}
        self.recipe = Recipe({"pair": str(pair), "method": method, "tag": tag}, models, loading, request)
        self._reverse = None
        if models:
            from zoo.loading import load  # Copying alone needs no torch.

            self._reverse = load(models, **loading)
            if not self._reverse.reads(pair.target):
                sources = ", ".join(sorted({source for source, _ in self._reverse.pairs}))
                raise ZooError(
                    f"Back-translation for --pair {pair} needs a model from '{pair.target}' to '{pair.source}', and "
                    f"{' with '.join(models)} translates from {sources}. Check --model and --pair."
                )
            self._reverse.stream([], **self._request)  # Refuses a bad request before anything is written.

    def write(self, lines: Iterable[str], output: Path, group: Group, progress: Progress, *, resume: bool) -> None:
        """Write the training pairs for `lines` to `output`. Only the group's first process needs the lines."""
        if output.suffix.lower() != ".jsonl" or output.is_dir():
            raise ZooError(
                f"The pairs are written as JSON Lines, so -o must be a file that ends in .jsonl, not {output}."
            )
        job = Job(self, output, group)
        with job.locked() if group.leads else nullcontext():
            if group.leads and not resume:
                job.require_new()
            job.write(chunked(map(normalize, lines), CHUNK), progress, resume=resume)

    def expected(self, chunk: Chunk) -> list[Record]:
        filled = [(number, text) for number, text in enumerate(chunk.lines, chunk.first) if text]
        return [{"line": number, "method": each, "target": text} for number, text in filled for each in self._methods]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        sources = {"copy": chunk.lines}
        if self._reverse:
            sources["back-translation"] = self._reverse.translate(
                chunk.lines, first_line=chunk.first, progress=progress, **self._request
            )
        return [
            {"line": each["line"], "method": each["method"], "pair": str(self._pair), "tagged": self._tag}
            | {"source": sources[each["method"]][each["line"] - chunk.first], "target": each["target"]}
            for each in self.expected(chunk)
        ]
