"""The zoo's own routes."""

import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi.checks import positive_data_acceptance

import zoo
from servers import until

TEXT = "A dog runs. Two men sit on a bench.\n\nHello, {name}!"


def translated(server, **asked):
    answer = server.post("/api/translate", server.key, json=asked)
    assert answer.status_code == 200, answer.text
    return answer.json()


def rounded(found):
    if isinstance(found, dict):
        return {
            key: pytest.approx(value, abs=1e-3) if key == "score" else rounded(value) for key, value in found.items()
        }
    return list(map(rounded, found)) if isinstance(found, list) else found


def test_each_line_is_what_zoo_run_writes(server, run):
    answer = translated(server, text=TEXT, n_best=2, align=True)
    expected = run(TEXT, "--n-best", 2, "--align")
    assert answer["lines"] == rounded(expected)
    assert answer["translation"] == "\n".join(line["translation"] for line in expected)
    assert (answer["model"], answer["from"], answer["to"]) == ("transformer", "en", "de")


def test_a_request_goes_to_the_first_model_that_knows_its_languages_or_to_the_one_it_names(server):
    assert translated(server, text="A dog.", to="German")["model"] == "transformer"
    assert translated(server, text="A dog.", to="fr")["model"] == "transformer-multilingual"
    assert translated(server, text="A dog.", to="de", model="transformer-multilingual")["model"].endswith("lingual")
    detected = translated(server, text="Un chien court sur la plage.", to="de", **{"from": "auto"})
    assert (detected["model"], detected["from"]) == ("transformer-multilingual", "fr")
    assert detected["detected"] == {"language": "fr", "name": "French", "confidence": 1}


def test_tags_and_terms_are_kept_and_warnings_are_given(server):
    answer = translated(server, text=["A <b>dog</b> runs.", "<b>A dog."], markup="xml", glossary={"dog": "Wauwau"})
    assert re.search("<b>Wauwau.*</b>", answer["lines"][0]["translation"])
    assert "markup" in [warning["kind"] for warning in answer["lines"][1]["warnings"]]


@pytest.mark.parametrize(
    ("asked", "status", "cause"),
    [
        ({"to": "ko"}, 400, "into Korean. On offer: English (en) into German (de)"),
        ({"model": "convs2s"}, 400, "not served"),
        ({"model": "transformer", "to": "fr"}, 400, "into French"),
        ({"model": "transformer-multilingual"}, 400, "Give 'to' one of"),
        ({"search": "bean"}, 400, "Did you mean 'beam'"),
        ({"search_options": {"size": 0}}, 400, "'size' must be at least 1"),
        ({"search_options": {"size": 1000}}, 400, "the most is 64"),
        ({"glossary": "terms.tsv"}, 422, "glossary"),
        ({"nbest": 2}, 422, "nbest"),
        ({"text": "\ud800"}, 400, "surrogate"),
        ({"text": "a" * 20_001}, 413, "20,000 characters"),
        ({"text": [""] * 2001}, 413, "2,000 texts"),
    ],
)
def test_a_bad_request_is_refused_by_its_cause_before_it_is_queued(server, asked, status, cause):
    with server.holding():
        answer = server.post("/api/translate", server.key, json={"text": "A dog."} | asked)
    assert (answer.status_code, server.batches()) == (status, [])
    assert cause in answer.json()["error"]


def test_the_offer_lists_models_languages_and_the_searches_defaults(server):
    offer = server.get("/api/models", server.key).json()
    assert offer["models"][0] == {"name": "transformer", "sources": ["en"], "targets": ["de"]}
    assert {"code": "fr", "name": "French", "rtl": False, "targets": ["cs", "de", "en"]} in offer["languages"]
    assert {each["name"]: each["default"] for each in offer["searches"][0]["options"]}["size"] == 2


def test_a_document_comes_back_as_python_translates_it_and_only_to_its_owner(server, tmp_path):
    (source := tmp_path / "안내.md").write_bytes(b"# A dog\r\n\r\nA **red** ball\r\nand `code`.\r\n")
    zoo.load("transformer", kernels="torch").translate_file(source, tmp_path / "out.md", "greedy")
    upload = {"files": {"file": (f"../{source.name}", source.read_bytes())}, "data": {"search": "greedy"}}
    path = "/api/documents/" + server.post("/api/documents", server.key, **upload).json()["id"]
    until(lambda: server.get(path, server.key).json()["status"] == "done")
    result = server.get(f"{path}/result", server.key)
    assert result.content == (tmp_path / "out.md").read_bytes()
    assert result.headers["Content-Disposition"] == "attachment; filename*=utf-8''%EC%95%88%EB%82%B4.de.md"
    for method, address in [("GET", path), ("GET", f"{path}/result"), ("DELETE", path)]:
        assert server.call(method, address, server.other_key).status_code == 404
    assert server.call("DELETE", path, server.key).status_code == 204
    assert server.get(f"{path}/result", server.key).status_code == 404


def test_the_docs_load_nothing_from_elsewhere(server):
    addresses = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", server.get("/docs").text)
    assert len(addresses) >= 3
    assert all(address.startswith("/") and server.get(address).ok for address in addresses)


def test_metrics_count_requests_by_route_and_never_by_what_a_caller_wrote(server):
    def counts():
        samples = (
            each for family in text_string_to_metric_families(server.get("/metrics").text) for each in family.samples
        )
        return {tuple(each.labels.values()): each.value for each in samples if each.name == "zoo_requests_total"}

    before = counts()
    for path in ("/health", "/v2/glossaries/x", "/x"):
        server.get(path, server.key)
    risen = {labels for labels, count in counts().items() if count == before.get(labels, 0) + 1}
    assert risen - {("/metrics", "200")} == {("/health", "200"), ("/v2/glossaries/{id}", "404"), ("other", "404")}


@pytest.mark.parametrize("examples", [5, pytest.param(100, marks=pytest.mark.peers)])
def test_answers_fit_the_schema_whatever_schemathesis_sends(server, examples):
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    schema.config.update(headers={"Authorization": f"Bearer {server.key}"})
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) >= 14
    quiet = {"deadline": None, "suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    for operation in operations:
        for mode in schemathesis.GenerationMode if operation.body else [schemathesis.GenerationMode.POSITIVE]:

            @settings(max_examples=examples, derandomize=True, database=None, **quiet)
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                # No schema can say which languages go together, so a request that fits it may yet be refused.
                case.call_and_validate(excluded_checks=[positive_data_acceptance])

            check()


@pytest.mark.parametrize(("text", "language"), [("A dog runs\n\non the beach.", "en"), ("Der Hund läuft.", "de")])
def test_a_text_in_the_target_language_comes_back_as_it_is(server, text, language):
    answer = translated(server, text=text, to=language, **{"from": "auto"})
    assert (answer["translation"], answer["from"], answer["to"], answer["model"]) == (text, language, language, None)
    assert [line["translation"] for line in answer["lines"]] == text.split("\n")


def test_the_refusal_of_a_language_that_no_model_reads_says_which_it_is(server):
    answer = server.post("/api/translate", server.key, json={"text": "Καλημέρα σας", "from": "auto", "to": "de"}).json()
    assert (answer["reason"], answer["detected"]["language"]) == ("language", "el")
    assert "in Greek" in answer["error"]
