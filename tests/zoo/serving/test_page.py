"""The page at `/`, in a real browser against a running server."""

import json
import re
import unicodedata
from dataclasses import replace

import pytest

import browsing
import tiny
import zoo
from browsing import PHONE, fits, saved
from servers import serving

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("uvicorn")
browser, expect = browsing.browser, playwright.expect
expect.set_options(timeout=30_000)

KEY, MANY, LONGEST = "open-sesame", "transformer-multilingual", 24
DOG, CHILDREN = "A black dog runs.", "Two children play in the park."


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A server with two shipped models, and an untrained one from Korean into Arabic."""
    folder = tmp_path_factory.mktemp("ko-ar")
    replace(tiny.model(), pairs=[("ko", "ar")]).save(folder)
    models = ["--model", "transformer", "--model", MANY, "--model", folder]
    limits = ["--max-length", LONGEST, "--max-text", 300, "--max-file", 1000]
    with serving(*models, *limits, "--kernels", "torch", ZOO_API_KEYS=KEY) as server:
        yield f"{server.url}/"


@pytest.fixture(scope="module")
def translator():
    return zoo.load("transformer", kernels="torch")


@pytest.fixture(scope="module")
def many():
    return zoo.load(MANY, kernels="torch")


@pytest.fixture
def visit(browser, address):
    """Opens the page. Whatever the test does, the page must raise no error and load nothing from elsewhere."""
    contexts, faults = [], []

    def visit(key=KEY, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        contexts.append(browser.new_context(extra_http_headers=headers, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def write(page, text):
    page.fill("#source", text)
    return settled(page)


def settled(page):
    """The translation's lines, once they are those of the text."""
    expect(page.locator("#copy")).to_be_enabled()
    return page.locator("#translation .line").all_text_contents()


def lit(page):
    return [page.locator(f"{side} .lit").all_text_contents() for side in ("#mirror", "#translation")]


def requests(page):
    """A list that gets the body of each request for a translation."""
    sent = []
    page.on("request", lambda request: request.url.endswith("/translate") and sent.append(request.post_data_json))
    return sent


def test_the_translation_follows_the_text_and_is_copied(visit, translator):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    lines, sent = [DOG, "", '<img src="x"> & <b>a cat</b>'], requests(page)
    assert write(page, "\n".join(lines)) == translator.translate(lines, max_length=LONGEST)
    assert page.locator("main img, main b").count() == 0
    lines[1] = CHILDREN
    wanted = translator.translate(lines, max_length=LONGEST)
    assert write(page, "\n".join(lines)) == wanted
    assert sent[-1]["text"] == f"\n{CHILDREN}\n"  # Only the line that changed.
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "\n".join(wanted)

    page.click("#clear")
    expect(page.locator("#translation")).to_be_empty()
    write(page, DOG)
    page.evaluate("window.board = navigator.clipboard; delete Navigator.prototype.clipboard")  # As over plain HTTP.
    page.click("#copy")
    assert page.evaluate("board.readText()") == wanted[0]


def test_languages_are_chosen_swapped_detected_and_remembered(visit, many):
    page = visit()
    [german] = write(page, DOG)
    page.click("#swap")
    assert [page.input_value(each) for each in ("#from", "#to", "#source")] == ["de", "en", german]
    assert settled(page) == many.translate([german], from_="de", to="en", max_length=LONGEST)
    page.click("#swap")
    assert page.input_value("#source") == DOG

    page.select_option("#from", "auto")
    write(page, "Deux enfants jouent avec un ballon dans le parc.")
    assert page.inner_text("#from option:checked") == "French (detected)"
    page.select_option("#from", "ko")
    page.click("#swap", force=True)
    assert page.inner_text("#no-swap") == "No model here translates Arabic into Korean."
    page.reload()
    expect(page.locator("#to option")).to_have_text(["Arabic"])
    assert page.input_value("#source").startswith("Deux enfants")


