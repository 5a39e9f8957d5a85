"""Text to a model's token ids and back. Special tokens and language tags go in by id, never as text."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from zoo.errors import ZooError, named
from zoo.files import replacing
from zoo.text import languages
from zoo.text.lines import normalize
from zoo.text.tokenizers import prompts, punctuation
from zoo.text.tokenizers.chat import Chat
from zoo.text.tokenizers.pieces import MARK, Pieces, SentencePieces, learn

_BREAK, _CONTROL = re.compile("[\n\r]"), re.compile("[\0-\x1f]")


@dataclass(frozen=True, kw_only=True)
class TokenizerConfig:
    """The tokenizer section of a model's configuration. The defaults are those of a vocabulary learned here."""

    size: int
    """How many ids the model has, which may be more than there are pieces."""
    source_file: str = "tokenizer.model"
    """A SentencePiece model or, if its name ends in .json, a tokenizer of the `tokenizers` library."""
    target_file: str = "tokenizer.model"
    ids_file: str | None = None
    """A JSON object from piece to id, where the model's ids are not SentencePiece's."""
    target_ids_file: str | None = None
    """Another such object, where the target has ids of its own."""
    fairseq_ids: bool = False
    """Whether <s>, <pad>, </s> and <unk> come first, and the other ids are one higher than SentencePiece's."""
    pad: int = 0
    unknown: int = 1
    start: int = 2
    end: int = 3
    other_ends: list[int] = field(default_factory=list)
    """More ids that end a translation."""
    opening: list[int] = field(default_factory=list)
    """Ids that come first in every source."""
    forced: list[int] = field(default_factory=list)
    """Ids that the decoder reads after the start token, before it writes."""
    tags: dict[str, int] = field(default_factory=dict)
    """For each target language, the id that asks for it."""
    tag_place: Literal["source", "after-start", "start"] = "source"
    """Where that id goes: before the source, forced after the decoder's start token, or in place of that token."""
    tags_reach_decoder: bool = True
    """Whether the decoder adds a source's tag to every token's embedding, which zero-shot translation needs."""
    source_tags: dict[str, int] = field(default_factory=dict)
    """For each source language, the id that announces it."""
    source_tag_last: bool = False
    """Whether that id follows the source's end, and does not go before the text."""
    source_end: bool = True
    """Whether a source closes with `end`."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """For each target language, the text that goes before the source."""
    causal: bool = False
    """Whether the model continues a text. Its source is then a prompt, and a line break ends its answer."""
    prompt: str | None = None
    """The source's template, with {text}, {source_language} and {target_language}. `causal` has a default."""
    chat_template: str | None = None
    """A Jinja template as transformers has them, in which the prompt is a user's message and perhaps the system's."""
    chat_tokens: dict[str, str] = field(default_factory=dict)
    """That template's variables, such as `bos_token`."""

    def __post_init__(self) -> None:
        ids = [self.pad, self.unknown, self.start, self.end, *self.other_ends, *self.opening, *self.forced]
        if not all(n in range(self.size) for n in (*ids, *self.tags.values(), *self.source_tags.values())):
            raise ValueError("a special token's id is outside the vocabulary")

    @property
    def files(self) -> list[str]:
        return sorted({self.source_file, self.target_file, *filter(None, (self.ids_file, self.target_ids_file))})

    @property
    def prompted(self) -> bool:
        """Whether the model is asked for a translation in words that name the languages."""
        return self.causal or self.prompt is not None

    def bare(self) -> "TokenizerConfig":
        """The same pieces and special ids, without a model's language tags, prefixes and prompt."""
        kept = "size source_file target_file ids_file target_ids_file fairseq_ids pad unknown start end"
        return TokenizerConfig(**{name: getattr(self, name) for name in kept.split()})


