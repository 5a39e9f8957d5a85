"""The page, in a real browser with no network."""

import csv
import io
import json
import math
import re
import shutil
import subprocess

import pytest
import sacrebleu

from commands import succeed

playwright = pytest.importorskip("playwright.sync_api")

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script> &amp; $data ${digest} \\u003c'
NAME = "=a&amp;'b $script"
# The source, the reference, and two systems' translations.
LINES = [
    ("A dog runs.", "Ein Hund rennt.", "Ein Hund rennt.", "Ein Hund rennt."),
    ("The cat sleeps.", "Die Katze schläft.", "Die Katze schläft.", "Die Katze döst."),
    (MARKUP, MARKUP, MARKUP, "<b>fett</b>"),
    ("=1+1", "ganz anders", '=HYPERLINK("x")', "@SUM(1);-2+3"),
    ("고양이 한 마리", "Eine Katze (1+1)", "", "Eine Katze (1+1)"),
    *((f"Bird {n} sings.", f"Vogel {n} singt.", f"Vogel {n} singt.", f"Vogel {n} sang.") for n in range(35)),
]
SOURCES, REFERENCES, FIRST, SECOND = map(list, zip(*LINES, strict=True))


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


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


@pytest.fixture
def visit(browser):
    """Opens a page. Whatever the test does, the page must raise no error and ask for nothing."""
    context, faults = browser.new_context(offline=True), []

    def visit(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(address)
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
        return page

    yield visit
    context.close()
    assert not faults


def order(page):
    return page.locator("article").evaluate_all("all => all.map(each => Number(each.dataset.line))")


def texts(page, line):
    return page.locator(f'article[data-line="{line}"] .text').all_text_contents()


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_bytes()


def test_the_table_shows_the_scores_and_marks_the_best(visit, of_files):
    page = visit(of_files)
    for column, metric in enumerate((sacrebleu.TER(), sacrebleu.BLEU()), 2):
        scores = [f"{metric.corpus_score(lines, [REFERENCES]).score:.2f}" for lines in (FIRST, SECOND)]
        cells = page.locator(f"#scores td:nth-child({column})")
        assert cells.locator("span").all_text_contents() == scores
        assert cells.locator(".best").all_text_contents() == scores[:1]
        assert cells.nth(1).locator(".worse").count() == 1
    assert page.locator("#curves").is_hidden()
    tips = page.locator("#by-length circle title")
    playwright.expect(tips.first).to_have_text(f"{NAME}, 1 words: 0.00")  # BLEU, though TER was named first.


def test_markup_in_text_and_names_stays_text(visit, of_files):
    page = visit(of_files)
    page.fill("#query", "<IMG")
    assert texts(page, 3) == list(LINES[2])
    assert "".join(page.locator(".source mark").all_text_contents()) == "<img"
    assert page.locator("article .who > :first-child").first.text_content() == NAME
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 2
    assert page.title().endswith("translations compared")


def test_sentences_are_searched_and_sorted(visit, of_files):
    page = visit(of_files)
    assert order(page)[:2] == [5, 3]  # Blank against perfect, then nearly so.
    page.click("#more")
    assert sorted(order(page)) == list(range(1, 41))
    page.select_option("#order", label="Wording differs most")
    assert set(order(page)[:3]) == {3, 4, 5}  # Both systems get line 4 wrong, each in its own way.
    page.select_option("#order", label=f"{NAME} leads most")
    assert order(page)[0] == 3
    page.select_option("#order", label="In the test set's order")
    for query, lines in {"katze": [2, 5], "DO\u0308ST": [2], "고양이": [5], "(1+1": [5], ".*": []}.items():
        page.fill("#query", query)
        assert order(page) == lines
    page.fill("#query", "The cat")
    assert page.locator("article .differs").all_text_contents() == ["schläft", "döst"]
    page.get_by_label("second", exact=True).uncheck()
    assert texts(page, 2) == list(LINES[1][:3])


def test_the_training_curves_are_the_logs(visit, of_model):
    page = visit(of_model)
    tips = ["tiny, step 1: validation perplexity 80.00", "tiny, step 3: validation perplexity 40.00"]
    playwright.expect(page.locator("#curves circle title")).to_have_text(tips)
    points = [tuple(map(float, p.split(","))) for p in page.get_attribute("#curves .faint", "points").split()]
    (left, top), (middle, half), (right, third) = points  # 90, 45 and 30, on a logarithmic axis.
    assert middle - left == pytest.approx(right - middle)
    assert 2 ** ((third - top) / (half - top)) == pytest.approx(3)
    assert page.locator("#open-blind").is_hidden()


def test_an_attention_map_draws_hangul_that_the_model_reads_as_bytes(visit, of_model):
    page = visit(of_model)
    page.fill("#query", "고양이")
    page.get_by_role("button", name="Attention").click()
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


def test_blind_votes_go_to_the_system_that_wrote_the_text(visit, of_files):
    page = visit(of_files + "#blind")
    sides, second_wins = [], 0
    for _ in range(39):  # The systems agree on the first line.
        source, left, _ = page.locator("#question span.text").all_text_contents()
        assert not re.search(f"second|{re.escape(NAME)}", page.inner_text("#blind"))
        line = SOURCES.index(source)
        sides.append(left == FIRST[line])
        wanted = FIRST[line] if line < 28 else SECOND[line]
        second_wins += line >= 28
        page.keyboard.press("0" if line == 1 else "1" if left == wanted else "2")
    assert set(sides) == {True, False}
    assert page.locator("#tally td").all_text_contents()[1:4] == ["26 : 12", "1", "1"]

    [tally] = json.loads(saved(page, "#save-json"))["tally"]
    chance = 2 * sum(math.comb(38, wins) for wins in range(second_wins + 1)) / 2**38
    assert tally == {
        "systems": [NAME, "second"],
        "wins": [26, 12],
        "ties": 1,
        "identical": 1,
        "p": pytest.approx(chance),
    }
    votes = {vote["line"]: vote for vote in json.loads(saved(page, "#save-json"))["votes"]}
    assert (votes[3]["source"], votes[3]["winner"], votes[2]["winner"]) == (MARKUP, NAME, None)

    sheet = saved(page, "#save-csv")
    assert sheet.startswith(b"\xef\xbb\xbf")
    rows = {row["line"]: row for row in csv.DictReader(io.StringIO(sheet.decode("utf-8-sig")))}
    assert (rows["3"]["source"], rows["5"]["source"]) == (MARKUP, SOURCES[4])
    assert set(rows["4"].values()) == {"4", "'=1+1", f"'{NAME}", "second", '\'=HYPERLINK("x")', "'@SUM(1);'-2+3"}


def test_votes_can_be_undone_and_outlive_the_tab(visit, of_files):
    page = visit(of_files)
    page.click("#open-blind")
    page.dblclick(".choices .left")
    asked = page.inner_text("#question")
    page.click(".choices .right")
    page.click("#undo")
    assert page.inner_text("#question") == asked
    other = visit(of_files + "#blind")
    playwright.expect(other.locator("#progress")).to_have_text("1 judged, 38 to go")
    other.click(".choices .tie")
    playwright.expect(page.locator("#progress")).to_have_text("2 judged, 37 to go")
