"""What was written against the last release keeps working, and what any release stored still opens."""

import csv
import gzip
import json
import runpy
import shlex
import shutil
import sys
from itertools import takewhile
from pathlib import Path

import pytest

import tiny
from commands import refusal, succeed
from distributions import visible
from servers import serving
from surface import surface

FIXTURES = Path(__file__).parent / "fixtures"
RELEASE, STORED, MODEL = FIXTURES / "release-3a16e81", FIXTURES / "stored-3a16e81", FIXTURES / "format-1" / "model"
JOBS = json.loads((STORED / "commands.json").read_bytes())

REMOVED = {"export_lm", "--consistency", "Checkpoint.weights"}
"""Public names, flags and options that went on purpose. CHANGELOG.md must name each."""


@pytest.fixture(scope="module")
def then():
    return json.loads((RELEASE / "surface.json").read_bytes())


@pytest.fixture(scope="module")
def now():
    return surface()


def unannounced(lost):
    changelog = (FIXTURES.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    return sorted(name for name in lost if name not in REMOVED or name not in changelog)


def accepts(new, old):
    """Whether every call that fits the parameters `old` fits `new`, both as `surface.parameters` spells them."""
    new, old = new.split(), old.split()
    first, before = ([word.rstrip("=") for word in takewhile(lambda word: word[0] != "*", each)] for each in (new, old))
    passed_on = any(word.startswith("**") for word in new)
    stars = [{word.count("*") for word in each if word != "*"} - {0} for each in (new, old)]
    return (
        first[: len(before)] == before
        and stars[0] >= stars[1]
        and all(word in old for word in new if word[0] != "*" and word[-1] != "=")
        and all(passed_on or word in new or f"{word}=" in new for word in old if word[0] != "*")
    )


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("a b= * c=", True),
        ("a= b= d= c= * e=", True),
        ("a b= **rest", True),
        ("a b=", False),
        ("a b * c=", False),
        ("a * b= c=", False),
        ("a d= b= * c=", False),
        ("a b= * c= d", False),
    ],
)
def test_a_parameter_that_is_lost_moved_or_newly_required_is_noticed(new, fits):
    assert accepts(new, "a b= * c=") == fits


def test_every_public_name_is_there_and_takes_the_same_calls(then, now):
    assert not unannounced(name.partition(":")[2] for name in then["names"].keys() - now["names"].keys())
    called = {name: (now["names"].get(name, old), old) for name, old in then["names"].items() if old is not None}
    assert not {name: (new, old) for name, (new, old) in called.items() if new is None or not accepts(new, old)}


def test_no_contract_asks_for_a_new_method(then, now):
    assert not {name: new for name, old in then["abstract"].items() if (new := {*now["abstract"][name]} - {*old})}


@pytest.mark.parametrize("part", ["flags", "plugins"])
def test_every_command_and_built_in_plugin_is_there_with_its_options(then, now, part):
    assert not {name: lost for name, old in then[part].items() if (lost := unannounced({*old} - {*now[part][name]}))}


def test_a_program_runs_with_the_example_plugin_of_its_time(tmp_path, monkeypatch):
    def example():
        return [name for name in sys.modules if name.partition(".")[0] == "zoo_example"]

    for name in example():  # Today's example has the same name.
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.chdir(tmp_path)
    tiny.corpus(tmp_path / "words")
    try:
        with visible(RELEASE):
            runpy.run_path(str(RELEASE / "program.py"), {"command": lambda line: succeed(*line.split()).stdout})
        assert Path(sys.modules["zoo_example.mbr"].__file__).is_relative_to(RELEASE)
    finally:
        for name in example():
            del sys.modules[name]


def unpack(stored, folder):
    folder.mkdir(exist_ok=True)
    for path in stored.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (folder / path.name.removesuffix(".gz")).write_bytes(content)
    return folder


