"""Scores under which a unigram model cuts text as a model of byte-pair pieces does.

Firefox's vocabularies are unigram models, which take the cut with the highest sum of scores, and some engines treat
every vocabulary so. Byte pairs take the earliest merge first. The two agree if a piece's score is the sum of the
weights of the merges that make it, and each merge outweighs all the later ones that it rules out.

float32 is too narrow for weights that halve from merge to merge. So they start on a power law, and a merge's is raised
wherever that mends a wrong cut of a made-up word. A rare word may still be cut another way.
"""

import random
from collections import Counter, defaultdict
from itertools import pairwise

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

_WORDS_A_PIECE, _ROUNDS, _MARGIN = 8, 12, 1.03


def to_unigram(model: ModelProto) -> ModelProto:
    """A unigram model with the same pieces and ids."""
    ordinary = [piece for piece in model.pieces if piece.type == piece.NORMAL]
    ranks = {piece.piece: rank for rank, piece in enumerate(sorted(ordinary, key=lambda piece: -piece.score))}
    merges = [_merges(piece.piece, ranks) if piece.piece in ranks else [] for piece in model.pieces]
    weights = [(30 / (rank + 30)) ** 2.5 for rank in range(len(ranks))]
    words, attempts = _made_up_words(list(ranks)), []
    right = SentencePieceProcessor(model_proto=model.SerializeToString()).encode(words)
    model = ModelProto.FromString(model.SerializeToString())
    model.trainer_spec.model_type = TrainerSpec.UNIGRAM
    for _ in range(_ROUNDS):
        for piece, made_by in zip(model.pieces, merges, strict=True):
            piece.score = sum(weights[rank] for rank in made_by)
        content = model.SerializeToString()
        cuts = zip(right, SentencePieceProcessor(model_proto=content).encode(words), strict=True)
        mistakes = [(expected, actual) for expected, actual in cuts if expected != actual]
        attempts.append((len(mistakes), content))
        for mistake in mistakes:
            wanted, taken = (Counter(rank for number in cut for rank in merges[number]) for cut in mistake)
            _outweigh(weights, list((wanted - taken).elements()), list((taken - wanted).elements()))
    return ModelProto.FromString(min(attempts)[1])


def _outweigh(weights: list[float], wanted: list[int], taken: list[int]) -> None:
    """Raise the earliest of the `wanted` merges, until together they weigh more than those `taken` in their place."""
    if wanted and taken and min(wanted) < min(taken):
        lack = _MARGIN * sum(weights[rank] for rank in taken) - sum(weights[rank] for rank in wanted)
        weights[min(wanted)] += max(lack, 0)


def _merges(piece: str, ranks: dict[str, int]) -> list[int]:
    """The ranks of the merges that make a piece of its characters."""
    parts, merges = list(piece), []
    while joins := [(ranks[a + b], place) for place, (a, b) in enumerate(pairwise(parts)) if a + b in ranks]:
        rank, place = min(joins)
        parts[place : place + 2] = [parts[place] + parts[place + 1]]
        merges.append(rank)
    return merges


def _made_up_words(pieces: list[str]) -> list[str]:
    """The pieces themselves, and chains of three that overlap by a character or two, so that their merges compete."""
    tails, draws = defaultdict(list), random.Random(0)
    for piece in pieces:
        for cut in range(1, len(piece)):
            for overlap in {piece[max(cut - 2, 0) : cut], piece[cut - 1 : cut] if cut < 3 else ""} - {""}:
                tails[overlap].append(piece[cut:])
    words = pieces * _WORDS_A_PIECE
    for _ in range(2):
        words = [
            word + draws.choice(tails.get(word[-draws.randint(1, 2) :]) or pieces).lstrip("\u2581") for word in words
        ]
    return [word.lstrip("\u2581") for word in pieces + words]
