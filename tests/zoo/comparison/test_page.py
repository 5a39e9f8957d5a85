"""The page, in a real browser with no network."""

import base64
import csv
import hashlib
import io
import itertools
import json
import math
import re
import shutil
import subprocess

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

import browsing
import zoo
from browsing import PHONE, fits, saved
from commands import succeed

playwright = pytest.importorskip("playwright.sync_api")
browser, expect = browsing.browser, playwright.expect

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script> &amp; $data ${digest} \\u003c'
NAME = "=a&amp;'b $script"
# The source, the reference, and two systems' translations.
LINES = [
    ("A dog runs.", "Ein Hund rennt.", "Ein Hund rennt.", "Ein Hund rennt."),
    ("The cat sleeps.", "Die Katze schläft.", "Die Katze schläft.", "Die Katze döst."),
    (MARKUP, MARKUP, MARKUP, "<b>fett</b>"),
    ("=1+1", "ganz anders", '=HYPERLINK("x")', "It is cold; -5 degrees"),
    ("고양이 한 마리", "Eine Katze (1+1)", "", "Eine Katze (1+1)"),
    *((f"Bird {n} sings.", f"Vogel {n} singt.", f"Vogel {n} singt.", f"Vogel {n} sang.") for n in range(35)),
]
SOURCES, REFERENCES, FIRST, SECOND = map(list, zip(*LINES, strict=True))


@pytest.fixture(scope="module")
def make(folder, write):
    def make(name, *systems):
        texts = ["--src", write("sources", SOURCES), "--ref", write("references", REFERENCES), "--pair", "en-de"]
        metrics = ["--metric", "ter", "--metric", "bleu"]
        succeed("compare", *texts, *systems, *metrics, "-o", folder / name)
        return (folder / name).as_uri()

    return make


@pytest.fixture(scope="module")
def of_files(make, write):
    return make("files.html", "--hyp", write(NAME, FIRST), "--hyp", write("second", SECOND))


@pytest.fixture(scope="module")
def of_model(make, model):
    return make("model.html", "--model", model, "--search", "greedy", "--max-length", 4)


@pytest.fixture(scope="module")
def of_three(make, write):
    """The systems of `of_files` in another order, one of them renamed, behind a weak one."""
    weak = write("the-weakest-system-of-all-with-a-long-name.de", ["Ein Vogel."] * len(LINES))
    return make("three.html", "--hyp", weak, "--hyp", write("renamed", SECOND), "--hyp", write(NAME, FIRST))


@pytest.fixture(scope="module")
def of_changed(make, write):
    """The systems of `of_files` with a line of each changed, one of them renamed too."""
    first, second = [*FIRST[:5], "Neu.", *FIRST[6:]], [*SECOND[:6], "Anders.", *SECOND[7:]]
    return make("changed.html", "--hyp", write("newer", second), "--hyp", write(NAME, first))


@pytest.fixture(scope="module")
def tabs(browser):
    """Two tabs that share their storage. They serve every test, since opening one takes longer than most tests."""
    context = browser.new_context(offline=True)
    return context.new_page(), context.new_page()


@pytest.fixture
def visit(browser, tabs):
    """Opens a page. Whatever the test does, the page must raise no error and ask for nothing."""
    opened, faults = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url),
    }

    def visit(address, **options):
        opened.append(page := browser.new_page(offline=True, **options) if options else tabs[len(opened)])
        for event, listener in listeners.items():
            page.on(event, listener)
        page.goto(address)
        return page

    yield visit
    for page in opened:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        if page in tabs:
            page.evaluate("localStorage.clear(), sessionStorage.clear()")
            page.goto("about:blank")
        else:
            page.close()
    assert not faults


def order(page):
    return page.locator("article").evaluate_all("all => all.map(each => Number(each.dataset.line))")


def texts(page, line):
    return page.locator(f'article[data-line="{line}"] .text').all_text_contents()


def judging(page, name="Judge A"):
    page.fill("#judge-name", name)
    page.keyboard.press("Enter")
    return page


# Votes for the wanted translation of each source, or else for a tie. It returns each key, and what was on show.
JUDGE = """([wanted, count]) => Array.from({ length: count }, () => {
  const [source, left] = [...document.querySelectorAll("#question span.text")].map((text) => text.textContent);
  const [key, shown] = [source in wanted ? (wanted[source] === left ? "1" : "2") : "0", document.body.innerText];
  document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  return [key, shown];
})"""


