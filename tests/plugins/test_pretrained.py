"""The shipped models. Their cards and the docs give scores on the test set, and these tests hold them to it."""

import json
import re
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import fmean

import pytest
import sacrebleu

import zoo
from commands import succeed
from directions import share_in
from tokenized_bleu import tokenized, tokenized_bleu
from zoo.corpora import open_corpus, parse_pair
from zoo_plugins import pretrained

NAMES = [spec.name for spec in pretrained.zoo_pretrained()]
GERMAN = {"transformer": 41.5, "rnn-attention": 36, "additive-attention": 36, "convs2s": 37}

load = cache(lambda name: zoo.load(name, device="cpu"))


def card(name):
    return (pretrained.folder(name) / "README.md").read_text(encoding="utf-8")


def stated(name, row):
    """A row's first score in the card, give or take what another processor's rounding can change."""
    return pytest.approx(float(re.search(rf"\| {row} \| ([\d.]+)", card(name))[1]), abs=0.15)


@cache
def translated(name, search="beam", pair="en-de"):
    """The translations of the test set, and its references."""
    sources, references = zip(*open_corpus("multi30k:test").read(parse_pair(pair)), strict=True)
    return load(name).translate(sources, search, to=parse_pair(pair).target, split=False), references


def bleu(*arguments):
    translations, references = translated(*arguments)
    return sacrebleu.corpus_bleu(translations, [references]).score


@pytest.mark.parametrize("name", NAMES)
def test_a_model_is_small_and_its_card_records_its_command_and_terms(name):
    folder = pretrained.folder(name)
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 6_000_000
    assert json.loads((folder / "config.json").read_bytes())["training"]["command"] in " ".join(
        card(name).replace("\\\n", "").split()
    )
    assert "non-commercial" in card(name)


@pytest.mark.parametrize("search", ["greedy", "beam", "sampling"])
@pytest.mark.parametrize("name", GERMAN)
def test_a_model_translates_a_caption_under_every_search(name, search):
    cool = ["--search.temperature", "0.3"] if search == "sampling" else []
    output = succeed("run", "--model", name, "--search", search, *cool, "A dog runs on the beach.").stdout
    assert re.fullmatch(r"Ein Hund (rennt|läuft) (am|auf dem|über den) Strand\.\n", output)


def is_unfamiliar(result):
    return any(notice.kind == "unfamiliar" for notice in result.warnings)


@pytest.mark.parametrize(("name", "search"), [*zip(NAMES, cycle(["greedy", "beam", "sampling"]))])
def test_a_model_says_when_it_is_lost(name, search):
    results = load(name).stream(["The invoice is overdue.", "A dog runs on the beach."], search, to="de")
    assert [*map(is_unfamiliar, results)] == [True, False]


def test_few_captions_are_unfamiliar_and_most_of_a_software_manual_is(multi30k, libreoffice):
    def share(corpus):
        sources = [source for source, _ in open_corpus(str(corpus)).read(parse_pair("en-de"))]
        return fmean(map(is_unfamiliar, load("transformer").stream(sources, "greedy", max_length=2)))

    assert share("multi30k:val") <= 0.04 and share(libreoffice / "dev.en-de.tsv.gz") >= 0.85


def test_the_german_models_make_an_ensemble():
    assert len({load(name).vocabulary for name in GERMAN}) == 1
    assert "Hund" in zoo.load(list(GERMAN)).translate(["A dog runs on the beach."])[0]


@pytest.mark.parametrize(("name", "least"), GERMAN.items())
def test_a_model_scores_what_its_card_says(multi30k, name, least):
    assert bleu(name) == stated(name, "BLEU, beam")
    assert bleu(name) >= least


def test_beam_search_beats_greedy_search(multi30k):
    assert bleu("transformer") > bleu("transformer", "greedy")


def test_the_transformer_has_the_tokenized_score_of_its_card_and_passes_the_published_one(multi30k):
    reference = (multi30k / "test_2016_flickr.lc.norm.tok.de").read_text(encoding="utf-8").splitlines()
    translations, references = translated("transformer")
    assert tokenized(references) == reference
    score = tokenized_bleu(translations, references)
    assert score == stated("transformer", "Lowercased, tokenized BLEU, beam")
    assert score > 41.02


def test_the_multilingual_model_translates_german_to_french_without_having_seen_it(multi30k):
    name = "transformer-multilingual"
    assert all("en" in pair for pair in load(name).pairs)
    assert bleu(name, "beam", "de-fr") == stated(name, "de-fr")
    assert bleu(name, "beam", "de-fr") >= 25
    assert share_in("fr", translated(name, "beam", "de-fr")[0]) >= 95


def test_the_readme_shows_what_its_first_command_prints():
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    assert load("transformer").translate(["A dog runs on the beach."])[0] in readme
