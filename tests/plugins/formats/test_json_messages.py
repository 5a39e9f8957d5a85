import json

import pytest
from babel import Locale

from documents import counting, keys, saying, texts, translated, writing
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance

MESSAGES = r"""{
	"title" : "a \"title\"",  "size": 1.50e3,
  "deep": {"list": ["one", null, true, "2", ""], "title": " two\nLines\n"},
  "rich": "read <0>the terms</0> first"
}"""


class TestJson(FormatConformance):
    name = "json"
    samples = (MESSAGES.encode(),)
    damaged = (b'{"a": "b",}', b"[" * 100_000, b"")


def test_only_string_values_change():
    wanted = r"""{
	"title" : "A \"TITLE\"",  "size": 1.50e3,
  "deep": {"list": ["ONE", null, true, "2", ""], "title": " TWO\nLINES\n"},
  "rich": "READ <0>THE TERMS</0> FIRST"
}"""
    assert translated("a.json", MESSAGES) == wanted


def test_a_file_that_escapes_its_letters_goes_on_doing_so():
    assert translated("a.json", r'["caf\u00e9"]', writing("Tür")) == r'["T\u00fcr"]'
    assert translated("a.json", '["door"]', writing("Tür")) == '["Tür"]'


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("Usage: cp <source> <target>", f"Usage: cp {WORD} {WORD}"),
        ('Don&#39;t <a href="%s">go</a> &x; if 1 < 2', f"Don't go {WORD} if 1 < 2"),
        ("One\n\ntwo, wrapped\nhere<br>Three", f"One{STOP}two, wrapped here{STOP}Three"),
    ],
)
def test_a_message_shows_the_model_its_words_and_keeps_its_tags(message, text):
    assert texts("a.json", json.dumps([message])) == [text]
    assert json.loads(translated("a.json", json.dumps([message])))[0].lower() == message.lower()


def test_an_ampersand_is_escaped_only_in_a_message_that_is_markup():
    assert translated("a.json", '["a <b>b</b>"]', saying("<m0>x</m0> &amp; y")) == '["<b>x</b> &amp; y"]'
    assert translated("a.json", '["a b"]', writing("x & y")) == '["x & y"]'


IDENTIFIERS = """dog.png img/dog.tar.gz .gitignore generated-index user_id MAX_SIZE onClick menu.file.open common:save
/about #fa0 #ffffff https://a.org/the?dog=1 mailto:a@b.org application/json en-US zh-Hant 12px v1.2 SKU-123 Ctrl+S
--force 3f2504e0-4f89-11d3-9a0c-0305e82c3301 var(--dark) 강아지.png true"""


def test_an_identifier_stays_under_any_key():
    values = [*IDENTIFIERS.split(), "rgb(0, 0, 0)"]
    assert texts("a.json", json.dumps([{"a": value, "b": [value]} for value in values])) == []


def test_a_pattern_stays_but_words_of_its_letters_do_not():
    patterns = [
        "EEEE, MMM d 'at' h:mm a",
        "MMMM Do YYYY",
        "dd/MM/yyyy",
        "Monday, 2 Jan 2006 at 15:04",
        "control shift S",
    ]
    patterns += ['[{"include": "all"}]', r"^[a-z]+\d$", "M12,4.5C7,4.5 2.73,7.61 1,12z", r"C:\Program Files\App"]
    patterns += ["com.app.Bar$Inner", "AIzaSyA-abcDEFghiJKLmnoPQRstu"]
    patterns += ["dd-MM-yy.", "HH:mm 'h' "]
    words = [
        "dd/MM/yyyy then",
        "Add a mass",
        "Hmm",
        "Made in 2006",
        "May 2006",
        r"C:\Temp is full",
        "control Flow",
        "YYYY is the year",
    ]
    assert texts("a.json", json.dumps(patterns + words)) == words


def test_a_templates_expression_is_no_word():
    assert translated("a.json", '["Hi <%= user.name %>, <<.Name>>"]') == '["HI <%= user.name %>, <<.Name>>"]'


