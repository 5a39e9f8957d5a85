"""`zoo serve`."""

from typing import Any

import click

from zoo import options
from zoo.cli import flags
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError
from zoo.files import expand
from zoo.serving.config import KEYS_VARIABLE, Access, Limits
from zoo.translation.options import TranslateOptions


@click.command(cls=flags.PluginCommand, kinds=("search",))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs keys, or --allow-anyone.")
@click.option("--port", type=click.IntRange(0, 65535), default=5000, metavar="N", help="0 is any.  [default: 5000]")
@click.option("--keys", metavar="FILE", help=f"API keys, one to a line. ${KEYS_VARIABLE} gives more, with commas.")
@click.option("--allow-anyone", is_flag=True, help="Serve other machines with no keys.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Let this site's pages call the server. Repeats.")
@click.option("--state", metavar="DIR", help="Keep glossaries and translated files there, and not in memory.")
@flags.from_options(Limits)
@flags.encoding
@flags.of(TranslateOptions)
@flags.glossary_file
@flags.of(LoadOptions)
def serve(
    host: str,
    port: int,
    keys: str | None,
    allow_anyone: bool,
    allow_origin: tuple[str, ...],
    state: str | None,
    encoding: str,
    **rest: Any,
) -> None:
    """Translate for other programs and for browsers, in the protocols of LibreTranslate and DeepL and in our own.

    The flags of `zoo run` hold for whatever a request leaves out.
    """
    access, defaults = Access.of(host, keys, allow_anyone, allow_origin), flags.take_translating(rest, encoding)
    loading = LoadOptions.take(rest)
    limits = options.build(Limits, {name: v for name, v in rest.items() if v is not None}, owner="The server")
    try:
        from zoo.serving import running
    except ModuleNotFoundError as error:
        raise ZooError(f"The server needs {error.name}, from an extra: pip install 'nmt-zoo[serve]'") from error
    from zoo.loading import load_each

    running.serve(
        lambda: load_each(loading),
        defaults,
        host=host,
        port=port,
        access=access,
        limits=limits,
        state=None if state is None else expand(state),
        encoding=encoding,
    )


_model = next(flag for flag in serve.params if isinstance(flag, click.Option) and flag.name == "model")
_model.help = "A name, a folder or a Hugging Face id. Repeat it to serve several, each on its own."
