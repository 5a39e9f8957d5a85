"""From a request's options to the engine that serves it, or the two of a pivot.

`Translator`, the commands and the server each hold a `Router`. Whatever a model can refuse of a request, it refuses in
`Router.route`, before any text is translated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from zoo.corpora.glossary import combined, open_glossary
from zoo.engine.contract import Engine, LoadedModel
from zoo.engine.directions import Direction, Languages
from zoo.errors import ZooError, named
from zoo.memory.files import open_memories
from zoo.memory.index import Memories
from zoo.text import detection, languages
from zoo.text.detection import Guess
from zoo.text.terms import Glossary, GlossaryFile
from zoo.translation.options import TranslateOptions


class SameLanguageError(ZooError):
    """The text is surely in the target language already."""

    def __init__(self, guess: Guess) -> None:
        super().__init__(
            f"The text is in {languages.english_name(guess.language)} already. "
            f"Give {named('to')} another language, or {named('from_')} the one that it is in."
        )
        self.guess = guess


class Leg(NamedTuple):
    """A model in one direction, by its own tags. A route has one, or the two of a pivot."""

    model: LoadedModel
    direction: Direction


@dataclass(frozen=True, eq=False)
class Route:
    """A request's options, with the engines, glossary and memory that serve them.

    Each line carries its route, so that callers can share batches.
    """

    options: TranslateOptions
    legs: Sequence[Leg]
    engine: Engine
    pivot: Engine | None
    """What first translates into the language that `engine` reads, if the route goes through one."""
    glossary: Glossary | None
    guess: Guess | None = None
    """The text's language, if it was detected."""
    memory: Memories | None = None
    ways_out: str | None = None
    """Where the model is only a last resort: how to get a better one, for the refusal of text that it does not know."""

    @property
    def model(self) -> LoadedModel:
        """The model that writes the translation: of a pivot, the second."""
        return self.legs[-1].model

    @property
    def names(self) -> list[str]:
        """The names of the route's models."""
        return list(dict.fromkeys(leg.model.name for leg in self.legs))

    @property
    def direction(self) -> Direction:
        """The text's language and the translation's."""
        return Direction((self.pivot or self.engine).direction.source, self.engine.direction.target)


class Router:
    """Chooses among models. A request goes to the one that it names, or else to the first that knows its languages."""

    chooses = False
    """Whether it finds a model for any languages, so that a document may have those that it states."""

    def __init__(self, models: Sequence[LoadedModel]) -> None:
        self.models = {model.name: model for model in models}
        self._expected = lru_cache(256)(self._find_expected)

    @property
    def usual(self) -> LoadedModel:
        """The model of a request that names no languages."""
        return next(iter(self.models.values()))

    @property
    def languages(self) -> Languages:
        """What the usual model translates."""
        return self.usual.languages

    def detects(self, options: TranslateOptions) -> bool:
        """Whether `route` needs a sample of the text."""
        return options.detects

    def target_for(self, options: TranslateOptions, sample: str) -> str | None:
        """The language that a request with this text goes into. None if nothing tells."""
        return options.to or self.choose(None, None, None).direction.target

    def route(self, options: TranslateOptions, model: str | None = None, sample: str = "") -> Route:
        """The route of a request. `sample` is some of its text, for detecting the language if the options ask to."""
        if not options.detects:
            return self._along(self.legs(model, options.from_, options.to, options.via), options)
        target = options.to or self.choose(model, None, None).direction.target
        guess = self.detect(sample, model, target)
        if target and guess.probability and languages.same(guess.language, target):
            raise SameLanguageError(guess)
        try:
            return replace(self._along(self.legs(model, guess.language, options.to, options.via), options), guess=guess)
        except ZooError as error:
            name = languages.english_name(guess.language)
            raise ZooError(f"The text seems to be in {name}. If it is not, name its language. {error.text}") from None

    def legs(self, name: str | None, source: str | None, target: str | None, via: str | None = None) -> list[Leg]:
        """The model and direction for two languages, or with `via` the two directions of a pivot."""
        model, direction = leg = self.choose(name, source, target)
        if via is None:
            return [leg]
        via = model.languages.pivot(via, direction)
        return [Leg(model, direction._replace(target=via)), Leg(model, direction._replace(source=via))]

    def choose(self, name: str | None, source: str | None, target: str | None) -> Leg:
        """The model for two languages, and its own tags for them. None is a language that goes without saying."""
        for model in (candidates := self._named(name)):
            try:
                return Leg(model, model.languages.direction(source, target))
            except ZooError:
                if len(candidates) == 1:
                    raise
        asked = " ".join(f"{side} '{tag}'" for side, tag in (("from", source), ("into", target)) if tag)
        sides = [(model.languages.listed_sources, model.languages.targets) for model in candidates]
        offers = "; ".join(" into ".join(languages.listed(tags or ["any"]) for tags in pair) for pair in sides)
        raise ZooError(f"No model here translates {asked or 'without being told the languages'}. On offer: {offers}.")

    def detect(self, text: str, model: str | None = None, target: str | None = None) -> Guess:
        """A text's language. Those that can be translated into `target` are expected, or with none any known one."""
        guesses = detection.ranked(text, expected := self._expected(model, target))
        likely = (guess for guess in guesses if guess.is_sure or languages.primary(guess.language) in expected)
        return next(likely, guesses[0] if guesses else Guess(expected[0], 0.0))

    def _along(self, legs: Sequence[Leg], options: TranslateOptions) -> Route:
        *first, (model, last) = legs
        model.search_settings(options)  # A search that cannot be loaded is refused now.
        pair = legs[0].direction.source, last.target
        terms = [open_glossary(one, *pair) if isinstance(one, GlossaryFile) else one for one in options.glossary]
        memory = open_memories(options.memory, *pair)
        pivot = first[0].model.engine(first[0].direction, fused=False) if first else None
        return Route(options, legs, model.engine(last), pivot, combined(*terms), memory=memory)

    def _named(self, name: str | None) -> list[LoadedModel]:
        """The model with this name, or all of them for no name."""
        if name and name not in self.models:
            raise ZooError(f"The model '{name}' is not served here. Choose from: {', '.join(self.models)}.")
        return [self.models[name]] if name else list(self.models.values())

    def _find_expected(self, name: str | None, target: str | None) -> list[str]:
        """The primary codes of the languages that a text for this target is likely to be in, the usual one first."""
        known = [model.languages for model in self._named(name)]
        if target:
            writers = [model for model in known if not model.targets or languages.matches(target, model.targets)]
            if not writers:
                self.choose(name, None, target)
            known = writers or known
        tags = [tag for model in known for tag in model.listed_sources or detection.detectable()]
        tags += [] if target else [tag for model in known for tag in model.targets or detection.detectable()]
        codes = set(map(languages.primary, tags))
        usual = languages.primary(known[0].example.source) or "en"
        return sorted(codes - {languages.primary(target)} or codes, key=lambda code: (code != usual, code))
