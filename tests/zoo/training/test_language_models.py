"""`zoo train --lang`, by gradients and by counting."""

import json
import math

import pytest

import tiny
import zoo
from commands import refusal, succeed
from zoo import ZooError
from zoo.models.folder import Model

SIZES = {"embedding": 16, "hidden": 24}


@pytest.fixture
def neural(run):
    run.arguments |= {"model": "rnn-lm", "model_options": SIZES, "pair": (), "lang": "de"}
    return run


@pytest.fixture
def counted(run, corpus):
    run.arguments = {"model": "ngram", "model_options": {"order": 2}, "lang": "de", "data": corpus}
    return run


def test_an_lstm_learns_what_follows_what(neural, tmp_path):
    words = list(tiny.WORDS.values())
    lines = [" ".join((words * 2)[start : start + length]) for start in range(12) for length in range(3, 10)]
    (tmp_path / "text").write_text("\n".join(lines), encoding="utf-8")
    neural(data=tmp_path / "text", steps=120, learning_rate=0.02, model_options={"dropout": 0, **SIZES})
    predictor = zoo.load_lm(neural.folder)
    assert predictor.complete(["alt"], "greedy")[0].startswith("alt Hund Katze")
    # At best a sentence is one of 84, and has seven tokens on average.
    assert 84 ** (1 / 7) < predictor.perplexity(lines).per_word < 3


def test_the_validation_perplexity_is_what_eval_gives(neural, corpus):
    record = neural(valid=f"{corpus}.de").record
    scores = json.loads(succeed("eval", "--model", neural.folder, "--data", corpus, "--json").stdout)
    assert scores["perplexity"]["score"] == pytest.approx(record["valid_perplexity"], rel=1e-4)
    assert record["settings"]["label_smoothing"] == 0 and "--lang de" in record["command"]


def test_a_resumed_lstm_is_the_unbroken_one(neural, other):
    other.arguments = neural.arguments
    assert neural.stopped_at(3)(resume=True).bytes == other().bytes


def test_an_lstm_is_fine_tuned_from_its_own_weights(neural, other):
    other.arguments = neural().arguments | {"model": None, "model_options": None, "init": neural.folder}
    with pytest.raises(ZooError, match="is a language model, so give it `lang`"):
        other(lang=None, pair="en-de")
    assert other(learning_rate=0).bytes == neural.bytes


def test_whole_words_are_counted_with_nothing_held_out(counted, tmp_path):
    (tmp_path / "text").write_text("a b\n\na c <s>\n", encoding="utf-8")
    counted(data=tmp_path / "text", unit="words", model_options={"order": 2, "smoothing": "add-k"})
    predictor = zoo.load_lm(counted.folder)
    # Five tokens can follow: a, b, c, <unk> and the end. A typed <s> is an unknown word, as is z.
    expected = [3 / 7 * 2 / 7 * 2 / 6, 3 / 7 * 2 / 7 * 2 / 6 * 2 / 6]
    assert predictor.score(["a b", "a c z"]) == pytest.approx([math.log(p) for p in expected], abs=1e-5)
    assert counted.files == ["config.json", "model.safetensors", "words.json"]


def test_a_corpus_wrapped_in_srilms_marks_gives_the_perplexity_of_the_bare_lines(counted, tmp_path):
    (tmp_path / "text").write_text("<s> a b </s>\n<s> a c </s>\n", encoding="utf-8")
    counted(data=tmp_path / "text", unit="words", model_options={"order": 2, "smoothing": "add-k"})
    predictor, expected = zoo.load_lm(counted.folder), (3 / 7 * 2 / 7 * 2 / 6) ** (-1 / 3)
    assert predictor.perplexity(["<s> a b </s>"]) == predictor.perplexity(["a b"])
    assert predictor.perplexity(["a b"]).per_word == pytest.approx(expected)


def test_vocab_size_keeps_the_commonest_words(counted, tmp_path):
    (tmp_path / "text").write_text("".join(f"rare{n} w{n % 317}\n" for n in range(634)), encoding="utf-8")
    counted(data=tmp_path / "text", unit="words", vocab_size=320)
    assert set(Model.load(counted.folder).tokenizer.pieces[3:]) == {f"w{n}" for n in range(317)}


def test_counting_never_overwrites_and_resumes_only_the_same_run(counted, tmp_path):
    before = counted().bytes
    with pytest.raises(ZooError, match="holds a model"):
        counted()
    with pytest.raises(ZooError, match=r"it had `model_options..order..=2`"):
        counted(resume=True, model_options={"order": 3})
    with pytest.raises(ZooError, match="it had `data="):
        counted(resume=True, data=tiny.corpus(tmp_path / "more", 20))
    assert counted(resume=True).bytes == before


def test_counting_leaves_an_unfinished_neural_run_alone(neural, corpus):
    neural.stopped_at(2)
    with pytest.raises(ZooError, match='it had `model="rnn-lm"`'):
        zoo.train(model="ngram", lang="de", data=corpus, out=neural.folder, resume=True)
    assert neural.state.exists()


def test_a_failure_while_saving_counts_leaves_nothing_behind(counted, monkeypatch):
    written = []

    def fill(descriptor):  # The tokenizer still fits.
        written.append(descriptor)
        if len(written) > 1:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill)
    with pytest.raises(ZooError, match="No space"):
        counted()
    assert not counted.folder.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model ngram --pair en-de", "give it --lang"),
        ("--model transformer --lang de", "give it --pair"),
        ("--model ngram", "Give either --pair"),
        ("--model ngram --lang de --pair en-de", "Give either --pair"),
        ("--model ngrma --lang de", "Did you mean 'ngram'"),
        ("--model ngram --lang de,fr", "not a language's code"),
        ("--model ngram --lang fr", "no file"),
        ("--model ngram --lang de --steps 5", "leave out --steps"),
        ("--model ngram --lang de --model.layers 5", "no option --model.layers"),
        ("--model rnn-lm --lang de --unit words", "leave out --unit"),
        ("--model rnn-lm --lang de --copies 1", "leave out --copies"),
    ],
)
def test_a_mistake_is_named_and_makes_no_folder(corpus, tmp_path, flags, message):
    assert message in refusal("train", "--data", corpus, "--out", tmp_path / "out", *flags.split())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("model", ["ngram", "rnn-lm"])
def test_a_text_of_blank_lines_is_refused(tmp_path, model):
    (tmp_path / "text").write_text("\n \n", encoding="utf-8")
    assert "right file" in refusal(
        "train", "--model", model, "--lang", "de", "--data", tmp_path / "text", "--out", tmp_path / "out"
    )
