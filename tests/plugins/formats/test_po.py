import gettext
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from babel.messages.pofile import read_po

from documents import counting, keys, saying, texts, translated, writing
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.documents.document import Document
from zoo.testing import FormatConformance
from zoo.testing.formats import shouted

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
    [("ko", ["many"]), ("de", ["one", "many"]), ("cs", ["one", "many", "many"]), ("ru", ["21", "many", "many"])],
)
def test_plural_forms_suit_the_language(language, forms):
    found = catalog(translated("a.pot", TEMPLATE, prefixed, language))
    words = {"one": "ü One file", "21": "ü %(count)d file", "many": "ü %(count)d files"}
    assert found.num_plurals == len(forms)
    assert list(found["One file"].string) == [words[form] for form in forms]


def entry(source, comments=""):
    return f'{comments}\nmsgid {json.dumps(source)}\nmsgstr ""\n'


def filled(source, translate=shouted, comments=""):
    return catalog(translated("a.po", entry(source, comments), translate))[source].string


@pytest.mark.parametrize("language", ["de", "fr", "ro", "ru", "ar", "sl", "ko"])
@pytest.mark.parametrize("text", ["%d file", "%s file", "%1 of {0} old file", "In %s, %d of %d file"])
def test_each_plural_form_is_translated_with_a_number_that_takes_it(language, text):
    source = f'msgid "{text}"\nmsgid_plural "{text}s"\nmsgstr[0] ""\n'
    written = catalog(translated("a.po", source, counting, language))
    for index, target in enumerate(written[text].string):
        words, number = target.split(" =")
        assert gettext.c2py(written.plural_expr)(int(number)) == index
        assert words == text + "s" * (number != "1")
    assert all(words.endswith((f"{WORD} file", f"{WORD} old file")) for words in texts("a.po", source)[:1])


def test_a_messages_key_is_its_context_and_its_form():
    assert keys("a.pot", TEMPLATE) == ["menu", "msgstr[0]", "msgstr[1]", ""]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Call :func:`open` or :py:meth:`~a.b` on ``the house``.", f"Call {WORD} or {WORD} on {WORD}."),
        ("See :ref:`the guide <user-guide>` and `our site <https://a.org/b>`_.", "See the guide and our site."),
        ("Use |version|, Python_ [#a]_ and `a list`_ or `this`__", f"Use {WORD}, {WORD} {WORD} and {WORD} or this"),
        ("It is **very** *old*, as \\*args is", "It is very old, as *args is"),
        ("It is 2 * 3 * 4", "It is 2 * 3 * 4"),
        ("Use {ref}`intro` or [the guide](a/b.md).", f"Use {WORD} or the guide."),
        ("Like this ::", f"Like this{STOP}"),
    ],
)
def test_only_the_words_of_restructuredtext_reach_the_model(source, text):
    assert texts("a.po", entry(source, "#: ../a.rst:1")) == [text.rstrip(STOP)]
    assert filled(source, prefixed, "#: ../a.rst:1") == f"ü {source}"


@pytest.mark.parametrize("answer", ["Un exemple :", "Un exemple\u00a0:", "Un exemple.", "Un exemple"])
def test_the_sign_of_a_literal_block_stays(answer):
    for block in ("", "\n", "\n\n    make the house"):
        assert texts("a.po", entry(f"An example::{block}")) == ["An example:"]
        assert filled(f"An example::{block}", writing(answer)) == f"Un exemple::{block}"


def test_prose_round_a_doctest_is_translated():
    assert filled("Try this:\n\n>>> dog = 1\n1\n\nDone.") == "TRY THIS:\n\n>>> dog = 1\n1\n\nDONE."


@pytest.mark.parametrize(
    "code", [">>> print('the house')\nthe house", "$ make the house", "def f(x):\n    return x", "import house"]
)
def test_sphinxs_blocks_of_code_are_copied(code):
    assert filled(code, comments="#: a.rst:1") == code


def test_a_programs_lines_are_prose_even_beside_restructuredtext():
    text = entry("Usage:\n  run [the file]", "#: a.py:1") + entry("See :func:`a`", "#: a.rst:1")
    assert catalog(translated("a.po", text))["Usage:\n  run [the file]"].string == "USAGE:\n  RUN [THE FILE]"


def test_restructuredtext_that_would_touch_a_word_gets_an_escaped_space():
    answer = saying("<s0/>를 <m0>지금</m0>열기")
    assert filled("Open :file:`a` *now*", answer) == ":file:`a`\\ 를 *지금*\\ 열기"


@pytest.mark.parametrize(
    ("flags", "source", "text", "target"),
    [
        ("#, java-format", "The user {0}", f"The user {WORD}", "L''ami d''{0}"),
        ("#= java-format", "It''s ''{0}''", f"It's '{WORD}'", "L''ami d''{0}"),
        ("#, java-format", "On {0,date,d 'of' M}", f"On {WORD}", "L''ami d''{0,date,d 'of' M}"),
        ("#, java-printf-format", "The user `A`", f"The user {WORD}", "L'ami d'`A`"),
    ],
)
def test_a_java_format_entry_doubles_its_apostrophes(flags, source, text, target):
    assert texts("a.po", entry(source, flags)) == [text]
    assert filled(source, saying("L'ami d'<s0/>"), flags) == target


def test_each_branch_of_javas_choice_is_translated():
    source = "It''s {0,choice,0#no dog|1<{0} dogs'' day}."
    assert filled(source, comments="#, java-format") == "IT’S {0,choice,0#NO DOG|1<{0} DOGS’ DAY}."


@pytest.mark.parametrize(("flag", "source"), [("c", "At %Zd"), ("python", "On %d %Y"), ("python-brace", "Use { A }")])
def test_a_sign_that_the_source_leaves_bare_is_not_doubled(flag, source):
    assert filled(source, prefixed, f"#, {flag}-format") == f"ü {source}"


def test_flags_after_an_equals_sign_are_read_and_stay():
    written = translated("a.po", DONE + entry("a %d", "#= c-format"), writing("%d %"))
    assert written == DONE + '#= c-format\n#, fuzzy\nmsgid "a %d"\nmsgstr "%d %%"\n'
    [bitext] = Document.of("a.po", (DONE + '#= fuzzy\nmsgid "Cat"\nmsgstr "Hut"\n').encode()).bitexts()
    assert bitext.pairs == [("Dog", "Hund")]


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
        pytest.param('\nmsgid "' + "a<b>" * 10**6 + '"\nmsgstr ""', "Line 2 .* 100,000 characters", id="long"),
        pytest.param("#\n" * 1_000_001, "1,000,000 lines", id="many"),
        ('msgid "a\\q"\nmsgstr ""', "Line 1 .* not an escape"),
        ('msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=2; plural=x;"', "Plural-Forms are wrong"),
    ],
)
def test_a_damaged_catalog_is_refused_with_its_line(text, fault):
    with pytest.raises(ZooError, match=fault):
        texts("a.po", text)
