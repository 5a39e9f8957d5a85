"""N-gram models of a few made-up sentences, with no command or tokenizer in between."""

import io
import random

import numpy as np
import torch

from zoo.language_model import Vocabulary
from zoo_plugins.language_models import NgramOptions
from zoo_plugins.language_models.ngram.model import Ngram

SMOOTHINGS = ["kneser-ney", "absolute", "back-off", "interpolation", "add-k"]


def vocabulary_of(words):
    """The marks' ids lie in the middle, so that nothing can rely on their coming first."""
    plain = sorted(set(words) - {"<s>", "</s>", "<unk>"})
    at = len(plain) // 2
    return Vocabulary([*plain[:at], "</s>", "<s>", "<unk>", *plain[at:]], start=at + 1, end=at, unknown=at + 2)


def text(sentences, words=40, seed=0):
    """Lines of Zipf-distributed words, half of which follow from the word before."""
    rng, lines = random.Random(seed), []
    for _ in range(sentences):
        ranks = rng.choices(range(words), [1 / (rank + 1) for rank in range(words)], k=1 + int(rng.random() * 8))
        for place in range(1, len(ranks)):
            if rng.random() < 0.5:
                ranks[place] = (ranks[place - 1] * 3 + 1) % words
        lines.append(" ".join(f"w{rank}" for rank in ranks))
    return lines


class Model:
    def __init__(self, network, vocabulary):
        self.network, self.vocabulary = network, vocabulary

    @classmethod
    def counted(cls, lines, unseen=(), **given):
        words, options = " ".join(lines).split(), NgramOptions(**given)
        vocabulary = vocabulary_of([*words, *unseen])
        ids = np.array([vocabulary.tokens.index(word) for word in words], np.int32)
        lengths = np.array([len(line.split()) for line in lines], np.int32)
        return cls(Ngram(options, vocabulary, Ngram.count(options, vocabulary, ids, lengths)), vocabulary)

    @classmethod
    def read(cls, path):
        made = []
        options, arrays = Ngram.read(path, lambda words: made.append(vocabulary_of(words)) or made[0])
        return cls(Ngram(NgramOptions(**options), made[0], arrays), made[0])

    def arpa(self):
        file = io.BytesIO()
        self.network.write(file, self.vocabulary)
        return file.getvalue().decode()

    def ids(self, line):
        tokens = self.vocabulary.tokens
        return [tokens.index(word if word in tokens else "<unk>") for word in f"<s> {line}".split()]

    def distributions(self, line):
        """[words + 1, vocabulary]: the probabilities after `<s>` and after each word, a step at a time."""
        tokens, found = torch.tensor(self.ids(line))[:, None, None], []
        state = self.network.start(tokens[0], len(tokens))
        for position, token in enumerate(tokens):
            log_probs, state = self.network.step(token, torch.tensor(position), state)
            found.append(log_probs[0, 0].double().exp())
        return torch.stack(found)

    def after(self, line):
        """Each token's probability after a sentence's opening words."""
        return dict(zip(self.vocabulary.tokens, self.distributions(line)[-1].tolist(), strict=True))

    def scores(self, line):
        """The log₁₀ probability of each word, and of the end."""
        ids = torch.tensor([self.ids(f"{line} </s>")])
        return (self.network.log_probs(ids[:, :-1], ids[:, 1:])[0].double() / np.log(10)).tolist()
