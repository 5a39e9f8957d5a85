import pytest
import sacrebleu

from zoo import ZooError
from zoo.evaluation.metrics import load_metrics
from zoo.metric import Metric, Score, SummedMetric, checked_lines, corpus_score, line_statistics

HYPOTHESES = ["the cat sat on the mat", "hello"]
FIRST = ["the cat sat on the mat", "hello there my good old friend of mine"]


class Shortest(Metric):
    """A third party's metric that a blank reference would fool, with its own names for the arguments."""

    def score(self, written, wanted):
        return Score(sum(min(map(len, own)) for own in zip(*wanted, strict=True)) / len(written), "shortest")


class MeanLength(SummedMetric):
    """A third party's metric that a repeated reference would fool too."""

    def statistics(self, hypotheses, references):
        return [[sum(map(len, own)) / len(own), 1] for own in zip(*references, strict=True)]

    def from_totals(self, totals):
        return totals[0] / totals[1]

    def signature(self, references):
        return f"nrefs:{references}"


class Copied(SummedMetric):
    needs_source, needs_reference = True, False
    from_totals, signature = MeanLength.from_totals, MeanLength.signature

    def statistics(self, hypotheses, references, sources):
        return [[line == source, 1] for line, source in zip(hypotheses, sources, strict=True)]


@pytest.fixture(scope="module")
def metrics():
    built_in = load_metrics(["bleu", "chrf", "ter", "meteor", "rouge"], "en", {})
    return built_in | {"shortest": Shortest(None, None), "mean": MeanLength(None, None)}


@pytest.mark.parametrize("blank", ["", " \t", None])
def test_a_blank_among_several_references_is_a_missing_one(metrics, blank):
    for name, metric in metrics.items():
        alone = corpus_score(metric, HYPOTHESES, [FIRST]).score
        assert corpus_score(metric, HYPOTHESES, [FIRST, [FIRST[0], blank]]).score == pytest.approx(alone), name
        assert corpus_score(metric, HYPOTHESES, [[blank, FIRST[1]], [FIRST[0], blank]]).score == pytest.approx(alone), (
            name
        )
    assert corpus_score(metrics["bleu"], HYPOTHESES, [FIRST, [FIRST[0], blank]]).score == pytest.approx(
        36.79, abs=0.005
    )


def test_missing_references_give_sacrebleus_score_and_signature(metrics):
    references = [FIRST, ["a cat sat", ""], ["the cat is on the mat", "hello you"]]
    for name, peer in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}.items():
        expected = peer.corpus_score(HYPOTHESES, [[line or None for line in text] for text in references]).score
        assert corpus_score(metrics[name], HYPOTHESES, references) == Score(
            pytest.approx(expected), str(peer.get_signature())
        )


def test_a_line_that_is_blank_on_both_sides_counts_for_nothing(metrics):
    for name, metric in metrics.items():
        spaced = corpus_score(metric, [HYPOTHESES[0], "", HYPOTHESES[1]], [[FIRST[0], " ", FIRST[1]]])
        assert spaced == corpus_score(metric, HYPOTHESES, [FIRST]), name
    lines = checked_lines(metrics["mean"], ["a", "", "b"], [["xx", "", "y"]], None)
    assert line_statistics(metrics["mean"], lines) == [[2, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (HYPOTHESES, [[line] for line in FIRST], r"zip\(\*references\)"),
        (HYPOTHESES, FIRST, r"\[lines\]"),
        (["a", "b"], ["ab", "ab"], "whole texts"),
        (HYPOTHESES, [FIRST, FIRST[:1]], "each of the 2"),
        (HYPOTHESES, [], "whole texts"),
        (HYPOTHESES, None, "whole texts"),
        ("ab", [["a", "b"]], "`hypotheses` must be a list"),
        (["a", None], [FIRST], r"hypotheses\[1\]"),
        (HYPOTHESES, [[line.split() for line in FIRST]], r"references\[0\]\[0\]"),
        ([], [[]], "no hypotheses"),
    ],
)
def test_texts_of_the_wrong_shape_are_refused(metrics, hypotheses, references, message):
    for metric in metrics.values():
        with pytest.raises(ZooError, match=message):
            corpus_score(metric, hypotheses, references)
    with pytest.raises(ZooError, match=message):
        metrics["mean"].score(hypotheses, references)


def test_a_summed_metric_may_score_a_whole_text_in_its_own_way():
    class Count(MeanLength):
        def score(self, hypotheses, references):
            return Score(len(hypotheses), "count")

    assert corpus_score(Count(None, None), ["a", ""], [["b", ""]]).score == 1


def test_a_metric_that_asks_for_the_source_gets_the_lines_that_go_with_its_hypotheses():
    metric = Copied(None, None)
    assert (
        corpus_score(metric, ["a", "", "b", "c"], [["x", "", "y", "z"], ["", "", "y", ""]], ["a", "", "b", "d"]).score
        == 2 / 3
    )
    assert corpus_score(metric, ["a", "b"], [], sources=["a", "c"]).score == 1 / 2
    with pytest.raises(ZooError, match="needs the source"):
        corpus_score(metric, ["a"], [["a"]])
    with pytest.raises(ZooError, match="1 hypotheses and 2 sources"):
        corpus_score(metric, ["a"], [], ["a", "b"])
