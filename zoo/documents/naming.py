"""The language in a file's name, and the name for its translation where nobody has given one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from zoo.documents.document import PLAIN, format_of, load_format
from zoo.text import languages

# A language ends a name or one of its dotted parts: movie.en.forced, messages_en_US, guide-en, Report EN.
_TAG = re.compile(
    r"(?=(?P<before>^|[._-]| \(?(?=[A-Z]{2})|[(\[])"
    r"(?P<tag>(?P<language>[A-Za-z]{2,3}|(?<=\.)[A-Za-z]{4,})(?:[_-][A-Z][a-z]{3})?(?:[_-](?P<region>[A-Za-z]{2}|\d{3}))?)"
    r"[)\]]?(?:\.|$))"
)
# A folder is all one language, or else Apple's pt-BR.lproj, or Android's values-pt-rBR-night or values-b+sr+Latn.
_FOLDER = re.compile(
    r"values-(b(?:\+\w+)+|[a-z]{2,3}(?:-r[A-Z]{2})?)(?:-.*)?|([a-z]{2,3}(?:[_-]\w{2,4}){0,2})(?:\.lproj)?"
)
_UNDERSCORED = (".properties", ".arb")  # Their programs look for messages_pt_BR.properties.
_BILINGUAL = (".po", ".xlf", ".xliff", ".xcstrings")


class _Mention(NamedTuple):
    """A locale in the name of a file or folder, with the whole path before it and the rest of that name."""

    before: str
    tag: str
    after: str


def translated_name(name: str, source: str | None, target: str | None) -> str:
    """guide.de.md for guide.md, and movie.de.srt for movie.en.srt. A translated template is a catalog.

    Only the `source` language is replaced, since `it` in do-it.md is no language.
    """
    path = PurePosixPath(name)
    stem, ending = path.stem, ".po" if path.suffix.lower() == ".pot" else path.suffix
    if not target:
        return f"{stem}.translated{ending}"
    code = _spelled(target, path)
    if ending.lower() == ".xcstrings" or (ending.lower() in _BILINGUAL and _tag_of(stem, target)):
        return stem + ending
    tag = _tag_of(stem, source) if source else None
    if not tag or ((tag["region"] or "").islower() and tag["region"] == languages.primary(target)):  # guide.en-de
        return f"{stem}{'_' if ending.lower() in _UNDERSCORED else '.'}{code}{ending}"
    code = code.replace("-", "_") if "_" in tag["before"] + tag["tag"] else code
    return f"{stem[: tag.start('tag')]}{code.upper() if tag['tag'].isupper() else code}{stem[tag.end('tag') :]}{ending}"


def translated_path(path: PurePath, source: str, target: str, fixed: Collection[PurePath] = ()) -> PurePath:
    """A locale file's path with `target` where it names `source`: in its name, or in a folder that is not `fixed`."""
    for before, tag, after in _mentions(path):
        if languages.primary(tag) == languages.primary(source):
            if _tag_of(path.stem, source):
                return path.with_name(translated_name(path.name, source, target))
            depth = before.count("/") + 1
            if PurePath(*path.parts[:depth]) not in fixed:
                code = _spelled(target, path).replace("-", "_" if "_" in tag or "_locales/" in before else "-")
                return PurePath(before + code + after, *path.parts[depth:])
    return path


def locales_in(paths: Collection[PurePath]) -> set[str]:
    """The locales that the names of some files and their folders may state."""
    return {mention.tag for path in paths for mention in _mentions(path)}


def in_other_locales(paths: Collection[PurePath], source: str) -> set[PurePath]:
    """Those of a folder's locale files that are named for another locale than the `source`'s.

    id.json may be no Indonesian. So, but for values-id and id.lproj, it takes a sibling in the source language.
    """
    places = {place.as_posix() for path in paths for place in (path, *path.parents)}
    mentions, siblings = {path: list(_mentions(path)) for path in paths}, defaultdict[tuple[str, str], set[str]](set)
    for before, tag, after in (mention for own in mentions.values() for mention in own):
        siblings[before, after].add(tag)

    def is_other(before: str, tag: str, after: str) -> bool:
        tags = siblings[before, after]
        best = languages.matches(source, tags) or [t for t in sorted(tags) if languages.primary(t) == source_language]
        is_suffix = before.endswith(".") or (before.endswith("_") and after.lower() in _UNDERSCORED)
        if before.endswith("values-") or (
            is_suffix and before[:-1] + after in places
        ):  # One with no tag is the source.
            return tag not in (source_language, source)
        return tag != best[0] if best else after == ".lproj"

    source_language = languages.primary(source)
    return {path for path, own in mentions.items() if any(is_other(*mention) for mention in own)}


def _mentions(path: PurePath) -> Iterator[_Mention]:
    """The locales that a path names, from the file outwards."""
    tags = [tag for tag in _TAG.finditer(path.stem) if languages.is_locale(tag["tag"])]
    spans = [(path, max(tags, key=_lateness).span("tag"))] if tags else []
    spans += [
        (folder, tag.span(tag.lastindex or 0)) for folder in path.parents if (tag := _FOLDER.fullmatch(folder.name))
    ]
    for place, (start, end) in spans:
        tag = re.sub(r"\+|-r(?=[A-Z]{2})", "-", place.name[start:end].removeprefix("b+"))
        if languages.is_locale(tag) or place.name.startswith("values-in"):  # Android's Indonesian.
            yield _Mention(place.as_posix().removesuffix(place.name[start:]), tag, place.name[end:])


def _spelled(language: str, path: PurePath) -> str:
    return load_format(format_of(path) or PLAIN).spell(languages.standard(language))


def _tag_of(stem: str, language: str) -> re.Match[str] | None:
    """The last place where a name has a language."""
    tags = [tag for tag in _TAG.finditer(stem) if languages.primary(tag["language"]) == languages.primary(language)]
    return max(tags, key=_lateness, default=None)


def _lateness(tag: re.Match[str]) -> tuple[int, int]:
    return tag.end("tag"), len(tag["tag"])
