"""The many names of a language. Users type de, de-DE or German, and models say de, deu, deu_Latn or de_DE.

The facts are the Unicode CLDR's, through Babel, which is imported on first use to keep commands quick to start.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, NamedTuple

from zoo.errors import ZooError, named

_SENTENCE_GAPS = dict.fromkeys(["Hans", "Hant", "Hani", "Jpan", "Hira", "Kana", "Bopo"], "")
_SENTENCE_GAPS |= dict.fromkeys(["Thai", "Laoo", "Khmr", "Mymr", "Tibt"], " ")
"""The scripts that put no spaces between words, and what each puts between sentences."""
UNSPACED_SCRIPTS = tuple(script for script in _SENTENCE_GAPS if script not in ("Hans", "Hant", "Jpan"))
"""Those of them that Unicode gives to characters. The other three are variants and mixtures of these."""

# What OPUS-MT, NLLB and people say, where the CLDR does not know it or tells apart what they do not.
_ALIASES = {"jap": "ja", "pob": "pt_BR", "pb": "pt_BR", "zhs": "zh_Hans", "zht": "zh_Hant", "quy": "qu", "pbt": "ps"}
_ALIASES |= {"no": "nb", "nor": "nb"}
_NAMES = {"bengali": "bn", "farsi": "fa", "mandarin": "zh", "mandarin chinese": "zh", "slovene": "sl"}
_FAMILIES = re.findall(
    r"\w+",
    "mul aav afa alv art bat ber bnt cau ccs cel cpf cpp cus dra euq fiu gem gmq gmw grk iir inc ine ira itc map mkh "
    "nic phi poz pqe pqw roa sal sem sit sla tai trk tut urj zhx zle zls zlw",
)
_MOST_LISTED = 20


class _Tag(NamedTuple):
    language: str
    script: str = ""
    region: str = ""
    rest: str = ""
    """Whatever else a tag says, such as the `formal` of de-formal."""

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def usual(self) -> "_Tag":
        """This language as it is most often written, in this tag's region if it has one: zh-Hant-TW for zh-TW."""
        likely = _cldr("likely_subtags")
        locale = likely.get(f"{self.language}_{self.region}") or likely.get(self.language, "")
        return _Tag(self.language, *locale.split("_")[1:3])

    @property
    def stated_script(self) -> str:
        """The script that the tag names or its region implies. Empty for a bare language."""
        return self.script or (self.usual.script if self.region else "")


def matches(wanted: str, known: Iterable[str], *, strict: bool = False) -> list[str]:
    """The `known` tags that fit `wanted` best: one, none, or several variants that `wanted` does not choose among.

    A model's tags are matched loosely: de-AT finds de_DE, and a bare zh finds the usual script. Labels of data, such
    as a table's headers, are matched with `strict`: pt-BR is not pt-PT, de is not de_comment, and no script is assumed.
    """
    known = sorted(known)
    if typed := [tag for tag in known if _subtags(tag) == _subtags(wanted)]:
        return typed
    asked, fits = _parse(wanted), {}
    for tag in known:
        offered = _parse(tag)
        if offered.language != asked.language or _differ(asked.stated_script, offered.stated_script):
            continue
        if strict and (_differ(asked.region, offered.region) or offered.rest not in ("", asked.rest)):
            continue
        if not strict and asked.rest not in ("", offered.rest):
            continue
        fits[tag] = (
            bool(asked.stated_script) and asked.stated_script == script(tag),
            2 * (offered.region == asked.region) + (not offered.region),
            offered.script == asked.script,
            offered.rest == asked.rest,
            _subtags(tag)[0] == _subtags(wanted)[0],
            not strict and script(wanted) == script(tag),
        )
    return [tag for tag, fit in fits.items() if fit == max(fits.values())]


