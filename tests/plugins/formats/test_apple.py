"""Apple's two formats: .strings and .xcstrings."""

import json

import pytest
from openstep_parser import OpenStepDecoder

from documents import counting, saying, texts, translated, units, updated, writing
from fakes import scripted
from npm import in_node
from zoo import ZooError
from zoo.documents import WORD
from zoo.documents.document import Document
from zoo.testing import FormatConformance

STRINGS = r"""/* The "first" = "screen"; */
"title" = "Say \"hi\"\nto \U00e9 %@"; // Short
bare = word;
"Only a key";
"count" /* why */ = "^[%lld dog](inflect: true) at 100%%";
"""


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def plural(state="translated", **forms):
    return {"variations": {"plural": {name: unit(text, state) for name, text in forms.items()}}}


def catalog(strings):
    """A catalog as Xcode writes it."""
    tree = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(tree, indent=2, separators=(",", " : "), ensure_ascii=False, sort_keys=True)


def substitution(**forms):
    return {"substitutions": {"n": {"argNum": 1, "formatSpecifier": "lld", **plural(**forms)}}}


ENTRIES = {
    "": {},
    "Brand": {"shouldTranslate": False},
    "Done": {"localizations": {"de": unit("Fertig"), "ru": unit("Готово")}},
    "Open": {"comment": "A verb", "future": [1], "localizations": {"fr": unit("Ouvrir"), "ru": unit("", "new")}},
    "Stop": {},
    "dogs": {"localizations": {"en": {"variations": {"device": {"mac": plural(one="A dog", other="%lld dogs")}}}}},
    "sent": {"localizations": {"en": unit("Sent %#@n@") | substitution(one="%arg file", other="%arg files")}},
    "siri": {"localizations": {"en": {"stringSet": {"state": "new", "values": ["Walk", "Go"]}}}},
}


class TestStrings(FormatConformance):
    name = "strings"
    samples = (STRINGS.encode(), STRINGS.encode("utf-16"))
    damaged = (b'"a" = "b"\n"c" = "d";', b'"a" = "say "hi"";', b"/* a" * 10**5, b'"a" = "\\UD83D";', b'"";' * 10**6)


class TestStringCatalog(FormatConformance):
    name = "xcstrings"
    samples = (catalog(ENTRIES).encode(),)
    damaged = (b"{}", b"[1]", catalog({"a": "b"}).encode())
    fills = True


@pytest.mark.parametrize("answer", ['Sag "ja"; \\ // /* 네 */ 😀', "a = b;\tc\nd"])
def test_a_parser_of_property_lists_reads_back_what_was_meant(answer):
    written = translated("a.strings", '/* A "b" */\n"a.b" = "Some words";\nbare = word;\n', writing(answer))
    assert OpenStepDecoder.ParseFromString(f"{{{written}}}") == {"a.b": answer, "bare": answer}


@pytest.mark.parametrize("source", ["50% off for %@", "50%% off for %'d"])
def test_a_percent_sign_beside_an_argument_never_reads_one(source):
    assert '"50%% sur ' in translated("a.strings", f'"a" = "{source}";', saying("50% sur <s0/>"))


def test_an_argument_with_a_unit_is_a_word_of_its_sentence(tmp_path):
    (tmp_path / "a.strings").write_text('"a" = "%dm ago";')
    translator, _ = scripted(lambda text: "vor " + text.removesuffix(" ago"))
    translator.translate_file(tmp_path / "a.strings", tmp_path / "b.strings")
    assert (tmp_path / "b.strings").read_text() == '"a" = "vor %dm";'


def test_only_the_values_of_a_strings_file_change():
    assert texts("a.strings", STRINGS) == [f'Say "hi" to é {WORD}', "word", "Only a key", f"{WORD} dog at 100%"]
    assert translated("a.strings", STRINGS.encode("utf-16")).decode("utf-16") == (
        '/* The "first" = "screen"; */\n"title" = "SAY \\"HI\\"\\nTO é %@"; // Short\nbare = "WORD";\n'
        '"Only a key" = "ONLY A KEY";\n"count" /* why */ = "^[%lld DOG](inflect: true) AT 100%%";\n'
    )


