"""Reading a glossary's file: any table that training takes, or a TBX termbase."""

import logging
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from zoo.corpora import Corpus, Pair, open_corpus
from zoo.corpora.bilingual import BilingualDocument
from zoo.corpora.tables import tmx
from zoo.errors import ZooError, named
from zoo.files import expand
from zoo.text import languages
from zoo.text.lines import open_bytes
from zoo.text.terms import Glossary, GlossaryFile

log = logging.getLogger(__name__)

_DISCOURAGED = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")


def open_glossary(file: GlossaryFile, source: str | None, target: str | None) -> Glossary:
    """A file's glossary from one language to another. It is read again only when it has changed."""
    if not (source and target):
        raise ZooError(f"A glossary's columns are found by language. Give {named('to' if source else 'from_')}.")
    path = expand(file.name)
    stamp = (path.stat().st_mtime_ns, path.stat().st_size, path.resolve()) if os.path.isfile(path) else object()  # noqa: PTH113
    return _read(file, Pair(languages.standard(source), languages.standard(target)), stamp)


@lru_cache(4)
def combined(*glossaries: Glossary) -> Glossary | None:
    """One glossary with the terms of all. Where they disagree, the first counts."""
    if not glossaries[1:]:
        return glossaries[0] if glossaries else None
    _warn_of_doubts("The set of glossaries", entries := [entry for glossary in glossaries for entry in glossary])
    return Glossary(entries)


def names_languages(file: GlossaryFile, source: str, target: str) -> bool:
    """False for a file whose sides are only a first and a second column, which would pass for any two languages."""
    return _is_tbx(expand(file.name)) or _table(file).names_languages(Pair(source, target))


def languages_among(file: GlossaryFile, codes: Iterable[str]) -> list[str]:
    """Those of some languages that a file says it has terms in."""
    if not _is_tbx(path := expand(file.name)):
        return [*filter(_table(file).names, codes)]
    with open_bytes(path) as opened:
        tags = {tmx.language_of(section) for section in tmx.elements(opened, path, "{*}langSet", "{*}langSec")}
    return [code for code in codes if languages.matches(code, tags)]


def _table(file: GlossaryFile) -> Corpus:
    """A glossary that is a table. A translation memory is refused: its "Open" is a sentence, and no term."""
    path = expand(file.name)
    if not (path.is_file() and (".tmx" in map(str.lower, path.suffixes[-2:]) or b"<tmx" in _xml_head(path))):
        table = open_corpus(file.name, encoding=file.encoding, columns=file.columns)
        if not isinstance(table, BilingualDocument):
            return table
    raise ZooError(
        f"{file.name} is a translation memory, whose entries are sentences and not terms. "
        f"Give it as {named('memory')}, and a table or a TBX file as {named('glossary')}."
    )


@lru_cache(4)
def _read(file: GlossaryFile, pair: Pair, _stamp: object) -> Glossary:
    path = expand(file.name)
    try:
        if _is_tbx(path):
            entries = list(_termbase(path, pair))
        else:
            entries = list(_table(file).read(pair))
            _warn_of_doubts(file.name, entries)
    except ZooError as error:
        raise ZooError(error.renaming(encoding="glossary_encoding").replace("no corpus", "no glossary")) from error
    if not (glossary := Glossary(entries)):
        raise ZooError(f"{file.name} has no terms in both '{pair.source}' and '{pair.target}'. Check the languages.")
    return glossary


def _warn_of_doubts(name: str, entries: list[tuple[str, str]]) -> None:
    targets: dict[str, str] = {}
    if twice := [
        source for source, target in entries if source and target and targets.setdefault(source, target) != target
    ]:
        log.warning(
            f"{name} translates '{twice[0]}' in several ways ({len(set(twice))} terms in all). The first counts."
        )
    if halves := [source or target for source, target in entries if not (source and target)]:
        log.warning(f"{name} has '{halves[0]}' on one side only ({len(halves)} rows in all). Such rows are left out.")


def _is_tbx(path: Path) -> bool:
    by_name = not {".tbx", ".tbxm"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:])
    return by_name or any(root in _xml_head(path) for root in (b"<martif", b"<tbx"))


def _xml_head(path: Path) -> bytes:
    """The beginning of an .xml file, in ASCII also if it is UTF-16. Nothing for any other file."""
    if path.suffix.lower() != ".xml":
        return b""
    with open_bytes(path) as file:
        return file.read(4096).replace(b"\0", b"")


def _termbase(path: Path, pair: Pair) -> Iterator[tuple[str, str]]:
    """Every source term of each concept in a TBX file of version 2 or 3, with the concept's best target term."""
    with open_bytes(path) as file:
        for concept in tmx.elements(file, path, "{*}termEntry", "{*}conceptEntry"):
            terms: dict[str, list[Any]] = {}
            for section in concept.iterchildren("{*}langSet", "{*}langSec"):
                terms.setdefault(tmx.language_of(section), []).extend(section.iter("{*}term"))
            sources, targets = ([t for tag in languages.matches(side, terms) for t in terms[tag]] for side in pair)
            if allowed := [term for term in targets if not any(word in _status(term) for word in _DISCOURAGED)]:
                best = max(allowed, key=lambda term: "preferred" in _status(term))
                yield from (("".join(term.itertext()), "".join(best.itertext())) for term in sources)


def _status(term: Any) -> str:
    """What the notes beside a term say of its use, in lower case and without spaces."""
    notes = term.getparent().iter("{*}termNote", "{*}administrativeStatus", "{*}normativeAuthorization")
    kinds = ("", "administrativestatus", "normativeauthorization", "usagestatus")
    return "".join(note.text or "" for note in notes if note.get("type", "").lower() in kinds).lower().replace(" ", "")
