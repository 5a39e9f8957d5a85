import errno
import math
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import torch

import tiny
from commands import refusal
from zoo import ZooError
from zoo.training.learner import Learner
from zoo.training.objective import BatchLoss

CALM = {"model_options": tiny.SIZES["transformer"] | {"dropout": 0}}


def spoil(monkeypatch, change):
    """Pass each loss through `change(objective, batch, loss)`."""
    forward = BatchLoss.forward

    def spoiled(objective, batch):
        loss, nll = forward(objective, batch)
        return change(objective, batch, loss), nll

    monkeypatch.setattr(BatchLoss, "forward", spoiled)


@pytest.mark.parametrize("resume", [False, True])
def test_out_never_overwrites_a_model_or_any_other_file(run, other, runs, resume):
    tiny.model().save(run.folder)
    other.folder.mkdir()
    (other.folder / "log.jsonl").write_text("mine")
    (file := runs("file")).folder.write_text("mine")
    before = run.bytes
    for each in (run, other, file):
        with pytest.raises(ZooError, match="never overwrites"):
            each(resume=resume)
    assert run.bytes == before and "unfinished-run" not in run.files
    assert other.files == ["log.jsonl"] and file.folder.read_text() == "mine"


def test_a_run_is_not_started_again_over_itself(run):
    before = run.stopped_at(2).state.read_bytes()
    with pytest.raises(ZooError, match=r"unfinished run. Add `resume=True`"):
        run()
    assert run.state.read_bytes() == before
    before = run(resume=True).bytes
    with pytest.raises(ZooError, match="never overwrites"):
        run(seed=1)
    assert run.bytes == before


