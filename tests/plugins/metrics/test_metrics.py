import json
import sys

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from commands import refusal, succeed
from zoo.evaluation.metrics import load_metrics


def scores(metric, language, hypotheses, *references, **options):
    judges = load_metrics([metric], language, options)
    return {name: judge.score(hypotheses, references) for name, judge in judges.items()}


def meteor(matches, chunks, written, wanted):
    """Banerjee and Lavie's formula."""
    precision, recall = matches / written, matches / wanted
    return 100 * 10 * precision * recall / (recall + 9 * precision) * (1 - 0.5 * (chunks / matches) ** 3)


def values(found):
    return pytest.approx([score.score for score in found.values()])


@pytest.fixture
def files(tmp_path):
    def files(hypothesis, reference):
        (tmp_path / "hyp").write_text(hypothesis, encoding="utf-8")
        (tmp_path / "ref").write_text(reference, encoding="utf-8")
        return ["score", "--hyp", tmp_path / "hyp", "--ref", tmp_path / "ref"]

    return files


def test_rouge_on_ascii_is_the_librarys_own():
    pair = "The cat's on 2 mats, in 2020.", "A cat sat on the mats in 2020!"
    expected = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(pair[1], pair[0])
    found = scores("rouge", "en", pair[:1], pair[1:])
    assert list(found) == ["rouge-1", "rouge-2", "rouge-l"]
    assert values(found) == [100 * score.fmeasure for score in expected.values()]


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference", "expected"),
    [
        # Without their umlauts, "Bären" and "Büren" would be the same two words.
        ("de", "„Bären“ sind schön groß.", "Büren sind schön groß", [3 / 4, 2 / 3, 3 / 4]),
        ("de", "groß schön", "schön groß", [1, 0, 1 / 2]),
        # 고양이 가 소파 에서 잔다: five morphemes, of which the second differs.
        ("ko", "고양이가 소파에서 잔다.", "고양이는 소파에서 잔다.", [4 / 5, 2 / 4, 4 / 5]),
        ("zh", "猫在睡觉。", "狗在睡觉。", [3 / 4, 2 / 3, 3 / 4]),
        ("hi", "बिल्ली सोती है", "बिल्ली खाती है", [2 / 3, 0, 2 / 3]),  # Vowel signs are marks, not letters.
    ],
)
def test_rouge_counts_whole_words_of_any_script(language, hypothesis, reference, expected):
    assert values(scores("rouge", language, [hypothesis], [reference])) == [100 * share for share in expected]


@pytest.mark.parametrize("language", ["de", "DE-at", "deu", "German", "deu_Latn"])
def test_meteor_matches_german_stems_and_says_so(language):
    found = scores("meteor", language, ["Alte „Häuser“ brennen"], ["Ein altes Haus steht"])["meteor"]
    assert found.score == pytest.approx(meteor(matches=2, chunks=2, written=5, wanted=4))
    assert "|stem:snowball-german-" in found.signature
    assert "|synonyms:no|" in found.signature


@pytest.mark.parametrize(("language", "options"), [(None, {}), ("xx", {}), ("en", {"stem": False})])
def test_meteor_without_a_stemmer_matches_forms_alone(language, options):
    found = scores("meteor", language, ["the dogs run"], ["The dog runs"], **options)["meteor"]
    assert found.score == pytest.approx(meteor(matches=1, chunks=1, written=3, wanted=3))
    assert "|stem:none|" in found.signature


def test_meteor_matches_korean_morphemes():
    found = scores("meteor", "ko", ["고양이가 소파에서 잔다."], ["고양이는 소파에서 잔다."])["meteor"]
    assert found.score == pytest.approx(meteor(matches=5, chunks=2, written=6, wanted=6))
    assert "|tok:ko-mecab" in found.signature
    assert "|stem:none|" in found.signature


def test_each_line_counts_with_its_best_reference_and_a_blank_one_as_nothing():
    texts = ["a b c", "d e f", ""], ["a b c", "x y z", "g"], ["x y z", "d e f", "h"]
    assert values(scores("rouge", "de", *texts)) == [200 / 3] * 3
    found = scores("meteor", "de", *texts)["meteor"]
    assert found.score == pytest.approx(meteor(matches=3, chunks=1, written=3, wanted=3) * 2 / 3)
    assert found.signature.startswith("nrefs:2|")


@pytest.mark.parametrize("metric", ["meteor", "rouge", "ter"])
def test_letter_case_counts_only_on_request(metric):
    def first(hypothesis, **options):
        return next(iter(scores(metric, None, [hypothesis], ["über uns"], **options).values()))

    assert first("Über uns").score == first("über uns").score
    assert first("Über uns", lowercase=False).score == first("unter uns").score
    assert "case:mixed" in first("Über uns", lowercase=False).signature


