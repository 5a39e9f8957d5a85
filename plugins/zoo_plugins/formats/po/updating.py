"""A catalog's entries as units, and bringing a catalog up to date with its template, in gettext's own terms.

A draft is `fuzzy`. A translation that has outlived its msgid is `fuzzy` too, and has the old one after `#|`. A finished
entry that the template has lost becomes obsolete, after `#~`. Entries that do not change keep every byte.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from zoo import ZooError
from zoo.documents import Changes, Edit, Job, Unit
from zoo_plugins.formats.po.catalog import Entry, entries, require_few_lines, written

_OBSOLETE = re.compile(r"(?m)(?:^#(?!~).*+\n)*+(?:^#~.*+\n?)++")
_REMARK = re.compile(r"#(?![.:,=|~])")  # A translator's comment.
_SOURCES = ("msgctxt", "msgid", "msgid_plural")
_FORMS = {1: ("other",), 2: ("one", "other")}


class Catalog:
    """A catalog's entries by their keys."""

    def __init__(self, text: str, job: Job) -> None:
        require_few_lines(text, job)
        self.text, self.job, found = text, job, entries(text, job)
        self.header = next((entry for entry in found if entry.is_header), None)
        self.entries = {entry.key: entry for entry in found if not entry.is_header}
        self.obsolete: dict[str, tuple[Entry, re.Match[str]]] = {}
        for paragraph in re.finditer(r"(?:.+\n?)++", text) if "#~" in text else ():
            if block := _OBSOLETE.fullmatch(text, *paragraph.span()):
                with suppress(ZooError, ValueError):
                    (entry,) = entries(re.sub(r"(?m)^#~ ?", "", block[0].replace("#~|", "#|")), job)
                    self.obsolete[entry.key] = entry, block

    def units(self) -> list[Unit]:
        """The msgids of a source, or the translations. A finished obsolete one is there too, as one to `omit`."""
        if not self.job.language:
            return [
                Unit(key, _sources(wording(entry, self.job)), entry.line, source=_sources(entry.strings))
                for key, entry in self.entries.items()
            ]
        units = [
            Unit(key, _targets(entry), entry.line, "translate", "fuzzy" in entry.flags, _sources(self.basis(entry)))
            for key, entry in self.entries.items()
        ]
        shelved = (entry for key, (entry, _) in self.obsolete.items() if key not in self.entries)
        return units + [Unit(e.key, _targets(e), 0, "omit", source={}) for e in shelved if "fuzzy" not in e.flags]

    def lines(self, entry: Entry) -> list[str]:
        """An entry's lines before its msgstr."""
        return [line.strip() for line in self.text[entry.top : entry.targets_start].split("\n") if line.strip()]

    def basis(self, entry: Entry) -> Mapping[str, str]:
        """The strings that an entry's translation was made for: its previous ones, if it is fuzzy and has any."""
        previous = [line[2:] for line in self.lines(entry) if line.startswith("#|")] if "fuzzy" in entry.flags else []
        with suppress(ZooError, ValueError):
            if previous:
                empty = 'msgstr[0] ""' if any("msgid_plural" in line[:14] for line in previous) else 'msgstr ""'
                (earlier,) = entries("\n".join([*previous, empty]), self.job)
                return earlier.strings
        return entry.strings


def wording(entry: Entry, job: Job) -> dict[str, str]:
    """A source's strings. Where msgids are only names, the source is a catalog too, and its msgstrs are the words."""
    if job.output in ("", job.name) or not all(entry.targets):
        return entry.strings
    plural = {"msgid_plural": entry.targets[-1]} if "msgid_plural" in entry.strings else {}
    return entry.strings | {"msgid": entry.targets[0]} | plural


