"""A server under `auto`, with a Hub and an index of Firefox's models on loopback."""

import asyncio
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import deepl
import pytest
import requests
from libretranslatepy import LibreTranslateAPI

import firefox_models
import hosts
import tiny
from commands import succeed
from fakes import FakeModel
from servers import serving, until
from zoo import network
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError
from zoo.serving.config import ServerOptions
from zoo.serving.memories import KeyMemories
from zoo.serving.on_demand import OnDemand
from zoo.serving.pool import ModelPool
from zoo.serving.state import State
from zoo.serving.waiting import NotReady, when_ready
from zoo.translation.options import TranslateOptions

KOREAN, CAPTION = "개가 해변에서 달린다.", "A dog runs on the beach."
QUICK = {"search": "greedy", "max_length": 3, "retry": False}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return firefox_models.write(tmp_path_factory.mktemp("exported") / "model")


@contextmanager
def catalogs(folder, exported):
    """An index with Korean and Japanese into English and English into Korean, and a Hub with one model of OPUS-MT."""
    with hosts.firefox(folder) as index, hosts.hub(folder) as hub:
        for pair in ("ko-en", "en-ko", "ja-en"):
            index.publish(pair, exported)
        (model := tiny.model()).pairs = [("fi", "en")]
        model.save(hub.root / "Helsinki-NLP/opus-mt-fi-en")
        yield index.server, hub


@pytest.fixture(scope="module")
def open_server(tmp_path_factory, exported):
    """`zoo serve` with no model named, and room for only one in memory."""
    folder = tmp_path_factory.mktemp("open")
    flags = ["--kernels", "torch", "--search", "greedy", "--max-length", 20, "--no-retry", "--model-memory", 0.01]
    with catalogs(folder, exported) as (index, hub):
        places = {
            "HF_ENDPOINT": hub.address,
            "HF_HUB_CACHE": str(folder / "cache"),
            "ZOO_MODELS": str(folder / "models"),
        }
        with serving(*flags, **places) as server:
            server.index, server.hub = index, hub
            yield server


def test_every_protocol_offers_the_catalogs_languages_and_none_that_only_an_excluded_model_has(open_server):
    libre = {language["code"]: language["targets"] for language in LibreTranslateAPI(open_server.url).languages()}
    assert {"ko", "fi", "de"} <= {*libre["ja"]} and "ja" not in libre["ja"] and "bo" not in libre
    client = deepl.DeepLClient("any", server_url=open_server.url)
    assert {"KO", "JA", "FI"} <= {language.code for language in client.get_source_languages()}
    assert {"KO", "EN-US", "ZH-HANT"} <= {language.code for language in client.get_target_languages()}
    answer = open_server.get("/api/models")
    usual = answer.json()["usual_targets"]
    spelled_out = {
        language["code"]: [code for code in usual if code != language["code"]] if targets is None else targets
        for language in answer.json()["languages"]
        for targets in [language["targets"]]
    }
    assert spelled_out == libre and len(answer.content) < 30_000


def test_a_download_is_shown_made_once_and_holds_up_no_other_request(open_server):
    index, gate = open_server.index, threading.Event()
    index.damages["vocab.gz"] = lambda content: gate.wait(60) and content
    libre, client = LibreTranslateAPI(open_server.url), deepl.DeepLClient("any", server_url=open_server.url)
    with ThreadPoolExecutor() as pool:
        waiting = [
            pool.submit(libre.translate, KOREAN, "auto", "en"),
            pool.submit(lambda: client.translate_text(KOREAN, target_lang="EN-GB").text),
            pool.submit(lambda: open_server.post("/api/translate", json={"text": KOREAN}).json()["translation"]),
        ]
        try:
            until(lambda: "vocab.gz" in index.sent)
            [shown] = open_server.get("/api/loading").json()["loading"]
            other = open_server.post("/api/translate", json={"text": CAPTION, "model": "transformer"})
            with pytest.raises(requests.Timeout):
                requests.post(f"{open_server.url}/translate", {"q": KOREAN, "target": "en"}, timeout=(60, 0.05))
            until(lambda: 'route="/translate",status="499"' in open_server.get("/metrics").text)
            assert not any(future.done() for future in waiting)
        finally:
            gate.set()
        assert len({future.result() for future in waiting}) == 1
    assert [shown[key] for key in ("from", "to", "model", "stage")] == ["ko", "en", "firefox:ko-en", "downloading"]
    assert (index.root / "ko-en-0/model.gz").stat().st_size == shown["done"] <= shown["total"]
    assert "Hund" in other.json()["translation"] and index.asked.count("/ko-en-0/model.gz") == 1
    assert open_server.get("/api/loading").json() == {"loading": []}
    assert "firefox:ko-en" in [model["name"] for model in open_server.get("/api/models").json()["models"]]


