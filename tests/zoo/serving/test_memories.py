"""Each key's memory: corrections go in, and come out in every protocol for that key alone."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest
from libretranslatepy import LibreTranslateAPI

from fakes import FakeModel
from servers import HOLD, until
from zoo.corpora import Pair, open_corpus
from zoo.engine.directions import Direction
from zoo.memory.index import Memories
from zoo.serving import memories, references
from zoo.serving.config import ServerOptions, digest
from zoo.serving.memories import KeyMemories
from zoo.serving.refusals import Refusal
from zoo.serving.served import ServedModels
from zoo.serving.service import Service
from zoo.serving.state import State
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Router

SOURCE, TARGET = "3 dogs run on the beach.", "3 Köter rennen am Strand."
EN_DE = Direction("en", "de")


@pytest.fixture
def correct(server):
    """A function that adds an entry from English into German to the first key's memory, which is emptied afterwards."""
    yield lambda source, target, **more: server.post(
        "/api/memory", server.key, json={"from": "en", "to": "de", "source": source, "target": target} | more
    )
    assert server.call("DELETE", "/api/memory", server.key).status_code == 204


def own(server, key, text, **more):
    return server.post("/api/translate", key, json={"text": text, "from": "en", "to": "de"} | more).json()


def everywhere(server, key, text):
    """A text's translation in the three protocols, and as a file."""
    upload = {"data": {"source": "en", "target": "de"}, "files": {"file": ("a.md", text)}}
    address = server.post("/translate_file", key, **upload).json()["translatedFileUrl"]
    return {
        own(server, key, text)["translation"],
        LibreTranslateAPI(server.url, key).translate(text, "auto", "de"),
        deepl.DeepLClient(key, server_url=server.url).translate_text(text, source_lang="EN", target_lang="DE").text,
        server.get(address.removeprefix(server.url)).content.decode(),
    }


def test_a_correction_holds_everywhere_for_its_key_until_it_is_deleted(server, correct):
    like = SOURCE.replace("3", "12")
    [before] = everywhere(server, server.key, like)
    entry = correct(SOURCE, TARGET).json()
    assert everywhere(server, server.key, like) == {TARGET.replace("3", "12")}
    assert everywhere(server, server.other_key, like) == {before}
    assert own(server, server.key, like, memory=False)["translation"] == before
    assert "Köter" not in own(server, server.key, like, to="fr")["translation"]
    assert server.call("DELETE", f"/api/memory/{entry['id']}", server.other_key).status_code == 404
    assert server.call("DELETE", "/api/memory", server.other_key).status_code == 204
    assert server.get("/api/memory", server.key).json() == {"count": 1, "entries": [entry]}
    assert server.get("/api/memory", server.other_key).json() == {"count": 0, "entries": []}
    assert server.get("/api/memory.tmx", server.other_key).status_code == 404
    assert server.call("DELETE", f"/api/memory/{entry['id']}", server.key).status_code == 204
    assert everywhere(server, server.key, like) == {before}


def test_two_keys_in_one_batch_each_get_their_own_and_a_sentence_tells_its_match(server, correct):
    source, near = "A young man is sitting on a red bench.", "A young man is sitting on a red chair."
    correct(source, "Ein junger Kerl hockt auf einer roten Bank.")
    text = f"{source} {near}"
    with ThreadPoolExecutor() as pool:
        with server.holding():
            pool.submit(own, server, server.key, HOLD)
            until(server.batches)
            both = [pool.submit(own, server, key, text) for key in (server.key, server.other_key)]
            until(lambda: server.queued("short") == 3)
        first, second = (future.result()["lines"][0] for future in both)
    assert server.batches()[1].count(text) == 2
    assert [segment["match"]["similarity"] for segment in first["segments"]] == [1, 0.9]
    assert first["translation"].count("Kerl") == 2 and "Stuhl" in first["translation"]
    assert "Kerl" not in second["translation"] and [segment["match"] for segment in second["segments"]] == [None, None]


def test_entries_are_replaced_listed_and_downloaded_as_a_memory_that_zoo_run_reads(server, correct, run, tmp_path):
    odd = "Fish & <b>chips</b> for 김"
    for source, target in [(SOURCE, "Falsch."), (odd, f"Mit {odd}"), (f" {SOURCE}\n", TARGET)]:
        assert correct(source, target, to="DE-de").status_code == 201
    suggestion = {"q": "Hello", "s": "Salut", "source": "auto", "target": "fr", "api_key": server.key}
    assert server.post("/suggest", data=suggestion).json() == {"success": True}

    def listed(**query):
        page = server.get("/api/memory", server.key, params=query).json()
        return page["count"], [entry["target"] for entry in page["entries"]]

    assert listed() == (3, ["Salut", TARGET, f"Mit {odd}"])
    assert (listed(to="de", offset=1), listed(source=SOURCE)) == ((2, [f"Mit {odd}"]), (1, [TARGET]))
    assert server.call("DELETE", "/api/memory?to=fr", server.key).status_code == 400
    (file := tmp_path / "memory.tmx").write_bytes(server.get("/api/memory.tmx", server.key).content)
    assert ("Hello", "Salut") in open_corpus(str(file)).read(Pair("en", "fr"))
    assert [line["translation"] for line in run(f"{SOURCE}\n{odd}", "--memory", file)] == [TARGET, f"Mit {odd}"]


