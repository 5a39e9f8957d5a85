"""gettext's PO and POT. Empty entries are filled and marked fuzzy, with the target language's plural forms."""

import gettext
import re
from collections.abc import Iterator
from functools import cache

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from zoo.documents import Bitext, Edit, Job, TextFormat
from zoo_plugins.formats.messages import translate_message
from zoo_plugins.formats.po.catalog import Entry, entries, escaped, written

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_PRINTF = re.compile(
    r"%(?:%|(?P<name>\([^()]*\)|\d+\$)?[-+ #0']*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
    r"(?:hh?|ll?|[Lqjzt])?(?:[diouxXeEfFgGaAcrspnmbCS@]|<PRI\w+>))"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<name>\w[^{}]*(?:\{[^{}]*\}[^{}]*)*)?\}|\{[:!][^{}]*\}")
_DIRECTIVES = {
    **dict.fromkeys(("c", "objc", "python", "php", "javascript", "perl", "ruby", "awk", "lua", "go"), (_PRINTF, "%")),
    **dict.fromkeys(("python-brace", "csharp", "rust", "c++"), (_BRACES, "{}")),
}
"""For a flag such as c-format: what its directives look like, and the characters that are doubled to be text."""


class Po(TextFormat):
    declaration = re.compile(r'(?im)^(?:msgstr )?"Content-Type:[^"\n]*charset=([\w-]+)')

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        catalog = entries(text, job)
        header = next((entry for entry in catalog if entry.is_header), None)
        messages = [entry for entry in catalog if not entry.is_header]
        empty = [entry for entry in messages if not any(entry.targets)]
        fields = _fields(header)
        changes = _changed_fields(fields, empty, len(empty) < len(messages), job)
        rule = (fields | changes).get("Plural-Forms", "")
        try:
            forms = _forms(rule) if _RULE.search(rule) else []
        except (ValueError, ZeroDivisionError) as error:
            raise job.damaged(header.line if header else 1, f"its Plural-Forms are wrong ({error})") from error
        for entry in empty:
            yield from _fill(entry, forms, job)
        if empty and job.is_other_language(named := (fields | changes).get("Language", "")):
            job.warn(
                header.line if header else 1, f"The catalog is in '{named}', but was filled with '{job.language}'."
            )
        if empty and changes:
            yield _header(text, header, changes)

    def bitexts_in(self, text: str, job: Job) -> list[Bitext]:
        catalog = entries(text, job)
        fields = _fields(next((entry for entry in catalog if entry.is_header), None))
        pairs: list[tuple[str, str]] = []
        for entry in catalog:
            if not entry.is_header and "fuzzy" not in entry.flags:
                sources = [entry.strings[key] for key in ("msgid", "msgid_plural") if key in entry.strings]
                pairs += zip(sources[-len(entry.targets) :], entry.targets, strict=False)
        finished = [(source, target) for source, target in pairs if target]
        return [Bitext(finished, fields.get("X-Source-Language") or None, fields.get("Language") or None)]


def _fields(header: Entry | None) -> dict[str, str]:
    fields = re.findall(r"(?m)^([\w-]+):(.*)", header.targets[0] if header else "")
    return {name.title(): value.strip() for name, value in fields}


def _changed_fields(fields: dict[str, str], empty: list[Entry], begun: bool, job: Job) -> dict[str, str]:
    """The header's fields that must change. In a catalog that somebody has `begun`, only those that it lacks."""
    changes = {}
    named = fields.get("Language", "")
    if job.language and (not named or (job.is_other_language(named) and not begun)):
        changes["Language"] = job.language.replace("-", "_")
    has_rule = _RULE.search(fields.get("Plural-Forms", ""))
    needs_rule = "Plural-Forms" in fields or any("msgid_plural" in entry.strings for entry in empty)
    if needs_rule and (not has_rule or ("Language" in changes and not begun)):
        try:
            changes["Plural-Forms"] = str(get_plural((changes.get("Language") or named or "en").partition("@")[0]))
        except (ValueError, UnknownLocaleError):
            changes["Plural-Forms"] = str(get_plural("en"))
    if "charset=" not in fields.get("Content-Type", ""):
        changes["Content-Type"] = "text/plain; charset=UTF-8"
    return changes