def wins(page):
    """The tally's names, wins and ties."""
    page.dispatch_event("#reveal", "click")
    return page.locator("#tally tbody tr").evaluate_all("all => all.map(r => [0, 1, 2].map(n => r.cells[n].innerText))")


def judged(page):
    return int(page.inner_text("#progress").split()[0])


def test_the_table_marks_the_best_scores_and_markup_stays_text(visit, of_files):
    page = visit(of_files)
    for column, metric in enumerate((sacrebleu.TER(), sacrebleu.BLEU()), 2):
        scores = [f"{metric.corpus_score(lines, [REFERENCES]).score:.2f}" for lines in (FIRST, SECOND)]
        cells = page.locator(f"#scores td:nth-child({column})")
        assert cells.locator("span").all_text_contents() == scores
        assert cells.locator(".best").all_text_contents() == scores[:1]
        assert cells.nth(1).locator(".worse").count() == 1
    assert page.locator("#curves").is_hidden()

    page.fill("#query", "<IMG")
    assert texts(page, 3) == list(LINES[2])
    assert "".join(page.locator(".source mark").all_text_contents()) == "<img"
    assert page.locator("article .who > :first-child").first.text_content() == NAME
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 2
    assert page.title() == "sources: translations compared"


def test_sentences_are_searched_and_sorted(visit, of_files):
    page = visit(of_files)
    assert order(page)[:2] == [5, 3]  # Blank against perfect, then nearly so.
    page.click("#more")
    assert sorted(order(page)) == list(range(1, 41))
    page.select_option("#order", label="Wording differs most")
    assert set(order(page)[:3]) == {3, 4, 5}  # Both systems get line 4 wrong, each in its own way.
    for label, line in {f"{NAME} leads most": 3, f"{NAME} trails most": 5, "second does worst": 3}.items():
        page.select_option("#order", label=label)
        assert order(page)[0] == line
    chrf = [sacrebleu.sentence_chrf(line, [wanted]).score for line, wanted in zip(SECOND, REFERENCES, strict=True)]
    assert order(page) == sorted(range(1, 41), key=lambda line: round(chrf[line - 1], 1))[:30]
    page.select_option("#order", label="In the test set's order")
    for query, lines in {"katze": [2, 5], "DO\u0308ST": [2], "고양이": [5], "(1+1": [5], ".*": []}.items():
        page.fill("#query", query)
        assert order(page) == lines
    page.fill("#query", "The cat")
    assert page.locator("article .differs").all_text_contents() == ["schläft", "döst"]
    page.get_by_label("second", exact=True).uncheck()
    assert texts(page, 2) == list(LINES[1][:3])


def test_the_training_curves_are_the_logs_after_the_earlier_stages(visit, of_model):
    page = visit(of_model)
    tips = ["earlier stage first, step 2", "last stage, step 1", "last stage, step 3"]
    tips = [f"tiny, {tip}: validation perplexity {value}.00" for tip, value in zip(tips, (85, 80, 40), strict=True)]
    expect(page.locator("#curves circle title")).to_have_text(tips)
    two, three, five = page.locator("#curves circle").evaluate_all("all => all.map(each => each.cx.baseVal.value)")
    assert five - three == pytest.approx(2 * (three - two), rel=1e-4)
    said = "only its last stage, after “imported” (of unknown length, not drawn) and “first” (2 steps, dashed)."
    assert said in page.inner_text("#curves")
    points = [tuple(map(float, p.split(","))) for p in page.get_attribute("#curves .faint", "points").split()]
    (left, top), (middle, half), (right, third) = points  # 90, 45 and 30, on a logarithmic axis.
    assert middle - left == pytest.approx(right - middle)
    assert 2 ** ((third - top) / (half - top)) == pytest.approx(3)
    assert page.locator("#open-blind").is_hidden()


def test_an_attention_map_draws_hangul_that_the_model_reads_as_bytes(visit, of_model):
    page = visit(of_model)
    page.fill("#query", "고양이")
    page.get_by_role("button", name="Attention").click()
    page.select_option("#curve-axis", "tokens")
    page.reload()
    assert page.input_value("#curve-axis") == "tokens"
    labels = page.locator(".map thead span")
    assert "".join(labels.all_text_contents()) == "고양이한마리</s>"
    cells = page.locator(".map tbody tr").first.locator("td").evaluate_all("all => all.map(each => each.title)")
    assert sum(int(re.search(r"(\d+)%$", cell)[1]) for cell in cells) == pytest.approx(100, abs=len(cells) / 2)

    # Without a font, every syllable is the same empty box.
    if not _has_korean_font():
        pytest.skip("needs a Korean font, to see that it is used")
    label = labels.nth(labels.all_text_contents().index("양"))
    drawn = label.screenshot()
    label.evaluate("label => label.textContent = '한'")
    assert label.screenshot() != drawn


