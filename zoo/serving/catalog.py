"""The models that are served, and what a request's choices come to: a model, a search and each line's settings."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from zoo import registry
from zoo.corpora.glossary import GlossaryFile, open_glossary
from zoo.engine.directions import Direction
from zoo.engine.runner import Decoder, Task, search_options
from zoo.errors import ZooError
from zoo.options import describe
from zoo.serving.detection import Detector, Guess
from zoo.text import languages
from zoo.text.terms import Glossary
from zoo.translation.pipeline import Settings
from zoo.translation.translator import Translator

log = logging.getLogger(__name__)

AUTO = "auto"
MOST_BEAMS = 64
"""The most hypotheses that a request may have a search keep for each sentence, unless the default has more."""
_MOST_GLOSSARIES, _FEW_PAIRS = 500, 30


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """The flags of `zoo run`, which hold wherever a request says nothing else."""

    search: str = "beam"
    search_options: Mapping[str, Any] = field(default_factory=dict)
    n_best: int = 1
    batch_size: int | None = None
    from_: str | None = None
    to: str | None = None
    via: str | None = None
    glossary: GlossaryFile | None = None
    line: Mapping[str, Any] = field(default_factory=dict)
    """The other arguments of `Translator.stream` that travel with a line, such as `seed`."""


class Served:
    """A model under the name that `--model` gave it. It lists its languages by their standard codes."""

    def __init__(self, name: str, translator: Translator, any_language: list[str]) -> None:
        self.name, self.translator = name, translator
        self.routes, self.runtime, known = translator._routes, translator._runtime, translator._languages
        tags = {*(known.sources or ()), *(known.targets or ())}
        self._codes = {tag: languages.standard(tag, tags) for tag in tags}
        self.sources = sorted(self._codes[tag] for tag in known.sources or () if known._lists_sources) or any_language
        self.targets = sorted(self._codes[tag] for tag in known.targets or ()) or any_language
        pairs = translator.pairs or self.pairs() or [(self.sources[0], self.targets[0])]
        familiar = len(pairs) > _FEW_PAIRS and "en" in self.sources and "de" in self.targets
        self.example = self.direction(*(("en", "de") if familiar else pairs[0]))
        """The direction to offer first."""
        self.glossaries: dict[Direction, Glossary] = {}

    def code(self, tag: str | None) -> str | None:
        """The standard code for one of the model's tags, as `sources` and `targets` have it."""
        return self._codes.get(tag or "", tag)

    def pairs(self) -> list[tuple[str, str]]:
        return [(source, target) for source in self.sources for target in self.targets if source != target]

    def direction(self, source: str | None, target: str | None) -> Direction:
        """The model's own tags for two languages. Of several scripts or regions, a bare `zh` means the usual one."""
        known = self.translator._languages
        return known.direction(
            _own(source, known.sources if known._lists_sources else None), _own(target, known.targets)
        )


class Search(NamedTuple):
    """A decoder, with how many hypotheses it keeps for a sentence. Lines with equal keys can share a batch."""

    decoder: Decoder
    beams: int
    key: tuple


class Choice(NamedTuple):
    """The model for a pair of languages, and the settings that its lines start from."""

    model: Served
    settings: Settings


Planner = Callable[[str], tuple[Choice, Search]]
"""Gives the model, settings and search for a document, from a sample of its text."""


