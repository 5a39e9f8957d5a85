"""Folders of Firefox's files. The exporter's tests check the format against the outside engines."""

import gzip
import json
import os
import random
import shutil
import struct
from functools import cache

import pytest
import torch

import firefox_models
import tiny
import zoo
from commands import refusal, succeed
from zoo.models.folder import weights
from zoo.models.opening import open_lazy
from zoo_kernels.cpu import processor
from zoo_plugins.firefox import binary

MODEL, VOCABULARY = "model.koen.intgemm.alphas.bin", "vocab.koen.spm"
SOURCES, TARGETS = map(list, zip(*tiny.pairs(8, seed=3), strict=True))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return cache(lambda **options: firefox_models.write(tmp_path_factory.mktemp("firefox") / "koen", **options))


@pytest.fixture
def folder(written, tmp_path):
    """A folder to spoil. It has no metadata, whose hash would give every change away."""
    return shutil.copytree(written(), tmp_path / "koen", ignore=shutil.ignore_patterns("*.json"))


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(("split", "gzipped"), [(False, False), (True, True)])
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_every_weight_comes_back_to_within_its_rounding(written, split, gzipped, precision):
    original = firefox_models.model(split)
    imported = open_lazy(written(split=split, gzipped=gzipped, precision=precision)).read()
    assert (imported.options.tied, imported.pairs) == (not split, [("ko", "en")])
    assert imported.tokenizer.encode_source(SOURCES) == original.tokenizer.encode_source(SOURCES)
    assert imported.tokenizer.encode_target(TARGETS) == original.tokenizer.encode_target(TARGETS)
    for name, tensor in weights(original.network).items():
        step = tensor.abs().max().item() / 127 * (precision == "int8" and tensor.ndim == 2)
        rows = slice(len(set(original.tokenizer.source_pieces) - {""}))  # The source has the fewer pieces.
        if name != "generator.projection.bias":  # That one also bans special tokens.
            torch.testing.assert_close(weights(imported.network)[name][rows], tensor[rows], atol=step / 1.99, rtol=0)


def test_a_model_in_int8_runs_in_int8_unless_that_is_slower_or_another_precision_is_asked_for(written):
    def scores(folder, **options):
        return zoo.load(folder, device="cpu", **options).perplexity(SOURCES, TARGETS)

    by_default = "float32" if processor.instruction_set().dot == "portable" else "int8"
    assert scores(written(), precision="int8") != scores(written(), precision="float32")
    assert scores(written()) == scores(written(), precision=by_default)
    assert scores(written(), kernels="torch") == scores(written(), kernels="torch", precision="float32")
    assert scores(written(precision="float32")) == scores(written(precision="float32"), precision="float32")


def test_it_can_be_fine_tuned_and_exported_again_with_its_licence(written, word_corpus, tmp_path):
    start = shutil.copytree(written(pair="en-de", split=True), tmp_path / "start")
    (start / "README.md").write_text("---\nlicense: mpl-2.0\n---\n", encoding="utf-8")
    settings = {"steps": 25, "warmup": 3, "batch_tokens": 300, "learning_rate": 0.02, "optimizer": "muon"}
    tuned = zoo.train(init=start, data=word_corpus, pair="en-de", out=tmp_path / "a", precision="float32", **settings)
    exported = zoo.export(tuned, tmp_path / "b", "firefox")
    before, after, rounded = (zoo.load(model).perplexity(SOURCES, TARGETS) for model in (start, tuned, exported))
    assert after < before / 20 and rounded == pytest.approx(after, rel=0.05)
    log = map(json.loads, (tuned / "log.jsonl").read_text(encoding="utf-8").splitlines())
    assert max(entry.get("loss", 0) for entry in log) < 10  # The banned ids do not swamp the label-smoothed loss.
    assert json.loads(succeed("info", exported, "--json").stdout)["licence"] == "mpl-2.0"
    assert "none of their families" in refusal(
        "export", "--model", tuned, "--format", "transformers", "-o", start / "c"
    )


def test_a_typed_special_token_stays_text(written):
    tokenizer = open_lazy(written()).tokenizer
    (ids,) = tokenizer.encode_source(["red __source__ </s>"])
    assert tokenizer.pieces.index("__source__") not in ids and ids.count(0) == 1
    assert tokenizer.decode(ids) == "red __source__ </s>"


def test_one_of_mozillas_vocabularies_cuts_text_as_sentencepiece_does(firefox_data, tmp_path):
    from sentencepiece import SentencePieceProcessor

    real = firefox_data / "vocab.zhen.spm.gz"
    firefox_models.write(tmp_path / "zhen", "zh-en", of=firefox_models.shaped(firefox_models.SIZES, 3000))
    (tmp_path / "zhen" / "vocab.zhen.spm").unlink()
    shutil.copy(real, tmp_path / "zhen")
    lines = ["发票已逾期。", "The ﬁrst invoice, ５ days late ☃"]
    expected = SentencePieceProcessor(model_proto=gzip.decompress(real.read_bytes())).encode(lines, add_eos=True)
    assert open_lazy(tmp_path / "zhen").tokenizer.encode_source(lines) == expected


