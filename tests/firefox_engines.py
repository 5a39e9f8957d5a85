"""The two outside engines that run Firefox's models. Each gives a function from lines to their greedy translations."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import npm


def files(folder):
    """A folder's model, its source vocabulary and its target vocabulary."""
    (model,), vocabularies = folder.glob("model.*.bin"), sorted(folder.glob("*vocab.*.spm"))
    return model, vocabularies[0], vocabularies[-1]


@contextmanager
def fxtranslate(folder):
    """A port of Firefox's engine to Rust, which takes one sentence at a time."""
    library = pytest.importorskip("fxtranslate", reason="needs fxtranslate")
    engine = library.Translator(*(file.read_bytes() for file in files(folder)))
    yield lambda lines: [engine.translate(line) for line in lines]


@contextmanager
def bergamot(folder, length_factor=3.0, install=True):
    """Firefox's own engine, as WebAssembly under Node.js. npm puts it into the user's cache, if it may `install`."""
    home = npm.package("@browsermt/bergamot-translator", "0.4.9", install)
    paths = files(folder)
    precision = "int8shiftAlphaAll" if "intgemm" in paths[0].name else "float32"
    command = ["node", Path(__file__).with_name("bergamot.cjs"), home, precision, str(length_factor), *paths]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:

        def translate(lines):
            print(json.dumps(lines), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        translate.pid = process.pid
        yield translate
