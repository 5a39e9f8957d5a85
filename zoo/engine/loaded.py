"""`contract.py` with real networks: `LoadedNetworks` is its `LoadedModel`, and `NetworkEngine` its `Engine`."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from zoo.architecture import Architecture, Source
from zoo.engine import alignment, ensemble, preparation, scoring, screening, workers
from zoo.engine.alphabet import Alphabet
from zoo.engine.codec import Codec
from zoo.engine.contract import Guide, Loss, Output, Task
from zoo.engine.directed import DirectedModel
from zoo.engine.directions import Direction, Languages
from zoo.engine.guidance import Guidance
from zoo.engine.options import LM_WEIGHT, LONGEST_OUTPUT, LoadOptions, SearchOptions
from zoo.engine.runner import EncodedTask, SearchRunner, runners
from zoo.errors import ZooError, named
from zoo.language_model import LanguageModel
from zoo.memory.index import Memories
from zoo.models import familiarity, own_pieces
from zoo.models.folder import Model
from zoo.models.memory import require_room
from zoo.progress import Progress
from zoo.results import AttentionMap, Candidate
from zoo.runtime import Runtime
from zoo.search import Hypothesis
from zoo.search.stepper import Rules
from zoo.text.languages import primary
from zoo.text.units import Side
from zoo_kernels.cpu import library

log = logging.getLogger(__name__)

_GUIDED = 768  # Sentences at a time, since the features of each one's near matches take about 0.2 MB.
_SPARE = 8  # Tokens by which a text in its prompt may be longer than the two are apart.


@dataclass(frozen=True, eq=False)
class NetworkEngine(DirectedModel):
    """An `Engine` that runs networks."""

    runner: Callable[[SearchOptions], SearchRunner]
    judges: Sequence[familiarity.Familiarity]
    """What each member knows of each language that the source may be in. Empty if any of that is not recorded."""

    def fits(self, text: str) -> bool:
        if text.isascii() and len(text) + self.codec.overhead + _SPARE <= self.longest_source:
            return True  # No ASCII character takes two tokens, so most sentences are encoded only once.
        return len(self.codec.encode([text])[0]) <= self.longest_source

    def unfamiliar_words(self, text: str) -> list[str]:
        return familiarity.unfamiliar_words(self.judges, text)

    def translate(self, tasks: Sequence[Task], options: SearchOptions, progress: Progress) -> list[Output]:
        codec = self.codec
        encoded = [
            EncodedTask(task.line, tokens, self.limit(tokens, task.max_length), task.seed, self._encode(task.phrases))
            for task, tokens in zip(tasks, codec.encode([task.text for task in tasks]), strict=True)
        ]
        written = self._search(encoded, [task.guide for task in tasks], self.runner(options), progress)
        return [
            Output(
                [Candidate(codec.decode(hypothesis.tokens), hypothesis.score) for hypothesis in hypotheses],
                task.limit if len(hypotheses[0].tokens) + 1 >= task.limit else 0,
            )
            for task, hypotheses in zip(encoded, written, strict=True)
        ]

    def beams(self, options: SearchOptions) -> int:
        return self.runner(options).beams(self.network, self.rules)

    def align(self, pairs: Sequence[tuple[Side, Side]]) -> list[np.ndarray]:
        return alignment.shares(self, pairs)

    def score(self, sources: Sequence[str], translations: Sequence[str]) -> list[float]:
        return scoring.confidences(self, sources, translations)

    def _search(
        self, tasks: list[EncodedTask], guides: list[Guide | None], runner: SearchRunner, progress: Progress
    ) -> list[list[Hypothesis]]:
        """Each task's hypotheses. The tasks that one memory guides are searched together, and so are those of none."""
        groups: dict[Memories | None, dict[int, EncodedTask]] = defaultdict(dict)
        written: dict[int, list[Hypothesis]] = {}
        for index, (task, guide) in enumerate(zip(tasks, guides, strict=True)):
            if guide and (examples := self._guidance.examples(guide.matches)):
                groups[guide.memory][index] = replace(task, examples=examples)
            else:
                groups[None][index] = task
        for memory, group in groups.items():
            network, rules = (self._guidance.network, self.rules) if memory else (self.network, self._screened_rules)
            order = sorted(group, key=lambda index: len(tasks[index].tokens))
            size = _GUIDED if memory else len(order)
            for part in (order[start : start + size] for start in range(0, len(order), size)):
                chosen = [group[index] for index in part]
                source = self._guidance.batcher(chosen, memory) if memory else self._source
                written |= zip(part, runner.run(network, rules, source, chosen, progress), strict=True)
        return [written[index] for index in range(len(tasks))]

    @cached_property
    def _guidance(self) -> Guidance:
        return Guidance(self)

    def _source(self, tasks: Sequence[EncodedTask]) -> Source:
        return self.codec.source([task.tokens for task in tasks])

    @cached_property
    def _screened_rules(self) -> Rules:
        return replace(self.rules, screening=screening.screening(self))

    def _encode(self, phrases: Sequence[str]) -> Sequence[Sequence[int]]:
        return [ids[:-1] for ids in self.codec.encode_target(phrases)] if phrases else ()


