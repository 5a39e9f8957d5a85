"""Choosing a model, its languages and a search, where the shipped models cannot show it."""

from dataclasses import dataclass

import pytest

from fakes import FakeModel
from zoo import registry
from zoo.errors import ZooError
from zoo.plugin import Spec, option
from zoo.serving import texts
from zoo.serving.served import ServedModels
from zoo.text.terms import GlossaryFile
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Router


def serving(*pairs, **defaults):
    """A served fake model for each pair, such as `en-de`."""
    return ServedModels(Router([FakeModel(str, pair) for pair in pairs]), TranslateOptions(**defaults))


def test_a_glossary_holds_for_each_pair_that_its_header_names(tmp_path):
    (tmp_path / "terms.csv").write_text("de,en\nHund,dog\n")
    served = serving("en-fr", "en-de", "de-en", glossary=tmp_path / "terms.csv")
    glossaries = {to: served.route(None, {"to": to}).glossary for to in ("fr", "de", "en")}
    assert glossaries["fr"] is None
    assert [glossaries[to].find("dog Hund")[0].target for to in ("de", "en")] == ["Hund", "dog"]


@pytest.mark.parametrize(("header", "columns"), [("source,target", None), ("Term,Begriff", "Term,Begriff")])
def test_a_glossary_that_names_no_languages_holds_for_the_first_direction_alone(tmp_path, header, columns):
    (tmp_path / "terms.csv").write_text(f"{header}\ndog,Hund\n")
    served = serving("en-de", "en-fr", glossary=GlossaryFile(str(tmp_path / "terms.csv"), columns))
    assert [bool(served.route(None, {"to": to}).glossary) for to in ("de", "fr")] == [True, False]


def test_glossaries_combine_for_each_pair(tmp_path):
    for name, text in {"a": "en,de\ndog,Hund", "b": "en,de,fr\ndog,Köter,chien\ncat,Katze,chat"}.items():
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
    served = serving("en-de", "en-fr", glossary=[tmp_path / "a.csv", tmp_path / "b.csv"])
    terms = [served.route(None, {"to": to}).glossary.find("dog cat") for to in ("de", "fr")]
    assert [[term.target for term in found] for found in terms] == [["Hund", "Katze"], ["chien", "chat"]]


def test_a_model_that_reads_any_language_is_given_only_real_ones():
    served = serving("mul-eng")
    assert served.targets["ko"] == ["en"]
    routes = [served.route(None, {"from_": source, "to": "EN-US"}) for source in ("KO", "Korean", "ko-what")]
    assert {route.direction.source for route in routes} == {"ko"}
    with pytest.raises(ZooError, match="'nonsense' is no language"):
        served.route(None, {"from_": "nonsense", "to": "en"})


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"from_": "de"}, "several languages. Give `to` one of: English .en., French"),
        ({"from_": "de", "to": "ko"}, "No model here translates from German into Korean"),
    ],
)
def test_no_model_is_said_to_translate_only_if_none_does(asked, cause):
    served = ServedModels(Router([FakeModel(str, "en-de"), FakeModel(str, "de-en", "de-fr")]), TranslateOptions())
    with pytest.raises(ZooError, match=cause):
        served.route(None, asked)


def test_named_models_serve_only_the_allowed_languages():
    served = ServedModels(Router([FakeModel(str, "en-de", "en-fr", "fr-en")]), TranslateOptions(), ["en", "fr"])
    assert (served.targets, served.first_direction) == ({"en": ["fr"], "fr": ["en"]}, ("en", "fr"))
    with pytest.raises(ZooError, match="does not translate German"):
        served.route(None, {"from_": "en", "to": "de"})


def test_a_text_comes_back_as_it_is_only_if_its_script_is_the_targets_too():
    served = serving("zho_Hans-zho_Hant", "zho_Hans-eng_Latn")
    translated = {
        to: bool(texts._read(served, "你好", None, {"from_": source, "to": to}, texts.Reading()).lines)
        for source, to in [("zh", "zh-Hant"), ("zh", "ZH-HANS"), ("en", "EN-GB")]
    }
    assert translated == {"zh-Hant": True, "ZH-HANS": False, "EN-GB": False}


def test_among_many_languages_a_word_or_two_of_english_is_detected_as_english():
    served = serving("mul-kor")
    expected = {"Hello": "en", "Settings": "en", "Open file": "en", "Bonjour": "fr", "Gracias": "es", "war": "en"}
    assert {text: served.route(None, {"from_": "auto"}, text).guess.language for text in expected} == expected


def test_default_options_hold_for_the_default_search_alone():
    served = serving("en-de", search_options={"size": "3", "alpha": "0"})
    route = served.route(None, {"search": "Beam", "search_options": {"alpha": 2}})
    assert [route.model.search_settings(route.options)[name] for name in ("size", "alpha")] == [3, 2]
    assert not served.route(None, {"search": "greedy"}).options.search_options
    same = [served.route(None, asked).options.batch_key for asked in ({"search_options": {"size": 3}}, {})]
    assert same[0] == same[1] != route.options.batch_key


def test_a_request_cannot_give_a_search_free_text_which_might_be_a_path(monkeypatch):
    @dataclass(frozen=True)
    class Options:
        table: str = option("", "A file.")

    spec = Spec(name="reading", summary="", options=Options, implementation="zoo_plugins.searches.greedy:GreedySearch")
    plugins = (*registry.plugins(), registry.Plugin("search", "other", spec))
    monkeypatch.setattr(registry, "plugins", lambda: plugins)
    served = serving("en-de", search="reading", search_options={"table": "mine.tsv"})
    assert served.route(None, {}).options.search_options == {"table": "mine.tsv"}
    with pytest.raises(ZooError, match="Only whoever starts the server"):
        served.route(None, {"search_options": {"table": "yours.tsv"}})
