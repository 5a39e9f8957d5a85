"""Training pairs from text in the target language alone.

Back-translation (Sennrich et al. 2016) has a reverse model write each sentence's source. In copied translation (Currey
et al. 2017) the sentence is its own source. A tag (Caswell et al. 2019) tells the model which sources are synthetic.

The output is its own record of progress. It grows as OUTPUT.unfinished, a chunk of lines at a time, and its first
record holds the options. Chunks always start at the same lines, so a resumed run batches as an unbroken one does.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import chain, islice, repeat, tee
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from zoo import registry
from zoo.corpora import Pair, synthetic
from zoo.errors import ZooError
from zoo.files import tidy_exit
from zoo.text.lines import normalize

log = logging.getLogger(__name__)

CHUNK = 1024
"""Lines between saves."""
METHODS = {"back-translation": ("back-translation",), "copy": ("copy",), "both": ("back-translation", "copy")}

Chunk = list[tuple[int, str]]
"""Lines of the input, each as its number and its normalized text."""


class Reverse:
    """The model or ensemble that back-translates, from target to source. `request` is for `Translator.stream`."""

    def __init__(
        self, names: Sequence[str], pair: Pair, runtime: Mapping[str, Any], request: Mapping[str, Any]
    ) -> None:
        from zoo.inference.loading import load  # Copying alone needs no torch.

        self._translator, self._request = load(names, **runtime), {**request, "from_": pair.target, "to": pair.source}
        known = self._translator.pairs
        if not self._translator.reads(pair.target):
            raise ZooError(
                f"Back-translation for --pair {pair} needs a model from '{pair.target}' to '{pair.source}', and "
                f"{' with '.join(names)} translates from {', '.join(sorted({source for source, _ in known}))}. "
                "Check --model and --pair."
            )
        self._translator.stream([], **self._request)  # Refuses a bad request before anything is written.
        search = registry.find("search", request["search"])
        searching = asdict(search.options(request["search_options"]))
        self.options = {
            "model": "+".join(map(_fingerprint, names)),
            "search": search.name,
            **{f"search.{option.replace('_', '-')}": value for option, value in searching.items()},
            "seed": request["seed"],
            "max-length": request["max_length"],
            "precision": runtime["precision"],
            **({"fast": True} if runtime.get("fast") else {}),
            "prompt": runtime.get("prompt"),
        }

    def translate(self, chunks: Iterable[Chunk], skipped: int) -> Iterator[str]:
        """The back-translation of each line of the chunks, which follow `skipped` lines that are done already.

        Blank lines stand in for those, since a line's number decides what sampling draws for it.
        """
        texts = ([*(text for _, text in chunk), None] for chunk in chunks)
        lines = chain(repeat("", skipped), [None], chain.from_iterable(texts))
        return (each.translation for each in islice(self._translator.stream(lines, **self._request), skipped, None))


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    pair: Pair
    method: str
    tag: bool
    reverse: Reverse | None
    output: Path

    def run(self, lines: Iterable[str], *, resume: bool, progress: Callable[[int], None]) -> None:
        """Write the training pairs for `lines` to `output`. `progress` is told how many more lines are done."""
        chunks, output = _chunks(lines), self.output
        with _claimed(output, resume) as unfinished:
            if output.exists():
                with output.open("rb") as file:
                    if self._pass_over(chunks, file)[1] or not file.tell():
                        raise self._refusal("it is complete, and holds other pairs")
                log.info(f"{output} is complete already.")
                return
            with unfinished.open("a+b") as file:
                file.seek(0)
                done, rest = self._pass_over(chunks, file)
                file.truncate(file.tell())
                if resume:
                    log.info(f"resuming after line {done}")
                progress(done)
                for chunk, records in self._records(chain(rest, chunks), done):
                    if records and not file.tell():
                        records[0]["options"] = self._options
                    file.writelines(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)
                    file.flush()
                    os.fsync(file.fileno())
                    progress(len(chunk))
                if not file.tell():
                    raise ZooError("The input has no text. Give sentences in the target language, one on each line.")
            unfinished.replace(output)

    @property
    def _options(self) -> dict[str, Any]:
        """The options that decide the output, by flag. The first record holds them, and `--resume` compares them."""
        own = {"pair": str(self.pair), "method": self.method, "tag": self.tag}
        return own | (self.reverse.options if self.reverse else {})

    def _wanted(self, chunk: Chunk) -> list[tuple[int, str, str]]:
        """The line number, method and target of each record that a chunk should get. A blank line gets none."""
        return [(number, method, text) for number, text in chunk if text for method in METHODS[self.method]]

    def _records(self, chunks: Iterator[Chunk], skipped: int) -> Iterator[tuple[Chunk, list[dict[str, Any]]]]:
        translations: Iterator[str] = repeat("")
        if self.reverse:
            chunks, ahead = tee(chunks)
            translations = self.reverse.translate(ahead, skipped)
        for chunk in chunks:
            sources = {number: next(translations) for number, _ in chunk}
            records = [
                {"line": number, "method": method, "pair": str(self.pair), "tagged": self.tag}
                | {"source": text if method == "copy" else sources[number], "target": text}
                for number, method, text in self._wanted(chunk)
            ]
            yield chunk, records

    def _pass_over(self, chunks: Iterator[Chunk], file: BinaryIO) -> tuple[int, list[Chunk]]:
        """Advance `chunks` and `file` past the chunks that the file already holds whole.

        Returns how many lines those have, and a list of the first unfinished chunk, if there is one.
        """
        done = 0
        for chunk in chunks:
            start = file.tell()
            for wanted in self._wanted(chunk):
                first, line = not file.tell(), file.readline()
                if not line.endswith(b"\n") or not (record := synthetic.parse(line)):  # The end, or where it was torn.
                    file.seek(start)
                    return done, [chunk]
                if first:
                    self._require_same_options(record.get("options"))
                if (record.get("line"), record["method"], record["target"]) != wanted:
                    raise self._refusal(f"the input has changed, by line {wanted[0]}")
            done = chunk[-1][0]
        if file.read(1):
            raise self._refusal(f"the input was longer than {done} lines")
        return done, []

    def _require_same_options(self, before: Any) -> None:
        now = self._options
        if not isinstance(before, dict):
            raise self._refusal("its first record has been changed")
        for flag in before | now:
            if (old := before.get(flag)) != (new := now.get(flag)):
                if flag == "model":
                    raise self._refusal("it had a --model with other weights")
                raise self._refusal(f"it had {_spelled(flag, old)}, and now has {_spelled(flag, new)}")

    def _refusal(self, cause: str) -> ZooError:
        return ZooError(f"Cannot resume {self.output}: {cause}. Put that back, or name a new -o.")


@contextmanager
def _claimed(output: Path, resume: bool) -> Iterator[Path]:
    """Lock `output` against other runs, and give the path of its unfinished file, which is removed if left empty."""
    if output.suffix.lower() != ".jsonl" or output.is_dir():
        raise ZooError(f"The pairs are written as JSON Lines, so -o must be a file that ends in .jsonl, not {output}.")
    if not output.parent.is_dir():
        raise ZooError(f"There is no folder {output.parent} to write to. Make it, or name another -o.")
    unfinished, lock = Path(f"{output}.unfinished"), Path(f"{output}.unfinished.lock")
    try:
        with tidy_exit(), FileLock(lock, blocking=False):
            try:
                if output.exists() and not resume:
                    raise ZooError(f"{output} exists, and -o never overwrites anything. Name a new file.")
                if unfinished.exists() and unfinished.stat().st_size and not resume:
                    raise ZooError(f"{unfinished} holds an unfinished run. Add --resume to go on, or name a new -o.")
                yield unfinished
            finally:
                if unfinished.exists() and not unfinished.stat().st_size:
                    unfinished.unlink()
                with suppress(OSError):
                    lock.unlink()
    except Timeout as error:
        raise ZooError(f"Another run is writing {output}. Wait for it, or name another -o.") from error
    except OSError as error:
        raise ZooError(f"Cannot write {output}: {error.strerror}. Mend that, and add --resume.") from error


def _chunks(lines: Iterable[str]) -> Iterator[Chunk]:
    numbered = enumerate(map(normalize, lines), 1)
    while chunk := list(islice(numbered, CHUNK)):
        yield chunk


def _fingerprint(name: str) -> str:
    """A short hash of a model's weights, so that on `--resume` the model may have moved but not changed."""
    from zoo.models.folder import weights  # Copying alone needs no torch.
    from zoo.models.opening import open_unread

    digest, model = hashlib.sha256(), open_unread(name)
    for key, tensor in weights(model.network).items():
        for block in model.unread.blocks(key, tensor.shape) if model.unread else [tensor.detach()]:
            digest.update(block.to(tensor.dtype).contiguous().numpy().data)
    return digest.hexdigest()[:16]


def _spelled(flag: str, value: Any) -> str:
    if value is None or (flag in ("tag", "fast") and not value):
        return f"no --{flag}"
    if flag in ("tag", "fast"):
        return f"--{flag}"
    return f"--{flag} {str(value).lower() if isinstance(value, bool) else value}"
