"""A fake engine, which stands in for a model in the tests of text. It needs no torch, and answers in microseconds."""

import re

import numpy as np

from zoo.engine.contract import Output
from zoo.engine.directions import Languages
from zoo.results import Candidate
from zoo.text import units
from zoo.text.lines import normalize
from zoo.translation.router import Router
from zoo.translation.translator import Translator


class FakeAlphabet:
    """Spells English and German, and no other letters."""

    has_letters = True
    words = ("the", "a", "I", "open", "save", "door", "case", "file", "name", "next", "Exit", "London", "NASA", "OK")
    foreign = re.compile(r"(?![A-Za-zÄÖÜäöüßé])[^\W\d_]")

    def doubts(self, text):
        return bool(self.foreign.search(text))

    def unspellable(self, text, start, end):
        return (word for word in units.words(text, start, end) if self.foreign.search(text, *word))

    def cost(self, word):
        """Its few `words` take one piece, and others one for every two letters. Capitals cost more."""
        return (1 if word in self.words else len(word) // 2 + 1 + sum(map(str.isupper, word))), 0

    def unread_share(self, text):
        return len(self.foreign.findall(text)) / (sum(map(str.isalpha, text)) or 1)


class FakeEngine:
    """Writes `script(sentence)`, and notes in its model's `read` each sentence that it is given."""

    alphabet = FakeAlphabet()

    def __init__(self, model, direction):
        self.model, self.direction = model, direction

    def fits(self, text):
        return len(text) <= 400

    def unfamiliar_words(self, text):
        return []

    def translate(self, tasks, options, progress):
        self.model.read += (texts := [normalize(task.text) for task in tasks])  # As a tokenizer does.
        progress(len(tasks))
        written = ([one] if isinstance(one := self.model.script(text), str) else one for text in texts)
        return [Output([Candidate(normalize(text), -1.0) for text in ranked[: options.n_best]]) for ranked in written]

    def beams(self, options):
        """Several only where the test sets them, with a script that gives a list of hypotheses."""
        return self.model.hypotheses

    def align(self, pairs):
        """Equal words are linked, and the others go by their places."""
        alignments = []
        for source, target in pairs:
            read, written = (np.linspace(0, 1, len(side.words)) for side in (source, target))
            equal = np.array(target.folded, object)[:, None] == np.array(source.folded, object)
            weights = np.exp(-4 * np.abs(written[:, None] - read)) + 1000 * equal
            alignments.append(weights / weights.sum(1, keepdims=True))
        return alignments

    def score(self, sources, translations):
        return [1 / len(translation) for translation in translations]


class FakeModel:
    """A model of some `pairs`, such as `en-de`."""

    hypotheses = 1

    def __init__(self, script=str, *pairs):
        pairs = [tuple(pair.split("-")) for pair in pairs or ["en-de"]]
        self.script, self.read, self.name, self._engines = script, [], " ".join(map("-".join, pairs)), {}
        self.languages = Languages(*map(set, zip(*pairs, strict=True)), pairs)

    def engine(self, direction, fused=True):
        return self._engines.setdefault(direction, FakeEngine(self, direction))

    def search_settings(self, options):
        return vars(options.search_plugin.options(options.search_options))

    def beams(self, options):
        return self.search_settings(options).get("size", 1)


def scripted(script, *pairs):
    """A translator that writes `script(sentence)`, and the list of the sentences that it reads."""
    model = FakeModel(script, *pairs)
    return Translator(Router([model])), model.read
