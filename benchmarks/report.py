"""Turn the JSON of a benchmark run into report.md and its plots, in the same folder."""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from textwrap import fill

from matplotlib import rcParams
from matplotlib.figure import Figure

OURS, OTHERS = "#1f6fb2", "#9aa3ab"
LAST_COLUMNS = (
    "Spread",
    "Time, against the baseline",
    "Speed, against the baseline",
    "Share of the matrix rate",
    "Share of the read rate",
    "BLEU",
    "Peak MB",
    "Note",
)


@dataclass(frozen=True)
class Row:
    """A row of the report: one contender's figures in one case, with its turns merged."""

    name: str
    info: dict
    untimed: str = ""
    """Why the row has no figures: the reason for a skip, or the failure."""
    seconds: float = 0.0
    """The time of a call, or of a unit of work where the suite counts work."""
    spread: float | None = None

    @classmethod
    def merge(cls, name, turns, stats):
        info = {key: value for turn in turns for key, value in turn["info"].items()}
        if reasons := [turn["untimed"] for turn in turns if turn["untimed"]]:
            return cls(name, info, reasons[0].partition("\n")[0])
        timings = [stats[turn["fullname"]] for turn in turns]
        seconds = [turn["info"].get("seconds", each["median"]) for turn, each in zip(turns, timings, strict=True)]
        work = [turn["info"].get("work", 1) for turn in turns]
        for key, merged in (("bleu", fmean), ("peak_mb", max)):
            if key in info:
                info[key] = merged([turn["info"][key] for turn in turns if key in turn["info"]])
        mean, each = sum(seconds) / sum(work), [time / count for time, count in zip(seconds, work, strict=True)]
        if len(turns) > 1:
            spread = (max(each) - min(each)) / 2 / mean
        else:
            spread = timings[0]["iqr"] / 2 / timings[0]["median"] if timings[0]["rounds"] > 1 else None
        return cls(name, info, "", mean, spread)

    @property
    def measure(self):
        """The heading of the row's main figure (a rate or a time), its value, and that value as text."""
        if "unit" in self.info:
            return f"{self.info['unit'].capitalize()} a second", 1 / self.seconds, number(1 / self.seconds)
        factor, unit = (1, "s") if self.seconds >= 1 else (1e3, "ms") if self.seconds >= 1e-3 else (1e6, "µs")
        return "Time", self.seconds, f"{number(self.seconds * factor)} {unit}"

    def cells(self, baseline):
        if self.untimed:
            return {"Note": self.untimed}
        heading, _, text = self.measure
        cells = {heading: text}
        if self.spread is not None:
            cells["Spread"] = f"±{self.spread:.0%}"
        if baseline and self.info.get("ratio") == "time":
            cells["Time, against the baseline"] = f"{self.seconds / baseline.seconds:.2f}×"
        elif baseline:
            cells["Speed, against the baseline"] = f"{baseline.seconds / self.seconds:.2f}×"
        if "operations" in self.info:
            rate, achieved = self.info["matrix_rate"], self.info["operations"] / self.seconds
            cells["Share of the matrix rate"] = f"{achieved / rate:.0%} of {number(rate / 1e9)} GOP/s"
        if "read" in self.info:
            rate, achieved = self.info["read_rate"], self.info["read"] / self.seconds
            cells["Share of the read rate"] = f"{achieved / rate:.0%} of {number(rate / 1e9)} GB/s"
        if "bleu" in self.info:
            cells["BLEU"] = f"{self.info['bleu']:.1f}"
        if "peak_mb" in self.info:
            cells["Peak MB"] = number(self.info["peak_mb"])
        return cells | ({"Note": self.info["note"]} if "note" in self.info else {})


def number(value):
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def escape(text):
    return re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(text.split()))


def grouped(entries, key):
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def cases_of(entries, stats):
    """Each case's rows. A test that was skipped before it could name its row is under the case ''."""
    return {
        case: [
            Row.merge(name, turns, stats)
            for name, turns in grouped(found, lambda entry: entry["info"].get("contender", entry["untimed"])).items()
        ]
        for case, found in grouped(entries, lambda entry: entry["case"] or "").items()
    }


def baseline_of(rows):
    """The row that a case's others are compared with, if it has one. Of several, it is the fastest."""
    timed = [row for row in rows if row.info.get("baseline") and not row.untimed]
    return min(timed, key=lambda row: row.seconds, default=None)


def table(cases):
    lines = []
    for case, rows in cases.items():
        baseline = baseline_of(rows)
        for row in rows:
            name = f"{row.name} (baseline)" if row is baseline else row.name
            lines.append({"Case": case if row is rows[0] else "", "Contender": name, **row.cells(baseline)})
    found = dict.fromkeys(key for line in lines for key in line)
    columns = [key for key in found if key not in LAST_COLUMNS] + [key for key in LAST_COLUMNS if key in found]
    rule = ["---" if column in ("Case", "Contender", "Note") else "---:" for column in columns]
    body = [[escape(line.get(column, "")) for column in columns] for line in lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (map(escape, columns), rule, *body))


