"""The page at `/`, in a real browser against a running server. `-m peers` runs the same in Firefox."""

import json
import re
import threading
import unicodedata
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import pytest

import browsing
import firefox_models
import hosts
import tiny
import zoo
from browsing import PHONE, downloaded, fits, saved
from documents import docx, run
from servers import HOLD, serving, until

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("uvicorn")
browser, expect = browsing.each_browser, playwright.expect
expect.set_options(timeout=30_000)

KEY, OTHER_KEY, MANY, LONGEST = "open-sesame", "other-key", "transformer-multilingual", 24
DOG, CHILDREN = "A black dog runs.", "Two children play in the park."
FRENCH = "Deux enfants jouent avec un ballon dans le parc."
DESKTOP = {"viewport": {"width": 900, "height": 640}}
NUMBER = "4817" * 15  # No translation has room for it, and a longer one would be kept from the model.
RESET = """async (first) => {
    const { state, update } = await import("/state.js");
    window.fetch = window.send ?? fetch;
    history.replaceState(null, "", "/");
    await update({ answers: {} }); // So every element is made anew.
    await update({ ...JSON.parse(first), waiting: null, revision: state.revision + 1 });
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with two shipped models, and an untrained one from Korean into Arabic."""
    folder = tmp_path_factory.mktemp("ko-ar")
    replace(tiny.model(), pairs=[("ko", "ar")]).save(folder)
    models = ["--model", "transformer", "--model", MANY, "--model", folder]
    limits = ["--max-length", LONGEST, "--max-text", 900, "--max-file", 5000]
    with serving(*models, *limits, "--kernels", "torch", ZOO_API_KEYS=f"{KEY},{OTHER_KEY}") as server:
        yield server


@pytest.fixture(scope="module")
def translator():
    return zoo.load("transformer", kernels="torch")


@pytest.fixture(scope="module")
def many():
    return zoo.load(MANY, kernels="torch")


@pytest.fixture(scope="module")
def tabs(browser):
    """A function that gives the one tab of a desktop or of a dark phone. A new tab costs more than most tests."""

    @cache
    def tab(phone):
        page = browser.new_context(**(PHONE | {"color_scheme": "dark"} if phone else DESKTOP)).new_page()
        page.faults, page.requested, page.first_state = [], [], None
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or page.faults.append(message.text))
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    return tab


@pytest.fixture
def visit(tabs, server):
    """Gives the page as it opens. Whatever the test does, it must raise no error and load nothing from elsewhere.

    To load it takes longer than most tests, so a tab that has it only gets its first state back.
    """
    visited = []

    def visit(key=KEY, url=server.url, phone=False):
        visited.append(page := tabs(phone))
        if key and page.first_state and page.url.startswith(url):
            page.evaluate(RESET, page.first_state)
            return page
        if page.url != "about:blank":
            page.evaluate("localStorage.clear(); sessionStorage.clear(); Storage.prototype.setItem = () => {}")
        page.goto(url)
        if key:
            page.fill("#key", key)
            page.keyboard.press("Enter")
            page.wait_for_selector("#source")
            page.first_state = page.evaluate("async () => JSON.stringify((await import('/state.js')).state)")
        return page

    yield visit
    server.call("DELETE", "/api/memory", KEY)
    for page in visited:
        page.unroute_all()
        faults, requested, page.faults, page.requested = page.faults, page.requested, [], []
        assert not faults
        assert all("//127.0.0.1:" in address for address in requested)


def write(page, text):
    page.fill("#source", text)
    return settled(page)


def settled(page):
    """The translation's lines, once they are those of the text."""
    expect(page.locator("#copy")).to_be_enabled()
    return page.locator("#translation .line").all_text_contents()


def desk(page):
    return [page.input_value(field) for field in ("#from", "#to", "#source")]


def lit(page, pane="#translation"):
    return [page.locator(f"{side} .lit").all_text_contents() for side in ("#mirror", pane)]


def watch(page):
    """Have the page's `sent` list the text of each request for a translation."""
    page.evaluate(
        """() => {
            window.send = fetch;
            window.sent = [];
            window.fetch = (path, request) => {
                if (path === "api/translate") sent.push(JSON.parse(request.body).text);
                return send(path, request);
            };
        }"""
    )


def pasted(page):
    page.fill("#source", "")
    page.keyboard.press("ControlOrMeta+v")
    return page.input_value("#source")


