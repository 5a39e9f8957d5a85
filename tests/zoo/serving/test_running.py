"""A server's life, from its flags to its end, and several behind nginx."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import deepl
import pytest
import requests

from commands import refusal
from servers import HOLD, serving, until

SHIPPED = ["--model", "transformer"]
FLAGS = ["--kernels", "torch", "--search", "sampling", "--search.top-k", 5, "--seed", 7]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "--keys FILE or ZOO_API_KEYS, or add --allow-anyone"),
        (["--keys", "empty.txt"], "holds no key"),
        (["--allow-origin", "example.org"], "such as https://example.org"),
        (["--max-queue", 0], "--max-queue must be at least 1"),
        (["--state", "empty.txt"], "Name another folder with --state"),
        (["--model", "transformer", "--to", "ko"], "does not translate into Korean"),
        (["--model", "transformer", "--languages", "ko,ja"], "among Japanese (ja), Korean (ko)"),
        (["--model", "transformer", "--model-memory", 100], "leave out --model-memory"),
        (["--languages", "en,xx"], "'xx' in --languages is no language"),
        (["--languages", "ko"], "two or more"),
        (["--model", "transformer", "--glossary", "absent.tsv"], "absent.tsv"),
    ],
)
def test_a_server_that_would_be_open_or_useless_does_not_start(flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ZOO_API_KEYS", raising=False)
    Path("empty.txt").write_text("# None yet\n")
    assert cause in refusal("serve", "--port", 0, *flags)


def test_a_taken_port_and_a_missing_extra_are_named(server, monkeypatch):
    assert "Give another --port" in refusal("serve", "--port", server.port)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "zoo.serving.running")
    monkeypatch.delattr("zoo.serving.running")
    assert "pip install 'nmt-zoo[serve]'" in refusal("serve", "--port", 0)


def terms(folder):
    return "--glossary", folder / "terms.csv", "--columns", "1,2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("restarted")
    (folder / "terms.csv").write_text("dog,Wauwau\n")
    return folder


@pytest.fixture(scope="module")
def stopped(folder):
    """What a server did with a text and a file that were under way at SIGTERM, and a glossary that it made."""
    with serving(*SHIPPED, *FLAGS, "--state", folder / "state") as server, ThreadPoolExecutor() as pool:
        glossary = deepl.DeepLClient("one", server_url=server.url).create_glossary("Pets", "EN", "DE", {"cat": "Mieze"})
        upload = {"files": {"file": ("a.txt", f"{HOLD}\n4711")}}
        with server.holding():
            path = "/api/documents/" + server.post("/api/documents", **upload).json()["id"]
            text = pool.submit(server.post, "/api/translate", json={"text": f"{HOLD}\n42"})
            until(lambda: len(server.batches()) == 2)
            server.fork.send_signal(signal.SIGTERM)
            server.fork.wait_for("Finishing")
            late = server.post("/api/documents", **upload)
        until(lambda: server.get(path).json()["status"] == "done")
        file = server.get(f"{path}/result")
        return {"text": text.result(), "file": file, "late": late, "exit": server.fork.wait(), "glossary": glossary}


@pytest.fixture(scope="module")
def restarted(folder, stopped):
    models = ["--model", "transformer", "--model", "transformer-multilingual"]
    kept = ["--state", folder / "state", "--keep-files", 0.2, *terms(folder)]
    with serving(*models, *FLAGS, *kept) as server:
        yield server


def test_sigterm_finishes_what_was_accepted(stopped):
    assert stopped["text"].json()["translation"].endswith("\n42")
    assert stopped["file"].text.endswith("\n4711")
    assert (stopped["late"].status_code, stopped["exit"]) == (503, 0)


def test_glossaries_survive_a_restart_and_stay_apart_though_any_key_is_accepted(stopped, restarted):
    owner, stranger = (deepl.DeepLClient(key, server_url=restarted.url) for key in ("one", "two"))
    assert "Mieze" in owner.translate_text_with_glossary("A cat sleeps.", stopped["glossary"]).text
    assert stranger.list_glossaries() == []


def test_the_flags_of_run_are_the_defaults_and_a_glossary_with_no_header_holds_for_one_pair(restarted, folder, run):
    text = "A dog runs.\nTwo men talk."
    expected = "\n".join(line["translation"] for line in run(text, *FLAGS[2:], *terms(folder)))
    german, french = (
        restarted.post("/translate", json={"q": [text, text], "target": to}).json() for to in ("de", "fr")
    )
    assert german["translatedText"] == [expected, expected] and "Wauwau" in expected
    assert "Wauwau" not in french["translatedText"][0]


def test_a_file_is_gone_from_the_disk_after_its_time(restarted, folder):
    def on_disk():
        with suppress(FileNotFoundError):  # A journal comes and goes.
            return b"".join(path.read_bytes() for path in (folder / "state").iterdir())
        return b"31415926"

    with restarted.holding():
        answer = restarted.post("/api/documents", files={"file": ("31415926.txt", f"{HOLD}\n31415926")})
        assert b"31415926" in on_disk()
    until(lambda: b"31415926" not in on_disk())
    assert restarted.get(f"/api/documents/{answer.json()['id']}/result").status_code == 404


@pytest.mark.parametrize(("host", "status"), [("rebound.example:5000", 403), ("localhost:5000", 200), ("[::1]", 200)])
def test_with_no_keys_it_answers_to_no_name_that_a_stranger_could_own(restarted, host, status):
    assert restarted.get("/api/models", headers={"Host": host}).status_code == status


@pytest.mark.peers
@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_two_servers_behind_the_manuals_nginx_act_as_one_and_one_can_stop(tmp_path, run):
    manual = (Path(__file__).parents[3] / "docs/deploying.md").read_text(encoding="utf-8")
    flags, keys = [*SHIPPED, *FLAGS, "--state", tmp_path / "state"], {"ZOO_API_KEYS": "team-key"}
    with serving(*flags, **keys) as first, serving(*flags, **keys) as second, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
        free.close()
        site = re.search(r"(?s)```nginx\n(.*?)```", manual)[1].replace("listen 8080", f"listen {url[7:]}")
        site = site.replace(":5001", f":{first.port}").replace(":5002", f":{second.port}")
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {folders} {site} }}"
        (tmp_path / "nginx.conf").write_text(main)
        with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "errors.log"]) as nginx:
            try:
                until((tmp_path / "nginx.pid").exists)
                use_as_one(url, first, second, run)
            finally:
                nginx.terminate()


def use_as_one(url, first, second, run):
    client = deepl.DeepLClient("team-key", server_url=url)
    glossary = client.create_glossary("Pets", "EN", "DE", {"dog": "Wauwau"})
    assert all("Wauwau" in client.translate_text_with_glossary("A dog runs.", glossary).text for _ in range(4))
    handle = client.translate_document_upload("A dog runs.\n" * 20, filename="a.txt", target_lang="DE")
    until(lambda: client.translate_document_get_status(handle).done)
    assert len({client.translate_document_download(handle).content for _ in range(4)}) == 1
    for each in (first, second):
        metrics = each.get("/metrics").text
        assert 'route="/v2/translate",status="200"' in metrics and '/result",status="200"' in metrics

    asked = {"source": "en", "target": "de", "api_key": "team-key"}
    big = b"A dog runs.<!--" + b"-x" * 10**6 + b"-->"  # Past nginx's default limit.
    answer = requests.post(f"{url}/translate_file", asked, files={"file": ("a.html", big)}, headers={"Origin": url})
    address = answer.json()["translatedFileUrl"]
    assert address.startswith(url) and all(b"Hund" in requests.get(address).content for _ in range(2))

    def translate(number):
        if number == 50:
            first.fork.send_signal(signal.SIGTERM)
        return requests.post(f"{url}/translate", asked | {"q": "Two men talk."}).json()["translatedText"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(translate, range(300))) == {run("Two men talk.", *FLAGS[2:])[0]["translation"]}
    assert first.fork.wait() == 0
