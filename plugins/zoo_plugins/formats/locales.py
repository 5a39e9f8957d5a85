"""Languages as platforms write them in the names of files, and the signs that a file holds a program's messages."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from zoo.documents import Job, is_locale

_TAG = re.compile(r"(?i)([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?")
_AT_END = re.compile(r"(?<![^._-])(?=([a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)\Z)")
_FOLDERS = re.compile(r"(?i)_?(?:i18n|l10n|intl|nls|locales?|locali[sz]ations?|lang|langs|languages|translations?)")
_PROSE = re.compile(r"""["'(]?(?:[A-Z][a-z]+\b(?![./_-]\w)|OK\b|[^\W\x00-\x7f])|.*[^\W\d]{2} [^\W\d]+ [^\W\d]{2}""")


class Locale(NamedTuple):
    language: str
    script: str = ""
    region: str = ""

    @classmethod
    def of(cls, tag: str) -> "Locale":
        """The parts of a tag, each in its usual case. One with more to it, such as de-formal, stays whole."""
        match = _TAG.fullmatch(tag)
        return cls(match[1].lower(), (match[2] or "").title(), (match[3] or "").upper()) if match else cls(tag)

    def joined(self, sign: str) -> str:
        return sign.join(filter(None, self))

    def by_region(self) -> "Locale":
        """This locale as Java and gettext name it, which tell the scripts of Chinese by region."""
        region = {"Hans": "CN", "Hant": "TW"}.get(self.script) if self.language == "zh" else None
        return Locale("zh", "", self.region or region) if region else self

    def by_script(self) -> "Locale":
        """This locale as Apple names it, with Chinese by its script."""
        script = {"": "Hans", "CN": "Hans", "TW": "Hant"}.get(self.region) if self.language == "zh" else None
        return Locale("zh", self.script or script) if script else self


def in_name(name: str | PurePath) -> str:
    """The locale that ends a file's name, as pt_BR does app_pt_BR.arb. Empty if there is none."""
    return next(filter(is_locale, _AT_END.findall(PurePath(name).stem)), "")


def of_output(job: Job) -> str:
    """The target's locale for a file that states it. It must be the one in the file's name, if that is the target's."""
    named = in_name(job.output)
    return named if named and job.language and not job.is_other_language(named) else job.language or ""


def in_locale_folder(path: Path) -> bool:
    return any(map(_FOLDERS.fullmatch, path.absolute().parts[-3:-1]))


def recognised(values: Sequence[str], by_name: bool) -> bool | None:
    """`Format.recognises` for a syntax that settings are kept in too, from a file's first values and its name."""
    prose = sum(bool(_PROSE.match(value)) for value in values)
    if by_name and 4 * prose >= len(values):
        return True
    return None if 2 * prose > len(values) else False
