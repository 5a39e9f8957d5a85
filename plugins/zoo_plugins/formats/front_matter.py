"""The YAML or TOML at the top of a site's page. Its `title` and `description` are translated, and the rest stays."""

import json
import re
import tomllib
from collections.abc import Iterator
from math import inf

import yaml

from zoo.documents import Edit, Job, Passage

_FRONT_MATTER = re.compile(
    r"(?s)---[ \t]*\n(?!\s*\n)(?:.*?\n)??(?:---|\.\.\.)[ \t]*(?=\n|\Z)|\+\+\+[ \t]*\n.*?\n\+\+\+[ \t]*(?=\n|\Z)"
)
_KEYS = ("title", "description")
_TOML_STRING = r""""{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*\'"""
_TOML = re.compile(rf"(?ms)^[ \t]*(?:(?P<table>\[[\w.\[\]-]+\])|(?P<key>[\w-]+)[ \t]*=[ \t]*(?P<value>{_TOML_STRING}))")
_YAML_OPENING = (yaml.BlockMappingStartToken, yaml.BlockSequenceStartToken, yaml.FlowMappingStartToken)
_YAML_CLOSING = (yaml.BlockEndToken, yaml.FlowMappingEndToken, yaml.FlowSequenceEndToken)


def front_matter(text: str) -> str:
    """The front matter that a page starts with, up to the end of its closing `---` or `+++`, or an empty string."""
    return match[0] if (match := _FRONT_MATTER.match(text)) else ""


def translate_front_matter(source: str, job: Job) -> Iterator[Edit]:
    """The edits that translate a front matter, with each value quoted as its language needs."""
    job.require_length(len(source), 1)
    is_toml = source.startswith("+")
    try:
        values = list(_toml_values(source) if is_toml else _yaml_values(source))
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        job.warn(1, f"The front matter is not valid {'TOML' if is_toml else 'YAML'}, so it stays as it was.")
        return
    for start, end, value in values:
        translation = job.translate(Passage(text := " ".join(value.split())), source.count("\n", 0, start) + 1).text
        if translation != text:
            quoted = json.dumps(translation, ensure_ascii=False) if is_toml else _yaml(translation, source[start])
            yield Edit(start, end, quoted)


def _toml_values(source: str) -> Iterator[Edit]:
    """The strings to translate, each with its place. Keys after the first table's heading belong to that table."""
    for match in _TOML.finditer(source):
        if match["table"]:
            return
        if match["key"].lower() in _KEYS:
            yield Edit(*match.span("value"), tomllib.loads(f"value = {match['value']}")["value"])


def _yaml_values(source: str) -> Iterator[Edit]:
    """The strings to translate, each with its place. Only keys at the top level count."""
    tokens = [token for token in yaml.scan(source) if not isinstance(token, (yaml.AnchorToken, yaml.TagToken))]
    depth = 0
    for key, colon, token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += isinstance(key, (*_YAML_OPENING, yaml.FlowSequenceStartToken)) - isinstance(key, _YAML_CLOSING)
        wanted = depth == 1 and isinstance(colon, yaml.ValueToken) and str(getattr(key, "value", "")).lower() in _KEYS
        if wanted and isinstance(token, yaml.ScalarToken) and not (token.plain and _is_no_string(token.value)):
            start = token.start_mark.index
            yield Edit(start, start + len(source[start : token.end_mark.index].rstrip()), token.value)


def _is_no_string(plain: str) -> bool:
    """Whether YAML reads an unquoted value as something else, such as true, null or a date."""
    return not yaml.resolver.Resolver().resolve(yaml.ScalarNode, plain, (True, False)).endswith(":str")


def _yaml(text: str, first: str) -> str:
    """A string on one line of YAML. It is bare where that is safe and the old one, which began with `first`, was."""
    bare = first not in "\"'|>" and re.fullmatch(r"\w[\w .!?()/-]*(?<! )", text) and not _is_no_string(text)
    return text if bare else yaml.safe_dump(text, default_style='"', allow_unicode=True, width=inf).rstrip("\n")
