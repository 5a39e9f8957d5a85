"""The comparison as one HTML file that needs nothing else.

Users' text enters the page only as JSON, and the scripts put it only into text nodes. Should either slip, the page's
security policy still runs no script but its own, and loads nothing.
"""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any

_SCRIPTS = ("common", "scores", "charts", "attention", "sentences", "blind")


def render(data: dict[str, Any]) -> bytes:
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    # Blind votes are kept in the browser under this key, so they outlive a new page about the same translations.
    key = _digest(json.dumps([data["sources"], [(each["name"], each["lines"]) for each in data["systems"]]]))
    # JavaScript's JSON has no NaN, which someone's metric may give.
    finite = json.loads(json.dumps(data | {"key": key}), parse_constant=lambda _: None)
    # Without a "<", no text can close the element that holds it, or open a comment in it.
    text = json.dumps(finite, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    page = Template(_read("page.html"))
    return page.substitute(style=_read("page.css"), script=script, digest=_digest(script), data=text).encode()


def _read(name: str) -> str:
    return (files("zoo.comparison") / "page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
