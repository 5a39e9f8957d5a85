"""`zoo eval`."""

from typing import Any

import click

import zoo
from zoo.cli import flags
from zoo.cli.display import line_progress, print_scores
from zoo.errors import ZooError
from zoo.metric import Score, load_metrics


@click.command("eval", cls=flags.PluginCommand, kinds=("search", "metric"))
@flags.translating
@click.option("--data", required=True, metavar="D", help="multi30k:val, multi30k:test, a prefix or a table.")
@click.option("--pair", metavar="en-de", help="Source and target language.  [default: the model's, if it has one]")
@flags.metrics
@flags.as_json
@flags.columns
@flags.encoding
@flags.runtime
def evaluate(
    model: str,
    data: str,
    pair: str | None,
    metrics: tuple[str, ...],
    metric_options: dict[str, str],
    as_json: bool,
    columns: str | None,
    encoding: str,
    device: str,
    kernels: str,
    precision: str,
    **request: Any,
) -> None:
    """Translate a test set, each line whole, and print the model's perplexity and the metrics."""
    from zoo.corpora import Pair, open_corpus, parse_pair

    corpus = open_corpus(data, encoding=encoding, columns=columns)
    translator = zoo.load(model, device=device, kernels=kernels, precision=precision)
    if pair is None and len(translator.pairs) != 1:
        raise ZooError("Name the languages with --pair, as in --pair en-de.")
    languages = parse_pair(pair) if pair else Pair(*translator.pairs[0])
    judges = load_metrics(metrics, languages.target, metric_options)
    rows = list(corpus.read(languages))
    if not rows:
        raise ZooError(f"{data} has no lines to score.")
    sources, references = [source for source, _ in rows], [reference for _, reference in rows]

    perplexity = translator.perplexity(sources, references, to=languages.target)
    with line_progress(len(rows)) as progress:
        hypotheses = translator.translate(sources, to=languages.target, split=False, progress=progress, **request)
    scores = {"perplexity": Score(perplexity, f"per:piece|end:counted|vocab:{translator.vocabulary}")}
    print_scores(scores | {name: judge.score(hypotheses, [references]) for name, judge in judges.items()}, as_json)
