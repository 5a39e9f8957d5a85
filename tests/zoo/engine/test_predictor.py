"""Scoring, continuing, importing and exporting with a language model."""

import json
import math

import pytest
import torch

import tiny
import zoo
from commands import refusal, succeed
from zoo.models.folder import Model
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo_plugins.language_models.rnn import RnnLm

LINES = ["rot Hund singt", "Katze", "Hündchen schläft nie", "alt grün Baum"]

ARPA = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-0.5\ta\t-0.25
-0.75\tb\t-0.125

\\2-grams:
-0.125\t<s> a
-0.25\ta b
-0.0625\tb </s>

\\end\\
"""


@torch.no_grad()
def stepped(folder, ids):
    """The log-probability of each id, one step at a time."""
    model = Model.load(folder)
    lm, tokens = model.network.eval(), torch.tensor([model.tokenizer.config.start, *ids]).view(-1, 1, 1)
    state, found = lm.start(tokens[0], len(ids)), []
    for position, token in enumerate(ids):
        features, state = lm.step(tokens[position], torch.tensor(position), state)
        found.append(float(lm.generator(features).log_softmax(-1)[0, 0, token]))
    return found


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "lm.arpa").write_text(ARPA, encoding="utf-8")
    succeed("import", tmp_path / "lm.arpa", "--lang", "en", "--out", tmp_path / "lm")
    return tmp_path / "lm"


@pytest.mark.parametrize("name", ["ngram", "rnn-lm"])
def test_perplexity_spreads_the_same_loss_over_pieces_and_over_words(lms, tmp_path, name):
    (tmp_path / "test.txt").write_text("\n\n".join(LINES), encoding="utf-8")
    found = [each for ids in tiny.tokenizer().encode_target(LINES) for each in stepped(lms / name, ids)]
    scores = json.loads(succeed("eval", "--model", lms / name, "--data", tmp_path / "test.txt", "--json").stdout)
    assert scores["perplexity"]["score"] == pytest.approx(math.exp(-sum(found) / len(found)), rel=1e-3)
    assert scores["word-perplexity"]["score"] == pytest.approx(math.exp(-sum(found) / (10 + 4)), rel=1e-3)


def test_an_ensemble_of_language_models_scores_with_their_mean(lms):
    [ids] = tiny.tokenizer().encode_target(LINES[:1])
    both = zip(stepped(lms / "ngram", ids), stepped(lms / "rnn-lm", ids), strict=True)
    expected = sum(math.log((math.exp(a) + math.exp(b)) / 2) for a, b in both)
    assert zoo.load_lm([lms / "ngram", lms / "rnn-lm"]).score(LINES[:1]) == pytest.approx([expected], abs=1e-3)


@pytest.mark.parametrize("name", ["ngram", "rnn-lm"])
@pytest.mark.parametrize("search", ["greedy", "beam", "sampling"])
def test_a_continuation_is_scored_given_all_of_its_prompt(lms, monkeypatch, name, search):
    monkeypatch.setattr(Tokenizer, "decode", lambda _, ids: f" |{json.dumps(ids)}")
    options = {"alpha": 0} if search == "beam" else {}
    for result in zoo.load_lm(lms / name).stream(["", *LINES], search, search_options=options, max_length=4):
        prompt, _, added = result.translation.partition("|")
        *opening, end = tiny.tokenizer().encode_target([prompt])[0]
        expected = sum(stepped(lms / name, [*opening, *json.loads(added), end])[len(opening) :])
        assert prompt.strip() == result.source
        assert result.segments[0].hypotheses[0].score == pytest.approx(expected, abs=1e-3)


def test_a_model_with_learned_positions_counts_them_through_the_prompt_and_stays_within_them(lms, monkeypatch):
    positions, step = [], RnnLm.step
    monkeypatch.setattr(RnnLm, "max_length", 6)
    monkeypatch.setattr(RnnLm, "replayable", False)  # The line below reads a tensor.
    monkeypatch.setattr(RnnLm, "step", lambda lm, *given: positions.append(int(given[1])) or step(lm, *given))
    predictor = zoo.load_lm(lms / "rnn-lm")
    predictor.complete(["rot Hund singt"], "greedy")
    assert positions == [0, 1, 2, 3, 4, 5]
    with pytest.raises(zoo.ZooError, match="Line 2 has 7 tokens"):
        predictor.score(["rot " * 5, "rot " * 6])


def test_a_prompt_is_kept_as_typed_and_may_be_complete_already(imported):
    result = succeed("run", "--model", imported, "--search", "greedy", "a", "a  b", "", "Ünknown <s> a")
    assert result.stdout.splitlines() == ["a b", "a b", "a b", "Ünknown <s> a b"]


def test_a_piece_may_finish_the_last_word_of_a_prompt(tmp_path, untrained):
    (tmp_path / "text").write_text("Hundehaus alt\n" * 9, encoding="utf-8")
    folder = zoo.train(model="ngram", lang="de", data=tmp_path / "text", vocab=untrained, out=tmp_path / "lm")
    assert zoo.load_lm(folder).complete(["Hund", "Hundehaus"], "greedy") == ["Hundehaus alt"] * 2


def test_each_line_gets_the_score_that_the_arpa_file_gives(imported):
    lines, expected = ["a b", "", "b z"], [-0.125 - 0.25 - 0.0625, -0.5 - 1, (-0.5 - 0.75) + (-0.125 - 2) - 1]
    text = succeed("run", "--model", imported, "--score", *lines).stdout
    assert text == "".join(f"{score * math.log(10):.4f}\t{line}\n" for score, line in zip(expected, lines, strict=True))
    last = succeed("run", "--model", imported, "--score", "--format", "jsonl", *lines).stdout.splitlines()[-1]
    assert json.loads(last) == {"line": 3, "source": "b z", "score": pytest.approx(expected[2] * math.log(10))}
    assert zoo.load_lm(imported).perplexity(lines).unknown == 1


@pytest.mark.parametrize(("name", "file"), [("words", "lm.arpa.gz"), ("ngram", "lm.arpa")])
def test_an_exported_model_comes_back_the_same(lms, tmp_path, untrained, name, file):
    succeed("export", "--model", lms / name, "-o", tmp_path / file)
    importing = ["import", tmp_path / file, "--lang", "de", "--out", tmp_path / "back"]
    if name == "ngram":
        assert "are pieces, not words" in refusal(*importing)
        importing += ["--vocab", untrained]
    succeed(*importing)
    assert zoo.load_lm(tmp_path / "back").score(LINES) == pytest.approx(zoo.load_lm(lms / name).score(LINES), abs=1e-3)


def test_mistakes_are_named_and_overwrite_nothing(lms, untrained, imported, tmp_path):
    ngram, arpa, new = lms / "ngram", tmp_path / "lm.arpa", tmp_path / "new"
    (tmp_path / "blank").write_text("\n", encoding="utf-8")
    for words, message in [
        (["run", "--model", "ngram", "a"], "zoo train --model ngram --lang"),
        (["run", "--model", ngram, "--to", "de", "a"], "leave out --to"),
        (["run", "--model", ngram, "--score", "--search.size", 2, "a"], "leave out --search.size"),
        (["run", "--model", untrained, "--score", "a"], "needs a language model"),
        (["run", "--model", ngram, "rot " * 5000], "Shorten it"),
        (["eval", "--model", ngram, "--data", lms / "text", "--metric", "bleu"], "leave out --metric"),
        (["eval", "--model", ngram, "--data", lms / "text", "--pair", "en-de"], "leave out --pair"),
        (["eval", "--model", ngram, "--data", tmp_path / "blank"], "no lines to score"),
        (["eval", "--model", untrained, "--data", lms / "text", "--lang", "de"], "takes --pair"),
        (["export", "--model", ngram, "-o", arpa], "--overwrite"),
        (["export", "--model", lms / "rnn-lm", "-o", new], "no file format"),
        (["import", arpa, "--lang", "en", "--out", imported], "never overwrites"),
        (["import", arpa, "--lang", "en", "--out", new, "--vocab", lms / "words"], "2 tokens of"),
        (["import", tmp_path / "none", "--lang", "en", "--out", new], "no file"),
        (["train", "--init", ngram, "--lang", "de", "--data", lms / "text", "--out", new], "cannot be fine-tuned"),
    ]:
        assert message in refusal(*words)
    assert arpa.read_text(encoding="utf-8") == ARPA and not new.exists()


def test_each_kind_of_model_has_its_own_loader(lms, untrained):
    with pytest.raises(zoo.ZooError, match="is a language model"):
        zoo.load(lms / "ngram")
    with pytest.raises(zoo.ZooError, match="is not a language model"):
        zoo.load_lm(untrained)


def test_counts_keep_their_precision_whatever_is_asked(lms):
    assert zoo.load_lm(lms / "ngram", precision="bfloat16").score(LINES) == zoo.load_lm(lms / "ngram").score(LINES)


def test_a_perplexity_of_mostly_unknown_words_comes_with_a_warning(lms, caplog):
    predictor = zoo.load_lm(lms / "words")
    predictor.perplexity(["rot Hund schläft"])
    assert not caplog.messages
    predictor.perplexity(["개가 달린다 빨리"])
    assert "75% of the scored tokens are <unk>" in caplog.text
