"""The three commands that score read a test set alike."""

import gzip
import json

import pytest
import sacrebleu
from click.testing import CliRunner

import tiny
from commands import refusal, succeed
from zoo import registry
from zoo.cli import zoo
from zoo.corpora import Pair, open_corpus
from zoo.corpora.monolingual import parse_language, read_text
from zoo.metric import Metric, Score

SOURCES = ["The dog & the cat run far.", "It is 3 < 4 again today.", "We go home at night."]
REFERENCES = ["Der Hund & die Katze rennen weit.", "Heute ist wieder 3 < 4.", "Wir gehen nachts nach Hause."]
OTHERS = ["Hund & Katze laufen weit weg.", "Wieder ist heute 3 < 4.", None]
WRITTEN = ["Der Hund & die Katze laufen weit.", "Heute ist 3 < 4.", "Wir gehen abends nach Hause."]
BLEU = pytest.approx(sacrebleu.corpus_bleu(WRITTEN, [REFERENCES]).score)
BLEU_OF_TWO = pytest.approx(sacrebleu.corpus_bleu(WRITTEN, [REFERENCES, OTHERS]).score)


def sgml(kind, *texts, order=(0, 1)):
    """Two documents for each text. `&` is escaped and `<` is not: real files have both."""
    lines = [f'<{kind} setid="test" srclang="any" trglang="de">']
    for author, text in enumerate(texts):
        for document in order:
            own = enumerate(filter(None, text[2 * document : 2 * document + 2]), 1)
            segments = [f'<seg id="{number}">{line.replace("&", "&amp;")}</seg>' for number, line in own]
            lines += [f'<DOC sysid="s{author}" docid="d{document}">', "<p>", *segments, "</p>", "</DOC>"]
    return [*lines, f"</{kind}>"]


def xml(references=(), **systems):
    """A test suite's document without references, and then a document for each line."""
    sides = [("src", 'lang="en"', SOURCES)]
    sides += [("ref", f'lang="de" translator="{n}"', text) for n, text in enumerate(references)]
    sides += [("hyp", f'lang="de" system="{name}"', text) for name, text in systems.items()]
    lines = ['<doc id="s" testsuite="x"><src lang="en"><p><seg id="1">A riddle.</seg></p></src></doc>']
    for n in range(3):
        own = [
            (tag, about, text[n].replace("&", "&amp;").replace("<", "&lt;")) for tag, about, text in sides if text[n]
        ]
        lines += [
            f'<doc id="d{n}">',
            *(f'<{t} {a}><p><seg id="1">{line}</seg></p></{t}>' for t, a, line in own),
            "</doc>",
        ]
    return ["<?xml version='1.0' encoding='utf-8'?>", '<dataset id="t"><collection>', *lines, "</collection></dataset>"]


def scored(*arguments):
    return json.loads(succeed("score", *arguments, "--json").stdout)["bleu"]["score"]


@pytest.fixture
def compared(folder):
    def compared(*arguments, metric="bleu"):
        flags = ["--pair", "en-de", "--metric", metric, "--json", "-o", folder / "page.html"]
        systems = json.loads(succeed("compare", *arguments, *flags).stdout)["systems"]
        return {each["name"]: each["scores"][metric]["score"] for each in systems}

    return compared


@pytest.mark.parametrize("longer", range(3))
def test_blank_lines_at_the_end_of_any_one_file_change_nothing(write, folder, compared, longer):
    texts = {"ends.en": SOURCES, "ends.de": REFERENCES, "ends.out": WRITTEN}
    src, ref, hyp = (write(name, texts[name] + ["", " "] * (n == longer)) for n, name in enumerate(texts))
    assert scored("--hyp", hyp, "--ref", ref) == scored("--hyp", hyp, "--ref", ref, "--src", src) == BLEU
    assert compared("--hyp", hyp, "--src", src, "--ref", ref) == {"ends.out": BLEU}
    assert compared("--hyp", hyp, "--data", folder / "ends") == {"ends.out": BLEU}


