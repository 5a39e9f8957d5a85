"""The stage between text and tokens. It is the only one of the pipeline that asks a tokenizer anything."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from zoo.architecture import Source
from zoo.engine import batching
from zoo.engine.directions import Direction
from zoo.errors import ZooError, named
from zoo.models.folder import Model


class Codec:
    """One model's tokens in one direction. A source is an opening (tags or a prefix), the text, and the end."""

    def __init__(self, model: Model, direction: Direction, device: torch.device) -> None:
        self._tokenizer, self._device, config = model.tokenizer, device, model.tokenizer.config
        self._from, self._to = direction
        self.language = direction.source if model.sources else None
        """The source's language, if the model says that it reads it."""
        self.unknown = config.unknown if config.unknown != config.end else -1
        self.opening = self._tokenizer.frame(self._to, self._from)[0]
        self.overhead = len(self.encode([""])[0]) - 1
        """The tokens of a source, beside one for its end, that are not its text's."""
        self.room = model.max_length - len(self.opening)
        """The most tokens of a source after its opening."""
        if self.overhead >= model.max_length - 1:
            raise ZooError(f"{named('prompt')} leaves no room for a text in {model.max_length} tokens. Shorten it.")
        self._forced = self._tokenizer.forced(self._to)
        self._language = self._tokenizer.tag(self._to) if config.tags_reach_decoder else None

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each source text's ids, with the opening and the end."""
        return self._tokenizer.encode_source(texts, self._to, self._from)

    def encode_target(self, texts: Sequence[str]) -> list[list[int]]:
        """Each translation's ids, with the end."""
        return self._tokenizer.encode_target(texts)

    def decode(self, ids: Sequence[int]) -> str:
        """A translation's text. Bytes can spell white space that no rule foresaw, but it is never blank."""
        return self._tokenizer.decode(ids) or "\ufffd"

    def invent(self, draws: Sequence[Sequence[float]]) -> list[str]:
        """Made-up source texts, with a piece for each number from 0 to 1."""
        return self._tokenizer.invent(draws)

    @cached_property
    def copies(self) -> Tensor:
        """For each of the source's ids, the target's id of the same piece, or else the end's."""
        source, target = self._tokenizer.source_pieces, self._tokenizer.pieces
        if source == target:
            return torch.arange(len(source))
        ids = {piece: number for number, piece in enumerate(target)}
        return torch.tensor([ids.get(piece, self._tokenizer.config.end) for piece in source])

    def source_pieces(self, ids: Sequence[int]) -> list[str]:
        """A source's pieces as a person should see them, with a tag as `<2de>`."""
        pieces = self._tokenizer.source_pieces
        tags = {n: f"<2{code}>" for code, n in self._tokenizer.config.tags.items() if pieces[n].startswith("<tag")}
        return [tags.get(n, pieces[n]) for n in ids]

    def target_pieces(self, ids: Sequence[int]) -> list[str]:
        """A translation's pieces."""
        return [self._tokenizer.pieces[n] for n in ids]

    def source(self, rows: Sequence[Sequence[int]]) -> Source:
        """Encoded sources as one batch."""
        return self._tagged(*batching.pad(rows, self._tokenizer.config.pad, self._device))

    def adopt(self, source: Source, maker: "Codec") -> Source:
        """A batch that another model of the ensemble made, with this model's opening in place of the `maker`'s."""
        opening, skipped = source.tokens.new_tensor(self.opening).expand(len(source.tokens), -1), len(maker.opening)
        tokens = torch.cat([opening, source.tokens[:, skipped:]], 1)
        return self._tagged(tokens, torch.cat([opening < 0, source.padding[:, skipped:]], 1))

    def decoder_batch(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """For encoded translations: what the decoder is fed, what it should answer, and where that is padding."""
        config = self._tokenizer.config
        tokens, padding = batching.pad([[config.start, *row] for row in rows], config.pad, self._device)
        return tokens[:, :-1], tokens[:, 1:], padding[:, 1:]

    def _tagged(self, tokens: Tensor, padding: Tensor) -> Source:
        language = None if self._language is None else tokens.new_full(tokens.shape[:1], self._language)
        return Source(
            tokens, padding, language, tokens.new_tensor([self._forced] * len(tokens)) if self._forced else None
        )
