"""Keyed messages through several rounds of edits."""

import sys

import pytest

import zoo
from projects import Project, places

SOURCE = {"open": "Open the door", "menu": {"save": "Save {name} now", "icon": "disk.png"}, "quit": "Leave the house"}


@pytest.fixture
def app(tmp_path):
    project = Project(tmp_path, "en.json", "{lang}.json")
    project["en.json"] = SOURCE
    project.sync()
    return project


@pytest.fixture
def corrected(app):
    app.edit("de.json", "OPEN THE DOOR", "Tür auf")
    return app


def test_only_what_is_new_or_changed_is_translated(app):
    assert app.json("de.json")["menu"] == {"save": "SAVE {name} NOW", "icon": "disk.png"}
    app["en.json"] = {"new": "A cat"} | SOURCE | {"quit": "Leave the garden"}
    app.settle()
    assert app.read == ["A cat", "Leave the garden"]
    assert list(app.json("de.json")) == ["new", "open", "menu", "quit"]


@pytest.mark.parametrize("synced_between", [False, True])
def test_a_correction_stays_stale_until_it_is_edited(corrected, synced_between):
    if synced_between:
        corrected.settle()
    corrected.edit("en.json", "Open the door", "Shut a gate")
    (stale,) = corrected.settle().findings
    assert (stale.kind, stale.old_source, stale.source) == ("stale", "Open the door", "Shut a gate")
    assert (stale.text, stale.suggestion) == ("Tür auf", "SHUT A GATE")
    assert corrected.sync(dry_run=True).findings == [stale]
    corrected.edit("de.json", "Tür auf", "Tor zu")
    assert corrected.sync(dry_run=True).up_to_date
    assert corrected.settle().up_to_date
    corrected.edit("en.json", "Shut a gate", "Lock it")
    assert corrected.settle().findings[0].old_source == "Shut a gate"


@pytest.mark.parametrize("name", ["open", "de.json", "de.json:open", "de.json:o*", "all"])
def test_a_stale_text_can_be_accepted(corrected, name):
    corrected.edit("en.json", "Open the door", "Open this door")
    corrected.settle()
    with pytest.raises(zoo.ZooError, match="names nothing that is stale"):
        corrected.sync(accept="quit")
    assert corrected.settle(accept=name).up_to_date
    assert (corrected.json("de.json")["open"], corrected.read) == ("Tür auf", [])


def test_a_source_that_is_reverted_ends_the_staleness(corrected):
    corrected.edit("en.json", "Open the door", "Shut a gate")
    corrected.settle()
    corrected["en.json"] = SOURCE
    assert corrected.settle().up_to_date
    assert corrected.json("de.json")["open"] == "Tür auf"


def test_texts_follow_renamed_keys(corrected):
    corrected["en.json"] = {"doors": {"first": SOURCE["open"]}, "menu": SOURCE["menu"], "exit": SOURCE["quit"]}
    corrected.settle()
    target = corrected.json("de.json")
    assert (target["doors"], target["exit"], corrected.read) == ({"first": "Tür auf"}, "LEAVE THE HOUSE", [])
    assert list(target) == ["doors", "menu", "exit"]


def test_a_key_that_was_renamed_in_both_files_stays_the_models(app):
    for name in ("en.json", "de.json"):
        app.edit(name, '"quit"', '"exit"')
    app.settle()
    app.edit("en.json", "house", "hut")
    app.settle()
    assert app.json("de.json")["exit"] == "LEAVE THE HUT"


def test_a_text_that_takes_anothers_source_displaces_no_person(corrected):
    corrected["en.json"] = {"open": SOURCE["quit"], "menu": SOURCE["menu"]}
    assert places(corrected.settle(), "stale") == ["open"]
    assert corrected.json("de.json")["open"] == "Tür auf"


