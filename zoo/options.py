"""Options: fields of a dataclass that become flags, help text and saved configuration with no further code."""

import math
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from zoo.errors import ZooError, named, suggest

T = TypeVar("T")

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_PARSERS: dict[type, Callable[[str], Any]] = {bool: _TRUTHS.__getitem__, int: int, float: float}
_WANTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def option(default: T, help: str, *, least: float | None = None, most: float | None = None, **traits: Any) -> T:
    """A field of an options class. Its type is int, float, bool, str or a Literal of strings, and may allow None.

    The `traits` are for the core's own options: the further fields of `Option`.
    """
    return field(default=default, metadata={"help": help, "least": least, "most": most, **traits})


def same(given: T) -> T:
    """The `read` of an option that is taken as it comes, such as a name that may be a path."""
    return given


@dataclass(frozen=True)
class Option:
    """One field of an options class, from which a flag, a keyword and a field of a request are made."""

    name: str
    """The field's name, with hyphens."""
    type: type
    default: Any
    help: str = ""
    choices: tuple[str, ...] = ()
    optional: bool = False
    least: float | None = None
    most: float | None = None
    metavar: str = ""
    """What stands for its value in a command's help."""
    own_flag: str = ""
    """Its flag, without the hyphens in front, where that is not its name."""
    read: Callable[[Any], Any] | None = None
    """Checks and converts a value that is more than a number or a text. With () for a default, the flag repeats."""
    remote: bool | None = None
    """Whether a server's callers may set it, where the default of `is_remote` is wrong."""
    recorded: bool = True
    """False if it cannot change a job's output, so that the job may resume with another value."""

    @property
    def keyword(self) -> str:
        """Its name in Python."""
        return self.name.replace("-", "_")

    @property
    def flag(self) -> str:
        """The flag that changes it, without the hyphens in front: n-best, from, or no-split."""
        return self.own_flag or "no-" * (self.default is True) + self.name.rstrip("-")

    @property
    def is_remote(self) -> bool:
        """Whether a server's callers may set it. By default not if it is free text, which might be a path."""
        return (self.type is not str or bool(self.choices)) if self.remote is None else self.remote

    def convert(self, given: Any, prefix: str = "") -> Any:
        """This option's value from what a user typed or a program passed. A bad one raises ZooError.

        `prefix` is that of a plugin's options, such as `search.`.
        """
        if self.read:
            return self.read(given)
        text, name = str(given).strip().lower(), named(prefix + self.name)
        if self.optional and (given is None or (text == "none" and text not in self.choices)):
            return None
        if self.choices:
            spelled = {choice.lower(): choice for choice in self.choices}
            if text not in spelled:
                raise ZooError(f"{name} cannot be '{given}'. {suggest(text, self.choices)}")
            return spelled[text]
        if self.type is str and given is not None:
            return str(given)
        try:
            value = _PARSERS[self.type](text)
        except (KeyError, ValueError):
            value = math.nan
        if isinstance(value, float) and not math.isfinite(value):
            raise ZooError(f"{name} takes {_WANTED[self.type]}, not '{given}'.")
        if self.least is not None and value < self.least:
            raise ZooError(f"{name} must be at least {self.least}, not {given}.")
        if self.most is not None and value > self.most:
            raise ZooError(f"{name} must be at most {self.most}, not {given}.")
        return value


@cache
def describe(options: type) -> tuple[Option, ...]:
    """An `Option` for each field of a dataclass. A field that cannot become a flag raises TypeError."""
    hints, described = get_type_hints(options), []
    for declared in fields(options):
        hint, name = hints[declared.name], declared.name.replace("_", "-")
        traits = {key: value for key, value in declared.metadata.items() if key in Option.__annotations__}
        if "read" in traits:
            described.append(Option(name, str, declared.default, **traits))
            continue
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        kinds = [member for member in members if member is not NoneType] or [NoneType]
        choices = get_args(kinds[0]) if get_origin(kinds[0]) is Literal else ()
        kind = str if choices and all(isinstance(choice, str) for choice in choices) else kinds[0]
        if len(kinds) > 1 or kind not in _WANTED or declared.default is MISSING or not declared.init:
            raise TypeError(
                f"option '{declared.name}' needs a default and the type int, float, bool, str or a Literal of strings"
            )
        traits |= {"help": str(traits.get("help") or ""), "choices": choices, "optional": NoneType in members}
        described.append(Option(name, kind, declared.default, **traits))
        _check_default(described[-1])
    return tuple(described)


def _check_default(option: Option) -> None:
    """Raise TypeError for a default that would not come back unchanged from a model's saved configuration."""
    try:
        plain = isinstance(option.default, int | float | str | None)
        fits = plain and option.convert(option.default) == option.default
    except ZooError:
        fits = False
    if not fits:
        raise TypeError(f"option '{option.name}' has the default {option.default!r}, which it would refuse from a user")


def build(options: type[T], given: Mapping[str, Any] | None, *, owner: str, prefix: str = "") -> T:
    """An instance of the class `options`, from the values `given` by name, each checked and converted.

    A ZooError names `owner`, and each option after its `prefix`, such as `search.`.
    """
    known = {declared.name: declared for declared in describe(cast(type, options))}
    values = {}
    for key, value in (given or {}).items():
        name = key.replace("_", "-")
        if name not in known:
            raise ZooError(f"{owner} has no option {named(prefix + name)}. {suggest(name, known)}")
        values[known[name].keyword] = known[name].convert(value, prefix)
    try:
        return options(**values)
    except ValueError as error:  # From the class's own __post_init__.
        raise ZooError(f"{owner}: {error}") from error


@dataclass(frozen=True)
class Checked:
    """The base of the core's own options. An instance checks and converts its values as it is made."""

    def __post_init__(self) -> None:
        for option in self.declared():
            if (value := getattr(self, option.keyword)) is not option.default:
                object.__setattr__(self, option.keyword, option.convert(value))

    @classmethod
    def declared(cls) -> tuple[Option, ...]:
        """An `Option` for each field."""
        return describe(cast(Any, cls))

    @property
    def values(self) -> dict[str, Any]:
        """Each option's value, by its keyword."""
        return {key: getattr(self, key) for key in self.__dataclass_fields__}

    @classmethod
    def take(cls, arguments: dict[str, Any]) -> Self:
        """An instance from those of the `arguments` that are its fields, which are removed from the dict."""
        return cls(**{key: arguments.pop(key) for key in cls.__dataclass_fields__ if key in arguments})
