"""The forms that a noun takes, and the adjectives of a term with it: plurals and cases, but no derived words.

A stemmer would also take Drucker for Druck and general for generate, and a glossary would then force a wrong word.
"""

import re
from functools import cache, lru_cache

# For each language, rules of the form `pattern>replacement` that turn the end of an inflected word into its lemma's.
_RULES = {
    "en": r"(?<![sxz])(?<![cs]h)s> (?<=[aei]ch)s> (?<=[sxzo])es> (?<=[cs]h)es> zzes>z (?<![aeiou])ies>y "
    r"(?<=[lr])ves>f (?<=[eo]a)ves>f (?<=[klnw]i)ves>fe ieves>ief men>man children>child feet>foot teeth>tooth "
    r"mice>mouse geese>goose ^people>person (?<=..)ices>ex (?<=..)ices>ix (?<=(?:ly|he|ri|no|ba))ses>sis "
    r"^axes>axis criteria>criterion phenomena>phenomenon (?<=[ir])a>um ae>a (?<=[ielg])i>us",
    "de": r"e> en> (?<=e)n> (?<=e[lr])n> s> es> (?<=in)nen> (?<=[iu]s)se[ns]?> (?<=[ei]ld)ern?> "
    r"(?<=kind|lied|leid|rett|icht)ern?> en>um en>a e[nmrs]?>e e[nmrs]?>er e[nmrs]?>es "
    r"ä(u?[^aeiou]+)(?:e|en|er|ern)>a\1 ö([^aeiou]+)(?:e|en|er|ern)>o\1 ü([^aeiou]+)(?:e|en|er|ern)>u\1 "
    r"ä([^aeiou]+e[lnr])n?>a\1 ö([^aeiou]+e[lnr])n?>o\1 ü([^aeiou]+e[lnr])n?>u\1",
    "nl": r"s> en> (?<=e)n> ([^aeiou])\1en>\1 ([aeou])([^aeiou])en>\1\1\2 ven>f zen>s heden>heid",
    "fr": r"(?<!s)s> (?<=[aeo]u)x> aux>al aux>ail",
    "es": r"(?<=[aeiouéó])s> (?<![aeo])es> ces>z ones>ón enes>én eses>és",
    "pt": r"(?<=[aeiouã])s> (?<=[rzs])es> ões>ão ães>ão (?<=[au])is>l éis>el ns>m",
    "it": r"i>o i>e i>io e>a (?<=[cg])hi>o (?<=[cg])he>a",
    "ro": r"(?:ul|ului|i|ii|ilor|e|ele|elor|uri|urile|urilor)> (?:a|e|ei|ele|elor|i|ii|ile|ilor)>ă (?:a|le|lui)>",
    "sv": r"(?:en|et|ar|er|arna|erna)s?> (?<=[aeo])[nt]s?> s> or(?:na)?s?>a",
    "da": r"(?:en|et|er|ene|erne)s?> (?<=e)(?:[ntr]|rne)s?> s>",
    "tr": r"l[ae]r(?:[ıi]n?|[ae]|d[ae]n?)?> (?:[ny]?[ıiuü]n?|y?[ae]|[dt][ae]n?)>",
}
_RULES["nb"] = _RULES["da"]
# In these, any case's ending may stand in place of the lemma's own, which is one of the second list or none.
_CASES = {
    "ru": ("[аяуюеыиоьй]|[оеё][мйв]|[аяыи](?:м|х|ми)|[оеыи]е|ая|ую|[ое](?:го|му)", "а я о е ь й ый ий ой ая ое"),
    "uk": ("[аяуюеиіїоь]|[оеє][мю]|[аяи](?:м|х|ми)|[ії]в|ей|ові|о(?:го|му|ї)", "а я о е ь й ий"),
    "pl": ("[aąeęiouy]|i?em|ie|om|ów|owi|ami|ach|ego|emu|ej|[yi](?:ch|mi?)", "a o e y i"),
    "cs": ("[aeěiouyůáéíý]|[eě]m|ou|ům|ovi|ové|[áeíý](?:ch|m)|[aeý]mi|ého|ému", "a o e ě ý á é í"),
}
_RULES |= {
    code: " ".join(f"(?:{ends})>{end}" for end in ["", *cases.split()]) for code, (ends, cases) in _CASES.items()
}
_SHORTEST = 3  # Letters of a lemma.
# English words that only look like the plural of another.
_NO_PLURAL = re.compile(
    "news|goods|means|lens|series|species|does|this|thus|plus|ours|hers|yours|theirs|besides|sometimes|"
    "customs|arms|earnings|glasses|premises|(?:econom|phys|polit|eth|electron|mechan|logist|dynam)ics|.*wards|"
    "data|media|via|omen|amen|semen|ramen"
)


@lru_cache(65536)
def lemmas(word: str, language: str) -> tuple[str, ...]:
    """What a word in lower case may be an inflected form of, in the language with this primary code."""
    if language == "en" and _NO_PLURAL.fullmatch(word):
        return ()
    forms = (pattern.sub(ending, word) for pattern, ending in _rules(language))
    return tuple(dict.fromkeys(form for form in forms if form != word and len(form) >= _SHORTEST))


@cache
def _rules(language: str) -> list[tuple[re.Pattern[str], str]]:
    rules = (rule.rpartition(">") for rule in _RULES.get(language, "").split())
    return [(re.compile(f"{pattern}$"), ending) for pattern, _, ending in rules]
