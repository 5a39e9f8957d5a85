"""Training the small Transformer on the CPU, on Multi30k from English to German, beside JoeyNMT.

All have the same sizes, pieces, batch size, cores and time, in float32, and the rate leaves out preparing the corpus.
JoeyNMT has its own optimizer and batching, and its one dropout rate also applies to attention and inside feed-forward
layers. The last row has an endless loop in another process beside it. BLEU is of greedy search on the start of the
validation set, after a single turn's training.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import sacrebleu

import workloads
import zoo
from measuring import alternate, time_training
from zoo.models.folder import Model
from zoo.training.settings import PRESETS, Settings
from zoo_kernels.cpu import library
from zoo_plugins import pretrained

ROOT = Path(__file__).parents[1]
CONTENDERS = {
    "joeynmt": "JoeyNMT",
    "zoo": "zoo",
    "busy": "zoo, beside a busy process",
}
PYTHON = ROOT / ".venv-joeynmt" / "bin" / "python"
SIZES = {"layers": 4, "width": 128, "feed_forward": 256, "heads": 4, "dropout": 0.1}
SECONDS = {"tiny": 0.6, "quick": 10, "full": 15}
PAIRS = {"tiny": 100, "quick": 29000, "full": 29000}
SCORED = {"tiny": 2, "quick": 32, "full": 200}
MAX_LENGTH = 40
VOCABULARY = "transformer"


def pytest_generate_tests(metafunc):
    tiny = metafunc.config.getoption("scale") == "tiny"
    alternate(metafunc, ["joeynmt", "zoo"] if tiny else list(CONTENDERS), full=4)


@pytest.fixture(scope="module")
def settings(scale):
    return Settings(**PRESETS["tiny"] | ({"batch_tokens": 64} if scale == "tiny" else {}))


@pytest.fixture(scope="module")
def shared(multi30k, scale, tmp_path_factory):
    """A folder with the corpora `train` and `valid`, and the vocabulary's pieces for JoeyNMT."""
    folder = tmp_path_factory.mktemp("shared")
    workloads.write_corpus(folder / "train", *(side[: PAIRS[scale]] for side in multi30k("train")))
    workloads.write_corpus(folder / "valid", *(side[: SCORED[scale]] for side in multi30k("val")))
    pieces = Model.load(pretrained.folder(VOCABULARY)).tokenizer.pieces
    (folder / "pieces.txt").write_text("\n".join(pieces) + "\n", encoding="utf-8")
    return folder


def joeynmt_config(shared, settings, out):
    side = {
        "level": "bpe",
        "voc_file": str(shared / "pieces.txt"),
        "tokenizer_type": "sentencepiece",
        "tokenizer_cfg": {"model_file": str(pretrained.folder(VOCABULARY) / "tokenizer.model")},
    }
    stack = {
        "type": "transformer",
        "layer_norm": "pre",
        "num_layers": SIZES["layers"],
        "num_heads": SIZES["heads"],
        "hidden_size": SIZES["width"],
        "ff_size": SIZES["feed_forward"],
        "dropout": SIZES["dropout"],
        "embeddings": {"embedding_dim": SIZES["width"], "scale": True},
    }
    corpora = {"train": str(shared / "train"), "dev": str(shared / "valid")}
    return {
        "name": "peer",
        "model_dir": str(out),
        "use_cuda": False,
        "data": {**corpora, "src": {"lang": "en", **side}, "trg": {"lang": "de", **side}},
        "model": {"encoder": stack, "decoder": stack, "tied_embeddings": True, "tied_softmax": True},
        "training": {
            "batch_type": "token",
            "batch_size": settings.batch_tokens,
            "normalization": "tokens",
            "label_smoothing": settings.label_smoothing,
            "clip_grad_norm": settings.clip,
            "optimizer": "adamw",
            "adam_betas": [0.9, 0.98],
            "learning_rate": settings.learning_rate,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_warmup": 20,  # A turn has only some dozens of updates.
            "epochs": 10**6,
            "logging_freq": 10**9,
            "validation_freq": 10**9,
        },
        "testing": {},
    }


def train_joeynmt(benchmark, shared, settings, seconds, out):
    if not PYTHON.exists():
        pytest.skip("needs JoeyNMT's environment, which `make bench` creates")
    config, result = out / "config.json", out / "result.json"
    config.write_text(json.dumps(joeynmt_config(shared, settings, out)), encoding="utf-8")
    command = [PYTHON, Path(__file__).with_name("joeynmt_train.py"), config, str(seconds), str(MAX_LENGTH), result]
    benchmark.pedantic(subprocess.check_call, (command,))
    found = json.loads(result.read_text(encoding="utf-8"))
    note = f"version {found['version']}, {found['weights']:,} weights"
    benchmark.extra_info.update(work=found["tokens"], unit="target tokens", seconds=found["seconds"], note=note)
    return found["translations"]


def beside_a_busy_process(**request):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return zoo.train(**request)
        finally:
            busy.kill()


def train_zoo(train, benchmark, shared, settings, seconds, out):
    library.obtain()
    folder = time_training(
        benchmark,
        train,
        model="transformer",
        model_options=SIZES,
        preset="tiny",
        batch_tokens=settings.batch_tokens,
        data=shared / "train",
        valid=shared / "valid",
        vocab=VOCABULARY,
        minutes=seconds / 60,
        device="cpu",
        precision="float32",
        out=out / "model",
    )
    weights = sum(parameter.numel() for parameter in Model.load(folder).network.parameters())
    benchmark.extra_info["note"] = f"{weights:,} weights"
    lines = (shared / "valid.en").read_text(encoding="utf-8").splitlines()
    return zoo.load(folder, device="cpu").translate(lines, "greedy", max_length=MAX_LENGTH, split=False)


def test_small_transformer(request, benchmark, row, multi30k, settings, scale, contender, turn, tmp_path):
    ours = {"zoo": zoo.train, "busy": beside_a_busy_process}
    name, train = CONTENDERS[contender], partial(train_zoo, ours[contender]) if contender in ours else train_joeynmt
    row(f"{SECONDS[scale]} s, batches of {settings.batch_tokens:,} tokens", name, baseline=contender == "joeynmt")
    translations = train(benchmark, request.getfixturevalue("shared"), settings, SECONDS[scale], tmp_path)
    benchmark.extra_info["bleu"] = sacrebleu.corpus_bleu(translations, [multi30k("val")[1][: SCORED[scale]]]).score
