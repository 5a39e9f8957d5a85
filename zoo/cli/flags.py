"""Flags that commands share, and the flags that come from plugins' options."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from zoo import registry
from zoo.corpora import Pair, parse_pair
from zoo.errors import ZooError
from zoo.memory.files import MemoryFile
from zoo.options import Checked, Option, describe
from zoo.registry import PREFIXES
from zoo.text.terms import GlossaryFile
from zoo.training.settings import TrainOptions
from zoo.translation.options import TranslateOptions

F = TypeVar("F", bound=Callable[..., Any])

_ONCE = "is given more than once, and takes only one value. Give it once."


class PluginCommand(click.Command):
    """A command that takes `--search.size 5` and its like. Its function gets dicts, such as `search_options`."""

    def __init__(self, *arguments: Any, kinds: tuple[str, ...], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.kinds = kinds

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given: dict[str, dict[str, str]] = {PREFIXES[kind]: {} for kind in self.kinds}
        rest, words = [], iter(args)
        for word in words:
            flag, equals, value = word.partition("=")
            prefix, dot, name = flag.removeprefix("--").partition(".")
            if word == "--":
                rest += [word, *words]
            elif not (word.startswith("--") and dot and prefix in PREFIXES.values()):
                rest.append(word)
            elif prefix not in given:
                raise ZooError(f"`zoo {self.name}` takes no --{prefix}.* options, such as {flag}. See its --help.")
            elif not equals and (value := next(words, "--")).startswith("--"):
                raise ZooError(f"{flag} needs a value. A switch takes true or false.")
            elif (name := name.replace("_", "-")) in given[prefix]:
                raise ZooError(f"{flag} {_ONCE}")
            else:
                given[prefix][name] = value
        rest = super().parse_args(ctx, rest)
        ctx.params |= {f"{prefix}_options": values for prefix, values in given.items()}
        return rest

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for kind in self.kinds:
            for plugin in registry.of_kind(kind):
                if not plugin.error:
                    with formatter.section(f"--{PREFIXES[kind]} {registry.shortest_name(plugin)}"):
                        formatter.write_text(plugin.spec.summary)
                        if rows := option_rows(plugin):
                            formatter.write_dl(rows)


def refuse_repeats(command: click.Command, words: list[str]) -> None:
    """Refuse a flag that stands twice among a command's words, of which click would drop the first."""
    lenient = click.Context(command, resilient_parsing=True, ignore_unknown_options=True)
    for param, count in Counter(command.make_parser(lenient).parse_args(list(words))[2]).items():
        both_ways = param.secondary_opts and {*param.opts} & {*words} and {*param.secondary_opts} & {*words}
        if count > 1 and not param.multiple and (both_ways or not getattr(param, "is_flag", True)):
            raise ZooError(f"{'/'.join([*param.opts, *param.secondary_opts])} {_ONCE}")


def refuse_given(names: Iterable[str], cause: str) -> None:
    """Refuse any of these parameters of the running command that the user gave."""
    context = click.get_current_context()
    flags = {param.name: "/".join([*param.opts[-1:], *param.secondary_opts]) for param in context.command.params}
    for name in names:
        if name not in flags and (given := context.params[name]):  # A plugin's options.
            raise ZooError(f"{cause}, so leave out --{name.removesuffix('_options')}.{next(iter(given))}.")
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise ZooError(f"{cause}, so leave out {flags[name]}.")


def pair_of(given: str | None, trained: Iterable[list[tuple[str, str]]]) -> Pair:
    """The languages that --pair names, or else the one pair that every model was `trained` on."""
    known = [set(pairs) for pairs in trained if pairs]
    if not given and (not known or len(shared := set.intersection(*known)) != 1):
        raise ZooError("Name the languages with --pair, as in --pair en-de.")
    return parse_pair(given) if given else Pair(*shared.pop())


def option_rows(plugin: registry.Plugin) -> list[tuple[str, str]]:
    """Each option's flag and help."""
    prefix = PREFIXES.get(plugin.kind, plugin.kind)
    return [(f"--{prefix}.{opt.name} {_metavar(opt)}", _help(opt)) for opt in describe(plugin.spec.options)]


def from_options(options: type) -> Callable[[F], F]:
    """A flag for each option of a dataclass, which takes its value as text. One that is not given is None."""
    return _together(*(click.option(f"--{o.name}", metavar=_metavar(o), help=_help(o)) for o in describe(options)))


def of(options: type[Checked], *only: str, without: Iterable[str] = (), **defaults: Any) -> Callable[[F], F]:
    """The flags for one of the core's options classes, whose `take` makes it from the command's arguments.

    `only`, `without` and `defaults` go by keywords. `search_options` has no flag, as `PluginCommand` reads those.
    """
    chosen = {*(only or options.__dataclass_fields__)} - {*without, "search_options"}
    declared = (replace(option, default=defaults.get(option.keyword, option.default)) for option in options.declared())
    return _together(*(_flag(option) for option in declared if option.keyword in chosen))


def _flag(option: Option) -> Callable[[F], F]:
    flag, taken = f"--{option.flag}", [other.own_flag for other in TranslateOptions.declared()]
    if option.type is not bool:
        many = isinstance(option.default, tuple)
        shown = option.default not in (None, (), "auto")
        settings = {"default": option.default, "show_default": shown, "metavar": _metavar(option), "multiple": many}
        return click.option(flag, option.keyword, type=str, help=option.help, **settings)  # `Option` converts it.
    both = f"{' ' if option.name in taken else f'--{option.name}'}/{flag}" if option.default else flag
    return click.option(both, option.keyword, is_flag=True, default=option.default, help=option.help)


def _metavar(option: Option) -> str:
    usual = {int: "N", float: "X", bool: "true|false", str: "TEXT"}
    return option.metavar or "|".join(option.choices) or usual[option.type]


def _help(option: Option) -> str:
    default = str(option.default).lower() if option.type is bool else option.default
    return option.help + ("" if option.default is None else f"  [default: {default}]")


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


encoding: Any = of(TrainOptions, "encoding")
columns: Any = of(TrainOptions, "columns")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an output that was edited, or is not our own.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
metrics = click.option(
    "--metric", "metrics", multiple=True, default=("bleu", "chrf"), show_default=True, metavar="NAME", help="Repeats."
)
glossary_file: Any = _together(
    click.option("--columns", metavar="A,B", help="Of a glossary or memory whose header names no languages."),
    click.option("--glossary-encoding", metavar="NAME", help="Of the glossary.  [default: that of --encoding]"),
)


def take_translating(given: dict[str, Any], encoding: str) -> TranslateOptions:
    """The options of a command that has all their flags and `glossary_file`, taken out of its arguments."""
    columns, own_encoding = given.pop("columns"), given.pop("glossary_encoding")
    given["glossary"] = [GlossaryFile(name, columns, own_encoding or encoding) for name in given["glossary"]]
    if not given["glossary"] and ((columns and not given["memory"]) or own_encoding):
        raise ZooError("--columns and --glossary-encoding describe a glossary. Name one with --glossary.")
    return take_with_memory(given, columns, encoding)


def take_with_memory(given: dict[str, Any], columns: str | None, encoding: str) -> TranslateOptions:
    """A command's options, taken out of its arguments. Its --columns and --encoding serve a memory that needs them."""
    given["memory"] = [MemoryFile(name, columns, encoding) for name in given["memory"]]
    return TranslateOptions.take(given)
