import itertools
import json
import random
import re
import shutil
import sys
from pathlib import Path

import numpy
import pytest
import sacrebleu
import safetensors.torch
from rich.cells import cell_len
from sacrebleu.significance import PairedTest

import tiny
import zoo
from commands import refusal, succeed
from zoo.comparison import maps, names
from zoo.comparison import systems as timing
from zoo.corpora import Pair
from zoo.evaluation import scores
from zoo.evaluation.files import Text
from zoo.evaluation.significance import MOST_LINES, p_text
from zoo.evaluation.texts import Texts
from zoo.metric import Metric, Score
from zoo.results import AttentionMap
from zoo_kernels.cpu import library

SOURCES, REFERENCES = map(list, zip(*tiny.pairs(40), strict=True))


def damaged(share, seed):
    rng = random.Random(seed)
    return [" ".join("oh" if rng.random() < share else word for word in line.split()) for line in REFERENCES]


GOOD, WORSE, OTHER = damaged(0.2, 1), damaged(0.3, 2), damaged(0.1, 3)


@pytest.fixture(scope="module")
def command(folder):
    return ["compare", "--data", tiny.corpus(folder / "test", 40), "-o", folder / "page.html"]


@pytest.fixture(scope="module")
def files(command, write):
    return [*command, "--pair", "en-de", "--hyp", write("good", GOOD), "--hyp", write("worse", WORSE)]


def systems(*arguments):
    return {each["name"]: each for each in json.loads(succeed(*arguments, "--json").stdout)["systems"]}


def page_data(folder):
    return json.loads(re.search(r'application/json">(.*?)</script>', (folder / "page.html").read_text("utf-8"))[1])


def test_scores_intervals_and_p_values_are_sacrebleus(files, write):
    found = systems(*files, "--ref", write("other", OTHER))
    assert list(found["good"]["scores"]) == ["bleu", "chrf", "ter", "meteor", "rouge-1", "rouge-2", "rouge-l"]
    for name, metric in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}.items():
        test = PairedTest([("good", GOOD), ("worse", WORSE)], {name: metric}, [REFERENCES, OTHER], "bs")
        for system, own in zip(found.values(), list(test()[1].values())[1], strict=True):
            score = system["scores"][name]
            assert (score["score"], score["margin"]) == pytest.approx((own.score, own.ci), rel=1e-4)
            assert score["p"] == own.p_value
            assert score["signature"].startswith("nrefs:2|")


def test_every_pair_is_tested_as_if_one_of_the_two_were_the_baseline(files, write):
    command = [*files, "--hyp", write("best", OTHER), "--baseline", "worse", "--metric", "ter"]
    tests = json.loads(succeed(*command, "--json").stdout)["tests"]
    lines = {"best": OTHER, "good": GOOD, "worse": WORSE}
    for test, pair in zip(tests, itertools.combinations(lines, 2), strict=True):
        own = PairedTest([(name, lines[name]) for name in pair], {"ter": sacrebleu.TER()}, [REFERENCES], "bs")()[1]
        assert test == {"metric": "ter", "better": pair[0], "worse": pair[1], "p": own["TER"][1].p_value}
    assert f"than the second, good (p = {tests[0]['p']:.3f}" in succeed(*command).stdout


def test_the_interval_of_a_mean_is_about_two_standard_errors(files):
    shares = [100 * (1 - line.split().count("oh") / len(line.split())) for line in GOOD]
    score = systems(*files, "--metric", "rouge")["good"]["scores"]["rouge-1"]
    assert score["score"] == pytest.approx(numpy.mean(shares))
    assert score["margin"] == pytest.approx(1.96 * numpy.std(shares) / len(shares) ** 0.5, rel=0.1)


def test_systems_with_one_score_share_their_place(files, write, folder):
    copy = ["--hyp", write("copy", [*GOOD, " ", ""]), "--metric", "chrf"]
    said = succeed(*files, *copy, "--baseline", "copy").stdout
    assert said.index("copy") < said.index("good") < said.index("worse")
    assert "By chrF, copy and good share the best score, and are " in said
    assert "copy and good wrote the same translations." in said
    assert [system["scores"]["chrf"]["p"] for system in page_data(folder)["systems"][:2]] == [None, 1]
    assert ">equal<" in (folder / "page.html").read_text("utf-8")
    best = "By chrF the best, best, is significantly better than the next, good and copy (p = 0.001*)."
    assert best in succeed(*files, *copy, "--hyp", write("best", REFERENCES)).stdout
    succeed(*files[:-2], *copy)
    assert '"leaders">By chrF, good and copy have the same score.<' in (folder / "page.html").read_text("utf-8")