def test_a_key_tells_a_setting_from_a_text_where_the_value_does_not():
    settings = {"type": "doc", "iconName": "house", "currency": "USD", "class": "big btn-dark", "file": "My dog.png"}
    words = [
        "Open",
        "open",
        "SAVE",
        "Sign-in",
        "Loading...",
        "Name:",
        "file(s)",
        "Yes/No",
        "E_xit",
        "Um...no",
        "1st",
        "24-hour",
    ]
    prose = {"type": "Type", "color": "color", "readOnly": "read-only", "label": "built-in", "url": "enter a link"}
    assert texts("a.json", json.dumps([settings, words, prose])) == [*words, *prose.values()]


@pytest.mark.parametrize("language", ["de", "fr", "ro", "ru", "ar", "ko", "lv", "cy", "it", "pt-BR"])
@pytest.mark.parametrize("stem", ["dogs_", "dogs_ordinal_", ""])
def test_plural_keys_become_the_targets_and_each_is_shown_a_number_of_its_own(language, stem):
    locale = Locale.parse(language, sep="-")
    rule = locale.ordinal_form if "ordinal" in stem else locale.plural_form
    source = json.dumps({"a": {f"{stem}one": "{{count}} dog", f"{stem}other": "{{count}} dogs"}})
    written = json.loads(translated("a.json", source, counting, language))["a"]
    assert set(written) == {stem + category for category in {*rule.tags, "other"}}
    for key, text in written.items():
        assert stem + rule(json.loads(text.partition("=")[2])) == key


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("ro", '{\n\t"a_one" : O,\n\n\t"a_other" : M\n}', '{\n\t"a_one" : O,\n\n\t"a_few" : M,\n\t"a_other" : M\n}'),
        ("ro", '{"a_other":M,"a_one":O}', '{"a_few":M,"a_other":M,"a_one":O}'),
        ("ko", '{\n "a_one": O,\n "a_other": M\n}', '{\n "a_other": M\n}'),
        ("ko", '{"a_other": M, "b_other": M, "a_one": O, "b_one": O }', '{"a_other": M, "b_other": M }'),
        ("ko", '{"a_other": M, "b_one": O, "a_one": O, "b_other": M}', '{"a_other": M, "b_other": M}'),
        ("ko", '{"a_zero": "None", "a_one": O, "a_other": M}', '{"a_zero": "None", "a_other": M}'),
        ("ko", '{"step_one": "A", "step_two": "B", "step_other": "C"}', None),
        ("ro", '{"account_other": "Other account", "step_one": "A"}', None),
        ("tlh", '{"a_one": O, "a_other": M}', None),
    ],
)
def test_plural_keys_come_and_go_in_the_files_own_layout(language, before, after):
    def spelled(text):
        return text.replace(" O", ' "{{count}} a"').replace(":O", ':"{{count}} a"').replace("M", '"{{count}} b"')

    assert translated("a.json", spelled(before), lambda passage: passage, language) == spelled(after or before)


def test_an_icu_plural_gets_the_targets_categories():
    source = '["{n, plural, one {<b>#</b> file} other {<b>#</b> files}}"]'
    wanted = source.replace(" other", " few {<b>#</b> files} other")
    assert translated("a.json", source, lambda passage: passage, "ro") == wanted


def test_an_apostrophe_never_quotes_a_placeholder():
    assert translated("a.json", '["The {name}"]', writing("L'ami d'{name}")) == '["L\'ami d’{name}"]'


def test_a_messages_key_is_its_path():
    assert keys("a.json", MESSAGES) == ["title", "deep.list[0]", "deep.title", "rich"]
    assert keys("a.json", '[1, {"a_other": "{{count}} b"}]', "ro") == ["[1].a_one", "[1].a_few", "[1].a_other"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [('\n["' + "a<b>" * 10**6 + '"]', "Line 2 .* 100,000 characters"), ("[" + '"",' * 10**6 + "0]", "1,000,000")],
    ids=["long", "many"],
)
def test_a_file_past_a_limit_is_refused(text, fault):
    with pytest.raises(ZooError, match=fault):
        texts("a.json", text)


def test_damaged_json_is_refused_with_its_line():
    with pytest.raises(ZooError, match=r"Line 3 of a\.json .* not JSON"):
        texts("a.json", '{\n"a": "b"\n"c": "d"}')
