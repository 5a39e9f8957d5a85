"""Who may call, and with how much."""

import http.client

import pytest

from zoo.serving.config import ServerOptions

ASKED = {"q": "1", "source": "en", "target": "de", "text": "1", "target_lang": "de"}


def test_every_route_that_translates_or_tells_of_a_caller_needs_a_key(server):
    posts = [
        "/translate",
        "/detect",
        "/suggest",
        "/translate_file",
        "/v2/translate",
        "/v2/document",
        "/v2/document/x",
        "/v3/glossaries",
    ]
    gets = ["/v2/usage", "/v2/languages", "/v3/languages", "/v2/glossaries", "/v2/glossaries/x/entries"]
    own = ["/api/models", "/api/documents/x", "/api/loading", "/api/memory", "/api/memory.tmx"]
    for key in (None, "wrong"):
        assert {server.post(path, key, json=ASKED).status_code for path in posts} == {403}
        assert {server.get(path, key).status_code for path in gets} == {403}
        assert {
            server.post(path, key, json={"text": "1"}).status_code for path in ("/api/translate", "/api/documents")
        } == {401}
        assert {server.get(path, key).status_code for path in own} == {401}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Origin": "https://zoo.example", "Host": "zoo.example"}, 200),
        ({"Origin": "https://friend.example", "Sec-Fetch-Site": "cross-site"}, 200),
    ],
)
def test_only_its_own_page_and_an_allowed_sites_may_call(server, headers, status):
    answer = server.get("/v2/translate", server.key, params=ASKED, headers=headers)
    assert answer.status_code == status
    allowed = headers.get("Origin") == "https://friend.example"
    assert answer.headers.get("Access-Control-Allow-Origin") == (headers["Origin"] if allowed else None)


def test_a_browser_extension_is_told_the_flag_that_allows_it(server):
    origin = "moz-extension://0f4a1c52-7b1e"
    assert (
        server.post("/translate", json=ASKED, headers={"Origin": origin})
        .json()["error"]
        .endswith(f"--allow-origin {origin}")
    )
    assert ServerOptions(allow_origin=[origin]).allow_origin == (origin,)


def test_an_allowed_site_passes_the_preflight_and_a_link_from_any_site_opens_the_docs(server):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert server.call("OPTIONS", "/translate", headers=asking | {"Origin": "https://friend.example"}).ok
    assert server.get("/docs", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).ok


@pytest.mark.parametrize("path", ["/translate", "/api/translate", "/v2/translate", "/api/documents", "/v2/document"])
def test_a_body_that_is_announced_too_large_is_refused_unread(server, path):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    kind = "multipart/form-data; boundary=x" if "document" in path else "application/json"
    connection.request("POST", path, headers={"Content-Length": str(10**10), "Content-Type": kind})
    answer = connection.getresponse()
    assert answer.status == 413 and b"bytes" in answer.read()
    connection.close()


def test_a_large_body_gets_its_413_in_chunks_too_and_where_the_client_sends_all_before_it_reads(server):
    assert server.post("/translate", data=iter([b"a" * 60_000] * 2)).status_code == 413
    assert server.post("/translate", data=b"a" * 20_000_000, headers={"Connection": "close"}).status_code == 413


def test_neither_texts_nor_keys_are_logged(server):
    assert server.post("/translate", params=ASKED | {"q": "A zebra.", "api_key": server.key}).ok
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert server.post("/translate_file", server.key, data=b"zebra", headers=broken).status_code == 400
    assert "zebra" not in server.fork.said and server.key not in server.fork.said
