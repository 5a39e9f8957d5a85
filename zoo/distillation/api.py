"""`zoo.distill`: check everything, have the teacher translate, train the student, and compare the two."""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from zoo.comparison.results import Results
from zoo.comparison.systems import ComparedModel, translate_with
from zoo.corpora import Pair, parse_pair
from zoo.distillation import student as students
from zoo.distillation.teaching import HELD_OUT, Teaching, tally
from zoo.distillation.text import UserText
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError, named
from zoo.evaluation.metrics import load_metrics
from zoo.files import Name, expand, making, same_file
from zoo.group import joined
from zoo.hardware import HardwareOptions
from zoo.jobs.runner import JobRunner, as_begun, refuse_other_than_records
from zoo.models.output import Output
from zoo.outputs import Destination
from zoo.progress import show_progress
from zoo.training.api import train
from zoo.training.settings import listed
from zoo.translation.options import TranslateOptions
from zoo.translation.review import Review

log = logging.getLogger(__name__)

TEACHER = {"search", "search_options", "batch_size", "via", *LoadOptions.__dataclass_fields__} - {"model"}
"""The keywords that are for the teacher. The student shares those of the hardware."""


@dataclass(frozen=True)
class Distilled:
    """What `zoo.distill` has made."""

    folder: Path
    """The student."""
    pairs: Path
    """The teacher's translations, which `zoo.train` takes as `data`."""
    kept: int
    dropped: dict[str, int]
    """How many pairs were dropped for each kind of warning, and as `held out`."""
    results: Results
    """Teacher and student on the held-out text. `results.summary()` is as `zoo compare --json`."""
    references: bool
    """Whether they were scored against references. If not, it was against the teacher's translations."""


def distill(
    *,
    teacher: Name | Sequence[Name],
    data: Name | Sequence[Name],
    pair: str,
    out: Name,
    valid: Name | None = None,
    resume: bool = False,
    overwrite: bool = False,
    columns: str | None = None,
    encoding: str = "utf-8",
    **arguments: Any,
) -> Distilled | None:
    """Train a student in `out` on a teacher's translations of `data`, which stay beside it as OUT.pairs.jsonl.

    Arguments are named after the flags of `zoo distill`. Those of searching and loading are the teacher's, and the rest
    are `zoo.train`'s for the student. Under torchrun, all processes but the first return None.
    """
    loading = LoadOptions.take(shared := {name: arguments.pop(name) for name in TEACHER if name in arguments})
    languages, folder, seed = parse_pair(pair), expand(out), students.settings_of(arguments).seed
    loading, options = replace(loading, model=listed(teacher)), TranslateOptions(**shared, seed=seed)
    beside = folder if folder.name not in ("", "..") else folder.resolve()
    pairs = beside.with_name(f"{beside.name}.pairs.jsonl")
    student = students.with_defaults(arguments | {"pair": pair, "device": loading.device, "kernels": loading.kernels})
    student["precision"] = "auto" if loading.precision == "int8" else loading.precision  # int8 only translates.

    inputs = [expand(name) for name in listed(data)]
    if same_file(pairs, [*inputs, expand(valid) if valid else None]):
        raise ZooError(f"The teacher's pairs would overwrite the input {pairs}. Name another {named('out')}.")
    refuse_other_than_records(destination := Destination(pairs, overwrite, inputs))

    with joined(loading.device) as group:
        loading, text = as_begun(loading, pairs, group) if resume else loading, None
        if group.leads:
            _require_free(Output(folder), pairs, resume)
            text = UserText(listed(data), os.fspath(valid) if valid else None, languages, encoding, columns, seed)
            metrics = load_metrics(("bleu", "chrf"), languages.target, {}, optional=True)
        held_out = set(group.share(text and list(text.held_out)))
        job = JobRunner(Teaching(languages, held_out, loading, options), destination, group, named("out"))
        _teach(job, text, student, languages, resume)
        del job  # Training needs the teacher's memory.
        kept, dropped = _counted(pairs) if group.leads else (0, {})
        train(**student, data=pairs, out=folder, resume=resume)
    if not (text and text.test):
        return None

    trained = LoadOptions(model=folder.resolve(), **HardwareOptions.take(loading.values).values)
    systems = [
        *ComparedModel("teacher", loading).under([("", options)], languages),
        *ComparedModel("student", trained).under([("", TranslateOptions())], languages),
    ]
    translate_with(systems, text.test, Review())  # It takes the warnings, which would be logged.
    test = text.test if text.test.references else replace(text.test, references=[systems[0].lines])
    return Distilled(folder, pairs, kept, dropped, Results(test, systems, metrics, True), bool(text.test.references))


def _require_free(output: Output, pairs: Path, resume: bool) -> None:
    """Refuse now what `zoo.train` would refuse of the student's folder after the teacher's work."""
    with output.claimed(resume):
        taken = output.finished or output.holds_progress
    if taken and not pairs.exists():
        raise ZooError(
            f"{output.folder} holds a run, but there is no {pairs} that it learned from. Name a new {named('out')}."
        )


def _teach(job: JobRunner, text: UserText | None, student: dict[str, Any], pair: Pair, resume: bool) -> None:
    """Have the teacher write the pairs, after a rehearsal of the student. Only the first process has the `text`."""
    group = job.group
    with making(job.output.parent) if group.leads else nullcontext(), job.locked(refuse_begun=not resume):
        if not group.share(resume and job.output.exists()):
            scratch = job.unfinished.with_suffix(".rehearsal")
            students.rehearse(student, pair, text.sample if text else [], scratch, group)
            if text:
                log.info(f"The teacher translates {text.total:,} lines into {job.output}.")
        with show_progress(text.total if text else 0) as progress:
            job.run(text.lines() if text else [], progress, resume=resume)


def _counted(pairs: Path) -> tuple[int, dict[str, int]]:
    """Log and return the `tally` of the pairs. Too few to train on are a `ZooError`."""
    kept, dropped = tally(pairs)
    warned = {cause: count for cause, count in dropped.items() if cause != HELD_OUT}
    causes = ", ".join(f"{count:,} {cause}" for cause, count in warned.items())
    log.info(
        f"Kept {kept:,} pairs, held out {dropped.get(HELD_OUT, 0):,}, "
        f"and dropped {sum(warned.values()):,} with warnings{f': {causes}' if causes else ''}."
    )
    if kept < 2:
        raise ZooError(f"The teacher's translations raise warnings: see {pairs}. Check the teacher and the languages.")
    return kept, dropped
