"""The export for Firefox, checked against two outside engines and the sizes of Mozilla's published files."""

import gzip
import json
import unicodedata
from functools import cache

import pytest
import sacrebleu
from sentencepiece import SentencePieceProcessor

import exports
import firefox_engines
import firefox_models
import tiny
import zoo
from commands import refusal, succeed
from zoo.models.opening import open_lazy
from zoo.testing import ExporterConformance
from zoo.text.lines import read_lines
from zoo_plugins.firefox import binary, config

SOURCES = [source for source, _ in tiny.pairs(20, seed=3)]


class TestConformance(ExporterConformance):
    name = "firefox"
    training = {"model": "transformer-ssru", "model_options": firefox_models.SIZES}  # noqa: RUF012

    def translate(self, path, lines):
        pytest.importorskip("fxtranslate", reason="needs fxtranslate")
        return list(map(exports.example(path)["translate"], lines))


def test_the_folder_is_int8_records_its_pair_and_translates_here_too(learned, tmp_path):
    model, folder = learned("transformer-ssru"), tmp_path / "out"
    succeed("export", "--model", model, "--format", "firefox", "-o", folder)
    names = ["README.md", "metadata.json", "model.ende.intgemm.alphas.bin", "vocab.ende.spm"]
    assert sorted(file.name for file in folder.iterdir()) == names
    assert binary.ModelFile(folder / names[2]).quantized
    assert json.loads(succeed("info", folder, "--json").stdout)["languages"] == {"source": ["en"], "target": ["de"]}
    assert zoo.load(folder).translate(SOURCES) == zoo.load(model).translate(SOURCES)


def test_the_vocabulary_normalizes_and_cuts_text_as_the_model_did(tmp_path):
    (model := tiny.model("transformer-ssru")).save(tmp_path / "model")
    folder = zoo.export(tmp_path / "model", tmp_path / "out", "firefox")
    theirs = SentencePieceProcessor(model_file=str(folder / "vocab.ende.spm"))
    assert (theirs.eos_id(), theirs.unk_id(), len(theirs) % 8) == (0, 1, 0)
    for line in [*SOURCES, unicodedata.normalize("NFD", "grün\u00a0 schläft 한글"), "m² ㅋㅋ"]:
        (ours,) = model.tokenizer.encode_source([line])
        assert theirs.id_to_piece(theirs.encode(line, add_eos=True)) == [model.tokenizer.pieces[n] for n in ours]


def test_a_special_token_is_banned_from_wherever_training_left_its_bias(tmp_path):
    model, name = firefox_models.model(), "generator.projection.bias"
    model.network.get_parameter(name).data[model.tokenizer.config.unknown] = -50
    banned = open_lazy(firefox_models.write(tmp_path / "out", of=model)).read().network.get_parameter(name)
    assert banned[1] < -70 and banned[model.tokenizer.unwritable].max() < -20 < banned[0]


def test_what_the_engines_cannot_run_is_refused_with_the_option(tmp_path):
    def said(model):
        model.save(tmp_path / "model")
        return refusal("export", "--model", tmp_path / "model", "--format", "firefox", "-o", tmp_path / "out")

    assert "zoo distill --model transformer-ssru" in said(tiny.model())
    assert "--model.feed-forward is 40" in said(tiny.model("transformer-ssru", feed_forward=40))
    tagged = tiny.model("transformer-ssru")
    tagged.tokenizer = tagged.tokenizer.with_tags(["de", "fr"])
    assert "each --pair" in said(tagged)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def published(firefox_data):
    return list(json.loads(gzip.decompress((firefox_data / "metadata.json.gz").read_bytes())).values())


def test_the_configuration_of_every_published_model_is_read(published):
    shapes = {"tiny": (256, 1536, 6, 2), "base-memory": (384, 1536, 6, 4), "base": (512, 2048, 6, 2)}
    for entry in published:
        sizes = config.parse(config.dump(entry["modelConfig"]))
        shape = sizes["width"], sizes["feed_forward"], sizes["layers"], sizes["decoder_layers"]
        assert shape == shapes[entry["architecture"]]