def updates(catalog: Catalog, template: Catalog, changes: Changes, forms: int) -> Iterator[Edit]:
    """The edits that make the changes to a catalog, whose language has so many plural `forms`."""
    text, origins = catalog.text, {new: old for old, new in changes.rename.items()}
    leaving = {*changes.remove, *changes.rename}
    for key in catalog.entries.keys() & set(changes.remove):
        entry = catalog.entries[key]
        lines = text[entry.top : entry.targets_end].split("\n")
        if any(map(_REMARK.match, lines)) or (any(entry.targets) and "fuzzy" not in entry.flags):
            kept = (
                line if line[:1] == "#" else f"#~ {line}" for line in lines if line.strip()[:2] not in ("", "#:", "#|")
            )
            yield Edit(entry.top, entry.targets_end, "\n".join(kept))
        else:
            yield _removal(text, entry.top, entry.targets_end)
    place = catalog.header.targets_end if catalog.header else 0
    for key, model in template.entries.items():
        old = catalog.entries.get(origins.get(key, key)) if key in origins or key not in leaving else None
        if key in changes.write or key in origins:
            texts = [*changes.write[key].values()] if key in changes.write or not old else old.targets
            remarks = [*filter(_REMARK.match, catalog.lines(old) if old else template.lines(model))]
            if key in catalog.obsolete:  # gettext allows no entry twice, even if one is obsolete.
                shelved, block = catalog.obsolete[key]
                remarks += filter(_REMARK.match, block[0].split("\n"))
                remarks += [
                    f"# Earlier: {' '.join(one.split())}" for one in shelved.targets if one and one not in texts
                ]
                yield _removal(text, block.start(), block.start() + len(block[0].rstrip("\n")))
            approved = key in changes.approved or (key not in changes.write and old and "fuzzy" not in old.flags)
            basis = catalog.basis(old) if old and texts == old.targets else model.strings
            lines = [*remarks, *_head(template, model, old, basis, bool(approved)), *_msgstrs(model, texts, forms)]
            yield (
                Edit(old.top, old.targets_end, "\n".join(lines))
                if old
                else Edit(place, place, "\n\n" + "\n".join(lines))
            )
        place = old.targets_end if old else place


def _head(template: Catalog, model: Entry, old: Entry | None, basis: Mapping[str, str], approved: bool) -> list[str]:
    """The template's comments and msgids for an entry, with its flags and, if it is stale, its previous msgids."""
    lines = template.lines(model)
    own = (flag for flag in (old.flags if old else ()) if not flag.endswith("-format"))
    flags = ["fuzzy"] * (not approved) + [
        flag for flag in dict.fromkeys([*model.flags, *own]) if flag not in ("", "fuzzy")
    ]
    previous = [written(keyword, basis[keyword]) for keyword in _SOURCES if keyword in basis]
    is_stale = not approved and _sources(basis) != _sources(model.strings)
    return [
        *(line for line in lines if line.startswith(("#.", "#:"))),
        *[f"#, {', '.join(flags)}"] * bool(flags),
        *(f"#| {line}" for line in "\n".join(previous).split("\n") if is_stale),
        *(line for line in lines if not line.startswith("#")),
    ]


def _msgstrs(model: Entry, texts: list[str], forms: int) -> list[str]:
    if "msgid_plural" not in model.strings:
        return [written("msgstr", texts[0])]
    return [written(f"msgstr[{index}]", texts[min(index, len(texts) - 1)]) for index in range(forms)]


def _removal(text: str, start: int, end: int) -> Edit:
    """The edit that removes some lines with the blank ones before them."""
    while text[start - 1 : start].isspace():
        start -= 1
    return Edit(start, end, "")


def _sources(strings: Mapping[str, str]) -> dict[str, str]:
    plural = strings.get("msgid_plural")
    return {"": strings["msgid"]} if plural is None else {"one": strings["msgid"], "other": plural}


def _targets(entry: Entry) -> dict[str, str]:
    targets = entry.targets
    names = _FORMS.get(len(targets), map(str, range(len(targets)))) if "msgid_plural" in entry.strings else [""]
    return dict(zip(names, targets, strict=True))
