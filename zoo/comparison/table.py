"""The comparison for a terminal: a column for each system, in as many blocks as its width needs."""

from typing import Any

from rich.cells import cell_len, set_cell_size

from zoo.comparison.results import Results
from zoo.evaluation.significance import p_text

_FACTS = {
    "parameters": ("parameters", lambda count: f"{count:,}"),
    "bytes": ("weights", lambda size: f"{size / 1e6:,.1f} MB"),
    "lines_per_second": ("lines/s", lambda speed: f"{speed:,.1f}"),
}
_ABSENT = "     -"


def table(results: Results, width: int) -> str:
    """The scores, notes and signatures as text for a terminal of `width` columns."""
    summary = results.summary()
    systems = summary["systems"]
    rows = [["", *(system["name"] for system in systems)]]
    for name in dict.fromkeys(name for system in systems for name in system["scores"]):
        lower = name not in results.by_metric or results.by_metric[name].metric.lower_is_better
        rows.append([name + " ↓" * lower, *(_score(system["scores"].get(name)) for system in systems)])
    for key, (label, show) in _FACTS.items():
        if any(system[key] for system in systems):
            rows.append([label, *(f"{show(system[key]):>6}" if system[key] else _ABSENT for system in systems)])

    labels, *columns = (_padded(column) for column in zip(*rows, strict=True))
    blocks = [[labels]]
    for column in columns:
        if len(blocks[-1]) > 1 and sum(cell_len(cells[0]) for cells in (*blocks[-1], column)) - 3 > width:
            blocks.append([labels])
        blocks[-1].append(column)
    parts = ["\n".join("".join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks]
    if systems[2:] and summary["tests"]:  # With two systems, the table has the only test.
        parts.append("\n".join(results.verdict(name) for name, scored in results.by_metric.items() if scored.p_values))
    signatures = "\n".join(f"{set_cell_size(name, cell_len(labels[0]))}{text}" for name, text in results.signatures())
    return "\n\n".join([*parts, "\n".join(results.notes()), signatures])


def _score(score: dict[str, Any] | None) -> str:
    if score is None:
        return _ABSENT
    text = f"{score['score']:6.2f}"
    text += "" if score["margin"] is None else f" ±{score['margin']:<5.2f}"
    return text + ("" if score["p"] is None else f" p={p_text(score['p'])}")


def _padded(cells: tuple[str, ...]) -> list[str]:
    """A column's cells, padded to one width in a terminal, where Hangul is twice as wide as Latin."""
    return [set_cell_size(cell, max(map(cell_len, cells)) + 3) for cell in cells]
