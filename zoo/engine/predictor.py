"""Scoring text and continuing it with a language model."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import torch

from zoo.architecture import Source
from zoo.corpora.monolingual import bare
from zoo.engine import batching, ensemble, scoring
from zoo.engine.contract import seed_of
from zoo.engine.options import LONGEST_OUTPUT, SearchOptions
from zoo.engine.preparation import ready
from zoo.engine.runner import EncodedTask, runners, running
from zoo.errors import ZooError
from zoo.models.folder import Model
from zoo.models.memory import require_room
from zoo.progress import Progress
from zoo.results import Candidate, Notice, Perplexity, Segment, Translation, spoken
from zoo.runtime import Runtime
from zoo.search import Hypothesis
from zoo.search.stepper import Rules
from zoo.text.lines import normalize
from zoo.text.tokenizers.words import Words
from zoo.text.validation import numbered_windows, require_length, whole

log = logging.getLogger(__name__)

_LIMIT = 100  # Tokens of a continuation, by default.
_SCORED = 64  # Lines at a time.


class Predictor:
    """A language model that is ready for text, or an ensemble of them. `zoo.load_lm` makes one."""

    def __init__(self, model: Model | Sequence[Model], runtime: Runtime) -> None:
        models = [model] if isinstance(model, Model) else list(model)
        require_room(models, runtime)
        self._runtime, self._tokenizer, self.language = runtime, models[0].tokenizer, str(models[0].language)
        self.vocabulary = self._tokenizer.fingerprint
        """A fingerprint of the model's pieces. Perplexities per piece can be compared only where it is the same."""
        self._runner = runners(runtime, [member.network for member in models])
        self._networks = [ready(member, runtime) for member in models]
        self._network = ensemble.averaged([ensemble.Member(ensemble.Continuation(lm)) for lm in self._networks])
        self._rules = rules = Rules.of(self._tokenizer, runtime.device)
        # After a prompt the sentence has its text, and may end at once.
        self._prompted = replace(rules, banned=torch.where(rules.banned[:, [rules.end]], rules.banned[0], rules.banned))

    def score(self, lines: Iterable[str]) -> list[float]:
        """The natural log-probability of each line as one whole sentence, its end included."""
        return [score for _, _, score in self.stream_scores(whole(lines))]

    def stream_scores(self, lines: Iterable[str | None], *, first_line: int = 1) -> Iterator[tuple[int, str, float]]:
        """Each line's number, the line and its score, reading ahead as `stream` does."""
        for first, window in numbered_windows(lines, first_line):
            yield from zip(range(first, first + len(window)), window, self._scores(window, first)[1], strict=True)

    def perplexity(self, lines: Iterable[str]) -> Perplexity:
        """exp of the mean negative log-likelihood of the lines that are not blank. Each one's end counts too.

        A `<s>` before a line and a `</s>` after it, as SRILM's users write them, are not counted as words.
        """
        total, pieces, words, unknown = 0.0, 0, 0, 0
        for first, window in numbered_windows(whole(lines)):
            for line, ids, score in zip(window, *self._scores(window, first), strict=True):
                if count := len(bare(line).split()):
                    total, pieces, words = total - score, pieces + len(ids), words + count + 1
                    unknown += ids.count(self._tokenizer.config.unknown)
        if not words:
            raise ZooError("There are no lines to score. Check that it is the right text.")
        scoring.warn_of_unknown(unknown / pieces)
        return Perplexity(math.exp(min(total / pieces, 700)), math.exp(min(total / words, 700)), unknown)

    def complete(self, prompts: Iterable[str], search: str = "beam", **arguments: Any) -> list[str]:
        """Each prompt, continued to the end of a sentence. It takes the arguments of `stream`."""
        return [result.translation for result in self.stream(whole(prompts), search, **arguments)]

    def stream(
        self,
        prompts: Iterable[str | None],
        search: str = "beam",
        *,
        first_line: int = 1,
        progress: Progress | None = None,
        **options: Any,
    ) -> Iterator[Translation]:
        """As `Translator.stream`, with the fields of `SearchOptions` for `options`.

        A hypothesis's text opens with its prompt, but its score is the continuation's. A blank prompt gets a whole
        sentence. `max_length` is the most tokens to add, 100 by default.
        """
        checked_options = SearchOptions(search=search, **options)
        return (
            result
            for first, window in numbered_windows(prompts, first_line)
            for result in self._continue(window, first, checked_options, progress or (lambda _: None))
        )

    def _continue(
        self, lines: list[str], first: int, options: SearchOptions, progress: Progress
    ) -> Iterator[Translation]:
        texts = [normalize(require_length(line, number)) for number, line in enumerate(lines, first)]
        prompts, most = [], self._network.max_length
        for number, ids in enumerate(self._tokenizer.encode_target(texts), first):
            if len(ids) > (room := most - 1 if most else LONGEST_OUTPUT):
                raise ZooError(f"Line {number} has {len(ids):,} tokens, and a prompt may have {room:,}. Shorten it.")
            limit = min(options.max_length or _LIMIT, most - len(ids) + 1 if most else LONGEST_OUTPUT)
            prompts.append(EncodedTask(number, [self._rules.start, *ids[:-1]], limit, seed_of(options.seed, number)))

        def source(batch: Sequence[EncodedTask]) -> Source:
            return self._source([task.tokens for task in batch])

        # All rows of a batch are at one position, so its prompts are equally long.
        written: dict[int, list[Hypothesis]] = {}
        for rules, prompted in ((self._rules, False), (self._prompted, True)):
            if tasks := sorted((t for t in prompts if (len(t.tokens) > 1) == prompted), key=lambda t: len(t.tokens)):
                groups = [list(group) for _, group in groupby(range(len(tasks)), lambda n: len(tasks[n].tokens))]
                hypotheses = self._runner(options).run(self._network, rules, source, tasks, progress, groups)
                written |= zip((task.line for task in tasks), hypotheses, strict=True)
        for line, text, prompt in zip(lines, texts, prompts, strict=True):
            warnings = []
            if len(written[prompt.line][0].tokens) + 1 >= prompt.limit:
                warnings.append(Notice("limit", f"The continuation hit its limit of {prompt.limit} tokens."))
                log.warning(spoken(prompt.line, warnings[0]))
            candidates = [Candidate(self._joined(text, h.tokens), h.score) for h in written[prompt.line]]
            segment = Segment(text, candidates, None, None, (0, len(line)), (0, len(candidates[0].text)))
            yield Translation(prompt.line, line, candidates[0].text, [segment], warnings)

    def _joined(self, prompt: str, tokens: list[int]) -> str:
        """The prompt is kept as it was typed, unknown words and all. A piece may lengthen its last word."""
        tokenizer = self._tokenizer
        opens_word = tokens and (tokenizer.pieces[tokens[0]].startswith("\u2581") or tokens[0] in tokenizer.blank)
        return normalize(prompt + " " * bool(opens_word or isinstance(tokenizer, Words)) + tokenizer.decode(tokens))

    def _source(self, rows: list[list[int]]) -> Source:
        return Source(*batching.pad(rows, self._tokenizer.config.pad, self._runtime.device))

    def _scores(self, lines: list[str], first: int) -> tuple[list[list[int]], list[float]]:
        """Each line's ids, and their log-probability."""
        rows = self._tokenizer.encode_target(
            [bare(normalize(require_length(line, n))) for n, line in enumerate(lines, first)]
        )
        for number, row in enumerate(rows, first):
            if (most := self._network.max_length) and len(row) > most:
                raise ZooError(f"Line {number} has {len(row):,} tokens, and this model can score {most:,}. Split it.")

        def score(batch: list[int]) -> list[float]:
            with running(self._runtime):
                padded = self._source([[self._rules.start, *rows[index]] for index in batch])
                inputs, target = padded.tokens[:, :-1], padded.tokens[:, 1:]
                log_probs = ensemble.mean_probability([lm.log_probs(inputs, target) for lm in self._networks])
                return log_probs.masked_fill(padded.padding[:, 1:], 0).cpu().sum(1, dtype=torch.float64).tolist()

        return rows, batching.in_batches(score, [len(row) for row in rows], _SCORED, self._runtime)
