"""What is compared: a model under a search, or a file of translations."""

import logging
import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo import registry
from zoo.comparison import maps
from zoo.comparison.curves import Curves, read_curves
from zoo.corpora import Pair
from zoo.engine.options import LoadOptions
from zoo.errors import Message, ZooError, named, suggest
from zoo.evaluation.significance import Estimate, estimate
from zoo.evaluation.texts import Texts
from zoo.files import expand
from zoo.options import describe
from zoo.progress import Progress
from zoo.text.languages import listed, matches
from zoo.translation.options import TranslateOptions
from zoo.translation.review import Review

if TYPE_CHECKING:
    from zoo.translation.router import Route
    from zoo.translation.translator import Translator

log = logging.getLogger(__name__)

_BLOCKS = 100


@dataclass(frozen=True)
class NamedSearch:
    """A search with its options, under the name that `--search` gave it."""

    name: str
    plugin: str
    options: dict[str, str]


def parse_searches(specs: Iterable[str], shared: Mapping[str, str]) -> list[NamedSearch]:
    """The searches that `--search` names, as in `beam,size=2`. Each also takes those `shared` options that it has."""
    searches, known = [], set()
    for spec in specs:
        name, *parts = (part.strip() for part in spec.split(","))
        if not all("=" in part for part in parts):
            raise ZooError(f"Cannot read {named('search', spec)}. Give a search its own options as in beam,size=2.")
        plugin = registry.find("search", name)
        owned = {each.name for each in describe(plugin.spec.options)}
        options = {key: value for key, value in shared.items() if key in owned}
        options |= {key.strip().replace("_", "-"): value for key, _, value in (part.partition("=") for part in parts)}
        plugin.options(options)
        searches.append(NamedSearch(",".join([name, *parts]), name, options))
        known |= owned
    if unknown := sorted(set(shared) - known):
        raise ZooError(f"No search in use has the option {named(f'search.{unknown[0]}')}. {suggest(unknown[0], known)}")
    return searches


def direction(translator: "Translator", pair: Pair) -> dict[str, Any]:
    """A translator's `from_` and `to` for a test set. A source that is not just one of the model's own is left out."""
    variants = matches(pair.source, {source for source, _ in translator.pairs})
    return {"from_": pair.source if translator.reads(pair.source) and not variants[1:] else None, "to": pair.target}


def warn_of_source(translator: "Translator", pair: Pair, name: str) -> None:
    """Warn if a model was not trained on the test set's source language."""
    if not translator.reads(pair.source):
        sources = listed({source for source, _ in translator.pairs})
        log.warning(f"{name} was trained to read {sources}, not {pair.source}.")


