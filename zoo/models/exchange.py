"""Language models in other programs' files, such as ARPA. The format is the plugin's, and the folder is ours."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from zoo import registry
from zoo.corpora.monolingual import parse_language
from zoo.errors import ZooError
from zoo.files import expand, is_stream, writing
from zoo.language_model import CountingModel, Vocabulary
from zoo.models.folder import Model, counts
from zoo.models.opening import borrow, open_model
from zoo.models.output import Output
from zoo.models.vocabulary import vocabulary_of
from zoo.text.words import Words

Name = str | os.PathLike[str]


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
                raise ZooError(f"The tokens of {file} are pieces, not words. Name their model with --vocab.")
            tokenizer = Words.of(tokens)
        vocabulary = vocabulary_of(tokenizer)
        if strangers := sorted(set(tokens) - set(vocabulary.tokens)):
            raise ZooError(
                f"{len(strangers):,} tokens of {file}, such as '{strangers[0]}', are not in the vocabulary of {vocab}. "
                "Change --vocab, or leave it out if they are words."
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


def export_lm(model: Name, file: Name) -> None:
    """Write a counting language model in its plugin's format, compressed if the file's name says so."""
    path, opened = expand(file), open_model(model)
    if not isinstance(opened.network, CountingModel):
        raise ZooError(f"{model} has no file format to export. Only a language model that counts has one.")
    if path.exists() and not is_stream(path):
        raise ZooError(f"{file} exists already, and an export never overwrites anything. Name a new file.")
    with writing(path) as to:
        opened.network.write(to, vocabulary_of(opened.tokenizer))
