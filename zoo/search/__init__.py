"""What a search is written against, and what runs it. The searches themselves are in `zoo_plugins.searches`.

contract    `Search` and `StepwiseSearch`
stepper     all that a search sees of a model
loops       stepping a `StepwiseSearch` to its end
step        calling `Architecture.step`, and the generator after it
compiled    the same from a recording, on a CPU's compiled kernels
replay      the same as a CUDA graph
"""

from zoo.search.contract import Hypothesis, Search, StepwiseSearch
from zoo.search.stepper import Stepper

__all__ = ["Hypothesis", "Search", "Stepper", "StepwiseSearch"]