def test_the_items_of_a_list_shift_with_their_sources(app):
    app["en.json"] = {"steps": ["Wash it", "Dry it", "Fold it"]}
    app.settle()
    app.edit("de.json", "DRY IT", "Trocknen")
    app["en.json"] = {"steps": ["Buy some", "Wash it", "Dry it"]}
    app.settle()
    assert (app.json("de.json"), app.read) == ({"steps": ["BUY SOME", "WASH IT", "Trocknen"]}, ["Buy some"])


def test_a_persons_placeholders_must_fit(app):
    app.edit("de.json", "SAVE {name} NOW", "{name} sichern")
    app.edit("en.json", "{name}", "{file}")
    (misfit,) = app.settle().findings
    assert (misfit.kind, misfit.detail, misfit.text) == ("misfit", "lacks {file} and has {name}", "{name} sichern")
    assert app.settle(accept="all").of("misfit")
    app.edit("de.json", "{name}", "{file}")
    assert app.settle().up_to_date


def test_a_removed_correction_is_kept_and_comes_back_with_its_source(corrected):
    corrected["en.json"] = {"menu": SOURCE["menu"]}
    corrected.settle()
    assert (list(corrected.json("de.json")), corrected.kept()) == (["menu"], ["Tür auf"])
    corrected["en.json"] = SOURCE
    corrected.settle()
    assert (corrected.json("de.json")["open"], corrected.kept(), corrected.read) == ("Tür auf", [], ["Leave the house"])


def test_a_deleted_key_is_translated_anew_and_a_deleted_file_gets_its_corrections_back(corrected):
    corrected.edit("de.json", "LEAVE THE HOUSE", "Hinaus")
    corrected.settle()
    corrected.edit("de.json", '"open": "Tür auf",', "")
    corrected.settle()
    corrected["de.json"] = None
    corrected.settle()
    target = corrected.json("de.json")
    assert (target["open"], target["quit"], corrected.kept()) == ("OPEN THE DOOR", "Hinaus", ["Tür auf"])


def test_a_first_run_adopts_by_key_and_keeps_the_targets_layout(tmp_path):
    app = Project(tmp_path, "en.json", "{lang}.json")
    app["en.json"], app["de.json"] = SOURCE, '\ufeff{\r\n\t"quit":"Hinaus",\r\n\t"own":"Nur hier",\r\n\t"open":""\r\n}'
    assert places(app.settle(), "adopt") == ["quit"]
    assert app["de.json"].startswith('\ufeff{\r\n\t"quit":"Hinaus",\r\n\t"own":"Nur hier",\r\n\t"open":"OPEN THE DOOR"')


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ok=Okay\nopen=Open the door\n", "ok=OKAY\nopen=OPEN THE DOOR\n"),
        ("# Mine\nopen=Open the door\nok=Okay\n", "# Mine\nopen=OPEN THE DOOR\nok=OKAY\n"),
        ("ok=Okay\n", "ok=Okay\nopen=OPEN THE DOOR\n"),
    ],
)
def test_a_target_is_translated_if_it_is_plainly_a_copy(tmp_path, before, after):
    app = Project(tmp_path, "messages.properties", "messages_{lang}.properties")
    app["messages.properties"], app["messages_de.properties"] = "ok=Okay\nopen=Open the door\n", before
    app.settle()
    assert app["messages_de.properties"] == after


def test_without_the_lock_every_text_is_a_persons(corrected):
    corrected["zoo.lock"] = None
    before = corrected["de.json"]
    corrected.edit("en.json", "Open the door", "Shut a gate")
    corrected.settle()
    assert corrected["de.json"] == before


def test_corrections_are_the_memory_of_other_files(tmp_path):
    site = Project(tmp_path, "en", "{lang}")
    site["en/app.json"], site["de/app.json"] = {"buy": "Buy 3 dogs."}, {"buy": "Kauf 3 Hunde."}
    site["en/page.md"] = "Go out. Buy 12 dogs.\n"
    site.settle()
    assert site["de/page.md"] == "GO OUT. Kauf 12 Hunde.\n"