@pytest.mark.parametrize("resume", [False, True])
def test_two_runs_cannot_share_a_folder(run, other, monkeypatch, resume):
    update, refused = Learner.update, []

    def with_a_rival(learner, batches, at, rate):
        with pytest.raises(ZooError, match="Another run is training in") as error:
            run(resume=resume)
        refused.append(error)
        return update(learner, batches, at, rate)

    other()
    monkeypatch.setattr(Learner, "update", with_a_rival)
    assert run().bytes == other.bytes and len(refused) == 6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model transfomer", "Did you mean 'transformer'"),
        ("--model.layer 2", "Did you mean 'layers'"),
        ("--model.heads 3", "cannot be split into 3 heads"),
        ("--step 3", "--steps"),
        ("--steps 0", "--steps must be at least 1"),
        ("--steps 3 --minutes 1", "only one of --steps, --epochs and --minutes"),
        ("--reverse-first 0.5", "give one of --steps, --epochs and --minutes"),
        ("--preset small", "--preset cannot be 'small'"),
        ("--init somewhere", "either --model"),
        ("--vocab nowhere", "no model or folder 'nowhere'"),
        ("--vocab nowhere --vocab-size 400", "leave out --vocab-size"),
        ("--data missing", "no corpus missing"),
        ("--data ~draft.csv", "no file ~draft.csv"),
        ("--data uneven", "3 lines.* 2"),
        ("--data latin", "ine 2.*latin.de.*--encoding"),
        ("--pair english", "not a language pair"),
        ("--weight 1 --weight 2", "one weight for each --data"),
        ("--device cuda:99", "no device 'cuda:99'"),
        ("--precision int8", "not training"),
        ("--out latin.de/model", "Cannot write to"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(runs, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    files = {"uneven.en": b"a\nb\nc\n", "uneven.de": b"a\nb\n", "latin.en": b"a\nb\n", "latin.de": b"a\ngr\xfcn\n"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert re.search(message, refusal(*runs("new/model").words(*shlex.split(flags))))
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files)


def test_a_missing_tensorboard_gives_its_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(ZooError, match=r"pip install 'nmt-zoo\[tensorboard\]'"):
        run(tensorboard=True)


@pytest.mark.parametrize("valid_every", [3, 100], ids=["writing the model", "writing the state"])
def test_a_full_disk_leaves_the_last_good_state(run, other, monkeypatch, caplog, valid_every):
    sync = os.fsync

    def full_after_one_save(descriptor):
        if run.state.exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with (
        monkeypatch.context() as patch,
        pytest.raises(ZooError, match=r"No space left.*`resume=True` goes on from step 2"),
    ):
        patch.setattr(os, "fsync", full_after_one_save)
        run(save_every=2, valid_every=valid_every)
    assert not list(run.folder.glob("**/*.partial"))
    assert run(resume=True, valid_every=valid_every).bytes == other(valid_every=valid_every).bytes
    assert "resuming from step 2" in caplog.text


@pytest.mark.parametrize("part", ["loss", "gradient"])
def test_an_update_that_is_not_finite_is_skipped(run, monkeypatch, caplog, part):
    calls = []

    def second_is_bad(objective, batch, loss):
        calls.append(objective.training)
        bad = objective.training and sum(calls) == 2
        if bad and part == "gradient":
            loss.register_hook(lambda gradient: gradient * math.inf)
        return loss + math.nan if bad and part == "loss" else loss

    spoil(monkeypatch, second_is_bad)
    first, second, third = (row["valid_perplexity"] for row in run(steps=3, valid_every=1).log)
    assert all(tensor.isfinite().all() for tensor in run.weights.values())
    assert "Step 2: the loss or its gradient is not finite" in caplog.text
    assert first == second > third


def test_a_loss_that_stays_infinite_stops_the_run_with_advice(run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZooError, match=r"not finite 30 times.*lower `learning_rate`"):
        spoil(patch, lambda objective, batch, loss: loss * math.inf)
        run(steps=100)
    assert run(learning_rate=0.001).record["step"] == 6


def test_a_model_that_diverged_is_never_saved(run):
    with pytest.raises(ZooError, match="never finite"):
        run(learning_rate=1e30)
    assert not run.folder.exists()


@pytest.mark.parametrize("when", ["forward", "backward"])
def test_running_out_of_memory_splits_the_batch_and_changes_no_update(run, other, monkeypatch, caplog, when):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    def small_memory(objective, batch, loss):
        if len(batch) > 12 and objective.training and when == "backward":  # By then, some gradients are written.
            hook = next(objective.parameters()).register_hook(lambda _: (hook.remove(), exhaust()))
        elif len(batch) > 12:
            exhaust()
        return loss

    other(**CALM)
    spoil(monkeypatch, small_memory)
    torch.testing.assert_close(run(**CALM).matrices, other.matrices, atol=1e-5, rtol=0)
    assert "each batch now goes in 4 pieces" in caplog.text


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_sentence_that_does_not_fit_in_memory_gets_advice(run, monkeypatch, device):
    def no_memory(objective, batch):
        if device == "cpu":
            torch.empty(1 << 60, dtype=torch.uint8)
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(BatchLoss, "forward", no_memory)
    with pytest.raises(ZooError, match=r"Even one sentence.*`max_length`"):
        run()


@pytest.fixture
def windows(monkeypatch):
    """As on Windows, a file that this process has open or mapped can be neither removed nor replaced."""
    if sys.platform != "linux":
        return

    def guarded(operation):
        def guard(*paths, **keywords):
            held = Path("/proc/self/maps").read_text(errors="replace").splitlines()
            held += [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
            if any(line.endswith(str(path)) and Path(path).suffix != ".lock" for line in held for path in paths):
                raise PermissionError(errno.EACCES, "The file is in use")
            return operation(*paths, **keywords)

        return guard

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))


def test_no_work_file_is_still_mapped_when_it_is_replaced_or_removed(run, other, windows):
    run.stopped_at(2)(resume=True, save_every=2)
    assert "unfinished-run" not in run.files
    counting = {"model": "ngram", "model_options": {"order": 2}, "pair": (), "lang": "de", "steps": None}
    assert "unfinished-run" not in other(**counting)(**counting, resume=True).files


def test_a_run_that_is_refused_after_tokenizing_leaves_no_mapped_file(run, tmp_path, windows):
    (tmp_path / "long.tsv").write_text("en\tde\n" + "".join(f"{'a b ' * n}\t{'c d ' * n}\n" for n in range(9, 29)))
    with pytest.raises(ZooError, match="too long"):
        run(data=tmp_path / "long.tsv", max_length=8)
    assert not run.folder.exists()
