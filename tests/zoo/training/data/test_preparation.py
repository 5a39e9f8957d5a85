import random

import pytest

from zoo.corpora import Pair
from zoo.errors import ZooError

AA_BB = Pair("aa", "bb")


def rows_of(sides):
    return list(zip(sides["aa"], sides["bb"], strict=True))


@pytest.mark.parametrize(("count", "held"), [(2, 1), (5, 1), (50, 2), (400, 20), (21_000, 1000)])
def test_every_pair_is_either_trained_on_once_or_held_out(invent, write, prepared, texts, count, held):
    sides = invent(count)
    data = prepared(write(sides))
    assert len(data.valid_text[AA_BB]) == held
    assert sorted(texts(data) + data.valid_text[AA_BB]) == sorted(rows_of(sides))
    assert sorted(texts(data, data.valid_batches(200))) == sorted(data.valid_text[AA_BB])
    assert data.pairs == count - held
    assert data.tokens == sum(batch.target_lengths.sum() for batch in data.epoch(0, 500))
    assert data.warnings == []


def test_repeats_of_held_out_pairs_are_not_trained_on(invent, write, prepared, texts):
    data = prepared(write({code: lines * 3 for code, lines in invent(100).items()}))
    held = set(data.valid_text[AA_BB])
    assert held and not held & set(texts(data))
    assert data.pairs == 3 * (100 - len(held))
    assert f"{2 * len(held)} repeating a held-out sentence" in data.summary[0]


def test_a_pair_that_fills_the_corpus_is_not_the_one_held_out(invent, write, prepared, texts):
    sides = {code: lines + lines[:1] * 300 for code, lines in invent(100).items()}
    assert texts(prepared(write(sides))).count(rows_of(sides)[0]) == 301


def test_dropped_pairs_are_counted_by_cause(invent, write, prepared, texts):
    sides = invent(100)
    good = rows_of(sides)
    sides["aa"] += ["", "kaka", "kaka " * 150, "kiki " * 20]
    sides["bb"] += ["momo", " ", "momo " * 150, "me"]
    data = prepared(write(sides), valid=[write(invent(5, seed=1), "valid")])
    assert sorted(texts(data)) == sorted(good)
    assert "read 104 pairs, dropped 4 (2 empty, 1 lopsided, 1 too long), training on 100" in data.summary[0]
    assert good[0][0][:20] in data.summary[1]


@pytest.mark.parametrize(
    "lines",
    [
        ["好。", "我不知道。", "入乡随俗。", "尽管下着大雨，比赛仍然照常进行。"],
        ["はい。", "知らない。", "郷に入っては郷に従え。", "大雨にもかかわらず、試合は予定通り行われた。"],
        ["네.", "몰라요.", "로마에 가면 로마법을 따르라.", "폭우에도 경기는 예정대로 열렸다."],
    ],
)
def test_dense_scripts_against_english_are_not_lopsided(write, prepared, lines):
    english = ["All right.", "I have no idea at all.", "When in Rome, do as the Romans do."]
    english.append("In spite of the heavy rain, the match went ahead as it had been planned.")
    corpus = write({"xx": lines, "en": english})
    assert prepared(corpus, pairs="xx-en", valid=[corpus]).pairs == 4


def test_given_validation_pairs_lose_only_the_empty_and_too_long(invent, write, prepared):
    valid = {"aa": ["kiki " * 19 + "kiki", "", "kaka " * 150], "bb": ["me", "momo", "momo"]}
    data = prepared(write(invent(100)), valid=[write(valid, "valid")])
    assert data.valid_text == {AA_BB: [(valid["aa"][0], "me")]}
    assert "1 empty, 1 too long" in data.summary[-1]


def test_validation_pairs_in_the_training_data_get_a_warning(invent, write, prepared):
    sides = invent(100)
    valid = write({code: lines[:10] for code, lines in sides.items()}, "valid")
    (warning,) = prepared(write({code: lines[7:] for code, lines in sides.items()}), valid=[valid]).warnings
    assert "3 of the 10 validation pairs" in warning


