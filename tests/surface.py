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
from zoo.search import Stepper


def parameters(function):
    """Each parameter as `name`, `name=` with a default, `*name` or `**name`. A bare `*` precedes the keyword-only."""
    found = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in found):
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + "=" * (each.default is not each.empty))
    return " ".join(found)


def members(name, thing, constructed=True):
    """A name and its public members, each with its parameters or, if it is not called, None."""
    called = inspect.isroutine(thing) or (inspect.isclass(thing) and not issubclass(thing, BaseException))
    yield name, parameters(thing) if constructed and called else None
    if inspect.isclass(thing):
        own = {member for base in thing.__mro__ if base.__module__.startswith("zoo") for member in vars(base)}
        own |= {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        for member in sorted(member for member in own if not member.startswith(("_", "test_"))):
            value = getattr(thing, member, None)
            yield f"{name}.{member}", parameters(value) if inspect.isroutine(value) and callable(value) else None


def surface():
    """The public names, the methods that a plugin must write, each command's flags and each built-in's options."""
    docs = Path(zoo.__file__).parents[1] / "docs"
    guide = "".join(page.read_text(encoding="utf-8") for page in (docs / "contracts.md", docs / "plugins.md"))
    rows = re.findall(r"^\| `([\w.]+)` \| (.*) \|$", guide.partition("## What is public")[2], re.M)
    public = {module: re.findall(r"`(\w+)`", names) for module, names in rows}
    names, abstract = {}, {}
    for module, listed in public.items():
        for name in listed:
            thing = getattr(importlib.import_module(module), name)
            # The core makes these, so their constructors are its own affair.
            made = name in ("Checkpoint", "Predictor", "Stepper", "Translator")
            names |= dict(members(f"{module}:{name}", thing, not made))
            if inspect.isclass(thing):
                abstract[f"{module}:{name}"] = sorted(getattr(thing, "__abstractmethods__", ()))
    # Of a stepper, only the members that the guide lists are public. Its constructor sets some of them.
    listed = set(re.findall(r"`(\w+)", guide.partition("| Of the stepper")[2].partition("\n\n")[0]))
    names = dict.fromkeys(f"zoo.search:Stepper.{member}" for member in Stepper.__init__.__code__.co_names) | names
    names = {key: value for key, value in names.items() if "Stepper." not in key or key.split(".")[-1] in listed}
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
