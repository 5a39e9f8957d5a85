"""`--threads` and `--fast`."""

import pytest

import tiny
from commands import refusal, succeed
from zoo.engine import workers
from zoo_kernels.cpu import processor

LINES = [source for source, _ in tiny.pairs(5)]


def test_fast_changes_only_the_defaults_of_the_precision_the_margin_and_the_stopping_rule(untrained):
    def run(flags):
        return succeed(
            "run", "--model", untrained, "--device", "cpu", "--format", "jsonl", *flags.split(), *LINES
        ).stdout

    precision = "float32" if processor.instruction_set().dot == "portable" else "int8"
    assert run("--fast") == run(f"--precision {precision} --search.margin 1.5 --search.stop first-k")
    assert run("--fast --precision float32 --search.margin none --search.stop exact") == run("") != run("--fast")
    assert run("--fast --search greedy") == run(f"--precision {precision} --search greedy")


@pytest.mark.parametrize("command", ["run", "eval", "compare", "augment"])
def test_every_command_that_translates_takes_threads(command, untrained, tmp_path, monkeypatch):
    seen, count = set(), workers.count
    monkeypatch.setattr(workers, "count", lambda runtime: seen.add(runtime.threads) or count(runtime))
    data = tiny.corpus(tmp_path / "text", 3)
    rest = {
        "run": ["dog"],
        "eval": ["--data", data],
        "compare": ["--data", data, "--metric", "chrf", "-o", tmp_path / "page.html"],
        "augment": ["-i", f"{data}.en", "--pair", "de-en", "-o", tmp_path / "pairs.jsonl"],
    }[command]
    assert "--threads must be at least 1" in refusal(command, "--model", untrained, "--threads", 0, *rest)
    succeed(command, "--model", untrained, "--device", "cpu", "--threads", 3, *rest)
    assert seen == {3}