def choose_wording(page, sentence=0):
    """Choose a sentence's second translation, and return it."""
    page.locator(".sentence").nth(sentence).click()
    wording = (second := page.locator(".alternatives button").nth(1)).text_content()
    second.click()
    return wording


def correct(page, text, sentence=0):
    page.locator(".sentence").nth(sentence).click()
    page.click("#edit")
    page.fill("#correction", text)


def test_the_translation_follows_the_text_and_is_copied_with_its_blank_lines(visit, server, translator):
    page = visit()
    lines = [DOG, "", '<img src="x"> & <b>a cat</b>']
    watch(page)
    assert write(page, "\n".join(lines)) == translator.translate(lines, max_length=LONGEST)
    assert page.locator("main img, main b:not(.warning b)").count() == 0
    lines += ["", "", f"It costs {NUMBER} dollars.", CHILDREN]
    wanted = translator.translate(lines, max_length=LONGEST)
    text = "\n".join(lines)
    page.keyboard.insert_text("\n".join(["", *lines[3:]]))
    assert settled(page) == wanted
    assert page.evaluate("sent.at(-1)").split("\n")[:3] == ["", "", ""]  # Only the lines that changed.
    assert page.locator(".warning").count()
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert pasted(page) == "\n".join(wanted)

    write(page, text)
    page.focus(".sentence")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+c")
    assert pasted(page) == "\n".join(wanted)

    write(page, text)
    first, last = (page.locator("#translation .word", has_text=word).bounding_box() for word in ("Hund", "Kinder"))
    page.mouse.move(first["x"] + 1, first["y"] + 9)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 1, last["y"] + 9, steps=3)
    page.mouse.up()
    page.keyboard.press("ControlOrMeta+c")
    assert pasted(page) == re.search("Hund.*Kinder", "\n".join(wanted), re.DOTALL)[0]

    page.click("#clear")
    expect(page.locator("#translation")).to_be_empty()
    with server.holding():  # The cleared text's translation does not come back meanwhile.
        page.fill("#source", f"{DOG} {HOLD}")
        assert page.locator("#translation .line").count() == 0
    write(page, DOG)
    page.evaluate("Object.defineProperty(navigator, 'clipboard', { configurable: true }), 0")  # As over plain HTTP.
    page.click("#copy")
    page.evaluate("delete navigator.clipboard")
    assert pasted(page) == wanted[0]


def test_swapping_takes_the_translation_on_screen_and_only_straight_back_restores_the_text(visit, many):
    page = visit()
    [german] = write(page, DOG)
    page.click("#swap")
    assert desk(page) == ["de", "en", german]
    assert settled(page) == many.translate([german], from_="de", to="en", max_length=LONGEST)
    page.click("#swap")
    assert desk(page) == ["en", "de", DOG]
    page.select_option("#to", "fr")
    [french] = settled(page)
    assert [french] == many.translate([DOG], to="fr", max_length=LONGEST)
    page.click("#swap")
    assert desk(page) == ["fr", "en", french]
    page.select_option("#to", "de")  # So the next swap is not back.
    [german] = settled(page)
    page.click("#swap")
    assert desk(page) == ["de", "fr", german]

    settled(page)
    wording = choose_wording(page)
    page.click("#swap")
    assert desk(page) == ["fr", "de", wording]
    settled(page)
    correct(page, "Ein Rappe von Hund rennt.")
    page.click("#swap")  # To leave the sentence saves it.
    assert desk(page) == ["de", "fr", "Ein Rappe von Hund rennt."]
    page.reload()
    page.click("#swap")
    assert desk(page) == ["fr", "de", wording]
    assert settled(page) == ["Ein Rappe von Hund rennt."]


def test_a_swap_waits_for_the_translation_unless_it_is_taken_back(visit, server, translator):
    page, text = visit(), f"{DOG} {HOLD}"
    write(page, CHILDREN)
    with server.holding():
        page.fill("#source", text)
        page.click("#swap")
        expect(page.locator("#no-swap")).to_contain_text("as soon as")
        assert desk(page) == ["en", "de", text]
    expect(page.locator("#from")).to_have_value("de")
    assert desk(page) == ["de", "en", *translator.translate([text], max_length=LONGEST)]
    page.click("#swap")
    with server.holding(), page.expect_event("requestfailed"):  # It hangs up on a slow answer that is outdated.
        page.fill("#source", f"A cat. {HOLD}")
        expect(page.locator("#status")).to_have_text("Translating…")
        page.fill("#source", CHILDREN)
    assert settled(page) == translator.translate([CHILDREN])
    for undo in (lambda: page.click("#swap"), lambda: page.press("#source", "!")):
        with server.holding():
            page.fill("#source", text := f"{text} Yes")
            page.click("#swap")
            undo()
        settled(page)
        assert desk(page)[:2] == ["en", "de"]


