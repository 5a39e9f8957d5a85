"""Translating a folder: what is translated, copied and left out, and what is never lost."""

import logging
import os
import shutil
from pathlib import Path

import pytest

from zoo.documents.plan import plan
from zoo.errors import ZooError

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")


@pytest.fixture(autouse=True)
def _docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"docs/a.md": "dog", "docs/deep/b.md": "cat", "docs/logo.png": "picture"})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def shouted(source="docs", target="out", **options):
    plan(Path(source), Path(target), **options).carry_out(lambda document: document.data.upper())
    return contents(target)


WHOLE = {"a.md": "DOG", "deep/b.md": "CAT", "logo.png": "picture"}


@pytest.mark.parametrize("edited", ["deep/b.md", "logo.png"])
def test_one_edited_file_stops_a_rerun_before_anything_is_written(edited):
    shouted()
    write({f"out/{edited}": "mine", "docs/a.md": "bird", "docs/new.md": "fish"})
    with pytest.raises(ZooError, match=r"has been changed.*overwrite"):
        shouted()
    assert contents("out") == WHOLE | {edited: "mine"}
    assert shouted(overwrite=True) == WHOLE | {"a.md": "BIRD", "new.md": "FISH"}


def test_an_unrelated_file_above_the_input_stays():
    write({"a.md": "mine"})
    with pytest.raises(ZooError, match="overwrite"):
        shouted(target=".")
    assert Path("a.md").read_text() == "mine"


def test_no_output_lands_on_a_glossary_and_one_in_the_folder_is_not_translated():
    write({"docs/terms.txt": "en\tde", "out/terms.txt": "en\tfr"})
    with pytest.raises(ZooError, match="would overwrite the glossary"):
        shouted(overwrite=True, glossaries=[Path("out/terms.txt")])
    assert shouted(target="new", glossaries=[Path("docs/terms.txt")])["terms.txt"] == "en\tde"


def test_earlier_outputs_in_the_input_are_left_out_even_if_edited():
    shouted(target="docs/first")
    shouted("docs/a.md", "docs/a.de.md")
    write({"docs/first/a.md": "mine", "docs/first/added.md": "mine"})
    assert shouted(target="docs/second") == shouted() == WHOLE
    assert shouted("docs/first", "third") == WHOLE | {"a.md": "MINE", "added.md": "MINE"}


def test_in_a_fresh_clone_a_languages_folder_is_known_by_mirroring_the_input():
    shouted(target="docs/de")
    write({"docs/it/printers.md": "jam"})
    shutil.copytree("docs", "clone")
    assert shouted("clone", "clone/fr") == WHOLE | {"it/printers.md": "JAM"}


@posix
def test_permissions_carry_over():
    write({"docs/build.sh": "make"})
    modes = {"a.md": 0o600, "logo.png": 0o640, "build.sh": 0o755, "deep": 0o700, "deep/b.md": 0o644}
    for _ in range(2):
        for name, mode in modes.items():
            Path("docs", name).chmod(mode)
        shouted()
        assert {name: Path("out", name).stat().st_mode & 0o777 for name in modes} == modes
        modes |= {"deep/b.md": 0o600, "logo.png": 0o750}


@posix
def test_links_stay_links_and_point_to_the_translation_or_to_where_they_did():
    write({"private/key.md": "secret"})
    links = {"index.md": "a.md", "all": "deep", "key.md": "../private/key.md", "shared": "../private", "lost": "none"}
    for name, end in (links | {"whole.md": Path("docs/a.md").resolve(), "loop": "loop"}).items():
        Path("docs", name).symlink_to(end)
    for _ in range(2):
        shouted(target="site/de")
    assert {path.name: str(path.readlink()) for path in Path("site/de").iterdir() if path.is_symlink()} == links | {
        "key.md": "../../private/key.md",
        "shared": "../../private",
        "whole.md": "a.md",
        "loop": "loop",
    }
    Path("docs/shared").unlink()
    write({"docs/shared/key.md": "open"})
    with pytest.raises(ZooError, match="is a link"):
        shouted(target="site/de", overwrite=True)
    assert contents("private") == {"key.md": "secret"}


def test_files_for_programs_are_copied_and_the_summary_counts_by_ending(caplog):
    copied = {
        "requirements-dev.txt": "requests",
        "requirements/base.txt": "requests",
        "pins.txt": "# for the docs\nsphinx==7.1\nfuro>=2",
        "CMakeLists.txt": "project(dog)",
        "package.json": '{"description": "a dog"}',
        "tsconfig.base.json": "{ // not even JSON",
        "config.json": '{"mode": "production"}',
        "form.json": '{"$schema": "x", "title": "a dog"}',
        "node_modules/dog/README.md": "dog",
        "mkdocs.yml": "site_name: dog",
        "Makefile": "all:",
    }
    prose = {"notes.txt": "dog", "en/settings.json": '{"save": "save"}', "requirements.md": "a dog"}
    write({f"docs/{name}": text for name, text in (copied | prose).items()})
    caplog.set_level(logging.INFO, "zoo")
    assert shouted() == WHOLE | copied | {name: text.upper() for name, text in prose.items()}
    assert "Translated 5 files, and copied 12 untranslated: 4 .txt, 4 .json, " in caplog.text


@pytest.mark.parametrize("pattern", ["deep", "deep/", "./deep/*.md", "docs/deep", "b.*", "**/b.md"])
def test_an_excluded_file_is_left_out(pattern, caplog):
    assert shouted(exclude=[pattern, "*.png", "*.none"]) == {"a.md": "DOG"}
    assert caplog.text.count("matches nothing") == 1
