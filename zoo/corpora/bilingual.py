"""The finished translations in a document that holds two languages, such as a gettext catalog."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo.corpora.base import Corpus, Pair
from zoo.documents import Bitext
from zoo.documents.document import Document, format_of
from zoo.errors import ZooError, named
from zoo.text import languages


class UnfinishedError(ZooError):
    """A bilingual document has no finished translations."""


class BilingualDocument(Corpus):
    """A bilingual document as a corpus, in either direction. A side with no named language passes for any."""

    def __init__(self, name: str, bitexts: Sequence[Bitext]) -> None:
        self.name, self._bitexts = name, [bitext for bitext in bitexts if bitext.pairs]
        if not self._bitexts:
            raise UnfinishedError(
                f"{name} has no finished translations. Those that are fuzzy or need review do not count."
            )

    @classmethod
    def find(cls, name: str, path: Path, plain: Path, encoding: str) -> "BilingualDocument | None":
        """The corpus in a file, if its format holds translations. `plain` is its path with no .gz or the like."""
        if not (path.is_file() and (format := format_of(plain))):
            return None
        bitexts = Document.open(path, format, encoding).bitexts()
        return None if bitexts is None else cls(name, bitexts)

    def serves(self, pair: Pair) -> bool:
        return any(self._direction(bitext, pair) for bitext in self._bitexts)

    def names(self, language: str) -> bool:
        tags = {tag for text in self._bitexts for tag in (text.source_language or "en", text.target_language) if tag}
        return bool(languages.matches(language, tags, strict=True))

    def names_languages(self, pair: Pair) -> bool:
        enough = all if self.verbatim else any
        return all(enough((bitext.source_language, bitext.target_language)) for bitext in self._bitexts)

    def read(self, pair: Pair) -> Iterator[tuple[str, str]]:
        if not self.serves(pair):
            held = {f"{text.source_language or 'any language'} to {text.target_language}" for text in self._bitexts}
            raise ZooError(f"{self.name} translates {' and '.join(sorted(held))}, not {pair}. Change {named('pair')}.")
        rows = (
            row[::step]
            for bitext in self._bitexts
            if (step := self._direction(bitext, pair))
            for row in (self.verbatim and bitext.tagged) or bitext.pairs
        )
        return ((self.tidied(source), self.tidied(target)) for source, target in rows)

    def _direction(self, bitext: Bitext, pair: Pair) -> int:
        """1 if the bitext runs in the pair's direction, -1 if it runs against it, and 0 if it is in other languages."""
        for step in (1, -1):
            # A memory's targets are copied out, so there a catalog's own messages pass only for English.
            source = bitext.source_language or ("en" if self.verbatim and step < 0 else None)
            sides = zip(pair[::step], (source, bitext.target_language), strict=True)
            if all(not tag or languages.matches(language, [tag], strict=True) for language, tag in sides):
                return step
        return 0