def test_the_detected_language_is_named_and_swapped_and_the_choice_is_remembered(visit):
    page = visit()
    page.select_option("#from", "auto")
    page.click("#swap", force=True)
    assert page.inner_text("#no-swap") == "Type some text or choose its language first."
    page.fill("#source", FRENCH)
    page.click("#swap")
    expect(page.locator("#to")).to_have_value("fr")
    page.click("#swap")
    assert desk(page) == ["fr", "de", FRENCH]

    page.select_option("#from", "auto")
    german = "Zwei Kinder spielen mit einem Ball im Park."
    assert write(page, german) == [german]
    assert page.inner_text("#from option:checked") == "German (detected)"
    assert page.inner_text("#status") == "The text is in German already."
    page.fill("#source", "Собака бежит по пляжу, а дети играют в парке.")
    expect(page.locator("#failure")).to_contain_text("Russian")
    assert page.inner_text("#from option:checked") == "Russian (detected)"
    assert page.locator("#translation .line").count() == 0

    page.select_option("#from", "ko")
    page.click("#swap", force=True)
    assert page.inner_text("#no-swap") == "No model here translates Arabic into Korean."
    page.reload()
    expect(page.locator("#to option")).to_have_text(["Arabic"])
    assert page.input_value("#source").startswith("Собака")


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


def test_a_wording_is_chosen_by_keyboard_and_outlasts_typing_undo_and_a_reload(visit, translator):
    page = visit()
    first = write(page, f"{CHILDREN} {DOG}")[0].partition(". ")[0]
    page.focus("#clear")
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert lit(page) == [["dog"], ["Hund"]]
    page.keyboard.press("Enter")
    [result] = translator.stream([DOG], n_best=5, max_length=LONGEST)
    hypotheses = [hypothesis.text for hypothesis in result.segments[0].hypotheses]
    expect(page.locator(".alternatives button")).to_have_text(hypotheses)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".sentence:focus")).to_have_text(hypotheses[1])
    wanted = write(page, f"A man.\n{CHILDREN} {DOG} A cat.")
    assert wanted[1].startswith(f"{first}. {hypotheses[1]} ")
    page.click("#clear")
    expect(page.locator("#translation")).to_be_empty()
    page.keyboard.press("ControlOrMeta+z")
    assert settled(page) == wanted
    page.reload()
    assert settled(page) == wanted
    page.select_option("#from", "auto")
    assert settled(page) == wanted
    page.locator(".chosen .word", has_text="Hund").click()
    assert lit(page) == [["dog"], ["Hund"]]
    page.keyboard.press("Escape")
    assert page.locator(".panel").count() == 0


def test_a_correction_goes_into_the_keys_memory_and_can_be_downloaded_and_deleted(visit, server):
    page, source, better = visit(), "A black dog runs along 3 beaches.", "Ein <i>Köter</i> & Co. rennt an 3 Stränden."
    [usual] = write(page, f"{CHILDREN} {source}")
    correct(page, "Never mind.", 1)
    page.keyboard.press("Escape")
    assert settled(page) == [usual]
    correct(page, better, 1)
    page.reload()  # What is being typed is not lost.
    expect(page.locator("#correction")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".sentence[data-match='100%']")).to_have_text(better)
    assert page.locator("main i").count() == 0
    assert server.get("/api/memory", OTHER_KEY).json()["count"] == 0

    assert write(page, source.replace("3", "5")) == [better.replace("3", "5")]
    write(page, like := source.replace("black", "white"))
    match = server.post("/api/translate", KEY, json={"text": like}).json()["lines"][0]["segments"][0]["match"]
    page.click(f".sentence[data-match='{match['similarity']:.0%}']")
    expect(page.locator(".match p")).to_contain_text([f"{match['similarity']:.0%} match", source, better])
    assert page.inner_text(".match .differs") == "black"

    page.keyboard.press("Escape")
    page.click("#corrections")
    tmx = ElementTree.fromstring(saved(page, "text=Download as TMX"))
    assert ["".join(side.itertext()) for side in tmx.iter("seg")] == [source, better]
    write(page, f"{CHILDREN} {source}")
    correct(page, "Zwei Gören spielen.")
    page.click("#save")
    expect(page.locator("#entries li")).to_have_count(2)
    page.locator("#entries li", has_text="Köter").get_by_label("Delete").click()
    expect(page.locator("#translation .line")).to_have_text(f"Zwei Gören spielen. {usual.partition('. ')[2]}")
    page.click("text=Delete all")
    page.click("text=Delete 1 correction for good")
    expect(page.locator("#translation .line")).to_have_text(usual)
    assert server.get("/api/memory", KEY).json()["count"] == 0