def holds(new, old):
    """Whether a record has all that an older one had, up to rounding. It may have gained fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items() if key != "options")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old, abs=1e-3) if isinstance(old, float) else old)


@pytest.fixture
def finished(tmp_path, monkeypatch):
    """What unbroken jobs wrote. The current folder holds the same jobs, unfinished."""
    monkeypatch.chdir(unpack(STORED / "jobs", tmp_path / "jobs"))
    shutil.copytree(MODEL, "model")
    return unpack(STORED / "finished", tmp_path / "finished")


@pytest.mark.parametrize("output", JOBS)
def test_an_unfinished_job_resumes_to_what_an_unbroken_one_wrote(finished, output):
    said = succeed(*shlex.split(JOBS[output]), "--resume").stderr
    assert f"resuming after line {2048 if JOBS[output].startswith('run') else 1024}" in said
    new, old = (path.read_text(encoding="utf-8").splitlines() for path in (Path(output), finished / output))
    assert holds(*(list(map(json.loads, lines)) if output.endswith(".jsonl") else lines for lines in (new, old)))
    assert not Path(f"{output}.unfinished").exists()
    if "--review" in JOBS[output]:
        tables = (path.read_text(encoding="utf-8-sig") for path in (Path("check.csv"), finished / "check.csv"))
        assert holds(*(list(csv.DictReader(table.splitlines())) for table in tables))


@pytest.mark.parametrize("change", ["--seed 4", "--search.size 4", "--split", "--protect Q", "--markup html"])
@pytest.mark.usefixtures("finished")
def test_an_unfinished_job_still_knows_its_options(change):
    said = refusal(*shlex.split(f"{JOBS['flags.jsonl']} {change} --resume"))
    assert "Cannot resume" in said and change.split()[0].removeprefix("--") in said


def test_a_servers_state_keeps_its_glossary_files_and_usage(tmp_path):
    served, state = json.loads((STORED / "served.json").read_bytes()), unpack(STORED / "state", tmp_path / "state")
    glossary, document = served["glossary"]["glossary_id"], f"/v2/document/{served['document']['document_id']}"
    with serving("--model", MODEL, "--state", state, ZOO_API_KEYS="first-key,second-key") as server:

        def ask(method, path, key="first-key", **form):
            return server.call(method, path, headers={"Authorization": f"DeepL-Auth-Key {key}"}, data=form)

        assert ask("GET", "/v2/usage").json()["character_count"] == served["usage"]["character_count"] > 0
        assert holds(ask("GET", "/v2/glossaries").json()["glossaries"], [served["glossary"]])
        assert ask("GET", f"/v2/glossaries/{glossary}/entries").content.decode().split() == [
            *("cat", "Mieze", "dog", "Köter")
        ]
        answer = ask(
            "POST", "/v2/translate", text="sleeps cat", source_lang="EN", target_lang="DE", glossary_id=glossary
        )
        assert answer.json()["translations"][0]["text"] == "schläft Mieze"
        assert holds(ask("POST", document, **served["document"]).json(), served["status"])
        assert ask("POST", document, "second-key", **served["document"]).status_code == 404
        assert ask("GET", "/v2/glossaries", "second-key").json()["glossaries"] == []
        translated = ask("POST", f"{document}/result", **served["document"]).content.decode()
        assert translated == "# schläft Katze\n\ngrün klein Hund Haus\n"
        assert server.get(served["download"]).content.decode() == "schläft Katze\n"
        correction = {"from": "en", "to": "de", "source": "sleeps cat", "target": "Mieze pennt"}
        assert server.post("/api/memory", "first-key", json=correction).status_code == 201
        assert ask("POST", "/v2/translate", text="sleeps cat", source_lang="EN", target_lang="DE").text.count("pennt")


def test_a_servers_state_keeps_each_keys_corrections(tmp_path):
    state = unpack(FIXTURES / "state-2", tmp_path / "state")
    with serving("--model", MODEL, "--kernels", "torch", "--state", state) as server:
        answers = [
            server.post("/api/translate", key, json={"text": "sleeps cat"}) for key in ("first-key", "second-key", None)
        ]
        assert [answer.json()["translation"] for answer in answers] == ["Mieze pennt", "Kater döst", "schläft Katze"]
        entries = server.get("/api/memory", "first-key").json()["entries"]
        assert [(entry["from"], entry["source"]) for entry in entries] == [("ko", "고양이"), ("en", "sleeps cat")]