def test_a_file_takes_two_models_of_two_hosts_though_only_one_fits_and_both_are_dropped_later(open_server):
    asked = {"source": "fi", "target": "ko"}
    assert (
        "translatedFileUrl" in open_server.post("/translate_file", data=asked, files={"file": ("a.txt", "dog")}).json()
    )
    answer = open_server.post("/api/translate", json={"text": "dog", "from": "fi", "to": "ko"}).json()
    assert answer["models"] == ["Helsinki-NLP/opus-mt-fi-en", "firefox:en-ko"]
    assert all(open_server.fork.said.count(f"Loaded {name}") == 1 for name in answer["models"])
    assert open_server.post("/translate", json={"q": "dog", "source": "ja", "target": "en"}).ok
    assert all(f"Dropped {name}" in open_server.fork.said for name in answer["models"])


def test_the_last_resort_serves_captions_and_other_text_only_with_a_warning(open_server):
    def libre(text, **more):
        return open_server.post("/translate", json={"q": text, "source": "en", "target": "de", **more}).json()

    invoice = "The invoice is overdue."
    assert "Hund" in libre(CAPTION)["translatedText"] and "translatedText" in libre(invoice, model="transformer")
    assert "zoo download en-de" in libre(invoice)["error"]
    [line] = open_server.post("/api/translate", json={"text": invoice, "from": "en", "to": "de"}).json()["lines"]
    assert "unfamiliar" in [warning["kind"] for warning in line["warnings"]]


@pytest.mark.parametrize(
    ("asked", "cause", "reason"),
    [
        ({"from": "sv", "to": "en"}, "could not download a model for Swedish into English", "download"),
        ({"from": "en", "to": "bo"}, "does not offer English into Tibetan", "language"),
        ({"model": "transformer", "to": "ko"}, "does not translate into Korean", "language"),
        ({"model": "facebook/nllb-200-distilled-600M"}, "is not served here", None),
    ],
)
def test_what_cannot_be_had_is_refused(open_server, asked, cause, reason):
    answer = open_server.post("/api/translate", json={"text": "dog", **asked})
    assert answer.status_code == 400 and cause in answer.json()["error"]
    assert answer.json().get("reason") == reason
    assert "Hugging Face" not in answer.text and "127.0.0.1" not in answer.text
    assert not any("nllb" in path for path in open_server.hub.asked)


@pytest.fixture
def hosted(tmp_path, exported, monkeypatch):
    monkeypatch.delenv("ZOO_API_KEYS", raising=False)
    with catalogs(tmp_path, exported) as both:
        yield both


def on_demand(defaults=(), **flags):
    return OnDemand(
        ServerOptions(**flags), LoadOptions(model="auto", kernels="torch"), TranslateOptions(**QUICK, **dict(defaults))
    )


def routed(served, source, target, model=None, sample=""):
    asked = {"from_": source, "to": target}
    return asyncio.run(when_ready(lambda: asyncio.to_thread(served.route, model, asked, sample)))


