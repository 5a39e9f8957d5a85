"""ARPA files: what their numbers mean, the forms that they come in, and what is said of a damaged one."""

import gzip
import re

import pytest
from pytest import approx

import ngrams
from ngrams import SMOOTHINGS, Model
from zoo.errors import ZooError
from zoo_plugins.language_models.ngram import arpa

# As in a pruned model, "dogs run fast" is here and "run fast" is not.
FILE = """\\data\\
ngram 1=6
ngram 2=3
ngram 3=2

\\1-grams:
-1.1\trun\t-0.3
-99\t<s>\t-0.5
-0.9\t</s>
-0.7\tdogs\t-0.2
-1.3\tfast
-2\t<unk>

\\2-grams:
-0.4\tdogs run\t-0.15
-0.25\t<s> dogs\t-0.05
-0.6\tfast </s>

\\3-grams:
-0.1\tdogs run fast
-0.12\t<s> dogs run

\\end\\
"""
SCORES = {
    "dogs run fast": [-0.25, -0.12, -0.1, -0.6],
    "run dogs": [-0.5 - 1.1, -0.3 - 0.7, -0.2 - 0.9],
    "dogs run cats": [-0.25, -0.12, -0.15 - 0.3 - 2, -0.9],
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="model.arpa"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Model.read(tmp_path / name)

    return read


FORMS = {
    "plain": FILE,
    "CRLF and a BOM": "\ufeff" + FILE.replace("\n", "\r\n"),
    "spaces": FILE.replace("\t", "   ").replace("\n", " \n ").replace("=", " = "),
    "a comment": "Built on Monday\n\n" + FILE,
    "no empty lines": FILE.replace("\n\n", "\n").rstrip(),
    "many empty lines": FILE.replace("\n", "\n\n\t\n"),
    "capitals": re.sub(r"\\\S+|ngram|<\S+>", lambda found: found[0].upper(), FILE),
    "exponents and infinity": FILE.replace("-0.25", "-2.5E-01").replace("-99", "-inf"),
    "a weight on the longest": FILE.replace("run fast", "run fast\t0"),
    "an empty section": FILE.replace("=2\n", "=2\nngram 4=0\n").replace("\\end", "\\4-grams:\n\\end"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_missing_ngram_pays_its_contexts_weight_and_backs_off(read, form):
    model = read(FORMS[form])
    for line, wanted in SCORES.items():
        assert model.scores(line) == approx(wanted)
        stepped = model.distributions(line)[range(len(wanted)), model.ids(f"{line} </s>")[1:]]
        assert stepped.log10().tolist() == approx(wanted, rel=1e-5)


def test_a_compressed_file_reads_as_the_plain_one_unless_it_is_cut(read):
    packed = gzip.compress(FILE.encode())
    assert read(packed, "model.arpa.gz").scores("run dogs") == approx(SCORES["run dogs"])
    with pytest.raises(ZooError, match="damaged"):
        read(packed[:-4], "model.arpa.gz")


@pytest.mark.parametrize("word", ["개", "5", "-0.5", "\\end\\", "10\u00a0km"])
def test_any_word_stays_a_word(read, word):
    model = read(FILE.replace("fast", word))
    assert word in model.vocabulary.tokens
    assert f"-0.1\tdogs run {word}\n" in model.arpa()


def test_a_word_is_found_however_its_accents_are_composed(read):
    model = read(FILE.replace("run fast", "run fa\u0308st").replace("fast", "f\u00e4st"))
    assert model.scores("dogs run f\u00e4st") == approx(SCORES["dogs run fast"])


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 11), ("utf-16-le", 1)])
def test_another_encoding_is_refused_with_its_line(read, encoding, line):
    with pytest.raises(ZooError, match=f"^Line {line} of .* Give an ARPA file in UTF-8"):
        read(FILE.replace("fast", "fäst").encode(encoding))


def test_a_closed_vocabulary_gives_unknown_words_no_probability(read):
    assert read(FILE.replace("-2\t<unk>\n", "").replace("1=6", "1=5")).scores("cats")[0] == approx(-0.5 - 99)


@pytest.mark.parametrize("order", [1, 4])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_written_model_reads_back_the_same(read, monkeypatch, smoothing, order):
    monkeypatch.setattr(arpa, "_CHUNK", 50)
    model = Model.counted(ngrams.text(100), order=order, smoothing=smoothing)
    again = read(model.arpa())
    for line in ngrams.text(20, words=45, seed=1):
        assert again.scores(line) == approx(model.scores(line), abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", "is not an ARPA file"),
        ("ngram 2=3", "ngram 2=many", "Line 3 .* expected ngram 2=COUNT, not 'ngram 2=many'"),
        ("ngram 2=3", "ngram 2=" + "9" * 5000, "Line 3 .* expected ngram 2=COUNT"),
        ("ngram 2=3", "ngram 2=999999999999", "Line 14 .* promises 999,999,999,999 2-grams, and 3 follow"),
        ("ngram 3=2\n", "", r"Line 18 .* expected \\end\\, not '\\3-grams:'"),
        ("\\2-grams:", "\\3-grams:", r"Line 14 .* expected \\2-grams:"),
        ("-0.7", "-0,7", "Line 10 .* log-probability '-0,7' is not a number"),
        ("-0.7", "nan", "Line 10 .* 'nan' is not a number"),
        ("-0.7", "\x1b[2J", r"Line 10 .* '\\x1b\[2J' is not a number"),
        ("-0.7", "0.7", "Line 10 .* '0.7' is above 0"),
        ("-0.15", "inf", "Line 15 .* back-off weight 'inf' is above 99"),
        ("fast </s>", "fast", "Line 17 .* 2 word"),
        ("fast </s>", "run fast </s>", "Line 17 .* back-off weight '</s>' is not a number"),
        ("fast </s>", "slow </s>", "Line 17 .* 'slow' is not among the 1-grams"),
        ("-1.3\tfast", "-1.3\trun", "Line 11 .* repeats the 1-gram of line 7"),
        ("fast </s>", "dogs run", "Line 17 .* repeats the 2-gram of line 15"),
        ("<s> dogs run", "run dogs run", "Line 21 .* the 2-grams lack this 3-gram's context"),
        ("<s>", "start", "lack <s>"),
        ("\\end\\\n", FILE[-6:] + FILE, "Line 24 .* nothing may follow"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_damage_is_named_with_its_line(read, old, new, message):
    with pytest.raises(ZooError, match=message):
        read(FILE.replace(old, new))


def test_a_file_cut_anywhere_is_refused(read):
    for length in range(len(FILE) - 1):
        with pytest.raises(ZooError, match=r"^Line \d+ of" if length >= len("\\data\\") else "not an ARPA file"):
            read(FILE[:length])
