"""What a search is written against. `contract` defines a search, and `stepper` is all that it sees of a model."""

from zoo.search.contract import Hypothesis, Search, StepwiseSearch
from zoo.search.stepper import Stepper

__all__ = ["Hypothesis", "Search", "Stepper", "StepwiseSearch"]
