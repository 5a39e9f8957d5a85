"""`zoo serve`."""

from dataclasses import fields
from typing import Any

import click

from zoo import options
from zoo.cli import flags, keeping
from zoo.errors import ZooError
from zoo.files import expand
from zoo.serving.config import KEYS_VARIABLE, Access, Limits


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs keys, or --allow-anyone.")
@click.option("--port", type=click.IntRange(0, 65535), default=5000, metavar="N", help="0 is any.  [default: 5000]")
@click.option("--keys", metavar="FILE", help=f"API keys, one to a line. ${KEYS_VARIABLE} gives more, with commas.")
@click.option("--allow-anyone", is_flag=True, help="Serve other machines with no keys.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Let this site's pages call the server. Repeats.")
@click.option("--state", metavar="DIR", help="Keep glossaries and translated files there, and not in memory.")
@flags.from_options(Limits)
@flags.translating
@flags.combining
@click.option("--from", "from_", metavar="LANG", help="The source language of a request that names none.")
@click.option("--to", metavar="LANG", help="The target language of a request that names none.")
@click.option("--n-best", type=int, default=1, metavar="N", help="Hypotheses for each sentence, on /api/translate.")
@click.option("--split/--no-split", default=True, help="Translate sentence by sentence, or each line whole.")
@keeping.options
@flags.encoding
@flags.hardware
def serve(
    host: str,
    port: int,
    keys: str | None,
    allow_anyone: bool,
    allow_origin: tuple[str, ...],
    state: str | None,
    model: tuple[str, ...],
    encoding: str,
    **rest: Any,
) -> None:
    """Translate for other programs and for browsers, in the protocols of LibreTranslate and DeepL and in our own.

    The flags of `zoo run` hold for whatever a request leaves out.
    """

    def taken(*names: str) -> dict[str, Any]:
        return {name: rest.pop(name, None) for name in names}

    access = Access.of(host, keys, allow_anyone, allow_origin)
    given = {name: value for name, value in taken(*(each.name for each in fields(Limits))).items() if value is not None}
    limits = options.build(Limits, given, owner="The server")
    try:
        from zoo.serving import running
    except ModuleNotFoundError as error:
        raise ZooError(f"The server needs {error.name}, from an extra: pip install 'nmt-zoo[serve]'") from error
    from zoo.loading import load

    line = keeping.arguments(taken(*keeping.NAMES), "jsonl", encoding) | taken("seed", "split", "max_length")
    shared = taken("search", "search_options", "n_best", "batch_size", "from_", "to", "via")
    defaults = running.Defaults(glossary=line.pop("glossary"), line=line, **shared)
    running.serve(
        lambda: {name: load(name, **rest) for name in dict.fromkeys(model)},
        defaults,
        host=host,
        port=port,
        access=access,
        limits=limits,
        state=None if state is None else expand(state),
        encoding=encoding,
    )


# The flags that are shared with `zoo run` and mean something else here, or nothing.
_shared = {each.name: each for each in serve.params if isinstance(each, click.Option)}
_shared["model"].help = "A name, a folder or a Hugging Face id. Repeat it to serve several, each on its own."
_shared["align"].help = "Add word alignments, on /api/translate."
serve.params.remove(_shared["review"])