def test_pointing_at_a_word_lights_up_its_counterpart_after_emoji_and_accents(visit):
    page = visit()
    cafe = unicodedata.normalize("NFD", "café")
    write(page, f"\n  A 🐶🐶 sits in a  {cafe}.   A 🐱 and a  black dog\tplay in the snow.")
    page.locator("#translation .word", has_text="Hund").last.hover()
    assert lit(page) == [["dog"], ["Hund"]]
    box = page.locator("#mirror .word", has_text="snow").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    assert lit(page)[0] == ["snow"]
    assert "Schnee" in lit(page)[1]
    assert cafe in page.locator("#mirror .word").all_text_contents()
    page.hover("h1")
    assert lit(page) == [[], []]
    page.keyboard.press("ArrowLeft")  # So does the caret.
    page.keyboard.press("ArrowLeft")
    assert lit(page)[0] == ["snow"]


def test_an_alternative_is_chosen_by_keyboard_and_outlasts_typing(visit, translator):
    page = visit()
    first = write(page, f"{CHILDREN} {DOG}")[0].partition(". ")[0]
    page.focus("#clear")
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert lit(page) == [["dog"], ["Hund"]]
    page.keyboard.press("Enter")
    [result] = translator.stream([DOG], n_best=5, max_length=LONGEST)
    hypotheses = [each.text for each in result.segments[0].hypotheses]
    expect(page.locator(".alternatives button")).to_have_text(hypotheses)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".sentence:focus")).to_have_text(hypotheses[1])
    assert write(page, f"{CHILDREN} {DOG} A man.")[0].startswith(f"{first}. {hypotheses[1]} ")
    page.locator(".chosen .word", has_text="Hund").click()
    assert lit(page) == [["dog"], ["Hund"]]
    page.keyboard.press("Escape")
    assert page.locator(".alternatives").count() == 0


def test_warnings_are_marked_at_what_they_are_about(visit, translator):
    number = "4817" * 15  # No translation has room for it, and a longer one would be kept from the model.
    page, line = visit(), f"A 🐶 runs. The ticket costs {number} dollars, {{name}}."
    write(page, f"{DOG}\n{line}")
    [result] = translator.stream([line], max_length=LONGEST)
    assert "number" in [each.kind for each in result.warnings]
    assert page.locator("#translation > :last-child .warning").all_inner_texts() == [w.message for w in result.warnings]
    assert number in page.locator("#mirror .warned").all_text_contents()
    assert page.locator("#translation > :first-child :is(.warned, .warning)").count() == 0

    # A warning that names nothing is put on the sentence that shows it.
    pairs = [("It is a very long way home.", "Es ist ein sehr langer Weg."), ("A man walks along the road.", "Ein.")]
    given = {"source": " ".join(a for a, _ in pairs), "translation": " ".join(b for _, b in pairs)}
    given |= {"segments": [{"source": a, "hypotheses": [{"text": b}]} for a, b in pairs]}
    given |= {"warnings": [{"kind": "short", "message": "The translation is only 15% as long as its source."}]}
    [warning] = page.evaluate("async line => (await import('./placing.js')).placed(line).warnings", given)
    assert [given["translation"][start:end] for start, end in warning["target"]] == ["Ein."]


def test_a_slow_answer_never_replaces_a_newer_one(visit, translator):
    page, held = visit(), []
    page.route("**/api/translate", lambda route: held.append(route), times=1)
    page.fill("#source", DOG)
    expect(page.locator("#status")).to_have_text("Translating…")
    with page.expect_event("requestfailed"):  # It hangs up, so the server can stop too.
        newer = write(page, CHILDREN)
    held[0].continue_()
    page.evaluate("fetch('health')")
    assert settled(page) == newer == translator.translate([CHILDREN])


def test_a_failure_says_what_to_do(visit):
    page = visit(key=None)
    for key, said in (("wrong", "needs an API key"), (KEY, "not valid")):
        expect(page.locator("#why-key")).to_contain_text(said)
        page.fill("#key", key)
        page.keyboard.press("Enter")
    write(page, DOG)
    page.fill("#source", "🐶" * 301)
    expect(page.locator("#failure")).to_contain_text("Split it")
    assert page.inner_text("#size") == "301 of 300"
    assert page.locator("#copy").is_disabled()

    page.route("**/api/translate", lambda route: route.abort(), times=1)
    page.fill("#source", CHILDREN)
    expect(page.locator("#failure")).to_contain_text("Check your connection")
    page.route("**/api/translate", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)
    page.click("#failure button")
    expect(page.locator("#failure")).to_contain_text("tell whoever runs it")
    page.route("**/api/translate", lambda route: route.fulfill(status=429), times=1)  # It waits, and asks again.
    page.click("#failure button")
    assert settled(page)
    assert page.locator("#failure").is_hidden()