@pytest.mark.parametrize(
    ("name", "metadata", "pairs"),
    [
        (MODEL, None, [("ko", "en")]),
        ("model.enzh_hant.intgemm.alphas.bin", None, [("en", "zh-Hant")]),
        ("model.intgemm.alphas.bin", None, []),
        ("model.base.bin", None, []),
        (MODEL, '\ufeff{"sourceLanguage": "zh-Hans", "targetLanguage": "en"}', [("zh-Hans", "en")]),
    ],
)
def test_the_pair_is_that_of_the_metadata_or_else_of_the_name(folder, name, metadata, pairs):
    (folder / MODEL).rename(folder / name)
    if metadata:
        (folder / "metadata.json").write_text(metadata, encoding="utf-8")
    assert open_lazy(folder).pairs == pairs


def test_a_shortlist_and_the_gzipped_originals_may_lie_beside_it(folder):
    for name in (MODEL, VOCABULARY, "lex.50.50.koen.s2t.bin"):
        (folder / f"{name}.gz").write_bytes(gzip.compress(b"stale"))
    assert open_lazy(folder).read().pairs == [("ko", "en")]


def test_a_browser_may_have_unpacked_a_file_and_kept_its_name_or_the_reverse(folder):
    (folder / MODEL).rename(folder / f"{MODEL}.gz")
    edit(folder / VOCABULARY, gzip.compress)
    assert open_lazy(folder).read().pairs == [("ko", "en")]


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (MODEL, lambda data: b"", "cut short"),
        (MODEL, lambda data: data[: len(data) // 2], "cut short"),
        (MODEL, lambda data: gzip.compress(data)[:-20], "cut short"),
        (MODEL, lambda data: data + b"more", "length"),
        (MODEL, lambda data: b"<!DOCTYPE html><title>Sign in</title>", "does not begin as"),
        (MODEL, lambda data: data[:8] + struct.pack("<Q", 1 << 60) + data[16:], "does not begin as"),
        (MODEL, lambda data: data[:40] + struct.pack("<Q", 1 << 60) + data[48:], "damaged"),
        (MODEL, lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (MODEL, lambda data: data.replace(b"_rnn_Wf\0", b"_rnn_Wx\0"), "'decoder_l1_rnn_Wf' is missing"),
        (MODEL, lambda data: data.replace(b"dim-emb: 64", b"dim-emb: 32"), "does not fit its configuration"),
        (MODEL, lambda data: data.replace(b"heads: 2", b"heads: 7"), "7 heads"),
        (MODEL, lambda data: data.replace(b"cell: ssru", b"cell: lstm"), "dec-cell is 'lstm'"),
        (VOCABULARY, lambda data: b"", "cut short"),
        (VOCABULARY, lambda data: data[:-1000], "not a SentencePiece model"),
        (VOCABULARY, lambda data: tiny.tokenizer().files["tokenizer.model"], "another model's"),
    ],
)
def test_a_damaged_file_gets_a_message_with_the_cause(folder, file, change, cause):
    edit(folder / file, change)
    said = refusal("run", "--model", folder, "red dog")
    assert cause in said and str(folder) in said


def test_a_changed_weight_is_found_by_the_hash(written, tmp_path):
    folder = shutil.copytree(written(), tmp_path / "koen")
    edit(folder / MODEL, lambda data: data[:20_000] + bytes([data[20_000] ^ 1]) + data[20_001:])
    assert "hash" in refusal("run", "--model", folder, "red dog")


def test_a_missing_vocabulary_and_a_second_model_are_named(folder):
    (folder / VOCABULARY).rename(folder / "srcvocab.koen.spm")
    assert "trgvocab" in refusal("run", "--model", folder, "red dog")
    shutil.copy(folder / MODEL, folder / "model.enko.bin")
    assert "a folder for each model" in refusal("run", "--model", folder, "red dog")


def test_no_changed_byte_of_the_head_ends_in_a_traceback(folder):
    sound, draws, refused = (folder / MODEL).read_bytes(), random.Random(0), 0
    head = min(item.start for item in binary.ModelFile(folder / MODEL).items.values())
    for place in draws.sample(range(head), 60):
        (folder / MODEL).write_bytes(
            sound[:place] + bytes([sound[place] ^ 1 << draws.randrange(8)]) + sound[place + 1 :]
        )
        try:
            open_lazy(folder).read()
        except zoo.ZooError:
            refused += 1
    assert refused > 30


@pytest.mark.peers
@pytest.mark.skipif(not os.environ.get("ZOO_TEST_FIREFOX"), reason="downloads from Mozilla, if ZOO_TEST_FIREFOX=1")
def test_the_published_korean_model_translates(monkeypatch):
    monkeypatch.delenv("ZOO_FIREFOX_INDEX", raising=False)
    lines = {"청구서 기한이 지났습니다.": ("bill", "invoice"), "개가 해변을 달리고 있습니다.": ("dog",)}
    for translation, words in zip(zoo.load("firefox:ko-en").translate(list(lines)), lines.values(), strict=True):
        assert any(word in translation.lower() for word in words), translation