def _has_korean_font():
    return not shutil.which("fc-list") or subprocess.check_output(["fc-list", ":lang=ko"])


def test_blind_votes_go_to_the_system_that_wrote_the_text_and_are_saved_and_loaded(visit, of_files, of_changed):
    page = judging(visit(of_files + "#blind"))
    # The systems agree on the first line. Of the others, one is a tie, 26 go to the first, and 12 to the second.
    wanted = {SOURCES[line]: (FIRST if line < 28 else SECOND)[line] for line in range(2, 40)}
    sides, shown = zip(*page.evaluate(JUDGE, [wanted, 39]), strict=True)
    assert not re.search(f"second|{re.escape(NAME)}", "".join(shown))
    assert set(sides) == {"0", "1", "2"}
    assert page.locator("#tally td").all_text_contents()[:3] == ["26 : 12", "1", "1"]

    file = json.loads(saved(page, "#save-json"))
    [tally] = file["tally"]
    chance = 2 * sum(math.comb(38, wins) for wins in range(12 + 1)) / 2**38
    assert tally == {
        "systems": [NAME, "second"],
        "wins": [26, 12],
        "ties": 1,
        "identical": 1,
        "p": pytest.approx(chance),
    }
    votes = {vote["line"]: vote for vote in file["votes"]}
    assert (votes[3]["source"], votes[3]["winner"], votes[2]["winner"]) == (MARKUP, NAME, None)

    sheet = saved(page, "#save-csv")
    assert sheet.startswith(b"\xef\xbb\xbf")
    rows = {row["line"]: row for row in csv.DictReader(io.StringIO(sheet.decode("utf-8-sig")))}
    assert (rows["3"]["source"], rows["5"]["source"]) == (MARKUP, SOURCES[4])
    cells = {"4", "'=1+1", f"'{NAME}", "second", '\'=HYPERLINK("x")', "It is cold; -5 degrees", "Judge A"}
    assert set(rows["4"].values()) == cells

    # Each file brings its votes to another browser, even as a spreadsheet saves it, but not those on changed lines.
    again = io.StringIO()
    csv.writer(again, delimiter=";").writerows(csv.reader(io.StringIO(sheet.decode("utf-8-sig"))))
    page.goto(of_changed + "#blind")
    for content in (json.dumps(file).encode(), sheet, again.getvalue().encode()):
        page.evaluate("localStorage.clear()")
        for _ in range(2):
            page.evaluate("document.getElementById('loaded').textContent = ''")
            page.set_input_files("#saved", {"name": "mailed", "mimeType": "text/plain", "buffer": content})
            expect(page.locator("#loaded")).to_contain_text("mailed: 37 of 39 votes")
        page.get_by_text("Go on as Judge A").dispatch_event("click")
        assert wins(page) == [["newer : " + NAME, "12 : 24", "1"]]
    page.set_input_files("#saved", {"name": "other.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2"})
    expect(page.locator("#loaded")).to_contain_text("other.csv is no tally.json")


def test_votes_can_be_undone_and_outlive_the_tab(visit, of_files):
    page = visit(of_files)
    page.click("#open-blind")
    judging(page).dblclick(".choices .left")
    asked = page.inner_text("#question")
    page.click(".choices .right")
    page.click("#undo")
    assert page.inner_text("#question") == asked
    other = judging(visit(of_files + "#blind"))
    expect(other.locator("#progress")).to_have_text("1 judged, 38 to go")
    other.click(".choices .tie")
    expect(page.locator("#progress")).to_have_text("2 judged, 37 to go")

    page.keyboard.type("121212")
    page.click("#undo", click_count=3)
    assert judged(page) == 5
    page.keyboard.type("\n ")  # After a click, these keys press nothing.
    page.focus("#undo")
    page.keyboard.type("\n\n1\n ")
    assert judged(page) == 4