def drop(page, name, content):
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [name, list(content)],
    )
    page.dispatch_event("#source", "dragenter", {"dataTransfer": files})
    assert page.locator("#dropping").is_visible()
    page.dispatch_event("#source", "drop", {"dataTransfer": files})


def test_a_dropped_document_comes_back_translated(visit, translator):
    page = visit()
    page.wait_for_selector("#source")
    wanted = json.dumps({"dog": translator.translate([DOG])[0]}, ensure_ascii=False).encode()
    with page.expect_download() as download, page.expect_response(lambda each: each.request.method == "DELETE"):
        drop(page, "안내.json", json.dumps({"dog": DOG}).encode())
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("안내.de.json", wanted)
    assert saved(page, "text=Download") == wanted

    drop(page, "scan.pdf", b"%PDF-1.7")
    drop(page, "large.txt", b"a" * 1001)
    page.set_input_files("#file", {"name": "old.txt", "mimeType": "", "buffer": "A dog sees `개`.".encode("cp949")})
    expect(page.locator("#jobs .failure")).to_contain_text(["PDF", "Split it", "Say how it was saved"])
    page.get_by_label("Encoding").select_option("cp949")
    assert "개" in saved(page, "#jobs >> text=Try again").decode()


def test_models_and_searches_stand_side_by_side_with_their_times(visit, translator, many):
    page = visit()
    write(page, CHILDREN)
    page.click("text=Side by side")
    wanted = translator.translate([CHILDREN]) + many.translate([CHILDREN], to="de")
    expect(page.locator(".system .line")).to_have_text(wanted)
    page.click("#add")
    third = page.locator(".system").last
    third.get_by_label("Search").select_option("sampling")
    third.get_by_text("Options").click()
    for temperature, shown in (("hot", ".failure"), ("3", ".differs")):
        third.locator("[name=temperature]").fill(temperature)
        page.keyboard.press("Enter")
        expect(third.locator(shown).first).to_be_visible()
    wanted += translator.translate([CHILDREN], "sampling", search_options={"temperature": 3}, max_length=LONGEST)
    expect(page.locator(".system .line")).to_have_text(wanted)
    expect(page.locator(".system .time")).to_have_text([re.compile(r"^[\d.,]+ m?s$")] * 3)
    page.get_by_label("Remove").first.click()
    expect(page.locator(".system .line")).to_have_text(wanted[1:])


def test_korean_is_composed_undisturbed_and_arabic_runs_from_the_right_on_a_dark_phone(visit):
    page = visit(**PHONE, color_scheme="dark")
    sent, keyboard = requests(page), page.context.new_cdp_session(page)
    page.select_option("#from", "ko")
    page.tap("#source")
    keyboard.send("Input.insertText", {"text": "고양"})
    for syllable in ("ㅇ", "이"):  # An answer comes in the middle of the syllable, and the last one is never closed.
        keyboard.send("Input.imeSetComposition", {"text": syllable, "selectionStart": 1, "selectionEnd": 1})
        settled(page)
    assert page.input_value("#source") == "고양이"
    assert [each["text"] for each in sent] == ["고양", "고양이"]
    assert page.locator("#translation .line").evaluate("line => getComputedStyle(line).direction") == "rtl"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"

    page.select_option("#from", "en")
    write(page, f"{DOG} {CHILDREN} {'x' * 60}\nكلب أسود يجري.\n")
    assert page.locator("#source").evaluate("source => source.scrollHeight <= source.clientHeight")
    assert page.locator("#mirror .word").last.bounding_box()["x"] > 150  # Its paragraph starts at the right.
    page.locator("#translation .word", has_text="Hund").first.tap()
    expect(page.locator(".alternatives button").first).to_be_visible()
    assert fits(page)
    page.tap("text=Side by side")
    expect(page.locator(".system .line").first).to_be_visible()
    assert fits(page)
