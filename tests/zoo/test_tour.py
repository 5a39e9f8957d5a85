"""docs/tour.md, run from the page itself."""

import os
import re
import shlex
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from commands import session, succeed
from zoo.corpora import Pair, open_corpus

ROOT = Path(__file__).parents[2]
DURATIONS = {"--epochs", "--steps"}


def value(words, flag):
    return words[words.index(flag) + 1]


def shortened(name, rows):
    """The first pairs of the corpus or prefix that --data or --valid names, as a prefix. Other files stay whole."""
    if name.endswith(".jsonl"):
        return name
    pairs, prefix = list(islice(open_corpus(name).read(Pair("en", "de")), rows)), "short-" + re.sub(r"\W", "-", name)
    for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        Path(f"{prefix}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return prefix


@pytest.mark.skipif(os.name == "nt", reason="the page is written for a POSIX shell")
def test_the_tour_runs_and_prints_what_it_shows(multi30k, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    cut_short, compared = set(), 0
    for command, shown in session(ROOT / "docs" / "tour.md"):
        program, *words = shlex.split(command)
        if program != "zoo":
            subprocess.run(command, shell=True, check=True)
            continue
        if duration := DURATIONS.intersection(words):
            place = words.index(duration.pop())
            words[place : place + 2] = ["--steps", "1"]
            cut_short.add("./" + value(words, "--out"))
        if "--steps" in words or cut_short.intersection(words):  # A model of one step needs few lines.
            rows = 40 if words[0] == "train" else 6
            words = [
                shortened(word, rows) if flag in ("--data", "--valid") else word
                for flag, word in zip(["", *words], words, strict=False)
            ]
        if words[0] == "augment":
            text = Path(value(words, "-i"))
            text.write_bytes(b"".join(text.read_bytes().splitlines(keepends=True)[:20]))
        printed = succeed(*words).stdout.splitlines()
        if shown and cut_short.intersection(words):
            assert len(printed) == len(shown), command
        elif shown:
            assert printed == shown, command
            compared += 1
    assert compared >= 10 and len(cut_short) >= 3
    assert "plain" in Path("compare.html").read_text(encoding="utf-8")
