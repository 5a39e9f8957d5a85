"""`zoo sync` as a command, and zoo.toml. What it does to files is tested in tests/zoo/sync."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from commands import refusal, succeed
from projects import Project
from zoo.cli import zoo


@pytest.fixture
def app(tmp_path, monkeypatch):
    project = Project(tmp_path, "en.json", "{lang}.json", to=["de", "fr"])
    project["en.json"], project.loaded = {"open": "Open the door", "hi": "Hello {name}"}, []
    project.script = lambda text: text.replace("e", "ä")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "zoo.loading.load_translator", lambda options: project.loaded.append(options) or project.translator
    )
    return project


def sync(*flags):
    return CliRunner().invoke(zoo, ["sync", *flags], catch_exceptions=False)


def test_a_check_and_a_dry_run_write_nothing_and_load_no_model(app):
    before, check, plan = app.files(), sync("--check"), sync("--dry-run")
    assert (check.exit_code, plan.exit_code, app.files(), app.loaded) == (1, 0, before, [])
    assert plan.stdout.splitlines()[0] == "translate de.json:open  Open the door"
    assert (sync().stderr, len(app.loaded), sync("--check").exit_code) == ("4 translated.\n", 1, 0)


def test_a_stale_text_is_a_warning_that_fails_a_check_and_a_strict_run(app):
    sync()
    app.edit("de.json", "Opän thä door", "Tür auf")
    app.edit("en.json", "door", "gate")
    result = succeed("sync")
    assert all(text in result.stderr for text in ("Open the door", "Open the gate", "Tür auf", "Opän thä gatä"))
    assert (sync("--check").exit_code, sync("--strict").exit_code) == (1, 1)
    assert "zoo sync --accept de.json:open" in result.stderr
    assert (sync("--accept", "de.json:open", "--strict").exit_code, sync("--check").exit_code) == (0, 0)


def test_wrong_placeholders_are_an_error(app):
    sync()
    app.edit("de.json", "{name}", "{Name}")
    result = sync()
    assert (result.exit_code, "de.json:hi does not fit its source: it lacks {name}" in result.stderr) == (1, True)


def test_with_nothing_to_do_it_imports_not_even_numpy_and_touches_no_file(app):
    sync()
    times = {path: path.stat().st_mtime_ns for path in (app.root, *app.root.iterdir())}
    program = "import sys, zoo.cli; zoo.cli.zoo(['sync'], standalone_mode=False); print({'numpy'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b"set()"
    assert {path: path.stat().st_mtime_ns for path in (app.root, *app.root.iterdir())} == times


def test_flags_serve_without_a_zoo_toml(app, tmp_path_factory, monkeypatch):
    app["zoo.toml"] = None
    succeed(
        "sync", "-i", "en.json", "-o", "out/{lang}.json", "--from", "en", "--to", "de,French", "--exclude-keys", "hi"
    )
    assert app.json("out/de.json") == app.json("out/fr.json") == {"open": "Opän thä door"}
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    succeed("sync", "-i", app.root / "en.json", "-o", app.root / "out/{lang}.json", "--from", "en", "--to", "de")
    assert (list(app.json("out/de.json")), app.read[-1].startswith("Hello")) == (["open", "hi"], True)


def test_the_options_of_zoo_run_stand_in_zoo_toml_and_a_flag_wins(app, monkeypatch):
    app["terms/de.csv"], app["sub/a.txt"] = "en,de\ndoor,Pforte\n", ""
    app.edit("zoo.toml", "retry = false", 'no-retry = true\nprecision = "int8"\nsearch = "beam"\n"search.size" = 2')
    app["zoo.toml"] += '\nglossary = "terms/{lang}.csv"\nprotect = ["Hello"]\nreview = "out/r.csv"\nmodel = "terms"\n'
    monkeypatch.chdir(app.root / "sub")
    succeed("sync", "--to", "de", "--precision", "float32")
    assert app.json("de.json") == {"open": "Opän thä Pforte", "hi": "Hello {name}"}
    assert (app.loaded[0].precision, app.loaded[0].models) == ("float32", (str(app.root / "terms"),))
    assert ("fr.json" in app.files(), ",source,translation," in app["out/r.csv"]) == (False, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("retry", "retri", "zoo.toml: There is no option `retri`. Did you mean 'retry'?"),
        ("retry = false", "max-length = 1", "zoo.toml: `max-length` must be at least 2"),
        ("retry = false", "model = 3", "`model` cannot be 3"),
        ("retry = false", "n-best = 2", "Leave out `n-best`"),
        ("retry = false", "search.sise = 2", "Did you mean 'size'?"),
        ("retry = false", "retry false", "It is not TOML"),
        ("[[files]]", "[files]", "Add a [[files]] table"),
        ('to = ["de", "fr"]', "", "Give `to`"),
        ('"fr"', '"xx"', "'xx' is none"),
        ("'{lang}.json'", "'de.json'", "Put {lang} in"),
        ("'{lang}.json'", "'{lang}.md'", "keeps its format"),
        ("'en.json'", "'*.json'", "There is no *.json"),
    ],
)
def test_a_mistake_in_zoo_toml_is_named(app, old, new, message):
    app.edit("zoo.toml", old, new)
    assert message in refusal("sync")


def test_strict_makes_the_warnings_of_zoo_run_fail(app, monkeypatch):
    monkeypatch.setattr("zoo.loading.load_any", lambda *_, **__: app.translator)
    app.script = lambda text: "Drei Hunde"
    flags = ["run", "--strict", "--no-retry", "--from", "en", "--to", "de"]
    assert succeed(*flags, "Three dogs").stdout == "Drei Hunde\n"
    failed = CliRunner().invoke(zoo, [*flags, "417 dogs"])
    assert (failed.exit_code, failed.stdout, "--strict" in failed.stderr) == (1, "Drei Hunde\n", True)
