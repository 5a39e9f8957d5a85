"""DeepL's protocol, through DeepL's own client and in the ways of others."""

import io
import re
from datetime import UTC, datetime, timedelta

import deepl
import pytest
from deep_translator import DeeplTranslator
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Dictionary

from servers import HOLD, until


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    return deepl.DeepLClient(server.key, server_url=server.url)


@pytest.fixture
def stranger(server):
    return deepl.DeepLClient(server.other_key, server_url=server.url)


def test_texts_get_what_zoo_run_gives_and_are_counted_for_their_key(server, client, stranger, run):
    texts, before = ["A dog runs. Two men sit.", "A girl sings."], [each.get_usage() for each in (client, stranger)]
    found = client.translate_text(texts, target_lang="DE", formality="prefer_more", context="In a park.")
    assert [each.text for each in found] == [line["translation"] for line in run("\n".join(texts))]
    assert [(each.detected_source_lang, each.billed_characters) for each in found] == [("EN", 24), ("EN", 13)]
    after = [each.get_usage() for each in (client, stranger)]
    assert [new.character.count - old.character.count for old, new in zip(before, after, strict=True)] == [37, 0]
    assert not after[0].any_limit_reached

    other = DeeplTranslator("en", "de", server.key)
    other._base_url = f"{server.url}/v2/"  # It has no argument for this.
    assert other.translate(texts[1]) == found[1].text


def test_every_listed_target_can_be_asked_for(client):
    assert [each.code for each in client.get_source_languages()] == ["CS", "DE", "EN", "FR"]
    assert [each.code for each in client.get_target_languages()] == ["CS", "DE", "EN-GB", "EN-US", "FR"]
    assert "dog" in client.translate_text("Ein Hund läuft.", source_lang="DE", target_lang="EN-GB").text
    assert ("EN", "DE") in [(p.source_lang.upper(), p.target_lang.upper()) for p in client.get_glossary_languages()]


def test_weblates_requests_are_answered(server):
    header = {"Authorization": f"DeepL-Auth-Key {server.key}"}
    listed = {each["lang"]: each for each in server.get("/v3/languages?resource=translate_text", headers=header).json()}
    assert listed["en"]["usable_as_source"] and listed["de"]["usable_as_target"]
    assert not listed["en-US"]["usable_as_source"]
    assert "glossary" in listed["de"]["features"] and "formality" not in listed["de"]["features"]
    text = '<x id="0"></x> throws a ball to <x id="24"></x>.'
    asked = {"text": [text], "source_lang": "EN", "target_lang": "DE", "formality": "default"}
    answer = server.post("/v2/translate", headers=header, json=asked | {"tag_handling": "xml", "ignore_tags": ["x"]})
    assert re.fullmatch('<x id="0"></x> wirft.*<x id="24"></x>.*', answer.json()["translations"][0]["text"])


@pytest.mark.parametrize(
    ("text", "options", "sentences"),
    [
        ("A dog\nruns. A man sits.", {}, "A dog\nruns. A man sits."),
        ("A dog\r\nruns.\n\nA man sits.", {"split_sentences": "nonewlines"}, "A dog runs.\n\nA man sits."),
    ],
)
def test_a_line_break_ends_a_sentence_unless_it_is_asked_not_to(client, run, text, options, sentences):
    found = client.translate_text(text, target_lang="DE", **options).text
    assert found.splitlines() == [line["translation"] for line in run(sentences)]


def test_without_splitting_a_text_is_one_sentence_and_its_margins_can_be_kept(client, run):
    [whole] = run(text := "A dog runs. A man sits.", "--no-split")
    found = client.translate_text(f"\t{text} \n", target_lang="DE", split_sentences="0", preserve_formatting=True)
    assert found.text == f"\t{whole['translation']} \n"


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("<a>{}</a><a>{}</a>", {}),
        (
            '<?xml version="1.0"?>\n<doc>\n  <h>{}</h><p>{}</p>\n  <keep>A cat</keep>\n</doc>\n',
            {"ignore_tags": "keep,x"},
        ),
        ("{}<br/>{}", {"splitting_tags": ["br"], "outline_detection": False}),
        ("<p>{}\n{}</p>", {}),
    ],
)
def test_the_structure_of_xml_ends_sentences(client, form, options):
    parts = ["A dog runs", "Two men sit"]
    alone = [each.text for each in client.translate_text(parts, target_lang="DE")]
    assert client.translate_text(
        form.format(*parts), target_lang="DE", tag_handling="xml", **options
    ).text == form.format(*alone)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formality": "more"}, "'formality' is not supported"),
        ({"style_rule": "a-style"}, "'style_id' is not supported"),
        ({"custom_instructions": ["Be brief"]}, "'custom_instructions' is not supported"),
        ({"tag_handling": "xml"}, "<b> is not closed"),
        ({"tag_handling": "tex"}, "'tag_handling' is not valid"),
        ({"target_lang": "JA"}, "into Japanese"),
    ],
)
def test_what_cannot_be_honoured_is_a_bad_request(client, options, cause):
    with pytest.raises(deepl.DeepLException, match=f"Bad request, message: .*{cause}"):
        client.translate_text("<b>A dog.", **{"target_lang": "DE"} | options)


