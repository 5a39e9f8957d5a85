"""What is compared: a model under a search, or a file of translations."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo import registry
from zoo.comparison import maps
from zoo.comparison.curves import Curves, read_curves
from zoo.corpora import Pair
from zoo.errors import ZooError, suggest
from zoo.evaluation.significance import Estimate, estimate
from zoo.evaluation.texts import Texts
from zoo.files import expand
from zoo.options import describe
from zoo.text.languages import listed, matches

if TYPE_CHECKING:
    from zoo.runtime import Runtime
    from zoo.translation.translator import Translator

log = logging.getLogger(__name__)

_BLOCKS = 100


@dataclass(frozen=True)
class Search:
    name: str
    plugin: str
    options: dict[str, str]


def parse_searches(specs: Iterable[str], shared: Mapping[str, str]) -> list[Search]:
    """The searches that `--search` names, as in `beam,size=2`. Each also takes those `shared` options that it has."""
    searches, known = [], set()
    for spec in specs:
        name, *parts = (part.strip() for part in spec.split(","))
        if not all("=" in part for part in parts):
            raise ZooError(f"Cannot read --search {spec}. Give a search its own options as in beam,size=2.")
        plugin = registry.find("search", name)
        owned = {each.name for each in describe(plugin.spec.options)}
        options = {key: value for key, value in shared.items() if key in owned}
        options |= {key.strip().replace("_", "-"): value for key, _, value in (part.partition("=") for part in parts)}
        plugin.options(options)
        searches.append(Search(",".join([name, *parts]), name, options))
        known |= owned
    if unknown := sorted(set(shared) - known):
        raise ZooError(f"No search in use has the option --search.{unknown[0]}. {suggest(unknown[0], known)}")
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


class Contestant:
    """A loaded model in a comparison, with what no search changes: its size, training curves and perplexity."""

    def __init__(
        self,
        spec: str | Sequence[str],
        name: str,
        runtime: "Runtime",
        prompt: str | None = None,
        lm: Any = None,
        lm_weight: float | None = None,
    ) -> None:
        """Load a model. Several, or one with an `lm`, must be such as `zoo.load` has accepted together."""
        from zoo.loading import LM_WEIGHT
        from zoo.models.folder import WEIGHTS, weights
        from zoo.models.memory import require_room
        from zoo.models.opening import open_lazy, prompted
        from zoo.translation.translator import Translator

        specs = [spec] if isinstance(spec, str) else list(spec)
        models, fused = [open_lazy(each) for each in specs], lm and open_lazy(lm)
        self.prompted = models[0].tokenizer.config.prompted
        if prompt is not None and (self.prompted or not isinstance(spec, str)):
            models = [prompted(model, prompt, each) for each, model in zip(specs, models, strict=True)]
        require_room(every := [*models, *filter(None, [fused])], runtime)
        if models[0].language:
            raise ZooError(f"{spec} is a language model, and cannot translate. `zoo eval` gives its perplexity.")
        self.name, self.runtime = name, str(runtime)
        self.parameters = sum(t.numel() for model in every for t in weights(model.network).values() if t.requires_grad)
        self.translator = Translator(models, runtime, fused, LM_WEIGHT if lm_weight is None else lm_weight)
        self._tokenizer, files = models[0].tokenizer, [_folder(each) / WEIGHTS for each in specs]
        self.bytes = sum(file.stat().st_size for file in files) if all(map(Path.is_file, files)) else None
        self.curves: Curves = read_curves(files[0].parent)
        self.perplexity: Estimate | None = None
        self.direction: dict[str, Any] = {}

    def under(self, searches: Sequence[Search], pair: Pair, request: Mapping[str, Any]) -> list["System"]:
        """A `System` for this model under each search. A request that the model would refuse is refused at once."""
        self.direction = direction(self.translator, pair)
        systems = []
        for search in searches:
            own = {**request, "search": search.plugin, "search_options": search.options}
            own |= {**self.direction, "split": False}
            try:
                self.translator.translate([], **own)
            except ZooError as error:
                raise ZooError(f"{self.name}: {error}") from error
            name = f"{self.name} {printable(search.name)}" if len(searches) > 1 else self.name
            systems.append(System(name, model=self, request=own))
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
                log.warning(f"Leaving out the perplexity of {self.name}. Counting from line {start + 1}: {error}")
                return
            pieces = sum(map(len, self._tokenizer.encode_target(targets)))
            blocks.append([pieces * math.log(perplexity), pieces])
        if all(math.isfinite(loss) for loss, _ in blocks):
            signature = f"per:piece|end:counted|vocab:{self.translator.vocabulary}"
            [self.perplexity], _ = estimate([blocks], lambda summed: math.exp(summed[0] / summed[1]), signature)


@dataclass
class System:
    name: str
    lines: list[str] = field(default_factory=list)
    model: Contestant | None = None
    request: dict[str, Any] = field(default_factory=dict)
    """The arguments of `Translator.translate`."""
    lines_per_second: float | None = None

    def translate(self, texts: Texts, progress: Callable[[float], None]) -> None:
        assert self.model
        # Whatever is done only once, such as compiling kernels, is no part of the speed.
        level = (logger := logging.getLogger("zoo.translation.translator")).level
        logger.setLevel(logging.ERROR)  # These lines' warnings come again below.
        try:
            self.model.translator.translate(texts.sources[:8], **self.request)
        finally:
            logger.setLevel(level)
        started = time.perf_counter()
        self.lines = texts.pick(
            self.model.translator.translate(texts.spaced_sources, progress=progress, **self.request)
        )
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
