"""Each smoothing against fractions worked out here, against NLTK and KenLM, and on texts too small to estimate from."""

import random
from pathlib import Path

import nltk.lm
import pytest
import torch
from nltk.util import everygrams
from pytest import approx

import ngrams
from commands import succeed
from ngrams import SMOOTHINGS, Model
from zoo.errors import ZooError
from zoo.options import build
from zoo_plugins.language_models import NgramOptions
from zoo_plugins.language_models.ngram import counts

# Five tokens can come next: a, b, c, </s> and <unk>. Of the 10 that do, a and </s> are 3 each, and b and c are 2.
# Bigrams: <s> a (2), <s> b, a b, a c (2), b a, b </s>, c </s> (2). So n₁ = 4 and n₂ = 3.
LINES = ["a b", "a c", "b a c"]


def bigrams(smoothing, **options):
    return Model.counted(LINES, order=2, smoothing=smoothing, **options)


def test_add_k_adds_to_every_count_and_is_uniform_after_a_new_context():
    model = Model.counted(LINES, order=3, smoothing="add-k", k=0.5)
    assert model.after("") == approx({"a": 5 / 11, "b": 3 / 11, "c": 1 / 11, "</s>": 1 / 11, "<unk>": 1 / 11, "<s>": 0})
    assert model.after("b a") == approx({"a": 1 / 7, "b": 1 / 7, "c": 3 / 7, "</s>": 1 / 7, "<unk>": 1 / 7, "<s>": 0})
    assert model.after("c a")["c"] == approx(1 / 5)


def test_interpolation_mixes_bigram_unigram_and_uniform():
    found = bigrams("interpolation", weight=0.7).after("a")
    assert found["c"] == approx(0.7 * 2 / 3 + 0.3 * (0.7 * 2 / 10 + 0.3 / 5))
    assert found["a"] == approx(0.3 * (0.7 * 3 / 10 + 0.3 / 5))
    assert found["<unk>"] == approx(0.3 * 0.3 / 5)


def test_absolute_discounting_estimates_its_discount_from_counts_of_counts():
    d = 4 / (4 + 2 * 3)
    unigram = (2 - 0.5) / 10 + 0.5 * 4 / 10 / 5  # No unigram was seen once, so their discount is 0.5.
    assert bigrams("absolute").after("a")["c"] == approx((2 - d) / 3 + d * 2 / 3 * unigram)


def test_back_off_gives_what_it_takes_to_unseen_tokens_alone():
    unigram = {"a": 2.75 / 10, "b": 1.75 / 10, "c": 1.75 / 10, "</s>": 2.75 / 10, "<unk>": 4 * 0.25 / 10}
    model = bigrams("back-off", discount=0.25)
    assert model.after("new") == approx({**unigram, "<s>": 0})
    gamma = (2 * 0.25 / 3) / (1 - unigram["b"] - unigram["c"])
    unseen = {token: gamma * unigram[token] for token in ("a", "</s>", "<unk>")}
    assert model.after("a") == approx({"b": 0.75 / 3, "c": 1.75 / 3, "<s>": 0, **unseen})


def test_kneser_ney_counts_the_tokens_that_a_word_has_followed():
    # a, b and </s> have followed two tokens each, and c only one. With no count of 3, D₁ = 0.5 and D₂ = 1.
    spread = (3 * 1 + 0.5) / 7 / 5
    unigram = {"b": (2 - 1) / 7 + spread, "c": (1 - 0.5) / 7 + spread}
    found, gamma = bigrams("kneser-ney").after("a"), (0.5 + 1) / 3
    assert found["b"] == approx((1 - 0.5) / 3 + gamma * unigram["b"])
    assert found["c"] == approx((2 - 1) / 3 + gamma * unigram["c"])
    assert found["<unk>"] == approx(gamma * spread)