class Catalog:
    def __init__(self, translators: Mapping[str, Translator], defaults: Defaults) -> None:
        """Check the defaults against the models, and read the glossary: no request opens a file."""
        self.defaults, self.detector = defaults, Detector()
        self.models = {name: Served(name, each, self.detector.languages) for name, each in translators.items()}
        self._choice, self._search = lru_cache(1024)(self._choose), lru_cache(256)(self._make_search)
        self._readable = lru_cache(256)(self._find_readable)
        self.targets: dict[str, list[str]] = {}
        """For each source language, those that some model translates it into."""
        for source, target in dict.fromkeys(pair for each in self.models.values() for pair in each.pairs()):
            self.targets.setdefault(source, []).append(target)
        self.languages = sorted({*self.targets}.union(*self.targets.values()))
        usual = self._usual_directions()
        self.first_direction = next((each for each in usual if all(each[1])), usual[0])
        self._primaries = self._usual_first(map(languages.primary, self.languages))
        if defaults.via and not any(self._pivot(*each) for each in usual):
            usual[0][0].translator._languages.pivot(defaults.via, usual[0][1])
        if defaults.glossary:
            _read_glossaries(defaults.glossary, usual)
        self._most_beams = float("inf")
        self._most_beams = max(MOST_BEAMS, *(self.search(each).beams for each in self.models.values()))

    def choose(self, name: str | None, source: str | None, target: str | None) -> Choice:
        """The model with this name or else the first that knows the languages. The defaults fill in for a None."""
        return self._choice(name, source or self.defaults.from_, target or self.defaults.to)

    def detect(self, text: str, name: str | None = None, target: str | None = None) -> Guess:
        """A text's language. Those that can be translated into `target` are expected, or with none any served one."""
        return self.detector.guess(text, self._readable(name, target) if target else self._primaries)

    def choose_by(self, text: str, name: str | None, target: str | None) -> Choice:
        """`choose`, with the source language that the text seems to be in."""
        target = target or self.defaults.to or self.choose(name, None, None).settings.direction.target
        return self.choose_detected(name, self.detect(text, name, target), target)

    def choose_detected(self, name: str | None, guess: Guess, target: str | None) -> Choice:
        """`choose` for a detected language. A refusal says that the language was a guess."""
        try:
            return self.choose(name, guess.language, target)
        except ZooError as error:
            seeming = languages.english_name(guess.language)
            raise ZooError(f"The text seems to be in {seeming}. If it is not, name its language. {error}") from None

    def planner(self, name: str | None, source: str, target: str, terms: Glossary | None = None) -> Planner:
        """The planner for a document that gets the default search. `source` may be `auto`."""

        def plan(sample: str) -> tuple[Choice, Search]:
            detected = source.lower() == AUTO
            model, settings = self.choose_by(sample, name, target) if detected else self.choose(name, source, target)
            settings = settings if terms is None else replace(settings, glossary=terms)
            return Choice(model, settings), self.search(model, n_best=1)

        return plan

    def search(
        self,
        model: Served,
        name: str | None = None,
        options: Mapping[str, Any] | None = None,
        n_best: int | None = None,
    ) -> Search:
        """A request's search, checked. The default options hold for the default search alone."""
        given = tuple((key.replace("_", "-"), str(value)) for key, value in (options or {}).items())
        return self._search(model, name or self.defaults.search, given, n_best or self.defaults.n_best)

    def widest_search(self, model: Served, n_best: int) -> Search:
        """The default search, giving `n_best` hypotheses or, if it keeps fewer, all of those."""
        try:
            return self.search(model, n_best=n_best)
        except ZooError:
            return self.search(model, n_best=min(n_best, self.search(model, n_best=1).beams))

    def search_options(self, plugin: registry.Plugin) -> Any:
        """The options that a search has if a request gives none."""
        return search_options(plugin, self._flagged(plugin), self.first_direction[0].runtime)

    def _flagged(self, plugin: registry.Plugin) -> Mapping[str, Any]:
        """The options that the server's flags give a search, which are none unless it is the default one."""
        return self.defaults.search_options if plugin is registry.find("search", self.defaults.search) else {}

    def _choose(self, name: str | None, source: str | None, target: str | None) -> Choice:
        for model in (named := self._named(name)):
            try:
                direction = model.direction(source, target)
            except ZooError:
                if len(named) == 1 and not (source and target):
                    raise
                continue
            settings = model.translator._settings(from_=direction.source, to=direction.target, **self.defaults.line)
            via, glossary = self._pivot(model, direction), model.glossaries.get(direction)
            return Choice(model, replace(settings, via=via, glossary=glossary))
        offers = "; ".join(f"{languages.listed(each.sources)} into {languages.listed(each.targets)}" for each in named)
        asked = " ".join(f"{side} '{tag}'" for side, tag in (("from", source), ("into", target)) if tag)
        raise ZooError(f"No model here translates {asked or 'without being told the languages'}. On offer: {offers}.")

    def _named(self, name: str | None) -> list[Served]:
        """The served model with this name, or all of them for no name."""
        if name and name not in self.models:
            raise ZooError(f"The model '{name}' is not served here. Choose from: {', '.join(self.models)}.")
        return [self.models[name]] if name else list(self.models.values())

    def _find_readable(self, name: str | None, target: str) -> list[str]:
        writers = [each for each in self._named(name) if languages.matches(target, each.targets)]
        if not writers:
            self._choose(name, None, target)
        sources = {languages.primary(source) for each in writers or self._named(name) for source in each.sources}
        return self._usual_first(sources - {languages.primary(target)} or sources)

    def _usual_first(self, codes: Iterable[str]) -> list[str]:
        usual = languages.primary(self.first_direction[1].source)
        return sorted(set(codes), key=lambda code: (code != usual, code))

    def _make_search(self, model: Served, name: str, given: tuple, n_best: int) -> Search:
        plugin = registry.find("search", name)
        options = {**self._flagged(plugin), **dict(given)}
        for option in describe(plugin.spec.options):
            if option.type is str and not option.choices and option.name in dict(given):  # It might be a path.
                raise ZooError(f"Only whoever starts the server can set the search's option '{option.name}'.")
        decoder = model.translator._decoder(name, options, n_best, self.defaults.batch_size)
        route = model.routes.get(model.example)
        beams = decoder._beams(route.rules, route.codec.source, [Task(1, route.codec.encode(["a"])[0], 2, 0)])
        if beams > self._most_beams:
            raise ZooError(f"This search keeps {beams} hypotheses, and the most is {self._most_beams}. Ask for fewer.")
        return Search(decoder, beams, (model.name, plugin.full_name, repr(decoder.search.options), n_best))

    def _pivot(self, model: Served, direction: Direction) -> str | None:
        """The model's tag for `--via`, in the directions where that language can stand between the two."""
        if (via := self.defaults.via) and languages.primary(via) != languages.primary(direction.source):
            with suppress(ZooError):
                return model.translator._languages.pivot(via, direction)
        return None

    def _usual_directions(self) -> list[tuple[Served, Direction]]:
        """Each model's directions that `--from` and `--to` leave open, and first the one that it takes if not told."""
        found, source, target = [], self.defaults.from_, self.defaults.to
        for model in self.models.values():
            pairs = [(None, None), model.example, *model.translator.pairs, *model.pairs()]
            open_pairs = dict.fromkeys((source or first, target or second) for first, second in pairs)
            for pair in islice(open_pairs, _MOST_GLOSSARIES * 3):
                with suppress(ZooError):
                    found.append((model, model.direction(*pair)))
        if not found:
            self._choose(None, source, target)
        return list(dict.fromkeys(found))


