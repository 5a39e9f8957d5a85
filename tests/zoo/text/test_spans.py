import re

import pytest

from zoo.errors import ZooError
from zoo.text.spans import Protection, kept_texts
from zoo.translation.options import TranslateOptions


@pytest.mark.parametrize(
    "marked",
    [
        "Could not open ⟦%(filename)s⟧ after ⟦%d⟧ tries (⟦%5.1f⟧⟦%%⟧), ⟦%2$s⟧, ⟦%@⟧, ⟦%-10lld⟧ or ⟦%1⟧.",
        "Size: ⟦%d⟧x⟦%d⟧ in ⟦%d⟧s on ⟦%Y⟧-⟦%m⟧, with ⟦%PATH%⟧ and ⟦%{count}⟧.⟦\\n⟧Next",
        "Hello, ⟦{name}⟧, ⟦{0}⟧, ⟦{}⟧, ⟦{x:>{width}.2f}⟧!",
        "⟦{{ user.name }}⟧ owes ⟦${amount}⟧, ⟦$HOME⟧, ⟦{n, number, ::currency/EUR}⟧ and ⟦{ $sum }⟧.",
        "See ⟦https://example.org/a?x=1&lang=en⟧, (⟦www.example.org/Rome_(city)⟧) or ⟦example.com/a⟧.",
        "⟦https://example.org⟧에서 ⟦https://ko.example.org/wiki/서울⟧ 또는 ⟦kim@example.co.kr⟧로 보내세요.",
        "请访问⟦https://example.org/a⟧。Write to ⟦first.last+tag@example.org⟧.",
        "Run ⟦`ls  -l {x}`⟧ or ⟦``a`b``⟧ in ⟦C:\\new\\table⟧.",
        "Copy ⟦/img/dog.png⟧, ⟦~/.config⟧ and ⟦./run⟧ to ⟦/usr/bin⟧에 (⟦example.de/x⟧) in ⟦#ff00aa⟧.",
        "⟦{{ link({id: 1}) }}⟧ has ⟦${a:-${b}}⟧, ⟦%<count>d⟧ and ⟦%L2⟧.",
        "He/she/it takes 5 mg/kg/day, 3 €/km/h and /or 1/2/3 of them, e.g./i.e. as in ... /so.",
        "I like ⟦🐶⟧, ⟦👨‍👩‍👧⟧, ⟦👍🏽⟧, ⟦🇰🇷⟧, ⟦❤️⟧ and ⟦1️⃣⟧.",
        'Click ⟦<a href="x">⟧here⟦</a>⟧ ⟦&amp;⟧ wait.',
        "Hi ⟦{user name}⟧, ⟦{사용자 이름}⟧, ⟦%house%⟧, ⟦%first.name%⟧⟦%last%⟧, ⟦[[page]]⟧, ⟦$USER$⟧ and ⟦@name⟧.",
        'The ⟦:attribute⟧ (⟦:min⟧-⟦:max⟧) has ⟦%#@files@⟧, ⟦%1$#@n@⟧, ⟦@:a.b⟧, ⟦$(x)⟧ and ⟦$t(a, {"n": f(1)})⟧.',
        "Use ⟦dd/MM/yyyy⟧; ⟦YYYY-MM-DD⟧; ⟦MMM d, yyyy⟧; ⟦d MMMM⟧; ⟦yyyyMMdd⟧; ⟦HH:mm:ss⟧; ⟦h:mm a⟧ or ⟦Y-m-d⟧.",
        "Hi ⟦{ user name }⟧ or ⟦%user name%⟧ at ⟦yyyy-MM-dd'T'HH:mm:ss.SSSZ⟧: ⟦%ld⟧ files are 5%.",
        "⟦{0}⟧ None|⟦[1,19]⟧ Some|⟦[20,*]⟧ Many",
        "Set ⟦snake_case⟧ or ⟦MAX_SIZE⟧ in ⟦__init__⟧, but _not this_.",
        "Hmm, add 5 mm at 3 m/s by 3:00 (note:this), as I'd say : 50% of 20%, or 20%off and 30% in [0, 1].",
        "50% of them, 100% sure, 5 % in all, a 10%ige Lösung, 20%off, $5 or US$ 7, 3 < 4 and a > b.",
        "It isn`t so and won`t be, e.g. at 5 p.m. #1 R&D {a set of things} and/or me @ home… “Yes” © 2020.",
    ],
)
def test_spans_are_found_and_prose_is_left_alone(marked):
    assert kept_texts(re.sub("[⟦⟧]", "", marked)) == re.findall("⟦(.*?)⟧", marked)


def test_a_choice_keeps_its_syntax_and_opens_its_branches():
    text = "# of {n, plural, offset:1 =0 {no one} other {# in {g, select, a {# {x}} other {them}}}} left"
    expected = ["{n, plural, offset:1 =0 {", "} other {", "#", "{g, select, a {", "#", "{x}", "} other {", "}}", "}}"]
    assert kept_texts(text) == expected


def test_a_user_s_patterns_add_spans_or_stand_alone():
    text = "Ask ACME-7 about {x}."
    more = TranslateOptions(protect=[r"[A-Z]+-\d", r"\d about", "q*"]).protection
    assert [text[span.start : span.end] for span in more.find(text)] == ["ACME-7 about", "{x}"]
    assert [span.kind for span in Protection(False, more.patterns).find(text)] == ["pattern"]
    assert not TranslateOptions(protect=False).protection.find(text)
    with pytest.raises(ZooError, match="`protect` takes a regular expression"):
        TranslateOptions(protect="(")


def test_choices_of_any_depth_are_kept():
    text = "{n, select, a {" * 3000 + "x" + "}}" * 3000
    assert "".join(kept_texts(text)) == text