def _header(text: str, header: Entry | None, changes: dict[str, str]) -> Edit:
    """The edit that sets fields of the header. Where each has a line of its own, the other lines stay as typed."""
    if header is None:
        return Edit(0, 0, 'msgid ""\n' + written("msgstr", "".join(f"{k}: {v}\n" for k, v in changes.items())) + "\n\n")
    source = text[header.targets_start : header.targets_end]
    if not source.endswith('\\n"') or re.search(r'\\n(?!"\s*(\n|$))|^msgstr\s*"[^"]', source):
        source = "\n".join(['msgstr ""', *(f'"{escaped(line)}\\n"' for line in header.targets[0].splitlines())])
    for name, value in changes.items():
        line = f'"{name}: {value}\\n"'
        match = re.search(rf'(?ims)^"{name}:.*?\\n"', source)
        source = source[: match.start()] + line + source[match.end() :] if match else f"{source}\n{line}"
    return Edit(header.targets_start, header.targets_end, source)


@cache
def _forms(rule: str) -> list[list[int]]:
    """For each form of a Plural-Forms rule, the numbers below 200 that take it."""
    count, expression = next(_RULE.finditer(rule)).groups()
    form = gettext.c2py(expression.strip())  # type: ignore[attr-defined]
    return [[number for number in range(200) if form(number) == index] for index in range(int(count))]


def _fill(entry: Entry, forms: list[list[int]], job: Job) -> Iterator[Edit]:
    """The edits that fill an entry. One whose translation would break the program's formatting stays empty."""
    sources = {"msgstr": entry.strings["msgid"]}
    if (plural := entry.strings.get("msgid_plural")) is not None:
        # "One file" cannot serve where the same form is for 21 files too, as in Russian, or for any number.
        singular = entry.strings["msgid"]
        alike = _directives(singular, entry) == _directives(plural, entry) and len(forms) > 1
        sources = {
            f"msgstr[{index}]": singular if 1 in numbers and (max(numbers) == 1 or alike) else plural
            for index, numbers in enumerate(forms)
        }
    translated = {source: translate_message(source, entry.line, job) for source in dict.fromkeys(sources.values())}
    for source, translation in translated.items():
        translated[source] = translation = source if translation == source else _doubled(translation, source, entry)
        if _directives(translation, entry) != _directives(source, entry):
            job.warn(entry.line, "The translation changed the message's placeholders, so the entry stays empty.")
            return
    if "fuzzy" not in entry.flags:
        at, flag = (entry.start, "#, fuzzy\n") if entry.flags_at is None else (entry.flags_at, " fuzzy,")
        yield Edit(at, at, flag)
    lines = (written(keyword, translated[source]) for keyword, source in sources.items())
    yield Edit(entry.targets_start, entry.targets_end, "\n".join(lines))


def _syntaxes(entry: Entry) -> list[tuple[re.Pattern[str], str]]:
    kinds = (flag.removesuffix("-format") for flag in entry.flags if flag.endswith("-format"))
    return list(dict.fromkeys(_DIRECTIVES[kind] for kind in kinds if kind in _DIRECTIVES))


def _directives(message: str, entry: Entry) -> list[tuple[list[str], set[str]]]:
    """What a translation must share with its source: the unnamed directives in their order, and the named ones."""
    directives = []
    for pattern, _ in _syntaxes(entry):
        matches = [match for match in pattern.finditer(message) if match[0] not in ("%%", "{{", "}}")]
        directives.append(([m[0] for m in matches if not m["name"]], {m[0] for m in matches if m["name"]}))
    return directives


def _doubled(translation: str, source: str, entry: Entry) -> str:
    """A translation in which each % or brace that is not one of the source's directives is doubled, and so is text."""
    for pattern, special in _syntaxes(entry):
        known = {match[0] for match in pattern.finditer(source)} | {character * 2 for character in special}
        either = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        translation = re.sub(f"({either})|[{special}]", lambda match: match[1] or match[0] * 2, translation)
    return translation
