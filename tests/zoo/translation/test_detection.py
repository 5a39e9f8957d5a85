"""Telling a text's language."""

import pytest

from zoo.text import detection
from zoo.translation import streaming
from zoo.translation.options import TranslateOptions


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("청구서", "ko"),
        ("Git commit을 push하세요", "ko"),
        ("大韓民國은 民主共和國이다", "ko"),
        ("東京に行きます", "ja"),
        ("这是一本书", "zh"),
        ("請在這裡輸入您的電子郵件地址", "zh-Hant"),
        ("Γεια σου", "el"),
        ("สวัสดี", "th"),
        ("Счёт давно просрочен, и мы ждём вашей оплаты.", "ru"),
        ("Цей рахунок вже давно прострочений, і ми чекаємо, що ви його сплатите.", "uk"),
        ("Die Rechnung ist überfällig.", "de"),
        ("Où est la gare ?", "fr"),
        ("The word 안녕 means hello.", "en"),
        ("DIE RECHNUNG IST SEIT LANGEM ÜBERFÄLLIG.", "de"),
        ("파일 https://example.org/a/very/long/address/in/latin/letters `git rebase --interactive` {file_name}", "ko"),
    ],
)
def test_a_text_is_surely_in_its_language(text, language):
    best = detection.ranked(text)[0]
    assert (best.language, best.is_sure) == (language, True)


@pytest.mark.parametrize("text", ["Taxi", "Paris", "Москва", "東京", "D", "Da"])
def test_a_word_that_fits_several_languages_is_sure_of_none(text):
    assert not detection.ranked(text)[0].is_sure


@pytest.mark.parametrize("text", ["", "12,5 %", "https://example.org", "ᏣᎳᎩ"])
def test_a_text_without_letters_of_a_known_language_has_no_guess(text):
    assert detection.ranked(text) == []


@pytest.mark.parametrize(
    ("text", "expected", "target", "language"),
    [
        ("Hallo", (), None, "de"),
        ("Danke", ("en",), "de", "de"),
        ("Merci", ("en", "de"), "de", "fr"),
        ("Собака", ("en", "de"), "de", "ru"),
        ("Собака", ("en", "uk"), "en", "uk"),
        ("A dog runs", ("en", "de", "fr", "cs"), "en", "en"),
        ("Hotel", (), "de", "en"),
        ("Hotel", ("da",), "en", "da"),
        ("Hund", ("en", "de", "fr"), "en", "de"),
    ],
)
def test_a_few_words_are_taken_for_an_expected_language_only_if_they_fit_it(text, expected, target, language):
    guess = detection.guess(text, expected, target)
    assert guess.language == language
    assert guess in detection.ranked(text)  # What is expected adds nothing to the probability.


@pytest.mark.parametrize(
    ("text", "stated", "real"),
    [
        ("Nous vous remercions de votre commande, qui sera livrée dans la semaine.", "en-US", "fr"),
        ("Kiitämme tilauksestanne, joka toimitetaan teille viikon kuluessa postitse. " * 5, "en", "fi"),
        ("We thank you for your order, which will be delivered within the week.", "ko", "en"),
        ("We thank you for your order, which will be delivered within the week.", "fi", "en"),
        ("주문해 주셔서 감사합니다. 상품은 이번 주 안에 배송될 예정이니 조금만 기다려 주십시오.", "en", "ko"),
        ("Dankie vir die bestelling, wat in die loop van die week afgelewer sal word.", "af", None),
        ("Open file. Save file. Print preview. Page setup. Recent documents. " * 5, "en", None),
        ("Bon appétit", "en", None),
    ],
)
def test_a_text_belies_only_a_language_that_it_is_surely_not_in(text, stated, real):
    guess = detection.belying(text, stated)
    assert (guess and guess.language) == real


def test_a_sample_is_drawn_from_all_of_a_text_and_not_only_from_a_long_opening():
    texts = ["This licence applies to the whole of the work. " * 200, *["이 문서는 설치 방법을 설명합니다."] * 300]
    assert detection.ranked(streaming.spread(texts))[0].language == "ko"


def test_sampling_waits_for_words_but_not_past_a_pause():
    def typed():
        yield from ["", "12", None, "안녕하세요", None]
        raise AssertionError("It read on.")

    assert streaming.sampled(typed(), TranslateOptions())[0] == "안녕하세요"
