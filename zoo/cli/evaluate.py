"""`zoo eval`."""

from dataclasses import replace
from typing import Any

import click

from zoo.cli import flags
from zoo.cli.score import print_scores
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError
from zoo.evaluation.metrics import load_metrics
from zoo.metric import Score, corpus_score
from zoo.progress import show_progress
from zoo.translation.options import TranslateOptions

_TRANSLATING = ("search", "batch_size", "seed", "max_length", "via", "memory")


@click.command("eval", cls=flags.PluginCommand, kinds=("search", "metric"))
@click.option(
    "--data", required=True, metavar="D", help="multi30k:val, multi30k:test, a prefix, a table or a text file."
)
@click.option("--pair", metavar="en-de", help="Source and target language.  [default: the model's, if it has one]")
@click.option("--lang", metavar="LANG", help="For a language model, in place of --pair.  [default: the model's]")
@click.option("--ref", "refs", multiple=True, metavar="FILE", help="A further reference for the metrics. Repeats.")
@flags.metrics
@flags.as_json
@flags.columns
@flags.encoding
@flags.of(TranslateOptions, *_TRANSLATING)
@flags.of(LoadOptions)
def evaluate(
    data: str,
    pair: str | None,
    lang: str | None,
    refs: tuple[str, ...],
    metrics: tuple[str, ...],
    metric_options: dict[str, str],
    as_json: bool,
    columns: str | None,
    encoding: str,
    **given: Any,
) -> None:
    """Translate a test set, each line whole, and print the model's perplexity and the metrics.

    A language model gets its perplexity alone, per piece and per word.
    """
    from zoo.comparison.systems import scored_route, signature_of, warn_of_source
    from zoo.corpora import open_corpus
    from zoo.corpora.monolingual import parse_language, read_text
    from zoo.evaluation.files import File
    from zoo.evaluation.texts import Texts
    from zoo.loading import Predictor, load_any
    from zoo.text.languages import same, sentence_gap
    from zoo.translation import streaming

    options, loading = flags.take_with_memory(given, columns, encoding), LoadOptions.take(given)
    translator = load_any(loading, lazy=True)
    if isinstance(translator, Predictor):
        flags.refuse_given(
            ["pair", "refs", "metrics", "metric_options", "search_options", *_TRANSLATING],
            "A language model translates nothing",
        )
        text = read_text(data, parse_language(lang or translator.language), encoding=encoding, columns=columns)
        measured = translator.perplexity(text)
        rest = f"end:counted|unknown:{measured.unknown}"
        per_piece = Score(measured.per_piece, f"per:piece|{rest}|vocab:{translator.vocabulary}")
        per_word = Score(measured.per_word, f"per:word|{rest}")
        print_scores({"perplexity": per_piece, "word-perplexity": per_word}, as_json)
        return
    flags.refuse_given(["lang"], "A translation model takes --pair")
    corpus = open_corpus(data, encoding=encoding, columns=columns)
    languages = flags.pair_of(pair, [translator.pairs])
    judges = load_metrics(metrics, languages.target, metric_options)
    texts = Texts.of_corpus(corpus, languages, [File(name, encoding) for name in refs])
    sources, references = texts.sources, texts.first_references

    if options.via and same(languages.source, options.via):
        raise ZooError(f"--via {options.via} is the source language. Name a third one, or leave it out.")
    route = scored_route(translator, languages, options, " with ".join(map(str, loading.models)))
    model, via = route.model, route.pivot.direction.target if route.pivot else None
    loss = None if via else model.loss(route.direction, sources, references)  # What it refuses shows at once.
    with show_progress(len(lines := texts.spaced_sources)) as progress:
        results = texts.pick(list(streaming.translate(route, lines, progress=progress)))
    if not loss:  # The references are judged as translations of what the first step wrote, with no memory.
        stepped = texts.pick([*streaming.translate(replace(route, memory=None), lines)]) if route.memory else results
        pivots = [sentence_gap(via).join(part.source for part in result.segments) for result in stepped]
        loss = model.loss(route.engine.direction, pivots, references)
    warn_of_source(translator, languages, model.name)
    hypotheses = [result.translation for result in results]
    scores = {"perplexity": Score(loss.perplexity, signature_of(model) + f"|via:{options.via or via}" * bool(via))}
    scores |= {name: corpus_score(metric, hypotheses, texts.references, sources) for name, metric in judges.items()}
    print_scores(scores, as_json)