def test_a_wrong_key_is_refused(server):
    with pytest.raises(deepl.AuthorizationException, match="not valid"):
        deepl.DeepLClient("wrong", server_url=server.url).get_usage()


def test_a_document_is_not_ready_until_it_is_done_and_only_its_owner_gets_it(server, client, stranger):
    glossary = client.create_glossary("For a file", "EN", "DE", {"dog": "Wauwau"})
    page = f"<h1>A dog runs.</h1>\n<p>{HOLD}</p>"
    asked = {"filename": "a.html", "source_lang": "EN", "target_lang": "DE"}
    with server.holding():
        handle = client.translate_document_upload(page, glossary=glossary, **asked)
        assert client.translate_document_get_status(handle).status.value == "translating"
        with pytest.raises(deepl.DocumentNotReadyException):
            client.translate_document_download(handle, io.BytesIO())
    until(lambda: client.translate_document_get_status(handle).done)
    client.translate_document_download(handle, result := io.BytesIO(), 1000)
    assert re.match(b"<h1>.*Wauwau.*</h1>\n<p>", result.getvalue())
    for caller, guess in [(stranger, handle), (client, deepl.DocumentHandle(handle.document_id, "wrong"))]:
        with pytest.raises(deepl.DeepLException, match="Not found"):
            caller.translate_document_download(guess, io.BytesIO())
    with pytest.raises(deepl.DeepLException, match="keeps its format"):
        client.translate_document_upload(page, output_format="pdf", **asked)


def test_a_glossary_of_version_2_is_made_used_and_deleted(client):
    made = client.create_glossary_from_csv("Pets", "EN", "DE", 'dog,Wauwau\r\n\r\n"cat, wild",Luchs\r\ndog,chien,en,fr')
    assert abs(made.creation_time - datetime.now(UTC)) < timedelta(minutes=5)
    assert client.get_glossary_entries(made) == {"dog": "Wauwau", "cat, wild": "Luchs"}
    assert client.get_glossary(made.glossary_id).entry_count == 2
    assert "Wauwau" in client.translate_text_with_glossary("A dog runs.", made).text
    with pytest.raises(deepl.DeepLException, match="no dictionary from English into French"):
        client.translate_text("A dog.", source_lang="EN", target_lang="FR", glossary=made.glossary_id)
    client.delete_glossary(made)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary(made.glossary_id)


def test_a_glossary_of_version_3_is_translated_with_as_it_was_last_changed(client):
    made = client.create_multilingual_glossary("Pets", [Dictionary("EN", "DE", {"dog": "Wauwau"})])

    def dog():
        return client.translate_text("A dog runs.", source_lang="EN", target_lang="DE", glossary=made).text

    assert "Wauwau" in dog()
    client.update_multilingual_glossary_dictionary(made, Dictionary("EN", "DE", {"cat": "Mieze"}))
    [merged] = client.get_multilingual_glossary_entries(made, "EN", "DE").dictionaries
    assert merged.entries == "dog\tWauwau\ncat\tMieze"
    assert (
        client.replace_multilingual_glossary_dictionary(made, Dictionary("EN", "DE", {"dog": "Köter"})).entry_count == 1
    )
    assert "Köter" in dog()
    client.replace_multilingual_glossary_dictionary(made, Dictionary("EN", "FR", {"dog": "toutou"}))
    client.delete_multilingual_glossary_dictionary(made, source_lang="EN", target_lang="DE")
    changed = client.update_multilingual_glossary_name(made, "Animals")
    assert (changed.name, [each.target_lang for each in changed.dictionaries]) == ("Animals", ["FR"])
    assert made.glossary_id in [each.glossary_id for each in client.list_multilingual_glossaries()]


@pytest.mark.parametrize(("entries", "cause"), [("a\tb\nc", "Line 2"), ("a\tb\na\tc", "second"), ("\n", "no entries")])
def test_faulty_entries_are_refused(server, entries, cause):
    asked = {"name": "x", "source_lang": "en", "target_lang": "de", "entries": entries}
    assert cause in server.post("/v2/glossaries", server.key, data=asked).json()["message"]


def test_one_key_never_sees_anothers_glossary(client, stranger):
    id, words = (
        client.create_glossary("Mine", "EN", "DE", {"dog": "Wauwau"}).glossary_id,
        Dictionary("EN", "DE", {"a": "b"}),
    )
    assert stranger.list_glossaries() == stranger.list_multilingual_glossaries() == []
    for attempt in [
        lambda: stranger.get_glossary(id),
        lambda: stranger.get_glossary_entries(id),
        lambda: stranger.get_multilingual_glossary_entries(id, "EN", "DE"),
        lambda: stranger.update_multilingual_glossary_dictionary(id, words),
        lambda: stranger.replace_multilingual_glossary_dictionary(id, words),
        lambda: stranger.delete_multilingual_glossary_dictionary(id, words),
        lambda: stranger.delete_glossary(id),
        lambda: stranger.translate_text("A dog.", source_lang="EN", target_lang="DE", glossary=id),
    ]:
        with pytest.raises(deepl.DeepLException, match="no such glossary"):
            attempt()
    assert client.get_glossary_entries(id) == {"dog": "Wauwau"}
