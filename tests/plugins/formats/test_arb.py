import json
import re
from dataclasses import replace

import pytest

from documents import texts, translated, updated, writing
from npm import in_node
from zoo.documents.document import Document
from zoo.testing import FormatConformance

ARB = """{
  "@@locale": "en",
  "hello": "Hello {name}",
  "@hello": {
    "description": "A greeting",
    "placeholders": {"name": {"type": "String", "example": "Some body"}}
  },
  "step_one": "left",
  "step_other": "The last"
}"""


class TestArb(FormatConformance):
    name = "arb"
    samples = (ARB.encode(),)
    damaged = (b"[]", b'{"a": }')


def test_metadata_stays_and_keys_are_no_plurals():
    assert texts("a.arb", ARB) == ["Hello {name}", "left", "The last"]
    assert translated("a.arb", ARB, lambda passage: passage, "pt-BR") == ARB.replace('"en"', '"pt_BR"')


@pytest.mark.parametrize(
    ("output", "locale", "warning"),
    [("my_app_de_DE.arb", "de_DE", ""), ("out.arb", "de", ""), ("out/app_en.arb", "de", "app_en.arb to app_de.arb")],
)
def test_the_locale_is_that_of_the_files_name(output, locale, warning):
    document, warnings = replace(Document.of("app_en.arb", ARB.encode()), output=output), []
    passages = [passage for _, passage in document.passages("de")]
    assert json.loads(document.written(passages, "de", lambda _, text: warnings.append(text)))["@@locale"] == locale
    assert len(warnings) == bool(warning) and warning in "".join(warnings)


@pytest.mark.parametrize(
    ("language", "branches"),
    [
        ("de", "=0{None} =1{One dog} other{{n} dogs}"),
        ("ru", "=0{None} one{{n} dog} few{{n} dogs} many{{n} dogs} other{{n} dogs}"),
        ("lv", "zero{{n} dogs} one{{n} dog} other{{n} dogs}"),
    ],
)
def test_an_exact_branch_never_stands_beside_its_category(language, branches):
    source = '{"a": "{n, plural, =0{None} =1{One dog} other{{n} dogs}}"}'
    written = json.loads(translated("a.arb", source, lambda passage: passage, language))["a"]
    assert re.fullmatch(r"\{n, plural, (.*)\}", written)[1] == branches


def test_a_sources_zero_serves_where_that_is_only_for_none():
    source = '{"a": "{n, plural, zero{None} other{{n} dogs}}"}'
    assert "zero{None}" in translated("a.arb", source, lambda passage: passage, "ar")


def test_apostrophes_are_doubled_only_where_the_file_does_so():
    assert translated("a.arb", '{"a": "It\'s", "b": "Go"}', writing("l'eau")).count("l'eau") == 2
    assert translated("a.arb", '{"a": "It\'\'s", "b": "Go"}', writing("l'eau")).count("l''eau") == 2


def test_where_no_apostrophe_tells_a_curly_one_suits_both_settings():
    assert translated("a.arb", '{"a": "Water"}', writing("l'eau")) == '{"a": "l’eau"}'


@pytest.mark.peers
def test_formatjs_parses_a_translated_plural():
    source = '{"a": "{n, plural, =1{Of {who}} other{{n} of {who}}}"}'
    written = translated(
        "a.arb", source, lambda passage: replace(passage, text=passage.text.replace("of ", "d'")), "pl"
    )
    parser = "@formatjs/icu-messageformat-parser"
    branches = in_node(parser, "2.11.4", f"require('{parser}').parse(input.a)[0].options", json.loads(written))
    assert [*branches] == ["=1", "few", "many", "other"]
    assert [part["value"] for part in branches["few"]["value"]] == ["n", " d’", "who"]


def test_metadata_follows_its_message():
    source = ARB.replace("hello", "hi").replace("step_one", "new")
    written = updated("a.arb", source, ARB, rename={"hello": "hi"}, write={"new": "neu"})
    assert [*json.loads(written)] == ["@@locale", "hi", "@hi", "new", "step_one", "step_other"]
    assert [*json.loads(updated("a.arb", source, ARB, remove=["hello"]))] == ["@@locale", "step_one", "step_other"]
