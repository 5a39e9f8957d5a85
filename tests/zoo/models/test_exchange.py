"""`zoo export`, whatever the format."""

import pytest

import tiny
import zoo
from commands import refusal, succeed
from zoo import registry
from zoo.plugin import Spec
from zoo.testing import ExporterConformance


def pieces(model, options, path):
    """A sound exporter of one file."""
    path.write_text("\n".join(model.target_pieces), encoding="utf-8")


def failing(model, options, path):
    path.mkdir()
    (path / "half").touch()
    raise OSError(28, "No space left on device")


def dated(model, options, path):
    path.write_text(str(path))


def careless(model, options, path):
    path.write_text(str(model.options.heads))


def vague(model, options, path):
    raise model.refusal("it will not do.")


@pytest.fixture(autouse=True)
def exporters(monkeypatch):
    made = [pieces, failing, dated, careless, vague]
    specs = [Spec(name=each.__name__, summary="", implementation=f"{__name__}:{each.__name__}") for each in made]
    known = (*registry.plugins(), *(registry.Plugin("exporter", "theirs", spec) for spec in specs))
    monkeypatch.setattr(registry, "plugins", lambda: known)
    monkeypatch.setattr(registry.Plugin, "load", _loading({each.__name__: each for each in made}))


def _loading(own, load=registry.Plugin.load):
    return lambda plugin: own[plugin.name] if plugin.distribution == "theirs" else load(plugin)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tiny.model().save(folder := tmp_path_factory.mktemp("model"))
    return folder


def test_another_packages_exporter_is_listed_and_writes_its_file(model, tmp_path):
    assert "pieces (from theirs)" in succeed("list").stdout.partition("Exporters")[2]
    succeed("export", "--model", model, "--format", "Pieces", "-o", tmp_path / "pieces.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["pieces.txt"]
    assert (tmp_path / "pieces.txt").read_text(encoding="utf-8").startswith("<pad>\n<unk>\n")


def test_an_export_that_fails_leaves_nothing(model, tmp_path):
    said = refusal("export", "--model", model, "--format", "failing", "-o", tmp_path / "deep" / "out")
    assert f"Cannot write {tmp_path / 'deep' / 'out'}: No space left" in said
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_is_filled_and_an_edited_export_is_replaced_only_if_asked(model, tmp_path):
    zoo.export(model, tmp_path, "ctranslate2")
    (tmp_path / "config.json").write_text("mine")
    command = ["export", "--model", model, "--format", "ctranslate2", "-o", tmp_path]
    assert "--overwrite" in refusal(*command)
    assert (tmp_path / "config.json").read_text() == "mine"
    succeed(*command, "--overwrite")
    assert (tmp_path / "config.json").read_text() != "mine"
    assert "would overwrite the model" in refusal(*command[:-1], model, "--overwrite")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "give --format ctranslate2 or --format"),
        (["--to", "de"], "--to needs a --format"),
        (["--format", "ctranslate"], "Did you mean 'ctranslate2'"),
        (["--format", "pieces", "--to", "ko"], "does not translate into Korean"),
        (["--format", "ctranslate2", "--format.precision", "int4"], "--format.precision"),
    ],
)
def test_a_mistake_is_named(model, tmp_path, flags, words):
    assert words in refusal("export", "--model", model, *flags, "-o", tmp_path / "out")


def test_a_counting_model_takes_no_format(tmp_path):
    lm = zoo.train(model="ngram", data=f"{tiny.corpus(tmp_path / 'text')}.de", lang="de", out=tmp_path / "lm")
    assert "Leave out --format" in refusal("export", "--model", lm, "--format", "pieces", "-o", tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "check", "words"),
    [
        ("dated", "it_writes_one_file_or_folder_and_the_same_each_time", "Two exports of one model differ"),
        ("careless", "every_architecture_is_written_or_refused_by_name", "rnn-attention raises AttributeError"),
        ("vague", "every_architecture_is_written_or_refused_by_name", "names neither it nor an option"),
        ("pieces", "the_other_program_translates_as_the_model_does", "lines differ"),
    ],
)
def test_the_kit_names_an_exporters_fault(name, check, words):
    kit = Copying()
    kit.name = name
    with pytest.raises(AssertionError, match=words):
        getattr(kit, f"test_{check}")()


class Copying(ExporterConformance):
    def translate(self, path, lines):
        return lines
