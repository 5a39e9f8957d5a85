"""From a request's options to the engine that serves it, or the two of a pivot.

`Translator`, the commands and the server each hold a `Router`. Whatever a model can refuse of a request, it refuses in
`Router.route`, before any text is translated.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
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
from zoo.text.units import has_letters
from zoo.translation.options import TranslateOptions

_UNTOLD = f"The text's language cannot be told from its words. Name it, as in {named('from_', 'fr')}."


class LanguageError(ZooError):
    """A text cannot be translated from the language that it was detected to be in."""

    def __init__(self, text: str, guess: Guess, reason: str = "language") -> None:
        super().__init__(text, reason)
        self.guess = guess


class SameLanguageError(LanguageError):
    """The text is taken to be in the target language already."""

    def __init__(self, guess: Guess) -> None:
        mend = f"Give {named('to')} another language, or {named('from_')} the one that it is in."
        text = f"The text is in {languages.english_name(guess.language)} already. {mend}"
        super().__init__(text if guess.is_likely else _UNTOLD, guess, "same-language")


def source_of(sample: str, target: str | None, expected: Collection[str] = ()) -> Guess | None:
    """The language to translate a text from, by `detection.guess`. None if it has no words."""
    if not (guess := detection.guess(sample, expected, target)) and has_letters(detection.wording(sample)):
        raise ZooError(_UNTOLD, "language")
    if guess and target and languages.same(guess.language, target):
        raise SameLanguageError(guess)
    return guess


@contextmanager
def detected(guess: Guess | None) -> Iterator[None]:
    """A block whose refusal says which language the text was taken for, if it was detected."""
    try:
        yield
    except ZooError as error:
        if not guess:
            raise
        seems = f"The text seems to be in {languages.english_name(guess.language)}. If it is not, name its language."
        raise LanguageError(f"{seems} {error.text}", guess, error.reason or "language") from None


def not_served(name: str, names: Collection[str]) -> ZooError:
    return ZooError(f"The model '{name}' is not served here. Choose from: {', '.join(names)}.")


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

    @property
    def requested(self) -> Direction:
        """The `direction` as the user means it: zh-TW into pt-PT, where the models know only zh and pt."""
        named_source = None if self.options.detects else self.options.from_
        return Direction(self.guess.language if self.guess else named_source or self.direction.source, self.locale)

    @property
    def locale(self) -> str | None:
        """The language that a translated file is labelled with: the user's pt-BR, where the model knows only pt."""
        target, asked = self.direction.target, self.options.to and languages.standard(self.options.to)
        return asked if target and asked and asked.startswith(f"{languages.standard(target)}-") else target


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
        guess = source_of(sample, target, self._expected(model))
        writers = self._writers(model, target)
        with detected(guess):
            legs = self.legs(model, guess.language if guess else writers[0].example.source, options.to, options.via)
        return replace(self._along(legs, options), guess=guess)

    def legs(self, name: str | None, source: str | None, target: str | None, via: str | None = None) -> list[Leg]:
        """The model and direction for two languages, or with `via` the two directions of a pivot."""
        model, direction = leg = self.choose(name, source, target)
        if via is None:
            return [leg]
        via = model.languages.pivot(via, direction)
        return [Leg(model, direction._replace(target=via)), Leg(model, direction._replace(source=via))]

    def choose(self, name: str | None, source: str | None, target: str | None) -> Leg:
        """The model for two languages, and its own tags for them. None is a language that goes without saying."""
        refusals = []
        for model in (candidates := self._named(name)):
            try:
                return Leg(model, model.languages.direction(source, target))
            except ZooError as error:
                if len(candidates) == 1 or _knows(model.languages, source, target):
                    refusals.append(error)
        if refusals:  # A model has the languages, and needs only to be told more.
            raise refusals[0]
        asked = " ".join(f"{side} {languages.spoken(tag)}" for side, tag in (("from", source), ("into", target)) if tag)
        sides = [(model.languages.listed_sources, model.languages.targets) for model in candidates]
        offers = (" into ".join(languages.listed(tags) if tags else "any language" for tags in pair) for pair in sides)
        raise ZooError(f"No model here translates {asked}. On offer: {'; '.join(dict.fromkeys(offers))}.", "language")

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
            raise not_served(name, self.models)
        return [self.models[name]] if name else list(self.models.values())

    def _writers(self, name: str | None, target: str | None) -> list[Languages]:
        """The languages of the models that write a target language. One that none writes is refused."""
        known = [model.languages for model in self._named(name)]
        writers = [one for one in known if _knows(one, None, target)]
        return writers or [self.choose(name, None, target).model.languages]

    def _find_expected(self, name: str | None) -> set[str]:
        """The languages that the models list, by the codes that detection gives."""
        known = [model.languages for model in self._named(name)]
        codes = {languages.primary(tag) for one in known for tag in (*(one.listed_sources or ()), *(one.targets or ()))}
        codes |= {"zh-Hant"} if "zh" in codes else set()
        return codes if all(one.listed_sources for one in known) else set()


def _knows(known: Languages, source: str | None, target: str | None) -> bool:
    """Whether a model has those of two languages that are given."""
    writes = not (target and known.targets) or bool(languages.matches(target or "", known.targets or ()))
    return writes and (not source or known.reads(source))
