"""`zoo score`."""

import logging
import re

import click

from zoo.cli import flags, streams
from zoo.cli.display import print_scores
from zoo.comparison.scoring import load_metrics
from zoo.errors import ZooError
from zoo.text.lines import normalize, read_lines

log = logging.getLogger(__name__)

_KANA_HAN_HANGUL = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]")


@click.command(cls=flags.PluginCommand, kinds=("metric",))
@click.option("--hyp", required=True, metavar="FILE", help="The translations, or - for standard input.")
@click.option("--ref", "refs", required=True, multiple=True, metavar="FILE", help="A reference translation. Repeats.")
@click.option("--lang", metavar="LANG", help="Their language, which chooses the tokenizer and METEOR's stemmer.")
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
        [normalize(line) for line in read_lines(streams.named_file(name) or streams.standard_input(), encoding)]
        for name in (hyp, *refs)
    )
    for name, lines in zip(refs, references, strict=True):
        if len(lines) != len(hypotheses):
            raise ZooError(f"{hyp} has {len(hypotheses):,} lines and {name} has {len(lines):,}. They must line up.")
    if not hypotheses:
        raise ZooError(f"{hyp} has no lines to score.")
    sample = "".join(references[0][:100])
    if not lang and "tokenize" not in metric_options and len(_KANA_HAN_HANGUL.findall(sample)) > len(sample) / 3:
        log.warning("Spaces do not part the words of this text. To count words rightly, give --lang ko, ja or zh.")
    print_scores({name: judge.score(hypotheses, references) for name, judge in judges.items()}, as_json)
