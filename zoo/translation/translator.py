"""`Translator`, the way into the pipeline from Python: it checks a caller's choices and hands the lines on."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count
from os import PathLike
from typing import Any

from zoo.corpora.glossary import Given, open_glossary
from zoo.documents.document import Document
from zoo.documents.plan import plan
from zoo.engine import scoring
from zoo.engine.directions import Languages
from zoo.engine.routes import Routes
from zoo.engine.runner import Decoder, require_max_length
from zoo.errors import ZooError, suggest
from zoo.files import expand
from zoo.models.folder import Model
from zoo.models.memory import is_large
from zoo.results import AttentionMap, Translation
from zoo.runtime import Runtime
from zoo.text.inline import Passage
from zoo.text.languages import primary
from zoo.text.markup import DIALECTS
from zoo.text.spans import Protection
from zoo.text.validation import paused, require_text, whole
from zoo.text.windows import uncollected, windows
from zoo.translation import documents, pipeline
from zoo.translation.pipeline import Line, Outcome, Progress, Settings
from zoo.translation.review import CERTAIN, Review, spoken

log = logging.getLogger(__name__)


class Translator:
    """A model that is ready to translate, or an ensemble of them. `zoo.load` makes one."""

    def __init__(
        self, model: Model | Sequence[Model], runtime: Runtime, lm: Model | None = None, lm_weight: float = 0.0
    ) -> None:
        models = [model] if isinstance(model, Model) else list(model)
        if any(each.language for each in models):
            raise ZooError("A language model cannot translate. Name a translation model.")
        self._runtime, self._tokenizer, self._lm_language = runtime, models[0].tokenizer, lm.language if lm else None
        self._large = any(is_large(each.network) for each in models)
        self._languages, self._routes = Languages(models), Routes(models, runtime, lm, lm_weight)
        self._warned = False

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source and target languages that the model was trained on."""
        return list(self._languages.pairs)

    @property
    def vocabulary(self) -> str:
        """A fingerprint of the model's pieces. Perplexities can be compared only where it is the same."""
        return self._tokenizer.fingerprint

    def reads(self, language: str) -> bool:
        """Whether `from_` may be this language: the model was trained to read it, or does not say what it reads."""
        return self._languages.reads(language)

    def translate(self, lines: Iterable[str], search: str = "beam", **arguments: Any) -> list[str]:
        """One translation for each line, in order. It takes the arguments of `stream`."""
        return [result.translation for result in self.stream(whole(lines), search, **arguments)]

    def stream(
        self,
        lines: Iterable[str | None],
        search: str = "beam",
        *,
        search_options: Mapping[str, Any] | None = None,
        from_: str | None = None,
        to: str | None = None,
        via: str | None = None,
        n_best: int = 1,
        batch_size: int | None = None,
        seed: int = 0,
        split: bool = True,
        max_length: int | None = None,
        first_line: int = 1,
        progress: Callable[[float], None] | None = None,
        review: Review | None = None,
        **choices: Any,
    ) -> Iterator[Translation]:
        """Each line's translation with its hypotheses and scores, reading only a few thousand lines ahead.

        Args:
            lines: the text. A None among them is no line: it asks for the results of the lines before it now.
            search: a search plugin's name.
            search_options: its options, such as `{"size": 4}`.
            from_: the source language, where the model knows several. Its rules find the sentences.
            to: the target language, where the model knows several: de, de-DE, deu or German.
            via: a language to translate into first. The segments are then those of the second translation.
            n_best: how many hypotheses to give for each sentence.
            batch_size: sentences translated together. It changes speed and memory, not results.
            seed: decides the draws of a sampling search, together with the line's number.
            split: translate a line sentence by sentence.
            max_length: the most tokens of a sentence's translation. By default it grows with the source.
            first_line: the number of the first of these lines, where they are a part of a longer text.
            progress: called after each batch with the number of lines that it amounts to.
            review: takes the results' warnings, which are otherwise logged. `zoo run` makes its summary with one.
            protect: keep placeholders, addresses, code and emoji as they are: True, False, or patterns to add.
            markup: "xml" or "html", to read each line as a fragment and keep its tags.
            glossary: a table or TBX file of terms that must be used, or a dict from source terms to target terms.
            align: give each segment its word alignment.
        """
        choices |= {"from_": from_, "to": to, "via": via, "seed": seed, "split": split, "max_length": max_length}
        numbers, texts = count(first_line), paused(lines)
        decoder, settings = (
            self._decoder(search, search_options, n_best, batch_size),
            self._settings(**choices),
        )
        numbered = (None if text is None else Line(next(numbers), text, settings) for text in texts)
        return (outcome.result for outcome in self._outcomes(numbered, decoder, progress, review))

    def translate_file(
        self,
        source: str | PathLike[str],
        target: str | PathLike[str],
        search: str = "beam",
        *,
        input_format: str | None = None,
        encoding: str = "utf-8",
        **arguments: Any,
    ) -> None:
        """Write the translation of a document, or of a folder of them, to `target`. A refused one leaves no output.

        The ending of a file's name tells its format, unless `input_format` does. The other arguments are `stream`'s.
        """
        checked = plan(expand(source), expand(target), input_format, encoding)
        checked.carry_out(lambda document: self.translate_document(document, search, **arguments))

    def translate_document(
        self, document: Document, search: str = "beam", *, review: Review | None = None, **arguments: Any
    ) -> bytes:
        """The bytes of a document's translation, in its own format. It takes the arguments of `stream`."""
        language = self._languages.direction(arguments.get("from_"), arguments.get("to")).target
        passages = partial(self.translate_passages, search=search, **arguments)
        return documents.translate(document, language, passages, review)

    def translate_passages(
        self,
        passages: Iterable[tuple[int, Passage]],
        search: str = "beam",
        *,
        search_options: Mapping[str, Any] | None = None,
        batch_size: int | None = None,
        progress: Callable[[float], None] | None = None,
        review: Review | None = None,
        **choices: Any,
    ) -> Iterator[Passage]:
        """The translation of each of a document's passages, which come after the numbers of their lines.

        It has the passage's own spans and marks, each in its new place. The other arguments are those of `stream`.
        """
        decoder, settings = self._decoder(search, search_options, 1, batch_size), self._settings(**choices)
        numbered = (Line(number, passage, settings) for number, passage in passages)
        return (outcome.passage for outcome in self._outcomes(numbered, decoder, progress, review))

    def perplexity(
        self, sources: Sequence[str], targets: Sequence[str], *, from_: str | None = None, to: str | None = None
    ) -> float:
        """exp of the mean negative log-likelihood of the targets' pieces, each sentence's end among them.

        A language model has no part in it, since fused scores are not probabilities.
        """
        sources, targets = list(whole(sources, "sources")), list(whole(targets, "targets"))
        if len(sources) != len(targets) or not sources:
            raise ZooError(f"Perplexity needs a target for each source, not {len(targets)} for {len(sources)}.")
        found, unknown = scoring.perplexity(self._routes.get(self._languages.direction(from_, to)), sources, targets)
        self._warned = self._warned or scoring.warn_of_unknown(unknown)
        return found

    def attention(
        self, source: str, translation: str, *, from_: str | None = None, to: str | None = None
    ) -> AttentionMap:
        """Where the model looks in a sentence as it writes this translation of it. Of an ensemble, its first."""
        source, translation = require_text(source, "The source"), require_text(translation, "The translation")
        return scoring.attention_map(self._routes.get(self._languages.direction(from_, to)), source, translation)

    def _decoder(self, search: str, options: Mapping[str, Any] | None, n_best: int, batch_size: int | None) -> Decoder:
        """The choices that all the lines of a batch share, checked."""
        return Decoder.of(self._runtime, search, options, n_best, batch_size, self._large)

    def _settings(
        self,
        *,
        from_: str | None = None,
        to: str | None = None,
        via: str | None = None,
        seed: int = 0,
        split: bool = True,
        max_length: int | None = None,
        protect: bool | str | Iterable[str] | Protection = True,
        markup: str | None = None,
        glossary: Given | None = None,
        align: bool = False,
    ) -> Settings:
        """The choices that travel with each line, checked."""
        direction = self._languages.direction(from_, to)
        if self._lm_language and direction.target and primary(self._lm_language) != primary(direction.target):
            raise ZooError(f"The language model knows '{self._lm_language}', not '{direction.target}'. Change --lm.")
        if markup is not None and (markup := str(markup).lower()) not in DIALECTS:
            raise ZooError(f"There is no markup '{markup}'. {suggest(markup, DIALECTS)}")
        for term in chain(*glossary.items()) if isinstance(glossary, Mapping) else ():
            require_text(term, "A term of the glossary")
        return Settings(
            direction,
            None if via is None else self._languages.pivot(via, direction),
            seed,
            split,
            require_max_length(max_length),
            Protection.of(protect),
            None if glossary is None else open_glossary(glossary, *direction),
            markup,
            align=align,
        )

    def _outcomes(
        self, lines: Iterable[Line | None], decoder: Decoder, progress: Progress | None, review: Review | None
    ) -> Iterator[Outcome]:
        """Put lines through the pipeline a window at a time. With no review, the certain warnings are logged."""
        judged = bool(review and review.keeps_rows)
        for window in windows(lines):
            with uncollected(window):
                outcomes = pipeline.translate(window, self._routes, decoder, progress or (lambda _: None), judged)
            for outcome in outcomes:
                if review:
                    review.add(outcome.result, outcome.confidence)
                for notice in () if review else outcome.result.warnings:
                    if notice.kind in CERTAIN:
                        log.warning(spoken(outcome.result.line, notice))
                yield outcome
