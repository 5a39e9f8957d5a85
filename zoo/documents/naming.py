"""The language in a file's name, and the name for its translation where nobody has given one."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from zoo.documents.contract import Format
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
    r"values-(b(?:\+\w+)+|[a-z]{2,3}(?:-r[A-Z]{2})?)(?:-.*)?|([a-z]{2,3}(?:[_-]\w{2,4}){0,2})|([\w-]+)\.lproj"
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
    """A locale file's path with `target` where it names `source`: in its name, and in folders that are not `fixed`."""
    parts = list(path.parts)
    for before, tag, after in _mentions(path):
        depth = before.count("/")
        if languages.primary(tag) != languages.primary(source) or PurePath(*path.parts[: depth + 1]) in fixed:
            continue
        code = _spelled(target, path).replace("-", "_" if "_" in tag or "_locales/" in before else "-")
        is_file = depth == len(parts) - 1
        parts[depth] = translated_name(path.name, source, target) if is_file else before.split("/")[-1] + code + after
    return PurePath(*parts)


def is_locale_file(path: PurePath, format: Format) -> bool:
    """Whether a document holds a program's messages in one language."""
    return (type(format).units is not Format.units and not format.has_states) or path.parent.suffix == ".lproj"


def locales_in(paths: Collection[PurePath]) -> set[str]:
    """The locales that the names of some files and their folders may state."""
    return {mention.tag for path in paths for mention in _mentions(path)}


def in_other_locales(paths: Collection[PurePath], source: str, is_in: Callable[[PurePath, str], bool]) -> set[PurePath]:
    """Those of a folder's locale files that are named for another locale than the `source`'s.

    id.json may be no Indonesian, as values-id and app_id.arb are. It takes an en.json beside it, or text that `is_in`
    that language.
    """
    places = {place.as_posix() for path in paths for place in (path, *path.parents)}
    mentions, siblings = {path: list(_mentions(path)) for path in paths}, defaultdict[tuple[str, str], set[str]](set)
    for before, tag, after in chain(*mentions.values()):
        siblings[before, after].add(tag)

    def is_other(path: PurePath, before: str, tag: str, after: str) -> bool:
        kin = sorted(tag for tag in siblings[before, after] if languages.primary(tag) == languages.primary(source))
        is_bundle = before.endswith("_") and after.lower() in _UNDERSCORED
        is_marked = is_bundle or before.endswith("values-") or after == ".lproj"
        if (is_marked or before.endswith(".")) and before[
            :-1
        ] + after in places:  # A name with no locale is the source.
            return tag not in (source, languages.primary(source))
        return tag != (languages.matches(source, kin) or kin)[0] if kin else is_marked or is_in(path, tag)

    return {path for path in paths if any(is_other(path, *mention) for mention in mentions[path])}


def _mentions(path: PurePath) -> Iterator[_Mention]:
    """The locales that a path names, from the file outwards."""
    tags = [tag for tag in _TAG.finditer(path.stem) if languages.is_locale(tag["tag"])]
    spans = [(path, max(tags, key=_lateness).span("tag"))] if tags else []
    folders = ((folder, _FOLDER.fullmatch(folder.name)) for folder in path.parents)
    for place, (start, end) in spans + [(folder, tag.span(tag.lastindex or 0)) for folder, tag in folders if tag]:
        tag = re.sub(r"\+|-r(?=[A-Z]{2})", "-", place.name[start:end].removeprefix("b+"))
        is_marked = place != path and (start, end) != (
            0,
            len(place.name),
        )  # There values-in and German.lproj count too.
        if languages.is_locale(tag) or (is_marked and len(tag) != 3 and languages.is_language(tag)):
            yield _Mention(place.as_posix().removesuffix(place.name[start:]), tag, place.name[end:])


def _spelled(language: str, path: PurePath) -> str:
    return load_format(format_of(path) or PLAIN).spell(languages.standard(language))


def _tag_of(stem: str, language: str) -> re.Match[str] | None:
    """The last place where a name has a language."""
    tags = [tag for tag in _TAG.finditer(stem) if languages.primary(tag["language"]) == languages.primary(language)]
    return max(tags, key=_lateness, default=None)


def _lateness(tag: re.Match[str]) -> tuple[int, int]:
    return tag.end("tag"), len(tag["tag"])
