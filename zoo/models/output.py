"""The folder that `--out` names, and who may write to it.

    config.json, model.safetensors, tokenizer.model    the best model so far
    log.jsonl
    unfinished-run/                                    removed when the run has finished
        lock
        config.json, model.safetensors, …              the model of step 0, with the record of what was asked for
        state.safetensors                              the last save
        tokens-*                                       the tokenized corpus

Every file appears whole or not at all, and each `config.json` is written after the files that it describes. So what
the folder holds says how far the run had come, whenever it was killed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from zoo.errors import ZooError, named
from zoo.files import tidy_exit
from zoo.models.folder import CONFIG, WEIGHTS, Model, read_config

_OUT = named("out")


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.work = folder, folder / "unfinished-run"
        self.log, self.tensorboard = folder / "log.jsonl", folder / "tensorboard"
        self.state, self._lock = self.work / "state.safetensors", self.work / "lock"

    @property
    def finished(self) -> bool:
        with suppress(ZooError):
            record = read_config(self.folder).get("training")
            return isinstance(record, dict) and "finished" in record
        return False

    @property
    def start(self) -> Path | None:
        """The model folder whose record says what run this is, if one has begun."""
        return self.folder if self.finished else self.work if (self.work / CONFIG).exists() else None

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Keep other runs out. Afterwards, only a model or a saved state is left behind."""
        try:
            if not self.work.is_dir():
                self._check(resume)
            created = [folder for folder in (self.folder, *self.folder.parents) if not folder.exists()]
            self.work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._lock, blocking=False)
            lock.acquire()
        except Timeout as error:
            raise ZooError(f"Another run is training in {self.folder}. Wait for it, or name another {_OUT}.") from error
        except OSError as error:
            raise ZooError(f"Cannot write to {self.folder}: {error.strerror}. Name another {_OUT}.") from error
        try:
            self._check(resume)
            if self.start:
                for partial in self.folder.glob("**/.*.partial"):
                    partial.unlink()
            if not resume:
                self._clear()
            with tidy_exit():
                yield
        finally:
            done = self.finished or not self.holds_progress
            with suppress(OSError):
                if done:
                    self._clear()
            lock.release()
            with suppress(OSError):
                if done:
                    self._lock.unlink(missing_ok=True)
                    for folder in (self.work, *created):
                        folder.rmdir()

    def write(self, model: Model) -> None:
        """For a run that has no steps. Empty work files claim the names first, so that a crash leaves no stray."""
        self._clear()
        for name in (CONFIG, WEIGHTS, *model.tokenizer.files):
            (self.work / name).touch()
        model.save(self.folder)

    @property
    def holds_progress(self) -> bool:
        return self.start is not None and (self.state.exists() or (self.folder / CONFIG).exists())

    def _check(self, resume: bool) -> None:
        if self.start is None and self.folder.exists():
            if self.folder.is_file() or {path.name for path in self.folder.iterdir()} - {self.work.name, ".DS_Store"}:
                cause = "holds no run to resume" if resume else "is in use"
                raise ZooError(f"{self.folder} {cause}, and {_OUT} never overwrites anything. Name a new folder.")
        elif self.finished and not resume:
            raise ZooError(f"{self.folder} holds a model, and {_OUT} never overwrites one. Name a new folder.")
        elif self.holds_progress and not resume:
            raise ZooError(
                f"{self.folder} holds an unfinished run. Add {named('resume', True)} to go on, or name a new folder."
            )

    def _clear(self) -> None:
        """Remove the work files, and all else that a run wrote if it never came as far as a model or a save."""
        if self.start == self.work:
            for path in self.work.iterdir():  # The first model may be half written, under the same names.
                if path != self._lock:
                    (self.folder / path.name).unlink(missing_ok=True)
            self.log.unlink(missing_ok=True)
            shutil.rmtree(self.tensorboard, ignore_errors=True)
        for path in sorted(self.work.iterdir(), key=lambda path: path.name != CONFIG):
            if path != self._lock:
                path.unlink()
