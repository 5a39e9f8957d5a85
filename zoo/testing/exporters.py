"""The conformance kit for exporters."""

import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar
from unittest import SkipTest

import torch

from zoo import registry
from zoo.errors import ZooError, as_flag
from zoo.loading import load
from zoo.models.exchange import export
from zoo.models.folder import Model
from zoo.testing.common import require, tokenizer
from zoo.training.api import train

_WORDS = {"quick": "schnell", "brown": "braun", "fox": "Fuchs", "lazy": "faul", "dog": "Hund", "over": "über"}
_SENTENCES = [(a, b, *rest) for a in _WORDS for b in _WORDS for rest in [(), *zip(_WORDS)]]
_LEAST_EQUAL = 0.98


class ExporterConformance:
    """Subclass this with the `name` of an exporter, and pytest runs every check.

    It trains a tiny model for a few seconds, to translate six words. Override `translate` to have the export compared.
    """

    name: str
    options: ClassVar[Mapping[str, Any]] = {}
    """The exporter's options."""
    training: ClassVar[Mapping[str, Any]] = {
        "model": "transformer",
        "model_options": {"layers": 1, "width": 32, "heads": 2, "feed_forward": 48, "dropout": 0},
    }
    """Arguments of `zoo.train` that give a model which the format can express."""

    def translate(self, path: Path, lines: list[str]) -> list[str]:
        """The other program's greedy translation of each line, with the export at `path`."""
        raise SkipTest("Override `translate` to compare the export's translations with the model's.")

    def test_it_writes_one_file_or_folder_and_the_same_each_time(self) -> None:
        first, second = (_contents(self._export(self._model())) for _ in range(2))
        require(any(first.values()), "The exporter left nothing at its path.")
        require(first == second, "Two exports of one model differ. Write no time and no path.")

    def test_the_other_program_translates_as_the_model_does(self) -> None:
        lines = [" ".join(words) for words in _SENTENCES[::5]]
        theirs = self.translate(self._export(self._model()), lines)
        ours = load(self._model(), device="cpu", precision="float32").translate(lines, "greedy")
        require(len(set(ours)) > len(lines) / 4, "The model learned too little for a comparison. Change `training`.")
        unequal = [(line, a, b) for line, a, b in zip(lines, ours, theirs, strict=True) if a != b]
        if len(unequal) > (1 - _LEAST_EQUAL) * len(lines):
            line, expected, actual = unequal[0]
            require(False, f"{len(unequal)} of {len(lines)} lines differ. {line!r} gives {actual!r}, not {expected!r}.")

    def test_every_architecture_is_written_or_refused_by_name(self) -> None:
        for plugin in registry.of_kind("architecture"):
            if plugin.distribution != registry.OWN_DISTRIBUTION:
                continue
            with tempfile.TemporaryDirectory() as scratch, torch.random.fork_rng([]):
                model = Model.create(plugin, plugin.options(), tokenizer(), pairs=[("en", "de")], max_length=64)
                model.save(Path(scratch, "model"))
                try:
                    self._export(Path(scratch, "model"))
                except ZooError as error:
                    names_cause = plugin.name in error.text or "--" in error.spelled(as_flag)
                    require(names_cause, f"The refusal of a {plugin.name} names neither it nor an option: {error}")
                except Exception as error:
                    fault = f"A {plugin.name} raises {error!r}. If it cannot be expressed, raise model.refusal(...)."
                    raise AssertionError(fault) from error

    def _export(self, model: Path) -> Path:
        """A new export, beside its model."""
        return export(model, Path(tempfile.mkdtemp(dir=model.parent), "export"), self.name, format_options=self.options)

    def _model(self) -> Path:
        kit: Any = type(self)  # pytest makes an instance for each check.
        return Path(_trained(kit).name, "model")


@cache
def _trained(kit: Any) -> tempfile.TemporaryDirectory:
    """A folder, removed when Python ends, in which `model` is the kit's trained model."""
    scratch = tempfile.TemporaryDirectory()
    corpus = Path(scratch.name, "corpus.tsv")
    rows = [f"{' '.join(words)}\t{' '.join(_WORDS[word] for word in words)}\n" for words in _SENTENCES]
    corpus.write_text("".join(["en\tde\n", *rows]), encoding="utf-8")
    settings = {"steps": 80, "warmup": 10, "batch_tokens": 300, "learning_rate": 0.02, "precision": "float32"}
    train(data=corpus, pair="en-de", out=Path(scratch.name, "model"), device="cpu", **{**settings, **kit.training})
    return scratch


def _contents(path: Path) -> dict[Path, bytes]:
    """The bytes of a file, or of each file in a folder."""
    return {file.relative_to(path): file.read_bytes() for file in (path, *path.rglob("*")) if file.is_file()}
