"""gettext's PO and POT. Empty entries are filled and marked fuzzy, with the target language's plural forms."""

import gettext
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import starmap

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from zoo.documents import Bitext, Changes, Edit, Job, TextFormat, Unit
from zoo.documents.plurals import Form, Numbers, Plural, numbers_by_form
from zoo_plugins.formats.keyed.placeholders import placeholders
from zoo_plugins.formats.locales import Locale
from zoo_plugins.formats.message_syntax import Dialect
from zoo_plugins.formats.messages import Message, translate_message
from zoo_plugins.formats.po.catalog import Entry, entries, escaped, require_few_lines, written
from zoo_plugins.formats.po.directives import directives, with_literals_doubled
from zoo_plugins.formats.po.updating import Catalog, updates, wording

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_RST = re.compile(r':[a-z]+:`[^`\n]+`|`__?(?!\w)|\w::"$|">>> ', re.MULTILINE)
_CODE_SIGN = re.compile(r"[=\[\]{}$#<>_]|\w\(|\n[ \t]")
_SENTENCE = re.compile(r"[A-Z][a-z]*(?::|,? [a-z]+\b)")
_STATEMENT = re.compile(r"[\w.]+(?:\(.*\)| = .+)|(?:from [\w.]+ )?import [\w.]+|(?:pip|python)3? (?:install|-m) .+")


class Po(TextFormat):
    declaration = re.compile(r'(?im)^(?:msgstr )?"Content-Type:[^"\n]*charset=([\w-]+)')
    has_states = keys_are_texts = True

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        require_few_lines(text, job)
        catalog = entries(text, job)
        header = next((entry for entry in catalog if entry.is_header), None)
        messages = [entry for entry in catalog if not entry.is_header]
        empty = [entry for entry in messages if not any(entry.targets)]
        if job.only is not None:
            empty = [replace(entry, strings=wording(entry, job)) for entry in messages if entry.key in job.only]
        for entry in empty:
            job.require_length(max(map(len, entry.strings.values())), entry.line)
        fields = _fields(header)
        changes = _changed_fields(fields, empty, job.only is None and len(empty) < len(messages), job)
        rule = (fields | changes).get("Plural-Forms", "")
        try:
            forms = _forms(rule) if _RULE.search(rule) else []
        except (ValueError, ZeroDivisionError) as error:
            raise job.damaged(header.line if header else 1, f"its Plural-Forms are wrong ({error})") from error
        has_rst = bool(_RST.search(text))
        for entry in empty:
            yield from _fill(entry, _dialect(entry, has_rst), forms, job)
        if empty and job.is_other_language(named := (fields | changes).get("Language", "")):
            job.warn(
                header.line if header else 1, f"The catalog is in '{named}', but was filled with '{job.language}'."
            )
        if empty and changes:
            yield _header(text, header, changes)

    def spell(self, language: str) -> str:
        locale = Locale.of(language).by_region()
        modifier = {"Latn": "@latin", "Cyrl": "@cyrillic"}.get(locale.script)
        return locale._replace(script="").joined("_") + modifier if modifier else locale.joined("_")

    def units(self, data: bytes, job: Job) -> list[Unit]:
        return self.read(data, job, lambda text: Catalog(text, job).units())

    def placeholders(self, unit: Unit) -> frozenset[str]:
        return placeholders(unit.texts.values(), "" not in unit.texts)

    def update(self, target: bytes | None, source: bytes, changes: Changes, job: Job) -> bytes:
        template = self.read(source, job, lambda text: Catalog(text, job))

        def header_edits(text: str) -> Iterator[Edit]:
            header = Catalog(text, job).header
            written = [entry for key, entry in template.entries.items() if key in changes.write]
            if fields := _changed_fields(_fields(header), written, target is not None, job):
                yield _header(text, header, fields)

        def edits(text: str) -> Iterator[Edit]:
            catalog = Catalog(text, job)
            rule = _RULE.search(_fields(catalog.header).get("Plural-Forms", ""))
            return updates(catalog, template, changes, int(rule[1]) if rule else 2)

        end = template.header.targets_end if template.header else 0
        begun = (
            self.edited(source, job, lambda text: [Edit(end, len(text), "\n" * bool(end))])
            if target is None
            else target
        )
        headed = self.edited(begun, job, header_edits)
        return self.edited(headed, job if headed in (source, target) else replace(job, encoding="utf-8"), edits)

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
        changes["Language"] = Po().spell(job.language)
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
def _forms(rule: str) -> list[Numbers]:
    """For each form of a Plural-Forms rule, the numbers that take it."""
    count, expression = next(_RULE.finditer(rule)).groups()
    numbers = numbers_by_form(gettext.c2py(expression.strip()))  # type: ignore[attr-defined]
    return [numbers.get(index, ()) for index in range(int(count))]


def _dialect(entry: Entry, has_rst: bool) -> Dialect:
    """What an entry is written in. Where its files leave doubt, it is reStructuredText if its catalog `has_rst`."""
    if "java-format" in entry.flags:
        return "java"
    files = " ".join(entry.locations)
    is_rst = ".rst" in files or (has_rst and (not files or ".txt" in files or "docstring of" in files))
    return "rst" if is_rst or "rst-text" in entry.flags else "plain"


def _fill(entry: Entry, dialect: Dialect, forms: list[Numbers], job: Job) -> Iterator[Edit]:
    """The edits that fill an entry. One whose translation would break the program's formatting stays empty."""
    message = Message(entry.strings["msgid"], entry.line, entry.strings.get("msgctxt", ""), dialect)
    sources = {"msgstr": Form(message.text)}
    if (other := entry.strings.get("msgid_plural")) is not None:
        plural, sources = Plural.of({"one": message.text, "other": other}), {}
        for index, numbers in enumerate(forms):
            form = plural.form(numbers)
            # msgfmt lets a form lack a directive only if it is for one number.
            if len(numbers) > 1 and directives(form.text, entry.flags) != directives(other, entry.flags):
                form = replace(plural, sources={"other": other}).form(numbers)
            sources[f"msgstr[{index}]"] = form
    targets = {}
    for keyword, form in sources.items():
        keyed = replace(message, key=f"{message.key} {keyword}".lstrip()) if other is not None else message
        target = form.text if dialect == "rst" and _is_code(form.text) else translate_message(keyed, job, form)
        targets[keyword] = target if target == form.text else with_literals_doubled(target, form.text, entry.flags)
    if any(directives(targets[key], entry.flags) != directives(sources[key].text, entry.flags) for key in sources):
        job.warn(entry.line, "The translation changed the message's placeholders, so the entry stays empty.")
        return
    if "fuzzy" not in entry.flags:
        at, flag = (entry.start, "#, fuzzy\n") if entry.flags_at is None else (entry.flags_at, " fuzzy,")
        yield Edit(at, at, flag)
    yield Edit(entry.targets_start, entry.targets_end, "\n".join(starmap(written, targets.items())))


def _is_code(message: str) -> bool:
    """Whether a message of Sphinx's is a block of code. It joins the lines of prose, so only code has several."""
    if _SENTENCE.match(message):
        return False
    return bool(_CODE_SIGN.search(message) if "\n" in message.strip() else _STATEMENT.fullmatch(message[:999]))
