"""What a program or a plugin can rely on, as JSON. At a release: `python tests/surface.py > …/surface.json`."""

import dataclasses
import importlib
import inspect
import json
import re
from pathlib import Path

import zoo
from zoo import registry
from zoo.cli import zoo as commands
from zoo.options import describe

MADE_BY_THE_CORE = ("Checkpoint", "Predictor", "Stepper", "Translator")
"""Their constructors are not public."""


def parameters(function):
    """Each parameter as `name`, `name=` with a default, `*name` or `**name`. A bare `*` precedes the keyword-only."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        words.append(stars + parameter.name + "=" * (parameter.default is not parameter.empty))
    return " ".join(words)


def members(name, thing, shown=None):
    """A name and its public members, each with its parameters or, if it is not called, None.

    `shown` names the members, where only those that the manual shows are public.
    """
    called = inspect.isroutine(thing) or (inspect.isclass(thing) and not issubclass(thing, BaseException))
    yield name, parameters(thing) if called and name.partition(":")[2] not in MADE_BY_THE_CORE else None
    if inspect.isclass(thing):
        names = {member for base in thing.__mro__ if base.__module__.startswith("zoo") for member in vars(base)}
        names |= {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        for member in sorted(member for member in shown or names if not member.startswith(("_", "test_"))):
            value = getattr(thing, member, None)
            yield f"{name}.{member}", parameters(value) if inspect.isroutine(value) and callable(value) else None


def manual():
    return "".join(page.read_text(encoding="utf-8") for page in sorted(Path(zoo.__file__).parents[1].glob("docs/*.md")))


def public_names():
    """For each public module, the names that the manual lists."""
    table = manual().partition("## What is public")[2].partition("\n#")[0]
    rows = re.findall(r"^\| `([\w.]+)` \| (.*) \|$", table, re.M)
    return {module: re.findall(r"`(\w+)`", names) for module, names in rows}


def stepper_members():
    """The members of a stepper that the manual lists. test_guide.py looks for them on a real one."""
    table = manual().partition("| Of the stepper")[2].partition("\n\n")[0]
    return {name for cell in re.findall(r"^\| (`.*?) \|", table, re.M) for name in re.findall(r"`(\w+)", cell)}


def surface():
    """The public names, the methods that a plugin must write, each command's flags and each built-in's options."""
    called = set(re.findall(r"\.(\w+)\(", manual()))
    shown = {name: called & set(dir(getattr(zoo, name))) for name in ("Predictor", "Translator")}
    shown["Stepper"] = stepper_members()
    names, abstract = {}, {}
    for module, listed in public_names().items():
        for name in listed:
            thing = getattr(importlib.import_module(module), name)
            names |= dict(members(f"{module}:{name}", thing, shown.get(name)))
            if inspect.isclass(thing):
                abstract[f"{module}:{name}"] = sorted(getattr(thing, "__abstractmethods__", ()))
    flags = {
        name: sorted(flag for each in command.params for flag in (*each.opts, *each.secondary_opts) if flag[0] == "-")
        for name, command in commands.commands.items()
    }
    plugins = {
        f"{plugin.kind} {plugin.name}": sorted(option.name for option in describe(plugin.spec.options))
        for plugin in registry.plugins()
        if plugin.distribution == registry.OWN_DISTRIBUTION
    }
    return {"names": names, "abstract": abstract, "flags": flags, "plugins": plugins}


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