@pytest.mark.parametrize(("lines", "least"), [(3, 1 / 4), (5, 1 / 16)])
def test_winning_a_few_lines_of_many_is_as_likely_as_with_a_coin(files, write, lines, least):
    hyps = ["--hyp", write("right", REFERENCES), "--hyp", write("nearly", [""] * lines + REFERENCES[lines:])]
    assert systems(*files[:-4], *hyps, "--metric", "rouge")["nearly"]["scores"]["rouge-1"]["p"] == least


def test_a_p_value_is_written_on_its_side_of_the_level():
    assert [p_text(n / 1001) for n in (1, 49, 50, 51, 1001)] == ["0.001*", "0.049*", "0.04995*", "0.051", "1.000"]


@pytest.mark.parametrize("count", [3, 8])
def test_kept_rests_on_the_lines_that_have_something_to_keep(folder, write, count):
    sources = ["Room 12"] * count + ["a dog"] * (10 - count) + ["a dog runs on the long beach"] * 10
    texts = ["--src", write("rooms.en", sources), "--ref", write("rooms.de", sources), "--pair", "en-de"]
    hyps = ["--hyp", folder / "rooms.de", "--hyp", write("lost", ["Zimmer"] * 20), "-o", folder / "page.html"]
    said = succeed("compare", *texts, *hyps, "--metric", "kept").stdout
    data = page_data(folder)
    assert (data["metrics"][0]["byLength"], data["metrics"][0]["counted"]) == ([[100, None], [0, None]], [count, 0])
    lost = data["systems"][1]["scores"]["kept"]
    assert (lost["margin"], lost["p"]) == ((None, None) if count == 3 else (0, 1 / 1001))
    for shown in (said, " ".join(data["notes"])):
        assert "Kept is the percentage of" in shown
        assert f"something to count in {count} of the lines" in shown


def test_work_that_is_done_once_is_no_part_of_the_speed(command, model, monkeypatch):
    """On this clock a line takes 1/8 of a second, a little more the first time, and compiling takes 1,000."""
    clock, done, translate, obtain = [0.0], set(), timing.streaming.translate, library.obtain

    def once(work, seconds):
        clock[0] += seconds * (work not in done)
        done.add(work)

    def timed(route, lines, *rest):
        if len(lines) > 8:  # Left alone, the kernels are compiled when the work is large enough.
            once("compiling", 1000)
        for line in lines:
            once(line, 1 / 64)
            clock[0] += 1 / 8
        return translate(route, lines, *rest)

    monkeypatch.setattr(library, "obtain", lambda: once("compiling", 1000) or obtain())
    monkeypatch.setattr(timing.streaming, "translate", timed)
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    flags = ["--model", model, "--search", "greedy", "--search", "beam", "--max-length", 2, "--maps", 0]
    assert [each["lines_per_second"] for each in systems(*command, *flags, "--metric", "ter").values()] == [8, 8]


def test_the_page_names_no_folder(folder, model, write, monkeypatch):
    class Judge(Metric):
        def score(self, hypotheses, references):
            return Score(1, f"model:{folder}/secret,a/judge|table:secret/out.de|tok:mecab-0.996/ko-0.9")

    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys.modules["zoo.cli.compare"], "load_metrics", lambda *_, **__: {"judge": Judge(None, None)})
    hyps = [write("secret/out.de", GOOD).relative_to(folder), write("private/out.de", WORSE)]
    older = Path(shutil.copytree(model, folder / "secret" / "tiny"))
    config = json.loads((older / "config.json").read_bytes())
    config["training"] = {"arguments": {"init": "C:\\secret\\base"}}
    (older / "config.json").write_text(json.dumps(config))
    texts = ["--src", write("secret/src", SOURCES), "--ref", write("secret/ref", REFERENCES), "--baseline", hyps[1]]
    models = ["--model", model, "--model", "secret/tiny", "--search", "greedy", "--max-length", 2, "--maps", 0]
    result = succeed("compare", *texts, *models, "--hyp", hyps[0], "--hyp", hyps[1], "--json", "-o", "page.html")
    assert not re.search(f"secret|private|{folder.name}", (folder / "page.html").read_text("utf-8"))
    data = page_data(folder)
    assert [system["name"] for system in data["systems"]] == ["out.de (2)", "tiny (1)", "tiny (2)", "out.de (1)"]
    assert data["systems"][2]["earlier"] == [{"name": "base"}]
    assert data["signatures"][0][1] == "model:judge|table:out.de|tok:mecab-0.996/ko-0.9"
    assert json.loads(result.stdout)["systems"][0]["name"] == str(hyps[1])
    assert f"calls {hyps[0]} 'out.de (1)'" in result.stderr


