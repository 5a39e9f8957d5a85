"""Options: fields of a dataclass that become flags, help text and saved configuration with no further code."""

import math
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from zoo.errors import ZooError, suggest

T = TypeVar("T")

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_PARSERS: dict[type, Callable[[str], Any]] = {bool: _TRUTHS.__getitem__, int: int, float: float}
_WANTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def option(default: T, help: str, *, least: float | None = None, most: float | None = None) -> T:
    """A field of an options class. Its type is int, float, bool, str or a Literal of strings, and may allow None."""
    return field(default=default, metadata={"help": help, "least": least, "most": most})


@dataclass(frozen=True)
class Option:
    name: str
    """The option's name as a flag spells it, with hyphens."""
    type: type
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    optional: bool = False
    least: float | None = None
    most: float | None = None

    def convert(self, given: Any, flag: str) -> Any:
        """This option's value from what a user typed or a program passed. A bad one raises ZooError, naming `flag`."""
        text = str(given).strip().lower()
        if self.optional and (given is None or (text == "none" and text not in self.choices)):
            return None
        if self.choices:
            spelled = {choice.lower(): choice for choice in self.choices}
            if text not in spelled:
                raise ZooError(f"{flag} cannot be '{given}'. {suggest(text, self.choices)}")
            return spelled[text]
        if self.type is str and given is not None:
            return str(given)
        try:
            value = _PARSERS[self.type](text)
        except (KeyError, ValueError):
            value = math.nan
        if isinstance(value, float) and not math.isfinite(value):
            raise ZooError(f"{flag} takes {_WANTED[self.type]}, not '{given}'.")
        if self.least is not None and value < self.least:
            raise ZooError(f"{flag} must be at least {self.least}, not {given}.")
        if self.most is not None and value > self.most:
            raise ZooError(f"{flag} must be at most {self.most}, not {given}.")
        return value


@cache
def describe(options: type) -> tuple[Option, ...]:
    """An `Option` for each field of a dataclass. A field that cannot become a flag raises TypeError."""
    hints, described = get_type_hints(options), []
    for each in fields(options):
        hint = hints[each.name]
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        kinds = [member for member in members if member is not NoneType] or [NoneType]
        choices = get_args(kinds[0]) if get_origin(kinds[0]) is Literal else ()
        kind = str if choices and all(isinstance(choice, str) for choice in choices) else kinds[0]
        if len(kinds) > 1 or kind not in _WANTED or each.default is MISSING or not each.init:
            raise TypeError(
                f"option '{each.name}' needs a default and the type int, float, bool, str or a Literal of strings"
            )
        help, least, most = (each.metadata.get(key) for key in ("help", "least", "most"))
        name = each.name.replace("_", "-")
        described.append(Option(name, kind, each.default, str(help or ""), choices, NoneType in members, least, most))
        _check_default(described[-1])
    return tuple(described)


def _check_default(option: Option) -> None:
    """Raise TypeError for a default that would not come back unchanged from a model's saved configuration."""
    try:
        plain = isinstance(option.default, int | float | str | None)
        fits = plain and option.convert(option.default, option.name) == option.default
    except ZooError:
        fits = False
    if not fits:
        raise TypeError(f"option '{option.name}' has the default {option.default!r}, which it would refuse from a user")


def build(options: type[T], given: Mapping[str, Any] | None, *, owner: str, prefix: str = "--") -> T:
    """An instance of the class `options`, from the values `given` by name, each checked and converted.

    A ZooError names `owner`, and spells each flag with `prefix`.
    """
    known = {each.name: each for each in describe(cast(type, options))}
    values = {}
    for key, value in (given or {}).items():
        name = key.replace("_", "-")
        if name not in known:
            raise ZooError(f"{owner} has no option {prefix}{name}. {suggest(name, known)}")
        values[name.replace("-", "_")] = known[name].convert(value, prefix + name)
    try:
        return options(**values)
    except ValueError as error:  # From the class's own __post_init__.
        raise ZooError(f"{owner}: {error}") from error
