"""A SentencePiece model as the engines want it: of the unigram type, with </s> as id 0 and <unk> as id 1."""

import tempfile
import unicodedata
from functools import cache
from pathlib import Path

from sentencepiece import SentencePieceNormalizer, set_min_log_level
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from zoo_plugins.exporters.firefox.unigram import to_unigram


class Vocabulary:
    """One side's SentencePiece model, in which `end` and `unknown` are these ids."""

    def __init__(self, content: bytes, end: int, unknown: int) -> None:
        self._content = content
        count = len(ModelProto.FromString(content).pieces)
        self.order = [end, unknown, *(number for number in range(count) if number not in (end, unknown))]
        """For each of the export's ids, the model's."""

    def serialize(self, size: int) -> bytes:
        """The file, with pieces that stand for no text up to `size`."""
        model = ModelProto.FromString(self._content)
        if model.trainer_spec.model_type == TrainerSpec.BPE:
            model = to_unigram(model)
        if not model.normalizer_spec.precompiled_charsmap:
            model.normalizer_spec.name, model.normalizer_spec.precompiled_charsmap = "user_defined", _normalization()
        pieces = [model.pieces[number] for number in self.order]
        model.ClearField("pieces")
        model.pieces.extend(pieces)
        for number in range(len(pieces), size):
            model.pieces.add(piece=f"<filler{number}>", type=ModelProto.SentencePiece.CONTROL)
        model.trainer_spec.MergeFrom(TrainerSpec(eos_id=0, unk_id=1, bos_id=-1, pad_id=-1, vocab_size=size))
        return model.SerializeToString()


@cache
def _normalization() -> bytes:
    """SentencePiece's table for what the core does before a vocabulary learned here: NFC, and plain spaces."""
    rules: dict[str, str] = {}
    for character in map(chr, range(0x30000)):  # No later plane has white space or a decomposition.
        composed = " " if character.isspace() else unicodedata.normalize("NFC", character)
        rules |= {form: composed for form in (character, unicodedata.normalize("NFD", character)) if form != composed}
    rows = ("\t".join(" ".join(f"{ord(character):X}" for character in side) for side in rule) for rule in rules.items())
    set_min_log_level(2)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rules.tsv").write_text("\n".join(rows) + "\n", encoding="ascii", newline="\n")
        normalizer = SentencePieceNormalizer(rule_tsv=str(Path(scratch, "rules.tsv")))
    return ModelProto.FromString(normalizer.serialized_model_proto()).normalizer_spec.precompiled_charsmap
