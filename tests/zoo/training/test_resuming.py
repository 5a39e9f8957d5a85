import os
import re
import shutil
import signal
from pathlib import Path

import pytest
import safetensors.torch
import torch

import tiny
from commands import started
from zoo import ZooError
from zoo.training import loop, settings

FINISHED = ["config.json", "log.jsonl", "model.safetensors", "tokenizer.model"]


def resumed_from(text):
    return int(re.findall(r"resuming from step (\d+)", text)[-1])


def test_a_run_resumes_from_whatever_a_kill_could_leave_on_disk(run, runs, monkeypatch, caplog):
    """The folder is copied just before each step that changes it, from its creation to the last removal."""
    arguments, copies, busy = {"steps": 5, "save_every": 2, "valid_every": 3}, [], []

    def copying(operation):
        def copy_first(*given, **keywords):
            if not busy and run.folder.exists():
                busy.append(True)
                copies.append(runs(f"killed-{len(copies)}"))
                shutil.copytree(run.folder, copies[-1].folder)
                busy.clear()
            return operation(*given, **keywords)

        return copy_first

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(Path, name, copying(getattr(Path, name)))
        run(**arguments)
    steps = []
    for copy in copies:
        copy(resume=True, **arguments)
        steps.append(resumed_from(caplog.text))
        assert (copy.bytes, copy.files, [row["step"] for row in copy.log]) == (run.bytes, FINISHED, [3, 5])
    assert steps == sorted(steps) and set(steps) == {0, 2, 4, 5}


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_real_kills_and_signals_change_no_byte(run, other, caplog):
    words = run.words("--steps", 150, "--valid-every", 10, "--save-every", 7, "--resume")
    reached = 0
    for number, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGKILL, -9), (signal.SIGINT, 130)):
        with started(*words) as child:
            child.wait_for("validation perplexity")
            child.send_signal(number)
            ended, said = child.wait(), child.said
        assert ended == status and "Traceback" not in said
        assert resumed_from(said) >= reached
        reached = int(re.search(r"saved at step (\d+)", said)[1]) if status > 0 else resumed_from(said)
    run(steps=150, valid_every=10, resume=True)
    assert resumed_from(caplog.text) == reached
    assert run.bytes == other(steps=150, valid_every=10).bytes
    assert [row["step"] for row in run.log if "valid_perplexity" in row] == list(range(10, 151, 10))


@pytest.mark.parametrize(
    "arguments",
    [
        {"steps": None, "epochs": 3, "accumulate": 3, "average": 0.9, "optimizer": "adamw"},
        {"steps": 14, "reverse_first": 0.7, "subword_split": 0.2, "objective": "consistency"},
        {"steps": 8, "pair": ["en-de", "de-en"], "store": "float16", "precision": "bfloat16"},
        {"steps": 8, "precision": "float16"},
        *({"model": name, "model_options": tiny.SIZES[name]} for name in tiny.SIZES if name != "transformer"),
    ],
    ids=lambda arguments: " ".join(arguments) if "model" not in arguments else arguments["model"],
)
def test_ctrl_c_saves_and_resuming_ends_as_the_unbroken_run(run, other, caplog, arguments):
    run.stopped_at(2, **arguments).stopped_at(5, resume=True, **arguments)(resume=True, **arguments)
    assert resumed_from(caplog.text) == 5
    assert run.bytes == other(**arguments).bytes


def test_the_best_weights_come_back_from_the_save(run, other):
    """At this rate the last validations are the worst. The folder's own copy of the best is then lost."""
    arguments = {"steps": 12, "valid_every": 1, "learning_rate": 3, "warmup": 1000, "optimizer": "adamw"}
    assert other(**arguments).record["step"] < 11
    run.stopped_at(11, **arguments)
    (run.folder / "model.safetensors").write_bytes(b"")
    assert run(resume=True, **arguments).bytes == other.bytes


def test_saves_come_by_the_clock_when_no_number_of_steps_is_given(run, monkeypatch):
    saved = []
    monkeypatch.setattr(loop.state, "save", lambda path, at, tensors: saved.append(at.step))
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    run()
    assert saved[0] == 1


