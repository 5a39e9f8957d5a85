import re
import shutil
import subprocess

import pytest

from documents import counting, saying, texts, translated, units, updated, writing
from fakes import scripted
from zoo import ZooError
from zoo.documents import WORD
from zoo.documents.document import Document
from zoo.testing import FormatConformance

XLIFF = ' xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2"'
STRINGS = rf"""<?xml version="1.0" encoding="utf-8"?>
<resources{XLIFF}>
    <!-- The first screen -->
    <string name="app" translatable="false">Dog Walker</string>
    <string name="quoted">"It's  here "</string>
    <string name="rich">Don\'t call <b>them</b>
        <xliff:g id="who" example="Kim">%1$s or so</xliff:g>\nAt all</string>
    <string name="html"><![CDATA[Read <a href=\"x\">the terms</a>]]></string>
    <string name="same">@string/app</string>
    <string name="empty"/>
    <color name="dark">#000000</color>
    <plurals name="dogs">
        <item quantity="one">One dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
    <string-array name="sizes">
        <item>Very small</item>
        <item>@string/app</item>
    </string-array>
    <string-array name="size_values"><item>small</item></string-array>
</resources>
"""


def resources(body):
    return f"<resources{XLIFF}>{body}</resources>"


def string(text, translate, attributes=""):
    written = translated("strings.xml", resources(f'<string name="a"{attributes}>{text}</string>'), translate)
    return re.search(r"(?s)<string .*?>(.*)</string>", written)[1]


class TestAndroid(FormatConformance):
    name = "android"
    samples = (STRINGS.encode(),)
    damaged = (
        b"<LinearLayout/>",
        b"<resources><string name='a'>A</resources>",
        b"<resources><plurals name='a'><item quantity='lots'>A</item></plurals></resources>",
        b"<!DOCTYPE resources [<!ENTITY a 'b'>]><resources/>",
        b"<resources>" + b"<a>" * 10_000,
        b"<resources>" + b"<a/>" * 1_100_000,
    )


def test_the_model_sees_only_what_people_read():
    seen = texts("strings.xml", STRINGS)
    assert seen[:3] == ["It's  here", f"Don't call them {WORD}\u2029At all", "Read the terms"]
    assert seen[3:] == ["One dog", f"{WORD} dogs", "Very small"]
    assert texts("donottranslate.xml", STRINGS) == []


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        ("%s sent %d", "<s1/> von <s0/>", "%2$d von %1$s"),
        ("%s sent %d", "<s0/> gab <s1/>", "%1$s gab %2$d"),
        ("%1$d percent", "<s0/> %", "%1$d %%"),
        ("<b>%s</b> sent %s", "<s1/> &amp; <m0><s0/></m0>", "%2$s &amp; <b>%1$s</b>"),
        ("Go &lt;b>now&lt;/b>", "<m0>L'eau</m0>", r"&lt;b&gt;L\'eau&lt;/b&gt;"),
        ("<![CDATA[Go <b>now</b>]]>", "<m0>L'eau</m0>", r"<![CDATA[<b>L\'eau</b>]]>"),
    ],
)
def test_arguments_are_numbered_and_signs_escaped(source, answer, written):
    assert string(source, saying(answer)) == written


@pytest.mark.parametrize("quote", ['"', r"\""])
def test_a_tag_in_cdata_keeps_its_quotes(quote):
    source = f"<![CDATA[Go <a href={quote}a b{quote}>now</a>]]>"
    assert string(source, saying('<m0>"Los"</m0>')) == rf"<![CDATA[<a href={quote}a b{quote}>\"Los\"</a>]]>"


def test_every_kind_of_string_is_translated_but_for_what_a_program_stores():
    arrays = {
        "days": "Daily Never",
        "sizes": "16dp #fff 2",
        "modeValues": "AUTO OFF",
        "by": "name date_added",
        "to": "it no",
    }
    body = "".join(
        f'<array name="{name}">{"".join(f"<item>{item}</item>" for item in items.split())}</array>'
        for name, items in arrays.items()
    )
    body += '<item type="string" name="a">Go <n:g xmlns:n="x">Home</n:g></item><item type="id" name="b">None</item>'
    body += '<string name="pref_key_sound">sound</string><string name="monkey">ape</string>'
    assert texts("a.xml", resources(body)) == ["Daily", "Never", f"Go {WORD}", "ape"]
    assert units("a.xml", updated("a.xml", resources(body), "<resources/>", write={"a": "Los"})) == {"a": {"": "Los"}}


def test_the_locale_for_lint_is_the_targets():
    source = '<resources xmlns:tools="x" tools:locale="en"><string name="a">Go</string></resources>'
    assert translated("a.xml", source) == source.replace('"en"', '"de"').replace("Go", "GO")


