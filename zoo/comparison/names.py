"""The names of systems. A terminal shows them as they were typed. The page is passed on, so it names no folder."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from zoo.files import last_part


def short_names(specs: Sequence[str]) -> list[str]:
    """A name for each path in a terminal: its last part, or all of it where two paths end alike."""
    tails = [Path(spec).name or spec for spec in specs]
    counts = Counter(tails)
    return [printable(tail if counts[tail] == 1 else spec) for spec, tail in zip(specs, tails, strict=True)]


def printable(name: str) -> str:
    """A name that is safe to print: U+FFFD stands for its escape codes, line breaks, and bytes that are no text."""
    return "".join(character if character.isprintable() else "\ufffd" for character in name)


def public(name: str) -> str:
    """A path's last part, or any other name whole, such as a Hugging Face id."""
    is_path = re.match(r"[~.]*[\\/]|[A-Za-z]:[\\/]", name) or os.path.lexists(os.path.expanduser(name))  # noqa: PTH111
    return printable(last_part(name) if is_path else name)


def public_settings(settings: str, separator: str) -> str:
    """A list of settings, such as a signature or `beam,size=2`, with each value made `public`."""
    fields = (re.split("([:=])", field, maxsplit=1) for field in settings.split(separator))
    return separator.join("".join([*key, public(value)]) for *key, value in fields)


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after those that are alike: `out.de (1)` and `out.de (2)`."""
    counts, distinct = Counter(names), list[str]()
    for name in names:
        options = (f"{name} ({number})" for number in range(1, 2 * len(names)))
        distinct.append(name if counts[name] == 1 else next(o for o in options if o not in (*names, *distinct)))
    return distinct
