"""Translating text with a model."""

import hashlib
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

import zoo_kernels
from zoo import batching, inference, registry, segments
from zoo.architecture import Source
from zoo.errors import ZooError
from zoo.folder import Model
from zoo.models import open_model
from zoo.results import AttentionMap, Candidate, Segment, Translation
from zoo.runtime import Runtime
from zoo.search import Hypothesis, Search
from zoo.stepper import Rules, Stepper
from zoo.text import MAX_LINE, normalize
from zoo.windows import windows

log = logging.getLogger(__name__)

LONGEST_OUTPUT = 4096


def load(
    model: str | os.PathLike[str] = "transformer",
    *,
    device: str = "auto",
    kernels: str = "auto",
    precision: str = "auto",
) -> "Translator":
    """Load a pretrained model by name, a model folder, or a Hugging Face model by its id."""
    runtime = Runtime.choose(device, kernels, precision)
    return Translator(open_model(model), runtime)


@dataclass(frozen=True)
class _Request:
    search: Search
    to: str | None
    n_best: int
    batch_size: int
    seed: int
    split: bool
    max_length: int | None


@dataclass(frozen=True)
class _Sentence:
    line: int
    text: str
    tokens: list[int]
    limit: int
    seed: int


class Translator:
    """A model that is ready to translate. `zoo.load` makes one."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._model, self._runtime, self._tokenizer = model, runtime, model.tokenizer
        self._network = inference.prepare(model.network, runtime)
        self._rules = Rules.of(model.tokenizer, runtime.device)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source and target languages that the model was trained on."""
        return list(self._model.pairs)

    @property
    def vocabulary(self) -> str:
        """A fingerprint of the model's pieces. Perplexities can be compared only where it is the same."""
        return self._tokenizer.fingerprint

    def translate(self, lines: Iterable[str], search: str = "beam", **arguments: Any) -> list[str]:
        """One translation for each line, in order. It takes the arguments of `stream`."""
        return [result.translation for result in self.stream(lines, search, **arguments)]

    def stream(
        self,
        lines: Iterable[str | None],
        search: str = "beam",
        *,
        search_options: Mapping[str, Any] | None = None,
        to: str | None = None,
        n_best: int = 1,
        batch_size: int | None = None,
        seed: int = 0,
        split: bool = True,
        max_length: int | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Iterator[Translation]:
        """Each line's translation with its hypotheses and scores, reading only a few thousand lines ahead.

        Args:
            lines: the text. A None among them is no line: it asks for the results of the lines before it now.
            search: a search plugin's name.
            search_options: its options, such as `{"size": 4}`.
            to: the target language, where the model knows several.
            n_best: how many hypotheses to give for each sentence.
            batch_size: sentences translated together. It changes speed and memory, not results.
            seed: decides the draws of a sampling search, together with the line's number.
            split: translate a line sentence by sentence.
            max_length: the most tokens of a sentence's translation. By default it grows with the source.
            progress: called after each batch with the number of lines that it amounts to.
        """
        if isinstance(lines, str):
            raise ZooError("Give a list of lines, not one string: translate([text]).")
        for name, value, least in (("n-best", n_best, 1), ("batch-size", batch_size, 1), ("max-length", max_length, 2)):
            if value is not None and not least <= value <= LONGEST_OUTPUT:
                raise ZooError(f"--{name} must be from {least} to {LONGEST_OUTPUT}, not {value}.")
        plugin = registry.find("search", search)
        searcher = plugin.load()(plugin.options(search_options))
        batch_size = batch_size or (64 if self._runtime.device.type == "cpu" else 256)
        request = _Request(searcher, self._target_language(to), n_best, batch_size, seed, split, max_length)

        def results() -> Iterator[Translation]:
            first = 1
            for window in windows(lines):
                yield from self._translate(window, first, request, progress)
                first += len(window)

        return results()

    def perplexity(self, sources: Sequence[str], targets: Sequence[str], *, to: str | None = None) -> float:
        """exp of the mean negative log-likelihood of the targets' pieces, each sentence's end among them."""
        if len(sources) != len(targets) or not sources:
            raise ZooError(f"Perplexity needs a target for each source, not {len(targets)} for {len(sources)}.")
        to = self._target_language(to)
        source_ids, target_ids = self._encode_pairs(sources, targets, to)
        total = 0.0
        with self._running():
            for batch in batching.by_length([max(map(len, p)) for p in zip(source_ids, target_ids, strict=True)], 32):
                inputs, target, padding = self._forcing([target_ids[index] for index in batch])
                features = self._network(self._source([source_ids[index] for index in batch], to), inputs)
                total += float(self._network.generator.loss(features, target.masked_fill(padding, -1))[1])
        return math.exp(min(total / sum(map(len, target_ids)), 700))

    def attention(self, source: str, translation: str, *, to: str | None = None) -> AttentionMap:
        """Where the model looks in a sentence as it writes this translation of it."""
        to = self._target_language(to)
        [source_ids], [target_ids] = self._encode_pairs([source], [translation], to)
        with self._running():
            weights = self._network.attention_weights(self._source([source_ids], to), self._forcing([target_ids])[0])
        if weights is None:
            raise ZooError("This model has no attention.")
        read, written = self._tokenizer.source_pieces, self._tokenizer.pieces
        return AttentionMap([read[n] for n in source_ids], [written[n] for n in target_ids], weights[0].tolist())

    def _translate(
        self, lines: list[str], first: int, request: _Request, progress: Callable[[float], None] | None
    ) -> Iterator[Translation]:
        sentences = self._sentences(lines, first, request)
        batches = batching.by_length([len(sentence.tokens) for sentence in sentences], request.batch_size)
        found: dict[int, list[Hypothesis]] = {}
        for results in batching.run(partial(self._search, sentences, request), batches, self._runtime):
            found |= results
            if progress:
                progress(len(results) * len(lines) / len(sentences))

        by_line: list[list[Segment]] = [[] for _ in lines]
        for index, sentence in enumerate(sentences):
            if not found[index]:
                raise ZooError(f"The search found nothing for line {sentence.line}. Try --precision float32.")
            if len(found[index][0].tokens) + 1 >= sentence.limit:
                log.warning(f"Line {sentence.line}: the translation hit its limit of {sentence.limit} tokens.")
            # Bytes can spell white space that no rule foresaw. A replacement character keeps the line from going blank.
            candidates = [Candidate(self._tokenizer.decode(h.tokens) or "\ufffd", h.score) for h in found[index]]
            by_line[sentence.line - first].append(Segment(sentence.text, candidates))
        for number, (line, parts) in enumerate(zip(lines, by_line, strict=True), first):
            yield Translation(number, line, segments.join((p.hypotheses[0].text for p in parts), request.to), parts)

    def _sentences(self, lines: list[str], first: int, request: _Request) -> list[_Sentence]:
        model, languages = self._model, {source for source, _ in self._model.pairs}
        language = languages.pop() if len(languages) == 1 else None
        texts = []
        for number, line in enumerate(lines, first):
            if len(line) > MAX_LINE:
                raise ZooError(f"Line {number} is longer than {MAX_LINE:,} characters. Put each paragraph on its own.")
            if line := normalize(line):
                texts += [(number, text) for text in (segments.sentences(line, language) if request.split else [line])]

        encode = partial(self._tokenizer.encode_source, to=request.to)
        opening = len(encode([""])[0]) - 1  # A tag or a prefix says nothing of the translation's length.
        sentences: list[_Sentence] = []
        place = 0
        for (number, text), tokens in zip(texts, encode([text for _, text in texts]), strict=True):
            parts = [(text, tokens)]
            if len(tokens) > model.max_length:
                cut = segments.parts(text, lambda part: len(encode([part])[0]) <= model.max_length)
                parts = list(zip(cut, encode(cut), strict=True))
            for part, ids in parts:
                place = place + 1 if sentences and sentences[-1].line == number else 0
                limit = request.max_length or int(model.length_ratio * (len(ids) - opening)) + 10
                limit = min(limit, self._network.max_length or limit)
                digest = hashlib.blake2b(f"{request.seed} {number} {place}".encode(), digest_size=8).digest()
                sentences.append(_Sentence(number, part, ids, limit, int.from_bytes(digest, signed=True)))
        return sentences

    def _search(self, sentences: list[_Sentence], request: _Request, batch: list[int]) -> dict[int, list[Hypothesis]]:
        chosen = [sentences[index] for index in batch]
        limits, seeds = [sentence.limit for sentence in chosen], [sentence.seed for sentence in chosen]
        with self._running():
            source = self._source([sentence.tokens for sentence in chosen], request.to)
            stepper = Stepper(self._network, source, self._rules, limits, seeds, request.n_best)
            return dict(zip(batch, request.search.run(stepper), strict=True))

    @contextmanager
    def _running(self) -> Iterator[None]:
        device = self._runtime.device
        current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
        try:
            with torch.inference_mode(), zoo_kernels.use(self._runtime.kernels), current:
                yield
        except torch.OutOfMemoryError as error:
            raise ZooError(f"The device {device} ran out of memory. Lower --batch-size.") from error

    def _target_language(self, to: str | None) -> str | None:
        config = self._tokenizer.config
        known = sorted({*config.tags, *config.prefixes} or {target for _, target in self._model.pairs})
        if to is None and len(known) > 1:
            raise ZooError(f"This model translates into several languages. Give --to one of: {', '.join(known)}.")
        if to is None or not known:
            return known[0] if known else to
        for language in known:
            if language.lower() == to.lower():
                return language
        raise ZooError(f"This model does not translate into '{to}'. It knows: {', '.join(known)}.")

    def _encode_pairs(
        self, sources: Sequence[str], targets: Sequence[str], to: str | None
    ) -> tuple[list[list[int]], list[list[int]]]:
        source_ids, target_ids = self._tokenizer.encode_source(sources, to), self._tokenizer.encode_target(targets)
        most = self._network.max_length or LONGEST_OUTPUT
        for number, pair in enumerate(zip(source_ids, target_ids, strict=True), 1):
            if (length := max(map(len, pair))) > most:
                raise ZooError(f"Pair {number} has {length} tokens, and this model can score at most {most}. Split it.")
        return source_ids, target_ids

    def _source(self, rows: list[list[int]], to: str | None) -> Source:
        config = self._tokenizer.config
        tokens, padding = batching.pad(rows, config.pad, self._runtime.device)
        return Source(tokens, padding, tokens[:, 0] if to in config.tags and config.tags_reach_decoder else None)

    def _forcing(self, rows: list[list[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """What the decoder is fed, what it should answer, and where that is padding."""
        config = self._tokenizer.config
        tokens, padding = batching.pad([[config.start, *row] for row in rows], config.pad, self._runtime.device)
        return tokens[:, :-1], tokens[:, 1:], padding[:, 1:]
