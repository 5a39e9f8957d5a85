"""Folders that format 1 wrote still open, translate the same, and resume."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import tiny
import zoo
from commands import succeed

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format-1"


def test_a_model_of_format_1_translates_as_it_did():
    sources = ["sleeps cat", "sings house blue dog", "small red old sleeps", "green small dog house"]
    expected = [" ".join(tiny.WORDS[word] for word in source.split()) for source in sources]
    assert zoo.load(FIXTURE / "model", device="cpu").translate(sources, search="greedy") == expected


def test_a_prompted_model_of_format_1_scores_as_it_did():
    ours = zoo.load(FIXTURE / "prompted", device="cpu")
    assert ours.perplexity(["red dog"], ["rot Hund"], from_="en", to="de") == pytest.approx(3845.32, rel=1e-3)


@pytest.mark.parametrize(("name", "step"), [("stopped", 580), ("model", 600)])
def test_a_run_of_format_1_resumes_to_the_model_that_it_made_then(run, tmp_path, monkeypatch, name, step):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURE / "words.tsv", tmp_path)
    shutil.copytree(FIXTURE / name, run.folder)
    then = json.loads((FIXTURE / "model" / "config.json").read_bytes())["training"]
    said = succeed(*shlex.split(then["command"])[1:], "--out", run.folder, "--resume").stderr
    assert f"resuming from step {step}" in said
    expected = safetensors.torch.load_file(FIXTURE / "model" / "model.safetensors")
    torch.testing.assert_close(run.weights, expected, atol=0, rtol=0)  # The best came before the stop.
    last = json.loads((FIXTURE / "model" / "log.jsonl").read_bytes().splitlines()[-1])
    assert (run.log[-1]["step"], run.log[-1]["valid_perplexity"]) == pytest.approx(
        (600, last["valid_perplexity"]), 1e-3
    )