def test_with_keys_or_off_loopback_only_what_is_downloaded_is_served(hosted, tmp_path, monkeypatch):
    assert ServerOptions(host="::1").downloads and not ServerOptions(host="0.0.0.0", allow_anyone=True).downloads
    monkeypatch.setenv("ZOO_API_KEYS", "key")
    succeed("download", "ko-en")
    for host in hosted:
        host.asked.clear()
    served = on_demand()
    assert served.targets == {"cs": ["en"], "de": ["en"], "en": ["cs", "de", "fr"], "fr": ["en"], "ko": ["en"]}
    assert routed(served, "auto", "en", sample=KOREAN).names == ["firefox:ko-en"]
    assert routed(served, "en", "de").names == ["transformer"]
    for asked in [("en", "ko"), ("ko", "de"), ("fi", "en"), ("auto", "en", None, "犬が走っています。")]:
        with pytest.raises(ZooError, match=r"does not offer [A-Z]\w+ into [A-Z].* `zoo download"):
            routed(served, *asked)
    for name in ("firefox:ja-en", "Helsinki-NLP/opus-mt-fi-en", str(tmp_path)):
        with pytest.raises(ZooError, match="is not served here"):
            routed(served, None, None, name)
    assert not hosted[0].asked and not hosted[1].asked


def test_a_closed_server_follows_zoo_download_and_never_fetches_a_deleted_model_again(hosted, monkeypatch):
    monkeypatch.setattr("zoo.serving.on_demand.log.warning", (warnings := []).append)
    served = on_demand(allow_anyone=True)
    assert "give --languages" in warnings[0]
    succeed("download", "ja-en")
    served.refresh()
    assert served.targets["ja"] == ["en"]
    succeed("download", "--remove", "ja-en")
    hosted[0].asked.clear()
    with pytest.raises(ZooError, match="has been deleted"):
        routed(served, None, None, "firefox:ja-en")
    assert "ja" not in served.languages and not hosted[0].asked


def test_languages_are_fetched_ahead_and_no_others_are_allowed(hosted):
    served = on_demand(languages=["en,Korean"])
    assert {path for path in hosted[0].asked if "model.gz" in path} == {"/ko-en-0/model.gz", "/en-ko-0/model.gz"}
    assert (served.targets, served.first_direction) == ({"en": ["ko"], "ko": ["en"]}, ("en", "ko"))
    hosted[0].asked.clear()
    assert routed(served, "en-GB", "ko").names == routed(served, None, None, "auto", CAPTION).names == ["firefox:en-ko"]
    for asked in [("ja", "en"), ("auto", "en", None, "犬が走っています。"), ("en", "de")]:
        with pytest.raises(ZooError, match=r"does not translate (Japanese|German). It offers: English \(en\), Korean"):
            routed(served, *asked)
    assert "transformer" not in served.sides and not hosted[0].asked


def test_the_first_direction_is_of_the_usual_languages_or_of_those_listed_first(hosted):
    assert on_demand({"to": "en"}).first_direction == ("de", "en")
    served = on_demand(languages=["ja,ko,fi"])
    assert served.first_direction == ("ja", "ko") == routed(served, "ja", None).direction


def test_a_silent_host_is_waited_for_once(hosted, monkeypatch):
    index, gate = hosted[0], threading.Event()
    for name, value in {"ANSWER_SECONDS": 0.05, "silent_seconds": 60, "_silent_until": {}}.items():
        monkeypatch.setattr(network, name, value)
    monkeypatch.setattr(hosts.Handler, "do_GET", lambda handler: index.asked.append(handler.path) or gate.wait(60))
    try:
        served = on_demand()
        assert routed(served, "en", "de").names == ["transformer"]
        assert until(lambda: index.asked) == ["/models.json"]
    finally:
        gate.set()


