"""The README of an exported folder: a model card as Hugging Face reads them, with an example that runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from zoo.exporter import Exported

Direction = tuple[str | None, str | None]


def direction(model: Exported) -> Direction:
    """The source and target languages of the example: a pair that the model was trained on, or else its first tags."""
    config = model.tokenizer
    source, target = next((pair for pair in model.pairs if model.to in (None, pair[1])), (None, None))
    target = model.to or target or next(iter(config.tags), None)
    return source or next((tag for tag in config.source_tags if tag != target), None), target


def usage(shown: Direction, code: str, tokens: Mapping[str, Mapping[str, Sequence[str]]]) -> str:
    """A card's section with the example, and a list of the tokens for each language where there is a choice."""
    languages = "".join(f" {word} {_code(each)}" for word, each in zip(("from", "into"), shown, strict=True) if each)
    parts = [f"Run this in the model's folder. It translates one sentence{languages}.", f"```python\n{code}```"]
    for heading, each in tokens.items():
        if len(each) > 1:
            rows = (f"- {_code(language)}: {_code(repr(list(names)))}" for language, names in sorted(each.items()))
            parts += [f"{heading} another language, put its tokens in place of the example's:", "\n".join(rows)]
    return "\n\n".join(parts)


def card(model: Exported, library: str, how: str) -> str:
    """The whole README, with `how` as its section on use."""
    languages = sorted({language for pair in model.pairs for language in pair})
    facts = {"library_name": library, "pipeline_tag": "translation", "tags": ["translation", "nmt-zoo"]}
    header = yaml.safe_dump(facts | ({"language": languages} if languages else {}), sort_keys=False)
    return f"---\n{header}---\n\n# {_code(Path(model.name).name)}\n\n## Use\n\n{how}\n"


def _code(text: str) -> str:
    """Markdown that shows a text as it is, on one line."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
