"""METEOR (Banerjee and Lavie, 2005), as NLTK computes it.

Words are aligned by their forms, and those left over by their stems. With precision P, recall R, and m matches that
lie in c unbroken chunks:

    METEOR = P R / (0.9 P + 0.1 R) × (1 - 0.5 (c / m)³)

NLTK's defaults suit English alone: Porter's stemmer, and synonyms from a WordNet that must be downloaded. Here the
stemmer is Snowball's for the language, and there are no synonyms.
"""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from types import SimpleNamespace

from babel import Locale

from zoo_plugins.metrics import MeteorOptions, words
from zoo_plugins.metrics.mean import MeanOfLines, from_extra

_NO_SYNONYMS = SimpleNamespace(synsets=lambda word: ())


class Meteor(MeanOfLines):
    def __init__(self, options: MeteorOptions, language: str | None) -> None:
        super().__init__(options, language)
        with from_extra("METEOR"):
            import snowballstemmer
            from nltk.translate.meteor_score import meteor_score

        self.meteor = meteor_score
        self.tokenizer = words.tokenizer(words.tokenizer_name(self, usual="intl"))
        # Snowball goes by English names, and has "norwegian" for Norwegian Bokmål.
        name = Locale("en").languages.get(self.language_code, "").lower().partition(" ")[0]
        self.stemmer, self.stems = SimpleNamespace(stem=str), "none"
        if options.stem and name in snowballstemmer.algorithms():
            self.stemmer = SimpleNamespace(stem=cache(snowballstemmer.stemmer(name).stemWord))
            self.stems = f"snowball-{name}-{version('snowballstemmer')}"

    def line(self, hypothesis: str, references: Sequence[str]) -> float:
        return self.meteor(
            [self.tokenizer(reference).split() for reference in references],
            self.tokenizer(hypothesis).split(),
            preprocess=str.lower if self.options.lowercase else str,
            stemmer=self.stemmer,
            wordnet=_NO_SYNONYMS,
        )

    def signature(self, references: int) -> str:
        return (
            f"nrefs:{references}|case:{'lc' if self.options.lowercase else 'mixed'}|tok:{self.tokenizer.signature()}"
            f"|stem:{self.stems}|synonyms:no|mean:lines|nltk:{version('nltk')}"
        )
