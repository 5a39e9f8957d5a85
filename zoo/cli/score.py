"""`zoo score`."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import click

from zoo.cli import flags, streams
from zoo.corpora import Pair
from zoo.errors import ZooError
from zoo.evaluation.files import File, Text
from zoo.evaluation.metrics import load_metrics
from zoo.evaluation.texts import Texts, line_up, references_in, require_segments
from zoo.metric import Score, corpus_score
from zoo.text import languages
from zoo.text.units import UNSPACED_OR_HANGUL

log = logging.getLogger(__name__)


@click.command(cls=flags.PluginCommand, kinds=("metric",))
@click.option("--hyp", required=True, metavar="FILE", help="The translations, or - for standard input.")
@click.option("--ref", "refs", multiple=True, metavar="FILE", help="A reference translation. Repeats.")
@click.option("--src", metavar="FILE", help="The text that was translated, for a metric that needs it.")
@click.option("--lang", metavar="LANG", help="The translations' language, which chooses the tokenizer and the stemmer.")
@flags.metrics
@flags.as_json
@flags.encoding
def score(
    hyp: str,
    refs: tuple[str, ...],
    src: str | None,
    lang: str | None,
    metrics: tuple[str, ...],
    metric_options: dict[str, str],
    as_json: bool,
    encoding: str,
) -> None:
    """Score translations from any system against references, line by line. WMT's SGML and XML are read too."""

    languages.require_one(lang or "", "lang")
    loaded = load_metrics(metrics, lang, metric_options)
    if [hyp, *refs, src].count("-") > 1:
        raise ZooError("Standard input can stand for only one file. Name the others.")
    files = {
        name: File(name, encoding, piped=streams.standard_input() if name == "-" else None)
        for name in dict.fromkeys(filter(None, (hyp, *refs, src)))
    }
    whole_sets = (file for file in files.values() if file.holds("src") and file.holds("ref"))  # WMT's XML.
    origin = files[src] if src else next(whole_sets, None)
    for name, metric in loaded.items():
        if metric.needs_source and not origin:
            raise ZooError(f"{name} needs the text that was translated. Give it with --src FILE.")
        if metric.needs_reference and not refs:
            raise ZooError(f"{name} needs a reference translation. Give one with --ref FILE.")
    system, *others = files[hyp].texts("hyp")
    if others:
        names = ", ".join(repr(text.author) for text in (system, *others[:2])) + ", …" * bool(others[2:])
        raise ZooError(f"{hyp} holds {1 + len(others)} translations ({names}). `zoo compare --hyp` scores them all.")
    given = list(references_in(files[name] for name in refs))

    sources = None
    if origin:
        texts = Texts.of(Pair("", lang or ""), origin.texts("src")[0], given)
        hypotheses, references, sources = texts.beside(system), texts.references, texts.sources
    else:
        hypotheses, references = _without_source(system, given)
    if "tokenize" not in metric_options and any(metric.needs_reference for metric in loaded.values()):
        _warn_of_unspaced_text(references[0], lang)
    scores = {name: corpus_score(metric, hypotheses, references, sources) for name, metric in loaded.items()}
    print_scores(scores, as_json)


def print_scores(scores: Mapping[str, Score], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({name: asdict(score) for name, score in scores.items()}, indent=2, ensure_ascii=False))
        return
    width = max(map(len, scores))
    for name, score in scores.items():
        click.echo(f"{name:<{width}}  {score.score:>7.2f}  {score.signature}")


def _without_source(system: Text, given: Sequence[Text]) -> tuple[list[str], list[list[str]]]:
    """The hypotheses and the references, lined up.

    A line with no reference stays, as in sacrebleu: only the source could tell whether the system made it up.
    """

    frame = max(given or [system], key=lambda text: len(text.lines))
    if not frame.extent:
        raise ZooError(f"{frame.name} has no lines to score.")
    require_segments(system, frame.ids, frame.name)
    hypotheses, *references = (line_up(text, frame) for text in (system, *given))
    rows = enumerate(zip(hypotheses, *references, strict=True), 1)
    if given and (bare := [number for number, (line, *refs) in rows if line and not any(refs)]):
        log.warning(
            f"{len(bare):,} of the lines of {system.name} have no reference, first line {bare[0]}, and count as wrong. "
            "To leave out rows with only one side, give --src."
        )
    return hypotheses, references


def _warn_of_unspaced_text(lines: Sequence[str], lang: str | None) -> None:
    """Warn if the text's script needs a tokenizer that `--lang` does not bring."""

    sample = "".join(lines[:100])
    if len(UNSPACED_OR_HANGUL.findall(sample)) > len(sample) / 3:
        if not languages.unspaced(lang) and languages.primary(lang) != "ko":
            log.warning(
                "Spaces do not part the words of this text. "
                "To count words rightly, name its language: --lang ko, ja, zh, th or the like."
            )
    elif lang and not languages.script(lang):
        log.warning(f"--lang {lang} is no language that is known here, so it chooses no tokenizer and no stemmer.")
