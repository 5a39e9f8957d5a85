import re

import pytest
from babel import Locale

from zoo.text.plurals import counts, with_categories
from zoo.text.spans import Protection

FILES = "{n, plural, one {# file} other {# files}}"
PLACES = "{n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}}"


def shown(text, language):
    """A message with the language's categories, and with each count as a model would see it."""
    text = with_categories(text, language)
    for at, numbers in sorted(counts(text, Protection().find(text), language).items(), reverse=True):
        text = text[:at] + re.sub(r"#|\{.*?\}", str(numbers[0]), text[at:], count=1)
    return text


@pytest.mark.parametrize("language", ["de", "fr", "ro", "ru", "pl", "ar", "ko", "lv", "cy", "it", "sv", "hi", "fil"])
@pytest.mark.parametrize("text", [FILES, PLACES])
def test_each_category_of_the_target_is_shown_good_english_with_a_number_of_its_own(language, text):
    name = "plural_form" if text == FILES else "ordinal_form"
    rule, english = getattr(Locale(language), name), getattr(Locale("en"), name)
    branches = re.findall(r"(\w+) \{([\d.]+)(.*?)\}", shown(text, language))
    assert sorted(category for category, *_ in branches) == sorted({*rule.tags, "other"})
    for category, number, words in branches:
        assert rule(float(number)) == category
        assert f"{english(float(number))} {{#{words}}}" in text


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("de", "=0 {none} =1 {a file} other {# files}", None),
        ("de", "other {# files}one{a file}", None),
        ("tlh", "one {a} other {b}", None),
        ("ko", "=0 {none} one {a file} other {# files}", "=0 {none} other {# files}"),
        ("en", "other {파일 #개}", "one {파일 #개} other {파일 #개}"),
        ("ro", "\n one {a}\n other {b}\n", "\n one {a}\n few {b}\n other {b}\n"),
        ("fr", "one {Cut a file} other {Cut # files}", "one {Cut # file} many {Cut # files} other {Cut # files}"),
        ("fr", "=0 {none} one {a file} other {# files}", "=0 {none} one {a file} many {# files} other {# files}"),
        ("hr", "=1 {It} other {{n} files}", "=1 {It} one {{n} files} few {{n} files} other {{n} files}"),
    ],
)
def test_branches_come_and_go_so_that_every_number_finds_a_true_one(language, before, after):
    text = "You have {n, plural, %s} left."
    assert with_categories(text % before, language) == text % (after or before)


def test_a_count_is_that_of_its_own_plural_less_the_offset():
    inner = "{g, select, other {{n} and # and {m, plural, =7 {# and {n}} other {x}}}}"
    text = shown(f"{{n, plural, offset:1 =5 {{{inner}}} other {{y}}}}", "ko")
    assert "{5 and 4 and {m, plural, =7 {7 and 5}" in text


def test_nested_plurals_all_change_but_do_not_multiply_without_end():
    def nested(depth):
        return "{n, plural, other {" * depth + "# files" + "}}" * depth

    assert with_categories(nested(2), "ro").count("# files") == 3 * 3
    assert len(with_categories(nested(8), "ar")) < 100 * len(nested(8))
