"""The one model of a program's messages: strings with keys, some of which are the plural forms of one message.

A format finds the strings in its file and writes what comes back. What stays, how plurals change and what syntax a
string may hold are decided here, in `identifiers` and in `message_syntax`.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from zoo.documents import Job
from zoo.documents.plurals import CATEGORIES, Form, Plural, categories, with_categories
from zoo_plugins.formats import identifiers, message_syntax
from zoo_plugins.formats.message_syntax import Dialect

_PLURAL_KEY = re.compile(rf"(?P<stem>(?:.*?_)??(?P<ordinal>ordinal_)?)(?P<category>{'|'.join(CATEGORIES)})")
_LONGEST_CODE = 2000


@dataclass(frozen=True, slots=True)
class Message:
    """A string in a file, with the file's own escapes undone."""

    text: str
    line: int
    key: str = ""
    """What warnings call it: its path, context or id."""
    dialect: Dialect = "plain"
    name: str = ""
    """In a file of keys and values, the last part of its key."""
    parent: Hashable = None
    """In such a file, anything that is equal for the messages of one mapping. None in a list."""


def translate_message(message: Message, job: Job, form: Form | None = None) -> str:
    """The translation of a message or, given one, of that plural form of it. An identifier comes back as it is."""
    form = form or Form(message.text)
    if not form.text or (len(form.text) < _LONGEST_CODE and identifiers.is_code(form.text)):
        return form.text
    job.require_length(len(form.text), message.line)
    if not form.count:
        form = replace(form, text=with_categories(form.text, job.language))
        job.require_length(len(form.text), message.line)
    passage, write = message_syntax.read(form, message.dialect)
    translation = job.translate(replace(passage, key=message.key), message.line)
    return form.text if translation == passage else write(translation)


def translate_plural(forms: Mapping[str, Message], job: Job, ordinal: bool = False) -> dict[str, str]:
    """The translation for each of the target's categories, in order, from the source's forms. `other` is one of those.

    A source's `zero` stays, since programs use it for 0 in any language. So does a form that the target lacks, where
    the forms hold no count and so may be no plural at all, like the keys step_one, step_two and step_other.
    """
    for message in forms.values():
        job.require_length(len(message.text), message.line)
    plural, other = Plural.of({category: form.text for category, form in forms.items()}, ordinal), forms["other"]
    targets, translations = categories(job.language, ordinal), {}
    for category in CATEGORIES:
        message = forms.get(category) or replace(other, key=other.key.removesuffix("other") + category)
        only_zero = category == "zero" and len(targets.get("zero", ())) < 2
        if category in forms and (only_zero or not targets or not plural.count):
            single = Plural({"other": message.text}, ordinal, plural.count * (plural.count in message.text))
            numbers = (0,) if only_zero else categories("en", ordinal).get(category, ())
            translations[category] = translate_message(message, job, single.form(numbers))
        elif category in targets:
            translations[category] = translate_message(message, job, plural.form(targets[category], category))
    return translations


def translate_keyed(messages: Sequence[Message], job: Job) -> Iterator[dict[str, str]]:
    """For each message of a file of keys and values, the names and texts that take its place.

    That is its own name with its translation, after any plural forms that are new. It is empty for a form that goes.
    """
    groups: dict[tuple[Hashable, str, bool], dict[str, int]] = defaultdict(dict)
    for index, message in enumerate(messages):
        if message.parent is not None and (match := _PLURAL_KEY.fullmatch(message.name)):
            groups[message.parent, match["stem"], bool(match["ordinal"])][match["category"]] = index
    plurals = {index: (group, key[1], key[2]) for key, group in groups.items() for index in group.values()}
    ready: dict[int, dict[str, str]] = {}
    for index, message in enumerate(messages):
        if index in plurals and index not in ready:
            group, stem, ordinal = plurals[index]
            forms = {category: messages[member] for category, member in group.items()}
            if "other" in forms and ("one" in forms or re.search(r"\{ *count\b", forms["other"].text)):
                ready |= {member: {} for member in group.values()}
                for category, text in translate_plural(forms, job, ordinal).items():
                    host = next(name for name in CATEGORIES[CATEGORIES.index(category) :] if name in group)
                    ready[group[host]][stem + category] = text
        if index in ready:
            yield ready[index]
        elif len(message.text) < _LONGEST_CODE and identifiers.is_setting(message.name, message.text):
            yield {message.name: message.text}
        else:
            yield {message.name: translate_message(message, job)}