class LoadedNetworks:
    """A `LoadedModel`. An engine's network and rules are built once, since recorded steps are kept on them.

    The weights are read by `load`, or else for the first engine, once its languages and prompt have been checked.
    """

    def __init__(self, models: Sequence[Model], lm: Model | None, options: LoadOptions, runtime: Runtime) -> None:
        if runtime.precision == "float16" and any(model.network.overflows_float16 for model in models):
            log.warning("This model overflows float16, so it runs in float32.")
            runtime = replace(runtime, precision="float32")
        runtime = runtime.for_quantized() if all(model.quantized for model in models) else runtime
        require_room(everything := [*models, *filter(None, [lm])], runtime)
        self.parameters = sum(w.numel() for model in everything for w in model.network.parameters() if w.requires_grad)
        self.name, lm_weight = " with ".join(map(str, options.models)), options.lm_weight
        self.languages, self.vocabulary = languages_of(models), models[0].tokenizer.fingerprint
        self._models, self.runtime, self._lm_weight = models, runtime, LM_WEIGHT if lm_weight is None else lm_weight
        self._runner = runners(runtime, [model.network for model in everything])
        self._networks: list[Architecture] = []
        self._lm: LanguageModel | None = None
        self._lm_model, self._lm_language = lm, lm.language if lm else None
        self._engines: dict[tuple[Direction, bool], NetworkEngine] = {}
        self._searched: dict[tuple, tuple[Architecture, Rules]] = {}
        self._warned = False

    def load(self) -> Self:
        """This model, with its weights downloaded, read and put on the device if they were not yet."""
        if not self._networks:
            self._lm = preparation.ready(self._lm_model, self.runtime) if self._lm_model else None
            self._networks = [preparation.ready(model, self.runtime) for model in self._models]
        return self

    def engine(self, direction: Direction, fused: bool = True) -> NetworkEngine:
        known, target = self._lm_language, direction.target
        if fused and known and target and primary(known) != primary(target):
            raise ZooError(f"The language model knows '{known}', not '{target}'. Change {named('lm')}.")
        key = direction, fused and self._lm_model is not None and self._lm_weight > 0
        return self._engines.get(key) or self._engines.setdefault(key, self._engine(*key))

    def search_settings(self, options: SearchOptions) -> dict[str, object]:
        return asdict(self._runner(options).search.options)

    def beams(self, options: SearchOptions) -> int:
        return self.engine(self.languages.example, fused=False).beams(options)

    def warm_up(self) -> int:
        if self.runtime.cpu_kernels:
            library.obtain()
        return workers.count(self.runtime)

    def loss(self, direction: Direction, sources: Sequence[str], targets: Sequence[str]) -> Loss:
        loss, unknown = scoring.loss(self.engine(direction, fused=False), sources, targets)
        self._warned = self._warned or scoring.warn_of_unknown(unknown / loss.tokens)
        return loss

    def attention(self, direction: Direction, source: str, translation: str) -> AttentionMap:
        return scoring.attention_map(self.engine(direction, fused=False), source, translation)

    def _engine(self, direction: Direction, fused: bool) -> NetworkEngine:
        first, *others = codecs = [Codec(model, direction, self.runtime.device) for model in self._models]
        self.load()
        readers = [partial(other.adopt, maker=first) for other in others]
        members = [ensemble.Member(self._networks[0]), *map(ensemble.Member, self._networks[1:], readers)]
        # Directions share a network and rules, unless their source languages change how an ensemble's sources open.
        key = direction.target, fused, *(tuple(codec.opening) for codec in codecs if others)
        if key not in self._searched:
            self._searched.setdefault(key, (self._network(members, fused), self._rules(direction.target)))
        longer = max(len(codec.opening) for codec in codecs) - len(first.opening)
        sources = [direction.source] if direction.source else self.languages.sources or ()
        judges = [familiarity.for_sources(model.familiarity, sources) for model in self._models]
        return NetworkEngine(
            direction,
            self.runtime,
            first,
            members,
            *self._searched[key],
            longest_source=len(first.opening) + min(codec.room for codec in codecs),
            longest_forced=min(network.max_length or LONGEST_OUTPUT for network in self._networks) - longer,
            length_ratio=max(model.length_ratio for model in self._models),
            alphabet=Alphabet(first, self._models[0].tokenizer.source_pieces),
            runner=self._runner,
            judges=[judge for of_member in judges for judge in of_member] if all(judges) else [],
        )

    def _network(self, members: list[ensemble.Member], fused: bool) -> Architecture:
        network, config = ensemble.averaged(members), self._models[0].tokenizer.config
        if fused and self._lm is not None:
            return ensemble.Fusion(network, self._lm, self._lm_weight, config.start, config.unknown)
        return network

    def _rules(self, to: str | None) -> Rules:
        """The tokens that a search may write in this language. An ensemble allows the union of its members'."""
        tokenizer = self._models[0].tokenizer
        foreign = [own_pieces.foreign(model.own_pieces, tokenizer, to) for model in self._models]
        return Rules.of(tokenizer, self.runtime.device, set.intersection(*foreign))


def languages_of(models: Sequence[Model]) -> Languages:
    """What a model translates, or all the members of an ensemble do. It reads no weights."""
    return Languages.shared(
        [Languages(m.sources or None, m.targets or None, m.pairs, bool(m.tokenizer.config.source_tags)) for m in models]
    )