class Tokenizer:
    """A model's vocabulary, and how it frames a sentence. `files` holds the bytes of each file that `config` names."""

    def __init__(self, config: TokenizerConfig, files: Mapping[str, bytes]) -> None:
        self.config, self.files = config, dict(files)
        source = config.source_file, config.ids_file
        target = config.target_file, config.target_ids_file or config.ids_file
        self._source = self._open(*source)
        self._target = self._source if target == source else self._open(*target)
        self._replacements = {
            side: punctuation.replacements(side, config.unknown) for side in {self._source, self._target}
        }
        self._chat = Chat(config.chat_template, config.chat_tokens) if config.chat_template else None
        if config.prompt and self._chat and self._chat.writes_prompt:
            raise ZooError(f"This model's chat template writes its own prompt, so leave out {named('prompt')}.")
        if config.prompt and not self._chat and prompts.turns(config.prompt)[1] != config.prompt:
            raise ZooError(f"This model has no chat template, so leave {{system}} out of {named('prompt')}.")

    def _open(self, name: str, ids_file: str | None) -> Pieces:
        config = self.config
        if name.endswith(".json"):
            from zoo.text.tokenizers.json_pieces import JsonPieces  # Most models do without its library.

            pieces: Pieces = JsonPieces(name, self.files, config.unknown)
        else:
            pieces = SentencePieces(name, self.files, config.unknown, ids_file, config.fairseq_ids)
        if set(range(config.size, len(pieces.names))) - pieces.special:  # BART's <mask> may lie beyond, unused.
            raise ValueError(f"the tokenizer has more pieces than the model's {config.size:,} ids")
        pieces.names, pieces.special = pieces.names[: config.size], {n for n in pieces.special if n < config.size}
        return pieces

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int) -> "Tokenizer":
        """Learn byte-pair pieces from normalized sentences. A small text gets fewer than `size`."""
        model, size = learn(sentences, size)
        return cls(TokenizerConfig(size=size), {"tokenizer.model": model})

    @classmethod
    def load(cls, folder: Path, config: TokenizerConfig) -> "Tokenizer":
        return cls(config, {name: (folder / name).read_bytes() for name in config.files})

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            with replacing(folder / name) as file:
                file.write(content)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for two tokenizers that give the same ids to the same pieces."""
        return hashlib.sha256(b"".join(self.files[name] for name in self.config.files)).hexdigest()[:16]

    @cached_property
    def pieces(self) -> list[str]:
        """The target's piece for each id, or an empty string for an id that has none."""
        return self._named(self._target)

    @cached_property
    def source_pieces(self) -> list[str]:
        """The source's piece for each id. They differ from `pieces` only with a vocabulary for each side."""
        return self._named(self._source)

    def _named(self, side: Pieces) -> list[str]:
        names = side.names + [""] * (self.config.size - len(side.names))
        for language, number in self.config.source_tags.items():
            names[number] = names[number] or language
        return names

    @property
    def replacements(self) -> dict[str, str]:
        """The plain form in which a source's punctuation is read, for each mark that the vocabulary lacks."""
        return {chr(code): plain for code, plain in self._replacements[self._source].items()}

    def with_tags(self, wanted: Iterable[str]) -> "Tokenizer":
        """This tokenizer, with a spare id given to each of the `wanted` languages that has no tag yet."""
        tags = dict(self.config.tags)
        spare = [n for n in sorted(self._target.special - {*tags.values()}) if self.pieces[n].startswith("<tag")]
        for language in sorted(set(wanted) - set(tags) - set(self.config.prefixes)):
            if spare:
                tags[language] = spare.pop(0)
            elif not self.config.prompted and self.tag(language) is None:
                raise ZooError(
                    f"The vocabulary has no spare id for a tag for '{language}'. Use fewer target languages."
                )
        return self if tags == self.config.tags else Tokenizer(replace(self.config, tags=tags), self.files)

    def tag(self, to: str | None) -> int | None:
        """The id that asks for a target language, by any of its names, or None if the model has none."""
        return _lookup(self.config.tags, to)

    def prompt(self, to: str | None, from_: str | None) -> str:
        """The words that ask for a direction, with {text} for the line, before a chat template goes round them."""
        if not self.config.prompted or (self._chat and self._chat.writes_prompt):
            return prompts.TEXT
        prompt = self.config.prompt or prompts.default(bool(self._chat), from_ is not None)
        return prompts.with_languages(prompt, from_, to).replace(MARK, "")

    def encode_source(self, lines: Sequence[str], to: str | None = None, from_: str | None = None) -> list[list[int]]:
        """Each line's ids as the encoder reads them: its `encode_body` within the `frame`."""
        before, after = self.frame(to, from_)
        return [[*before, *ids, *after] for ids in self.encode_body(lines, to, from_)]

    def frame(self, to: str | None, from_: str | None) -> tuple[list[int], list[int]]:
        """The ids before and after every source of a direction: tags, a prefix and the end."""
        config = self.config
        before, after = list(config.opening), [config.end] if config.source_end else []
        if (announced := _lookup(config.source_tags, from_)) is not None:
            (after if config.source_tag_last else before).append(announced)
        if (tag := self.tag(to)) is not None and config.tag_place == "source":
            before.append(tag)
        if to in config.prefixes:
            before += self._encode(self._source, [config.prefixes[to]])[0]
        return before, after

    def encode_body(self, lines: Sequence[str], to: str | None, from_: str | None) -> list[list[int]]:
        """Each line's own ids as a source. Where the model has a prompt they include it, since pieces span the join."""
        return self._encode(self._source, lines, self._template(to, from_))

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line's ids as a translation: its pieces and the end."""
        return [[*ids, self.config.end] for ids in self._encode(self._target, lines, self._answer)]

    def forced(self, to: str | None) -> list[int]:
        """What the decoder reads before it writes, or nothing where that is just the start token."""
        config, tag = self.config, self.tag(to)
        if tag is None or config.tag_place == "source":
            return [config.start, *config.forced] if config.forced else []
        return [config.start, tag, *config.forced] if config.tag_place == "after-start" else [tag, *config.forced]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of a translation's ids, normalized, so it holds no line break whatever bytes they spell."""
        text = self._target.decode([number for number in ids if number not in self._textless])
        return normalize(_BREAK.split(text.lstrip())[0] if self.config.causal else text)

    def invent(self, draws: Sequence[Sequence[float]]) -> list[str]:
        """Made-up sources, with a piece for each number from 0 to 1. Low ids are common, as in Zipf's law."""
        side = self._source
        ids = [number for number, name in enumerate(side.names) if name and number not in side.special]
        return [normalize(side.decode([ids[int(len(ids) ** draw) - 1] for draw in row])) for row in draws]

    @cached_property
    def other_ends(self) -> list[int]:
        """The configuration's other ends, and the token that ends a turn in the chat template, which it may omit."""
        config, side = self.config, self._target
        first = side.encode([side.marked(self._chat.after_answer())])[0][:1] if self._chat else []
        return [*config.other_ends, *(side.special.intersection(first) - {config.end, *config.other_ends})]

    @cached_property
    def unwritable(self) -> list[int]:
        """Ids that no search may produce: special tokens but the ends, tags, and control characters."""
        spaces = "\t\n\r" if self.config.target_file.endswith(".json") else ""  # Such pieces hold punctuation too.
        control = [n for n, text in enumerate(self._alone) if set(_CONTROL.findall(text)) - set(spaces)]
        return sorted({*self._textless, *control} - {self.config.end, *self.other_ends})

    @cached_property
    def blank(self) -> list[int]:
        """Ids that write only white space, or nothing."""
        return [number for number, text in enumerate(self._alone) if not text.strip()] + self.other_ends

    @cached_property
    def closing(self) -> list[int]:
        """Ids after which a translation that has any text is over: the other ends, and a causal model's line breaks."""
        breaks = [n for n, text in enumerate(self._alone) if _BREAK.search(text)] if self.config.causal else []
        return [*self.other_ends, *breaks]

    @cached_property
    def _alone(self) -> list[str]:
        return self._target.alone()

    @cached_property
    def _textless(self) -> set[int]:
        config = self.config
        special = {config.pad, config.unknown, config.start, config.end, *config.other_ends, *self._target.special}
        if not config.target_ids_file:  # A tag's id is the source's.
            special.update(config.tags.values(), config.source_tags.values())
        nameless = (number for number, name in enumerate(self._target.names) if not name)
        return {*special, *nameless, *range(len(self._target.names), config.size)}

    def _template(self, to: str | None, from_: str | None) -> str:
        """The template of a source, with {text} for the line."""
        prompt, marked = self.prompt(to, from_), self._source.marked
        return self._chat.wrap(prompt, from_, to, marked) if self._chat else marked(prompt)

    @cached_property
    def _answer(self) -> str:
        """The template of a translation. After a prompt such as `French:` it opens with a space."""
        if not self.config.causal or self._chat or (self.config.prompt or "")[-1:].isspace():
            return prompts.TEXT
        adds_space = self.pieces[self._target.encode(["a"])[0][0]][0] in "\u2581\u0120"
        return prompts.TEXT if adds_space else f" {prompts.TEXT}"

    def _encode(self, side: Pieces, lines: Sequence[str], template: str = prompts.TEXT) -> list[list[int]]:
        around = template.split(prompts.TEXT)
        if table := self._replacements[side]:
            lines = [line if line.isascii() else normalize(line).translate(table) for line in lines]
        rows = side.encode([normalize(line).replace(MARK, "\ufffd").join(around) for line in lines])
        if not (typed := self._typed_tags if side is self._source else None):
            return rows
        return [[meant for number in row for meant in typed.get(number, (number,))] for row in rows]

    @cached_property
    def _typed_tags(self) -> dict[int, list[int]]:
        """How to spell each tag that is an ordinary piece, as MADLAD's are, when a text holds it."""
        side, tags = self._source, {*self.config.tags.values(), *self.config.source_tags.values()}
        return {n: side.spelled(n, self.config.unknown) for n in tags - side.special if n < len(side.names)}


def _lookup(tags: Mapping[str, int], language: str | None) -> int | None:
    """The id of the one tag that a language's name means, or None."""
    if language is None:
        return None
    fitting = [language] if language in tags else languages.matches(language, tags)
    return tags[fitting[0]] if len(fitting) == 1 else None
