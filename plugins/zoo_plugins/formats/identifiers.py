"""Telling the strings that a program reads from those that a person does: dog.png, rgb(0, 0, 0) and user_id stay."""

import re

from babel.numbers import is_currency

_CODE = re.compile(
    r"""(?!.*\.\.\.)[\w@~*./\\\u00c0-\u052f가-힣-]*\.\w[\w$]* (?:[/?\#][!-~]*)?  # A file, a host or a dotted name.
    | [a-z][a-z0-9+.-]*:[^\s{%]\S*  # A URL, or a key with its namespace.
    | (?:[~.]{0,2}/|[$@\#]|--?)[\w./-]+  # A path, a variable, a colour or a flag.
    | [a-z0-9]{2,}(?:_+[A-Za-z0-9]+)+ | [A-Z0-9]{2,}(?:_[A-Z0-9]+)+ | [A-Z]?[a-z0-9]+[A-Z][A-Za-z0-9]*
    | [a-z][\w-]*\((?!e?s\))[^\n]*\)  # A function of CSS, but not "file(s)".
    | (?!\d+(?:st|nd|rd|th|-?[a-z]{4,})\Z|[A-Z][a-z]+-?\d+\Z) (?=.*\d)[\w+/=:.-]+  # A code, a version or a size.
    | (?:(?:Ctrl|Alt|Shift|Cmd|Meta|Mod)[+-])+\S+
    | [a-z]{2,3}-(?:[A-Z][a-z]{3}|[A-Z]{2})(?:-[A-Z]{2})?  # A language with its script or region.
    """,
    re.VERBOSE | re.ASCII,
)
_PATTERN = re.compile(
    r"""(?=.*(?:yy|YY|MM|dd|DD|HH|hh|EEE|h:mm))  # For a date, as the CLDR and Moment write it, and then as Go does.
      (?:\b(?:Do|y+|Y+|M+|L+|d+|D+|E+|H+|h+|k+|m+|s+|S+|a|A|z+|Z+)\b | '[^']*+' | \[\w+\] | [^\w'])++
    | (?=.*(?:2006|15:04|3:04)) (?:Jan(?:uary)? | Mon(?:day)? | [Pp][Mm] | MST | at | 2006 | 15 | [0_]?[1-7] | [TZ\W])++
    | \[?\s*+\{\s*+"[^"]++"\s*+:(?s:.*)[\]}] | \^\S+\$  # JSON, or a regular expression.
    | [Mm][ ]?-?[\d.][-\d\s,.MmLlHhVvCcSsQqTtAaZz]{12,}+  # The outline of an icon.
    | [A-Z]:(?:\\[\w .()-]++)*\\[\w.-]*+  # A path of Windows.
    | (?:(?:ctrl|control|shift|alt|meta)[ ])++[A-Z][A-Z\d_]*+  # A key stroke of Java's.
    | (?=.*[a-z][A-Z].*[a-z][A-Z])[\w+/=-]{24,}+  # A service's key.
    """,
    re.VERBOSE | re.ASCII,
)
_LONGEST = 2000
_SYMBOL = re.compile(r"TRUE|FALSE|(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})\.?")  # A value, or a chapter's numeral.
_ONE_WORD = re.compile(r"\W*+[^\W\d_]++\W*+|[\d.]++[A-Z][a-z]{2,}|[A-Z][a-z]++[\d.]++")  # Also 1.Aims and Fig.2.
_CURRENCY = re.compile("(?!ALL|CUP|GEL|MAD|PEN|TOP|TRY)[A-Z]{3}")
_SLUG = re.compile(r"[a-z]+(?:[/-][a-z]+)+|true|false|null|ltr|rtl")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CODE_KEYS = re.compile(
    r"(?:id|key|slug|type|kind|variant|icon|image|picture|logo|file|filename|path|route|ur[il]|href|src|class|classname"
    r"|style|font|fontname|colou?r|theme|layout|align|position|target|rel|dir|lang|locale|timezone|currency|code|method"
    r"|border|margin|padding|family|format|mode|role)s?"
)
_PROSE_KEYS = re.compile(r"(?:label|title|text|message|description|caption|heading|placeholder|tooltip|hint|alt)s?")


def is_code(text: str) -> bool:
    """Whether a whole string has a shape that no word or sentence has, or is a pattern such as MMM d, yyyy."""
    return len(text) < _LONGEST and bool(_CODE.fullmatch(text) or _PATTERN.fullmatch(text))


def is_prose(text: str) -> bool:
    """Whether a cell or a paragraph has a word that is no code. SKU-12, USD and XIV are codes, but iPod is not."""
    return any(
        any(map(str.isalpha, word))
        and not (_SYMBOL.fullmatch(word) or (_CURRENCY.fullmatch(word) and is_currency(word)))
        and (_ONE_WORD.fullmatch(word) or not is_code(word))
        for word in text.split()
    )


def is_setting(name: str, value: str) -> bool:
    """Whether a value is for the program, where its shape leaves doubt, as that of "read-only" or "left" does.

    The `name` of its key decides: "kind" names a setting, and "label" or "readOnly" a text.
    """
    if len(value) >= _LONGEST or len(name) >= _LONGEST:
        return False
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    if "".join(words) == re.sub(r"[\s/-]", "", value.lower()) or _PROSE_KEYS.fullmatch(words[-1]):
        return False
    if words[-1] in ("mnemonic", "accelerator") and len(value) == 1:
        return True
    if not (_CODE_KEYS.fullmatch(words[-1]) or _CODE_KEYS.fullmatch("".join(words[-2:]).removesuffix("name"))):
        return bool(_SLUG.fullmatch(value))
    if " " in value:  # Such as "btn btn-primary" and "Annual report.pdf".
        return value.count(" ") < 3 and any(is_code(part) or _SLUG.fullmatch(part) for part in value.split(" "))
    return bool(re.fullmatch(r"[a-z][\w/-]*|[A-Z]{2,4}|\w+/[\w/]+", value, re.ASCII))
