"""gettext and XLIFF, which are updated from a template and have states of their own."""

import io
import re

import pytest
from babel.messages.pofile import read_po
from lxml import etree

from projects import Project, places

POT = """\
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\\n"

#: app.py:1
msgid "Open the front door"
msgstr ""

#. A button.
#: app.py:2
#, python-format
msgid "%(n)d dog"
msgid_plural "%(n)d dogs"
msgstr[0] ""
msgstr[1] ""

msgctxt "menu"
msgid "Leave"
msgstr ""
"""
DRAFT = '#, fuzzy\nmsgid "Open the front door"\nmsgstr "OPEN THE FRONT DOOR"'
FINISHED = 'msgid "Open the front door"\nmsgstr "Haustür öffnen"'


def catalog(project, name="de.po"):
    return read_po(io.StringIO(project[name]), abort_invalid=True)


@pytest.fixture
def app(tmp_path):
    project = Project(tmp_path, "app.pot", "{lang}.po", to=["de", "ru"])
    project["app.pot"] = POT
    assert project.settle().written == ["de.po", "ru.po"]
    return project


def test_a_template_makes_catalogs_of_drafts_with_their_languages_forms(app):
    russian = catalog(app, "ru.po")
    assert (str(russian.locale), russian.num_plurals, russian.charset) == ("ru", 3, "utf-8")
    assert russian["%(n)d dog"].string == ("%(n)d DOG", "%(n)d DOGS", "%(n)d DOGS")
    assert all(message.fuzzy and message.string for message in catalog(app) if message.id)
    assert app.sync(dry_run=True).up_to_date


def test_a_reworded_message_keeps_a_persons_text_as_fuzzy_until_that_is_cleared(app):
    app.edit("de.po", DRAFT, FINISHED)
    app.edit("de.po", "#: app.py:1", "# Geprüft.\n#: app.py:1")
    app.edit("app.pot", "front door", "front doors")
    (stale,) = app.settle().of("stale")
    assert (stale.old_source, stale.suggestion) == ("Open the front door", "OPEN THE FRONT DOORS")
    previous = '#, fuzzy\n#| msgid "Open the front door"\n'
    assert f'# Geprüft.\n#: app.py:1\n{previous}msgid "Open the front doors"\nmsgstr "Haustür öffnen"' in app["de.po"]
    assert catalog(app, "ru.po")["Open the front doors"].string == "OPEN THE FRONT DOORS"
    assert 'front door"' not in app["ru.po"]
    marked, lock = app["de.po"], app["zoo.lock"]
    app.edit("de.po", previous, "")
    assert app.settle().up_to_date
    cleared, app["de.po"], app["zoo.lock"] = app["de.po"], marked, lock
    assert (app.settle(accept="all").up_to_date, app["de.po"]) == (True, cleared)
    app["de.po"], app["zoo.lock"] = marked, None
    assert len(app.settle().of("stale")) == 1


def test_a_finished_entry_becomes_obsolete_and_is_revived_even_without_the_lock(app):
    app.edit("de.po", DRAFT, FINISHED)
    before = app["de.po"]
    app["app.pot"] = POT.replace('#: app.py:1\nmsgid "Open the front door"\nmsgstr ""\n\n', "")
    app.settle()
    assert '#~ msgid "Open the front door"\n#~ msgstr "Haustür öffnen"' in app["de.po"]
    assert "front" not in app["ru.po"]
    app["app.pot"], app["zoo.lock"] = POT, None
    app.settle()
    assert app["de.po"] == before


def test_a_draft_that_a_person_approved_is_theirs(app):
    app.edit("de.po", DRAFT, DRAFT.removeprefix("#, fuzzy\n"))
    app.edit("app.pot", "front door", "front doors")
    assert [stale.file for stale in app.settle().of("stale")] == ["de.po"]


def test_catalogs_that_another_tool_merges_are_filled_in_place(tmp_path):
    app = Project(tmp_path, "{lang}/app.po", "{lang}/app.po")
    app["de/app.po"] = POT.replace('door"\nmsgstr ""', 'door"\nmsgstr "Auf"')
    app.settle()
    assert [(m.string, m.fuzzy) for m in catalog(app, "de/app.po") if m.id][::2] == [("Auf", False), ("LEAVE", True)]