def test_warnings_are_marked_at_their_own_sentence(visit, translator):
    long = "A man, a woman, a boy, a girl, a dog, a cat, a horse, a cow, a bird and a fish sit on a red, old, wet boat."
    page, line = visit(), f"A 🐶 runs. {long} The ticket costs {NUMBER} dollars, {{name}}. {DOG}"
    write(page, f"{DOG}\n{line}")
    [result] = translator.stream([line], max_length=LONGEST)
    assert {("limit", 1), ("number", 2)} <= {(warning.kind, warning.segment) for warning in result.warnings}
    wanted = [f"Sentence {warning.segment + 1}: {warning.message}" for warning in result.warnings]
    assert page.locator("#translation > :last-child .warning").all_inner_texts() == wanted
    assert NUMBER in page.locator("#mirror .warned").all_text_contents()
    marked = page.locator(".sentence").evaluate_all("all => all.map(one => !!one.querySelector('.warned'))")
    assert marked == [False, False, True, True, False]


def test_a_failure_says_what_to_do_and_one_that_passes_needs_nothing(visit):
    page = visit(key=None)
    for key, said in (("wrong", "needs an API key"), (KEY, "not valid")):
        expect(page.locator("#why-key")).to_contain_text(said)
        page.fill("#key", key)
        page.keyboard.press("Enter")
    write(page, DOG)
    page.evaluate("source.select(); document.execCommand('insertText', false, '🐶'.repeat(901))")
    expect(page.locator("#failure")).to_contain_text("Split it")
    assert page.inner_text("#size") == "901 of 900"
    assert page.locator("#copy").is_disabled()

    page.route("**/api/translate", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.fill("#source", CHILDREN)
    expect(page.locator("#failure")).to_contain_text("tell whoever runs it")
    page.unroute("**/api/translate")
    assert settled(page)
    assert page.locator("#failure").is_hidden()

    page.route("**/api/memory", lambda route: route.abort())
    correct(page, "Zwei Gören spielen.")
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_contain_text("The correction is not saved")
    assert settled(page) == ["Zwei Gören spielen."]
    page.unroute("**/api/memory")
    expect(page.locator(".sentence[data-match='100%']")).to_have_text("Zwei Gören spielen.")
    assert page.locator("#trouble").is_hidden()


def test_any_language_is_found_and_its_download_shown_and_the_page_outlives_its_server(visit, tmp_path):
    arrived = threading.Event()
    with hosts.firefox(tmp_path) as index:
        index.publish("ko-en", firefox_models.write(tmp_path / "ko-en"))
        index.server.damages["model.gz"] = lambda content: arrived.wait(60) and content
        flags = ["--max-length", LONGEST, "--kernels", "torch"]
        with serving(*flags, HF_HUB_OFFLINE="1") as first:
            page = visit(key=None, url=first.url)
            for side, query, code in (("from", "한국", "ko"), ("to", "engl", "en")):
                page.click(f"#find-{side}")
                page.keyboard.insert_text(query)
                page.keyboard.press("Enter")
                expect(page.locator(f"#{side}:focus")).to_have_value(code)
            page.fill("#source", "고양이가 달린다.")
            expect(page.locator(".loading")).to_contain_text("Downloading firefox:ko-en for Korean into English")
            arrived.set()
            expect(page.locator("#status")).to_have_text("by firefox:ko-en")
            expect(page.locator("#model option")).to_have_text(["Best model", "firefox:ko-en"])
            assert page.locator(".loading").count() == 0
        page.fill("#source", DOG)
        expect(page.locator("#failure")).to_contain_text("Check your connection")
        with serving(*flags, "--model", "transformer", "--port", first.port):
            expect(page.locator("#to option")).to_have_text(["German"])
            assert "Hund" in settled(page)[0]
            assert page.locator("#failure").is_hidden()


def drop(page, name, content):
    page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            for (const type of ["dragenter", "drop"]) {
                document.getElementById("source").dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true }));
            }
        }""",
        [name, list(content)],
    )


def translated(page, name, content):
    return downloaded(page, lambda: drop(page, name, content))


def test_a_dropped_document_comes_back_translated_by_the_model_on_screen(visit, translator, many):
    page = visit()
    wanted = json.dumps({"dog": translator.translate([DOG])[0]}, ensure_ascii=False).encode()
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        assert translated(page, "안내.en.json", json.dumps({"dog": DOG}).encode()) == ("안내.de.json", wanted)
    assert saved(page, "#jobs >> text=Download") == wanted

    text = "A lady in a striped scarf is juggling oranges."
    assert many.translate([text], to="de") != translator.translate([text])
    page.select_option("#model", MANY)
    for model in (many, translator):  # Side by side, the first system is the one.
        assert [translated(page, "lady.txt", text.encode())[1].decode()] == model.translate(
            [text], to="de", max_length=LONGEST
        )
        page.click("text=Side by side")
        page.wait_for_selector(".system")


def test_a_document_that_is_refused_or_doubtful_says_why(visit):
    page = visit()
    drop(page, "scan.pdf", b"%PDF-1.7" + b" " * 6000)
    drop(page, "encoding.png", b"\x89PNG\r\n\x1a\n\xff")
    drop(page, "large.txt", b"a" * 5001)
    drop(page, "old.txt", "A dog sees `개`.".encode("cp949"))
    expect(page.locator("#jobs .failure")).to_contain_text(["PDF", "picture", "5,001", "Say how it was saved"])
    assert "Split" not in page.locator("#jobs .failure").first.inner_text()
    page.get_by_label("Encoding").select_option("cp949")
    assert "개" in saved(page, "#jobs >> text=Try again").decode()

    paragraphs = (f"<w:p>{run(text)}</w:p>" for text in (DOG, f"The ticket costs {NUMBER} dollars."))
    french = f"{FRENCH} Un chien noir court sur la plage.".encode()
    files = {"numbers.json": b'{"a": 1}', "french.txt": french, "ticket.docx": docx("".join(paragraphs))}
    first_saved, _ = downloaded(page, lambda: [drop(page, *file) for file in files.items()])
    assert first_saved == "ticket.de.docx"
    expect(page.locator("#jobs .doubt")).to_contain_text(["Nothing", "French"])
    ticket = page.locator("#jobs li").last
    ticket.get_by_text("to check").click()
    expect(ticket.locator(".warning").first).to_contain_text(re.compile(r"^Paragraph 2.*The ticket costs"))


def test_a_document_outlasts_failed_polls_and_a_reload_and_a_cancel_stops_it(visit, server):
    page, status = visit(), re.compile(r"/api/documents/[0-9A-F]{32}$")
    with ExitStack() as held:
        held.enter_context(server.holding())
        page.route(status, lambda route: route.abort())
        drop(page, "dog.txt", f"{DOG} {HOLD}".encode())
        expect(page.locator("#jobs .failure")).to_contain_text("keeps trying")
        page.unroute(status)
        expect(page.locator("#jobs .failure")).to_have_count(0)
        page.reload()
        expect(page.locator("#jobs li")).to_contain_text("dog.txt")
        assert "Hund" in downloaded(page, held.close)[1].decode()

    # The server has taken this one, and the page has not heard so.
    page.evaluate(
        """() => {
            window.send = fetch;
            window.fetch = (path, request) => send(path, request).then(async (answer) => {
                if (path !== "api/documents") return answer;
                window.taken = (await answer.json()).id;
                return new Promise((_, reject) => (request.signal.onabort = reject));
            });
        }"""
    )
    with server.holding():
        drop(page, "cat.txt", f"A cat. {HOLD}".encode())
        path = f"/api/documents/{until(lambda: page.evaluate('window.taken'))}"
        assert server.get(path, KEY).json()["status"] == "translating"
        page.get_by_label("Cancel").click()
        until(lambda: server.get(path, KEY).status_code == 404)
        assert page.locator("#jobs li").count() == 1

        # Nor does a page that is left leave the server working.
        page.evaluate("() => { fetch = (path, request) => send((window.last = path), request); window.last = null }")
        drop(page, "cow.txt", f"A cow. {HOLD}".encode())
        path = until(lambda: page.evaluate("/[0-9A-F]{32}$/.test(window.last) && last"))
        assert page.evaluate("dispatchEvent(new Event('pagehide')), last") == f"{path}?after=15"
        page.get_by_label("Cancel").click()


def test_models_and_searches_stand_side_by_side_with_times_counterparts_and_a_seed(visit, translator, many):
    page = visit()
    write(page, CHILDREN)
    page.click("text=Side by side")
    wanted = translator.translate([CHILDREN]) + many.translate([CHILDREN], to="de")
    expect(page.locator(".system .line")).to_have_text(wanted)
    page.locator(".system .word", has_text="Kinder").first.hover()
    assert lit(page, ".system") == [["children"], ["Kinder", "Kinder"]]
    page.click("#add")
    third = page.locator(".system").last
    third.get_by_label("Search").select_option("sampling")
    third.get_by_text("Options").click()
    third.locator("[name=temperature]").fill("hot")
    expect(third.locator(".failure")).to_be_visible()
    third.locator("[name=temperature]").fill("3")
    third.locator("[name=seed]").fill("7")
    hot = {"search_options": {"temperature": 3}, "max_length": LONGEST}
    wanted += translator.translate([CHILDREN], "sampling", seed=7, **hot)
    assert wanted[2:] != translator.translate([CHILDREN], "sampling", **hot)
    expect(page.locator(".system .line")).to_have_text(wanted)
    expect(third.locator(".differs").first).to_be_visible()
    expect(page.locator(".system .time")).to_have_text([re.compile(r"^[\d.,]+ m?s$")] * 3)
    page.get_by_label("Remove").first.click()
    page.reload()
    expect(page.locator(".system .line")).to_have_text(wanted[1:])


def test_korean_is_composed_undisturbed_and_arabic_runs_from_the_right_on_a_dark_phone(visit, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium lets a test act as an input method")
    page = visit(phone=True)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"
    keyboard = page.context.new_cdp_session(page)
    watch(page)

    def compose(syllable):
        keyboard.send("Input.imeSetComposition", {"text": syllable, "selectionStart": 1, "selectionEnd": 1})

    page.select_option("#from", "ko")
    page.tap("#source")
    keyboard.send("Input.insertText", {"text": "고양"})
    for syllable in ("ㅇ", "이"):  # An answer comes in the middle of the syllable, and the last one is never closed.
        compose(syllable)
        settled(page)
    assert page.input_value("#source") == "고양이"
    assert page.evaluate("sent") == ["고양", "고양이"]
    assert page.locator("#translation .line").evaluate("line => getComputedStyle(line).direction") == "rtl"

    keyboard.send("Input.insertText", {"text": "이"})
    page.select_option("#from", "en")
    write(page, DOG)
    compose("ㄱ")
    page.locator(".sentence").first.tap()  # This completes the syllable, so the text is translated again.
    expect(page.locator("#source")).to_have_value(f"{DOG}ㄱ")
    settled(page)
    expect(page.locator(".alternatives button").first).to_be_visible()
    page.tap("#edit")
    page.fill("#correction", "")
    for syllable in ("ㄱ", "개"):
        compose(syllable)
    keyboard.send("Input.insertText", {"text": "개"})
    page.keyboard.press("Enter")
    expect(page.locator(".sentence[data-match]")).to_have_text("개")


def fits_phones(page):
    for width in (362, 320):
        page.set_viewport_size({"width": width, "height": 560})
        assert fits(page)


def test_a_narrow_phone_has_room_for_everything_and_shows_failures(visit, browser):
    page = visit(phone=browser.browser_type.name == "chromium")
    fits_phones(page)
    write(page, f"{DOG} {CHILDREN} {'x' * 60}\nكلب أسود يجري.\n{' ' * 400}")
    assert page.locator("#source").evaluate("source => source.scrollHeight <= source.clientHeight")
    assert page.locator("#mirror .word").last.bounding_box()["x"] > 120  # Its paragraph starts at the right.
    correct(page, "y" * 60)
    fits_phones(page)
    page.click("#save")
    page.click("#corrections")
    drop(page, f"{'z' * 80}.pdf", b"%PDF-1.7")
    expect(page.locator("#jobs .failure")).to_be_in_viewport()
    fits_phones(page)
    page.click("text=Side by side")
    expect(page.locator(".system .line").first).to_be_visible()
    fits_phones(page)

    page.evaluate("text => { source.value = text; source.dispatchEvent(new Event('input')) }", f"{DOG}\n" * 60)
    for view in ("Side by side", "Translate"):
        page.get_by_role("link", name=view).click()
        for top in (0, 600, 100_000):
            page.evaluate("top => scrollTo(0, top)", top)
            expect(page.locator("#failure .failure")).to_be_in_viewport(ratio=1)
        fits_phones(page)
