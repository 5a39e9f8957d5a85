"""What is compared: a model under a search, or a file of translations."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any

from zoo import registry
from zoo.comparison import maps
from zoo.comparison.names import numbered, printable, public, public_settings
from zoo.corpora import Pair
from zoo.engine.contract import LoadedModel, Loss
from zoo.engine.options import LoadOptions
from zoo.errors import Message, ZooError, named
from zoo.evaluation.metrics import dealt
from zoo.evaluation.significance import Estimate, estimate
from zoo.evaluation.texts import Texts
from zoo.progress import Progress, show_progress
from zoo.text.languages import listed, matches
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.review import Review
from zoo.translation.router import Route
from zoo.translation.translator import Translator

log = logging.getLogger(__name__)

_BLOCKS = 100
_BRIEF = 10.0  # Seconds. In a shorter pass, recording the steps for each new length would show in the speed.


NamedSearch = tuple[str, TranslateOptions]
"""Options with a search of their own, after the name that `--search` gave it."""


def parse_searches(specs: Iterable[str], shared: TranslateOptions, given: Mapping[str, str]) -> list[NamedSearch]:
    """The searches that `--search` names, as in `beam,size=2`. Each also takes those `given` options that it has."""
    parsed, searches = [[part.strip() for part in spec.split(",")] for spec in specs], []
    shares = dealt([registry.find("search", name) for name, *_ in parsed], given)
    for (name, *parts), options in zip(parsed, shares, strict=True):
        spec = ",".join([name, *parts])
        if not all("=" in part for part in parts):
            raise ZooError(f"Cannot read {named('search', spec)}. Give a search its own options as in beam,size=2.")
        overrides = {key.strip().replace("_", "-"): value for key, _, value in (part.partition("=") for part in parts)}
        if len(overrides) < len(parts):
            raise ZooError(f"{named('search', spec)} gives an option more than once. Give each once.")
        searches.append((spec, replace(shared, search=name, search_options=options | overrides)))
    return searches


def route_for(translator: Translator, pair: Pair, options: TranslateOptions, name: str) -> Route:
    """The route that translates a corpus's lines, each whole. Its errors begin with the model's `name`."""
    variants = matches(pair.source, {source for source, _ in translator.pairs})
    source = pair.source if translator.reads(pair.source) and not variants[1:] else None
    try:
        return translator.router.route(replace(options, split=False, from_=source, to=pair.target))
    except ZooError as error:
        raise ZooError(f"{name}: {error.renaming(to='pair', from_='pair')}") from error


def scored_route(translator: Translator, pair: Pair, options: TranslateOptions, name: str) -> Route:
    """`route_for` a test set. A model that `auto` took as a last resort is not stopped where it does badly."""
    return replace(route_for(translator, pair, options, name), ways_out=None)


def warn_of_source(translator: Translator, pair: Pair, name: str) -> None:
    """Warn if a model was not trained on the test set's source language."""
    if not translator.reads(pair.source):
        sources = listed({source for source, _ in translator.pairs})
        log.warning(f"{name} was trained to read {sources}, not {pair.source}.")


