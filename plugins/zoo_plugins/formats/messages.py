"""Translating a program's message, or the plural forms of one.

A format finds the strings in its file and writes what comes back. What stays, how plurals change and what syntax a
string may hold are decided here, in `identifiers` and in `message_syntax`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from zoo.documents import Job
from zoo.documents.plurals import CATEGORIES, Form, Plural, categories, with_categories
from zoo_plugins.formats import identifiers, message_syntax
from zoo_plugins.formats.message_syntax import Dialect


@dataclass(frozen=True, slots=True)
class Message:
    """A string in a file, with the file's own escapes undone."""

    text: str
    line: int
    key: str = ""
    """What warnings call it: its path, context or id."""
    dialect: Dialect = "plain"


def translate_message(message: Message, job: Job, form: Form | None = None) -> str:
    """The translation of a message or, given one, of that plural form of it. An identifier comes back as it is."""
    form = form or Form(message.text)
    if not form.text or identifiers.is_code(form.text):
        return form.text
    job.require_length(len(form.text), message.line)
    if not form.count:
        form = replace(form, text=with_categories(form.text, job.language))
        job.require_length(len(form.text), message.line)
    passage, write = message_syntax.read(form, message.dialect)
    translation = job.translate(replace(passage, key=message.key), message.line)
    return form.text if translation == passage else write(translation)


def translate_plural(
    forms: Mapping[str, Message], job: Job, ordinal: bool = False, declared: bool = False, count: str = ""
) -> dict[str, str]:
    """The translation for each of the target's categories, in order, from the source's forms. `other` is one of those.

    A source's `zero` stays, since programs use it for 0 in any language. So does a form that the target lacks, where
    the forms hold no count and so may be no plural at all, like the keys step_one, step_two and step_other, unless
    the file has `declared` them one. `count` is the count's placeholder, where the platform has its own.
    """
    for message in forms.values():
        job.require_length(len(message.text), message.line)
    plural, other = Plural.of({category: form.text for category, form in forms.items()}, ordinal), forms["other"]
    if count and count in other.text:
        plural = Plural(plural.sources, ordinal, count)
    targets, translations = categories(job.language, ordinal), {}
    for category in CATEGORIES:
        message = forms.get(category) or replace(other, key=other.key.removesuffix("other") + category)
        only_zero = category == "zero" and len(targets.get("zero", ())) < 2
        counted = plural.count or (declared and category not in targets)
        if category in forms and (only_zero or not targets or not counted):
            single = Plural({"other": message.text}, ordinal, plural.count * (plural.count in message.text))
            numbers = (0,) if only_zero else categories("en", ordinal).get(category, ())
            translations[category] = translate_message(message, job, single.form(numbers))
        elif category in targets:
            translations[category] = translate_message(message, job, plural.form(targets[category], category))
    return translations
