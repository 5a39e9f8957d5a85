"""A vocabulary of whole words, for a language model that counts them. Words are what white space separates."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from zoo.text.lines import normalize
from zoo.text.tokenizers.tokenizer import Tokenizer, TokenizerConfig

_FILE = "words.json"
SPECIAL = ("<unk>", "<s>", "</s>")


class Words(Tokenizer):
    """Whole words. One that it lacks is `<unk>`. So is a typed `<s>` or `</s>`, which must start or end nothing."""

    def __init__(self, config: TokenizerConfig, files: Mapping[str, bytes]) -> None:
        self.config, self.files = config, dict(files)
        if len(self.pieces) != config.size:
            raise ValueError(f"it does not have the model's {config.size:,} words")

    @classmethod
    def of(cls, words: Iterable[str]) -> "Words":
        tokens = list(dict.fromkeys([*SPECIAL, *words]))
        config = TokenizerConfig(size=len(tokens), source_file=_FILE, target_file=_FILE, unknown=0, start=1, end=2)
        return cls(config, {_FILE: json.dumps(tokens, ensure_ascii=False, indent=0).encode()})

    @cached_property
    def pieces(self) -> list[str]:
        return list(json.loads(self.files[self.config.target_file]))

    @cached_property
    def unwritable(self) -> list[int]:
        return [self.config.unknown, self.config.start]

    @cached_property
    def other_ends(self) -> list[int]:
        return []

    @cached_property
    def blank(self) -> list[int]:
        return []

    @cached_property
    def closing(self) -> list[int]:
        return []

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        find, unknown, end = self._ids.get, self.config.unknown, self.config.end
        return [[*(find(word, unknown) for word in normalize(line).split()), end] for line in lines]

    def decode(self, ids: Sequence[int]) -> str:
        return normalize(" ".join(self.pieces[number] for number in ids if number >= len(SPECIAL)))

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Each word's id, under its normal form too: another program's words may be in another one."""
        ids = {word: number for number, word in enumerate(self.pieces) if number >= len(SPECIAL)}
        return {normalize(word): number for word, number in ids.items()} | ids
