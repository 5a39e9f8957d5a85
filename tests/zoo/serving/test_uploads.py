"""Uploaded files: why one is refused, what is said of one that is translated, and stopping the work."""

import asyncio
import http.client
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import requests

from servers import until
from zoo.serving.config import ServerOptions
from zoo.serving.documents import Documents
from zoo.serving.state import State

FRENCH = "Nous vous remercions de votre commande, qui sera livrée dans la semaine.\n"
LAW = "Notwithstanding the aforementioned regulation, jurisdiction remains with the tribunal."
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def sent(server, name, data, **fields):
    return server.post("/api/documents", server.key, files={"file": (name, data)}, data=fields)


def finished(server, name, data, **fields):
    path = "/api/documents/" + sent(server, name, data, search="greedy", **fields).json()["id"]
    return until(lambda: (status := server.get(path, server.key).json())["status"] != "translating" and status)


@pytest.mark.parametrize(
    ("name", "data", "status", "reason", "cause"),
    [
        ("a.pdf", b"%PDF-1.7", 400, "format", "PDF files are not translated"),
        ("a.pdf", b"%PDF-1.7" * 10_000, 400, "format", "PDF files are not translated"),
        ("a.txt", b"%PDF-1.7" * 100_000, 400, "format", "PDF files are not translated"),
        ("사진.png", PNG * 50_000, 400, "format", "사진.png is a picture, and no document"),
        ("scan.txt", PNG, 400, "format", "scan.txt is a picture"),
        ("a.txt", b"PK\3\4\x14\0", 400, "format", "a ZIP archive or an Office file"),
        ("encoding.json", b'{"a":\n"b",,}', 400, None, "Line 2 of encoding.json"),
        ("a.txt", "청구서".encode("cp949"), 400, "encoding", "is not UTF-8"),
        ("a.txt", b"a" * 60_001, 413, "size", "a.txt has 60,001 bytes, and a file may have 60,000"),
        ("a.txt", b"a" * 600_000, 413, "size", "a.txt has more than the 60,000 bytes"),
        ("a.txt", b"A dog runs.\n" * 3000, 413, "size", "the most is 30,000"),
    ],
    ids=lambda value: f"{len(value)}B" if isinstance(value, bytes) else None,
)
def test_a_file_that_cannot_be_translated_is_refused_for_the_right_reason(server, name, data, status, reason, cause):
    answer = sent(server, name, data, id=(id := secrets.token_hex(16)))
    assert (answer.status_code, answer.json().get("reason")) == (status, reason)
    assert cause in answer.json()["error"]
    assert server.get(f"/api/documents/{id}", server.key).status_code == 404


def test_a_file_can_be_checked_without_being_sent(server):
    offers = [{"name": name, "size": size} for name, size in [("a.md", 60_000), ("a.md", 60_001), ("a.pdf", 10**9)]]
    answers = [server.post("/api/documents/check", server.key, json=offer) for offer in offers]
    assert [answer.status_code for answer in answers] == [204, 413, 400]


def test_a_warning_names_its_place_and_quotes_its_sentence(server):
    status = finished(server, "en.json", '{\n"menu": {"dog": "A dog runs. ' + LAW + '"}}')
    [warning] = [warning for warning in status["warnings"] if warning["kind"] == "unfamiliar"]
    assert (warning["place"], warning["quote"]) == ("Line 2 (menu.dog)", LAW)
    assert status["name"] == "de.json"


def test_a_file_with_nothing_to_translate_or_in_another_language_says_so_first(server):
    empty, french = (
        finished(server, "a.md", text, **{"from": "en"})["warnings"][0] for text in ("```\nA dog.\n```\n", FRENCH)
    )
    assert (empty["kind"], empty["place"], french["kind"]) == ("unchanged", "", "language")
    assert "a.md seems to be in French, but is translated as English" in french["message"]


def test_a_file_is_taken_to_be_in_the_language_that_it_states(server):
    unit = '<body><trans-unit id="1"><source>Menu</source></trans-unit></body>'
    xliff = f'<xliff version="1.2"><file source-language="fr">{unit}</file></xliff>'
    assert finished(server, "a.fr.xlf", xliff, **{"from": "auto", "to": "de"})["name"] == "a.de.xlf"


def test_empty_fields_count_as_left_out_and_an_id_serves_once(server):
    fields = server.get("/openapi.json").json()["components"]["schemas"]["FileRequest"]["properties"]
    form = {name: field["example"] for name, field in fields.items() if name != "file"}
    assert sent(server, "a.txt", "12", **form).status_code == 202
    assert [name for name, field in fields.items() if "contentMediaType" in str(field)] in ([], ["file"])
    first, second = (sent(server, "a.txt", "12", id="c0ffee00" * 4) for _ in range(2))
    assert (first.json()["id"], second.status_code) == ("c0ffee00" * 4, 409)
    assert server.get("/api/documents/" + "c0ffee00" * 4, server.key).ok


@pytest.fixture
def parsers(server):
    """The server's processes that parse files, stopped, so that the next upload stays in the middle of being read."""
    finished(server, "a.txt", "12")
    processes = psutil.Process(server.fork.pid).children()
    for process in processes:
        process.suspend()
    yield processes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


@pytest.mark.parametrize("way", ["hanging up", "deleting"])
def test_parsing_holds_up_no_text_and_ends_when_its_caller_gives_up(server, parsers, way):
    path, connection = (
        f"/api/documents/{(id := secrets.token_hex(16))}",
        http.client.HTTPConnection("127.0.0.1", server.port),
    )
    upload = requests.Request("POST", server.url, files={"file": ("a.txt", "A dog.")}, data={"id": id}).prepare()
    connection.request(
        "POST", "/api/documents", upload.body, {**upload.headers, "Authorization": f"Bearer {server.key}"}
    )
    until(lambda: server.get(path, server.key).ok)
    assert server.post("/api/translate", server.key, json={"text": "12"}).ok
    if way == "deleting":
        assert server.call("DELETE", path, server.key).status_code == 204
        assert connection.getresponse().status == 409
    connection.close()
    until(lambda: not all(process.is_running() for process in parsers))
    until(lambda: server.get(path, server.key).status_code == 404 and not server.queued("long"))


def test_a_file_whose_parser_is_killed_is_read_by_another(server, parsers):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(sent, server, "a.txt", "A dog.", id=(id := secrets.token_hex(16)))
        until(lambda: server.get(f"/api/documents/{id}", server.key).ok)
        for process in parsers:
            process.kill()
    assert answer.result().status_code == 202


def test_a_file_whose_page_was_left_is_deleted_unless_any_server_is_asked_for_it(tmp_path):
    async def left():
        states = State(tmp_path), State(tmp_path)
        first, second = (Documents(state, None, ServerOptions()) for state in states)
        for id, seconds in {"closed": -1, "reloaded": -1, "reloading": 60}.items():
            await states[0].query("INSERT INTO documents (id, due) VALUES (?, 1e12)", id)
            await first.abandon(id, seconds)
        await second.reclaim("reloaded")
        await first.sweep()
        return {id for (id,) in await states[0].query("SELECT id FROM documents")}

    assert asyncio.run(left()) == {"reloaded", "reloading"}
