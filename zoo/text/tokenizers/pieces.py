"""The interface of subword segmentation, and SentencePiece behind it. `Tokenizer` adds special tokens and tags."""

import io
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from zoo.errors import ZooError, named

SPARE_TAGS = 32
_RESERVED = 4 + SPARE_TAGS + 256  # Special tokens, tags and bytes.
_SPACE, _TYPED_SPACE = "\u2581", "\ufdd0"  # SentencePiece writes a space as U+2581, so a typed one needs a mask.
_WORTH_THREADS = 200  # Texts. For any list, SentencePiece starts threads and waits for them with Python's lock held.
_LEAST_MATCHED = 0.9  # Healthy published models have ids for over 99% of their pieces.

MARK = "\ufdd1"
"""A noncharacter that `Pieces.marked` may use. The caller keeps it out of users' text."""


class Pieces(ABC):
    """The pieces of one side of a model, by the model's ids."""

    names: list[str]
    """Each id's piece, or an empty string for an id that has none."""
    special: set[int]
    """The ids that the files call special, which stand for no text."""

    @abstractmethod
    def encode(self, texts: list[str]) -> list[list[int]]:
        """Each text's ids, with nothing added. A text that spells a special token does not become it."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """The text that these ids write. None of them is special."""

    @abstractmethod
    def alone(self) -> list[str]:
        """Each id's text when it is decoded alone, with U+FFFD for a part of a character."""

    def marked(self, template: str) -> str:
        """A template in a form whose special tokens `encode` does find."""
        return template

    def spelled(self, number: int, unknown: int) -> list[int]:
        """The ids that write a piece's name character by character."""
        return [self._characters.get(character, unknown) for character in self.names[number]]

    @cached_property
    def _characters(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names) if len(name) == 1}


class SentencePieces(Pieces):
    """The SentencePiece model `name` of `files`. `ids_file` gives each piece's id, if it is not SentencePiece's.

    With `fairseq`, the ids 0 to 3 are <s>, <pad>, </s> and <unk>, and every other piece's is one higher than its own.
    """

    def __init__(
        self, name: str, files: Mapping[str, bytes], unknown: int, ids_file: str | None, fairseq: bool
    ) -> None:
        self._processor, self._unknown, self._fairseq = SentencePieceProcessor(), unknown, fairseq
        self._ids = ids = json.loads(files[ids_file]) if ids_file else None
        try:
            self._processor.load_from_serialized_proto(files[name])
        except (RuntimeError, ValueError, OSError) as error:
            raise ValueError(f"{name} is not a SentencePiece model") from error
        self._has_bytes = self._processor.is_byte(self._processor.piece_to_id("<0x41>"))
        self.names = self._processor.id_to_piece(list(range(len(self._processor))))
        control = {piece for n, piece in enumerate(self.names) if piece[0] == "<" and self._processor.is_control(n)}
        if ids is not None:
            pieces = set(self.names) - control
            if (share := len(pieces & ids.keys()) / len(pieces)) < _LEAST_MATCHED:
                raise ValueError(f"{ids_file} has only {share:.0%} of the pieces of {name}, so it is another model's")
            by_id = {number: piece for piece, number in ids.items()}
            self.names = [by_id.get(number, "") for number in range(max(by_id) + 1)]
        elif fairseq:
            self.names[:3] = ["<s>", "<pad>", "</s>", "<unk>"]
        self.special = {number for number, piece in enumerate(self.names) if piece in control}

    def encode(self, texts: list[str]) -> list[list[int]]:
        if self._has_bytes:
            texts = [text.replace(_SPACE, _TYPED_SPACE) for text in texts]
        if (ids := self._ids) is not None:
            rows = self._encoded(texts, str)
            return [[ids.get(piece, self._unknown) for piece in pieces] for pieces in rows]
        rows = self._encoded(texts, int)
        return [[number + 1 if number else self._unknown for number in row] for row in rows] if self._fairseq else rows

    def _encoded(self, texts: list[str], kind: type) -> list[list]:
        if len(texts) >= _WORTH_THREADS:
            return self._processor.encode(texts, out_type=kind)
        return [self._processor.encode(text, out_type=kind) for text in texts]

    def decode(self, ids: Sequence[int]) -> str:
        text = self._processor.decode_pieces([self.names[number] for number in ids])
        return text.replace(_SPACE, " ").replace(_TYPED_SPACE, _SPACE)

    def alone(self) -> list[str]:
        written = {f"<0x{n:02X}>": bytes([n]).decode(errors="replace") for n in range(256) if self._has_bytes}
        return [written.get(name) or name.replace(_SPACE, " ") for name in self.names]


def learn(sentences: Sequence[str], size: int) -> tuple[bytes, int]:
    """A SentencePiece model of byte-pair pieces, and how many it has: fewer than `size` for a small text."""
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=_coverage(sentences, (size - _RESERVED) * 2 // 3),
            normalization_rule_name="identity",
            control_symbols=[f"<tag{number}>" for number in range(SPARE_TAGS)],
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        raise ZooError(f"This text's characters do not fit in {size} pieces. Raise {named('vocab_size')}.") from error
    return model.getvalue(), len(SentencePieceProcessor(model_proto=model.getvalue()))


def _coverage(sentences: Sequence[str], room: int) -> float:
    """The share of the text that its `room` commonest characters cover. Rarer ones are spelled in bytes."""
    counts = Counter("".join(sentences))
    covered = sum(count for _, count in counts.most_common(max(room, 1))) / max(counts.total(), 1)
    return min(max(covered, 0.98), 0.9999)  # SentencePiece takes nothing under 0.98.