def test_a_searchs_path_loses_its_folders_and_numbers_skip_the_names_in_use():
    assert names.public_settings("mbr,judge=~/secret/comet,size=2", ",") == "mbr,judge=comet,size=2"
    assert names.public("google-t5/t5-small") == "google-t5/t5-small"
    assert names.numbered(["a", "a (1)", "a", "b"]) == ["a (2)", "a (1)", "a (3)", "b"]


def test_five_lines_get_scores_but_no_claim_of_significance(folder, write):
    texts = ["--src", write("few.en", SOURCES[:5]), "--ref", write("few.de", REFERENCES[:5]), "--pair", "en-de"]
    hyps = ["--hyp", write("blank", [""] * 5), "--hyp", folder / "few.de", "-o", folder / "page.html"]
    found = systems("compare", *texts, *hyps)
    assert [each["scores"]["chrf"]["score"] for each in found.values()] == [0, 100]
    assert {score[key] for score in found["few.de"]["scores"].values() for key in ("p", "margin")} == {None}


def test_each_model_runs_under_each_search(command, folder, model):
    searches = ["--search", "greedy", "--search", "beam", "--search", "beam,size=2", "--search.size", 3]
    found = systems(*command, "--model", model, *searches, "--max-length", 5, "--metric", "chrf", "--maps", 2)
    assert list(found) == ["tiny greedy", "tiny beam", "tiny beam,size=2"]
    translator, shown = zoo.load(model), page_data(folder)["systems"]
    for system, (search, size) in zip(shown, [("greedy", 0), ("beam", 3), ("beam", 2)], strict=True):
        options = {"size": size} if size else {}
        assert system["lines"] == translator.translate(SOURCES, search, search_options=options, max_length=5)
        assert 2 <= len(system["maps"]) <= 4
    assert shown[1]["lines"] != shown[2]["lines"]

    stored, first = model / "model.safetensors", found["tiny greedy"]
    assert first["scores"]["perplexity"]["score"] == pytest.approx(translator.perplexity(SOURCES, REFERENCES), 1e-4)
    assert first["scores"]["perplexity"]["margin"] > 0
    assert first["parameters"] == sum(each.numel() for each in safetensors.torch.load_file(stored).values())
    assert first["bytes"] == stored.stat().st_size


def test_eval_takes_further_references(model, command, write):
    flags = ["--model", model, "--data", command[2], "--max-length", 4, "--json"]
    own = write("own", zoo.load(model).translate(SOURCES, max_length=4))
    assert json.loads(succeed("eval", *flags, "--ref", own).stdout)["chrf"]["score"] == 100


def test_bleu_by_length_is_the_bleu_of_the_lines_of_that_length(files, folder):
    succeed(*files, "--metric", "bleu")
    data = page_data(folder)
    assert data["lengths"]["groups"] == ["2", "3", "4", "5", "6"]
    for length, score in enumerate(data["metrics"][0]["byLength"][1], 2):
        written, wanted = ([line for line in text if len(line.split()) == length] for text in (WORSE, REFERENCES))
        assert score == pytest.approx(sacrebleu.corpus_bleu(written, [wanted]).score)


def test_one_long_line_does_not_stretch_the_groups_of_lengths():
    sources = ["a " * (1 + line % 12) for line in range(240)] + ["a " * 900]
    groups = scores.Lengths.of(Texts.of(Pair("en", "de"), Text("", sources), [])).groups
    assert list(groups) == ["1–2", "3–4", "5–6", "7–8", "9–10", "11–900"]
    assert scores.Lengths.of(Texts.of(Pair("cmn_Hans", "de"), Text("", ["猫在睡觉"]), [])).of_line == [4]


def test_a_length_with_few_lines_joins_its_neighbour():
    sources = ["a " * length for length, lines in enumerate([1, 30, 2, 30, 30, 1], 1) for _ in range(lines)]
    groups = scores.Lengths.of(Texts.of(Pair("en", "de"), Text("", sources), [])).groups
    assert {label: len(lines) for label, lines in groups.items()} == {"1–2": 31, "3–4": 32, "5–6": 31}