def test_votes_follow_the_translations_and_a_judge_keeps_their_pair(visit, of_files, of_three):
    page = judging(visit(of_files + "#blind"))
    page.evaluate(JUDGE, [dict(zip(SOURCES, FIRST, strict=True)), 3])
    rebuilt = visit(of_three + "#blind")
    rebuilt.get_by_role("button", name="Go on as Judge A").click()
    assert [row[1] for row in wins(rebuilt)] == ["0 : 0", "0 : 0", "0 : 3"]
    rebuilt.select_option("#blind-pair", index=1)
    rebuilt.check("#blind-reference")
    rebuilt.keyboard.press("1")  # On a system that the first page lacks, whose next vote must not wipe it out.
    asked = rebuilt.inner_text("#question")
    rebuilt.reload()
    assert (rebuilt.inner_text("#question"), rebuilt.inner_text("#progress")) == (asked, "4 judged, 39 to go")
    page.keyboard.press("0")
    expect(rebuilt.locator("#progress")).to_have_text("5 judged, 39 to go")
    assert judged(page) == 4
    page.goto(of_three + "#blind")
    assert judging(page).inner_text("#progress") == "5 judged, 39 to go"


def test_the_last_releases_votes_count_and_a_changed_line_loses_only_its_own(visit, of_files, of_changed, write):
    def digest(lines):
        return base64.b64encode(hashlib.sha256(json.dumps(lines).encode()).digest()).decode()

    first, second = (digest(lines)[:10] + "1" for lines in (FIRST, SECOND))
    winners = {1: None, 4: second, 5: first, 6: first, 7: first, 8: first}
    votes = [{"line": line, "left": second, "right": first, "winner": who} for line, who in winners.items()]
    page = visit(of_files + "#blind")
    page.evaluate("pair => localStorage.setItem(...pair)", [f"nmt-zoo votes {digest(SOURCES)} Kim", json.dumps(votes)])
    page.reload()
    assert wins(judging(page, "Kim")) == [[f"{NAME} : second", "4 : 1", "1"]]
    page.goto(of_changed + "#blind")
    assert wins(judging(page, "Kim")) == [[f"newer : {NAME}", "1 : 2", "1"]]
    assert "2 votes on translations that this page lacks" in page.inner_text("#elsewhere")

    # The test set loses its first two lines.
    flags = {"--src": SOURCES, "--ref": REFERENCES, "--hyp": FIRST}
    words = [word for flag, lines in flags.items() for word in (flag, write(flag[2:], lines[2:]))]
    out = write("shorter.html", [])
    succeed("compare", *words, "--hyp", write("two", SECOND[2:]), "--pair", "en-de", "--metric", "ter", "-o", out)
    page.goto(out.as_uri() + "#blind")
    assert wins(judging(page, "Kim")) == [["hyp : two", "4 : 1", "0"]]


def test_judging_stays_blind_and_each_judge_has_their_own_votes(visit, of_files):
    page = visit(of_files)
    page.dblclick("#open-blind")
    judging(page, "심사 12").keyboard.type("1 \n")
    page.keyboard.press("Escape")
    page.reload()
    assert "second" not in page.inner_text("body")
    assert (page.inner_text("#judge"), judged(page)) == ("심사 12", 1)

    other = judging(visit(of_files + "#blind"), "Judge B")
    other.keyboard.type("11")
    assert (judged(other), judged(page)) == (2, 1)
    assert json.loads(saved(other, "#save-json"))["judge"] == "Judge B"
    page.click("#close-blind")
    expect(page.locator("#scores")).to_be_visible()
    page.click("#open-blind")
    assert judged(judging(page, " judge b")) == 2


def test_the_report_is_as_it_was_left_after_a_reload_or_coming_back(visit, of_files, of_model):
    page = visit(of_files)
    page.fill("#query", "singt")
    page.get_by_label("second", exact=True).uncheck()
    page.select_option("#order", label="In the test set's order")
    page.click("#more")
    for leave in (page.reload, lambda: (page.goto(of_model), page.go_back())):
        leave()
        assert page.input_value("#query") == "singt"
        assert set(page.locator("article .who > :first-child").all_text_contents()) == {NAME}
        assert order(page) == list(range(6, 41))


