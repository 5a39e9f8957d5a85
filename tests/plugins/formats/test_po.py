import io
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from babel.messages.pofile import read_po

from documents import texts, translated, writing
from zoo import ZooError
from zoo.documents import STOP
from zoo.testing import FormatConformance

TEMPLATE = r"""# A comment.
msgid ""
msgstr ""
"Project-Id-Version: demo\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.py:1
#| msgid "Old"
msgctxt "menu"
msgid "Say \"<b>hi</b>\""
msgstr ""

#, python-format
msgid "One file"
msgid_plural "%(count)d files"
msgstr[0] ""
msgstr[1] ""

msgid ""
"\n"
"First line\n"
"Second line\n"
msgstr ""

#, fuzzy
#~ msgid "Gone"
#~ msgstr ""
"""
DONE = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "Dog"\nmsgstr  "Hund"\n'


def prefixed(passage):
    size = len("ü ")
    ranges = [(mark.start + size, mark.end + size) for mark in passage.marks]
    return passage.moved("ü " + passage.text, [span.at + size for span in passage.spans], ranges)


def catalog(text):
    return read_po(io.BytesIO(text.encode()), abort_invalid=True)


class TestPo(FormatConformance):
    name = "po"
    samples = (TEMPLATE.encode(),)
    damaged = (b'msgid "a\nmsgstr ""', b'msgid "a"\n', b"a text")
    fills = True


def test_empty_entries_are_filled_and_marked_fuzzy():
    written = translated("a.pot", TEMPLATE, prefixed)
    assert '#: a.py:1\n#, fuzzy\n#| msgid "Old"\nmsgctxt "menu"\n' in written
    assert "#, fuzzy, python-format\n" in written
    assert written.endswith('\n\n#, fuzzy\n#~ msgid "Gone"\n#~ msgstr ""\n')
    found = catalog(written)
    assert (str(found.locale), found.charset) == ("de", "utf-8")
    assert [(message.string, message.fuzzy) for message in list(found)[1:]] == [
        ('ü Say "<b>hi</b>"', True),
        (("ü One file", "ü %(count)d files"), True),
        ("\nü First line\nSecond line\n", True),
    ]
    assert f"First line{STOP}Second line" in texts("a.pot", TEMPLATE)


def test_finished_entries_and_a_finished_header_stay():
    added = '\nmsgid "Cat"\nmsgstr ""\n'
    assert translated("a.po", DONE + added) == DONE + '\n#, fuzzy\nmsgid "Cat"\nmsgstr "CAT"\n'


@pytest.mark.parametrize(
    ("language", "forms"),
    [("ko", ["many"]), ("de", ["one", "many"]), ("cs", ["one", "many", "many"]), ("ru", ["many"] * 3)],
)
def test_plural_forms_suit_the_language(language, forms):
    found = catalog(translated("a.pot", TEMPLATE, prefixed, language))
    words = {"one": "ü One file", "many": "ü %(count)d files"}
    assert found.num_plurals == len(forms)
    assert list(found["One file"].string) == [words[form] for form in forms]


def test_an_empty_catalog_in_another_language_takes_the_new_one_and_a_begun_one_warns():
    english = TEMPLATE.replace("Language: ", "Language: en").replace("INTEGER", "2").replace("EXPRESSION", "n != 1")
    assert '"Language: ko\\n"\n' in (written := translated("a.po", english, prefixed, "ko"))
    assert catalog(written).num_plurals == 1
    translated("a.po", DONE + '\nmsgid "Cat"\nmsgstr ""\n', language="fr", warnings=(warnings := []))
    assert warnings == [(1, "The catalog is in 'de', but was filled with 'fr'.")]


def test_a_catalog_with_no_header_or_one_on_a_single_line_gets_what_it_lacks():
    entry = 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\n'
    for header in ("", 'msgid ""\nmsgstr ""\n', 'msgid ""\nmsgstr "A: b\\nLanguage: "\n'):
        found = catalog(translated("a.po", header + entry, language="cs"))
        assert (str(found.locale), found["a"].string) == ("cs", ("A", "B", "B"))


@pytest.mark.parametrize(
    ("flag", "source", "answer", "target"),
    [
        ("c", "%d of %s", "%d von %s, 5 % sicher", "%d von %s, 5 %% sicher"),
        ("python", "%(a)s or %(b)s", "%(b)s, %(a)s", "%(b)s, %(a)s"),
        ("python-brace", "a {b}", "{b} {x}", "{b} {{x}}"),
        ("c", "%d of %s", "%s von %d", ""),
        ("python", "a %(b)s", "nichts", ""),
    ],
)
def test_no_translation_breaks_a_format_string(flag, source, answer, target):
    text = f'#, {flag}-format\nmsgid "{source}"\nmsgstr ""\n'
    written = translated("a.po", text, writing(answer), warnings=(warnings := []))
    assert (catalog(written)[source].string, bool(warnings)) == (target, not target)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs gettext's msgfmt.")
@pytest.mark.parametrize("language", ["de", "ko", "fr", "ru", "ar"])
def test_msgfmt_takes_the_result(language):
    def translate(passage):
        return replace(passage, text=passage.text + ' 5 % "\\ ' + "lang " * 30 + "ü")

    written = translated("a.pot", TEMPLATE, translate, language)
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    done = subprocess.run(command, input=written.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(b"lang " * 30) >= 3


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('msgid "a"\nmsgstr "b\n', "Line 2 .* double quotes"),
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""', "Line 3 .* msgid cannot follow msgid"),
        ('\nmsgid "a"\n# b\n', "Line 2 .* no msgstr"),
        ('msgid "a"\nmsgstr[0] ""', re.escape("msgstr[0] cannot follow msgid")),
        ('msgid "a\\q"\nmsgstr ""', "Line 1 .* not an escape"),
        ('msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=2; plural=x;"', "Plural-Forms are wrong"),
    ],
)
def test_a_damaged_catalog_is_refused_with_its_line(text, fault):
    with pytest.raises(ZooError, match=fault):
        texts("a.po", text)
