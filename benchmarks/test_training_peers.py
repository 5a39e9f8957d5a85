"""Training the small Transformer on the CPU, on Multi30k from English to German, beside JoeyNMT.

Both have the same sizes, pieces, batch size, cores and time, and the rate leaves out preparing the corpus. Each has its
own optimizer and batching. JoeyNMT has only float32 on a CPU, and its one dropout rate also applies to attention and
inside feed-forward layers. BLEU is of greedy search on the start of the validation set, after a single turn's training.
"""

import json
import subprocess
from pathlib import Path

import pytest
import sacrebleu

import workloads
import zoo
from measuring import alternate, time_training
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.text.tokenizer import Tokenizer
from zoo.training.settings import PRESETS, Settings

PYTHON = Path(__file__).parents[1] / ".venv-joeynmt" / "bin" / "python"
SIZES = {"layers": 4, "width": 128, "feed_forward": 256, "heads": 4, "dropout": 0.1}
SECONDS = {"tiny": 0.6, "quick": 10, "full": 25}
PAIRS = {"tiny": 100, "quick": 29000, "full": 29000}
SCORED = {"tiny": 2, "quick": 32, "full": 200}
MAX_LENGTH = 40


def pytest_generate_tests(metafunc):
    alternate(metafunc, ["joeynmt", "zoo"], full=2)


@pytest.fixture(scope="module")
def settings(scale):
    small = {"batch_tokens": 64, "vocab_size": 500} if scale == "tiny" else {}
    return Settings(**PRESETS["tiny"] | small)


@pytest.fixture(scope="module")
def shared(multi30k, settings, scale, tmp_path_factory):
    """A folder with the corpora `train` and `valid`, and an untrained model that holds the vocabulary."""
    folder = tmp_path_factory.mktemp("shared")
    english, german = (side[: PAIRS[scale]] for side in multi30k("train"))
    workloads.write_corpus(folder / "train", english, german)
    workloads.write_corpus(folder / "valid", *(side[: SCORED[scale]] for side in multi30k("val")))
    vocabulary = Tokenizer.learn(english + german, settings.vocab_size)
    workloads.random_model("transformer", vocabulary).save(folder / "vocabulary")
    (folder / "pieces.txt").write_text("\n".join(vocabulary.pieces) + "\n", encoding="utf-8")
    return folder


def joeynmt_config(shared, settings, out):
    side = {
        "level": "bpe",
        "voc_file": str(shared / "pieces.txt"),
        "tokenizer_type": "sentencepiece",
        "tokenizer_cfg": {"model_file": str(shared / "vocabulary" / "tokenizer.model")},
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
    note = f"version {found['version']}, float32, {found['weights']:,} weights"
    benchmark.extra_info.update(work=found["tokens"], unit="target tokens", seconds=found["seconds"], note=note)
    return found["translations"]


def train_zoo(benchmark, shared, settings, seconds, out):
    folder = time_training(
        benchmark,
        model="transformer",
        model_options=SIZES,
        preset="tiny",
        batch_tokens=settings.batch_tokens,
        data=shared / "train",
        valid=shared / "valid",
        vocab=shared / "vocabulary",
        minutes=seconds / 60,
        device="cpu",
        out=out / "model",
    )
    weights = sum(parameter.numel() for parameter in Model.load(folder).network.parameters())
    precision = Runtime.choose("cpu", "auto", "auto", training=True).precision
    benchmark.extra_info["note"] = f"{precision}, {weights:,} weights"
    lines = (shared / "valid.en").read_text(encoding="utf-8").splitlines()
    return zoo.load(folder, device="cpu").translate(lines, "greedy", max_length=MAX_LENGTH, split=False)


def test_small_transformer(request, benchmark, row, multi30k, settings, scale, contender, turn, tmp_path):
    name, train = {"joeynmt": ("JoeyNMT", train_joeynmt), "zoo": ("zoo", train_zoo)}[contender]
    row(f"{SECONDS[scale]} s, batches of {settings.batch_tokens:,} tokens", name, baseline=contender == "joeynmt")
    translations = train(benchmark, request.getfixturevalue("shared"), settings, SECONDS[scale], tmp_path)
    benchmark.extra_info["bleu"] = sacrebleu.corpus_bleu(translations, [multi30k("val")[1][: SCORED[scale]]]).score
