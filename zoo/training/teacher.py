"""A frozen model that an objective learns from. It shares the student's vocabulary, but has its own tags or prefix."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from zoo.architecture import Source
from zoo.engine.loaded import languages_of
from zoo.errors import ZooError, named
from zoo.files import replacing
from zoo.models import tensors
from zoo.models.folder import Model, counts, weights
from zoo.models.opening import open_lazy
from zoo.objective import Batch
from zoo.text import languages
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.training.settings import Settings
from zoo.training.state import cannot_resume
from zoo_kernels import LazyLogits

_DISTILL = "use `zoo distill`, which learns from any teacher's translations"


class Frame(NamedTuple):
    """How a model is asked for one direction: the ids around a source, and those that its decoder gets."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    forced: tuple[int, ...]
    language: int | None

    @classmethod
    def of(cls, tokenizer: Tokenizer, from_: str | None, to: str | None) -> "Frame":
        before, after = tokenizer.frame(to, from_)
        language = tokenizer.tag(to) if tokenizer.config.tags_reach_decoder else None
        return cls(tuple(before), tuple(after), tuple(tokenizer.forced(to)), language)

    def surrounds(self, ids: tuple[int, ...], forced: tuple[int, ...]) -> bool:
        ends = ids[: len(self.before)], ids[len(ids) - len(self.after) :]
        return (*ends, forced) == (self.before, self.after, self.forced)


class Teacher:
    """A function from a student's batch to this model's logits.

    It is no module, so nothing that trains, saves or switches dropout on can reach its network.
    """

    def __init__(
        self, name: str, student: Model, pairs: Sequence[tuple[str, str]], settings: Settings, device: torch.device
    ) -> None:
        model = open_lazy(name)
        _require_fit(name, model, student, settings)
        self._frames, self._config = _frames(name, model, student, pairs), model.tokenizer.config
        growth = max((len(b.before + b.after) - len(a.before + a.after) for a, b in self._frames.items()), default=0)
        longest = model.network.max_length and model.network.max_length - max(growth, 0)
        if longest and longest < min(settings.max_length, student.max_length):
            raise ZooError(f"The teacher {name} reads at most {longest} tokens. Add {named('max_length', longest)}.")
        self.fingerprint = tensors.fingerprint(weights(model.read().network))
        self._network = model.network.requires_grad_(False).eval().to(device)

    def __deepcopy__(self, memo: Any) -> "Teacher":
        return self  # Nothing in it changes, so an objective's copies share it.

    @torch.no_grad()
    def __call__(self, batch: Batch) -> LazyLogits:
        source = batch.source and self._reframed(batch.source)
        return self._network.generator.lazy(Batch(source, batch.inputs, batch.target).features(self._network))

    def _reframed(self, source: Source) -> Source:
        """The same sentences, with the teacher's tags or prefix in place of the student's."""
        rows, frames = [], []
        forced = [[]] * len(source.tokens) if source.forced is None else source.forced.tolist()
        for ids, length, read in zip(source.tokens.tolist(), (~source.padding).sum(1).tolist(), forced, strict=True):
            students = next(
                (known for known in self._frames if known.surrounds(tuple(ids[:length]), tuple(read))), None
            )
            if students is None:
                raise ValueError("A teacher needs each source with its tags, its prefix and its end as they were.")
            body, frame = ids[len(students.before) : length - len(students.after)], self._frames[students]
            if body[:1] == [self._config.start] and not self._config.prompted:  # The mark of a synthetic source.
                body = body[1:]
            rows.append([*frame.before, *body, *frame.after])
            frames.append(frame)

        def tensor(values: Any) -> Tensor:
            return torch.tensor(values).to(source.tokens.device, non_blocking=True)

        width = max(map(len, rows))
        return Source(
            tensor([row + [self._config.pad] * (width - len(row)) for row in rows]),
            tensor([[False] * len(row) + [True] * (width - len(row)) for row in rows]),
            None if frames[0].language is None else tensor([frame.language for frame in frames]),
            tensor([frame.forced for frame in frames]) if frames[0].forced else None,
        )


def require_same_teachers(teachers: Mapping[str, str], work: Path) -> None:
    """Note the teachers' checksums in a run's work folder or, if they are noted already, refuse one that differs."""
    path = work / "teachers.json"
    if not path.exists():
        with replacing(path) as file:
            file.write(json.dumps(teachers).encode())
    try:
        noted = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ZooError(f"{path} is damaged. Copy it again, or delete it if the teacher is the same.") from error
    if changed := [name for name in teachers if noted.get(name) != teachers[name]]:
        raise cannot_resume(work.parent, f"the weights of the teacher {changed[0]} have changed")


def _require_fit(name: str, teacher: Model, student: Model, settings: Settings) -> None:
    """Refuse a teacher whose logits would not be about the student's tokens."""
    theirs, ours = teacher.tokenizer.config, student.tokenizer.config
    otherwise = "" if student.language else f", or {_DISTILL}"
    if counts(teacher.architecture) or not teacher.is_ours:
        raise ZooError(f"{name} is run by {teacher.architecture.name}, which cannot teach. Name another{otherwise}.")
    if bool(teacher.language) != bool(student.language):
        wanted = "a language model" if student.language else "a model that translates"
        raise ZooError(f"The teacher must be {wanted}, as the student is, and {name} is not. Name another.")
    if teacher.language and student.language and not languages.matches(student.language, [teacher.language]):
        raise ZooError(f"The teacher {name} is a model of '{teacher.language}'. Name one of '{student.language}'.")
    asked = [(config.causal, config.prompt, config.chat_template) for config in (theirs, ours)]
    if asked[0] != asked[1]:
        raise ZooError(f"The teacher {name} and the student do not read the same prompt. Instead, {_DISTILL}.")
    if teacher.tokenizer.fingerprint != student.tokenizer.fingerprint or theirs.bare() != ours.bare():
        tuned = "init" in student.training.get("arguments", ())
        mend = f"Name one with the vocabulary of {named('init')}" if tuned else f"Train with {named('vocab', name)}"
        raise ZooError(f"The teacher {name} has another vocabulary than the student. {mend}{otherwise}.")
    if settings.reverse_first:
        raise ZooError(f"A teacher is asked only for each {named('pair')}, so leave out {named('reverse_first')}.")


def _frames(name: str, teacher: Model, student: Model, pairs: Sequence[tuple[str, str]]) -> dict[Frame, Frame]:
    """The teacher's frame for each of the student's, the longest first."""
    frames: dict[Frame, Frame] = {}
    targets = {}
    for from_, to in pairs:
        try:
            direction = languages_of([teacher]).direction(from_, to)
        except ZooError as error:
            raise ZooError(f"The teacher {name} cannot teach {from_}-{to}. {error.text}") from error
        frame, targets[to] = Frame.of(teacher.tokenizer, *direction), direction.target
        if frames.setdefault(Frame.of(student.tokenizer, from_, to), frame) != frame:
            raise ZooError(
                f"The teacher {name} must be told each source's language, which the student is not. "
                f"Train on one source language, or {_DISTILL}."
            )
    for from_, to in product(targets, repeat=2):  # With --copies, a target is a source too.
        frames.setdefault(Frame.of(student.tokenizer, from_, to), Frame.of(teacher.tokenizer, from_, targets[to]))
    return dict(sorted(frames.items(), key=lambda item: -len(item[0].before + item[0].after)))
