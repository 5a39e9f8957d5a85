"""The warning `unfamiliar`: its measure, the limit that training sets, and which models have one."""

import json
import math
import random
import shutil
from pathlib import Path

import pytest

import tiny
import zoo
from zoo import ZooError
from zoo.models.familiarity import Familiarity, count_stems

KNOWN, NEW = "red dog sleeps", "invoice overdue"


def lost(model, line, to=None, from_=None, **loading):
    [result] = zoo.load(model, device="cpu", **loading).stream([line], "greedy", max_length=4, to=to, from_=from_)
    return any(notice.kind == "unfamiliar" for notice in result.warnings)


def office(path, header="en\tde"):
    """A corpus in which the first language has words that `tiny.pairs` lacks."""
    rows = [
        (source.replace("dog", "invoice").replace("red", "overdue"), target) for source, target in tiny.pairs(200, 1)
    ]
    path.write_text("\n".join([header, *map("\t".join, rows)]), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory, corpus):
    arguments = {"model_options": tiny.SIZES["transformer"], "steps": 2, "device": "cpu"}
    folder = tmp_path_factory.mktemp("familiar") / "model"
    return zoo.train(model="transformer", data=corpus, pair="en-de", out=folder, **arguments)


def test_rarity_is_the_mean_over_words_with_two_common_ones_added():
    known = Familiarity.fit(count_stems(["the"] * 100 + ["Übersetzung"] * 7), ["the"], "en")
    rarity = known.rarity("THE U\u0308bersetzungen, 12 invoices!")
    assert rarity == pytest.approx((0 + math.log2(64 / 8) + math.log2(64 / 1)) / (3 + 2))


def test_about_three_in_a_hundred_new_lines_exceed_the_limit_even_of_several_sentences():
    rng = random.Random(0)

    def sentence():  # Zipf's law
        return " ".join(f"W{int(rng.paretovariate(0.4))}" for _ in range(rng.randint(4, 12))) + "."

    validation = [f"{sentence()} {sentence()}" for _ in range(1000)]
    known = Familiarity.fit(count_stems(sentence() for _ in range(2000)), validation, "en")
    flagged = sum(max(known.rarity(sentence()), known.rarity(sentence())) > known.limit for _ in range(2000))
    assert 0.015 < flagged / 2000 < 0.045


def test_a_trained_model_knows_its_own_words_and_its_folder_does_not_list_them(trained):
    assert lost(trained, NEW) and lost(trained, f"Red dog sleeps. Invoice overdue. {KNOWN.title()}.")
    assert not lost(trained, KNOWN) and "sleeps" not in (trained / "config.json").read_text()


def test_protected_spans_and_terms_do_not_count(trained):
    [result] = zoo.load(trained).stream(
        ["dog invoice https://a.org/is/overdue"], "greedy", glossary={"invoice": "Haus"}, max_length=4
    )
    assert "unfamiliar" not in [notice.kind for notice in result.warnings]


def test_fine_tuning_adds_words_and_an_ensemble_is_lost_only_if_all_its_members_are(trained, run, tmp_path):
    run(model=None, model_options=None, init=trained, data=office(tmp_path / "office.tsv"))
    assert not lost(run.folder, NEW) and not lost(run.folder, KNOWN) and lost(run.folder, "annual report")
    assert not lost([trained, run.folder], NEW) and lost([trained, run.folder], "annual report")


def test_a_model_that_only_borrows_a_vocabulary_borrows_no_words(trained, run, tmp_path):
    run(vocab=trained, data=office(tmp_path / "office.tsv"), steps=1)
    assert lost(run.folder, "red dog") and not lost(run.folder, NEW)


def test_a_model_without_the_record_never_warns_until_it_is_fine_tuned(trained, run):
    old = Path(__file__).parents[2] / "fixtures" / "format-1" / "model"
    assert not lost(old, NEW)
    shutil.copytree(trained, bare := run.folder.with_name("bare"))
    config = json.loads((bare / "config.json").read_bytes())
    del config["familiarity"]
    (bare / "config.json").write_text(json.dumps(config))
    assert not lost([trained, bare], NEW)
    assert lost(run(model=None, model_options=None, init=bare).folder, NEW)


def test_each_source_language_has_its_own_words(run):
    run(pair=["en-de", "de-en"], steps=1)
    assert lost(run.folder, KNOWN, from_="de", to="en") and not lost(run.folder, "rot Hund", from_="de", to="en")
    assert lost(run.folder, "rot Hund", to="de") and not lost(run.folder, KNOWN, to="de")


def test_a_damaged_record_is_refused(trained, tmp_path):
    config = json.loads((shutil.copytree(trained, tmp_path / "copy") / "config.json").read_bytes())
    config["familiarity"]["en"]["counts"] = "AAAA"
    (tmp_path / "copy" / "config.json").write_text(json.dumps(config))
    with pytest.raises(ZooError, match=r"damaged, in config\.json"):
        zoo.load(tmp_path / "copy")