def test_an_unformatted_strings_arguments_get_numbers_only_if_they_move():
    assert string("%s sent %s", saying("<s0/> gab <s1/>"), ' formatted="false"') == "%s gab %s"
    assert string("%s sent %s", saying("<s1/> von <s0/>"), ' formatted="false"') == "%2$s von %1$s"


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("fr", {"one": "%d dog =1", "many": "%d dogs =1000000", "other": "%d dogs =17"}),
        ("ru", {"one": "%d dog =1", "few": "%d dogs =22", "many": "%d dogs =17", "other": "%d dogs =1.5"}),
        ("ko", {"other": "%d dogs =17"}),
    ],
)
def test_plurals_get_the_targets_quantities_and_one_its_number(language, forms):
    assert units("a.xml", translated("a.xml", STRINGS, counting, language))["dogs.other"] == forms


def test_a_plural_with_a_reference_keeps_its_forms():
    source = STRINGS.replace(">One dog<", ">@string/app<")
    assert units("a.xml", translated("a.xml", source, language="ru"))["dogs.other"] == {
        "one": "@string/app",
        "other": "%d DOGS",
    }


def test_an_addresss_escapes_are_no_arguments():
    assert (
        string("see http://a.org/b%20c%2Fd%20e", writing("http://a.org/b%20c%2Fd%20e")) == "http://a.org/b%20c%2Fd%20e"
    )


def test_a_whole_number_is_shown_to_the_model_as_one(tmp_path):
    seen = []
    (tmp_path / "a.xml").write_text(resources('<string name="a">Kim sent %d photos</string>'))
    scripted(lambda text: seen.append(text) or text)[0].translate_file(tmp_path / "a.xml", tmp_path / "b.xml")
    assert re.fullmatch(r"Kim sent \d+ photos", seen[0])


def test_a_new_translation_lacks_what_is_not_translatable():
    uses = {unit.key: unit.use for unit in Document.of("strings.xml", STRINGS.encode()).units()}
    assert [key for key, use in uses.items() if use == "omit"] == ["app", "same", "size_values[0]"]
    assert [*units("a.xml", updated("a.xml", STRINGS, None, write={"quoted": "Hier"}))] == ["quoted"]


def test_an_update_keeps_comments_and_declares_what_it_brings():
    target = '<resources>\n\t<!-- Ours -->\n\t<string name="old">Mein</string> <!-- Checked -->\n</resources>'
    write = {"rich": "<xliff:g>%1$s</xliff:g>", "dogs.other": {"one": "Hund", "other": "Hunde"}}
    assert updated("a.xml", STRINGS, target, write=write, rename={"old": "quoted"}) == (
        f'<resources{XLIFF}>\n\t<!-- Ours -->\n\t<string name="quoted">Mein</string> <!-- Checked -->\n'
        '\t<string name="rich"><xliff:g>%1$s</xliff:g></string>\n\t<plurals name="dogs">\n'
        '\t\t<item quantity="one">Hund</item>\n\t\t<item quantity="other">Hunde</item>\n\t</plurals>\n</resources>'
    )


@pytest.mark.parametrize("target", ["<resources/>", "<resources>\n</resources>"])
def test_an_empty_translation_gets_its_first_string(target):
    wanted = '<resources>\n    <string name="quoted">Da</string>\n</resources>'
    assert updated("a.xml", STRINGS, target, write={"quoted": "Da"}) == wanted


def test_a_string_past_the_limit_is_refused():
    with pytest.raises(ZooError, match="100,000 characters"):
        texts("a.xml", resources(f'<string name="a">{"a " * 60_000}</string>'))


@pytest.mark.skipif(not shutil.which("aapt2"), reason="Needs Android's aapt2, from Debian's aapt.")
@pytest.mark.parametrize("answer", ['@l\'eau "x" \\ & <b> ]]>  y\u202f?', "?5 % of 6 % off"])
def test_aapt_reads_back_what_was_meant(answer, tmp_path):
    source = STRINGS.replace("<color", '<string name="a">Some words</string><color')
    path = tmp_path / f"values-{Document.of('a.xml', b'').format.spell('sr-Latn')}" / "strings.xml"
    path.parent.mkdir()
    path.write_text(
        translated("a.xml", source, lambda p: writing(answer)(p) if "Some" in p.text else counting(p), "sr")
    )
    subprocess.run(["aapt2", "compile", path, "-o", tmp_path], check=True)
    dump = subprocess.check_output(["aapt2", "dump", "apc", *tmp_path.glob("*.flat")], text=True)
    assert f'(b+sr+Latn) "{answer}"' in dump
    assert 'few="%d dogs =22"' in dump
