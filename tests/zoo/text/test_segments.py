import re

import pytest
from hypothesis import given, settings, strategies

from zoo.text import segments
from zoo.text.languages import sentence_gap
from zoo.text.lines import normalize


def sentences(line, language):
    return [line[start:end] for start, end in segments.sentence_ranges(line, language)]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fr", "M. Dupont est arrivé.|Mme. Durand aussi."),
        ("es", 'J. Pérez llegó.|"¿Vienes?" preguntó.'),
        ("deu_Latn", "Am 3. Mai kam Dr. Weber.|Das 20. Jahrhundert war lang.|Es waren 20.|Dann kam er."),
        ("hu", "2024. március 5. napján jött.|Jó."),
        ("en", "I got an A.|Then I left.|how are you?|fine."),
        ("ko", '그는 "내일 비가 온다." 라고 말했다.|회의는 2024. 3. 5. 오전에 열린다.|Mr. Kim도 온다.'),
        ("ko", '그가 “밥 먹자. "하고 불렀다.'),
        ("ko", "회의는 2024. 3. 5.(화) 열린다.|기간은 3. 5. ~ 3. 7. 14:00까지이다.|2024.3.5. 오전에 온다."),
        ("kor_Hang", '불렀다.|하고 싶은 말이 많다.|"좋아."|고양이가 잔다.'),
        ("ja", "彼は「行きます。」と言った。|本当？と聞いた。|「はい。」|ところで、雨だ。"),
    ],
)
def test_a_line_is_cut_only_where_a_sentence_ends(language, text):
    expected = text.split("|")
    assert sentences(sentence_gap(language).join(expected), language) == expected


def test_an_opening_quotation_mark_goes_with_its_quotation():
    assert sentences("그가 답했다. “물을 더 드세요.”", "ko") == ["그가 답했다.", "“물을 더 드세요.”"]


def test_no_korean_quotation_is_parted_from_its_particle(jhe):
    lines = map(normalize, (jhe / "dev.ko").read_text(encoding="utf-8").splitlines())
    later = [sentence for line in lines for sentence in sentences(line, "ko")[1:]]
    assert len(later) > 20
    assert not [sentence for sentence in later if re.match('"?(라고|라며|하고) ', sentence)]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(strategies.text('aM3. "“?!。」と라고\u200b'), strategies.sampled_from(["en", "de", "ko", "ja", None]))
def test_sentences_hold_all_of_a_line_in_order(text, language):
    found = sentences(text, language)
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert "".join(found).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(("language", "gap"), [("cmn_Hans", ""), ("yue", ""), ("jap", ""), ("th", " "), ("ko", " ")])
def test_sentences_are_joined_as_the_language_joins_them(language, gap):
    assert sentence_gap(language) == gap