@pytest.mark.peers
def test_an_export_of_every_published_shape_has_the_published_size(published, tmp_path_factory):
    """Files of older releases of Marian differ in their last item, the configuration, so its length is swapped in."""

    @cache
    def exported(pieces, **sizes):
        model = firefox_models.shaped(sizes, pieces)
        folder = firefox_models.write(tmp_path_factory.mktemp("shape") / "out", of=model)
        file = binary.ModelFile(firefox_engines.files(folder)[0])
        assert open_lazy(folder).read().options == model.options
        return file.path.stat().st_size, file.config

    for entry in published:
        settings = entry["modelConfig"]
        sizes = config.parse(text := config.dump(settings))
        size, ours = exported(settings["dim-vocabs"][0], tied=settings["tied-embeddings-all"], **sizes)
        assert size - len(ours) + len(text) == entry["byteSize"]
        assert size == entry["byteSize"] or not settings["version"].startswith("v1.12.14")
    print(len(published), "files of", exported.cache_info().currsize, "shapes")


@pytest.fixture(scope="module")
def captions(multi30k, tmp_path_factory):
    """A student of the shipped Transformer, with byte pairs, and 200 new pairs. It takes a few minutes."""
    student = {"model": "transformer-ssru", "model_options": {"layers": 2}, "steps": 800, "batch_tokens": 2048}
    teaching = {"teacher": "transformer", "search": "greedy", "data": multi30k / "train.en.gz", "pair": "en-de"}
    made = zoo.distill(**teaching, **student, out=tmp_path_factory.mktemp("captions") / "student")
    return made.folder, *(list(read_lines(multi30k / f"val.{side}.gz"))[:200] for side in ("en", "de"))


@pytest.fixture(scope="module")
def words(word_corpus, tmp_path_factory):
    """A Firefox folder with a vocabulary for each side, fine-tuned to translate word for word, and 200 new pairs."""
    folder = tmp_path_factory.mktemp("words")
    start = firefox_models.write(folder / "start", "en-de", split=True)
    settings = {"steps": 300, "warmup": 20, "batch_tokens": 300, "learning_rate": 0.01, "optimizer": "muon"}
    tuned = zoo.train(init=start, data=word_corpus, pair="en-de", out=folder / "tuned", precision="float32", **settings)
    return tuned, *map(list, zip(*tiny.pairs(800)[600:], strict=True))


@pytest.mark.peers
@pytest.mark.parametrize("engine", ["bergamot", "fxtranslate"])
@pytest.mark.parametrize(
    ("task", "precision", "least"),
    # Each program rounds to int8 in its own way, which decides the near ties that a small model of real text has.
    [("words", "float32", 196), ("words", "int8", 180), ("captions", "float32", 196), ("captions", "int8", 160)],
)
def test_an_outside_engine_writes_our_greedy_output(request, tmp_path, engine, task, precision, least):
    """In float32 ours is the trained model's, and in int8 the exported folder's."""
    if (engine, task, precision) == ("fxtranslate", "words", "float32"):
        pytest.skip("fxtranslate reads separate embeddings only in int8")
    model, lines, references = request.getfixturevalue(task)
    folder = zoo.export(model, tmp_path / "out", "firefox", format_options={"precision": precision})
    with getattr(firefox_engines, engine)(folder) as translate:
        theirs = translate(lines)
    ours = zoo.load(folder if precision == "int8" else model, device="cpu").translate(lines, "greedy")
    equal = sum(a == b for a, b in zip(ours, theirs, strict=True))
    here, there = (sacrebleu.corpus_bleu(side, [references]).score for side in (ours, theirs))
    print(f"{equal} of 200 lines are equal. BLEU is {here:.1f} here and {there:.1f} there.")
    assert equal >= least and here > 25 and there == pytest.approx(here, abs=1)