def test_a_lost_line_gets_a_warning_that_says_where(invent, write, prepared):
    sides = invent(1001)
    del sides["aa"][600], sides["bb"][-1]
    (warning,) = prepared(write(sides)).warnings
    assert "misaligned from about pair 601" in warning and "1 line later" in warning


def test_a_shuffled_side_gets_a_warning(invent, write, prepared):
    sides = invent(200)
    random.Random(0).shuffle(sides["bb"])
    (warning,) = prepared(write(sides)).warnings
    assert "misaligned from the start" in warning


def test_real_corpora_get_no_warning_and_lose_next_to_nothing(multi30k, jhe, prepared):
    korean = prepared(str(jhe / "dev"), pairs="ko-en", vocabulary_size=4000, max_length=256)
    assert korean.warnings == [] and "dropped 0," in korean.summary[0]
    captions = prepared("multi30k", pairs="en-de", valid=["multi30k:val"], vocabulary_size=5000)
    assert captions.warnings == [] and captions.pairs == 29_000 - 2  # Two German lines hold only "@@".
    batches = list(captions.epoch(0, 2048))
    assert sum(batch.source_lengths.sum() for batch in batches) > 0.97 * sum(batch.source.size for batch in batches)
    assert sum(batch.target_lengths.sum() for batch in batches) > 0.97 * sum(batch.target.size for batch in batches)


def test_the_fingerprint_follows_the_text_and_not_its_file(invent, write, prepared):
    sides = invent(50)
    first = prepared(write(sides)).fingerprint
    assert prepared(write({code: [line + " \r" for line in sides[code]] for code in sides}, "b")).fingerprint == first
    valid = [prepared(write(sides), valid=[write(invent(5, seed), "valid")]).fingerprint for seed in (1, 2)]
    sides["bb"][20] += " momo"
    assert len({first, *valid, prepared(write(sides)).fingerprint}) == 4


def test_a_complete_cache_is_reused(invent, write, prepared, texts, tmp_path):
    corpus = write(invent(50))
    first = prepared(corpus)
    (ids,) = (tmp_path / "cache").glob("*.ids")
    inode = ids.stat().st_ino
    assert texts(prepared(corpus, tokenizer=first.tokenizer)) == texts(first)
    assert ids.stat().st_ino == inode


@pytest.mark.parametrize("pattern", ["*.ids", "*.lengths"])
def test_a_half_written_cache_is_not_trusted(invent, write, prepared, texts, tmp_path, pattern):
    corpus = write(invent(50))
    expected = texts(prepared(corpus))
    (file,) = (tmp_path / "cache").glob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert texts(prepared(corpus)) == expected


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "it has none"),
        (["", ""], {}, "2 empty"),
        (["kaka"] * 9, {}, "give `valid`"),
        (["ka ki ku ra", "ri ru ka ki"], {"max_length": 3}, "raise `max_length`"),
        (["ka", "ki"], {"pairs": "aa-bb aa-zz"}, r"no file .*corpus\.zz"),
        (["ka", "ki"], {"valid": ["multi30k:val"]}, "no text in 'aa-bb'"),
        (["ka", "ki"], {"weights": [1, 2]}, "one weight for each"),
        (["ka", "ki"], {"weights": [0]}, "above 0"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_with_the_cause(write, prepared, lines, options, message):
    with pytest.raises(ZooError, match=message):
        prepared(write({"aa": lines, "bb": lines}), **options)


def test_columns_without_languages_cannot_serve_several_pairs(write, prepared):
    table = write({"csv": ["source,target", "ka,mo", "ki,me"]}) + ".csv"
    assert prepared(table).pairs == 1
    with pytest.raises(ZooError, match='columns="aa=NAME,bb=NAME"'):
        prepared(table, pairs="aa-bb bb-aa")
