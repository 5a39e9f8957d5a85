"""Training pairs from text in the target language alone.

Back-translation (Sennrich et al. 2016) has a reverse model write each sentence's source. In copied translation (Currey
et al. 2017) the sentence is its own source. A tag (Caswell et al. 2019) tells the model which sources are synthetic.
"""

from zoo.corpora import Pair
from zoo.engine.options import LoadOptions, SearchOptions
from zoo.errors import ZooError, named
from zoo.jobs.recipe import Recipe
from zoo.jobs.runner import Chunk, Record, Work
from zoo.progress import Progress
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions

METHODS = {"back-translation": ("back-translation",), "copy": ("copy",), "both": ("back-translation", "copy")}


class Augmentation(Work):
    """The work of `zoo augment`. `loading` names the model that back-translates, and is None for copying alone."""

    def __init__(self, pair: Pair, method: str, tag: bool, loading: LoadOptions | None, options: SearchOptions) -> None:
        self._pair, self._methods, self._tag, self._route = pair, METHODS[method], tag, None
        if loading:
            from zoo.loading import load_translator  # Copying alone needs no torch.

            reverse = load_translator(loading, lazy=True)
            if not reverse.reads(pair.target):
                sources = ", ".join(sorted({source for source, _ in reverse.pairs}))
                raise ZooError(
                    f"Back-translation for {named('pair', pair)} needs a model from '{pair.target}' to "
                    f"'{pair.source}', and this one translates from {sources}. Check {named('model')}."
                )
            self._route = reverse.router.route(TranslateOptions(**options.values, from_=pair.target, to=pair.source))
            loading = loading.chosen(self._route.names)
        self.recipe = Recipe({"pair": str(pair), "method": method, "tag": tag}, loading, options)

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
