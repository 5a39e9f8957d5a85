"""The export to CTranslate2, checked against CTranslate2 itself."""

import sys

import pytest
import torch

import exports
import tiny
import zoo
from checkpoints import stir
from commands import refusal, succeed
from zoo.corpora import open_corpus, parse_pair
from zoo.models.opening import open_lazy
from zoo.testing import ExporterConformance

SOURCES, TARGETS = zip(*tiny.pairs(8, seed=3), strict=True)
CAPTIONS = ["A dog runs on the beach.", "Two men  are playing football ☃.", "A woman in a red coat reads a book."]
OPTIONS = [
    ("transformer", {"positions": "rotary", "activation": "gelu", "layers": 2, "decoder_layers": 1}),
    ("transformer", {"positions": "sinusoidal", "norm": "post", "activation": "swish", "generator_bias": True}),
    ("transformer", {"positions": "fairseq", "first_position": 2, "tied": False, "scaled": False}),
    ("transformer", {"positions": "learned", "max_positions": 32, "tied_positions": False, "embedding_norm": True}),
    ("t5", {"buckets": 4, "max_distance": 3, "epsilon": 0.1}),
    ("t5", {"head_size": 10, "gated": True, "activation": "gelu", "tied": False, "decoder_layers": 2}),
]


class TestConformance(ExporterConformance):
    name = "ctranslate2"

    def translate(self, path, lines):
        return exports.greedy(path, lines)


@pytest.mark.parametrize(("architecture", "options"), OPTIONS)
def test_every_option_gives_the_models_own_perplexity(tmp_path, architecture, options):
    model = tiny.model(architecture, **options)
    stir(model.network)
    model.save(tmp_path / "model")
    folder = zoo.export(tmp_path / "model", tmp_path / "out", "ctranslate2", format_options={"only_text": False})
    theirs = exports.example(folder)
    sides = theirs["source"].encode(list(SOURCES), out_type=str), theirs["target"].encode(list(TARGETS), out_type=str)
    log_probs = torch.tensor([each for line in theirs["translator"].score_batch(*sides) for each in line.log_probs])
    expected = zoo.load(tmp_path / "model").perplexity(SOURCES, TARGETS)
    assert (-log_probs.mean()).exp().item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("family", "forced"),
    [
        *dict.fromkeys(["t5", "t5-1.1", "marian", "marian-tags", "marian-separate", "mbart-25"], 0).items(),
        *dict.fromkeys(["nllb", "m2m100", "mbart-50", "bart"], 1).items(),
    ],
)
def test_a_fine_tuned_import_writes_the_same_greedy_text(fine_tuned, tmp_path, family, forced):
    folder = zoo.export(fine_tuned(family), tmp_path / "out", "ctranslate2")
    exports.assert_same_text(fine_tuned(family), folder, forced)
    assert (folder / "tokenizer.json" if family == "bart" else folder / "target.spm").exists()


def test_a_forced_language_costs_a_beam_nothing_although_it_is_banned(fine_tuned, tmp_path):
    theirs = exports.example(zoo.export(fine_tuned("nllb"), tmp_path / "out", "ctranslate2"))
    source = ["eng_Latn", *theirs["source"].encode(SOURCES[0], out_type=str)]
    asked = {"target_prefix": [["deu_Latn"]], "max_decoding_length": 4, "return_scores": True}
    [found] = theirs["translator"].translate_batch([source], beam_size=4, **asked)
    assert found.hypotheses[0][0] == "deu_Latn"
    assert found.scores[0] > -10


def test_a_model_that_was_fine_tuned_with_a_prompt_gets_it(checkpoint, fine_tune, tmp_path):
    model = fine_tune(checkpoint("t5"), tmp_path / "model", prompt="red '{target_language}' dog: {text}")
    exports.assert_same_text(model, zoo.export(model, tmp_path / "out", "ctranslate2"))


@pytest.mark.parametrize(("model", "to"), [("transformer", []), ("transformer-multilingual", ["--to", "French"])])
def test_sentencepieces_own_pieces_are_all_that_a_caller_gives(tmp_path, model, to):
    import ctranslate2
    from sentencepiece import SentencePieceProcessor

    succeed("export", "--model", model, "--format", "ctranslate2", *to, "-o", tmp_path / "new" / "out")
    source, target = (SentencePieceProcessor(str(tmp_path / f"new/out/{side}.spm")) for side in ("source", "target"))
    translator = ctranslate2.Translator(str(tmp_path / "new" / "out"))
    found = translator.translate_batch(source.encode(CAPTIONS, out_type=str), beam_size=1)
    expected = zoo.load(model).translate(CAPTIONS, "greedy", from_="en", to="fr" if to else None, protect=False)
    assert [target.decode(each.hypotheses[0]) for each in found] == expected


def test_the_card_lists_the_token_of_every_language_and_none_is_a_piece_of_text(checkpoint, tmp_path):
    _, text = exports.card(zoo.export(checkpoint("m2m100"), tmp_path / "out", "ctranslate2"))
    assert text.count("- `ko`: `['__ko__']`") == 2


def test_int8_is_smaller_and_translates_alike(tmp_path):
    whole = zoo.export("transformer", tmp_path / "whole", "ctranslate2")
    succeed(
        "export",
        "--model",
        "transformer",
        "--format",
        "ctranslate2",
        "--format.precision",
        "int8",
        "-o",
        tmp_path / "small",
    )
    assert (tmp_path / "small" / "model.bin").stat().st_size < (whole / "model.bin").stat().st_size / 3
    assert exports.greedy(tmp_path / "small", CAPTIONS[2:]) == exports.greedy(whole, CAPTIONS[2:])


@pytest.mark.parametrize(
    ("model", "words"),
    [("convs2s", "architecture is 'convs2s'"), ("transformer-multilingual", "--tag everywhere")],
)
def test_what_it_cannot_express_is_refused_by_name(tmp_path, model, words):
    assert words in refusal("export", "--model", model, "--format", "ctranslate2", "-o", tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())


def test_without_ctranslate2_its_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    said = refusal("export", "--model", "transformer", "--format", "ctranslate2", "-o", tmp_path / "out")
    assert "pip install 'nmt-zoo[ctranslate2]'" in said


@pytest.mark.peers
@pytest.mark.parametrize(
    ("model", "count"),
    [("transformer", 1000), ("transformer-multilingual", 300), ("google-t5/t5-small", 50)],
)
def test_greedy_output_is_ours_on_98_of_100_real_lines(tmp_path, model, count):
    try:
        lines = [source for source, _ in open_corpus("multi30k:val").read(parse_pair("en-de"))][:count]
        open_lazy(model).read()
    except zoo.ZooError as error:
        pytest.skip(str(error))
    theirs = exports.greedy(zoo.export(model, tmp_path / "out", "ctranslate2", to="de"), lines)
    ours = zoo.load(model, device="cpu").translate(lines, "greedy", from_="en", to="de")
    print(equal := sum(a == b for a, b in zip(ours, theirs, strict=True)), "of", count, "lines are equal")
    assert equal >= 0.98 * count
