"""Several languages in one model: tags, `--to`, zero-shot directions and `--via`."""

import json
import math

import pytest

import tiny
import zoo
from commands import refusal, succeed

WORDS = "rouge vert bleu petit vieux chien chat oiseau maison arbre chante dort"
FRENCH = dict(zip(tiny.WORDS, WORDS.split(), strict=True))
PAIRS = ["en-de", "de-en", "en-fr", "fr-en"]


def rows(count):
    return [(en, de, " ".join(map(FRENCH.get, en.split()))) for en, de in tiny.pairs(count)]


def table(path, lines):
    path.write_text("\n".join(map("\t".join, [("en", "de", "fr"), *lines])), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multilingual")
    sizes = {"layers": 1, "width": 64, "heads": 2, "feed_forward": 64, "dropout": 0}
    arguments = {"steps": 400, "learning_rate": 0.01, "batch_tokens": 512, "device": "cpu", "precision": "float32"}
    data = table(folder / "words.tsv", rows(600))
    return zoo.train(model="transformer", model_options=sizes, data=data, pair=PAIRS, out=folder / "model", **arguments)


@pytest.mark.parametrize("tag", ["everywhere", "source"])
@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_every_architecture_gets_the_same_tags_in_training_and_in_translating(run, tmp_path, architecture, tag):
    data, (english, german, french) = table(tmp_path / "few.tsv", rows(12)), zip(*rows(12), strict=True)
    arguments = {"model": architecture, "model_options": tiny.SIZES[architecture], "steps": 1, "tag": tag}
    run(data=data, valid=data, pair=["en-de", "en-fr"], **arguments)
    translator = zoo.load(run.folder, precision="float32")
    # Each word is one piece, so both languages have as many.
    both = translator.perplexity(english, german, to="de") * translator.perplexity(english, french, to="fr")
    assert math.sqrt(both) == pytest.approx(run.record["valid_perplexity"], rel=1e-4)


@pytest.mark.parametrize(
    ("source", "target", "way"), [(0, 1, {}), (0, 2, {}), (2, 0, {}), (1, 2, {}), (1, 2, {"via": "en"})]
)
def test_to_chooses_the_language_also_in_a_direction_never_trained(trained, source, target, way):
    unseen, to = rows(640)[600:], ("en", "DE", "fr")[target]
    found = zoo.load(trained).translate([row[source] for row in unseen], "greedy", to=to, **way)
    words = {word for row in rows(600) for word in row[target].split()}
    assert sum(set(line.split()) <= words for line in found) >= 38
    assert sum(line == row[target] for line, row in zip(found, unseen, strict=True)) >= 20


@pytest.mark.parametrize("typed", ["<2fr>", "<tag2>"])
def test_a_typed_tag_stays_text(trained, typed):
    tag, *pieces = zoo.load(trained).attention(f"{typed} dog", "Hund", to="de").source
    spelled = [chr(int(piece[3:5], 16)) if piece.startswith("<0x") else piece for piece in pieces]
    assert tag == "<2de>" and typed not in pieces and "".join(spelled) == f"▁{typed}▁dog</s>"


def test_via_is_two_translations_and_shows_the_first_in_its_segments(trained):
    translator, lines = zoo.load(trained), ["rot Hund singt", "", "alt Baum"]
    english = translator.translate(lines, to="en")
    flags = ["--model", trained, "--to", "fr", "--via", "EN", "--format", "jsonl", "--n-best", 2]
    results = [json.loads(line) for line in succeed("run", *flags, *lines).stdout.splitlines()]
    assert [result["source"] for result in results] == lines
    assert [result["translation"] for result in results] == translator.translate(english, to="fr")
    assert ["".join(part["source"] for part in result["segments"]) for result in results] == english


def test_eval_scores_a_pivoted_direction_by_what_the_pivot_gave(trained, tmp_path):
    _, german, french = zip(*rows(10), strict=True)
    flags = ["--model", trained, "--data", table(tmp_path / "test.tsv", rows(10)), "--pair", "de-fr", "--json"]
    direct, pivoted = (json.loads(succeed("eval", *flags, *more).stdout) for more in ([], ["--via", "en"]))
    translator = zoo.load(trained)
    for scores, sources in ((direct, german), (pivoted, translator.translate(german, to="en"))):
        assert scores["perplexity"]["score"] == pytest.approx(translator.perplexity(sources, french, to="fr"))
        assert scores["chrf"]["score"] > 60
    assert "is the source language" in refusal("eval", *flags, "--via", "de")


def test_a_missing_or_unknown_language_lists_the_known_ones(trained, untrained):
    for flags in ([], ["--to", "ko"]):
        assert "German (de), English (en), French (fr)" in refusal("run", "--model", trained, *flags, "dog")
    for via in ("ko", "fr"):
        assert "one of: German (de), English (en)." in refusal(
            "run", "--model", trained, "--to", "fr", "--via", via, "dog"
        )
    assert "has none" in refusal("run", "--model", untrained, "--via", "en", "dog")