@pytest.mark.parametrize(
    ("answer", "written"),
    [("<s1/> von <s0/>", "%2$lld von %1$@"), ("<s0/>: <s1/>", "%@: %lld"), ("<s0/>: <s1/> %", "%@: %lld %%")],
)
def test_arguments_that_move_are_numbered_and_no_percent_sign_is_bare(answer, written):
    assert translated("a.strings", '"a" = "%@ has %lld";', saying(answer)) == f'"a" = "{written}";'


def test_a_new_string_never_comes_between_a_comment_and_its_own():
    source, target = '"a" = "A";\n"b" = "B";\n"c" = "C";', '/* B */\n"b"="x"; // Ours\n\n/* C */\n"c"="y";\n'
    assert updated("a.strings", source, target, write={"a": "z"}) == target.replace("Ours", 'Ours\n"a"="z";')


def test_a_catalog_gains_the_language_as_xcode_would_write_it():
    new = {"state": "needs_review"}
    dogs = plural(**new, one="%lld dog =1", few="%lld dogs =22", many="%lld dogs =17", other="%lld dogs =1.5")
    files = substitution(
        **new, one="%arg file =1", few="%arg files =22", many="%arg files =17", other="%arg files =1.5"
    )
    wanted = json.loads(json.dumps(ENTRIES))
    for key, localization in {
        "Open": unit("Open", **new),
        "Stop": unit("Stop", **new),
        "dogs": {"variations": {"device": {"mac": dogs}}},
        "sent": unit("Sent %#@n@", **new) | files,
        "siri": {"stringSet": {**new, "values": ["Walk", "Go"]}},
    }.items():
        wanted[key].setdefault("localizations", {})["ru"] = localization
    assert translated("a.xcstrings", catalog(ENTRIES).replace("{}", "{\n\n    }"), counting, "ru") == (
        catalog(wanted).replace("{}", "{\n\n    }")
    )


def test_only_the_blank_forms_of_a_begun_plural_are_filled():
    begun = plural(one="Mein Hund", other="")
    begun["variations"]["plural"]["other"]["stringUnit"]["state"] = "new"
    source = catalog({"a": {"localizations": {"en": plural(one="A dog", other="Dogs"), "de": begun}}})
    written = translated("a.xcstrings", source, writing("Hunde"))
    assert units("a.xcstrings", written, "de") == {"a": {"plural.one": "Mein Hund", "plural.other": "Hunde"}}


def test_a_catalogs_units_have_its_states():
    source = catalog(ENTRIES)
    written = updated("a.xcstrings", source, source, write={"Open": "Auf", "Stop": "Halt"}, approved=["Stop"])
    document = Document.of("a.xcstrings", written.encode())
    assert [(unit.key, unit.needs_review) for unit in document.units("de")] == [
        ("Done", False),
        ("Open", True),
        ("Stop", False),
    ]
    assert document.bitexts()[0][:3] == ([("Done", "Fertig"), ("Stop", "Halt")], "en", "de")
    back = updated("a.xcstrings", written, written, remove=["Open", "Stop"])
    assert json.loads(back) == json.loads(source)


def test_a_plural_that_only_the_translation_has_fits_its_source():
    german = unit("%#@n@ in %2$@") | substitution(one="Eine Datei", other="%lld Dateien")
    document = Document.of("a.xcstrings", catalog({"%lld files in %@": {"localizations": {"de": german}}}).encode())
    (source,), (target,) = document.units(), document.units("de")
    assert document.format.placeholders(source) == document.format.placeholders(target) == {"%1$d", "%2$@"}


def test_a_catalog_gets_the_variant_that_was_asked_for(tmp_path):
    (tmp_path / "a.xcstrings").write_text(catalog({"Stop": {}}))
    scripted(str.upper, "en-de")[0].translate_file(tmp_path / "a.xcstrings", tmp_path / "b.xcstrings", to="de-AT")
    assert [*json.loads((tmp_path / "b.xcstrings").read_text())["strings"]["Stop"]["localizations"]] == ["de-AT"]


@pytest.mark.peers
def test_locizes_converter_reads_a_filled_catalog():
    script = "require('locize-xcstrings').xcstrings2locize(input).resources.ru"
    read = in_node(
        "locize-xcstrings", "2.0.0", script, json.loads(translated("a.xcstrings", catalog(ENTRIES), language="ru"))
    )
    assert read["Stop"]["value"] == "STOP" and read["Done"]["value"] == "Готово"


def test_a_catalogs_source_language_is_never_written():
    with pytest.raises(ZooError, match="source language"):
        translated("a.xcstrings", catalog(ENTRIES), language="en")
