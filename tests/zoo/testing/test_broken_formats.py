"""The manual's own format passes the kit, and each check fails for a format with the fault that it looks for."""

import re
import sys
from pathlib import Path
from types import ModuleType
from unittest import SkipTest

import pytest

from zoo import registry
from zoo.documents import Edit, Passage, TextFormat
from zoo.testing import FormatConformance, formats

MANUAL = (Path(__file__).parents[3] / "docs" / "contracts.md").read_text(encoding="utf-8")


class Quoted(TextFormat):
    """Each line is a passage in double quotes, in which a quote is doubled."""

    def edits(self, text, job):
        for line, found in enumerate(re.finditer(r'(?m)^"((?:[^"\n]|"")*)"', text), 1):
            yield Edit(*found.span(1), self.translated(found[1].replace('""', '"'), line, job))

    def translated(self, text, line, job):
        return job.translate(Passage(text), line).text.replace('"', '""')


class Tidying(Quoted):
    def translated(self, text, line, job):
        return super().translated(text, line, job).strip()


class Unescaped(Quoted):
    def translated(self, text, line, job):
        return job.translate(Passage(text), line).text


class Forgetful(Quoted):
    def translated(self, text, line, job):
        job.translate(Passage(text), line)
        return text


class Asking(Quoted):
    def translated(self, text, line, job):
        return super().translated(job.translate(Passage(text), line).text, line, job)


class FromZero(Quoted):
    def translated(self, text, line, job):
        return super().translated(text, line - 1, job)


class Trusting(Quoted):
    def edits(self, text, job):
        text.index('"\n')
        return super().edits(text, job)


@pytest.mark.parametrize(
    ("broken", "check", "message"),
    [
        (Tidying, "a_file_with_nothing_to_change_comes_back_byte_for_byte", "Replace only what differs"),
        (Unescaped, "text_stays_text", "Signs were not escaped"),
        (Forgetful, "translations_reach_the_file", "lost or changed"),
        (Asking, "the_same_passages_are_asked_for_whatever_the_answers", "depends on their translations"),
        (FromZero, "passages_have_lines_and_hold_their_spans_and_marks", "Count from 1"),
        (Trusting, "no_cut_or_changed_byte_gives_a_traceback", "raised ValueError"),
        (Quoted, "a_damaged_file_is_refused_by_name", "was not refused"),
    ],
)
def test_a_check_names_the_fault(monkeypatch, broken, check, message):
    kit = type("Kit", (FormatConformance,), {"name": "x", "samples": [b'"a dog "\n'], "damaged": [b'"a']})()
    monkeypatch.setattr(formats, "load_format", lambda name: broken())
    with pytest.raises(AssertionError, match=message):
        getattr(kit, f"test_{check}")()


def test_the_format_in_the_manual_passes_the_kit(monkeypatch):
    plugin = ModuleType("my_format")
    monkeypatch.setitem(sys.modules, plugin.__name__, plugin)
    section = MANUAL.partition("## Document formats")[2].partition("\n## ")[0]
    exec("".join(re.findall(r"(?ms)^```python\n(.*?)^```", section)), vars(plugin))
    [spec] = plugin.zoo_formats()
    monkeypatch.setattr(registry, "plugins", lambda: (registry.Plugin("format", "mine", spec),))
    kit, skipped = plugin.TestSettings(), []
    for check in (name for name in dir(kit) if name.startswith("test_")):
        try:
            getattr(kit, check)()
        except SkipTest:
            skipped.append(check)
    assert skipped == [
        "test_a_damaged_file_is_refused_by_name",
        "test_units_can_be_translated_alone_removed_and_put_back",
    ]
