"""The example package, really installed, works with everything built in."""

import json
from pathlib import Path

import pytest

import tiny
from commands import refusal, succeed
from distributions import install, run_tests, visible

EXAMPLE = Path(__file__).parents[2] / "examples" / "nmt-zoo-example"
SOURCES, TARGETS = zip(*tiny.pairs(30, seed=1), strict=True)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return install(tmp_path_factory.mktemp("site"), EXAMPLE)


@pytest.fixture
def installed(site):
    with visible(site):
        yield


@pytest.fixture(scope="session")
def its_model(site, word_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("average")
    sizes = "--model average-attention --model.layers 1 --model.width 32 --model.heads 2 --model.dropout 0"
    schedule = "--steps 200 --warmup 10 --batch-tokens 300 --learning-rate 0.02 --precision float32"
    with visible(site):
        succeed("train", *sizes.split(), *schedule.split(), "--data", word_corpus, "--pair", "en-de", "--out", folder)
    return folder


def share_right(*flags):
    lines = succeed("run", *flags, *SOURCES).stdout.splitlines()
    return sum(line == target for line, target in zip(lines, TARGETS, strict=True)) / len(TARGETS)


def test_zoo_list_shows_its_plugins_and_their_options(installed):
    records = json.loads(succeed("list", "--json").stdout)
    its = {(each["kind"], each["name"], each["error"]) for each in records if each["distribution"] == EXAMPLE.name}
    assert its == {("architecture", "average-attention", None), ("search", "mbr", None)}
    assert "mbr (from nmt-zoo-example)" in succeed("list").stdout
    assert "--search.samples N" in succeed("run", "--help").stdout


def test_its_own_tests_pass(installed):
    assert " passed" in run_tests(EXAMPLE)


@pytest.mark.parametrize("search", ["greedy", "beam", "sampling --search.temperature 0.3", "mbr"])
def test_its_architecture_learns_and_works_with_every_search(search, its_model, installed):
    assert share_right("--model", its_model, "--search", *search.split()) >= 0.5


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_its_search_works_with_every_built_in_architecture(architecture, learned, installed):
    assert share_right("--model", learned(architecture), "--search", "mbr", "--search.samples", "8") >= 0.5


def test_without_it_its_model_names_the_distribution_to_install(its_model):
    message = refusal("run", "--model", its_model, "red dog")
    assert "'average-attention'" in message
    assert "pip install nmt-zoo-example" in message