def test_a_last_translation_that_is_blank_still_counts(write):
    found = scored("--hyp", write("hyp", [*WRITTEN[:2], "", ""]), "--ref", write("ref", REFERENCES))
    assert found == pytest.approx(sacrebleu.corpus_bleu([*WRITTEN[:2], ""], [REFERENCES]).score)


def test_a_blank_line_inside_one_file_is_still_a_misfit(write):
    assert "line up" in refusal("score", "--hyp", write("hyp", ["", *WRITTEN]), "--ref", write("ref", REFERENCES))


def test_eval_leaves_out_rows_with_one_side_and_says_so(write, model):
    rows = ["en\tde", *map("\t".join, tiny.pairs(6))]
    command = ["eval", "--model", model, "--max-length", 4, "--json", "--data"]
    clean = succeed(*command, write("clean.tsv", rows))
    fenced = succeed(*command, write("fenced.tsv", ["```tsv", *rows[:3], "\tnur Deutsch", *rows[3:], "```"]))
    assert fenced.stdout == clean.stdout
    assert "Leaving out 2 of the 8 rows" in fenced.stderr
    assert "no source: 'nur Deutsch'" in fenced.stderr
    assert "Leaving out" not in clean.stderr
    assert "every source (en) is blank" in refusal(*command, write("half.tsv", ["en\tde", "\tHund", "\tKatze"]))
    assert "every reference (de) is blank" in refusal(*command, write("half.tsv", ["en\tde", "dog\t", "cat"]))


@pytest.mark.parametrize("fence", [[], ["```"]])
def test_translations_may_have_lines_for_the_rows_that_are_left_out(write, compared, folder, fence):
    table = write("rows.tsv", ["en\tde", "Alone.\t", *map("\t".join, zip(SOURCES, REFERENCES, strict=True)), "```"])
    assert compared("--data", table, "--hyp", write("hyp", ["Allein.", *WRITTEN, *fence])) == {"hyp": BLEU}
    assert '"numbers":[2,3,4]' in (folder / "page.html").read_text("utf-8")


def test_score_counts_a_line_without_a_reference_as_sacrebleu_does_unless_it_has_the_source(write):
    files = ["--hyp", write("hyp", ["Ganz allein.", *WRITTEN]), "--ref", write("ref", ["", *REFERENCES])]
    assert scored(*files) == pytest.approx(sacrebleu.corpus_bleu(["Ganz allein.", *WRITTEN], [["", *REFERENCES]]).score)
    assert "first line 1" in succeed("score", *files).stderr
    assert scored(*files, "--src", write("src", ["All alone.", *SOURCES])) == BLEU


def test_a_further_reference_stands_in_for_a_missing_first(write, compared):
    files = ["--ref", write("one", ["", *REFERENCES[1:]]), "--ref", write("two", [REFERENCES[0], "", ""])]
    files += ["--hyp", write("hyp", WRITTEN)]
    assert scored(*files) == compared(*files, "--src", write("src", SOURCES))["hyp"] == BLEU


def test_sgml_is_scored_without_its_tags_and_matched_by_its_ids(write):
    plain, tagged = write("hyp", WRITTEN), write("hyp.sgm", sgml("tstset", WRITTEN, order=(1, 0)))
    ref = write("ref.sgm", sgml("refset", REFERENCES))
    assert scored("--hyp", plain, "--ref", ref) == scored("--hyp", tagged, "--ref", ref) == BLEU
    assert scored("--hyp", write("nameless", sgml("tstset", WRITTEN)), "--ref", write("ref", REFERENCES)) == BLEU
    assert scored("--hyp", tagged, "--ref", write("two.sgm", sgml("refset", REFERENCES, OTHERS))) == BLEU_OF_TWO
    piped = CliRunner().invoke(zoo, ["score", "--hyp", "-", "--ref", str(ref), "--json"], input=tagged.read_bytes())
    assert json.loads(piped.stdout)["bleu"]["score"] == BLEU


