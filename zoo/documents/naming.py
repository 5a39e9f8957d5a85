"""The name for a file's translation, where nobody has given one."""

import re
from pathlib import PurePosixPath

from zoo.text import languages

# A language ends a name or one of its dotted parts: movie.en.forced, messages_en_US, guide-en, Report EN.
_TAG = re.compile(
    r"(?=(?P<before>^|[._-]| \(?(?=[A-Z]{2})|[(\[])"
    r"(?P<tag>(?P<language>[A-Za-z]{2,3}|(?<=\.)[A-Za-z]{4,})(?:[_-][A-Z][a-z]{3})?(?:[_-](?P<region>[A-Za-z]{2}|\d{3}))?)"
    r"[)\]]?(?:\.|$))"
)
_UNDERSCORED = (".properties", ".arb")  # Their programs look for messages_pt_BR.properties.
_BILINGUAL = (".po", ".xlf", ".xliff", ".xcstrings")


def translated_name(name: str, source: str | None, target: str | None) -> str:
    """guide.de.md for guide.md, and movie.de.srt for movie.en.srt. A translated template is a catalog.

    Only the `source` language is replaced, since `it` in do-it.md is no language.
    """
    path = PurePosixPath(name)
    stem, ending = path.stem, ".po" if path.suffix.lower() == ".pot" else path.suffix
    if not target:
        return f"{stem}.translated{ending}"
    code, underscored = languages.standard(target), ending.lower() in _UNDERSCORED
    if ending.lower() == ".xcstrings" or (ending.lower() in _BILINGUAL and _tag_of(stem, target)):
        return stem + ending
    if not (source and (tag := _tag_of(stem, source))):
        return f"{stem}_{code.replace('-', '_')}{ending}" if underscored else f"{stem}.{code}{ending}"
    if (tag["region"] or "").islower() and tag["region"] == languages.primary(target):  # A pair, as in guide.en-de.
        return f"{stem}.{code}{ending}"
    code = code.replace("-", "_") if underscored or "_" in tag["before"] + tag["tag"] else code
    return f"{stem[: tag.start('tag')]}{code.upper() if tag['tag'].isupper() else code}{stem[tag.end('tag') :]}{ending}"


def _tag_of(stem: str, language: str) -> re.Match[str] | None:
    """The last place where a name has a language."""
    tags = [tag for tag in _TAG.finditer(stem) if languages.primary(tag["language"]) == languages.primary(language)]
    return max(tags, key=lambda tag: (tag.end("tag"), len(tag["tag"])), default=None)