def test_keys_can_be_left_out(tmp_path):
    app = Project(tmp_path, "en.json", "{lang}.json", 'exclude-keys = ["menu", "q*"]')
    app["en.json"], app["de.json"] = SOURCE, {"quit": "Hinaus {x}"}
    app.settle()
    assert app.json("de.json") == {"open": "OPEN THE DOOR", "quit": "Hinaus {x}"}


def test_a_plural_gets_the_targets_forms_and_is_one_unit(tmp_path):
    app = Project(tmp_path, "en.json", "{lang}.json", to=["ru"])
    app["en.json"] = {"dogs_one": "{{count}} dog", "dogs_other": "{{count}} dogs"}
    app.settle()
    assert list(app.json("ru.json")) == ["dogs_one", "dogs_few", "dogs_many", "dogs_other"]
    app.edit("ru.json", "DOGS", "собаки")
    app["en.json"] = app["en.json"].replace("dogs_", "pets_")
    app.settle()
    assert app.json("ru.json")["pets_few"] == "{{count}} собаки"


def test_a_damaged_target_is_named_and_stops_no_other(tmp_path):
    app = Project(tmp_path, "en.json", "{lang}.json", to=["de", "fr"])
    app["en.json"], app["de.json"] = SOURCE, '{"open": "Tür auf",,}'
    report = app.sync()
    assert ("de.json" in report.errors[0], report.written, app["de.json"]) == (
        True,
        ["fr.json"],
        '{"open": "Tür auf",,}',
    )


def test_a_folders_locale_files_are_named_for_the_target_and_other_locales_are_no_sources(tmp_path):
    app = Project(tmp_path, "locales", "locales", to=["pt-BR"])
    app["locales/devise.en.yml"], app["locales/devise.fr.yml"] = "en:\n  a: Sign in\n", "fr:\n  a: Entrer\n"
    app["locales/app_en.arb"] = {"a": "Open"}
    assert sorted(app.settle().written) == ["locales/app_pt_BR.arb", "locales/devise.pt-BR.yml"]
    app["locales/app_en.arb"] = None
    assert app.settle().written == ["locales/app_pt_BR.arb"]


def test_a_browser_extensions_folders_have_underscores(tmp_path):
    app = Project(tmp_path, "_locales/en/messages.json", "_locales/{lang}/messages.json", to=["pt-BR"])
    app["_locales/en/messages.json"] = {"a": {"message": "Open"}}
    assert app.settle().written == ["_locales/pt_BR/messages.json"]


def test_an_adopted_text_that_is_still_the_sources_is_named_and_is_no_memory(tmp_path):
    app = Project(tmp_path, "en.json", "{lang}.json")
    app["en.json"] = {"a": "Open the door", "b": "Leave", "c": "Open the door"}
    app["de.json"] = {"a": "Open the door", "b": "Gehen"}
    assert "de.json:a" in app.settle().warnings[0]
    assert app.json("de.json") == {"a": "Open the door", "b": "Gehen", "c": "OPEN THE DOOR"}


def test_accepting_all_needs_nothing_stale(app):
    assert app.sync(accept="all").up_to_date


def test_another_tools_name_for_the_language_is_refused(app):
    app.edit("zoo.toml", "{lang}", "{locale}")
    with pytest.raises(zoo.ZooError, match="for the language"):
        app.sync()


def test_a_folder_with_no_locale_file_of_the_source_is_refused(tmp_path):
    app = Project(tmp_path, "l10n", "l10n")
    app["l10n/app_ko.arb"] = {"a": "열기"}
    with pytest.raises(zoo.ZooError, match="no locale file in en"):
        app.sync()


def test_what_a_killed_run_left_half_written_is_removed(app, monkeypatch):
    app["en.json"] = SOURCE | {"new": "A new one"}
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", lambda *_: sys.exit())
        patch.setattr("pathlib.Path.unlink", lambda *_: None)
        with pytest.raises(SystemExit):
            app.sync()
    assert any(name.endswith(".partial") for name in app.files())
    app.settle()
    assert {*app.files()} == {"en.json", "de.json", "zoo.toml", "zoo.lock"}
