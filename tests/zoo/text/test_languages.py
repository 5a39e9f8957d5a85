import pytest

from zoo.errors import ZooError
from zoo.text import languages

NLLB = ["deu_Latn", "kor_Hang", "zho_Hans", "zho_Hant", "yue_Hant", "ace_Arab", "ace_Latn", "pes_Arab", "prs_Arab"]
NLLB += ["aka_Latn", "twi_Latn", "nob_Latn", "nno_Latn", "jpn_Jpan"]
MBART = ["de_DE", "en_XX", "ko_KR", "zh_CN", "pt_XX"]
MADLAD = ["de", "zh", "zh_Hant", "fr", "fr_CA", "hi", "hi_Latn", "iw", "fil", "no"]
OPUS = ["deu", "por", "pob", "jap", "cmn_Hans", "cmn_Hant", "srp_Cyrl", "srp_Latn", "kor", "kor_Latn"]


@pytest.mark.parametrize("typed", ["de", "DE", "de-DE", "de_AT", "de_DE.UTF-8", "deu", "ger", "deu_Latn", " German"])
def test_every_name_of_a_language_finds_each_model_s_own_tag(typed):
    found = [languages.resolve(typed, known) for known in (NLLB, MBART, MADLAD, OPUS)]
    assert found == ["deu_Latn", "de_DE", "de", "deu"]


@pytest.mark.parametrize(
    ("known", "meant"),
    [
        (NLLB, {"ko": "kor_Hang", "ko-KR": "kor_Hang", "zh-TW": "zho_Hant", "zh-CN": "zho_Hans", "no": "nob_Latn"}),
        (NLLB, {"Cantonese": "yue_Hant", "fa": "pes_Arab", "Dari": "prs_Arab", "twi": "twi_Latn"}),
        (NLLB, {"Traditional Chinese": "zho_Hant", "Chinese (Simplified)": "zho_Hans"}),
        (MBART, {"en-GB": "en_XX", "kor_Hang": "ko_KR", "zh-Hans": "zh_CN", "pt-BR": "pt_XX"}),
        (MADLAD, {"zh-CN": "zh", "zh-HK": "zh_Hant", "fr-BE": "fr", "fr-ca": "fr_CA", "he": "iw", "tl": "fil"}),
        (MADLAD, {"hin_Deva": "hi", "nb": "no"}),
        (OPUS, {"pt": "por", "pt-PT": "por", "pt-BR": "pob", "Portuguese (Brazil)": "pob", "ja": "jap", "ko": "kor"}),
        (OPUS, {"sr@latin": "srp_Latn"}),
        (["de", "de-formal", "toy"], {"German": "de", "deu_formal": "de-formal", "TOY": "toy"}),
    ],
)
def test_a_variant_is_found_by_its_script_or_region(known, meant):
    assert {typed: languages.resolve(typed, known) for typed in meant} == meant


def test_a_bare_language_means_its_usual_script():
    assert [languages.resolve("zh", NLLB), languages.resolve("Serbian", OPUS)] == ["zho_Hans", "srp_Cyrl"]


def test_variants_that_the_user_did_not_choose_among_are_listed():
    with pytest.raises(ZooError, match=r"Give `to` one of: Australian English \(en-AU\), British"):
        languages.resolve("en", ["en-GB", "en-AU", "de"])


def test_labels_of_data_are_matched_with_no_guess():
    labels = ["pt-PT", "de_comment", "zh-Hans", "zh-Hant", "EN", "en", "en-US"]
    meant = {"pt-BR": [], "pt": ["pt-PT"], "de": [], "zh": ["zh-Hans", "zh-Hant"], "en": ["EN", "en"]}
    assert {typed: languages.matches(typed, labels, strict=True) for typed in meant} == meant


def test_a_text_needs_translating_only_into_another_language_script_or_region():
    assert all(languages.same(*pair) for pair in [("en", "en-GB"), ("zh", "zh-CN"), ("German", "deu_Latn")])
    assert not any(languages.same(*pair) for pair in [("zh", "zh-Hant"), ("pt-BR", "pt-PT"), ("de", "nl")])


def test_a_made_up_code_is_no_language():
    assert [languages.is_language(tag) for tag in ("de-AT", "Korean", "xx", "")] == [True, True, False, False]


def test_a_standard_code_names_the_usual_script_only_beside_another():
    assert [languages.standard(tag, ["por_Latn", "srp_Cyrl"]) for tag in ("por_Latn", "srp_Cyrl")] == ["pt", "sr"]
    assert [languages.standard(tag, OPUS) for tag in ("srp_Cyrl", "srp_Latn")] == ["sr-Cyrl", "sr-Latn"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("zh-TW", "Chinese"),
        ("zh-Hant", "Traditional"),
        ("fr", "French"),
        ("de-nonsense", "German"),
        ("", "''"),
        ("xx", "'xx'"),
    ],
)
def test_another_language_or_script_is_refused_by_its_name(typed, said):
    with pytest.raises(
        ZooError, match=rf"does not translate from {said}.* It knows: German \(de_DE\), English \(en_XX"
    ):
        languages.resolve(typed, MBART, "from_")


def test_a_long_list_of_tags_is_cut_short_after_the_likely_ones():
    known = [f"a{first}{second}" for first in "abcdefgh" for second in "abcde"] + ["zh_CN"]
    with pytest.raises(ZooError, match=r"It knows: Chinese .*\(zh_CN\), aaa, .* and 21 more"):
        languages.resolve("zh-TW", known)


def test_a_model_s_tag_has_a_standard_code_and_an_english_name():
    tags = ["deu_Latn", "kor_Hang", "ko_KR", "en_XX", "jap", "pob", "cmn_Hant", "toy-2"]
    assert [languages.standard(tag) for tag in tags] == ["de", "ko", "ko", "en", "ja", "pt-BR", "zh-Hant", "toy-2"]
    names = "German,Korean,Korean,English,Japanese,Brazilian Portuguese,Traditional Chinese,toy-2"
    assert [languages.english_name(tag) for tag in tags] == names.split(",")


@pytest.mark.parametrize("known", [NLLB, MBART, MADLAD, OPUS])
def test_a_standard_code_leads_back_to_its_tag(known):
    assert [languages.resolve(languages.standard(tag, known), known) for tag in known] == known


def test_languages_without_spaces_are_known_by_any_name():
    for tag in ("zh", "cmn_Hans", "yue", "wuu", "jpn_Jpan", "jap", "Japanese"):
        assert (languages.unspaced(tag), languages.sentence_gap(tag)) == (True, "")
    for tag in ("th", "tha_Thai", "km", "lo", "my"):
        assert (languages.unspaced(tag), languages.sentence_gap(tag)) == (True, " ")
    for tag in ("ko", "kor_Hang", "en", "cmn_Latn", "toy", None):
        assert (languages.unspaced(tag), languages.sentence_gap(tag)) == (False, " ")


def test_mbarts_arabic_is_no_countrys():
    assert (languages.standard("ar_AR"), languages.english_name("ar_AR")) == ("ar", "Arabic")
    assert languages.standard("es_AR") == "es-AR"
