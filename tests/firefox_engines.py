"""The two outside engines that run Firefox's models. Each gives a function from lines to their greedy translations."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import pytest

_BERGAMOT, _VERSION = "@browsermt/bergamot-translator", "0.4.9"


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
    cache = platformdirs.user_cache_path("nmt-zoo") / f"bergamot-{_VERSION}"
    home, npm = cache / "node_modules" / _BERGAMOT, shutil.which("npm")
    if not npm or not shutil.which("node"):
        pytest.skip("needs Node.js and npm")
    if not (home / "worker").is_dir():
        if not install:
            pytest.skip(f"needs {_BERGAMOT}, which is not downloaded for this run")
        command = [npm, "install", "--ignore-scripts", "--no-audit", "--prefix", cache, f"{_BERGAMOT}@{_VERSION}"]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip(f"needs {_BERGAMOT}, which npm could not install")
    paths = files(folder)
    precision = "int8shiftAlphaAll" if "intgemm" in paths[0].name else "float32"
    command = ["node", Path(__file__).with_name("bergamot.cjs"), home, precision, str(length_factor), *paths]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:

        def translate(lines):
            print(json.dumps(lines), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        translate.pid = process.pid
        yield translate
