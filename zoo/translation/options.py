"""`TranslateOptions`: the one list of all that can be asked of a translation.

The keywords of `Translator`'s methods, the flags of `zoo run` and `zoo serve`, the fields of the server's requests and
a long job's record are all made from its fields. So a new option is one field here, and its use.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from zoo.engine.options import AUTO, SearchOptions
from zoo.errors import ZooError, named
from zoo.files import expand
from zoo.memory.files import MemoryFile
from zoo.memory.index import Memory
from zoo.options import option
from zoo.text.languages import require_one
from zoo.text.spans import Protection
from zoo.text.terms import Glossary, GlossaryFile
from zoo.text.validation import require_text


def _patterns(given: Any) -> tuple[re.Pattern[str], ...]:
    try:
        return tuple(re.compile(text) for text in ([given] if isinstance(given, str | re.Pattern) else given))
    except (re.error, TypeError, RecursionError, OverflowError) as error:
        pattern = getattr(error, "pattern", given)
        raise ZooError(f"{named('protect')} takes a regular expression, and {pattern!r} is none: {error}.") from error


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    return tuple(name.strip() for names in listed for name in names.split(",") if name.strip())


def _glossaries(given: Any) -> tuple[Glossary | GlossaryFile, ...]:
    return tuple(map(_glossary, given if isinstance(given, list | tuple) else [] if given is None else [given]))


def _glossary(given: Any) -> Glossary | GlossaryFile:
    if isinstance(given, Glossary | GlossaryFile):
        return given
    if isinstance(given, str | os.PathLike):
        return GlossaryFile(os.fspath(given))
    if not isinstance(given, Mapping):
        raise ZooError("A glossary is a file's name, a dict from source terms to target terms, or a list of those.")
    for term in chain(*given.items()):
        require_text(term, "A term of the glossary")
    return Glossary(given.items())


def _memories(given: Any) -> tuple[Memory | MemoryFile, ...]:
    return tuple(map(_memory, given if isinstance(given, list | tuple) else [] if given is None else [given]))


def _memory(given: Any) -> Memory | MemoryFile:
    if isinstance(given, Memory | MemoryFile):
        return given
    if isinstance(given, str | os.PathLike):
        return MemoryFile(os.fspath(given))
    if not isinstance(given, Mapping):
        raise ZooError("A memory is a file's name, a `zoo.Memory(pairs)`, a dict of translations, or a list of those.")
    return Memory(given)


@dataclass(frozen=True, kw_only=True)
class TranslateOptions(SearchOptions):
    """What a caller asks of a translation. It checks itself without a model, and `Router.route` checks the rest."""

    from_: str | None = option(None, "The source language, or `auto` to detect it.", metavar="LANG", remote=True)
    to: str | None = option(None, "The target language, as de, de-DE, deu or German.", metavar="LANG", remote=True)
    via: str | None = option(None, "Translate into this language first, and from there to the target.", metavar="LANG")
    split: bool = option(True, "Translate sentence by sentence, or each line whole.")
    retry: bool = option(True, "Whether a sentence is tried again if its translation fails a check.")
    patterns: tuple[re.Pattern[str], ...] = option(
        (), "Keep what matches as it is. Repeats.", metavar="REGEX", own_flag="protect", read=_patterns
    )
    protect: bool = option(True, "Whether placeholders, addresses, code and emoji are kept from the model.")
    markup: Literal["xml", "html"] | None = option(None, "Each line is a fragment of markup. Keep its tags.")
    ignore_tags: tuple[str, ...] = option(
        (), "In markup, leave these elements untranslated. Repeats.", metavar="NAME", read=_names, remote=True
    )
    glossary: tuple[Glossary | GlossaryFile, ...] = option(
        (), "Source terms with the target terms to use. Repeats.", metavar="FILE", read=_glossaries, remote=True
    )
    memory: tuple[Memory | MemoryFile, ...] = option(
        (), "Past translations to reuse. Repeats, and a later one wins.", metavar="FILE", read=_memories
    )
    align: bool = option(False, "Give each sentence its word alignment, counted in code points.")

    def __post_init__(self) -> None:
        given: Any = self.protect
        if isinstance(given, Iterable | re.Pattern):  # In Python, `protect` takes the patterns too, as its flag does.
            vars(self).update(protect=True, patterns=given)
        super().__post_init__()
        for keyword in ("from_", "to", "via"):
            require_one(getattr(self, keyword) or "", keyword)

    @property
    def paths(self) -> list[Path]:
        """The files of the glossaries and of the memories."""
        glossaries = [expand(terms.name) for terms in self.glossary if isinstance(terms, GlossaryFile)]
        return glossaries + [path for file in self.memory if isinstance(file, MemoryFile) for path in file.paths]

    @cached_property
    def protection(self) -> Protection:
        """What finds the spans that must come out as they went in."""
        return Protection(self.protect, self.patterns)

    @property
    def detects(self) -> bool:
        """Whether the source language is to be detected."""
        return (self.from_ or "").lower() == AUTO