@pytest.mark.parametrize("spec", ["news-ende", "news-ende-src.en.sgm", "news-ende-ref.de.sgm.gz"])
def test_sgml_files_side_by_side_are_a_corpus(write, folder, compared, spec):
    write("news-ende-src.en.sgm", sgml("srcset", SOURCES))
    (folder / "news-ende-ref.de.sgm.gz").write_bytes(gzip.compress("\r\n".join(sgml("refset", REFERENCES)).encode()))
    assert list(open_corpus(str(folder / spec)).read(Pair("de", "en"))) == list(zip(REFERENCES, SOURCES, strict=True))
    assert list(read_text(str(folder / spec), parse_language("de"))) == REFERENCES
    assert compared("--data", folder / spec, "--hyp", write("hyp", WRITTEN)) == {"hyp": BLEU}


def test_xml_gives_its_source_every_reference_and_every_system(write, compared):
    test = write("test.xml", xml([REFERENCES, OTHERS]))
    for lines in (WRITTEN, ["Ein Rätsel.", *WRITTEN], xml(mine=WRITTEN)):
        assert scored("--hyp", write("hyp", lines), "--ref", test) == BLEU_OF_TWO
    both = write("all.xml", xml([REFERENCES], A=WRITTEN, B=REFERENCES))
    assert compared("--data", both, "--hyp", both) == {"A": BLEU, "B": pytest.approx(100)}
    assert "2 translations ('A', 'B')" in refusal("score", "--hyp", both, "--ref", both)


def test_eval_reads_xml_as_it_reads_plain_files(write, model, folder):
    write("plain.en", SOURCES), write("plain.de", REFERENCES)
    command = ["eval", "--model", model, "--max-length", 4, "--data"]
    assert succeed(*command, write("test.xml", xml([REFERENCES]))).stdout == succeed(*command, folder / "plain").stdout
    assert "no 'de' side, only en" in refusal(*command, write("blind.xml", xml()))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (sgml("tstset", WRITTEN, order=[0]), "lacks 1 of the segments"),
        (sgml("tstset", WRITTEN, order=[0, 1, 1]), "segment 1 of document 'd1' twice"),
        ([line.replace("4.</seg>", "4.") for line in sgml("tstset", WRITTEN)], "<seg> in line 5"),
        (xml(mine=WRITTEN)[:-1], "not well-formed"),
        (["<?xml version='1.0'?>", "<tmx>", "</tmx>"], "XML, but not WMT's"),
    ],
)
def test_damaged_markup_names_the_cause(write, lines, message):
    assert message in refusal("score", "--hyp", write("bad", lines), "--ref", write("ref", sgml("refset", REFERENCES)))


class SourceLength(Metric):
    needs_source, needs_reference = True, False

    def score(self, hypotheses, references, sources):
        return Score(len("".join(sources)), "characters")


def test_every_command_hands_the_source_to_a_metric_that_asks(write, folder, model, compared, monkeypatch):
    plugin, load = registry.find("metric", "chrf"), registry.Plugin.load
    monkeypatch.setattr(registry.Plugin, "load", lambda self: SourceLength if self == plugin else load(self))
    src, hyp, expected = write("asks.en", SOURCES), write("asks.de", REFERENCES), len("".join(SOURCES))
    for command in (
        ["score", "--hyp", hyp, "--src", src],
        ["eval", "--model", model, "--data", folder / "asks", "--max-length", 2],
    ):
        assert json.loads(succeed(*command, "--metric", "chrf", "--json").stdout)["chrf"]["score"] == expected
    assert compared("--hyp", hyp, "--data", folder / "asks", metric="chrf") == {"asks.de": expected}
    assert "--src FILE" in refusal("score", "--hyp", hyp, "--ref", hyp)
    assert "bleu needs a reference" in refusal("score", "--hyp", hyp, "--src", src)