def resolve(wanted: str, known: Collection[str], option: str = "to") -> str:
    """The one of a model's `known` tags that a user means by `wanted`. None or several is a `ZooError`.

    `option` is the keyword under which the user gave it: `to`, `from_` or `via`.
    """
    require_one(wanted, option)
    tags = [wanted] if wanted in known else matches(wanted, known)
    if len(tags) == 1:
        return tags[0]
    if tags:
        kinds = f"This model knows several kinds of {spoken(wanted)}."
        raise ZooError(f"{kinds} Give {named(option)} one of: {listed(tags)}.")
    direction = "from" if option == "from_" else "into"
    lack = f"This model does not translate {direction} {spoken(wanted)}."
    raise ZooError(f"{lack} It knows: {listed(known, wanted)}.", "language")


def require_one(given: str, option: str) -> None:
    """Refuse a list of languages, such as de,fr, which would pass for German in France. "Chinese, Taiwan" is one."""
    _, *others = re.split(r"\s*[,;/+&|]\s*", text := given.strip().rstrip(")").lower())
    words = text.split()
    if any(other not in _by_name("scripts") | _by_name("territories") for other in others) or (
        words[1:] and text not in _by_name("languages") | _NAMES and all(map(is_language, words))
    ):
        raise ZooError(f"{named(option)} takes one language, not '{given}'. Translate once for each.")


@lru_cache(4096)
def same(language: str, target: str) -> bool:
    """Whether a text in `language` needs no translating into `target`: en does for en-GB, but zh not for zh-Hant."""
    return bool(matches(language, [target], strict=True)) and script(language) == script(target)


def is_language(tag: str) -> bool:
    """Whether a tag names a real language, as de-AT and German do and xx does not."""
    return primary(tag) in _english().languages


@lru_cache(4096)
def is_locale(tag: str) -> bool:
    """Whether a tag in a name or a key is of a language that programs are translated into. `app` and `new` are not."""
    from babel import localedata

    match = re.fullmatch(r"([a-z]{2,3})(?i:[-_][a-z]{4})?(?i:[-_](?:[a-z]{2}|\d{3}))?", tag)
    return bool(match and (match[1] in ("iw", "tl") or localedata.exists(match[1])))


def spellings(tag: str) -> set[str]:
    """Every code and English name of a tag's language, in lower case: de, deu, ger, german, austrian german."""
    names = [*_by_name("languages"), *_NAMES, *_ALIASES, *_cldr("language_aliases")]
    return {primary(tag), *(name.lower() for name in names if primary(name) == primary(tag))}


def spoken(tag: str) -> str:
    """A language for a message: Korean for ko. What is no language is quoted as it was given."""
    return english_name(tag) if is_language(tag) else f"'{tag}'"


def listed(known: Collection[str], near: str = "") -> str:
    """Tags for a message, as in `German (de)`. Of very many it gives a few, those that look like `near` first."""

    def shown(tags: list[str]) -> str:
        return ", ".join(f"{english_name(tag)} ({tag})" if is_language(tag) else tag for tag in tags)

    tags = sorted(known)
    if len(tags) <= _MOST_LISTED:
        return shown(tags)
    kin = [tag for tag in tags if primary(tag) == primary(near)]
    some = list(dict.fromkeys([*kin, *get_close_matches(near, tags, cutoff=0.4), *tags]))[:_MOST_LISTED]
    return f"{shown(some)} and {len(tags) - len(some)} more"


def standard(tag: str, among: Collection[str] = ()) -> str:
    """The BCP 47 code that the web and other programs use for a tag: de for deu_Latn, and pt-BR for pob.

    A script or region that goes without saying is left out, unless it tells the tag from the others it is `among`.
    """
    full = short = _parse(tag)
    if full.language != "zh":  # Chinese has no variant that goes without saying, and Portuguese no such region.
        usual_region = "" if full.language == "pt" else _Tag(full.language).usual.region
        short = full._replace(
            script="" if full.script == full.usual.script else full.script,
            region="" if full.region == usual_region else full.region,
        )
    return next((code for code in map(str, (short, full)) if matches(code, {tag, *among}, strict=True) == [tag]), tag)


