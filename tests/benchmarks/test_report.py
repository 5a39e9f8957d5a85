"""The arithmetic and the text of the benchmarks' report."""

import report


def cells(*turns):
    """The table of one case, as a dictionary for each row. A turn is a contender, its seconds and its other figures."""
    entries = [
        {"fullname": n, "case": "case", "untimed": info.pop("untimed", ""), "info": {"contender": name, **info}}
        for n, (name, _, info) in enumerate(turns)
    ]
    stats = {n: {"median": seconds, "iqr": 0, "rounds": 1} for n, (_, seconds, _) in enumerate(turns)}
    headings, _, *rows = (line[2:-2].split(" | ") for line in report.table(report.cases_of(entries, stats)).split("\n"))
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_a_rate_is_all_the_work_over_all_the_time():
    peer, ours = cells(
        ("peer", 10, {"baseline": True, "work": 100, "unit": "lines"}),
        ("ours", 1, {"work": 100, "unit": "lines", "peak_mb": 700}),
        ("ours", 99, {"work": 100, "unit": "lines", "peak_mb": 500, "seconds": 3, "bleu": 31.24}),
        ("peer", 10, {"baseline": True, "work": 100, "unit": "lines"}),
    )
    assert (peer["Lines a second"], ours["Lines a second"]) == ("10.0", "50.0")
    assert (ours["Speed, against the baseline"], ours["Spread"]) == ("5.00×", "±50%")
    assert (ours["BLEU"], ours["Peak MB"]) == ("31.2", "700")


def test_growth_is_a_ratio_of_times():
    small, large = cells(("small", 0.25, {"baseline": True, "ratio": "time"}), ("large", 3, {"ratio": "time"}))
    assert (small["Time"], large["Time"], large["Time, against the baseline"]) == ("250 ms", "3.00 s", "12.00×")


def test_a_contender_with_a_failed_turn_has_its_reason_and_is_no_baseline():
    peer, ours = cells(
        ("peer", 1, {"baseline": True}),
        ("ours", 2, {}),
        ("peer", 1, {"baseline": True, "untimed": "Failed: a|b <i>\nand a traceback"}),
    )
    assert peer == {"Case": "case", "Contender": "peer", "Time": "", "Note": r"Failed: a\|b \<i\>"}
    assert ours["Time"] == "2.00 s"


def test_of_several_baselines_the_fastest_counts():
    slow, fast, ours = cells(("slow", 4, {"baseline": True}), ("fast", 2, {"baseline": True}), ("ours", 1, {}))
    assert (slow["Contender"], fast["Contender"]) == ("slow", "fast (baseline)")
    assert ours["Speed, against the baseline"] == "2.00×"


def test_the_share_of_the_matrix_rate_is_the_operations_of_all_the_work_over_the_time():
    [ours] = cells(("ours", 2, {"work": 100, "unit": "lines", "operations": 1e9, "matrix_rate": 200e9}))
    assert ours["Share of the matrix rate"] == "25% of 200 GOP/s"


def test_the_chart_has_each_marked_rows_speed_against_its_own_baseline():
    def case(peer, ours, label):
        marked = report.Row("ours", {"chart": ["model", label]}, seconds=ours)
        return [report.Row("peer", {"baseline": True}, seconds=peer), marked, report.Row("other", {}, seconds=1)]

    cases = {"a": case(6, 4, "float32"), "b": case(3, 1, "int8"), "no peer": case(1, 1, "bfloat16")[1:]}
    assert report.speedups(cases) == [("model", "float32", 1.5), ("model", "int8", 3)]
