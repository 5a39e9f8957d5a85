"""The comparison as one HTML file that needs nothing else.

Users' text enters the page escaped by Jinja, or as JSON that the scripts put only into text nodes. Should either slip,
the page's security policy still runs no script but its own, and loads nothing.
"""

import base64
import hashlib
import json
from collections import Counter
from importlib.resources import files
from typing import Any

import jinja2
from babel.numbers import format_compact_decimal

from zoo.evaluation.significance import LEVEL, TIE, p_text

_SCRIPTS = "shared/dom shared/words common charts attention sentences votes tally blind"
_COLORS = ("#2b74d9", "#e07b00", "#1b9e77", "#cc4f9b", "#8465d6", "#9a7b3c", "#1fa3c4", "#d64541")


def render(data: dict[str, Any]) -> bytes:
    """The HTML page of a comparison, from `Results.page`."""
    data = json.loads(json.dumps(data), parse_constant=lambda _: None)  # A metric may give NaN, which JSON lacks.
    _identify(data)
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS.split())
    templates = jinja2.Environment(loader=jinja2.FunctionLoader(_read), autoescape=True, trim_blocks=True)
    templates.filters["figure"] = lambda value, digits=0: "–" if value is None else f"{value:,.{digits}f}"
    templates.filters["compact"] = lambda count: (
        format_compact_decimal(count, locale="en", fraction_digits=2) if count else "–"
    )
    templates.filters["p_text"] = p_text
    page = templates.get_template("page.html").render(
        data,
        columns=_columns(data),
        leads={(test["metric"], test["better"], test["worse"]): test["p"] for test in data["tests"]},
        level=LEVEL,
        tie=TIE,
        style=_read("shared/look.css") + _read("page.css"),
        script=script,
        digest=_digest(script),
        # Without a "<", no text can close the element that holds it, or open a comment in it.
        json=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def _identify(data: dict[str, Any]) -> None:
    """Give each system a colour, and add the digests under which a browser keeps blind votes (see `votes.js`)."""
    data["key"], copies = _digest(json.dumps(data["sources"])), Counter[str]()
    for place, system in sorted(enumerate(data["systems"]), key=lambda item: item[1]["name"]):
        digest = _digest(json.dumps(system["lines"]))[:10]
        copies[digest] += 1
        system["id"] = f"{digest}{copies[digest]}"
        system["color"] = _COLORS[place] if place < len(_COLORS) else f"hsl({place * 137 % 360} 55% 50%)"


def _columns(data: dict[str, Any]) -> list[dict[str, Any]]:
    """For each column of scores: its name, label and tests, and the best score if there is one to mark."""
    columns = []
    perplexity: dict[str, Any] = {"name": "perplexity", "label": "Perplexity", "lower": True}
    for metric in [*data["metrics"], perplexity]:
        name = metric["name"]
        if cells := [system["scores"][name] for system in data["systems"] if name in system["scores"]]:
            scores = {cell["score"] for cell in cells} - {None}
            ranked = max(scores, default=0) - min(scores, default=0) > TIE
            ranked &= name != "perplexity" or len({cell["signature"] for cell in cells}) == 1
            columns.append(
                {"name": name, "label": metric["label"] + " ↓" * metric["lower"], "verdict": metric.get("verdict")}
                | {"best": (min if metric["lower"] else max)(scores) if ranked else None}
                | {"tests": [test for test in data["tests"] if test["metric"] == name]}
            )
    return columns


def _read(name: str) -> str:
    return (files("zoo.comparison") / "page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
