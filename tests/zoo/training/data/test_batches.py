from collections import Counter
from dataclasses import astuple

import numpy as np
import pytest

from zoo.corpora import Pair


def as_lists(batches):
    return [[None if array is None else array.tolist() for array in astuple(batch)] for batch in batches]


def sentences(ids, lengths):
    return [row[:length] for row, length in zip(ids.tolist(), lengths, strict=True)]


@pytest.mark.parametrize("pairs", ["aa-bb", "aa-bb aa-cc"])
def test_a_batch_holds_what_the_tokenizer_gives_then_padding(invent, write, prepared, texts, pairs):
    data = prepared(write(invent(100)), pairs=pairs, copies=0)
    tokenizer = data.tokenizer
    for batch in [*data.epoch(0, 200), *data.valid_batches(200)]:
        assert {array.dtype for array in astuple(batch) if array is not None} == {np.dtype(np.int64)}
        for row, (source, target) in enumerate(texts(data, [batch])):
            to = "cc" if target.isupper() else "bb"
            assert sentences(batch.source, batch.source_lengths)[row] == tokenizer.encode_source([source], to)[0]
            assert sentences(batch.target, batch.target_lengths)[row] == tokenizer.encode_target([target])[0]
            assert (batch.source[row, batch.source_lengths[row] :] == tokenizer.config.pad).all()
            assert (batch.target[row, batch.target_lengths[row] :] == tokenizer.config.pad).all()
            assert batch.language is None if pairs == "aa-bb" else batch.language[row] == tokenizer.config.tags[to]


@pytest.mark.parametrize("tokens", [1, 64, 333])
def test_only_a_lone_sentence_may_exceed_the_token_budget(invent, write, prepared, tokens):
    data = prepared(write(invent(200)), pairs="aa-bb aa-cc")
    batches = data.epoch(0, tokens)
    assert all(max(batch.source.size, batch.target.size) <= tokens or len(batch.source) == 1 for batch in batches)
    assert sum(len(batch.source) for batch in batches) == data.pairs


def test_an_epoch_depends_only_on_the_seed_and_its_arguments(invent, write, prepared, tmp_path):
    corpus = write(invent(200))
    first, again, other = (
        prepared(corpus, pairs="aa-bb bb-aa", seed=seed, cache=tmp_path / str(n)) for n, seed in enumerate([1, 1, 2])
    )
    whole = as_lists(first.epoch(3, 200, split=0.1))
    resumed = again.epoch(3, 200, split=0.1)
    assert as_lists(resumed[5:]) == whole[5:]
    assert as_lists([resumed[-1], resumed[2]]) == [whole[-1], whole[2]]
    assert as_lists(other.epoch(3, 200, split=0.1)) != whole


def test_epochs_differ_in_order_and_in_membership(invent, write, prepared, texts):
    data = prepared(write(invent(1000)))
    first, second = ({frozenset(texts(data, [batch])) for batch in data.epoch(n, 200)} for n in (0, 1))
    assert len(first & second) < len(first) / 5
    widths = [batch.target.shape[1] for batch in data.epoch(0, 200)]
    assert abs(np.corrcoef(widths, range(len(widths)))[0, 1]) < 0.4


@pytest.mark.parametrize("pairs", ["aa-bb", "aa-bb aa-cc"])
def test_reversing_swaps_the_sides(invent, write, prepared, texts, pairs):
    data = prepared(write(invent(100)), pairs=pairs, copies=0)
    assert sorted(texts(data, data.epoch(0, 200, reverse=True))) == sorted(row[::-1] for row in texts(data))


def test_splitting_keeps_the_text_and_adds_the_expected_share_of_pieces(invent, write, prepared, texts):
    data = prepared(write(invent(1000)))
    batches = data.epoch(0, 500, split=0.2)
    assert sorted(texts(data, batches)) == sorted(texts(data))
    merged = sum(len(data.tokenizer.pieces[n]) > 1 for b in data.epoch(0, 500) for n in b.target[b.target > 3])
    added = sum(batch.target_lengths.sum() for batch in batches) - data.tokens
    assert added / merged == pytest.approx(0.2, abs=0.02)


