"""Models learn, from the start and from another model."""

import json
import re
import shlex
import shutil
from functools import partial

import pytest
import safetensors.torch
import torch

import checkpoints
import tiny
import zoo
from commands import succeed
from tiny import open_model
from zoo import ZooError
from zoo.text.lines import normalize
from zoo.training.schedule import Position

SMALL = {"layers": 1, "width": 64, "heads": 2, "feed_forward": 128, "dropout": 0}


def share_right(folder, pairs, **arguments):
    sources, targets = zip(*pairs, strict=True)
    translations = zoo.load(folder, device="cpu").translate(sources, search="greedy", split=False, **arguments)
    return sum(ours == normalize(right) for ours, right in zip(translations, targets, strict=True)) / len(pairs)


def write(path, pairs, header="en\tde"):
    path.write_text("\n".join([header, *map("\t".join, pairs)]), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    data = tiny.corpus(folder / "words", 1000)
    arguments = {"data": data, "pair": "en-de", "steps": 300, "learning_rate": 0.01, "device": "cpu"}
    return zoo.train(model="transformer", model_options=SMALL, out=folder / "model", **arguments)


@pytest.fixture
def tune(run, trained):
    run.arguments |= {"model": None, "model_options": None, "init": trained}
    return run


def test_a_model_translates_sentences_that_it_never_saw(trained):
    assert share_right(trained, tiny.pairs(1100)[1000:]) > 0.8


def test_fifty_lines_train_with_the_vocabulary_shrunk_to_fit(run, tmp_path):
    run(data=tiny.corpus(tmp_path / "fifty", 50), steps=None, patience=1)
    assert run.config["tokenizer"]["size"] < 600 < run.record["settings"]["vocab_size"]
    assert run.record["valid_perplexity"] < 20  # Twelve words and the end would give 13 by chance, and all pieces 490.


def test_a_model_learns_korean_pairs_by_heart(run, jhe, tmp_path):
    korean, english = ((jhe / f"dev.{side}").read_text(encoding="utf-8").splitlines()[:40] for side in ("ko", "en"))
    pairs = list(zip(english, korean, strict=True))
    data = write(tmp_path / "pairs.tsv", pairs, "en\tko")
    run(data=data, valid=data, pair="en-ko", model_options=SMALL, steps=150, learning_rate=0.01, vocab_size=1000)
    assert share_right(run.folder, pairs) >= 0.95


def test_fine_tuning_starts_from_the_model_and_teaches_it_a_new_habit(tune, trained, tmp_path):
    pairs = [(source, target.replace("Hund", "Baum")) for source, target in tiny.pairs(900) if "dog" in source]
    before = (trained / "model.safetensors").read_bytes()
    tune(data=write(tmp_path / "habit.tsv", pairs[50:]), steps=100, learning_rate=0.003)
    assert share_right(trained, pairs[:50]) < 0.1 and share_right(tune.folder, pairs[:50]) > 0.7
    assert (trained / "model.safetensors").read_bytes() == before
    assert tune.log[0]["step"] == 0 and tune.log[0]["valid_perplexity"] < 20


def test_fine_tuning_is_gentle_by_default(tune, trained):
    settings = tune(steps=20).record["settings"]
    assert settings["optimizer"] == "adamw" and settings["learning_rate"] <= 0.001
    assert share_right(tune.folder, tiny.pairs(1100)[1000:]) > 0.8


@pytest.mark.parametrize("lora", [None, 2])
@pytest.mark.parametrize("stop", [None, "now", "under the last release"])
def test_fine_tuning_that_only_harms_keeps_step_0_and_says_so(tune, trained, caplog, monkeypatch, lora, stop):
    tune.arguments |= {"learning_rate": 0.3, "valid_every": 2, "lora": lora}
    if stop:
        with monkeypatch.context() as patch:
            if stop != "now":  # It noted no perplexity of step 0, and so saved the best of the later weights.
                patch.setattr(Position, "initial", property(lambda _: None, lambda *_: None))
            tune.stopped_at(3)
    tune(resume=True)
    before = safetensors.torch.load_file(trained / "model.safetensors")
    assert before.keys() == tune.weights.keys() and all(tune.weights[name].equal(before[name]) for name in before)
    assert tune.record["step"] == 0
    assert tune.record["valid_perplexity"] < min(20, *(row["valid_perplexity"] for row in tune.log[1:]))
    assert tune.config["familiarity"] == json.loads((trained / "config.json").read_bytes())["familiarity"]
    assert "No checkpoint beat step 0" in caplog.text and ("(best" in caplog.text) == (stop not in (None, "now"))


def test_fine_tuning_takes_dropout_and_refuses_sizes(tune):
    for change, keyword in [
        ({"model_options": {"layers": 2}}, "model_options..layers.."),
        ({"preset": "base"}, "preset"),
        ({"vocab_size": 400}, "vocab_size"),
        ({"vocab": "transformer"}, "vocab"),
    ]:
        with pytest.raises(ZooError, match=f"keeps the model's sizes and vocabulary, so leave out `{keyword}`.$"):
            tune(**change)
    options = tune(model_options={"attention-dropout": "0.2"}).config["architecture"]["options"]
    assert (options["attention_dropout"], options["width"]) == (0.2, 64)


def test_fine_tuning_resumes_without_the_model_that_it_began_from(tune, other, trained, tmp_path):
    other.arguments = tune.arguments = tune.arguments | {"init": shutil.copytree(trained, tmp_path / "first")}
    other()
    tune.stopped_at(3)
    shutil.rmtree(tmp_path / "first")
    assert tune(resume=True).bytes == other.bytes
    assert tune.log[0] | {"seconds": 0} == other.log[0] | {"seconds": 0}


def test_fine_tuning_adds_a_target_language_and_keeps_its_tag(tune, other):
    tune(pair=["en-de", "de-en"])
    other.arguments = tune.arguments | {"init": tune.folder}
    assert other().config["tokenizer"] == tune.config["tokenizer"]
    assert zoo.load(other.folder).pairs == [("en", "de"), ("de", "en")]


def test_a_shipped_model_is_fine_tuned_by_its_name(tune):
    tune(init="transformer", steps=1, learning_rate=0)
    shipped = open_model("transformer").network.state_dict()
    torch.testing.assert_close(tune.weights, {name: shipped[name] for name in tune.weights}, atol=0, rtol=0)


@pytest.mark.parametrize(
    "save",
    [checkpoints.save_t5, checkpoints.save_marian, partial(checkpoints.save_marian, separate=True, tags=["de", "fr"])],
    ids=["t5", "marian", "marian with tags and two vocabularies"],
)
def test_an_imported_model_is_fine_tuned_into_a_folder_of_its_own(tune, corpus, tmp_path, save):
    save(tmp_path / "theirs")
    sources, targets = zip(*tiny.pairs(200), strict=True)
    before = zoo.load(tmp_path / "theirs", device="cpu").perplexity(sources, targets, to="de")
    tune.arguments |= {"init": tmp_path / "theirs", "valid": corpus, "learning_rate": 0.01}
    tune.stopped_at(2)(resume=True)
    after = zoo.load(tune.folder, device="cpu").perplexity(sources, targets, to="de")
    assert [row["valid_perplexity"] for row in tune.log] == pytest.approx([before, after], rel=1e-3) and after < before


@pytest.mark.parametrize(
    ("save", "pairs"),
    [
        (checkpoints.save_t5, ["en-de"]),
        (partial(checkpoints.save_marian, tags=["de", "fr"]), ["en-de"]),
        (lambda folder: tiny.model().save(folder), ["en-de", "de-en"]),
        (lambda folder: tiny.model().save(folder), ["en-de"]),
    ],
    ids=["t5", "marian with tags", "two targets", "one target"],
)
def test_the_command_that_training_prints_translates(corpus, tmp_path, save, pairs):
    save(tmp_path / "first")
    flags = ["--data", corpus, *(f"--pair={pair}" for pair in pairs), "--steps", 1, "--out", tmp_path / "my model"]
    printed = succeed("train", "--init", tmp_path / "first", *flags).stderr.rpartition("with: zoo ")[2]
    assert succeed(*shlex.split(printed), "--max-length", 3, "red dog").stdout.strip()


def test_what_an_imported_model_cannot_learn_is_said(tune, tmp_path, caplog):
    checkpoints.save_marian(tmp_path / "theirs", tags=["nld", "fra"])
    tune.arguments["init"] = tmp_path / "theirs"
    with pytest.raises(ZooError, match="translates into fra, nld, and has no room"):
        tune()
    tune.arguments |= {"pair": "en-nld", "columns": "en,de", "steps": 1}
    tune.arguments["data"] = write(tmp_path / "hangul.tsv", [(f"{line} 한글", to) for line, to in tiny.pairs(50)])
    with pytest.raises(ZooError, match="other pieces for each side"):
        tune(reverse_first=0.5)
    tune()
    assert re.search(r"no piece for \d+% of the source side", caplog.text)
