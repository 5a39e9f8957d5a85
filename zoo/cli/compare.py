"""`zoo compare`."""

import json
import logging
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from zoo import registry
from zoo.cli import flags
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError, suggest
from zoo.evaluation.metrics import load_metrics
from zoo.files import expand, require_writable, same_file
from zoo.outputs import Destination
from zoo.translation.options import TranslateOptions

log = logging.getLogger(__name__)


@click.command(cls=flags.PluginCommand, kinds=("search", "metric"))
@click.option("--model", "models", multiple=True, help="A name, a folder or a Hugging Face id. Repeats.")
@click.option(
    "--search",
    "searches",
    multiple=True,
    help="A search for every model, with any options of its own, as in beam,size=2. Repeats.  [default: beam]",
)
@click.option("--hyp", "hyps", multiple=True, metavar="FILE", help="Another system's translations. Repeats.")
@click.option("--data", metavar="D", help="The test set: multi30k:val, multi30k:test, a prefix or a table.")
@click.option("--src", metavar="FILE", help="The test set's sources, in place of --data. Needs --ref.")
@click.option("--ref", "refs", multiple=True, metavar="FILE", help="A reference, besides that of --data. Repeats.")
@click.option("--pair", metavar="en-de", help="Source and target language.  [default: the models', if they share one]")
@click.option("--baseline", metavar="NAME", help="The system that the others are tested against.  [default: the first]")
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Repeats.  [default: all that are installed]")
@click.option("-o", "--output", default="compare.html", show_default=True, metavar="FILE", help="The page.")
@flags.overwrite
@click.option(
    "--maps",
    type=click.IntRange(min=0),
    default=100,
    show_default=True,
    metavar="N",
    help="Draw attention maps for the N lines where the systems' scores differ most, and each model's N worst.",
)
@flags.of(TranslateOptions, "batch_size", "seed", "max_length", "memory")
@flags.as_json
@flags.columns
@flags.encoding
@flags.of(LoadOptions, without=("model", "lm", "lm_weight"))
def compare(
    models: tuple[str, ...],
    searches: tuple[str, ...],
    search_options: dict[str, str],
    hyps: tuple[str, ...],
    data: str | None,
    src: str | None,
    refs: tuple[str, ...],
    pair: str | None,
    baseline: str | None,
    metrics: tuple[str, ...],
    metric_options: dict[str, str],
    output: str,
    overwrite: bool,
    maps: int,
    prompt: str | None,
    as_json: bool,
    columns: str | None,
    encoding: str,
    **given: Any,
) -> None:
    """Compare models, searches and other systems' output on a test set: print a table, and write a page.

    Try: zoo compare --model transformer --model rnn-attention --data multi30k:val
    """
    from zoo.comparison.names import printable, public, short_names
    from zoo.comparison.report import render
    from zoo.comparison.results import Results
    from zoo.comparison.systems import ComparedModel, System, label_apart, parse_searches, translate_with
    from zoo.comparison.table import table
    from zoo.corpora import open_corpus
    from zoo.evaluation.files import File
    from zoo.evaluation.significance import MOST_LINES
    from zoo.evaluation.texts import Texts, references_in

    # Every mistake that can be seen is refused before the first line is translated.
    if not models and not hyps:
        raise ZooError("Name what to compare: --model for each model, and --hyp for each file of translations.")
    if not models and (searches or search_options):
        raise ZooError("A search needs a model. Add one, as in --model transformer.")
    if not models and given["memory"]:
        raise ZooError("A memory needs a model. Add one, as in --model transformer.")
    if bool(data) == bool(src) or (src and not refs):
        raise ZooError("Name the test set either with --data, or with --src and --ref.")
    inputs = [expand(name) for name in (*hyps, *refs, *given["memory"], data or src or "")]
    page = Destination(path := expand(output), overwrite, inputs)
    if same_file(path, inputs):
        raise ZooError(f"-o {output} would overwrite an input. Name another file.")
    if page.file and page.file.suffix.lower() not in (".html", ".htm"):
        raise ZooError(f"-o {output} must name a file that ends in .html.")
    require_writable(path)
    if models:  # Their speeds are on the page, so it cannot come out the same as one that is there.
        page.check()
    options, loading = flags.take_with_memory(given, columns, encoding), LoadOptions.take(given)
    ways = parse_searches(searches or ["beam"], options, search_options)
    names = short_names([*models, *hyps])
    if len(set(models)) < len(models):
        raise ZooError("A model is named twice. To try it with several searches, repeat --search.")
    specs = zip(names, models, strict=False)
    compared = [ComparedModel(name, replace(loading, model=spec), prompt) for name, spec in specs]
    if prompt is not None and compared and not any(model.prompted for model in compared):
        raise ZooError("None of these is a language model that follows a prompt, so leave out --prompt.")
    languages = flags.pair_of(pair, [model.translator.pairs for model in compared])
    further = (File(name, encoding) for name in refs)
    if src:
        source = File(src, encoding, MOST_LINES + 1).texts("src")[0]
        texts = Texts.of(languages, source, references_in(further), MOST_LINES)
    else:
        corpus = open_corpus(data or "", encoding=encoding, columns=columns)
        texts = Texts.of_corpus(corpus, languages, further, MOST_LINES)
    installed = [registry.shortest_name(plugin) for plugin in registry.of_kind("metric") if not plugin.error]
    judges = load_metrics(metrics or installed, languages.target, metric_options, optional=not metrics)

    outside = []
    for name, hyp in zip(names[len(models) :], hyps, strict=True):
        versions = File(hyp, encoding).texts("hyp")
        for version in versions:
            shown, given_as = (printable(version.author), version.author) if versions[1:] else (name, hyp)
            outside.append(System(shown, public(given_as), texts.beside(version)))
    systems = [system for model in compared for system in model.under(ways, languages)] + outside
    listed = Counter(system.name for system in systems)
    if twice := [name for name, count in listed.items() if count > 1]:
        raise ZooError(f"'{twice[0]}' is named twice. Give each system once.")
    if baseline is not None and baseline not in listed and (baseline := Path(baseline).name) not in listed:
        raise ZooError(f"--baseline {baseline} is none of the systems. {suggest(baseline, listed)}")
    label_apart(systems)
    systems.sort(key=lambda system: system.name != baseline)

    translate_with(systems, texts)
    for model in compared:
        model.score(texts)
    results = Results(texts, systems, judges, optional=not metrics)
    if as_json:
        click.echo(json.dumps(results.summary(), indent=2, ensure_ascii=False))
    else:
        click.echo(table(results, shutil.get_terminal_size((120, 0)).columns))
    page.write([render(results.page(maps))])
    for system in systems:
        if system.label != system.name:
            log.info(f"The page names no folder, so it calls {system.name} '{system.label}'.")
    log.info(f"Wrote {printable(output)}. Open it in a browser.")
