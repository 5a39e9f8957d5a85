"""Choosing an objective, recording it and resuming with it."""

import json
import shlex

import pytest

import tiny
from commands import refusal, succeed
from zoo import ZooError


@pytest.mark.parametrize("names_its_objective", [True, False])
def test_a_run_that_was_recorded_with_the_setting_consistency_resumes(run, other, names_its_objective):
    objective = {"objective": "consistency", "objective_options": {"weight": 1.5}}
    run.stopped_at(3, **objective)
    path = run.folder / "unfinished-run" / "config.json"
    record = (config := json.loads(path.read_bytes()))["training"]
    del record["arguments"]["objective"], record["arguments"]["objective.weight"], record["settings"]["objective"]
    record["arguments"]["consistency"] = record["settings"]["consistency"] = 1.5
    if not names_its_objective:
        del record["objective"]
    path.write_text(json.dumps(config))
    said = refusal(*run.words("--steps", 6, "--resume"))
    assert "it had --objective consistency" in said and "it had --objective.weight 1.5" in said
    assert run(**objective, resume=True).bytes == other(**objective).bytes


def test_simcut_is_recorded_and_resumes_to_the_same_weights_but_not_with_other_options(run, other):
    simcut = {"objective": "Consistency", "objective_options": {"cut": "0.20"}, "reverse_first": 0.5}
    run.stopped_at(3, **simcut)
    with pytest.raises(ZooError, match=r"it had `objective_options..weight..=3\.0`, and now has `.*=2\.0`"):
        run(**simcut | {"objective_options": {"cut": 0.2, "weight": 2}}, resume=True)
    with pytest.raises(ZooError, match='it had `objective="consistency"`, and now has no `objective`'):
        run(reverse_first=0.5, resume=True)
    run(**simcut | {"objective_options": {"cut": 0.2, "weight": 3}}, resume=True)
    options = {"weight": 3.0, "cut": 0.2}
    assert run.record["objective"] == {"name": "consistency", "distribution": "nmt-zoo", "options": options}
    said = succeed(*shlex.split(run.record["command"])[1:], "--out", other.folder).stderr
    assert run.bytes == other.bytes and "Objective: consistency, weight 3.0, cut 0.2" in said


def test_a_student_resumes_only_with_the_same_teacher_and_is_saved_without_it(run, other, tmp_path):
    teacher = tmp_path / "teacher"
    tiny.model(seed=1).save(teacher)
    taught = {"vocab": teacher, "objective": "distillation", "objective_options": {"teacher": teacher}}
    run.stopped_at(3, **taught)
    tiny.model(seed=2).save(teacher)
    with pytest.raises(ZooError, match=r"the weights of the teacher .* have changed"):
        run(**taught, resume=True)
    tiny.model(seed=1).save(teacher)
    assert run(**taught, resume=True).bytes == other(**taught).bytes
    assert run.weights.keys() == dict(tiny.model().network.named_parameters()).keys()
    assert run.files == ["config.json", "log.jsonl", "model.safetensors", "tokenizer.model"]
    teacher.rename(tmp_path / "gone")
    run(**taught, resume=True)  # A finished run needs no teacher.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--objective consistancy", "consistency"),
        ("--objective.cut 0.05", "--objective.cut needs --objective NAME"),
        ("--objective consistency --objective.cut 1", "--objective.cut must be at most 0.9"),
        ("--objective distillation", "--objective.teacher MODEL"),
        ("--objective distillation --objective.teacher transformer", "--vocab transformer, or use `zoo distill`"),
        (
            "--objective distillation --objective.teacher {0} --vocab {0} --reverse-first 0.5",
            "leave out --reverse-first",
        ),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(run, untrained, words, message):
    assert message in refusal(*run.words("--steps", 2, *(word.format(untrained) for word in words.split())))
    assert not run.folder.exists()
