"""Training pairs from text in the target language alone.

Back-translation (Sennrich et al. 2016) has a reverse model write each sentence's source. In copied translation (Currey
et al. 2017) the sentence is its own source. A tag (Caswell et al. 2019) tells the model which sources are synthetic.
"""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from zoo.corpora import Pair
from zoo.engine.options import LoadOptions, SearchOptions
from zoo.errors import ZooError, named
from zoo.group import Group
from zoo.jobs.job import Chunk, Job, Progress, Record, Work, chunked
from zoo.jobs.recipe import Recipe
from zoo.text.lines import normalize
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions

CHUNK = 1024
"""Lines between saves."""
METHODS = {"back-translation": ("back-translation",), "copy": ("copy",), "both": ("back-translation", "copy")}


class Augmentation(Work):
    """The work of `zoo augment`. `loading` names the model that back-translates, and is None for copying alone."""

    def __init__(self, pair: Pair, method: str, tag: bool, loading: LoadOptions | None, options: SearchOptions) -> None:
        self._pair, self._methods, self._tag, self._route = pair, METHODS[method], tag, None
        self.recipe = Recipe({"pair": str(pair), "method": method, "tag": tag}, loading, options)
        if loading:
            from zoo.loading import load_translator  # Copying alone needs no torch.

            reverse = load_translator(loading)
            if not reverse.reads(pair.target):
                sources = ", ".join(sorted({source for source, _ in reverse.pairs}))
                raise ZooError(
                    f"Back-translation for {named('pair', pair)} needs a model from '{pair.target}' to "
                    f"'{pair.source}', and this one translates from {sources}. Check {named('model')}."
                )
            self._route = reverse.router.route(TranslateOptions(**options.values, from_=pair.target, to=pair.source))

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
        return [{"line": number, "method": how, "target": text} for number, text in filled for how in self._methods]

    def records(self, chunk: Chunk, progress: Progress) -> list[Record]:
        sources = {"copy": chunk.lines}
        if self._route:
            results = streaming.translate(self._route, chunk.lines, chunk.first, progress)
            sources["back-translation"] = [result.translation for result in results]
        return [
            {"line": record["line"], "method": record["method"], "pair": str(self._pair), "tagged": self._tag}
            | {"source": sources[record["method"]][record["line"] - chunk.first], "target": record["target"]}
            for record in self.expected(chunk)
        ]