def test_a_source_whose_msgids_are_names_is_translated_from_its_msgstrs(tmp_path):
    app = Project(tmp_path, "en.po", "{lang}.po")
    app["en.po"] = 'msgid "door.open"\nmsgstr "Open it"\n\nmsgid "door.shut"\nmsgstr "Shut it"\n'
    app["de.po"] = 'msgid "door.open"\nmsgstr "Auf"\n'
    assert not app.settle().of("stale")
    assert catalog(app)["door.shut"].string == "SHUT IT"
    app.edit("en.po", "Open it", "Push it")
    assert places(app.settle(), "stale") == ["door.open"]


def xliff(version, **sources):
    if version == 1:
        units = (f'<trans-unit id="{id}">\n  <source>{text}</source>\n</trans-unit>\n' for id, text in sources.items())
        return f'<xliff version="1.2"><file source-language="en"><body>\n{"".join(units)}</body></file></xliff>\n'
    units = (
        f'<unit id="{id}"><segment>\n  <source>{text}</source>\n</segment></unit>\n' for id, text in sources.items()
    )
    return f'<xliff version="2.0" srcLang="en"><file id="f">\n{"".join(units)}</file></xliff>\n'


def rows(project):
    """Each unit's id, source and target, and whether it is marked for review."""
    units = etree.fromstring(project["de.xlf"].encode()).iter("trans-unit", "unit")
    return [
        (
            unit.get("id"),
            *("".join(unit.find(f".//{side}").itertext()) for side in ("source", "target")),
            b"review" in etree.tostring(unit),
        )
        for unit in units
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_xliff_follows_its_template_and_marks_what_is_stale(tmp_path, version):
    app, code = Project(tmp_path, "en.xlf", "{lang}.xlf"), '<x id="N"/>' if version == 1 else '<ph id="N"/>'
    app["en.xlf"] = xliff(version, a="Cats &amp; dogs", b=f"Hello {code} there", c="Leave")
    app.settle()
    assert re.search('(target-language|trgLang)="de"', app["de.xlf"])
    app["de.xlf"] = re.sub(' subState="[^"]*"|needs-review-', "", app["de.xlf"], count=1).replace("CATS", "Katzen")
    note = "<note>Geprüft</note>" if version == 1 else "<notes><note>Geprüft</note></notes>"
    app.edit("de.xlf", *(("</target>", f"</target>{note}") if version == 1 else ("<segment", f"{note}<segment")))
    app["en.xlf"] = xliff(version, new="Come in", a="Cats or dogs", renamed=f"Hello {code} there")
    assert places(app.settle(), "stale") == ["a"]
    assert app.read == ["Come in", "Cats or dogs"]
    assert rows(app) == [
        ("new", "Come in", "COME IN", True),
        ("a", "Cats or dogs", "Katzen & DOGS", True),
        ("renamed", "Hello  there", "HELLO  THERE", True),
    ]
    assert note in app["de.xlf"]
    app.settle(accept="a")
    assert rows(app)[1] == ("a", "Cats or dogs", "Katzen & DOGS", False)
    app.edit("de.xlf", f"HELLO {code}", "Hallo")
    assert places(app.settle(), "misfit") == ["renamed"]


def test_xliff_tells_what_is_stale_on_a_first_run_and_gains_new_groups_and_files(tmp_path):
    app = Project(tmp_path, "en.xlf", "{lang}.xlf")
    app["de.xlf"] = xliff(1, a="Old words").replace("</source>", "</source><target>Alt</target>")
    group = '<group id="g"><trans-unit id="b"><source>Two</source></trans-unit></group></body></file>'
    file = '<file original="x" source-language="en"><body><trans-unit id="a"><source>Three</source></trans-unit>'
    app["en.xlf"] = xliff(1, a="New words").replace("</body>", f"{group}{file}</body>")
    assert [stale.old_source for stale in app.settle().of("stale")] == ["Old words"]
    assert [row[:3] for row in rows(app)] == [("a", "New words", "Alt"), ("b", "Two", "TWO"), ("a", "Three", "THREE")]
    assert app["de.xlf"].count('target-language="de"') == 2
