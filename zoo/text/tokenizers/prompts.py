"""The words that ask a language model for a translation."""

import re

from zoo.errors import ZooError, named, suggest
from zoo.text.languages import english_name

TEXT = "{text}"
_FIELDS = ("source_language", "target_language", "text", "system", "user")
_TURNS = re.compile(r"\s*{system}(.*?){user}(.*)", re.DOTALL)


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
    prompt = prompt.replace("\\n", "\n")
    system, user = turns(prompt)
    if TEXT in system or re.search("{system}|{user}", system + user):
        raise ZooError(f"For a system turn, write {named('prompt')} as {{system}}...{{user}}...{TEXT}...")
    if TEXT not in user:
        raise ZooError(f"{named('prompt')} needs {TEXT}, where each sentence goes.")
    return prompt


def turns(prompt: str) -> tuple[str, str]:
    """A prompt's system message, which is empty if it has none, and its user's message."""
    return (match[1].strip(), match[2].lstrip()) if (match := _TURNS.fullmatch(prompt)) else ("", prompt)


def with_languages(prompt: str, from_: str | None, to: str | None) -> str:
    """The prompt with the languages' English names filled in. One that it needs and is not given is a `ZooError`."""
    for field, language, option in (("{target_language}", to, "to"), ("{source_language}", from_, "from_")):
        if field in prompt:
            prompt = prompt.replace(field, english_name(required(language, option)))
    return prompt


def required(language: str | None, option: str) -> str:
    """A language that the prompt names, or a `ZooError` that asks for its option if it is None."""
    if language is None:
        raise ZooError(f"The prompt names the language. Give {named(option)}, such as {named(option, 'ko')}.")
    return language
