"""Text to token ids and back, with SentencePiece. Special tokens and language tags go in by id, never as text."""

import hashlib
import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from zoo.errors import ZooError
from zoo.files import replacing
from zoo.text.lines import normalize

SPARE_TAGS = 32
_RESERVED = 4 + SPARE_TAGS + 256  # Special tokens, tags and bytes.
_SPACE, _TYPED_SPACE = "\u2581", "\ufdd0"  # SentencePiece writes a space as U+2581, so a typed one needs a stand-in.


@dataclass(frozen=True, kw_only=True)
class TokenizerConfig:
    """The tokenizer section of a model's configuration. The defaults are those of a vocabulary learned here."""

    size: int
    """How many ids the model has, which may be more than there are pieces."""
    source_file: str = "tokenizer.model"
    target_file: str = "tokenizer.model"
    ids_file: str | None = None
    """A JSON object from piece to id, where the model's ids are not SentencePiece's."""
    target_ids_file: str | None = None
    """Another such object, where the target has ids of its own."""
    pad: int = 0
    unknown: int = 1
    start: int = 2
    end: int = 3
    tags: dict[str, int] = field(default_factory=dict)
    """For each target language, the id that goes before the source."""
    tags_reach_decoder: bool = True
    """Whether the decoder adds the tag's embedding at every position, which zero-shot translation needs."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """For each target language, the text that goes before the source."""

    def __post_init__(self) -> None:
        if not all(n in range(self.size) for n in (self.pad, self.unknown, self.start, self.end, *self.tags.values())):
            raise ValueError("a special token's id is outside the vocabulary")

    @property
    def files(self) -> list[str]:
        return sorted({self.source_file, self.target_file, *filter(None, (self.ids_file, self.target_ids_file))})


class Tokenizer:
    """A model's vocabulary. `files` holds the bytes of each file that `config` names."""

    def __init__(self, config: TokenizerConfig, files: Mapping[str, bytes]) -> None:
        self.config, self.files = config, dict(files)
        self._source = _processor(config.source_file, files)
        self._target = _processor(config.target_file, files)
        self._source_ids: dict[str, int] | None = json.loads(files[config.ids_file]) if config.ids_file else None
        self._target_ids = json.loads(files[config.target_ids_file]) if config.target_ids_file else self._source_ids
        for processor, ids in ((self._source, self._source_ids), (self._target, self._target_ids)):
            if (max(ids.values()) + 1 if ids else len(processor)) > config.size:
                raise ValueError(f"the tokenizer has more pieces than the model's {config.size:,} ids")
        for name, processor, ids_file, ids in (
            (config.source_file, self._source, config.ids_file, self._source_ids),
            (config.target_file, self._target, config.target_ids_file or config.ids_file, self._target_ids),
        ):
            if ids is not None:
                _require_match(name, processor, ids_file, ids)
        self._has_bytes = self._target.is_byte(self._target.piece_to_id("<0x41>"))

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int) -> "Tokenizer":
        """Learn byte-pair pieces from normalized sentences. A small text gets fewer than `size`."""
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
            raise ZooError(f"Cannot fit this text's characters into {size} pieces. Raise --vocab-size.") from error
        learned = SentencePieceProcessor(model_proto=model.getvalue())
        return cls(TokenizerConfig(size=len(learned)), {"tokenizer.model": model.getvalue()})

    @classmethod
    def load(cls, folder: Path, config: TokenizerConfig) -> "Tokenizer":
        return cls(config, {name: (folder / name).read_bytes() for name in config.files})

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            with replacing(folder / name) as file:
                file.write(content)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two tokenizers that give the same ids to the same pieces."""
        return hashlib.sha256(b"".join(self.files[name] for name in self.config.files)).hexdigest()[:16]

    @cached_property
    def pieces(self) -> list[str]:
        """The target's piece for each id, or an empty string for an id that has none."""
        return self._pieces(self._target, self._target_ids)

    @cached_property
    def source_pieces(self) -> list[str]:
        """The same as `pieces`, except in an imported model with a vocabulary for each side."""
        return self._pieces(self._source, self._source_ids)

    def _pieces(self, processor: SentencePieceProcessor, ids: dict[str, int] | None) -> list[str]:
        if ids is None:
            known = processor.id_to_piece(list(range(len(processor))))
            return known + [""] * (self.config.size - len(known))
        by_id = {number: piece for piece, number in ids.items()}
        return [by_id.get(number, "") for number in range(self.config.size)]

    def with_tags(self, languages: Iterable[str]) -> "Tokenizer":
        """This tokenizer, with a spare id given to each of the languages that has no tag yet."""
        tags = dict(self.config.tags)
        spare = [n for n, piece in enumerate(self.pieces) if piece.startswith("<tag") and self._target.is_control(n)]
        spare = [number for number in spare if number not in tags.values()]
        for language in sorted(set(languages) - set(tags) - set(self.config.prefixes)):
            if not spare:
                raise ZooError(
                    f"The vocabulary has no spare id for a tag for '{language}'. Use fewer target languages."
                )
            tags[language] = spare.pop(0)
        return Tokenizer(replace(self.config, tags=tags), self.files)

    def encode_source(self, lines: Sequence[str], to: str | None = None) -> list[list[int]]:
        """Each line's ids: the target language's tag or prefix if the model has them, its pieces, and the end."""
        opening = [self.config.tags[to]] if to in self.config.tags else []
        if to in self.config.prefixes:
            opening += self._encode(self._source, self._source_ids, [self.config.prefixes[to]])[0]
        return [[*opening, *ids, self.config.end] for ids in self._encode(self._source, self._source_ids, lines)]

    def encode_target(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line's ids: its pieces and the end."""
        return [[*ids, self.config.end] for ids in self._encode(self._target, self._target_ids, lines)]

    def decode(self, ids: Sequence[int]) -> str:
        """Normalized text, so it holds no line break whatever bytes the ids spell."""
        text = self._target.decode_pieces([self.pieces[number] for number in ids if number not in self._textless])
        return normalize(text.replace(_SPACE, " ").replace(_TYPED_SPACE, _SPACE))

    @cached_property
    def unwritable(self) -> list[int]:
        """Ids that no search may produce: special tokens but the end, tags, and control characters."""
        control = [n for n, piece in enumerate(self.pieces) if self._has_bytes and piece[:4] in ("<0x0", "<0x1")]
        return sorted({*self._textless, *control} - {self.config.end})

    @cached_property
    def blank(self) -> list[int]:
        """Ids that write only a space."""
        return [number for number, piece in enumerate(self.pieces) if piece == "<0x20>" or not piece.strip(_SPACE)]

    @cached_property
    def _textless(self) -> set[int]:
        config = self.config
        special = {config.pad, config.unknown, config.start, config.end}
        if not config.target_ids_file:  # A tag's id is the source's.
            special.update(config.tags.values())
        for number, piece in enumerate(self.pieces):
            if not piece or (piece[0] == "<" and self._target.is_control(self._target.piece_to_id(piece))):
                special.add(number)
        return special

    def _encode(
        self, processor: SentencePieceProcessor, ids: dict[str, int] | None, lines: Sequence[str]
    ) -> list[list[int]]:
        texts = [normalize(line) for line in lines]
        if self._has_bytes:
            texts = [text.replace(_SPACE, _TYPED_SPACE) for text in texts]
        if ids is None:
            return processor.encode(texts)
        unknown = self.config.unknown
        return [[ids.get(piece, unknown) for piece in pieces] for pieces in processor.encode(texts, out_type=str)]


def _processor(name: str, files: Mapping[str, bytes]) -> SentencePieceProcessor:
    processor = SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(files[name])
    except (RuntimeError, ValueError, OSError) as error:
        raise ValueError(f"{name} is not a SentencePiece model") from error
    return processor


def _require_match(name: str, processor: SentencePieceProcessor, ids_file: str | None, ids: dict[str, int]) -> None:
    """Refuse ids that were made for other pieces. Healthy published models have ids for over 99% of theirs."""
    pieces = [processor.id_to_piece(n) for n in range(len(processor)) if not processor.is_control(n)]
    if (share := sum(piece in ids for piece in pieces) / len(pieces)) < 0.9:
        raise ValueError(f"{ids_file} has only {share:.0%} of the pieces of {name}, so it was made for another model")


def _coverage(sentences: Sequence[str], room: int) -> float:
    """The share of the text that its `room` commonest characters cover. Rarer ones are spelled in bytes."""
    counts = Counter("".join(sentences))
    covered = sum(count for _, count in counts.most_common(max(room, 1))) / max(counts.total(), 1)
    return min(max(covered, 0.98), 0.9999)  # SentencePiece takes nothing under 0.98.
