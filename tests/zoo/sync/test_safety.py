"""Kills, races, merges and paths that lead out."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import zoo
from projects import Project
from zoo.sync import disk

FIXTURE = Path(__file__).parents[2] / "fixtures" / "lock-1"
WORDS = ["one", "two", "three", "four", "five", "six"]


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


@pytest.fixture
def site(tmp_path):
    project = Project(tmp_path / "site", "en", "{lang}")
    project["en/a.md"] = "".join(f"Page {word} is here.\n\n" for word in WORDS)
    project["en/b.json"] = {word: f"Text {word}" for word in WORDS}
    project.settle()
    return project


@pytest.mark.parametrize("written", [0, 1, 2])
@pytest.mark.parametrize("edited", [False, True])
def test_a_kill_before_the_lock_is_written_loses_nothing(site, monkeypatch, written, edited):
    site.edit("de/a.md", "PAGE TWO", "Seite zwei")
    site.edit("en/a.md", "Page two is here.\n\nPage three is here.\n\nPage four", "Page three is here.\n\nLeaf four")
    site.edit("en/b.json", "Text one", "Word one")
    with monkeypatch.context() as patch:
        writes = iter([disk.replace] * written + [kill])
        patch.setattr(disk, "replace", lambda *arguments: next(writes)(*arguments))
        patch.setattr("zoo.sync.lock.Lock.save", kill)
        with pytest.raises(Killed):
            site.sync()
    if edited:
        site.edit("de/a.md", "PAGE SIX", "Seite sechs")
    site.settle()
    assert (site.kept(), "zoo.lock.journal" in site.files()) == (["Seite zwei IS HERE."], False)
    site.edit("en/a.md", "Leaf", "Sheet")
    site.edit("en/b.json", "Word", "Line")
    assert not site.settle().of("stale")
    assert ("SHEET FOUR" in site["de/a.md"], "sechs" in site["de/a.md"]) == (True, edited)
    assert site.json("de/b.json")["one"] == "LINE ONE"


def test_a_long_document_resumes(site):
    site["en/long.txt"] = "".join(f"Line {a} {b} {c}.\n" for a in WORDS for b in WORDS for c in WORDS[:2])
    site.script = lambda text: kill() if "six six" in text else text.upper()
    with pytest.raises(Killed):
        site.sync()
    site["zoo.lock.journal"] += '{"translations": {"torn'
    site.script = str.upper
    site.settle()
    assert 0 < len(site.read) <= 40
    assert site["de/long.txt"] == site["en/long.txt"].upper()


def test_a_file_that_is_saved_during_a_run_is_left_alone(site):
    def translate(text):
        site.edit("de/a.md", "PAGE TWO", "Seite zwei")
        with pytest.raises(zoo.ZooError, match="Another `zoo sync` is running"):
            zoo.synchronize()
        return text.upper()

    site.edit("en/a.md", "Page one", "Leaf one")
    site.script = translate
    assert [finding.kind for finding in site.sync().findings] == ["unpaired"]
    site.script = str.upper
    site.settle()
    assert site["de/a.md"].startswith("LEAF ONE IS HERE.\n\nSeite zwei")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_locks_of_two_branches_merge(site):
    def git(*words):
        names = {f"GIT_{role}_{part}": "zoo" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        environment = os.environ | names | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.run(["git", *words], cwd=site.root, env=environment, capture_output=True, check=False)

    def commit(branch, *changes):
        git("checkout", "-B", branch, *["base"] * (branch != "base"))
        for name, old, new in changes:
            site.edit(name, old, new) if old else site.__setitem__(name, new)
        site.sync()
        git("add", ".")
        assert git("commit", "-m", branch).returncode == 0

    git("init")
    commit("base")
    commit("a", ("en/a.md", "Page one", "Leaf one"), ("en/b.json", "{", '{\n  "z": "First",'), ("de/a.md", "FIVE", "5"))
    commit("b", ("en/a.md", "Page two", "Leaf two"), ("en/b.json", '  "six', '  "y": "Last",\n  "six'))
    assert git("merge", "a").returncode == 0
    merged = site.files()
    assert (site.settle().up_to_date, site.files()) == (True, merged)

    commit("c", ("en/c.md", "", "Cats sleep.\n\nThey purr.\n"))
    commit("d", ("en/d.md", "", "Dogs bark.\n\nThey run.\n"))
    git("merge", "c")
    assert "<<<<<<<" in site["zoo.lock"]
    site["en/c.md"] = site["en/d.md"] = "Cats snore.\n"
    assert not site.settle().of("stale")
    assert (site["de/c.md"], site["de/d.md"], "<<<" in site["zoo.lock"]) == ("CATS SNORE.\n", "CATS SNORE.\n", False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("'{lang}'", "'../{lang}'"),
        ("'{lang}'", "'OUTSIDE/{lang}'"),
        ("'{lang}'", "'link/{lang}'"),
        ("'{lang}'", "'linked-{lang}'"),
        ("'{lang}'", "'.git/hooks/{lang}'"),
        ("'{lang}'", "'en'"),
        ("'en'", "'link'"),
        ('["de"]', '["../de"]'),
        ('["de"]', '["de/../../x"]'),
        ("[[files]]", "review = '../r.csv'\n[[files]]"),
        ("[[files]]", "save-pairs = 'link/p.tmx'\n[[files]]"),
        ("[[files]]", "[[files]]\ninput = 'en/a.md'\noutput = 'zoo.toml'\ninput-format = 'text'\n[[files]]"),
        ("[[files]]", "[[files]]\ninput = 'en/a.md'\noutput = 'de/a.md'\n[[files]]"),
    ],
)
def test_a_zoo_toml_cannot_write_outside_its_project_or_over_its_own_files(tmp_path, old, new):
    site, outside = Project(tmp_path / "site", "en", "{lang}"), tmp_path / "outside"
    site["en/a.md"] = site["../outside/a.md"] = "A dog.\n"
    (site.root / "link").symlink_to(outside)
    (site.root / "linked-de").mkdir()
    (site.root / "linked-de/a.md").symlink_to(outside / "a.md")
    site.edit("zoo.toml", old, new.replace("OUTSIDE", str(outside)))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(zoo.ZooError):
        site.sync()
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_neither_a_lock_nor_a_link_reaches_outside(site):
    site["../secret.md"] = "A secret.\n"
    (site.root / "en/c.md").symlink_to(site.root.parent / "secret.md")
    place = {"file": "../secret.md", "to": "de"}
    site["zoo.lock"] += "\n".join(json.dumps(place | row) for row in ({"input": "en/gone.md"}, {"source": "0"}))
    site.sync()
    assert (site["../secret.md"], "de/c.md" in site.files()) == ("A secret.\n", False)
    site["zoo.lock"] = None
    (site.root / "zoo.lock").symlink_to(site.root.parent / "secret.md")
    with pytest.raises(zoo.ZooError, match="is a link"):
        site.sync()


def test_a_language_that_is_dropped_keeps_its_files_and_its_records(site):
    before = site.files()
    site.edit("zoo.toml", "input = 'en'\noutput = '{lang}'", "input = 'en/b.json'\noutput = '{lang}/b.json'")
    site.settle()
    assert site.files() | {"zoo.toml": b""} == before | {"zoo.toml": b""}


@pytest.mark.parametrize(
    ("text", "mend"), [('{"version": 2}', "Upgrade"), ("[1", "Restore it"), ('{"file": 1}', "Restore")]
)
def test_a_lock_that_cannot_be_read_is_refused(site, text, mend):
    site["zoo.lock"] = text
    with pytest.raises(zoo.ZooError, match=mend):
        site.sync()


def test_a_lock_of_format_1_still_tells_whose_each_text_is(tmp_path):
    site = Project(tmp_path, "en", "{lang}")
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    assert [(one.kind, one.old_source) for one in site.settle().findings] == [("stale", "Open the door")]
    site["en/app.json"] = {"open": "Open the gate", "quit": "Leave now", "save": "Save it"}
    site["en/page.md"] = "# Cats\n\nThey run fast.\n"
    assert [stale.text for stale in site.settle().of("stale")] == ["Tür auf", "Sie rennen."]
    assert site.json("de/app.json") == {"open": "Tür auf", "quit": "LEAVE NOW", "save": "Sichern"}
    assert site["de/page.md"] == "# CATS\n\nSie rennen.\n"