class ComparedModel:
    """A loaded model in a comparison, with what no search changes: its size, training curves and perplexity."""

    def __init__(self, name: str, loading: LoadOptions, prompt: str | None = None) -> None:
        """Load a model. It gets the `prompt` only if it follows one."""
        from zoo.engine.loaded import LoadedNetworks
        from zoo.loading import opened
        from zoo.models.folder import WEIGHTS, weights
        from zoo.runtime import Runtime
        from zoo.translation.router import Router
        from zoo.translation.translator import Translator

        models, lm = opened(loading)
        self.prompted = models[0].tokenizer.config.prompted
        if prompt is not None and self.prompted:
            models, lm = opened(replace(loading, prompt=prompt))
        if models[0].language:
            raise ZooError(f"{name} is a language model, and cannot translate. `zoo eval` gives its perplexity.")
        tensors = [tensor for model in [*models, *filter(None, [lm])] for tensor in weights(model.network).values()]
        self.parameters = sum(tensor.numel() for tensor in tensors if tensor.requires_grad)
        del tensors  # Or the plain weights would stay in memory beside the packed ones.
        runtime = Runtime.of(loading)
        self.name, self.runtime = name, str(runtime)
        self.translator = Translator(Router([LoadedNetworks(models, runtime, lm, loading.lm_weight)]))
        self._tokenizer, files = models[0].tokenizer, [_folder(os.fspath(spec)) / WEIGHTS for spec in loading.models]
        self.bytes = sum(file.stat().st_size for file in files) if all(map(Path.is_file, files)) else None
        self.curves: Curves = read_curves(files[0].parent)
        self.perplexity: Estimate | None = None
        self.direction: dict[str, Any] = {}

    def under(self, searches: Sequence[NamedSearch], pair: Pair, options: TranslateOptions) -> list["System"]:
        """A `System` for this model under each search. Options that the model would refuse are refused at once."""
        self.direction = direction(self.translator, pair)
        systems = []
        for search in searches:
            changes = {"search": search.plugin, "search_options": search.options, "split": False, **self.direction}
            try:
                route = self.translator.router.route(replace(options, **changes))
            except ZooError as error:
                raise ZooError(f"{self.name}: {error.renaming(to='pair', from_='pair')}") from error
            name = f"{self.name} {printable(search.name)}" if len(searches) > 1 else self.name
            systems.append(System(name, model=self, route=route))
        warn_of_source(self.translator, pair, self.name)
        return systems

    def score(self, texts: Texts) -> None:
        """Find the first reference's perplexity. Its interval comes from resampling a hundred blocks of lines."""
        size, blocks, references = math.ceil(len(texts) / _BLOCKS), [], texts.first_references
        for start in range(0, len(texts), size):
            sources, targets = texts.sources[start : start + size], references[start : start + size]
            try:
                perplexity = self.translator.perplexity(sources, targets, **self.direction)
            except ZooError as error:
                log.warning(
                    Message(f"Leaving out the perplexity of {self.name}. Counting from line {start + 1}: {error.text}")
                )
                return
            pieces = sum(map(len, self._tokenizer.encode_target(targets)))
            blocks.append([pieces * math.log(perplexity), pieces])
        if all(math.isfinite(loss) for loss, _ in blocks):
            signature = f"per:piece|end:counted|vocab:{self.translator.vocabulary}"
            [self.perplexity], _ = estimate([blocks], lambda summed: math.exp(summed[0] / summed[1]), signature)


@dataclass
class System:
    """A model under a search, or a file of translations."""

    name: str
    lines: list[str] = field(default_factory=list)
    model: ComparedModel | None = None
    route: "Route | None" = None
    lines_per_second: float | None = None

    def translate(self, texts: Texts, progress: Progress, review: Review | None = None) -> None:
        """Translate the test set, and time that. The `review` takes the warnings, which are otherwise logged."""
        from zoo.translation import streaming

        assert self.route
        # Whatever is done only once, such as compiling kernels, is no part of the speed.
        list(streaming.translate(self.route, texts.sources[:8], review=Review()))
        started = time.perf_counter()
        results = streaming.translate(self.route, texts.spaced_sources, progress=progress, review=review)
        self.lines = texts.pick([result.translation for result in results])
        self.lines_per_second = len(texts) / (time.perf_counter() - started)

    def attention(self, texts: Texts, lines: Iterable[int]) -> dict[int, dict[str, Any]]:
        found = {}
        for line in lines:
            if self.model and self.lines[line]:
                try:
                    whole = self.model.translator.attention(
                        texts.sources[line], self.lines[line], **self.model.direction
                    )
                except ZooError:  # The model has no attention, or the line is too long for it.
                    continue
                if drawn := maps.readable(whole):
                    found[line] = drawn
        return found


def short_names(specs: Sequence[str]) -> list[str]:
    """A name to show for each path: its last part, or all of it where two paths end alike."""
    tails = [Path(spec).name or spec for spec in specs]
    counts = Counter(tails)
    return [printable(tail if counts[tail] == 1 else spec) for spec, tail in zip(specs, tails, strict=True)]


def printable(name: str) -> str:
    """A name that is safe to print: U+FFFD stands for its escape codes, line breaks, and bytes that are no text."""
    return "".join(character if character.isprintable() else "\ufffd" for character in name)


def _folder(spec: str) -> Path:
    if registry.matching("pretrained", spec):
        plugin = registry.find("pretrained", spec)
        return Path(plugin.load()(plugin.name))
    return expand(spec)