def test_ter_on_german_is_sacrebleus():
    texts = ["Heute läuft der Hund.", ""], ["Der Hund läuft heute.", "Es regnet."], ["Heute rennt ein Hund.", "Regen."]
    own = sacrebleu.TER()
    found = scores("ter", "de", *texts)["ter"]
    assert (found.score, found.signature) == (own.corpus_score(texts[0], texts[1:]).score, str(own.get_signature()))


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference", "length", "tokenizer"),
    [
        ("ko", "고양이가 소파에서 잔다.", "고양이는 소파에서 잔다.", 6, "ko-mecab"),
        ("zh", "猫在睡觉。", "狗在睡觉。", 5, "zh"),
    ],
)
def test_ter_edits_words_where_spaces_do_not_part_them(language, hypothesis, reference, length, tokenizer):
    found = scores("ter", language, [hypothesis], [reference])["ter"]
    assert found.score == pytest.approx(100 / length)
    assert f"|pretok:{tokenizer}" in found.signature


def test_score_prints_each_rouge_under_its_own_name(files):
    found = json.loads(succeed(*files("groß schön", "schön groß"), "--metric", "rouge", "--json").stdout)
    assert {name: each["score"] for name, each in found.items()} == {"rouge-1": 100, "rouge-2": 0, "rouge-l": 50}


def test_korean_without_its_language_gets_a_warning(files):
    command = files("고양이가 잔다.", "고양이는 잔다.")
    assert "--lang ko" in succeed(*command).stderr
    assert not succeed(*command, "--lang", "ko").stderr
    assert not succeed(*files("Die Katze schläft.", "Die Katze döst.")).stderr


@pytest.mark.parametrize("metric", ["ter", "rouge"])
def test_a_line_too_long_to_align_is_refused(files, metric):
    assert "has 20,000" in refusal(*files("a " * 20_000, "b " * 20_000), "--metric", metric)


@pytest.mark.parametrize(("metric", "module"), [("meteor", "snowballstemmer"), ("rouge", "rouge_score.rouge_scorer")])
def test_a_missing_extra_gives_its_install_command(files, monkeypatch, metric, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert "pip install '.[metrics]'" in refusal(*files("a", "a"), "--metric", metric)


@pytest.mark.parametrize(
    ("languages", "line", "tokenizer"),
    [
        (["th", "tha_Thai", "Thai"], "แมวนอนอยู่บนโซฟา", "char"),
        (["km", "Khmer"], "ឆ្មាកំពុងដេក", "char"),
        (["yue", "yue_Hant", "Cantonese", "cmn_Hans", "zh-TW"], "隻貓喺梳化上面瞓覺", "zh"),
        (["kor", "Korean", "ko_KR", "kor_Hang"], "고양이가 잔다.", "ko-mecab"),
        (["de-DE", "German"], "Die Katze schläft.", "13a"),
    ],
)
def test_a_text_scores_100_against_itself_under_any_name_of_its_language(languages, line, tokenizer):
    for language in languages:
        found = scores("bleu", language, [line], [line])["bleu"]
        assert found.score == pytest.approx(100)
        assert f"|tok:{tokenizer}" in found.signature


def test_thai_with_no_language_or_a_misspelled_one_gets_a_warning(files):
    command = files("แมวนอนอยู่บนโซฟา", "แมวนอนอยู่บนโซฟา")
    assert "--lang" in succeed(*command).stderr
    assert "--lang" in succeed(*command, "--lang", "tai land").stderr
    assert not succeed(*command, "--lang", "Thai").stderr
    assert "Germn is no language" in succeed(*files("a", "a"), "--lang", "Germn").stderr


def test_rouge_is_100_against_itself_with_blank_wordless_and_one_word_lines():
    lines = ["Der Hund rennt.", "", "Ja.", "---"]
    assert values(scores("rouge", "de", lines, lines)) == [100] * 3
    assert values(scores("rouge", "de", ["Ja.", "?", ""], ["Nein.", "---", "…"])) == [0] * 3


def test_kept_is_the_share_of_the_sources_numbers_tags_and_spans_in_the_translations(tmp_path):
    rows = [
        ("Pay <b>1,200.50</b> by 5 May.", "Bis 6. Mai <b>1.200,50</b> zahlen."),  # 3 of 4
        ("%s likes %s 🐶", "%s mag es 🐶 🐶"),  # 2 of 3
        ("Hello, {name}!", ""),  # 0 of 1
        ("No digits.", "Keine 7 Ziffern."),
    ]
    for name, lines in zip(("src", "hyp"), zip(*rows, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    command = ["score", "--hyp", tmp_path / "hyp", "--metric", "kept", "--json"]
    assert json.loads(succeed(*command, "--src", tmp_path / "src").stdout)["kept"]["score"] == 100 * 5 / 8
    assert "--src" in refusal(*command)
    (tmp_path / "src").write_text("Word.\n" * 4, encoding="utf-8")
    assert "no number" in refusal(*command, "--src", tmp_path / "src")
