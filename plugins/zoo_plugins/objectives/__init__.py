"""The built-in training objectives and their options."""

from collections.abc import Iterator
from dataclasses import dataclass

from zoo.plugin import Spec, hook, named, option


@dataclass(frozen=True, kw_only=True)
class ConsistencyOptions:
    weight: float | None = option(
        None, "How hard the two predictions are pulled together. By default 1, and 3 with --objective.cut.", least=0
    )
    cut: float | None = option(
        None, "SimCut: the chance that the second pass loses a token's embedding, such as 0.05.", least=0, most=0.9
    )

    def __post_init__(self) -> None:
        if self.weight is None:
            object.__setattr__(self, "weight", 1.0 if self.cut is None else 3.0)


@dataclass(frozen=True, kw_only=True)
class DistillationOptions:
    teacher: str | None = option(None, "A model with the student's vocabulary: a name, a folder or a Hugging Face id.")
    weight: float = option(0.5, "The teacher's share of the loss. The rest is cross-entropy.", least=0, most=1)
    temperature: float = option(1.0, "Above 1, the teacher's less likely tokens count for more.", least=0.1, most=100)

    def __post_init__(self) -> None:
        if not self.teacher:
            raise ValueError(f"name the model to learn from, with {named('objective.teacher', 'MODEL')}.")


@hook
def zoo_objectives() -> Iterator[Spec]:
    yield Spec(
        name="cross-entropy",
        summary="Make each target token likely.",
        implementation="zoo_plugins.objectives.cross_entropy:CrossEntropy",
    )
    yield Spec(
        name="consistency",
        summary="Run each batch twice, under different dropout, and make the two predictions agree.",
        options=ConsistencyOptions,
        implementation="zoo_plugins.objectives.consistency:Consistency",
    )
    yield Spec(
        name="distillation",
        summary="Learn a teacher's distribution over each next token.",
        options=DistillationOptions,
        implementation="zoo_plugins.objectives.distillation:Distillation",
    )