def test_modified_kneser_ney_has_a_discount_for_one_two_and_more():
    model = Model.counted(["a b c d d e e f f f g g g g"], order=1)  # With </s>, n₁ … n₄ are 4, 2, 1 and 1.
    y = 4 / (4 + 2 * 2)
    d1, d2, d3 = 1 - 2 * y * 2 / 4, 2 - 3 * y * 1 / 2, 3 - 4 * y * 1 / 1
    spread = (4 * d1 + 2 * d2 + 2 * d3) / 15 / 9
    found = model.after("")
    assert [found[word] for word in "adfg"] == approx([kept / 15 + spread for kept in (1 - d1, 2 - d2, 3 - d3, 4 - d3)])


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"smoothing": "add-k", "k": 0.3}, lambda order, **rest: nltk.lm.Lidstone(0.3, order, **rest)),
        ({"smoothing": "absolute", "discount": 0.75}, nltk.lm.AbsoluteDiscountingInterpolated),
        ({"discount": 0.6}, lambda order, **rest: nltk.lm.KneserNeyInterpolated(order, 0.6, **rest)),
    ],
    ids=["add-k", "absolute", "kneser-ney"],
)
def test_probabilities_are_those_of_nltk(order, options, peer):
    # NLTK does not smooth unigrams, which comes to the same where every token was seen. It calls <s> unknown here.
    lines = [*ngrams.text(60, words=8), "w0 <unk>"]
    model = Model.counted(lines, order=order, **options)
    words = [token for token in model.vocabulary.tokens if token != "<s>"]
    theirs = peer(order, vocabulary=nltk.lm.Vocabulary(words))
    for line in lines:
        theirs.fit([[gram for gram in everygrams(f"<s> {line} </s>".split(), 1, order) if gram != ("<s>",)]])
    if options.get("smoothing") == "add-k":
        theirs.vocab = Known(words)
    for line in ngrams.text(12, words=8, seed=1):
        history = ["<s>", *line.split()]
        for end in range(order - 1, len(history) + 1):
            found = model.after(" ".join(history[1:end]))
            assert [found[word] for word in words] == approx(
                [theirs.score(word, history[end - order + 1 : end]) for word in words], rel=1e-5
            )


class Known(nltk.lm.Vocabulary):
    """NLTK's V counts an unknown token of its own, which stands for <s> here and never comes next."""

    def __len__(self):
        return super().__len__() - 1


def entries(arpa):
    rows = [line.split("\t") for line in arpa.splitlines() if "\t" in line]
    return {
        (row[1], column): float(value)
        for row in rows
        for column, value in enumerate([row[0], *row[2:]])
        if (row[1], column) != ("<s>", 0)  # It never comes next, and KenLM writes 0.
    }


def test_modified_kneser_ney_gives_the_file_that_kenlm_gives(tmp_path):
    kenlm, ours = Path(__file__).parents[2] / "fixtures" / "kenlm", tmp_path / "ours.arpa"
    flags = ["--model.order", 4, "--unit", "words", "--lang", "xx", "--data", kenlm / "text.txt"]
    succeed("train", "--model", "ngram", *flags, "--out", tmp_path / "model")
    succeed("export", "--model", tmp_path / "model", "-o", ours)
    assert entries(ours.read_text()) == approx(entries((kenlm / "4-gram.arpa").read_text()), abs=2e-6)


TEXTS = {
    "nothing": [],
    "an empty line": [""],
    "one word": ["a"],
    "no n-gram seen once": ["a b c"] * 7,
    "every n-gram seen once": ["a b c d e f"],
    "every token after a": ["a a", "a b", "a c", "a d", "a e", "a f", "a <unk>"],
    "a negative discount": ["a", *["b"] * 2, *["c", "d", "e", "f"] * 3],
    "zipf": ngrams.text(150),
}


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_every_distribution_sums_to_one_and_rules_out_only_the_start(name, smoothing):
    rng = random.Random(0)
    for order in (1, 2, 3, 5, 12):
        model = Model.counted(TEXTS[name], unseen="abcdef", order=order, smoothing=smoothing)
        shuffled = " ".join(rng.choices(model.vocabulary.tokens, k=8))
        for line in [*TEXTS[name][:2], shuffled]:
            found = model.distributions(line)
            assert found.sum(1).tolist() == approx([1] * len(found), abs=1e-5)
            assert (found.min(0).values < 1e-30).nonzero().tolist() == [[model.vocabulary.start]]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_an_order_beyond_the_longest_sentence_costs_and_changes_nothing(smoothing):
    exact, huge = (Model.counted(LINES, order=order, smoothing=smoothing) for order in (5, 10**9))
    assert torch.equal(huge.distributions("b a c a b c a"), exact.distributions("b a c a b c a"))


@pytest.mark.parametrize("given", [{"k": 0.1}, {"weight": 0.9}, {"smoothing": "add-k", "discount": 0.5}])
def test_an_option_of_another_smoothing_is_refused(given):
    with pytest.raises(ZooError, match=rf"model_options..{[*given][-1]}..` needs `model_options..smoothing"):
        build(NgramOptions, given, owner="ngram")


def test_counting_needs_a_smoothing():
    with pytest.raises(ZooError, match="probability 0"):
        bigrams(None)


def test_more_tokens_than_a_count_can_hold_are_refused(monkeypatch):
    monkeypatch.setattr(counts, "MOST_TOKENS", 12)  # LINES has 13, with its marks.
    with pytest.raises(ZooError, match="12 tokens at most"):
        bigrams("add-k")