@pytest.mark.parametrize(
    ("given", "status", "cause"),
    [
        ({"target": " \n"}, 400, "translation is empty"),
        ({"from": "auto"}, 400, "'auto' is no language"),
        ({"to": "en-GB"}, 400, "Both languages"),
        ({"source": "a" * 2001}, 413, "2,000 characters"),
        ({"source": "\ud800"}, 400, "surrogate"),
    ],
)
def test_a_bad_entry_is_refused(server, correct, given, status, cause):
    answer = correct(**{"source": SOURCE, "target": TARGET} | given)
    assert answer.status_code == status and cause in answer.json()["error"]


async def found(kept, text, owner="ana", direction=EN_DE):
    return [entry.target for entry in Memories(tuple((await kept.of(owner)).between(direction))).exact(text)]


def test_servers_that_share_a_state_see_each_change_at_once_and_add_to_the_index_that_they_have(tmp_path):
    async def check():
        first, second = KeyMemories(State(tmp_path)), KeyMemories(State(tmp_path))
        await first.add("ana", "en", "de", "Open", "Auf")
        [index] = (await second.of("ana")).between(EN_DE)
        paragraph = await first.add("ana", "en", "de", "Open the door. Come in.", "Mach die Tür auf. Komm rein.")
        await first.add("ana", "en", "de", "Open", "Los")
        assert [await found(second, text) for text in ("Open", "Come in.")] == [["Los"], ["Komm rein."]]
        assert (await second.of("ana")).between(EN_DE) == [index] and await second.of("ana") is await second.of("ana")
        await first.add("ana", "en", "de", paragraph.source, "Herein!")
        assert [await found(second, text) for text in (paragraph.source, "Come in.")] == [["Herein!"], []]
        assert await found(KeyMemories(State(tmp_path)), "Open") == ["Los"]
        await first.delete("ana")
        assert await found(second, "Open") == []

    asyncio.run(check())
    assert b"Herein" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_an_entry_holds_for_a_models_tags_but_not_for_another_script_or_region():
    async def check():
        for target in ("pt-BR", "zh", "en-GB"):
            await kept.add("ana", "Korean", target, "기차", target)
        tags = ["por", "pt-PT", "zho_Hans", "zho_Hant", "eng_Latn"]
        return [await found(kept, "기차", direction=Direction("kor_Hang", tag)) for tag in tags]

    kept = KeyMemories(State(None))
    assert asyncio.run(check()) == [["pt-BR"], [], ["zh"], [], ["en-GB"]]


def test_a_full_memory_takes_only_replacements_and_an_index_that_made_room_is_built_again(monkeypatch):
    async def check():
        for owner, source in [("ana", "One"), ("ana", "Two"), ("bo", "One"), ("ana", "Two")]:
            await kept.add(owner, "en", "de", source, f"{source} of {owner}")
        with pytest.raises(Refusal, match="The memory is full"):
            await kept.add("ana", "en", "de", "Three", "Drei")
        return [await found(kept, *asked) for asked in [("One",), ("One", "bo"), ("One",), ("Three",)]]

    monkeypatch.setattr(memories, "MOST_ENTRIES", 2)
    monkeypatch.setattr(memories, "_MOST_HELD", 0)
    kept = KeyMemories(State(None))
    assert asyncio.run(check()) == [["One of ana"], ["One of bo"], ["One of ana"], []]


def test_strangers_without_a_key_cannot_correct_for_one_another(monkeypatch):
    monkeypatch.delenv("ZOO_API_KEYS", raising=False)
    served = ServedModels(Router([FakeModel()]), TranslateOptions())
    service = Service(served, State(None), ServerOptions(allow_anyone=True), 1)
    with pytest.raises(Refusal, match="Make up a key"):
        asyncio.run(service.correct(digest(""), "en", "de", SOURCE, TARGET))
    assert asyncio.run(service.correct(digest("mine"), "en", "de", SOURCE, TARGET)).target == TARGET


def test_a_large_file_of_the_servers_serves_as_it_was_while_its_change_is_indexed(tmp_path, monkeypatch):
    def target():
        return served.route(None, {}).memory.exact("Open")[0].target

    monkeypatch.setattr("zoo.memory.files._SMALL", 0)
    (path := tmp_path / "m.tsv").write_text("en\tde\nOpen\tAuf\n")
    served = ServedModels(Router([FakeModel()]), TranslateOptions(memory=path))
    gate, open_memory = threading.Event(), references.open_memory
    monkeypatch.setattr(references, "open_memory", lambda *given: gate.wait(60) and open_memory(*given))
    path.write_text("en\tde\nOpen\tLos!\n")
    assert target() == "Auf"
    gate.set()
    until(lambda: target() == "Los!")
