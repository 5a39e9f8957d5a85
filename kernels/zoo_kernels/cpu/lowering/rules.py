"""The table from an operator's name to its rule: a function that takes its arguments and records kernels' calls."""

from collections.abc import Callable
from typing import Any

RULES: dict[str, Callable[..., Any]] = {}
"""A rule raises TypeError for a form of its operator that the kernels lack."""


def rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: RULES.update(dict.fromkeys(names, function)) or function
