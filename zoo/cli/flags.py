"""Flags that commands share, and the flags that come from plugins' options."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from zoo import registry
from zoo.errors import ZooError
from zoo.options import Option, describe

F = TypeVar("F", bound=Callable[..., Any])

PREFIXES = {
    "architecture": "model",
    "language-model": "model",
    "objective": "objective",
    "search": "search",
    "metric": "metric",
    "exporter": "format",
}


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
            else:
                given[prefix][name.replace("_", "-")] = value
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


def refuse_given(names: Iterable[str], cause: str) -> None:
    """Refuse any of these parameters of the running command that the user gave."""
    context = click.get_current_context()
    flags = {each.name: "/".join([each.opts[-1], *each.secondary_opts]) for each in context.command.params}
    for name in names:
        if name not in flags and (given := context.params[name]):  # A plugin's options.
            raise ZooError(f"{cause}, so leave out --{name.removesuffix('_options')}.{next(iter(given))}.")
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise ZooError(f"{cause}, so leave out {flags[name]}.")


def take_hardware(given: dict[str, Any]) -> dict[str, Any]:
    """Take the values of the flags `hardware` out of a command's arguments, as `zoo.load` wants them."""
    return {name: given.pop(name) for name in ("device", "kernels", "precision", "threads", "fast")}


def option_rows(plugin: registry.Plugin) -> list[tuple[str, str]]:
    """Each option's flag and help."""
    prefix = PREFIXES.get(plugin.kind, plugin.kind)
    return [(f"--{prefix}.{each.name} {_metavar(each)}", _help(each)) for each in describe(plugin.spec.options)]


def from_options(options: type) -> Callable[[F], F]:
    """A flag for each option of a dataclass. One that is not given is None."""
    return _together(*(click.option(f"--{o.name}", metavar=_metavar(o), help=_help(o)) for o in describe(options)))


def _metavar(option: Option) -> str:
    return "|".join(option.choices) or {int: "N", float: "X", bool: "true|false", str: "TEXT"}[option.type]


def _help(option: Option) -> str:
    default = str(option.default).lower() if option.type is bool else option.default
    return option.help + ("" if option.default is None else f"  [default: {default}]")


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


encoding = click.option("--encoding", default="utf-8", show_default=True, help="Of the input, such as cp949 or utf-16.")
columns = click.option("--columns", metavar="A,B", help="A table's columns, by their headers. With --lang, just one.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
metrics = click.option(
    "--metric", "metrics", multiple=True, default=("bleu", "chrf"), show_default=True, metavar="NAME", help="Repeats."
)
runtime: Any = _together(
    click.option("--device", default="auto", metavar="auto|cpu|cuda[:N]|mps", help="By default the best there is."),
    click.option("--kernels", default="auto", metavar="auto|triton|torch", help="auto is Triton on a GPU."),
    click.option(
        "--precision",
        default="auto",
        metavar="auto|float32|float16|bfloat16|int8",
        help="auto is what the hardware does natively, but float32 for translating on a CPU.",
    ),
)
prompt = click.option(
    "--prompt",
    metavar="TEMPLATE",
    help="What a language model is asked: with {source_language}, {target_language}, {text}.",
)
hardware: Any = _together(
    runtime,
    click.option(
        "--threads", type=int, metavar="N", help="Workers on a CPU.  [default: OMP_NUM_THREADS, or all cores]"
    ),
    click.option("--fast", is_flag=True, help="Trade a little quality for speed: int8 on a CPU, and a pruned beam."),
)
combining: Any = _together(
    prompt,
    click.option("--lm", metavar="MODEL", help="Add this language model's log-probability at each step."),
    click.option("--lm-weight", type=float, metavar="W", help="How much it counts.  [default: 0.1]"),
    click.option("--via", metavar="LANG", help="Translate into this language first, and from there to the target."),
)
translating: Any = _together(
    click.option(
        "--model",
        multiple=True,
        default=("transformer",),
        show_default=True,
        help="A name, a folder or a Hugging Face id. Repeat it for an ensemble.",
    ),
    click.option("--search", default="beam", show_default=True, help="One of the searches below."),
    click.option("--batch-size", type=int, metavar="N", help="Sentences translated together. It changes no result."),
    click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Decides what sampling draws."),
    click.option(
        "--max-length", type=int, metavar="N", help="The most tokens of a translation.  [default: 2 × source + 10]"
    ),
)
