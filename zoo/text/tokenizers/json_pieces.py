"""The pieces of a `tokenizer.json`, through the `tokenizers` library."""

import re
from collections.abc import Mapping, Sequence

from tokenizers import AddedToken, Tokenizer

from zoo.text.tokenizers.pieces import MARK, Pieces

_MARKUP = re.compile(r"<.+>|\[.+\]")  # Such as <think>, which steers a model though its file does not call it special.


class JsonPieces(Pieces):
    """A `tokenizer.json` that reads typed special tokens as text. Only a template reaches them, through their masks."""

    def __init__(self, name: str, files: Mapping[str, bytes], unknown: int) -> None:
        try:
            self._library = library = Tokenizer.from_buffer(files[name])
        except Exception as error:  # The library raises nothing more particular.
            raise ValueError(f"{name} is not a tokenizer that the tokenizers library reads") from error
        library.no_padding()
        library.no_truncation()
        ids = library.get_vocab()
        self.names = [""] * (max(ids.values()) + 1)
        for piece, number in ids.items():
            self.names[number] = piece
        added = library.get_added_tokens_decoder()
        special = {n: token for n, token in added.items() if token.special or _MARKUP.fullmatch(token.content)}
        self.special = set(special)
        library.add_special_tokens([_like(token, token.content, special=True) for token in special.values()])
        library.encode_special_tokens = True
        self._masks = {token.content: f"{MARK}{number}{MARK}" for number, token in special.items()}
        library.add_tokens([_like(token, self._masks[token.content]) for token in special.values()])
        # A unigram model holds its special tokens among its pieces, and would still find them in a text.
        self._replacements = {number: self.spelled(number, unknown) for number in special if number != unknown}
        added = library.get_added_tokens_decoder()
        self._replacements |= {
            n: [int(token.content.strip(MARK))] for n, token in added.items() if token.content[0] == MARK
        }

    def encode(self, texts: list[str]) -> list[list[int]]:
        rows = (self._library.encode(text, add_special_tokens=False).ids for text in texts)
        return [[meant for number in row for meant in self._replacements.get(number, (number,))] for row in rows]

    def decode(self, ids: Sequence[int]) -> str:
        return self._library.decode(list(ids), skip_special_tokens=False)

    def alone(self) -> list[str]:
        return [self.decode([number]) if name else "" for number, name in enumerate(self.names)]

    def marked(self, template: str) -> str:
        tokens = sorted((token for token in self._masks if token in template), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, tokens)) or "(?!)", lambda token: self._masks[token[0]], template)


def _like(token: AddedToken, content: str, special: bool = False) -> AddedToken:
    return AddedToken(content, lstrip=token.lstrip, rstrip=token.rstrip, normalized=token.normalized, special=special)
