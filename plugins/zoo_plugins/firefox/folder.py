"""A model's folder, with its files named as Mozilla names them. Any but the last may be gzipped.

model.koen.intgemm.alphas.bin
vocab.koen.spm                   or srcvocab.koen.spm and trgvocab.koen.spm
metadata.json                    optional: the languages, and the SHA-256 of the unpacked model
"""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from babel import Locale

METADATA = "metadata.json"
_LANGUAGES = ("sourceLanguage", "targetLanguage")
_CODE = "([a-z]{2,3}(?:_[a-z]{4})?)"

Pair = tuple[str, str]


def model_file(files: Collection[str]) -> str:
    """Which of a folder's files is the model."""
    if not (name := _one(files, "model*.bin")):
        raise ValueError("it has no model.*.bin")
    return name


def vocabulary_files(files: Collection[str]) -> tuple[str, str]:
    """Which of a folder's files are the source's vocabulary and the target's, which may be one."""
    source, target = _one(files, "srcvocab*.spm"), _one(files, "trgvocab*.spm")
    if not source and not target:
        source = target = _one(files, "vocab*.spm")
    if not source or not target:
        raise ValueError("it has neither a vocab.*.spm, nor both a srcvocab.*.spm and a trgvocab.*.spm")
    return source, target


def _one(files: Collection[str], pattern: str) -> str | None:
    """The file that fits a pattern. A gzipped one counts unless it lies beside its unpacked copy."""
    names = sorted({name.removesuffix(".gz") for name in files if fnmatchcase(name.removesuffix(".gz"), pattern)})
    if len(names) > 1:
        raise ValueError(f"it has both {names[0]} and {names[1]}, and needs a folder for each model")
    return next((name if name in files else f"{name}.gz" for name in names), None)


def pair(metadata: dict[str, Any], model: str) -> Pair | None:
    """The languages as the metadata give them, or else as the model file's name does, or None."""
    source, target = (metadata.get(key) for key in _LANGUAGES)
    if source and target:
        if not all(isinstance(code, str) and re.fullmatch(r"[\w-]{1,35}", code) for code in (source, target)):
            raise ValueError(f"the languages in {METADATA} are not codes such as ko and zh-Hans")
        return source, target
    # Every published model has English on one side. Without that rule, `model.base.bin` would be Bashkir to Sami.
    for pattern in (f"(en){_CODE}", f"{_CODE}(en)"):
        match = re.match(rf"model\.{pattern}\.", model)
        if match and all(code.partition("_")[0] in Locale("en").languages for code in match.groups()):
            source, target = (re.sub("_(.+)", lambda script: f"-{script[1].title()}", code) for code in match.groups())
            return source, target
    return None


def verify(metadata: dict[str, Any], model: bytes) -> None:
    """Raise ValueError if the metadata give another checksum than this model's."""
    if metadata.get("hash") and str(metadata["hash"]).lower() != hashlib.sha256(model).hexdigest():
        raise ValueError(f"the model file does not have the hash that {METADATA} gives")


def write(folder: Path, model: bytes, vocabularies: Sequence[bytes], languages: Pair | None, quantized: bool) -> None:
    """Make the folder, with one vocabulary or with the source's and the target's."""
    folder.mkdir()
    tag = re.sub(r"\W", "_", "".join(languages or ["unstated"]).lower())
    (folder / f"model.{tag}{'.intgemm.alphas' * quantized}.bin").write_bytes(model)
    for side, vocabulary in zip(("src", "trg") if len(vocabularies) == 2 else ("",), vocabularies, strict=True):
        (folder / f"{side}vocab.{tag}.spm").write_bytes(vocabulary)
    metadata: dict[str, Any] = dict(zip(_LANGUAGES, languages or (), strict=False))
    metadata |= {"byteSize": len(model), "hash": hashlib.sha256(model).hexdigest()}
    (folder / METADATA).write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")
