import json

import pytest

from documents import saying, texts, translated, writing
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
        ("Ask $t(menu.help), @:menu.faq or $USER$.", f"Ask {WORD}, {WORD} or {WORD}."),
        ("a car | cars", f"a car{STOP}cars"),
        ("One\n\ntwo, wrapped\nhere<br>Three", f"One{STOP}{STOP}two, wrapped here{STOP}Three"),
    ],
)
def test_a_message_shows_the_model_its_words_and_keeps_its_tags(message, text):
    assert texts("a.json", json.dumps([message])) == [text]
    assert json.loads(translated("a.json", json.dumps([message])))[0].lower() == message.lower()


def test_an_ampersand_is_escaped_only_in_a_message_that_is_markup():
    assert translated("a.json", '["a <b>b</b>"]', saying("<m0>x</m0> &amp; y")) == '["<b>x</b> &amp; y"]'
    assert translated("a.json", '["a b"]', writing("x & y")) == '["x & y"]'


def test_damaged_json_is_refused_with_its_line():
    with pytest.raises(ZooError, match=r"Line 3 of a\.json .* not JSON"):
        texts("a.json", '{\n"a": "b"\n"c": "d"}')