def _read_glossaries(file: GlossaryFile, directions: list[tuple[Served, Direction]]) -> None:
    """Give each direction the file's terms for it. A file that names no languages is for the first direction alone."""
    named = [(model, each) for model, each in directions if each.source and each.target and each.source != each.target]
    pairs = list(dict.fromkeys(_standard(direction) for _, direction in named))
    if not pairs or len(pairs) > _MOST_GLOSSARIES:
        raise ZooError("A glossary's columns are found by language. Give --from and --to.")
    found, errors = {}, []
    try:
        found[pairs[0]] = open_glossary(file, "zu", "yo")  # Only a file that names no languages fits any two.
    except ZooError:
        for pair in pairs:
            try:
                found[pair] = open_glossary(file, *pair)
            except ZooError as error:
                errors.append(error)
    if not found:
        raise errors[0]
    for model, direction in named:
        if glossary := found.get(_standard(direction)):
            model.glossaries[direction] = glossary
    log.info(f"The glossary holds for {', '.join(f'{source} into {target}' for source, target in found)}.")


def _standard(direction: Direction) -> tuple[str, str]:
    return languages.standard(direction.source or ""), languages.standard(direction.target or "")


def _own(wanted: str | None, known: set[str] | None) -> str | None:
    """A caller's language in a form for a model. One that lists none gets only real ones: it keeps a route for each."""
    if wanted and not known:
        if languages.english_name(code := languages.primary(wanted)) == code:
            raise ZooError(f"'{wanted}' is no language. Give a code such as de.")
        return tag if re.fullmatch(r"\w+(-[A-Z]\w+)*", tag := languages.standard(wanted)) else code
    if wanted and known and len(variants := languages.matches(wanted, known)) > 1:
        return next(iter(languages.matches(f"{wanted}-{languages.script(wanted)}", variants)), wanted)
    return wanted
