"""LibreTranslate's protocol, through its public clients."""

from urllib.error import HTTPError

import pytest
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI

TEXT = "A dog runs on the beach.\nTwo men sit on a bench."
FRENCH = "Un chien court sur la plage."


def translated(server, **asked):
    return server.post("/translate", json={"api_key": server.key, "source": "en", "target": "de"} | asked).json()


def test_both_clients_get_what_zoo_run_gives(server, run):
    expected = "\n".join(line["translation"] for line in run(TEXT))
    assert LibreTranslateAPI(server.url, server.key).translate(TEXT, "en", "de") == expected
    assert LibreTranslator("en", "de", server.key, custom_url=f"{server.url}/").translate(TEXT) == expected


def test_languages_are_listed_without_a_key_and_detected_with_one(server):
    assert {"code": "en", "name": "English", "targets": ["de", "cs", "fr"]} in LibreTranslateAPI(server.url).languages()
    [found] = LibreTranslateAPI(server.url, server.key).detect(FRENCH)
    assert found["language"] == "fr" and 50 < found["confidence"] <= 100
    assert LibreTranslateAPI(server.url, server.key).detect("12,5") == [{"language": "en", "confidence": 0}]
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(server.url, "wrong").detect(FRENCH)


@pytest.mark.parametrize(("text", "language"), [("你好", "zh"), ("Собака", "ru"), ("Γεια", "el"), ("Guten Tag", "de")])
def test_a_short_text_gets_its_real_language_whether_or_not_a_model_reads_it(server, text, language):
    [found] = LibreTranslateAPI(server.url, server.key).detect(text)
    assert found["language"] == language and 20 < found["confidence"] < 100


def test_with_a_list_every_field_is_a_list_and_each_text_has_its_own_language(server):
    texts = ["A dog runs on the beach.", FRENCH, "Ein Hund läuft über die grüne Wiese.", ""]
    answer = translated(server, q=texts, source="auto", alternatives=1)
    assert [each["language"] for each in answer["detectedLanguage"]] == ["en", "fr", "de", "en"]
    assert answer["translatedText"][2:] == texts[2:]
    assert all("Hund" in text for text in answer["translatedText"][:2])
    assert [len(each) for each in answer["alternatives"]] == [1, 1, 0, 0]


def test_an_alternative_has_the_next_hypothesis_of_each_sentence(server, run):
    [line] = run(text := "A dog runs. Two men sit.", "--n-best", 2)
    best, second = (" ".join(each["hypotheses"][rank]["text"] for each in line["segments"]) for rank in (0, 1))
    assert translated(server, q=text, alternatives=1) == {"translatedText": best, "alternatives": [second]}


def test_asking_for_more_alternatives_than_the_search_keeps_gives_those_that_it_does(server):
    assert translated(server, q="A dog runs.", alternatives=10) == translated(server, q="A dog runs.", alternatives=1)


def test_html_keeps_its_tags_across_lines_and_where_one_is_left_open(server):
    page = '<p>A man sits\non a <a href="/x?a=1&amp;b=2">bench</a>.</p>\n<pre>a\n dog</pre>'
    found, loose = translated(server, q=[page, "<b>A dog runs."], format="html")["translatedText"]
    assert found == '<p>Ein Mann sitzt auf einer <a href="/x?a=1&amp;b=2">Bank</a>.</p>\n<pre>a\n dog</pre>'
    assert loose.startswith("<b>Ein Hund")


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"q": None}, "'q' is missing"),
        ({"target": ""}, "'target' is missing"),
        ({"target": "ja"}, "into Japanese"),
        ({"format": "pdf"}, "'format'"),
        ({"alternatives": -1}, "'alternatives'"),
        ({"q": "개가 해변에서 달린다.", "source": "auto"}, "seems to be in Korean"),
    ],
)
def test_a_mistake_gets_an_error_that_names_it(server, asked, cause):
    assert cause in translated(server, **{"q": "A dog."} | asked)["error"]


@pytest.mark.parametrize("body", [b"{", b"[]", b"q=%FF", b'{"q": "\\ud800"}', b"[" * 50_000])
def test_a_body_that_cannot_be_read_gets_400(server, body):
    assert server.post("/translate", server.key, data=body).status_code == 400


def test_a_file_is_answered_with_an_address_that_a_browser_can_fetch_but_another_key_cannot(server):
    fields = {"source": "auto", "target": "de", "api_key": server.key}
    answer = server.post("/translate_file", data=fields, files={"file": ("a dog.txt", b"A dog runs.\n")})
    path = answer.json()["translatedFileUrl"].removeprefix(server.url)
    assert server.get(path).text == translated(server, q="A dog runs.\n")["translatedText"]
    assert path.endswith("/a%20dog.de.txt")
    assert server.get(path, server.other_key).status_code == 404
    assert server.get(path.replace(path.split("/")[3], "0" * 64)).status_code == 404
