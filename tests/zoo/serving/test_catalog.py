"""Choosing a model, its languages and a search, where the shipped models cannot show it."""

from dataclasses import dataclass, replace

import pytest

import tiny
from zoo import registry
from zoo.corpora.glossary import GlossaryFile
from zoo.errors import ZooError
from zoo.plugin import Spec, option
from zoo.runtime import Runtime
from zoo.serving import catalog, texts
from zoo.serving.catalog import Catalog, Defaults
from zoo.serving.detection import Detector
from zoo.translation.translator import Translator


@pytest.fixture(scope="module")
def served():
    """A function from pairs such as `en-de` to the catalog of an untrained model of each."""
    runtime, detector = Runtime.choose("cpu", "torch", "auto"), Detector()

    def translator(pair):
        return Translator(replace(tiny.model(), pairs=[tuple(pair.split("-"))]), runtime)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalog, "Detector", lambda: detector)
        yield lambda *pairs, **defaults: Catalog({pair: translator(pair) for pair in pairs}, Defaults(**defaults))


def test_a_glossary_holds_for_each_pair_that_its_header_names(served, tmp_path):
    (tmp_path / "terms.csv").write_text("de,en\nHund,dog\n")
    found = served("en-fr", "en-de", "de-en", glossary=GlossaryFile(str(tmp_path / "terms.csv")))
    glossaries = {to: found.choose(None, None, to).settings.glossary for to in ("fr", "de", "en")}
    assert glossaries["fr"] is None
    assert [glossaries[to].find("dog Hund")[0].target for to in ("de", "en")] == ["Hund", "dog"]


def test_a_model_that_reads_any_language_is_given_only_real_ones(served):
    found = served("mul-eng")
    assert found.targets["ko"] == ["en"]
    sources = {found.choose(None, source, "EN-US").settings.direction.source for source in ("KO", "Korean", "ko-what")}
    assert sources == {"ko"}
    with pytest.raises(ZooError, match="from 'nonsense'"):
        found.choose(None, "nonsense", "en")


def test_a_text_comes_back_as_it_is_only_if_its_script_is_the_targets_too(served):
    found = served("zho_Hans-zho_Hant", "zho_Hans-eng_Latn")
    read = {
        to: texts._read(found, "你好", None, source, to, texts.Manner(), None).model
        for source, to in [("zh", "zh-Hant"), ("zh", "ZH-HANS"), ("en", "EN-GB")]
    }
    assert read == {"zh-Hant": found.models["zho_Hans-zho_Hant"], "ZH-HANS": None, "EN-GB": None}


def test_among_many_languages_a_word_or_two_of_english_is_detected_as_english(served):
    found = served("mul-kor")
    expected = {"Hello": "en", "Settings": "en", "Open file": "en", "Bonjour": "fr", "Gracias": "es", "안녕": "ko"}
    assert {text: found.detect(text).language for text in expected} == expected


def test_default_options_hold_for_the_default_search_alone(served):
    found = served("en-de", search_options={"size": "3", "alpha": "0"})
    model = found.models["en-de"]
    changed = found.search(model, "Beam", {"alpha": 2}).decoder.search.options
    assert (changed.size, changed.alpha) == (3, 2)
    assert found.search(model, "greedy").beams == 1
    assert found.search(model, options={"size": 3}).key == found.search(model).key


def test_a_request_cannot_give_a_search_free_text_which_might_be_a_path(served, monkeypatch):
    @dataclass(frozen=True)
    class Options:
        table: str = option("", "A file.")

    spec = Spec(name="reading", summary="", options=Options, implementation="zoo_plugins.searches.greedy:GreedySearch")
    plugins = (*registry.plugins(), registry.Plugin("search", "other", spec))
    monkeypatch.setattr(registry, "plugins", lambda: plugins)
    found = served("en-de", search="reading", search_options={"table": "mine.tsv"})
    assert found.search(found.models["en-de"]).decoder.search.options.table == "mine.tsv"
    with pytest.raises(ZooError, match="Only whoever starts the server"):
        found.search(found.models["en-de"], options={"table": "yours.tsv"})
