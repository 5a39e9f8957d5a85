"""How often the shipped models warn `unfamiliar`: on captions, which they know, and on text that they do not.

    python benchmarks/unfamiliar.py [--refit]

It needs Multi30k, and in $ZOO_DATA markup/dev-glossary (see real_text.py) and libreoffice/dev.en-de.tsv.gz, paragraphs
of LibreOffice's help. `--refit` first writes each model's word counts and limits anew, as `zoo train` does, from
Multi30k's training and validation sets.
"""

import argparse
import json
import logging
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import zoo
from zoo.corpora import Pair, open_corpus
from zoo.models import familiarity
from zoo.models.folder import CONFIG, Model
from zoo.text.lines import read_lines
from zoo.training.data.preparation import prepare
from zoo.training.settings import Settings, TrainOptions
from zoo_plugins import pretrained


def refit(folder):
    model, config = Model.open(folder), json.loads((folder / CONFIG).read_bytes())
    options = TrainOptions(
        model="transformer", data="multi30k", valid="multi30k:val", pair=[*map("-".join, model.pairs)]
    )
    with TemporaryDirectory() as cache:
        prepared = prepare(options, Settings(), model.tokenizer, model.max_length, Path(cache))
    config["familiarity"] = familiarity.to_json(prepared.familiarity({}))
    (folder / CONFIG).write_bytes(json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")


def sources(corpus):
    return [source for source, _ in open_corpus(corpus).read(Pair("en", "de"))]


def measure():
    data, translator = Path(os.environ["ZOO_DATA"]), zoo.load("transformer")
    judges = [*Model.open(pretrained.folder("transformer")).familiarity.values()]
    for name, lines, markup in [
        ("multi30k:val", sources("multi30k:val"), None),
        ("libreoffice/dev", sources(str(data / "libreoffice" / "dev.en-de.tsv.gz")), None),
        ("dev-glossary", list(read_lines(data / "markup" / "dev-glossary.en.gz")), "xml"),
    ]:
        started = time.process_time()
        results = list(translator.stream(lines, markup=markup))
        translated = time.process_time()
        for line in lines:
            familiarity.unfamiliar_words(judges, line)
        share = (time.process_time() - translated) / (translated - started)
        flagged = sum(any(notice.kind == "unfamiliar" for notice in result.warnings) for result in results)
        print(f"{name}: {flagged} of {len(lines)} lines ({flagged / len(lines):.1%}), in {share:.2%} of the CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--refit", action="store_true")
    logging.disable(logging.WARNING)
    for spec in pretrained.zoo_pretrained() if parser.parse_args().refit else ():
        refit(pretrained.folder(spec.name))
    measure()
