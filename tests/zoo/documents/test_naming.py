import pytest

from zoo.documents.naming import translated_name


@pytest.mark.parametrize(
    ("name", "pair", "translated"),
    [
        ("guide.md", "en de", "guide.de.md"),
        ("movie.en.srt", "en de", "movie.de.srt"),
        ("movie.2019.eng.forced.srt", "eng_Latn kor_Hang", "movie.2019.ko.forced.srt"),
        ("movie.English.srt", "en de", "movie.de.srt"),
        ("en.json", "en de", "de.json"),
        ("en-US.json", "en pt-BR", "pt-BR.json"),
        ("zh-Hans.json", "zh en", "en.json"),
        ("messages_en_US.properties", "en pt-BR", "messages_pt_BR.properties"),
        ("messages.properties", "en de", "messages_de.properties"),
        ("app_en.arb", "en de", "app_de.arb"),
        ("app_de_DE.arb", "de en", "app_en.arb"),
        ("README_EN.md", "en ko", "README_KO.md"),
        ("Report (EN).docx", "en fr", "Report (FR).docx"),
        ("do-it.md", "en de", "do-it.de.md"),
        ("kitchen.md", "en de", "kitchen.de.md"),
        ("Learn English.docx", "en de", "Learn English.de.docx"),
        ("Así es.md", "es de", "Así es.de.md"),
        ("app.pot", "en de", "app.de.po"),
        ("de.po", "en de", "de.po"),
        ("guide.en-de.xlf", "en de", "guide.en-de.xlf"),
    ],
)
def test_a_translation_is_named_for_its_language_in_place_of_the_sources(name, pair, translated):
    assert translated_name(name, *pair.split()) == translated