def canonical(tag: str) -> str:
    """All that a tag says, in BCP 47, so that its other names compare equal: en-US for eng_US and American English."""
    return str(_parse(tag))


def primary(tag: str | None) -> str:
    """The shortest code of a tag's language, without its variant: pt for pt-BR, por and Portuguese. Empty for None."""
    return _parse(tag or "").language


def english_name(tag: str) -> str:
    """What a tag's language is called in English: Korean, Brazilian Portuguese, Serbian (Latin). Else the tag."""
    english, (language, script, region, rest) = _english(), _parse(standard(tag))
    if not rest and (name := english.languages.get("_".join(filter(None, (language, script, region))))):
        return str(name)
    if language not in english.languages:
        return tag
    variant = ", ".join(filter(None, (english.scripts.get(script), english.territories.get(region), rest)))
    return f"{english.languages[language]} ({variant})" if variant else str(english.languages[language])


def is_family(tag: str) -> bool:
    """Whether a tag stands for many languages: mul, a code of ISO 639-5 such as gem, or a name such as ROMANCE."""
    return tag.lower() in _FAMILIES or (len(tag) > 3 and tag.replace("_", "").isalpha() and tag.isupper())


@lru_cache(4096)
def script(tag: str | None) -> str:
    """The ISO 15924 code of the script that a tag names or implies, such as Latn or Hant. Empty if it is unknown."""
    parsed = _parse(tag or "")
    return parsed.script or parsed.usual.script


def unspaced(tag: str | None) -> bool:
    """Whether a language is written without spaces between its words, as Chinese, Japanese and Thai are."""
    return script(tag) in _SENTENCE_GAPS


def sentence_gap(tag: str | None) -> str:
    """What stands between two sentences of a language: a space, or nothing in Chinese and Japanese."""
    return _SENTENCE_GAPS.get(script(tag), " ")


def _differ(first: str, second: str) -> bool:
    return bool(first and second) and first != second


def _subtags(text: str) -> list[str]:
    """The parts of a tag in lower case. A locale's encoding, as in de_DE.UTF-8, says nothing of its language."""
    return re.split(r"\s*[-_@(,]\s*", re.sub(r"\.utf-?8|\)", "", text.strip().lower()))


@lru_cache(4096)
def _parse(text: str) -> _Tag:
    first, *others = _subtags(text)
    if len(first) > 3:
        names = _by_name("languages") | _NAMES
        if whole := names.get(text.strip().lower()):  # Serbo-Croatian is one name.
            first, others = whole, []
        first, *implied = _subtags(names.get(first, first))
        others = implied + others
    language, *implied = _subtags(_ALIASES.get(first) or _cldr("language_aliases").get(first, first))
    script, region, rest = "", "", []
    for part in implied + others:
        if re.fullmatch(r"[a-z]{2}|\d{3}", part):
            # mBART's en_XX is English anywhere, and its ar_AR is not Argentina's Arabic.
            region = "" if part == "xx" or language == part == "ar" else part.upper()
        elif part.title() in _english().scripts or part in _by_name("scripts"):
            script = _by_name("scripts").get(part, part.title())
        elif part in _by_name("territories"):
            region = _by_name("territories")[part]
        elif part:
            rest.append(part)
    return _Tag(language, "Kore" if script == "Hang" else script, region, "-".join(rest))


@cache
def _by_name(kind: str) -> dict[str, str]:
    """The codes of `languages`, `scripts` or `territories`, by their English names in lower case."""
    return {name.lower(): code for code, name in getattr(_english(), kind).items()}


@cache
def _english() -> Any:
    from babel import Locale

    return Locale("en")


@cache
def _cldr(table: Any) -> Any:
    from babel.core import get_global

    return get_global(table)
