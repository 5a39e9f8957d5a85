"""Finding plugins. Faulty distributions are really installed, all at once, and none harms another."""

import json
import subprocess
import sys

import pytest

from commands import process, refusal, succeed
from distributions import install, visible
from zoo import ZooError, registry

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "{name}"
version = "1"
[project.entry-points.zoo]
plugins = "{module}"
[tool.hatch.build.targets.wheel]
include = ["{module}.py"]
"""

PRELUDE = """
from dataclasses import dataclass
from zoo.plugin import Spec, hook

def search(name, implementation="zoo_plugins.searches.greedy:GreedySearch", summary="A trial.", **rest):
    return Spec(name=name, summary=summary, implementation=implementation, **rest)

@dataclass
class Listed:
    sizes: list = None
"""


def searches(*specs, hook="zoo_searches"):
    return f"@hook\ndef {hook}():\n" + "".join(f"    yield {spec}\n" for spec in specs)


DISTRIBUTIONS = {
    "Sound_One": "print('Hello from a plugin')\n" + searches("search('sound')", "search('twin')", "search('beam')"),
    "sound-two": searches("search('twin')", "search('lazy', 'nowhere:Search')", "search('shared')"),
    "raises": "raise RuntimeError('no licence\\nserver')",
    "exits": "raise SystemExit(3)",
    "future": searches("search('later', api=2)", "search('shared', api=2)"),
    "misspelled": searches("search('unseen')", hook="zoo_serches"),
    "hookless": "",
    "sloppy": searches(
        "search('listy', options=Listed)", "search('again')", "search('Again')", "search('fine')", "search(None)"
    )
    + searches("'bleu'", hook="zoo_metrics")
    + searches("search('classy', Listed)", hook="zoo_architectures"),
}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("distributions")
    for name, code in DISTRIBUTIONS.items():
        module = f"trial_{name.lower().replace('-', '_')}"
        (root / name).mkdir()
        (root / name / "pyproject.toml").write_text(PYPROJECT.format(name=name, module=module))
        (root / name / f"{module}.py").write_text(PRELUDE + code)
    return install(root / "site", *(root / name for name in DISTRIBUTIONS))


@pytest.fixture
def installed(site):
    with visible(site):
        yield


def listed():
    return json.loads(succeed("list", "--json").stdout)


def test_the_list_has_the_promised_keys_and_every_built_in():
    records = listed()
    assert {tuple(record) for record in records} == {("kind", "name", "distribution", "summary", "options", "error")}
    named = {(record["kind"], record["name"]): record for record in records if record["distribution"] == "nmt-zoo"}
    for name in ("transformer", "rnn-attention", "additive-attention", "convs2s"):
        assert {("architecture", name), ("pretrained", name)} <= named.keys()
    assert {("search", "greedy"), ("search", "sampling"), ("metric", "bleu"), ("metric", "chrf")} <= named.keys()
    stop = next(option for option in named["search", "beam"]["options"] if option["name"] == "stop")
    assert stop.pop("help")
    assert stop == {"name": "stop", "type": "str", "default": "exact", "choices": ["exact", "first-k"]}


def test_the_list_and_the_help_import_no_torch():
    script = (
        "import sys; from zoo.cli import zoo\n"
        "for words in (['list'], ['list', '--json'], ['--help'], *([name, '--help'] for name in zoo.commands)):\n"
        "    zoo(words, standalone_mode=False)\n"
        "print(sorted({'torch', 'triton', 'numpy'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-X", "utf8", "-c", script], capture_output=True, check=True).stdout
    assert b"--search.size" in printed
    assert printed.splitlines()[-1] == b"[]"


@pytest.mark.parametrize(
    ("kind", "name", "hint"),
    [
        ("search", "baem", "Did you mean 'beam'?"),
        ("architecture", "Transfomer", "Did you mean 'transformer'?"),
        ("architecture", "rnn_attention", "Did you mean 'rnn-attention'?"),
        ("search", "xyz", "Choose from: beam, greedy"),
    ],
)
def test_an_unknown_name_gets_the_nearest(kind, name, hint):
    with pytest.raises(ZooError) as caught:
        registry.find(kind, name)
    assert str(caught.value).startswith(f"There is no {kind} '{name}'. {hint}")


@pytest.mark.parametrize("name", ["Beam", "nmt-zoo:beam", "NMT_zoo:beam"])
def test_a_name_can_be_spelled_in_any_case_and_with_its_distribution(name):
    assert registry.find("search", name).full_name == "nmt-zoo:beam"


def test_faulty_distributions_change_no_built_in(site):
    before = listed()
    with visible(site):
        assert [record for record in listed() if record in before] == before


@pytest.mark.parametrize(
    ("distribution", "error"),
    [
        ("raises", "RuntimeError: no licence server"),
        ("exits", "SystemExit: 3"),
        ("future", "written for plugin API 2, and this nmt-zoo has API 1"),
        ("misspelled", "unknown hook 'zoo_serches'"),
        ("hookless", "no function that is marked with zoo.plugin.hook"),
        ("sloppy", "option 'sizes' needs a default and the type"),
        ("sloppy", "announces this name more than once"),
        ("sloppy", "a name is made of letters"),
        ("sloppy", "must yield zoo.plugin.Spec, not str"),
        ("sloppy", "must be strings, as in 'module:Class'"),
    ],
)
def test_a_faulty_plugin_is_listed_with_its_error(distribution, error, installed):
    assert any(error in (record["error"] or "") for record in listed() if record["distribution"] == distribution)
    assert error in " ".join(succeed("list").stdout.split())


@pytest.mark.parametrize("search", ["beam", "sound", "fine", "shared", "sound-one:twin", "Sound.Two:twin"])
def test_sound_plugins_translate_beside_the_faulty_ones(search, untrained, installed):
    assert succeed("run", "--model", untrained, "--search", search, "--max-length", "3", "red dog").stdout.strip()


def test_a_later_version_accepts_plugins_of_every_earlier_api(installed, monkeypatch):
    monkeypatch.setattr(registry, "API_VERSION", 3)
    assert [registry.find("search", name).spec.api for name in ("sound", "later")] == [1, 2]


def test_help_works_beside_the_faulty_ones(installed):
    page = succeed("run", "--help").stdout
    assert "--search sound-one:twin" in page
    assert "--search later" not in page


def test_a_built_in_keeps_its_name(installed):
    assert registry.find("search", "beam").distribution == "nmt-zoo"
    assert registry.find("search", "sound-one:beam").load().__name__ == "GreedySearch"
    assert "sound-one:beam (from sound-one)" in succeed("list").stdout


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("twin", "More than one search is named 'twin'. Say sound-one:twin or sound-two:twin."),
        ("later", "'future:later' cannot be used: it is written for plugin API 2"),
        ("lazy", "'sound-two:lazy' is broken: ModuleNotFoundError: No module named 'nowhere'"),
        ("unseen", "Plugins from exits, hookless, misspelled, raises, sloppy failed to load: see `zoo list`."),
    ],
)
def test_using_a_faulty_plugin_names_the_fault(search, message, untrained, installed):
    assert message in refusal("run", "--model", untrained, "--search", search, "red dog")


def test_what_a_plugin_prints_stays_out_of_the_result(installed):
    result = process("list", "--json")
    assert b"Hello from a plugin" in result.stderr
    assert "sound" in {record["name"] for record in json.loads(result.stdout)}