def plot(cases, path):
    """Save a picture at `path`, with a panel of bars for each case."""
    columns = min(len(cases), 2)
    lines, tallest = -(-len(cases) // columns), max(map(len, cases.values()))
    figure = Figure((6.5 * columns, lines * (1.1 + 0.28 * tallest)), layout="constrained")
    for index, (case, rows) in enumerate(cases.items(), 1):
        axes = figure.add_subplot(lines, columns, index)
        headings, values, texts = zip(*(row.measure for row in rows), strict=True)
        versus = any(row.name.startswith("zoo") for row in rows)
        colors = [OTHERS if row.info.get("baseline") or (versus and row.name[:3] != "zoo") else OURS for row in rows]
        bars = axes.barh(range(len(rows)), values, color=colors, tick_label=[row.name for row in rows])
        axes.bar_label(bars, texts, padding=3)
        better = "shorter" if headings[0] == "Time" else "longer"
        axes.set(xlim=(0, 1.2 * max(values)), ylim=(tallest - 0.5, -0.5), xticks=[])
        axes.set_title(f"{fill(case, 55)}\n{headings[0]}: {better} is better", loc="left", fontsize=10)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def speedups(cases):
    """For each row that asks to be in its suite's chart: its group, its label, and its speed against its baseline."""
    return [
        (*row.info["chart"], baseline.seconds / row.seconds)
        for rows in cases.values()
        if (baseline := baseline_of(rows))
        for row in rows
        if "chart" in row.info and not row.untimed
    ]


def chart(bars, against, path):
    """Save a small picture at `path`, with a bar for each of `speedups` and a line at the speed of `against`."""
    groups = grouped(bars, lambda bar: bar[0])
    figure = Figure((6.4, 0.5 + 0.21 * (len(bars) + 1.3 * len(groups))), layout="constrained")
    axes, labels, line = figure.add_subplot(), {}, 0.0
    white = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for group, found in groups.items():
        axes.annotate(group, (0, line), va="center", fontsize=9, fontweight="bold", bbox=white)
        places = [line + number for number in range(1, len(found) + 1)]
        drawn = axes.barh(places, [ratio for *_, ratio in found], color=OURS)
        axes.bar_label(drawn, fmt="%.2f×", padding=3, fontsize=9, bbox=white)
        labels |= {place: label for place, (_, label, _) in zip(places, found, strict=True)}
        line = places[-1] + 1.3
    axes.axvline(1, color=OTHERS, zorder=2)
    axes.set(xlim=(0, 1.15 * max(1, *(ratio for *_, ratio in bars))), ylim=(line - 0.6, -0.7))
    axes.set_xticks([1], [f"1× is the speed of {against}"], fontsize=9)
    axes.set_yticks(list(labels), labels.values(), fontsize=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=130)


def header(run):
    machine, commit, zoo = run["machine_info"], run["commit_info"], run["zoo"]
    processor = machine["cpu"].get("brand_raw", machine["machine"])
    facts = {
        "Processor": f"{processor}, {'with' if zoo['bfloat16'] else 'no'} bfloat16; threads used: {zoo['threads']}",
        "GPU": zoo["gpu"] or "none",
        "System": f"{machine['system']} {machine['release']}, Python {machine['python_version']}",
        "Versions": ", ".join(f"{name} {version}" for name, version in sorted(zoo["versions"].items())),
        "Commit": commit["id"][:10] + ", with changes" * bool(commit["dirty"]),
        "Date": run["datetime"][:10],
        "Scale": zoo["scale"] + ", which only shows that each benchmark runs" * (zoo["scale"] == "tiny"),
    }
    return "\n".join(f"- **{name}:** {escape(fact)}" for name, fact in facts.items())


def title(name):
    words = name.removeprefix("test_").replace("_", " ")
    return words[0].upper() + words[1:]


def write(run, folder):
    stats = {each["fullname"]: each["stats"] for each in run["benchmarks"]}
    parts = ["# Benchmarks", header(run)]
    for suite, entries in grouped(run["zoo"]["rows"], lambda entry: entry["suite"]).items():
        parts += [f"## {title(suite)}", entries[0]["about"]]
        if bars := speedups(cases_of(entries, stats)):
            against = next(entry["info"]["against"] for entry in entries if "against" in entry["info"])
            chart(bars, against, folder / (name := f"{suite.removeprefix('test_')}.png"))
            parts.append(f"![Speed against {against}]({name})")
        tests = grouped(entries, lambda entry: entry["test"])
        for test, found in tests.items():
            cases = cases_of(found, stats)
            parts += [f"### {title(test)}"] * (len(tests) > 1)
            parts += [escape(row.untimed) for row in cases.pop("", [])]
            if cases:
                parts.append(table(cases))
            if timed := {case: kept for case, rows in cases.items() if (kept := [r for r in rows if not r.untimed])}:
                name = f"{suite.removeprefix('test_')}-{test.removeprefix('test_')}.png"
                plot(timed, folder / name)
                parts.append(f"![{title(test)}]({name})")
    (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what `pytest benchmarks --benchmark-json` wrote")
    path = parser.parse_args().json
    try:
        run = json.loads(path.read_bytes())
    except (OSError, ValueError):
        run = {}
    if "zoo" not in run:
        parser.exit(1, f"{path} holds no results. It is written by a run of benchmarks/ in which something is timed.\n")
    rcParams["text.parse_math"] = False
    write(run, path.parent)
    print(f"The report is {path.parent / 'report.md'}")


if __name__ == "__main__":
    main()
