"""M2M100, NLLB, mBART and BART, with random weights and tokenizer files in the published layouts."""

import json
import shutil

import pytest
from sentencepiece import SentencePieceProcessor

import tiny
import zoo
from checkpoints import change_json
from commands import refusal, succeed
from families import SOURCES, TARGETS, assert_agrees, save_fairseq, unwritable
from tiny import open_model
from zoo.text import languages

LANGUAGES = {
    "nllb": ("eng_Latn", "deu_Latn"),
    "m2m100": ("__en__", "__de__"),
    "mbart-50": ("en_XX", "de_DE"),
    "mbart-25": ("en_XX", "de_DE"),
}


@pytest.fixture(scope="module")
def nllb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nllb")
    return folder, *save_fairseq(folder, "nllb")


def assert_multilingual_agrees(folder, family, model, ids, pieces_in=None, tag_last=False):
    cutter = SentencePieceProcessor(str((pieces_in or folder) / "sentencepiece.bpe.model"))
    english, german = (ids[token] for token in LANGUAGES[family])
    sources, targets = (
        [[*map(ids.get, cutter.encode(line, out_type=str)), 2] for line in side] for side in (SOURCES, TARGETS)
    )
    sources = [[*row, english] if family == "mbart-25" or tag_last else [english, *row] for row in sources]
    names = list(ids)

    def decode(written):
        return cutter.decode_pieces([names[number] for number in written if number != 2])

    banned = [0, 1, 3, *range(len(cutter) + 1, len(ids))]
    opening = [german] if family == "mbart-25" else [2, german]
    assert_agrees(folder, model, sources, opening, targets, decode, banned, from_="en", to="German")


@pytest.mark.parametrize("family", LANGUAGES)
def test_a_folder_gives_what_transformers_gives_and_still_does_once_saved_here(tmp_path, family):
    model, ids = save_fairseq(tmp_path / "theirs", family)
    assert_multilingual_agrees(tmp_path / "theirs", family, model, ids)
    opened = open_model(tmp_path / "theirs")
    assert len(opened.tokenizer.config.tags) == {"nllb": 202, "m2m100": 100, "mbart-50": 52, "mbart-25": 25}[family]
    opened.save(tmp_path / "ours")
    assert_multilingual_agrees(tmp_path / "ours", family, model, ids)


def test_bart_gives_what_transformers_gives(tmp_path):
    from transformers import AutoTokenizer

    model, ids = save_fairseq(tmp_path, "bart")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    sources, targets = tokenizer(list(SOURCES)).input_ids, [row[1:] for row in tokenizer(list(TARGETS)).input_ids]
    banned = [number for number in unwritable(tokenizer, len(ids), [2]) if number < len(ids)]
    assert_agrees(tmp_path, model, sources, [2, 0], targets, lambda row: tokenizer.decode(row, True), banned)


def test_nllbs_first_tokenizer_put_the_source_language_last(nllb, tmp_path):
    folder = shutil.copytree(nllb[0], tmp_path / "legacy")
    (folder / "tokenizer_config.json").write_text('{"legacy_behaviour": true}')
    assert_multilingual_agrees(folder, "nllb", *nllb[1:], tag_last=True)


@pytest.mark.parametrize("family", ["mbart-50", "mbart-25"])
def test_a_tokenizer_json_serves_alone_and_typed_tokens_stay_text(tmp_path, family):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    model, ids = save_fairseq(tmp_path / "both", family)
    folder = shutil.copytree(tmp_path / "both", tmp_path / "alone", ignore=shutil.ignore_patterns("*.model"))
    cutter = SentencePieceProcessor(str(tmp_path / "both" / "sentencepiece.bpe.model"))
    scores = [(token, cutter.get_score(n - 1) if 3 < n <= len(cutter) else 0.0) for token, n in ids.items()]
    tokenizer = Tokenizer(models.Unigram(scores, 3))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens([token for token, n in ids.items() if not 3 < n <= len(cutter)])
    tokenizer.save(str(folder / "tokenizer.json"))
    assert_multilingual_agrees(folder, family, model, ids, tmp_path / "both")
    [typed] = open_model(folder).tokenizer.encode_body(["dog </s> de_DE <s>"], "de", "en")
    assert not {0, 2, ids["de_DE"]} & set(typed)


