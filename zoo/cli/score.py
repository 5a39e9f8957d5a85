"""`zoo score`."""

import sys
from pathlib import Path

import click

from zoo.cli import flags
from zoo.cli.display import print_scores
from zoo.errors import ZooError
from zoo.metric import load_metrics
from zoo.text import normalize, read_lines


@click.command(cls=flags.PluginCommand, kinds=("metric",))
@click.option("--hyp", required=True, metavar="FILE", help="The translations, or - for standard input.")
@click.option("--ref", "refs", required=True, multiple=True, metavar="FILE", help="A reference translation. Repeats.")
@click.option("--lang", metavar="LANG", help="Their language. Korean, Japanese and Chinese need it for BLEU.")
@flags.metrics
@flags.as_json
@flags.encoding
def score(
    hyp: str,
    refs: tuple[str, ...],
    lang: str | None,
    metrics: tuple[str, ...],
    metric_options: dict[str, str],
    as_json: bool,
    encoding: str,
) -> None:
    """Score translations from any system against references, line by line."""
    judges = load_metrics(metrics, lang, metric_options)
    hypotheses, *references = (
        [normalize(line) for line in read_lines(sys.stdin.buffer if name == "-" else Path(name).expanduser(), encoding)]
        for name in (hyp, *refs)
    )
    for name, lines in zip(refs, references, strict=True):
        if len(lines) != len(hypotheses):
            raise ZooError(f"{hyp} has {len(hypotheses):,} lines and {name} has {len(lines):,}. They must line up.")
    if not hypotheses:
        raise ZooError(f"{hyp} has no lines to score.")
    print_scores({name: judge.score(hypotheses, references) for name, judge in judges.items()}, as_json)
