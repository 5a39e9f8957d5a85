"""A folder that holds a program's messages in several languages."""

import pytest

from fakes import scripted

BODIES = {
    "json": '{"a": "%s"}',
    "arb": '{"a": "%s"}',
    "yml": "a: %s\n",
    "xml": '<resources><string name="a">%s</string></resources>',
    "strings": '"a" = "%s";',
    "properties": "a=%s\n",
    "md": "%s\n",
}


def write(folder, names, text="The red dog is here"):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(BODIES[name.rpartition(".")[2]] % text)


def translated(tmp_path, pair="en-de", **options):
    """The output's translated files. Every other is a copy, and every input has its place."""
    source, out = tmp_path / "in", tmp_path / "out"
    scripted(str.upper, pair)[0].translate_file(source, out, **options)
    before, after = (
        {p.relative_to(f).as_posix(): p.read_text() for p in f.rglob("*.*") if p.is_file()} for f in (source, out)
    )
    changed = {name for name, text in after.items() if text != before.get(name)}
    assert before.keys() <= after.keys() and all("RED DOG" in after[name] for name in changed)
    return changed


@pytest.mark.parametrize(
    ("names", "to", "written"),
    [
        ("en.json fr.json pt-BR.json en-GB.json", "de", "de.json"),
        ("en-US.json fil.json nav.json", "de", "de.json nav.json"),
        ("l10n/app_en.arb l10n/app_zh_Hant.arb", "pt-BR", "l10n/app_pt_BR.arb"),
        ("locales/devise.en.yml locales/devise.fr.yml", "de", "locales/devise.de.yml"),
        ("messages.properties messages_fr.properties messages_en_GB.properties", "de", "messages.properties"),
        ("messages_en.properties messages_ko.properties", "zh-Hans", "messages_zh_CN.properties"),
        (
            "values/a.xml values-fr/b.xml values-in/a.xml values-b+sr+Latn/a.xml values-pt-rBR-land/a.xml",
            "de",
            "values/a.xml",
        ),
        (
            "values-en/a.xml values-night/a.xml values-car/a.xml",
            "he",
            "values-iw/a.xml values-night/a.xml values-car/a.xml",
        ),
        (
            "en.lproj/A.strings fr.lproj/B.strings Base.lproj/C.strings",
            "zh-Hans",
            "zh-Hans.lproj/A.strings Base.lproj/C.strings",
        ),
        ("English.lproj/A.strings German.lproj/B.strings", "ko", "ko.lproj/A.strings"),
        ("en/app.en.json jar/messages_ko.properties", "de", "de/app.de.json"),
        ("en/id.json en/a.json it/b.json", "de", "de/id.json de/a.json"),
        ("_locales/en/messages.json _locales/pt_PT/messages.json", "pt-BR", "_locales/pt_BR/messages.json"),
        (
            "id.json how.json how-to.json user.json user_id.json",
            "de",
            "id.json how.json how-to.json user.json user_id.json",
        ),
        ("en/guide.md en/menu.json guide.en.md", "de", "en/guide.md en/menu.json guide.en.md"),
    ],
)
def test_only_the_sources_locale_files_are_translated_and_are_named_for_the_target(tmp_path, names, to, written):
    write(tmp_path / "in", names)
    assert translated(tmp_path, f"en-{to[:2]}", to=to) == {*written.split()}


def test_a_translation_that_the_folder_has_stays_but_an_empty_one_is_filled(tmp_path, caplog):
    write(tmp_path / "in", "a/en.json a/de.json b/en.json")
    write(tmp_path / "in", "b/de.json", "")
    assert translated(tmp_path) == {"b/de.json"}
    assert "de.json is there" in caplog.text


def test_with_no_sibling_in_the_source_language_the_text_confirms_a_name(tmp_path):
    write(tmp_path / "in", "default.json")
    write(tmp_path / "in", "fr.json", "Le chien rouge dort dans le jardin")
    assert translated(tmp_path) == {"default.json"}


def test_a_file_states_the_locale_of_its_new_name(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "app_en.arb").write_text('{"@@locale": "en", "a": "A red dog"}')
    assert translated(tmp_path, to="de-AT") == {"app_de_AT.arb"}
    assert '"de_AT"' in (tmp_path / "out" / "app_de_AT.arb").read_text()


@pytest.mark.parametrize(("names", "written"), [("en.json", "de.json"), ("values/a.xml", "values/a.xml")])
def test_a_detected_source_is_one_of_the_locales(tmp_path, names, written):
    write(tmp_path / "in", names, "The red dog is sleeping in the garden behind the house")
    write(tmp_path / "in", "fr.json" if "json" in names else "values-fr/a.xml", "Le chien rouge dort dans le jardin")
    assert translated(tmp_path, from_="auto") == {written}