def test_resuming_a_finished_run_changes_nothing(run, caplog):
    before = {name: (run.folder / name).read_bytes() for name in run().files}
    run(resume=True)
    assert {name: (run.folder / name).read_bytes() for name in run.files} == before
    assert resumed_from(caplog.text) == 6


@pytest.mark.parametrize("finished", [False, True])
def test_other_options_or_text_are_refused_by_name(run, tmp_path, finished):
    run.arguments |= {"data": tiny.corpus(tmp_path / "own"), "seed": 1}
    run() if finished else run.stopped_at(2)
    before = (run.folder / "config.json" if finished else run.state).read_bytes()
    for change, message in [
        ({"steps": 9}, "it had `steps=6`, and now has `steps=9`"),
        ({"seed": None}, "it had `seed=1`, and now has no `seed`"),
        ({"learning_rate": 0.5, "clip": 2}, r"`learning_rate=0.5`; it had `clip=1.0`, and now has `clip=2.0`"),
        ({"pair": "de-en"}, 'it had `pair="en-de"`, and now has `pair="de-en"`'),
        ({"model": "convs2s"}, 'it had `model="transformer"`, and now has `model="convs2s"`'),
        ({"model_options": tiny.SIZES["transformer"] | {"dropout": "0.2"}}, "dropout..=0.1`, and now"),
        ({"weight": [2]}, "it had no `weight`, and now has `weight=2.0`"),
        ({"data": tiny.corpus(tmp_path / "else", seed=1)}, "it had `data=.*own.`, and now has `data=.*else"),
        ({"valid": tiny.corpus(tmp_path / "valid", 10, seed=2)}, "it had no `valid`, and now has `valid="),
    ]:
        with pytest.raises(ZooError, match=message):
            run(resume=True, **change)
    tiny.corpus(tmp_path / "own", 201)
    with pytest.raises(ZooError, match=r"the text of `data=.*own.` has changed"):
        run(resume=True)
    assert (run.folder / "config.json" if finished else run.state).read_bytes() == before


def test_a_moved_corpus_a_new_default_and_another_spelling_are_no_difference(run, other, tmp_path, monkeypatch):
    other(seed=0)
    run.stopped_at(3, seed=0)
    monkeypatch.setitem(settings.PRESETS["tiny"], "learning_rate", 0.5)
    spelled = {name.replace("_", "-"): str(size) for name, size in tiny.SIZES["transformer"].items()}
    run(resume=True, data=tiny.corpus(tmp_path / "moved"), model_options=spelled, preset="tiny", save_every=1)
    assert run.bytes == other.bytes


def test_resuming_neither_learns_a_vocabulary_nor_tokenizes_the_corpus(run, monkeypatch):
    run.stopped_at(2)
    monkeypatch.delattr("zoo.text.tokenizers.tokenizer.Tokenizer.learn")
    monkeypatch.delattr("zoo.training.data.raw.RawText.chunks")
    assert run(resume=True).files == FINISHED


def test_a_torn_line_and_steps_after_the_save_leave_the_log(run):
    run.stopped_at(3, valid_every=1)
    with (run.folder / "log.jsonl").open("a") as file:
        file.write('{"step": 4}\n{"step": 5, "ep')
    assert [row["step"] for row in run(resume=True, valid_every=1).log] == [1, 2, 3, 4, 5, 6]


def test_a_damaged_or_newer_state_gets_a_message(run):
    run.stopped_at(2)
    content = run.state.read_bytes()
    run.state.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(ZooError, match=r"state.safetensors is damaged.*checksum"):
        run(resume=True)
    run.state.write_bytes(content[:-100])
    with pytest.raises(ZooError, match=r"state.safetensors is damaged.*delete it to resume from step 0"):
        run(resume=True)
    run.state.write_bytes(safetensors.torch.save({"step": torch.zeros(1)}, {"format": "2"}))
    with pytest.raises(ZooError, match=r"has format 2.*Upgrade"):
        run(resume=True)
