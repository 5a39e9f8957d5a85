"""`zoo augment`, and what `zoo train` makes of its output."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import tiny
from commands import ZOO, once, refusal, succeed
from corpus_preparing import prepare
from zoo.corpora import Pair
from zoo.jobs.runner import Work

# The tiny model translates English, so the text is English and the pair to train is de-en.
LINES = [english for english, _ in tiny.pairs(11, seed=5)]
LINES[3:3] = ["", '<s> "<BT>" \\ <tag0>']
FILLED = [line for line in LINES if line]
COPY = ["augment", "-i", "text.en", "--pair", "de-en", "--method", "copy", "-o", "out.jsonl"]
OUT, UNFINISHED = Path("out.jsonl"), Path("out.jsonl.unfinished")


@pytest.fixture(autouse=True)
def text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Work, "chunk_size", 4)
    Path("text.en").write_text("\n".join(LINES) + "\n", encoding="utf-8")


@pytest.fixture
def searching(untrained):
    return ["--model", untrained, "--search", "sampling", "--seed", 3, "--max-length", 6]


@pytest.fixture
def both(searching):
    return [*COPY, "--method", "both", *searching]


def records():
    return [json.loads(line) for line in OUT.read_bytes().splitlines()]


def data(*corpora, pairs=(("de", "en"),), **options):
    defaults = {"valid": [], "tokenizer": tiny.tokenizer(), "encoding": "utf-8", "columns": None, "seed": 0}
    pairs = [Pair(*pair) for pair in pairs]
    return prepare(data=corpora, pairs=pairs, cache=Path("c"), vocabulary_size=0, max_length=99, **defaults | options)


def rows(batches):
    return [row for batch in batches for row in zip(batch.source.tolist(), batch.target.tolist(), strict=True)]


@pytest.mark.parametrize("flags", ["--search greedy", "--search beam", "--search sampling", "--model second"])
def test_sources_are_what_zoo_run_writes_and_the_lines_themselves(both, searching, flags):
    tiny.model("rnn-attention").save(Path("second"))
    succeed(*both, *flags.split())
    translations = succeed("run", "-i", "text.en", *searching, *flags.split()).stdout.splitlines()
    expected = [
        (number, source, line)
        for number, (line, translation) in enumerate(zip(LINES, translations, strict=True), 1)
        for source in (translation, line)
        if line
    ]
    assert [(record["line"], record["source"], record["target"]) for record in records()] == expected
    assert sorted(path.name for path in Path().iterdir()) == ["out.jsonl", "second", "text.en"]


def test_a_run_that_was_cut_off_anywhere_ends_with_the_same_bytes(both):
    succeed(*both)
    whole = OUT.read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for size in (0, 20, ends[0], ends[5] - 1, ends[5], ends[6], ends[14] + 9, len(whole) - 1, len(whole)):
        OUT.unlink()
        UNFINISHED.write_bytes(whole[:size])
        said = succeed(*both, "--resume").stderr
        assert OUT.read_bytes() == whole
    assert f"resuming after line {len(LINES)}\n" in said
    assert "complete already" in succeed(*both, "--resume").stderr


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_pipe_is_written_as_it_arrives_keeps_other_runs_out_and_survives_a_signal(stop, monkeypatch):
    monkeypatch.setattr(Work, "chunk_size", 1024)
    lines = [f"line {number}\n" for number in range(1500)]
    with subprocess.Popen([*ZOO, *once([*COPY, "-i", "-"])], stdin=subprocess.PIPE, text=True) as first:
        first.stdin.writelines(lines)
        first.stdin.flush()
        while first.poll() is None and not (UNFINISHED.exists() and UNFINISHED.read_bytes().count(b"\n") == 1024):
            time.sleep(0.01)
        other = refusal(*COPY, "--resume")
        first.send_signal(getattr(signal, stop))
        first.wait()
    assert "Another run" in other
    assert stop == "SIGKILL" or not list(Path().glob("*.lock"))
    Path("text.en").write_text("".join(lines))
    assert "Add --resume" in refusal(*COPY)
    assert "resuming after line 1024\n" in succeed(*COPY, "--resume").stderr
    assert [record["target"] + "\n" for record in records()] == lines


@pytest.mark.parametrize("finished", [False, True])
def test_resuming_with_other_options_weights_or_text_is_refused_and_loses_nothing(both, untrained, finished):
    succeed(*both)
    kept = OUT if finished else OUT.rename(UNFINISHED)
    before = kept.read_bytes()
    tiny.model(seed=1).save(Path("moved"))
    Path("changed.en").write_text("\n".join([*LINES[:6], "new", *LINES[7:]]))
    Path("shorter.en").write_text("\n".join(LINES[:8]))
    for change, words in [
        (["--seed", 4], "it had --seed 3, and now has --seed 4"),
        (["--tag"], "it had no --tag, and now has --tag"),
        (["--method", "back-translation"], "it had --method both"),
        (["--search", "greedy"], "it had --search sampling"),
        (["--search.temperature", 0.5], "now has --search.temperature 0.5"),
        (["--model", "moved"], "other weights"),
        (["-i", "changed.en"], "changed, by line 7"),
        (["-i", "shorter.en"], "longer than 8 lines"),
    ]:
        assert words in refusal(*both, "--resume", *change)
        assert kept.read_bytes() == before
    replaced = ["moved" if word == untrained else word for word in both]
    assert "other weights" in refusal(*replaced, "--resume")
    shutil.copytree(untrained, "moved", dirs_exist_ok=True)
    succeed(*replaced, "--resume", "-i", Path("text.en").rename("moved.en"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--method", "both"], "needs a --model from 'en' to 'de'"),
        (["--search", "greedy"], "translates nothing"),
        (["-o", "text.en"], "ends in .jsonl"),
        (["-o", "none/out.jsonl"], "none is not a folder"),
        (["-i", "mine.jsonl", "-o", "mine.jsonl"], "would overwrite the input"),
        (["-o", "mine.jsonl", "--resume"], "--overwrite"),
        (["-i", "blank"], "no text"),
        (["-i", "latin"], "--encoding"),
        (["-i", "none"], "no file none"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(change, words):
    for name, content in {"mine.jsonl": b'{"en": "A dog."}\n', "blank": b"\n \n", "latin": b"caf\xe9\n"}.items():
        Path(name).write_bytes(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal(*COPY, *change)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_that_goes_the_wrong_way_is_refused(both):
    assert "needs a model from 'de' to 'en'" in refusal(*both, "--pair", "en-de")
    assert "does not translate into French" in refusal(*both, "--pair", "fr-en")


def test_a_table_gives_its_column_without_the_header():
    Path("text.csv").write_text('id;English\r\n1;"A dog; a cat."\r\n', encoding="utf-16")
    succeed(*COPY, "-i", "text.csv", "--encoding", "utf-16")
    assert [record["target"] for record in records()] == ["A dog; a cat."]


@pytest.mark.parametrize("pairs", [[("de", "en")], [("de", "en"), ("en", "de")]], ids=["bilingual", "both ways"])
@pytest.mark.parametrize("tag", [False, True])
def test_training_puts_the_start_id_before_tagged_sources_and_nowhere_else(tag, pairs):
    succeed(*COPY, *["--tag"] * tag)
    real = tiny.corpus(Path("real"), 20)
    prepared = data(real, "out.jsonl", valid=[real], pairs=pairs, copies=0, temperature=1)
    tokenizer, start = prepared.tokenizer, prepared.tokenizer.config.start
    opening = tokenizer.encode_source([""], "en")[0][:-1]
    found = [source for source, _ in rows(prepared.epoch(0, 1)) if start in source]
    assert sorted(found) == sorted([*opening, start, *ids] for ids in tokenizer.encode_target(FILLED) if tag)
    assert not any(start in side for row in rows(prepared.epoch(0, 1, reverse=True)) for side in row)


def test_tagged_and_untagged_pairs_are_other_data_to_a_resumed_run():
    succeed(*COPY)
    succeed(*COPY, "--tag", "-o", "tagged.jsonl")
    assert data("out.jsonl").fingerprint != data("tagged.jsonl").fingerprint


def test_synthetic_pairs_are_mixed_by_weight_and_never_held_out():
    Path("text.en").write_text("".join(f"line {number}\n" for number in range(200)))
    succeed(*COPY)
    prepared = data(tiny.corpus(Path("real"), 40), "out.jsonl", weights=[3, 0.5])
    [held] = prepared.valid_text.values()
    assert {(english, german) for german, english in held} < set(tiny.pairs(40))
    kinds = Counter(prepared.tokenizer.decode(target)[:4] == "line" for _, target in rows(prepared.epoch(0, 500)))
    assert kinds == {False: 3 * (40 - len(held)), True: 100}


def test_the_output_needs_none_of_the_flags_that_the_real_corpus_does():
    succeed(*COPY)
    Path("out.jsonl.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + OUT.read_bytes().replace(b"\n", b"\r\n\r\n")))
    Path("real.tsv").write_text("".join(f"{b}\t{a}\n" for a, b in [("b", "a"), *tiny.pairs(20)]), encoding="utf-16")
    prepared = data("real.tsv", "out.jsonl.gz", valid=["real.tsv"], encoding="utf-16", columns="a,b")
    assert prepared.pairs == 20 + len(FILLED)


def test_training_takes_the_pairs_only_in_their_own_direction_and_undamaged():
    succeed(*COPY, "--tag")
    train = ["train", *tiny.flags(), "--data", "out.jsonl", "--steps", 2]
    assert "synthetic pairs for de-en, not for en-de" in refusal(*train, "--pair", "en-de")
    assert "tagged as synthetic" in succeed(*train, "--pair", "de-en", "--data", tiny.corpus(Path("real"), 20)).stderr
    OUT.write_bytes(OUT.read_bytes()[:-9])
    assert f"Line {len(FILLED)} of out.jsonl" in refusal(*train, "--pair", "de-en", "--out", "new")
    OUT.write_bytes(OUT.read_bytes().replace(b'"source"', b'"lost"', 1))
    assert "Line 1 of out.jsonl" in refusal(*train, "--pair", "de-en", "--out", "new")
