"""`zoo list`."""

import json

import pytest

from commands import refusal, succeed
from zoo import registry


def test_the_overview_fits_a_screen_names_every_plugin_and_opens_with_architectures_and_searches():
    overview = succeed("list").stdout
    assert len(overview.splitlines()) <= 50
    assert {plugin.name for plugin in registry.plugins()} <= set(overview.replace(",", " ").split())
    for section, kind in zip(overview.split("\n\n"), ["architecture", "search"], strict=False):
        rows = [line.split(maxsplit=1) for line in section.splitlines()[1:]]
        assert rows == [[plugin.name, plugin.spec.summary] for plugin in registry.of_kind(kind)]


def test_a_name_gives_the_options_of_each_plugin_that_has_it():
    assert "--search.size" in (beam := succeed("list", "Beam").stdout) and "sampling" not in beam
    assert all(words in succeed("list", "transformer").stdout for words in ("--model.heads", "English to German"))


@pytest.mark.parametrize("kind", registry.KINDS.values())
def test_a_kind_gives_its_members(kind):
    members = registry.of_kind(kind)
    heading = (page := succeed("list", kind).stdout).partition(" (")[0]
    assert all(plugin.spec.summary in page for plugin in members) and succeed("list", heading).stdout == page
    records = json.loads(succeed("list", kind, "--json").stdout)
    assert [record["name"] for record in records] == [plugin.name for plugin in members]


def test_a_slip_gets_a_suggestion():
    assert "Did you mean 'greedy'?" in refusal("list", "gredy")
