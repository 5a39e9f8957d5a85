import json

import pytest
import sacrebleu

import tiny
import zoo
from commands import refusal, succeed

HYPOTHESES = ["Der Hund läuft über die Wiese.", "", "Eine Katze schläft auf dem Sofa."]
REFERENCES = ["Ein Hund läuft über die Wiese.", "Es regnet.", "Die Katze schläft auf dem Sofa."]
OTHERS = ["Der Hund rennt über die Wiese.", "Regen fällt.", "Eine Katze schläft auf der Couch."]


@pytest.fixture
def write(tmp_path):
    def write(name, lines, encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding=encoding)
        return tmp_path / name

    return write


def test_scores_and_signatures_are_sacrebleus(write):
    files = ["--hyp", write("hyp", HYPOTHESES), "--ref", write("ref", REFERENCES), "--ref", write("other", OTHERS)]
    scores = json.loads(succeed("score", *files, "--json").stdout)
    for name, metric in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}.items():
        score = metric.corpus_score(HYPOTHESES, [REFERENCES, OTHERS]).score
        assert scores[name] == {"score": pytest.approx(score), "signature": str(metric.get_signature())}


@pytest.mark.parametrize(
    ("language", "tokenizer", "encoding", "lines"),
    [
        ("ko", "ko-mecab", "cp949", ["고양이가 소파 위에서 잔다.", "고양이는 소파 위에서 잔다."]),
        ("zh-CN", "zh", "gb18030", ["小猫在沙发上睡觉。", "那只猫在沙发上睡觉。"]),
    ],
)
def test_a_language_gets_its_own_tokenizer(write, language, tokenizer, encoding, lines):
    files = ["--hyp", write("hyp", lines[:1], encoding), "--ref", write("ref", lines[1:], encoding)]
    scores = json.loads(succeed("score", *files, "--lang", language, "--encoding", encoding, "--json").stdout)
    assert scores["bleu"]["score"] == pytest.approx(
        sacrebleu.corpus_bleu(lines[:1], [lines[1:]], tokenize=tokenizer).score
    )
    assert f"tok:{tokenizer}" in scores["bleu"]["signature"]


def test_mistakes_in_scoring_get_short_messages(write):
    hyp = ["score", "--hyp", write("hyp", HYPOTHESES)]
    message = refusal(*hyp, "--ref", write("short", REFERENCES[:2]))
    assert "has 3 lines" in message
    assert "has 2" in message
    assert "Did you mean 'bleu'?" in refusal(*hyp, "--ref", write("ref", REFERENCES), "--metric", "blue")
    assert "Did you mean 'lowercase'?" in refusal(*hyp, "--ref", write("ref", REFERENCES), "--metric.lowrcase", "true")


def test_eval_scores_what_run_translates(untrained, tmp_path):
    sources, references = zip(*tiny.pairs(8), strict=True)
    flags = ["--data", tiny.corpus(tmp_path / "test", 8), "--search.size", 2, "--max-length", 6, "--json"]
    scores = json.loads(succeed("eval", "--model", untrained, *flags).stdout)
    translator = zoo.load(untrained)
    hypotheses = translator.translate(sources, search_options={"size": 2}, max_length=6)
    assert scores["chrf"]["score"] == pytest.approx(sacrebleu.corpus_chrf(hypotheses, [references]).score)
    assert scores["perplexity"]["score"] == pytest.approx(translator.perplexity(sources, references))


def test_eval_refuses_sides_of_different_length_with_both_counts(untrained, write):
    write("test.de", REFERENCES)
    message = refusal("eval", "--model", untrained, "--data", write("test.en", ["dog"] * 5).with_suffix(""))
    assert " 5" in message
    assert " 3" in message
