"""What a fine-tuned import keeps of the checkpoint that it came from, so that it can go back into that one's layout.

It is a zip archive of the checkpoint's small files, whose comment is the checkpoint's name.
"""

import io
import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from zoo.checkpoint import Checkpoint
from zoo.errors import ZooError
from zoo.exporter import Original
from zoo.files import expand
from zoo.models.folder import CONFIG, ORIGINAL, read_config
from zoo.models.opening import locate, open_lazy

_CARD, _LEARNED_HERE = "README.md", "tokenizer.model"
_FILES = (
    "config.json generation_config.json tokenizer_config.json special_tokens_map.json added_tokens.json tokenizer.json "
    "vocab.json target_vocab.json merges.txt spiece.model sentencepiece.bpe.model tokenizer.model source.spm "
    f"target.spm chat_template.jinja chat_template.json {_CARD} LICENSE LICENSE.txt"
)


def archive(name: str | os.PathLike[str]) -> bytes:
    """The archive of a checkpoint, or the one that a model folder keeps. It is empty if there is none."""
    path, files = locate(name)
    if "model_type" not in (config := read_config(path)):
        return stored.read_bytes() if (stored := files.find(ORIGINAL)) else b""
    checkpoint, packed = Checkpoint(os.fspath(name), config, files), io.BytesIO()
    with ZipFile(packed, "w") as zipped:
        parts = path.resolve().parts[-1:] if expand(name).is_dir() else Path(name).parts[-2:]  # No path of the user's.
        zipped.comment = os.fsencode("/".join(parts))
        for file in filter(checkpoint.has, _FILES.split()):
            zipped.writestr(ZipInfo(file), checkpoint.read(file), ZIP_DEFLATED)  # ZipInfo has a fixed date.
    return packed.getvalue()


def find(name: str | os.PathLike[str]) -> Original | None:
    """The checkpoint that a model is or was fine-tuned from, or None if it began here.

    A folder of the first release keeps no archive, so its record's `--init` is followed, and must still be there.
    """
    followed = [name]
    while not (packed := archive(followed[-1])):
        config = read_config(locate(followed[-1])[0])
        init = config.get("training", {}).get("arguments", {}).get("init")
        if init is None or init in followed or config["tokenizer"].get("source_file") == _LEARNED_HERE:
            return None
        try:
            locate(init)
        except ZooError as error:
            raise ZooError(f"{name} keeps no copy of the settings of {init}, its origin. {error.text}") from error
        followed.append(init)
    try:
        with ZipFile(io.BytesIO(packed)) as zipped:
            files = {file: zipped.read(file) for file in _FILES.split() if file in zipped.namelist()}
    except (BadZipFile, zlib.error) as error:
        raise ZooError(f"The model {name} is damaged, in {ORIGINAL}: {error}. Copy it again.") from error
    return _opened(zipped.comment.decode(errors="replace"), files)


def _opened(name: str, files: dict[str, bytes]) -> Original:
    """What the checkpoint's importer makes of its small files."""
    with tempfile.TemporaryDirectory() as scratch:
        for file, content in files.items():
            Path(scratch, file).write_bytes(content)
        card, files = _metadata(Path(scratch, _CARD)), {file: files[file] for file in files if file != _CARD}
        if CONFIG not in files:  # Of another program's folder, only the card and the licence are kept.
            return Original(name=name, files=files, card=card, options=None, origins={})
        try:
            model = open_lazy(Path(scratch))
        except ZooError as error:
            raise ZooError(f"The importer of {name} needs more than its settings, so it has no inverse.") from error
    assert model.lazy_weights
    return Original(name=name, files=files, card=card, options=model.options, origins=model.lazy_weights.origins)


def _metadata(card: Path) -> dict[str, Any]:
    """The header of a model card, which a model need not have."""
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    with suppress(ValueError, OSError, YAMLError):
        return metadata_load(card) or {}
    return {}
