"""Published models, by their Hugging Face ids, against transformers."""

import pytest

import zoo
from checkpoints import PREFIX, their_perplexity, their_translations
from tiny import open_model
from zoo import registry
from zoo.models import hub
from zoo.text.lines import read_lines

SMALL, FLAN = "google-t5/t5-small", "google/flan-t5-small"


def download(name):
    try:
        hub.Repository(name).find("config.json")
    except zoo.ZooError as error:
        pytest.skip(f"needs a download: {error}")
    return zoo.load(name, precision="float32")


def theirs(name):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    return AutoModelForSeq2SeqLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="module")
def t5_small():
    return download(SMALL)


@pytest.fixture(scope="module")
def val(multi30k):
    return [list(read_lines(multi30k / f"val.{language}.gz"))[:100] for language in ("en", "de")]


@pytest.mark.peers
def test_t5_small_writes_what_transformers_writes_for_99_of_100_sentences(t5_small, val):
    model, tokenizer = theirs(SMALL)
    lines = sorted(val[0], key=len)
    batches = [[PREFIX + line for line in lines[start : start + 25]] for start in range(0, 100, 25)]
    expected = [line for batch in batches for line in their_translations(model, tokenizer, batch, 100)]
    actual = t5_small.translate(lines, "greedy", to="de")
    assert sum(ours == line for ours, line in zip(actual, expected, strict=True)) >= 99


@pytest.mark.parametrize("search", [plugin.name for plugin in registry.of_kind("search")])
def test_t5_small_translates_under_every_search(t5_small, search):
    [translation] = t5_small.translate(["The house is wonderful."], search, to="de")
    assert "Haus" in translation


def test_t5_small_is_asked_for_the_language_that_is_wanted(t5_small):
    assert "maison" in t5_small.translate(["The house is wonderful."], "greedy", to="fr")[0]
    with pytest.raises(zoo.ZooError, match=r"German .*French .*Romanian"):
        t5_small.translate(["The house is wonderful."])


@pytest.mark.peers
def test_flan_t5_scores_and_writes_as_transformers_does(val):
    ours, (model, tokenizer) = download(FLAN), theirs(FLAN)
    sources, targets = val[0][:8], val[1][:8]
    asked = [PREFIX + line for line in sources]
    expected = their_perplexity(model, tokenizer, asked, targets)
    assert ours.perplexity(sources, targets, to="de") == pytest.approx(expected, rel=1e-4)
    expected = their_translations(model, tokenizer, asked, 16, suppress_tokens=[tokenizer.unk_token_id])
    assert ours.translate(sources, "greedy", to="de", max_length=16) == [line.strip() for line in expected]


@pytest.mark.peers
def test_t5_small_saved_again_by_transformers_cuts_text_as_the_original_does(t5_small, val, tmp_path):
    for part in theirs(SMALL):
        part.save_pretrained(tmp_path)
    (tmp_path / "spiece.model").unlink(missing_ok=True)
    lines = [*val[0], *val[1], "ﬁve m² of ＷＩＤＥ 한글  text…", "a literal </s> or <extra_id_0>"]
    expected = open_model(SMALL).tokenizer.encode_source(lines, "de")
    assert open_model(tmp_path).tokenizer.encode_source(lines, "de") == expected
