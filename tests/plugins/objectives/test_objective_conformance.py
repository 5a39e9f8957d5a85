from typing import ClassVar

from zoo.testing import ObjectiveConformance


class TestCrossEntropy(ObjectiveConformance):
    name = "cross-entropy"


class TestConsistency(ObjectiveConformance):
    name = "consistency"


class TestSimCut(ObjectiveConformance):
    name = "consistency"
    options: ClassVar = {"cut": 0.05}


class TestDistillation(ObjectiveConformance):
    name = "distillation"
    options: ClassVar = {"teacher": "any", "temperature": 2}