def test_without_scripts_the_page_has_the_scores_and_tests_the_best_against_the_second(visit, of_three):
    page = visit(of_three, java_script_enabled=False)
    test = PairedTest([("first", FIRST), ("second", SECOND)], {"bleu": sacrebleu.BLEU()}, [REFERENCES], "bs")
    best, second = test()[1]["BLEU"]
    assert page.locator("#scores .best").all_inner_texts()[1] == f"{best.score:.2f}"
    wanted = f"By BLEU the best, {NAME}, is significantly better than the second, renamed (p = {second.p_value:.3f}*)."
    assert page.inner_text("#leaders") == wanted
    assert page.locator("#pairs tbody tr").count() == 3
    assert page.locator("section:visible").count() == 1
    assert page.locator("button:visible").count() == 0


@pytest.fixture(scope="module")
def of_long_lines(folder, write, model):
    """A model that writes anything at all, and a file that is wrong where the model does best."""
    sources = [f"{'a dog ' * (1 + line // 2)}{line if line < 6 or line > 29 else 'x'}" for line in range(36)]
    written = zoo.load(model).translate(sources, "greedy", max_length=4)
    references = [own if line < 30 else "###" for line, own in enumerate(written)]
    texts = ["--src", write("long.en", sources), "--ref", write("long.de", references), "--pair", "en-de"]
    systems = ["--model", model, "--search", "greedy", "--max-length", 4, "--hyp", write("outside", ["?"] * 36)]
    succeed(
        "compare",
        *texts,
        *systems,
        "--metric",
        "ter",
        "--metric",
        "bleu",
        "--metric",
        "kept",
        "--maps",
        2,
        "-o",
        folder / "long.html",
    )
    return (folder / "long.html").as_uri()


def test_a_models_worst_lines_have_maps_and_the_chart_leaves_out_hidden_systems(visit, of_long_lines):
    page = visit(of_long_lines)
    expect(page.locator("#by-length polyline")).to_have_count(2)
    assert page.locator("#length-metric").input_value() == "BLEU"  # Though TER was named first.
    page.get_by_label("outside").uncheck()
    assert {tip.split(",")[0] for tip in page.locator("#by-length circle title").all_text_contents()} == {"tiny"}
    page.select_option("#length-metric", "Kept")  # Only the shortest lines and the longest have a number.
    assert page.locator("#by-length polyline").count() == page.locator("#by-length circle").count() == 2
    page.select_option("#order", label="Lowest scores")
    assert order(page)[:3] == [31, 32, 33]
    assert page.locator("article .aside").all_inner_texts()[:3] == ["Attention", "Attention", "no map"]
    assert "--maps 36" in page.inner_text("#sentences")


def test_on_a_phone_nothing_is_cut_or_overprinted(visit, of_long_lines, of_three):
    page = visit(of_long_lines, **PHONE, locale="de-DE")
    page.select_option("#order", label="Lowest scores")
    page.get_by_role("button", name="Attention").first.click()
    expect(page.get_by_text("Scroll sideways")).to_be_visible()
    page.locator(".map").evaluate("map => map.scrollLeft = 200")
    assert page.locator(".map tbody th").first.bounding_box()["x"] >= page.locator(".map").bounding_box()["x"] - 1
    assert page.locator("article .source").first.bounding_box()["width"] > 330
    for chart in ("#by-length", "#curves"):
        boxes = page.locator(f"{chart} .tick").evaluate_all(
            "all => all.map(each => each.getBBox()).map(b => [b.y, b.x, b.width])"
        )
        assert all(a[0] != b[0] or a[1] + a[2] < b[1] for a, b in itertools.pairwise(sorted(boxes)))
    assert fits(page)

    page.goto(of_three)
    assert page.locator("#scores").bounding_box()["width"] < 390
    page.click("#open-blind")
    judging(page).click("#reveal")
    assert page.locator(".choices .left").bounding_box()["width"] > 330
    assert fits(page)

    # The next question opens at its start, and Undo stays under the finger.
    page.set_viewport_size({"width": 390, "height": 300})
    page.keyboard.type("00")
    page.tap(".choices .tie")
    assert 0 < page.locator("#question .source").bounding_box()["y"] < 150
    box = page.locator("#undo").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 5, box["y"] + 5)
    expect(page.locator("#progress")).to_contain_text("1 judged")
    assert page.locator("#undo").bounding_box() == box

    # Where the decimal mark is a comma, spreadsheets expect semicolons.
    [row] = csv.DictReader(io.StringIO(saved(page, "#save-csv").decode("utf-8-sig")), delimiter=";")
    assert (row["judge"], row["winner"]) == ("Judge A", "")