class ComparedModel:
    """A loaded model in a comparison, with what no search changes: its size, training curves and perplexity."""

    def __init__(self, name: str, loading: LoadOptions, prompt: str | None = None) -> None:
        """Load a model. It gets the `prompt` only if it follows one."""
        from zoo.loading import load_translator
        from zoo.models.opening import open_lazy

        self.name, self._loading, spec = name, loading, str(loading.models[0])
        self.label = public(spec) if name == printable(spec) else name
        self.prompted = not loading.chooses and open_lazy(loading.models[0]).tokenizer.config.prompted
        self.translator = load_translator(replace(loading, prompt=prompt) if prompt and self.prompted else loading)
        self.perplexity: Estimate | None = None

    def under(self, searches: Sequence[NamedSearch], pair: Pair) -> list["System"]:
        """A `System` for this model under each search. Options that the model would refuse are refused at once."""
        from zoo.models import history
        from zoo.models.folder import WEIGHTS
        from zoo.models.opening import locate

        systems = []
        for search, options in searches:
            self.route = scored_route(self.translator, pair, options, self.name)
            name = f"{self.name} {printable(search)}" if len(searches) > 1 else self.name
            systems.append(System(name, public_settings(search, ",") * (len(searches) > 1), [], self, self.route))
        self.chosen = list(map(public, self.route.names)) if self._loading.chooses else []
        warn_of_source(self.translator, pair, self.name)
        files = [locate(spec)[0] / WEIGHTS for spec in self._loading.chosen(self.route.names).models]
        self.bytes = sum(file.stat().st_size for file in files) if all(map(Path.is_file, files)) else None
        self.parameters = sum(model.parameters for model in {leg.model for leg in self.route.legs})
        # Neither model of a pivot has the curve of the whole.
        self.curves = {} if files[1:] else history.read_curves(files[0].parent)
        self.earlier = history.earlier_stages(files[0].parent) if self.curves else []
        return systems

    def score(self, texts: Texts) -> None:
        """Find the first reference's perplexity. Its interval comes from resampling a hundred blocks of lines."""
        if self.route.pivot:
            return log.warning(f"Leaving out the perplexity of {self.name}, which translates in two steps.")
        size, blocks, model = math.ceil(len(texts) / _BLOCKS), [], self.route.model
        for start in range(0, len(texts), size):
            sides = (side[start : start + size] for side in (texts.sources, texts.first_references))
            try:
                blocks.append(list(model.loss(self.route.direction, *sides)))
            except ZooError as error:
                cause = f"Counting from line {start + 1}: {error.text}"
                return log.warning(Message(f"Leaving out the perplexity of {self.name}. {cause}"))
        if all(math.isfinite(loss) for loss, _ in blocks):
            [self.perplexity], _ = estimate([blocks], lambda summed: Loss(*summed).perplexity, signature_of(model))


def signature_of(model: LoadedModel) -> str:
    """The signature of a model's perplexity."""
    return f"per:piece|end:counted|vocab:{model.vocabulary}"


@dataclass
class System:
    """A model under a search, or a file of translations."""

    name: str
    label: str
    """What the page calls it, which names no folder. Until `label_apart`, that of a model is only its search."""
    lines: list[str] = field(default_factory=list)
    model: ComparedModel | None = None
    route: Route | None = None
    lines_per_second: float | None = None

    def attention(self, texts: Texts, lines: Iterable[int]) -> dict[int, dict[str, Any]]:
        """The maps that can be drawn of these lines, by line."""
        drawn = {}
        for line in lines:
            with suppress(ZooError):  # The model has no attention, or the line is too long for it.
                if (route := self.route) and not route.pivot and self.lines[line]:
                    whole = route.model.attention(route.direction, texts.sources[line], self.lines[line])
                    drawn[line] = maps.readable(whole)
        return {line: weights for line, weights in drawn.items() if weights}


def label_apart(systems: Sequence[System]) -> None:
    """Number the labels of those models and files that would look alike on the page."""
    models = list(dict.fromkeys(system.model for system in systems if system.model))
    owners: list[ComparedModel | System] = [*models, *(system for system in systems if not system.model)]
    for owner, label in zip(owners, numbered([owner.label for owner in owners]), strict=True):
        owner.label = label
    whole = [f"{system.model.label} {system.label}".strip() if system.model else system.label for system in systems]
    for system, label in zip(systems, numbered(whole), strict=True):
        system.label = label


def translate_with(systems: Sequence[System], texts: Texts, review: Review | None = None) -> None:
    """Have each system with a model translate the test set, timed. The `review` takes the warnings, or the log does."""
    for system in systems:
        if route := system.route:
            for leg in route.legs:  # Whatever is done only once is no part of the speed.
                leg.model.warm_up()
            log.info(f"Translating {len(texts):,} lines with {system.name}.")
            _timed(route, texts.sources[:8], Review())
            with show_progress(len(lines := texts.spaced_sources)) as progress:
                translations, seconds = _timed(route, lines, review, progress)
            if seconds < _BRIEF:
                seconds = min(seconds, _timed(route, lines, Review())[1])
            system.lines, system.lines_per_second = texts.pick(translations), len(texts) / seconds


def _timed(
    route: Route, lines: list[str], review: Review | None, progress: Progress | None = None
) -> tuple[list[str], float]:
    """The lines' translations, and the seconds that they took."""
    started = perf_counter()
    translations = [result.translation for result in streaming.translate(route, lines, 1, progress, review)]
    return translations, perf_counter() - started
