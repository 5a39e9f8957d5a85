"""What a document says about its language, given as a BCP 47 tag, so that it is laid out and checked rightly."""

from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale


@cache
def direction(tag: str | None) -> str | None:
    """A language's direction, "ltr" or "rtl", or None if it is not known."""
    try:
        return Locale.parse(tag, sep="-").text_direction if tag else None
    except (ValueError, UnknownLocaleError):
        return None


def new_rtl(tag: str | None, old: str) -> str:
    """What an attribute such as `rtl` must be for a language: "1" or "0", or "" if its `old` one is right."""
    return {("rtl", False): "1", ("ltr", True): "0"}.get((direction(tag) or "", old in ("1", "true")), "")


def with_region(tag: str) -> str:
    """A tag with the likeliest region where it has none, since Office's proofing tools are for de-DE and not for de."""
    try:
        language, region, script, *_ = parse_locale(tag, sep="-")
    except ValueError:
        return tag
    likely = get_global("likely_subtags")
    full = likely.get(f"{language}_{script}") or likely.get(language)
    parts = language, None if language == "zh" else script, region or (full and parse_locale(full)[1])
    return "-".join(filter(None, parts))
