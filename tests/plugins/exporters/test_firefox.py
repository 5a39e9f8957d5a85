"""The export for Firefox, checked against two outside engines and the sizes of Mozilla's published files."""

import gzip
import json
import unicodedata
from functools import cache

import pytest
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
    """Two students of the shipped Transformer, which take a few minutes each.

    One has a `shared` vocabulary of byte pairs. The other starts as a Firefox folder with `split` unigram ones.
    """
    folder, sizes = tmp_path_factory.mktemp("captions"), {"layers": 2}
    settings = {"pair": "en-de", "steps": 800, "learning_rate": 0.006, "warmup": 100, "batch_tokens": 2048}
    teaching = {"teacher": "transformer", "search": "greedy", "data": multi30k / "train.en.gz"}
    made = zoo.distill(**teaching, model="transformer-ssru", model_options=sizes, out=folder / "shared", **settings)
    sides = [tuple(read_lines(multi30k / f"train.{language}.gz")) for language in ("en", "de")]
    untrained = firefox_models.with_vocabularies([firefox_models.learn(side, 3000) for side in sides], sizes)
    start = firefox_models.write(folder / "start", "en-de", of=untrained)
    split = zoo.train(init=start, data=made.pairs, optimizer="muon", out=folder / "split", **settings)
    return {"shared": made.folder, "split": split}


@pytest.mark.peers
@pytest.mark.parametrize("vocabulary", ["shared", "split"])
@pytest.mark.parametrize("engine", ["bergamot", "fxtranslate"])
@pytest.mark.parametrize(("precision", "least"), [("float32", 196), ("int8", 180)])
def test_an_outside_engine_writes_our_greedy_output(captions, multi30k, tmp_path, vocabulary, engine, precision, least):
    """In float32 ours is the trained model's. In int8 it is the exported folder's, whose weights are rounded."""
    lines = list(read_lines(multi30k / "val.en.gz"))[:200]
    folder = zoo.export(captions[vocabulary], tmp_path / "out", "firefox", format_options={"precision": precision})
    with getattr(firefox_engines, engine)(folder) as translate:
        theirs = translate(lines)
    ours = zoo.load(folder if precision == "int8" else captions[vocabulary], device="cpu").translate(lines, "greedy")
    print(equal := sum(a == b for a, b in zip(ours, theirs, strict=True)), "of 200 lines are equal")
    assert len(set(ours)) > 190 and equal >= least