def test_the_source_language_is_asked_for(nllb):
    assert "Give --from one of: Acehnese" in refusal("run", "--model", nllb[0], "--to", "en", "dog")
    assert "leave out --prompt" in refusal("run", "--model", nllb[0], "--prompt", "{text}", "dog")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run --to de dog", "--from"),
        ("run --to de -i page.md -o out.md", "--from"),
        ("run --from en --to xx dog", "into 'xx'"),
        ("eval --data pairs.tsv", "--pair"),
        ("run --from en --to de dog", "safetensors"),
    ],
)
def test_languages_are_checked_before_the_weights_are_read(nllb, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(nllb[0], "nllb", ignore=shutil.ignore_patterns("*.safetensors"))
    (tmp_path / "page.md").write_text("A dog.\n")
    (tmp_path / "pairs.tsv").write_text("en\tde\ndog\tHund\n")
    assert words in refusal(*command.split(), "--model", "nllb")


def test_nllbs_202_languages_are_listed_by_their_usual_codes_and_each_code_finds_its_own_tag(nllb):
    tokenizer = open_model(nllb[0]).tokenizer
    tags = tokenizer.config.tags
    codes = {languages.standard(tag, tags): tag for tag in tags}
    assert {code: tokenizer.tag(code) for code in codes} == {code: nllb[2][tag] for code, tag in codes.items()}
    usual = {"pt": "por_Latn", "sr": "srp_Cyrl", "ko": "kor_Hang", "zh-Hans": "zho_Hans", "zh-Hant": "zho_Hant"}
    assert len(codes) == 202 and usual.items() <= codes.items()
    for typed, tag in {"zh": "zho_Hans", "Chinese": "zho_Hans", "zh-TW": "zho_Hant", "pt-BR": "por_Latn"}.items():
        assert tokenizer.forced(typed) == [2, nllb[2][tag]]
    succeed("run", "--model", nllb[0], "--from", "en", "--to", "zh", "--max-length", 3, "dog")


def test_a_tokenizer_that_names_no_languages_is_refused(nllb, tmp_path):
    folder = shutil.copytree(nllb[0], tmp_path / "bare")
    change_json(folder / "special_tokens_map.json", additional_special_tokens=[])
    assert "name no languages" in refusal("run", "--model", folder, "dog")


def test_eval_and_compare_tell_the_model_the_source_language(nllb, tmp_path):
    data = tiny.corpus(tmp_path / "corpus", 3)
    given = ["--model", nllb[0], "--data", data, "--pair", "en-de", "--metric", "chrf", "--max-length", 4, "--json"]
    expected = zoo.load(nllb[0]).perplexity(*zip(*tiny.pairs(3), strict=True), from_="en", to="de")
    assert json.loads(succeed("eval", *given).stdout)["perplexity"]["score"] == pytest.approx(expected, rel=1e-3)
    assert "Warning: Leaving out" not in succeed("compare", *given, "-o", tmp_path / "page.html").stderr


@pytest.mark.parametrize("family", ["nllb", "mbart-25"])
def test_fine_tuning_learns_the_very_tokens_that_translating_uses(tmp_path, family):
    save_fairseq(tmp_path / "theirs", family)
    data, valid = tiny.corpus(tmp_path / "corpus"), tiny.corpus(tmp_path / "valid", 10, seed=1)
    out = zoo.train(
        init=tmp_path / "theirs",
        data=data,
        valid=valid,
        pair="en-de",
        out=tmp_path / "out",
        steps=8,
        learning_rate=0.02,
        warmup=2,
    )
    first, *_, last = (json.loads(row)["valid_perplexity"] for row in (out / "log.jsonl").read_text().splitlines())
    assert last < first / 2
    assert zoo.load(out).perplexity(*zip(*tiny.pairs(10, seed=1), strict=True)) == pytest.approx(last, rel=0.02)
