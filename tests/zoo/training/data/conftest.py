import random

import pytest

from corpus_preparing import prepare
from zoo.corpora import parse_pair

SYLLABLES = {"aa": "ka ki ku ra ri ru", "bb": "mo me my no ne ny", "cc": "SA SI SU TA TI TU"}


@pytest.fixture
def invent():
    """Distinct sentences in three made-up languages, which translate each other syllable by syllable."""

    def invent(count, seed=0):
        rng = random.Random(seed)
        meanings = {}
        while len(meanings) < count:
            meanings[tuple(rng.choices(range(36), k=rng.randint(3, 20)))] = None
        words = {code: [a + b for a in text.split() for b in text.split()] for code, text in SYLLABLES.items()}
        return {code: [" ".join(words[code][n] for n in meaning) for meaning in meanings] for code in words}

    return invent


@pytest.fixture
def write(tmp_path):
    def write(sides, name="corpus"):
        for language, lines in sides.items():
            (tmp_path / f"{name}.{language}").write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return str(tmp_path / name)

    return write


@pytest.fixture
def prepared(tmp_path):
    def prepared(*data, pairs="aa-bb", **options):
        defaults = {"valid": [], "cache": tmp_path / "cache", "tokenizer": None, "vocabulary_size": 450, "seed": 1}
        defaults |= {"max_length": 100, "encoding": "utf-8", "columns": None}
        return prepare(data=data, pairs=[parse_pair(pair) for pair in pairs.split()], **defaults | options)

    return prepared


@pytest.fixture
def texts():
    """The pairs that batches hold, as text."""

    def texts(data, batches=None):
        decode = data.tokenizer.decode
        batches = data.epoch(0, 500) if batches is None else batches
        rows = (row for batch in batches for row in zip(batch.source.tolist(), batch.target.tolist(), strict=True))
        return [(decode(source), decode(target)) for source, target in rows]

    return texts
