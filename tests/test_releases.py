"""A program or a plugin that was written against a release keeps working."""

import json
import runpy
import sys
from itertools import takewhile
from pathlib import Path

import pytest

import tiny
from commands import succeed
from distributions import visible
from surface import surface

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("release-*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def then(release):
    return json.loads((release / "surface.json").read_bytes())


@pytest.fixture(scope="module")
def now():
    return surface()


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
    assert not then["names"].keys() - now["names"].keys()
    called = {name: (now["names"][name], old) for name, old in then["names"].items() if old is not None}
    assert not {name: (new, old) for name, (new, old) in called.items() if new is None or not accepts(new, old)}


def test_no_contract_asks_for_a_new_method(then, now):
    assert not [(name, each) for name, old in then["abstract"].items() for each in {*now["abstract"][name]} - {*old}]


@pytest.mark.parametrize("part", ["flags", "plugins"])
def test_every_command_and_built_in_plugin_is_there_with_its_options(then, now, part):
    assert not [(name, each) for name, old in then[part].items() for each in {*old} - {*now[part][name]}]


def test_a_program_runs_with_the_example_plugin_of_its_time(release, tmp_path, monkeypatch):
    def example():
        return [name for name in sys.modules if name.partition(".")[0] == "zoo_example"]

    for name in example():  # Today's example has the same name.
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.chdir(tmp_path)
    tiny.corpus(tmp_path / "words")
    try:
        with visible(release):
            runpy.run_path(str(release / "program.py"), {"command": lambda line: succeed(*line.split()).stdout})
        assert Path(sys.modules["zoo_example.mbr"].__file__).is_relative_to(release)
    finally:
        for name in example():
            del sys.modules[name]
