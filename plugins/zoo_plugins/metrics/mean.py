"""What METEOR and ROUGE share: each scores a line against its best reference, and a text by the mean of its lines."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from zoo import ZooError
from zoo.metric import SummedMetric


class MeanOfLines(SummedMetric):
    @abstractmethod
    def line(self, hypothesis: str, references: Sequence[str]) -> float:
        """The score of one line against the best of its references, from 0 to 1."""

    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> list[list[float]]:
        return [[self.line(hypothesis, refs), 1] for hypothesis, *refs in zip(hypotheses, *references, strict=True)]

    def from_totals(self, totals: Sequence[float]) -> float:
        return 100 * totals[0] / totals[1]


@contextmanager
def from_extra(metric: str) -> Iterator[None]:
    """A block of imports, in which a missing library is a `ZooError` with the install command."""
    try:
        yield
    except ImportError as error:
        raise ZooError(f"{metric} needs the extra 'metrics'. In nmt-zoo's folder: pip install '.[metrics]'") from error
