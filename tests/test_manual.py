"""What the manual, the model cards and the other READMEs point to exists, and their commands do what they show."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from commands import session, succeed
from zoo.cli import zoo

ROOT = Path(__file__).parents[1]
FOLDERS = ["benchmarks", "docs", "examples", "kernels", "plugins", "tests", "zoo"]
PAGES = sorted(
    page
    for page in [ROOT / "README.md", *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]
    if not any(part.startswith(".") or part == "tests" for part in page.relative_to(ROOT).parts)
)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def outside_code_blocks(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", outside_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link of a page, as a path and an anchor."""
    prose = re.sub(r"`[^`\n]*`", "", outside_code_blocks(page))
    for path, anchor in re.findall(r"]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


@every_page
def test_a_link_leads_to_a_file_and_a_heading_that_exist(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


@every_page
def test_a_source_path_that_a_page_names_exists(page):
    named = re.findall(rf"(?<![\w./-])(?:{'|'.join(FOLDERS)})/[\w./-]*", page.read_text(encoding="utf-8"))
    paths = [path.rstrip(".") for path in named if "NAME" not in path]
    assert not [path for path in paths if not (ROOT / path).exists() and not (page.parent / path).exists()]


def test_the_readme_links_to_every_page_of_the_manual():
    manual = {page.resolve() for page in (ROOT / "docs").glob("*.md")}
    assert manual and manual <= {path for path, _ in links(ROOT / "README.md")}


@every_page
def test_a_command_that_a_page_shows_has_those_flags(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    for name, rest in re.findall(r"(?m)(?:^|\$ |\| |`)zoo ([a-z]+)([^`|#\n]*)", text):
        known = {flag for each in zoo.commands[name].params for flag in (*each.opts, *each.secondary_opts)}
        # A flag with a dot is a plugin's option.
        assert set(re.findall(r" (--?[a-z-]+)(?= |$)", rest)) <= {*known, "--help"}, f"zoo {name}{rest}"


@pytest.mark.peers
@pytest.mark.parametrize("name", ["README.md", "docs/real-text.md"])
def test_the_examples_with_a_downloaded_model_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = list(session(ROOT / name))
    assert commands
    for command, shown in commands:
        program, *words = shlex.split(command, comments=True)
        if program == "zoo":
            result = succeed(*words)
            printed = result.stdout + result.stderr * any(line.startswith("Warning: ") for line in shown)
        else:
            printed = subprocess.check_output(command, shell=True, encoding="utf-8")
        assert printed.splitlines() == shown, command