def test_splitting_never_exceeds_the_length_limit(invent, write, prepared):
    data = prepared(write(invent(200)), pairs="aa-bb aa-cc", max_length=16)
    for reverse in (False, True):
        batches = data.epoch(0, 500, split=1, reverse=reverse)
        assert max(max(batch.source.shape[1], batch.target.shape[1]) for batch in batches) == 16


def test_held_out_sentences_leak_through_no_other_pair_or_copy(invent, write, prepared, texts):
    data = prepared(write(invent(200)), pairs="aa-bb bb-aa aa-cc cc-bb", copies=1)
    held = {side for rows in data.valid_text.values() for row in rows for side in row}
    assert not held & {side for row in texts(data) for side in row}
    assert [len(rows) for rows in data.valid_text.values()] == [10] * 4
    assert data.valid_text[Pair("bb", "aa")] == [row[::-1] for row in data.valid_text[Pair("aa", "bb")]]
    assert data.pairs == 190 * (4 + 3)  # All pairs give up the same ten lines, and three languages are copied.


@pytest.mark.parametrize("temperature", [1, 2, 5])
def test_temperature_evens_out_language_pairs(invent, write, prepared, texts, temperature):
    large, small = invent(900), invent(100, seed=1)
    del large["cc"], small["bb"]
    valid = [write(invent(5, seed=2), "valid")]
    corpora = write(large, "large"), write(small, "small")
    data = prepared(*corpora, pairs="aa-bb aa-cc", valid=valid, temperature=temperature, copies=0)
    share = 100 ** (1 / temperature) / (100 ** (1 / temperature) + 900 ** (1 / temperature))
    assert data.pairs == 1000
    assert sum(target.isupper() for _, target in texts(data)) == round(1000 * share)


def test_a_weight_says_how_often_a_corpus_comes_in_an_epoch(invent, write, prepared, texts):
    real, synthetic = invent(40), invent(100, seed=1)
    valid = [write(invent(5, seed=2), "valid")]
    data = prepared(write(real, "real"), write(synthetic, "synthetic"), valid=valid, weights=[3, 0.5])
    first, second = (Counter(source for source, _ in texts(data, data.epoch(n, 500))) for n in (0, 1))
    assert {first[line] for line in real["aa"]} == {3}
    assert sum(first[line] for line in synthetic["aa"]) == 50
    assert first != second


def test_one_target_language_needs_neither_tags_nor_copies(invent, write, prepared):
    data = prepared(write(invent(100)), pairs="aa-bb cc-bb")
    assert data.tokenizer.config.tags == {} and data.pairs == 2 * 95


def test_copies_lose_a_fifth_of_their_words_and_move_the_rest_a_little(invent, write, prepared, texts):
    sides = {code: [" ".join(dict.fromkeys(line.split())) for line in lines] for code, lines in invent(600).items()}
    valid = [write(invent(5, seed=1), "valid")]
    data = prepared(write(sides), pairs="aa-bb aa-cc", valid=valid, vocabulary_size=350)  # Words of several pieces.
    first, second = ([row for row in texts(data, data.epoch(n, 500)) if row[0][0] not in "kr"] for n in (0, 1))
    assert len(first) == 600
    moves = []
    for source, target in first:
        kept = [word for word in target.split() if word in source.split()]
        assert sorted(kept) == sorted(source.split())
        moves += [abs(kept.index(word) - place) for place, word in enumerate(source.split())]
    assert max(moves) == 2
    assert len(moves) / sum(len(target.split()) for _, target in first) == pytest.approx(0.8, abs=0.02)
    assert len(set(first) & set(second)) < 30
