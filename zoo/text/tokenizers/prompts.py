"""The words that ask a language model for a translation, and the chat template around them."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import NoReturn

from zoo.errors import ZooError, named, suggest
from zoo.text.languages import english_name

TEXT = "{text}"
_FIELDS = ("source_language", "target_language", "text")
_MESSAGE = "\ufdd2"  # Stands for the user's message while a chat template is rendered.


def default(chat: bool, knows_source: bool) -> str:
    """The prompt for a model that follows instructions (`chat`), or for one that only continues a text."""
    if not chat:
        return ("{source_language}" if knows_source else "Text") + ": {text}\n{target_language}:"
    source = " from {source_language}" if knows_source else ""
    return f"Translate this text{source} into {{target_language}}. Answer with the translation only.\n\n{TEXT}"


def checked(prompt: str) -> str:
    """A prompt as a user typed it, with a line break for each \\n. One with no place for the text is refused."""
    for name in re.findall(r"{(\w+)}", prompt):
        if name not in _FIELDS:
            raise ZooError(f"{named('prompt')} has no field {{{name}}}. {suggest(name, _FIELDS)}")
    if TEXT not in prompt:
        raise ZooError(f"{named('prompt')} needs {TEXT}, where each sentence goes.")
    return prompt.replace("\\n", "\n")


def with_languages(prompt: str, from_: str | None, to: str | None) -> str:
    """The prompt with the languages' English names filled in. One that it needs and is not given is a `ZooError`."""
    for field, language, option in (("{target_language}", to, "to"), ("{source_language}", from_, "from_")):
        if field in prompt:
            if language is None:
                raise ZooError(f"The prompt names the language. Give {named(option)}, such as {named(option, 'ko')}.")
            prompt = prompt.replace(field, english_name(language))
    return prompt


def turn(template: str, tokens: Mapping[str, str]) -> tuple[str, str]:
    """What a chat template writes before one user's message, and after it up to the answer, with thinking off.

    The template is a stranger's, so it runs in Jinja's sandbox, and never sees a user's text.
    """
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def refuse(message: str) -> NoReturn:
        raise ValueError(message)

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda value, **how: json.dumps(value, **{"ensure_ascii": False, **how})
    sandbox.globals.update(raise_exception=refuse, strftime_now=date.today().strftime)
    # Only training reads a `generation` block.
    template = re.sub(r"({%-?\s*(?:end)?)generation(\s*-?%})", r"\1with\2", template)
    try:
        before, after = (
            sandbox.from_string(template)
            .render(
                messages=[{"role": "user", "content": _MESSAGE}],
                add_generation_prompt=True,
                enable_thinking=False,
                tools=None,
                documents=None,
                **tokens,
            )
            .split(_MESSAGE)
        )
    except Exception as error:  # A template can raise anything.
        raise ValueError(f"its chat template cannot write one user's message ({error})") from error
    if after.rstrip().endswith("<think>"):  # DeepSeek-R1's has no switch, and its first line would be a thought.
        after = f"{after.rstrip()}\n\n</think>\n\n"
    return before, after
