"""`zoo serve`."""

from typing import Any

import click

from zoo.cli import flags
from zoo.engine.options import AUTO, LoadOptions
from zoo.errors import ZooError
from zoo.serving.config import ServerOptions
from zoo.translation.options import TranslateOptions


@click.command(cls=flags.PluginCommand, kinds=("search",))
@flags.of(ServerOptions)
@flags.of(TranslateOptions)
@flags.glossary_file
@flags.of(LoadOptions, model=(AUTO,))
def serve(**given: Any) -> None:
    """Translate for other programs and for browsers, in the protocols of LibreTranslate and DeepL and in our own.

    The flags of `zoo run` hold for whatever a request leaves out.
    """
    options, loading = ServerOptions.take(given), LoadOptions.take(given)
    if not loading.chooses:
        flags.refuse_given(["model_memory"], "Models that are named stay in memory")
    defaults = flags.take_translating(given, options.encoding)
    try:
        from zoo.serving import running
    except ModuleNotFoundError as error:
        raise ZooError(f"The server needs {error.name}, from an extra: pip install 'nmt-zoo[serve]'") from error
    running.serve(options, loading, defaults)


_model = next(flag for flag in serve.params if isinstance(flag, click.Option) and flag.name == "model")
_model.help = "auto, a name, a folder or a Hugging Face id. Repeat it to serve several, each on its own."
