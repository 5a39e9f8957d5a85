from dataclasses import replace

import pytest

import tiny
import zoo
from commands import succeed
from zoo.engine.directions import Direction
from zoo.engine.loaded import languages_of
from zoo.runtime import Runtime
from zoo.translation import pipeline
from zoo.translation.options import TranslateOptions


def knowing(*pairs):
    targets = {target for _, target in pairs}
    return replace(tiny.model(), pairs=list(pairs), tokenizer=tiny.tokenizer().with_tags(targets), max_length=256)


@pytest.fixture(scope="module")
def model():
    return knowing(("eng", "deu"), ("deu", "eng"), ("fra", "eng"), ("eng", "fra"))


def test_languages_are_named_in_any_way(model):
    languages = languages_of([model])
    assert languages.direction("French", "de-DE") == ("fra", "deu")
    assert languages.pivot("en", Direction("fra", "deu")) == "eng"


def test_the_source_needs_no_naming_where_only_one_is_possible(model):
    assert languages_of([knowing(("en", "de"), ("de", "en"))]).direction(None, "en") == ("de", "en")
    assert languages_of([model]).direction(None, "en") == (None, "eng")


def test_a_source_that_the_model_does_not_read_is_refused_unless_it_reads_a_family(model):
    with pytest.raises(zoo.ZooError, match=r"does not translate from Korean\. It knows: German \(deu\), English"):
        languages_of([model]).direction("ko", "de")
    for family in ("mul", "ROMANCE", "roa"):
        assert languages_of([knowing((family, "en"))]).direction("fr", None) == ("fr", "en")


def test_the_source_language_s_rules_find_the_sentences(model, tmp_path):
    model.save(tmp_path)
    flags = ["--to", "English", "--format", "jsonl", "--max-length", 2, "Am 3. Mai kam Dr. Weber."]
    assert succeed("run", "--model", tmp_path, *flags).stdout.count("hypotheses") == 2
    assert succeed("run", "--model", tmp_path, "--from", "de", *flags).stdout.count("hypotheses") == 1


def test_strangers_lines_go_through_together_and_each_gets_what_it_would_alone():
    model = knowing(("en", "de"), ("en", "fr"), ("fr", "de"))
    router = tiny.translator(model, Runtime.choose("cpu", "auto", "float32")).router
    wishes = [{"to": "de"}, {"to": "fr"}, {"to": "de", "seed": 2}, {"to": "de", "via": "fr"}, {"to": "de", "n_best": 2}]
    routes = [router.route(TranslateOptions(search="sampling", from_="en", max_length=6, **wish)) for wish in wishes]
    lines = [pipeline.Line(1, "red dog", route) for route in routes]
    together = [outcome.result.translation for outcome in pipeline.translate(lines)]
    assert together == [pipeline.translate([line])[0].result.translation for line in lines]
    assert together[0] != together[2]