def test_a_metric_of_whole_texts_gets_a_score_without_an_interval():
    class Blanks(Metric):
        def score(self, hypotheses, references):
            return Score(hypotheses.count(""), "blanks")

    texts = Texts.of(Pair("en", "de"), Text("", SOURCES), [Text("", REFERENCES)])
    verdict = scores.score_systems(Blanks(None, None), [GOOD, [""] * 40], texts, scores.Lengths.of(texts))
    assert [(each.score, each.margin, each.p) for each in verdict.estimates] == [(0, None, None), (40, None, None)]


def test_the_manuals_metric_gets_an_interval():
    manual, defined = (Path(__file__).parents[3] / "docs" / "contracts.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", manual.partition("## Metrics")[2], re.DOTALL)[1], defined)
    texts = Texts.of(Pair("en", "de"), Text("", SOURCES), [Text("", REFERENCES)])
    half = [*REFERENCES[:20], *[""] * 20]
    [found] = scores.score_systems(defined["Exact"](None, None), [half], texts, scores.Lengths.of(texts)).estimates
    assert (found.score, found.margin) == (50, pytest.approx(196 * (0.25 / 40) ** 0.5, rel=0.1))


def test_the_table_lines_up_and_names_stay_text(files, write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    command = [*files, "--hyp", write("번역[bold]\x1b[2J", OTHER), "--hyp", write("else/good", REFERENCES)]
    head, row = succeed(*command, "--metric", "chrf").stdout.splitlines()[:2]
    assert "번역[bold]\ufffd[2J" in head
    assert f"{sacrebleu.corpus_chrf(WORSE, [REFERENCES]).score:.2f}" in row
    assert cell_len(head[: head.index(str(command[-1]))]) == row.index("100.00")
    monkeypatch.setenv("COLUMNS", "60")
    assert succeed(*command, "--metric", "chrf").stdout.count("\nchrf ") > 2


def test_a_metric_that_cannot_run_is_left_out_unless_it_was_asked_for(files, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "snowballstemmer", None)
    result = succeed(*files, "--hyp", write("wordy", ["a " * 501, *GOOD[1:]]), "--json")
    assert list(json.loads(result.stdout)["systems"][0]["scores"]) == ["bleu", "chrf", "rouge-1", "rouge-2"]
    assert "pip install" in result.stderr
    assert "Leaving out ter" in result.stderr
    assert "pip install" in refusal(*files, "--metric", "meteor")


def test_mistakes_are_refused_before_anything_is_translated(command, files, folder, model, write):
    run = [*command, "--model", model]
    for words, arguments in {
        "--hyp": command,
        "--pair": [*command, "--hyp", folder / "good"],
        "--src and --ref": ["compare", "--model", model],
        "has 39 lines": [*run, "--hyp", write("short", GOOD[1:])],
        "has 41 lines": [*run, "--ref", write("long", ["", *GOOD])],
        "no lines": ["compare", "--model", model, "--src", write("empty", []), "--ref", folder / "empty"],
        "more than 20,000": ["compare", "--model", model, "--src", write("big", "a" * (MOST_LINES + 1)), "--ref", "x"],
        "needs a model": [*files, "--search", "greedy"],
        "beam,size=2": [*run, "--search", "beam,2"],
        "No search in use": [*run, "--search", "greedy", "--search.size", 2],
        "--batch-size": [*run, "--batch-size", 0],
        "tiny: This model does not translate into English": [*run, "--pair", "de-en"],
        "A model is named twice": [*run, "--model", model],
        "'tiny beam' is named twice": [*run, "--search", "beam", "--search", "beam"],
        "Did you mean 'worse'?": [*files, "--baseline", "worst"],
        "not a folder": [*run, "-o", folder / "absent" / "page.html"],
    }.items():
        assert words in refusal(*arguments)


def test_the_page_never_overwrites_an_input(files, folder, write):
    assert "overwrite" in refusal(*files, "--hyp", write("out.html", GOOD), "-o", folder / "out.html")
    assert ".html" in refusal(*files, "-o", folder / "test.de")
    assert (folder / "out.html").read_text("utf-8").splitlines() == GOOD
    assert (folder / "test.de").read_text("utf-8").splitlines() == REFERENCES


def test_the_bytes_of_a_character_become_one_row_and_one_column():
    han = ["<0xED>", "<0x95>", "<0x9C>"]
    weights = [[0.1, 0.1, 0.1, 0.7], [0.3, 0.3, 0.3, 0.1], [0, 0.3, 0, 0.7], [0, 0, 0, 1]]
    assert maps.readable(AttentionMap([*han, "▁개"], [*han, "</s>"], weights)) == {
        "source": ["한", "▁개"],
        "target": ["한", "</s>"],
        "weights": [[50, 50], [0, 100]],
    }
