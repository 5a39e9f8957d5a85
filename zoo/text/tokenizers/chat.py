"""A model's chat template, which turns a prompt into the turns of a conversation."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from typing import Any, NoReturn

from zoo.errors import ZooError, named
from zoo.text import languages
from zoo.text.tokenizers import prompts

_SYSTEM, _USER, _ANSWER = "\ufdd2\ufdd3\ufdd4"  # Each stands for a message while a template is rendered.
_CODE = re.compile(r"""["']([a-z]{2,3}(?:-\w+)*)["']\s*:\s*["'][A-Z]""")  # As in "pt-BR": "Portuguese".


class Chat:
    """A Jinja template as transformers has them. It is a stranger's, so it runs in a sandbox and sees no user's text.

    One that cannot write a user's turn is a ValueError.
    """

    def __init__(self, template: str, tokens: Mapping[str, str]) -> None:
        self._template, self._tokens = template, tokens
        self.writes_prompt = "source_lang_code" in template
        """Whether it is given two languages' codes and the bare text, as TranslateGemma's is."""
        self._codes = _CODE.findall(template) if self.writes_prompt else []
        self._turns = cache(self._question)
        self._example = (self._codes[0] if self._codes else "en",) * 2
        try:
            self._turns(False, *self._example)
        except Exception as error:  # A template can raise anything.
            raise ValueError(f"its chat template cannot write one user's message ({error})") from error

    def wrap(self, prompt: str, from_: str | None, to: str | None, marked: Callable[[str], str]) -> str:
        """All that the model reads for a prompt, up to its answer. `marked` is applied to the template's own text."""
        system, user = prompts.turns(prompt)
        codes = (self._code(from_, "from_"), self._code(to, "to")) if self.writes_prompt else self._example
        try:
            text = marked(self._turns(bool(system), *codes))
        except Exception as error:
            what = f"a system turn, so leave {{system}} out of {named('prompt')}" if system else "these languages"
            raise ZooError(f"This model's chat template does not take {what}. It says: {error}") from error
        return re.sub(f"[{_SYSTEM}{_USER}]", lambda place: system if place[0] == _SYSTEM else user, text)

    def after_answer(self) -> str:
        """What the template writes after the model's answer, which opens with the token that ends its turn."""
        messages = [self._user(*self._example), {"role": "assistant", "content": _ANSWER}]
        try:
            return self._render(messages, add_generation_prompt=False).partition(_ANSWER)[2].lstrip()
        except Exception:  # It need not write answers at all.
            return ""

    def _code(self, language: str | None, option: str) -> str:
        language = prompts.required(language, option)
        return languages.resolve(language, self._codes, option) if self._codes else languages.standard(language)

    def _user(self, source: str, target: str) -> dict[str, Any]:
        request = {"type": "text", "source_lang_code": source, "target_lang_code": target, "text": _USER}
        return {"role": "user", "content": [request] if self.writes_prompt else _USER}

    def _question(self, system: bool, source: str, target: str) -> str:
        """The conversation up to the answer, with thinking off."""
        messages = [*[{"role": "system", "content": _SYSTEM}] * system, self._user(source, target)]
        text = self._render(messages, add_generation_prompt=True)
        if text.count(_USER) != 1 or (system and _SYSTEM not in text):
            raise ValueError("the message is left out or repeated")
        if text.rstrip().endswith("<think>"):  # DeepSeek-R1's has no switch, and its first line would be a thought.
            return f"{text.rstrip()}\n\n</think>\n\n"
        return text

    def _render(self, messages: list[dict[str, Any]], **switches: bool) -> str:
        variables = {"enable_thinking": False, "tools": None, "documents": None, **self._tokens, **switches}
        return str(_compiled(self._template).render(messages=messages, **variables))


@cache
def _compiled(template: str) -> Any:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def refuse(message: str) -> NoReturn:
        raise ValueError(message)

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda value, **how: json.dumps(value, **{"ensure_ascii": False, **how})
    sandbox.globals.update(raise_exception=refuse, strftime_now=lambda form: date.today().strftime(form))
    # Only training reads a `generation` block.
    return sandbox.from_string(re.sub(r"({%-?\s*(?:end)?)generation(\s*-?%})", r"\1with\2", template))