def test_a_correction_holds_for_the_variant_that_was_asked_for_where_the_models_know_none(hosted, exported):
    index, kept = hosts.Index(hosted[0]), KeyMemories(State(None))
    for pair in ("zh-en", "en-pt"):
        index.publish(pair, exported)
    served = on_demand()

    async def corrected(source, target, text):
        for entry in [("zh-TW", "en", "謝謝", "Ta"), ("zh", "en", "你們好", "Hi"), ("en", "pt-BR", "Bus", "Ônibus")]:
            await kept.add("ana", *entry)
        asked = {"from_": source, "to": target, "memory": await kept.of("ana")}
        route = await when_ready(lambda: asyncio.to_thread(served.route, None, asked, text))
        return [entry.target for entry in route.memory.exact(text)] if route.memory else []

    cases = [("zh-Hant", "en", "謝謝"), ("auto", "en", "謝謝"), ("zh-TW", "en", "你們好")]
    cases += [("en", target, "Bus") for target in ("pt-BR", "pt", "pt-PT")]
    assert [asyncio.run(corrected(*case)) for case in cases] == [["Ta"], ["Ta"], ["Hi"], ["Ônibus"], ["Ônibus"], []]


def test_why_a_model_does_not_open_is_logged_and_not_told_to_the_caller(hosted, caplog):
    succeed("download", "ko-en")
    served = on_demand()
    [weights] = Path(os.environ["ZOO_MODELS"]).rglob("model*.bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    with pytest.raises(ZooError, match=r"could not load the model firefox:ko-en\. [^/]*$"):
        routed(served, "ko", "en")
    assert "cannot be read" in caplog.text


def test_a_last_resort_gives_way_once_the_hosts_answer(hosted, exported, monkeypatch, caplog):
    hosted[0].refusals["models.json"] = iter([404] * 2)
    served = on_demand()
    assert "ko" not in served.targets["en"] and routed(served, "en", "de").names == ["transformer"]
    with pytest.raises(ZooError, match=r"could not download a model for English into Korean\. [^/]*$"):
        routed(served, "en", "ko")
    assert "answers 404" in caplog.text
    hosts.Index(hosted[0]).publish("en-de", exported)
    monkeypatch.setattr("zoo.serving.choices.RETRY_SECONDS", 0)
    served.refresh()
    until(lambda: routed(served, "en", "de").names == ["firefox:en-de"])


def test_a_glossary_and_a_memory_find_their_pairs_among_thousands_and_a_pivot_holds_where_it_can(hosted, tmp_path):
    section = '<langSet xml:lang="{}"><tig><term>{}</term></tig></langSet>'.format
    termbase = f"<martif><termEntry>{section('ja', '猫')}{section('ko', '고양이')}</termEntry></martif>"
    (tbx := tmp_path / "terms.tbx").write_text(termbase, encoding="utf-8")
    (table := tmp_path / "terms.csv").write_text("ja,ko\n犬,개\n", encoding="utf-8")
    served = on_demand({"glossary": [table, tbx], "memory": table, "via": "en"})
    route, other = routed(served, "ja", "ko"), routed(served, "en", "de", "transformer")
    assert (dict(route.glossary), route.memory.exact("犬")[0].target) == ({"犬": "개", "猫": "고양이"}, "개")
    assert route.names == ["firefox:ja-en", "firefox:en-ko"] and other.glossary is other.memory is other.pivot is None


def test_the_least_recently_used_model_is_dropped_first_but_never_one_in_use():
    alive, loads = weakref.WeakValueDictionary(), []

    def opener(name):
        loads.append(name)
        return 10, lambda: alive.setdefault(name, FakeModel())

    def use(name):
        try:
            return pool.get(name)
        except NotReady as missing:
            return missing.future.result()

    def after(*names):
        for name in names:
            use(name)
            until(lambda: not any(thread.name.endswith("(_run)") for thread in threading.enumerate()))
        return "".join(sorted(alive))

    pool = ModelPool(opener, 25, lambda: None)
    assert [after("a", "b", "a", "c"), after("b")] == ["ac", "bc"]
    held = [use("b"), use("c")]
    assert after("d") == "bcd"
    held.clear()
    pool.shrink()
    assert (after(), loads) == ("cd", [*"abcbd"])
