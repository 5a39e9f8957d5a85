"""What becomes of the characters that a published vocabulary lacks."""

import pytest
from sacremoses import MosesPunctNormalizer

import checkpoints
import exports
import families
import tiny
import zoo
from zoo.models.opening import open_lazy

# The vocabularies have plain punctuation, and some Chinese and Korean.
TEXT = ['the dog\'s "fish" - red, small... <a> [b] (c): d; e? f! g~ 5%', "小 狗 吃 鱼", "작은 개"] * 9
TYPED = ["“red dog” – the dog’s fish — small…", "„red“ ‚dog‘ «fish»", "「red」、《dog》。fish"]
MOSES = MosesPunctNormalizer(norm_quote_commas=False, pre_replace_unicode_punct=True)


def save(folder, family, extra=TEXT):
    pieces = checkpoints.pieces
    with pytest.MonkeyPatch.context() as patch:
        for module in (checkpoints, families):
            patch.setattr(module, "pieces", lambda text, **how: pieces([*text, *extra], 90, **how))
        checkpoints.save_marian(folder) if family == "marian" else families.save_fairseq(folder, family)
    return folder


@pytest.fixture(scope="module", params=["marian", "nllb", "m2m100", "mbart-50"])
def folder(request, tmp_path_factory):
    return save(tmp_path_factory.mktemp(request.param), request.param)


def translated(model, lines, from_="en", **options):
    return model.translate(lines, "greedy", from_=from_, to="de", max_length=6, **options)


def test_typographic_punctuation_is_read_as_moses_folds_it_and_still_is_once_saved_here(folder, tmp_path):
    open_lazy(folder).save(tmp_path)
    plain = [MOSES.normalize(line) for line in TYPED]
    assert "".join(plain).isascii()
    for tokenizer in (open_lazy(folder).tokenizer, open_lazy(tmp_path).tokenizer):
        for encode in (tokenizer.encode_source, tokenizer.encode_target):
            assert encode(TYPED) == encode(plain)
            assert not any(tokenizer.config.unknown in ids for ids in encode(TYPED))
    model = zoo.load(folder)
    assert translated(model, TYPED, split=False) == translated(model, plain, split=False, protect=False)


def test_a_vocabulary_that_has_the_marks_reads_them_as_they_are(tmp_path):
    tokenizer = open_lazy(save(tmp_path, "nllb", TEXT + TYPED * 9)).tokenizer
    assert tokenizer.decode(tokenizer.encode_target(["“red” — dog’s"])[0]) == "“red” — dog’s"


@pytest.mark.parametrize("family", ["marian", "nllb"])
def test_a_rare_letter_of_the_sources_script_is_not_copied_but_one_of_another_script_is(tmp_path, family):
    save(tmp_path, family)
    for language, line, rare in [("zh-Hans", "小狗吃鸡", "鸡"), ("ja", "狗を", "を"), ("ko", "작은 닭 鷄", "닭鷄")]:
        if family == "marian":
            checkpoints.change_json(tmp_path / "tokenizer_config.json", source_lang=language)
        [translation] = translated(zoo.load(tmp_path), [line], language)
        assert not set(rare) & set(translation)
    if family == "marian":
        checkpoints.change_json(tmp_path / "tokenizer_config.json", source_lang="en")
    assert "鸡" in translated(zoo.load(tmp_path), ["the red 鸡 sings"])[0]


@pytest.mark.parametrize("format", ["transformers", "ctranslate2"])
def test_an_exports_example_folds_the_same_marks(tmp_path, format):
    model = save(tmp_path / "marian", "marian")
    lines = [f"“{source}” — dog’s" for source, _ in tiny.pairs(6)]
    ours = zoo.load(model).translate(lines, "greedy", max_length=7, split=False)
    assert len(set(ours)) > 1
    assert exports.greedy(zoo.export(model, tmp_path / "out", format), lines, 6) == ours
