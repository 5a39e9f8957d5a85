"""Translating text with a model."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from zoo.architecture import Source
from zoo.errors import ZooError
from zoo.inference import batching, ensemble, preparation
from zoo.inference.decoding import LONGEST_OUTPUT, Decoder, Sentence, checked, numbered_windows, running
from zoo.language_model import chosen_log_probs
from zoo.models import own_pieces
from zoo.models.folder import Model
from zoo.results import AttentionMap, Candidate, Segment, Translation
from zoo.runtime import Runtime
from zoo.search.stepper import Rules
from zoo.text import segments
from zoo.text.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class Translator:
    """A model that is ready to translate, or an ensemble of them. `zoo.load` makes one."""

    def __init__(
        self, model: Model | Sequence[Model], runtime: Runtime, lm: Model | None = None, lm_weight: float = 0.0
    ) -> None:
        self._models = [model] if isinstance(model, Model) else list(model)
        if any(each.language for each in self._models):
            raise ZooError("A language model cannot translate. Name a translation model.")
        self._runtime, self._tokenizer = runtime, self._models[0].tokenizer
        self._networks = [preparation.prepare(each.network, runtime) for each in self._models]
        self._rules: dict[str | None, Rules] = {}
        self._sources, self._targets = languages(self._models)
        self._lm, self._lm_weight = lm, lm_weight
        if lm:
            preparation.prepare_lm(lm.network, runtime)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source and target languages that the model was trained on."""
        pairs = dict.fromkeys(pair for model in self._models for pair in model.pairs)
        if len(self._models) == 1:
            return list(pairs)
        return [pair for pair in pairs if pair[0] in (self._sources or ()) and pair[1] in (self._targets or ())]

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
        via: str | None = None,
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
            via: a language to translate into first. The segments are then those of the second translation.
            n_best: how many hypotheses to give for each sentence.
            batch_size: sentences translated together. It changes speed and memory, not results.
            seed: decides the draws of a sampling search, together with the line's number.
            split: translate a line sentence by sentence.
            max_length: the most tokens of a sentence's translation. By default it grows with the source.
            progress: called after each batch with the number of lines that it amounts to.
        """
        windows = numbered_windows(lines)
        request = Decoder.of(self._runtime, search, search_options, n_best, batch_size, seed, max_length)
        to = self._target_language(to)
        language = min(self._sources) if self._sources and len(self._sources) == 1 else None
        if self._lm and to and segments.primary(self._lm.language) != segments.primary(to):
            raise ZooError(f"The language model knows '{self._lm.language}', not '{to}'. Change --lm.")
        via = None if via is None else self._pivot(via, to)

        def advance(lines: float) -> None:
            if progress:
                progress(lines / 2 if via else lines)

        def results() -> Iterator[Translation]:
            for first, window in windows:
                translate = partial(self._translate, first=first, split=split, progress=advance)
                texts = window
                if via:
                    halfway = translate(window, replace(request, n_best=1), language, via, fused=False)
                    texts = [result.translation for result in halfway]
                for line, result in zip(window, translate(texts, request, via or language, to), strict=True):
                    yield replace(result, source=line) if via else result

        return results()

    def perplexity(self, sources: Sequence[str], targets: Sequence[str], *, to: str | None = None) -> float:
        """exp of the mean negative log-likelihood of the targets' pieces, each sentence's end among them.

        A language model has no part in it, since fused scores are not probabilities.
        """
        if len(sources) != len(targets) or not sources:
            raise ZooError(f"Perplexity needs a target for each source, not {len(targets)} for {len(sources)}.")
        to = self._target_language(to)
        source_ids, target_ids = self._encode_pairs(sources, targets, to)
        members, total = self._members(to), 0.0
        with running(self._runtime):
            for batch in batching.by_length([max(map(len, p)) for p in zip(source_ids, target_ids, strict=True)], 32):
                inputs, target, padding = self._forcing([target_ids[index] for index in batch])
                source = self._source([source_ids[index] for index in batch], to)
                found = [chosen_log_probs(net.generator, net(read(source), inputs), target) for net, read in members]
                total -= float(ensemble.mean_probability(found).masked_fill(padding, 0).sum())
        return math.exp(min(total / sum(map(len, target_ids)), 700))

    def attention(self, source: str, translation: str, *, to: str | None = None) -> AttentionMap:
        """Where the model looks in a sentence as it writes this translation of it. Of an ensemble, its first."""
        to = self._target_language(to)
        [source_ids], [target_ids] = self._encode_pairs([source], [translation], to)
        with running(self._runtime):
            inputs = self._forcing([target_ids])[0]
            weights = self._networks[0].attention_weights(self._source([source_ids], to), inputs)
        if weights is None:
            raise ZooError("This model has no attention.")
        read, written = self._tokenizer.source_pieces, self._tokenizer.pieces
        tags = {n: f"<2{code}>" for code, n in self._tokenizer.config.tags.items() if read[n].startswith("<tag")}
        shown = [tags.get(n, read[n]) for n in source_ids]
        return AttentionMap(shown, [written[n] for n in target_ids], weights[0].tolist())

    def _translate(
        self,
        lines: list[str],
        request: Decoder,
        language: str | None,
        to: str | None,
        *,
        first: int,
        split: bool,
        progress: Callable[[float], None],
        fused: bool = True,
    ) -> Iterator[Translation]:
        network, config = ensemble.averaged(self._members(to)), self._tokenizer.config
        if fused and self._lm and self._lm_weight:
            network = ensemble.Fusion(network, self._lm.network, self._lm_weight, config.start, config.unknown)
        texts = []
        for number, line in enumerate(lines, first):
            if line := checked(line, number):
                texts += [(number, text) for text in (segments.sentences(line, language) if split else [line])]
        sentences = self._sentences(texts, to, request.max_length, network.max_length)
        size = batching.shared_size(request.batch_size, len(sentences), self._runtime)
        batches = batching.by_length([len(sentence.tokens) for sentence in sentences], size)
        source, share = partial(self._source, to=to), len(lines) / max(len(sentences), 1)
        rules = self._rules_for(to)
        found = request.run(network, rules, source, sentences, batches, lambda done: progress(done * share))

        by_line: list[list[Segment]] = [[] for _ in lines]
        for index, sentence in enumerate(sentences):
            if len(found[index][0].tokens) + 1 >= sentence.limit:
                log.warning(f"Line {sentence.line}: the translation hit its limit of {sentence.limit} tokens.")
            # Bytes can spell white space that no rule foresaw. A replacement character keeps the line from going blank.
            candidates = [Candidate(self._tokenizer.decode(h.tokens) or "\ufffd", h.score) for h in found[index]]
            by_line[sentence.line - first].append(Segment(sentence.text, candidates))
        for number, (line, parts) in enumerate(zip(lines, by_line, strict=True), first):
            yield Translation(number, line, segments.join((p.hypotheses[0].text for p in parts), to), parts)

    def _rules_for(self, to: str | None) -> Rules:
        """An ensemble may write whatever one of its members may."""
        if to not in self._rules:
            foreign = [own_pieces.foreign(model.own_pieces, self._tokenizer, to) for model in self._models]
            self._rules[to] = Rules.of(self._tokenizer, self._runtime.device, set.intersection(*foreign))
        return self._rules[to]

    def _sentences(
        self, texts: list[tuple[int, str]], to: str | None, wanted: int | None, most: int | None
    ) -> list[Sentence]:
        """Each text in parts that the models can read. `wanted` is the user's limit, and `most` the network's."""
        encode = partial(self._tokenizer.encode_source, to=to)
        opening = len(_opening(self._tokenizer, to))  # A tag or a prefix says nothing of the translation's length.
        longest = opening + min(model.max_length - len(_opening(model.tokenizer, to)) for model in self._models)
        ratio = max(model.length_ratio for model in self._models)
        sentences: list[Sentence] = []
        place = 0
        for (number, text), tokens in zip(texts, encode([text for _, text in texts]), strict=True):
            parts = [(text, tokens)]
            if len(tokens) > longest:
                cut = segments.parts(text, lambda part: len(encode([part])[0]) <= longest)
                parts = list(zip(cut, encode(cut), strict=True))
            for part, ids in parts:
                place = place + 1 if sentences and sentences[-1].line == number else 0
                limit = wanted or int(ratio * (len(ids) - opening)) + 10
                sentences.append(Sentence(number, part, ids, min(limit, most or limit), place))
        return sentences

    def _members(self, to: str | None) -> list[ensemble.Member]:
        """Sources are made for the first model. Each of the others swaps in its own tag or prefix."""
        skipped = len(_opening(self._tokenizer, to))

        def retagged(opening: list[int], tokenizer: Tokenizer, source: Source) -> Source:
            own = source.tokens.new_tensor(opening).expand(len(source.tokens), -1)
            tokens = torch.cat([own, source.tokens[:, skipped:]], 1)
            return _tagged(tokens, torch.cat([own < 0, source.padding[:, skipped:]], 1), tokenizer, to)

        readers = [partial(retagged, _opening(each.tokenizer, to), each.tokenizer) for each in self._models[1:]]
        return [ensemble.Member(self._networks[0]), *map(ensemble.Member, self._networks[1:], readers)]

    def _pivot(self, via: str, to: str | None) -> str:
        both = sorted((self._sources or self._targets or set()) & (self._targets or set()) - {to})
        for language in both:
            if language.lower() == via.lower():
                return language
        mend = f"Give one of: {', '.join(both)}." if both else "This model has none, so leave it out."
        raise ZooError(f"--via needs a language, other than the target, that the model reads and writes. {mend}")

    def _target_language(self, to: str | None) -> str | None:
        known = sorted(self._targets or ())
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
        skipped = len(_opening(self._tokenizer, to))
        longer = max(len(_opening(model.tokenizer, to)) for model in self._models) - skipped
        most = min(network.max_length or LONGEST_OUTPUT for network in self._networks) - longer
        for number, pair in enumerate(zip(source_ids, target_ids, strict=True), 1):
            if (length := max(map(len, pair))) > most:
                raise ZooError(f"Pair {number} has {length} tokens, and this model can score at most {most}. Split it.")
        return source_ids, target_ids

    def _source(self, rows: list[list[int]], to: str | None) -> Source:
        return _tagged(*batching.pad(rows, self._tokenizer.config.pad, self._runtime.device), self._tokenizer, to)

    def _forcing(self, rows: list[list[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """What the decoder is fed, what it should answer, and where that is padding."""
        config = self._tokenizer.config
        tokens, padding = batching.pad([[config.start, *row] for row in rows], config.pad, self._runtime.device)
        return tokens[:, :-1], tokens[:, 1:], padding[:, 1:]


def languages(models: Sequence[Model]) -> tuple[set[str] | None, set[str] | None]:
    """The source languages and the target languages that all of the models know, or None where none of them says."""
    sources, targets = [], []
    for model in models:
        config = model.tokenizer.config
        sources.append({source for source, _ in model.pairs})
        targets.append({*config.tags, *config.prefixes} or {target for _, target in model.pairs})
    read, written = (set.intersection(*filter(None, side)) if any(side) else None for side in (sources, targets))
    return read, written


def _opening(tokenizer: Tokenizer, to: str | None) -> list[int]:
    return tokenizer.encode_source([""], to)[0][:-1]


def _tagged(tokens: Tensor, padding: Tensor, tokenizer: Tokenizer, to: str | None) -> Source:
    config = tokenizer.config
    return Source(tokens, padding, tokens[:, 0] if to in config.tags and config.tags_reach_decoder else None)
