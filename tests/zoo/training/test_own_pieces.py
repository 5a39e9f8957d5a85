"""With several target languages, a translation keeps to the pieces of its own. The models here have barely trained."""

import json

import pytest

import tiny
import zoo
from zoo.models.folder import Model
from zoo.models.own_pieces import foreign

BOTH = ["en-de", "de-en"]
WORDS = {"en": set(tiny.WORDS), "de": set(tiny.WORDS.values())}


def written(folders, to):
    """The languages whose words come up in random translations, more often than smaller pieces spell them by chance."""
    lines = zoo.load(folders).translate(["red dog"] * 200, "sampling", to=to, max_length=20)
    text = " " + " ".join(lines)
    return {language for language, words in WORDS.items() if sum(text.count(f" {word}") for word in words) > 15}


def banned(run, to):
    model = Model.load(run.folder)
    return {model.tokenizer.pieces[number] for number in foreign(model.own_pieces, model.tokenizer, to)}


@pytest.mark.parametrize("to", WORDS)
def test_only_the_target_languages_words_are_written(run, other, to):
    assert written(run(pair=BOTH).folder, to) == {to}
    assert written(other(pair=BOTH, pieces="all").folder, to) == {"en", "de"}
    assert run.bytes == other.bytes
    assert written([run.folder, other.folder], to) == {"en", "de"}


def test_one_target_language_bans_nothing(run):
    assert "own_pieces" not in run().config


def test_characters_bytes_and_unseen_pieces_stay_for_spelling_other_words(run, other, tmp_path):
    path = tmp_path / "more.tsv"
    path.write_text("en\tde\n" + "".join(f"{en} 한 x\t{de} rot\n" for en, de in tiny.pairs(200)), encoding="utf-8")
    run(pair=BOTH, data=path, vocab=other().folder)
    assert banned(run, "de") == {f"\u2581{word}" for word in WORDS["en"]}


def test_fine_tuning_adds_to_the_pieces_and_forgets_none(run, other, tmp_path):
    path = tmp_path / "loans.tsv"
    path.write_text("en\tde\n" + "".join(f"red {'dog ' * n}\trot {'dog ' * n}\n" for n in range(30)), encoding="utf-8")
    other(model=None, model_options=None, init=run(pair=BOTH).folder, data=path)
    assert banned(run, "de") - banned(other, "de") == {"\u2581dog"}
    assert banned(other, "de") < banned(run, "de") and banned(other, "en") == banned(run, "en")


def test_fine_tuning_a_model_with_no_record_bans_nothing(run, other):
    assert "own_pieces" not in other(model=None, model_options=None, init=run().folder, pair=BOTH).config


def test_a_resumed_run_keeps_the_record(run, other):
    run.stopped_at(3, pair=BOTH)(pair=BOTH, resume=True)
    assert run.config["own_pieces"] == other(pair=BOTH).config["own_pieces"]


def test_a_damaged_record_is_named(run):
    config = run(pair=BOTH).config
    config["own_pieces"]["de"] = "AAAA"
    (run.folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(zoo.ZooError, match="pieces do not fit the vocabulary"):
        zoo.load(run.folder)
