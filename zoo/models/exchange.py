"""Models in other programs' formats: a translation model through an exporter, and a counting model's own file."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zoo import registry
from zoo.corpora.monolingual import parse_language
from zoo.errors import ZooError, named
from zoo.exporter import Exported, Frame
from zoo.files import Name, expand, is_stream, same_file, writing
from zoo.language_model import CountingModel, Vocabulary
from zoo.models import original, own_pieces
from zoo.models.folder import Model, counts, vocabulary_of
from zoo.models.opening import borrow, open_lazy
from zoo.models.output import Output
from zoo.outputs import staging
from zoo.text import languages
from zoo.text.tokenizers import prompts
from zoo.text.tokenizers.words import Words


def import_lm(file: Name, *, lang: str, out: Name, model: str = "ngram", vocab: Name | None = None) -> Path:
    """Make a model folder of a file, and return it. Its tokens are words, or else the pieces of the model `vocab`."""
    plugin, language = registry.find("language-model", model), parse_language(lang).target
    if not counts(plugin):
        raise ZooError(f"The language model '{model}' has no file format to import.")
    tokenizer = None if vocab is None else borrow(vocab, words=True)

    def vocabulary_for(given: Iterable[str]) -> Vocabulary:
        nonlocal tokenizer
        tokens = list(given)
        if tokenizer is None:
            if "<0x41>" in tokens or sum(token.startswith("\u2581") for token in tokens) > len(tokens) / 10:
                raise ZooError(f"The tokens of {file} are pieces, not words. Name their model with {named('vocab')}.")
            tokenizer = Words.of(tokens)
        vocabulary = vocabulary_of(tokenizer)
        if unknown := sorted(set(tokens) - set(vocabulary.tokens)):
            raise ZooError(
                f"{len(unknown):,} tokens of {file}, such as '{unknown[0]}', are not in the vocabulary of {vocab}. "
                f"Change {named('vocab')}, or leave it out if they are words."
            )
        return vocabulary

    output = Output(expand(out))
    with output.claimed(resume=False):
        options, arrays = plugin.load().read(expand(file), vocabulary_for)
        assert tokenizer is not None
        record = {"imported_from": Path(file).name, "version": version("nmt-zoo"), "finished": {}}
        output.write(
            Model.counted(plugin, plugin.options(options), tokenizer, arrays, language=language, training=record)
        )
    return output.folder


def export(
    model: Name,
    output: Name,
    format: str | None = None,
    *,
    to: str | None = None,
    format_options: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a model for another program, and return the file or folder. It appears whole or not at all.

    `format` is an exporter's name, and with none a counting model writes its own file. `to` makes the export for one
    of the model's target languages. `overwrite` replaces files that are not an earlier, unedited export.
    """
    if same_file(path := expand(output), [expand(model)]) and path.exists():
        raise ZooError(f"The export would overwrite the model {model}. Name another {named('output')}.")
    if format is None:
        if to is not None or format_options:
            given = f"format.{min(format_options)}" if format_options else "to"
            raise ZooError(f"{named(given)} needs a {named('format')}. `zoo list exporters` shows them.")
        _export_counts(model, path, overwrite)
        return path
    plugin = registry.find("exporter", format)
    options, write = plugin.options(format_options), plugin.load()
    described = _exported(model, plugin.name, to)
    with staging(path, overwrite) as unfinished:
        write(described, options, unfinished)
    return path


def _export_counts(name: Name, path: Path, overwrite: bool) -> None:
    """Write a counting language model in its plugin's format, compressed if the file's name says so."""
    if not isinstance((model := open_lazy(name)).network, CountingModel):
        formats = [registry.shortest_name(plugin) for plugin in registry.of_kind("exporter") if not plugin.error]
        choices = " or ".join(named("format", format) for format in formats)
        mend = "" if model.language else f" For a translation model, give {choices}."
        raise ZooError(f"{name} has no file format to export. Only a language model that counts has one.{mend}")
    with nullcontext(path) if is_stream(path) else staging(path, overwrite) as place, writing(place) as file:
        model.network.write(file, vocabulary_of(model.tokenizer))


def _exported(name: Name, format: str, to: str | None) -> Exported:
    """What an exporter gets of a translation model, for the target language `to` or for all."""
    if (model := open_lazy(name)).language:
        mend = f"Leave out {named('format')}" if isinstance(model.network, CountingModel) else "Name another model"
        raise ZooError(f"{name} is a language model, and {named('format', format)} is for translation. {mend}.")
    tokenizer, plugin, targets = model.tokenizer, model.architecture, model.targets
    tags: dict[int | None, str] = {number: language for language, number in tokenizer.config.tags.items()}
    if to is None:
        to = min(targets) if len(targets) == 1 else None
    elif targets and not tokenizer.config.prompted:
        to = languages.resolve(to, targets)

    def frame(source: str | None, target: str | None) -> Frame:
        system, prompt = prompts.turns(tokenizer.prompt(target, source))
        forced = tokenizer.forced(target) or [tokenizer.config.start]
        return Frame(prompt, *tokenizer.frame(target, source), forced, system)

    return Exported(
        name=os.fspath(name),
        format=format,
        architecture=plugin.name if plugin.distribution == registry.OWN_DISTRIBUTION else plugin.full_name,
        options=model.options,
        network=lambda: model.read().network.requires_grad_(False).eval(),
        tokenizer=replace(tokenizer.config, other_ends=tokenizer.other_ends),
        files=tokenizer.files,
        replacements=tokenizer.replacements,
        source_pieces=tokenizer.source_pieces,
        target_pieces=tokenizer.pieces,
        unwritable=sorted({*tokenizer.unwritable, *own_pieces.foreign(model.own_pieces, tokenizer, to)}),
        pairs=[(source, tags.get(tokenizer.tag(target), target)) for source, target in model.pairs],
        to=to,
        frame=frame,
        max_length=model.max_length,
        training=model.training,
        original=cache(partial(original.find, name)),
    )
