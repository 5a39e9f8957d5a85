"""`Translator`, the router's public face: it turns a caller's keywords into options, and those into a route."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

from zoo.documents.plan import plan
from zoo.errors import ZooError, named
from zoo.files import expand
from zoo.progress import Progress
from zoo.results import AttentionMap, Translation
from zoo.text.validation import require_text, whole
from zoo.translation import document_routes, documents, streaming
from zoo.translation.options import TranslateOptions
from zoo.translation.review import Review
from zoo.translation.router import Leg, Router


class Translator:
    """A model that is ready to translate, or an ensemble of them. `zoo.load` makes one.

    The `options` of its methods are named after the flags of `zoo run`, with `from_` for --from. They are the fields
    of `TranslateOptions`, such as `to="de"`, `search_options={"size": 4}` or `glossary={"dog": "Hund"}`.
    """

    def __init__(self, router: Router) -> None:
        self.router = router

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source and target languages that the model was trained on. Empty if it does not say, as `auto`."""
        return list(self.router.languages.pairs)

    @property
    def vocabulary(self) -> str:
        """A fingerprint of the model's pieces. Perplexities can be compared only where it is the same."""
        return self.router.usual.vocabulary

    def reads(self, language: str) -> bool:
        """Whether `from_` may be this language: the model was trained to read it, or does not say what it reads."""
        return self.router.languages.reads(language)

    def translate(self, lines: Iterable[str], search: str = "beam", **options: Any) -> list[str]:
        """One translation for each line, in order. It takes the arguments of `stream`."""
        return [result.translation for result in self.stream(whole(lines), search, **options)]

    def stream(
        self,
        lines: Iterable[str | None],
        search: str = "beam",
        *,
        first_line: int = 1,
        progress: Progress | None = None,
        review: Review | None = None,
        **options: Any,
    ) -> Iterator[Translation]:
        """Each line's translation with its hypotheses and scores, reading only a few thousand lines ahead.

        Args:
            lines: the text. A None among them is no line: it asks for the results of the lines before it now.
            first_line: the number of the first of these lines, where they are a part of a longer text.
            progress: receives how many lines the last batch completed, which may be a fraction.
            review: takes the results' warnings, which are otherwise logged.
        """
        checked, lines = TranslateOptions(search=search, **options), whole(lines, pauses=True)
        sample, texts = streaming.sampled(lines, checked) if self.router.detects(checked) else ("", lines)
        return streaming.translate(self.router.route(checked, sample=sample), texts, first_line, progress, review)

    def translate_file(
        self,
        source: str | PathLike[str],
        target: str | PathLike[str],
        search: str = "beam",
        *,
        input_format: str | None = None,
        encoding: str = "utf-8",
        overwrite: bool = False,
        exclude: str | Sequence[str] = (),
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        """Write the translation of a document, or of a folder of them, to `target`. A refused one leaves no output.

        The ending of a file's name tells its format, unless `input_format` does. A summary of the warnings is logged.
        A file that is not our own unedited output is replaced only with `overwrite`. `exclude` has patterns, as in
        .gitignore, for the files of a folder to leave out.
        """
        checked, review = TranslateOptions(search=search, **options), Review()
        patterns = [exclude] if isinstance(exclude, str) else list(exclude)
        files = plan(
            expand(source),
            expand(target),
            input_format,
            encoding,
            overwrite=overwrite,
            exclude=patterns,
            glossaries=checked.paths,
        )
        documents.translate_all(*document_routes.find(files, self.router, checked), review, progress)
        review.report()

    def perplexity(
        self, sources: Sequence[str], targets: Sequence[str], *, from_: str | None = None, to: str | None = None
    ) -> float:
        """exp of the mean negative log-likelihood of the targets' pieces, each sentence's end among them.

        A language model has no part in it, since fused scores are not probabilities.
        """
        sources, targets = list(whole(sources, "sources")), list(whole(targets, "targets"))
        if len(sources) != len(targets) or not sources:
            raise ZooError(f"Perplexity needs a target for each source, not {len(targets)} for {len(sources)}.")
        model, direction = self._leg(from_, to, streaming.spread(sources))
        return model.loss(direction, sources, targets).perplexity

    def attention(
        self, source: str, translation: str, *, from_: str | None = None, to: str | None = None
    ) -> AttentionMap:
        """Where the model looks in a sentence as it writes this translation of it. Of an ensemble, its first."""
        source, translation = require_text(source, "The source"), require_text(translation, "The translation")
        model, direction = self._leg(from_, to, source)
        return model.attention(direction, source, translation)

    def _leg(self, from_: str | None, to: str | None, sample: str) -> Leg:
        """The one model between two languages."""
        if not self.router.detects(options := TranslateOptions(from_=from_, to=to)):
            legs = self.router.legs(None, from_, to)
        else:
            legs = list(self.router.route(options, sample=sample).legs)
        if len(legs) > 1:
            raise ZooError(f"These languages take two models, through English. Name one with {named('model')}.")
        return legs[0]
