"""The method of `zoo align`, on made-up languages: the target spells each word of the source backwards."""

import random
from collections import Counter
from string import ascii_lowercase

import numpy as np
import pytest

from zoo.aligning import lattice, search
from zoo.aligning.lattice import Band
from zoo.aligning.passages import SURE, align, text_of
from zoo.corpora import Pair
from zoo.text.inline import Passage

PAIR = Pair("en", "de")


def sentences(count, seed=0):
    chance = random.Random(seed)
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 8))) for _ in range(600)]
    return [" ".join(chance.choices(words, k=chance.randint(4, 14))).capitalize() + "." for _ in range(count)]


def turned(text):
    """The translation of one sentence."""
    return " ".join(word[::-1] for word in text.lower().rstrip(".").split()).capitalize() + "."


def model(texts):
    """It gets every other word right."""
    return [" ".join(turned(text).split()[::2]) for text in texts]


def aligned(source, target):
    return align([([*map(Passage, source)], [*map(Passage, target)])], PAIR, model)[0]


def pairs(alignment):
    return [(text_of(a, "en"), text_of(b, "de")) for a, b, certainty in alignment.sentences if certainty >= SURE]


def test_forward_backward_gives_what_listing_every_path_gives():
    band, shapes = Band(np.array([0, 0, 1, 2]), np.array([3, 4, 5, 5])), [(1, 1), (1, 0), (0, 1), (2, 1), (1, 2)]
    cells = [*zip(*band.cells, strict=True)]
    scores = dict(zip(shapes, np.random.default_rng(0).normal(size=(len(shapes), len(cells))), strict=True))

    def paths(i, j):
        if (i, j) == (0, 0):
            return [[]]
        steps = [(a, b) for a, b in shapes if (i - a, j - b) in cells]
        return [[*path, ((a, b), cells.index((i, j)))] for a, b in steps for path in paths(i - a, j - b)]

    weights, total = Counter(), 0
    for path in paths(3, 4):
        total += (weight := np.exp(sum(scores[shape][cell] for shape, cell in path)))
        weights.update(dict.fromkeys(path, weight))
    for shape, probabilities in lattice.posteriors(band, scores):
        assert probabilities == pytest.approx([weights[shape, cell] / total for cell in range(len(cells))])


def test_sentences_that_are_dropped_added_merged_and_split_are_told_apart():
    s = sentences(14)
    merged, split = (f"{s[n][:-1]}, {s[n + 1].lower()}" for n in (4, 8))
    source = [s[0], f"{s[1]} {s[2]} {s[3]}", f"{s[4]} {s[5]}", s[6], split, s[10], s[11]]
    t = [*map(turned, s)]
    target = [t[0], f"{t[1]} {t[3]}", turned(merged), t[13], t[6], f"{t[8]} {t[9]}", f"{t[10]} {t[11]}"]
    alignment = aligned(source, target)
    expected = [(s[0], t[0]), (s[1], t[1]), (s[3], t[3]), (source[2], target[2]), (s[6], t[6]), (split, target[5])]
    assert pairs(alignment) == [*expected, (s[10], t[10]), (s[11], t[11])]
    assert [(a, b, complete) for a, b, _, complete in alignment.passages] == [
        ([0], [0], True),
        ([1], [1], False),
        ([2], [2], True),
        ([3], [4], True),
        ([4], [5], True),
        ([5, 6], [6], True),
    ]


def test_a_sentence_does_not_take_in_the_similar_neighbour_of_its_translation():
    s = sentences(6)
    s[3] = s[2].replace(s[2].split()[2], "otherwise")
    assert pairs(aligned(s, [turned(text) for text in s if text != s[3]])) == [(a, turned(a)) for a in s if a != s[3]]


def test_missing_chapters_are_bridged_and_the_cells_grow_as_the_length_does(monkeypatch):
    cells = []
    monkeypatch.setattr(search, "_ROUNDS", 1)
    monkeypatch.setattr(search, "posteriors", lambda b, s: cells.append(b.starts[-1]) or lattice.posteriors(b, s))
    searched = []
    for count in (150, 1500):
        s, fifth = sentences(count), count // 5
        source, translated = s[: 3 * fifth] + s[4 * fifth :], s[:fifth] + s[2 * fifth :]
        both = [(text, turned(text)) for text in source if text in translated]
        assert pairs(aligned(source, map(turned, translated))) == both
        searched.append(sum(cells) - sum(searched))
    assert searched[1] < 14 * searched[0]


def test_a_document_that_repeats_itself_is_not_shifted_by_a_repeat(monkeypatch):
    monkeypatch.setattr(search, "_SHORT", 32)
    s = sentences(41)
    found = aligned(s * 6, [*map(turned, s[1:])] * 6).passages
    assert [(a, b) for a, b, *_ in found] == [([41 * k + n + 1], [40 * k + n]) for k in range(6) for n in range(40)]


def test_unrelated_documents_have_no_pairs_and_none_leads_from_one_document_into_the_next():
    s, other = sentences(20), sentences(10, seed=1)
    documents = [(s[:6], s[:5]), ([], s[5:6]), (s[6:10], s[5:10]), (s[10:], other)]
    passages = [([*map(Passage, a)], [Passage(turned(text)) for text in b]) for a, b in documents]
    found = [[source for source, _ in pairs(alignment)] for alignment in align(passages, PAIR, model)]
    assert found == [s[:5], [], s[6:10], []]


def test_messages_are_paired_by_their_keys_in_any_order():
    source = [Passage("Open", key="a"), Passage("Quit", key="b"), Passage("Help", key="c")]
    target = [Passage("Beenden", key="b"), Passage("Neu", key="d"), Passage("Öffnen", key="a")]
    (alignment,) = align([(source, target)], PAIR, model)
    assert pairs(alignment) == [("Open", "Öffnen"), ("Quit", "Beenden")]


@pytest.mark.parametrize("first", [0xAC00, 0x4E00], ids=["Hangul", "Han"])
def test_other_scripts_are_matched_by_their_syllables(first):
    def written(text):
        syllables = "".join(chr(first + sum(map(ord, word)) * 7 % 3000) * 2 for word in text.lower().split())
        return f"{syllables}。"

    s = sentences(12)
    passages = [*map(Passage, s[:3] + s[4:])], [Passage(written(text)) for text in s[:7] + s[8:]]
    (alignment,) = align([passages], Pair("en", "zh"), lambda texts: [written(text)[2:] for text in texts])
    assert pairs(alignment) == [(text, written(text)) for text in s[:3] + s[4:7] + s[8:]]
