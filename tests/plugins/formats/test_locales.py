"""What formats know of their platforms: how a language is spelled, and which files hold messages."""

from pathlib import Path

import pytest

from zoo import ZooError
from zoo.documents.document import load_format
from zoo.documents.plan import plan

SPELLINGS = {
    "android": {"pt-BR": "pt-rBR", "sr-Latn": "b+sr+Latn", "es-419": "b+es+419", "he": "iw", "id": "in", "ko": "ko"},
    "arb": {"pt-BR": "pt_BR", "zh-Hant": "zh_Hant"},
    "strings": {"pt_br": "pt-BR", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "zh-HK": "zh-HK"},
    "properties": {"zh-Hans": "zh_CN", "zh-CN": "zh_CN", "sr-Latn": "sr_Latn"},
    "po": {"pt-BR": "pt_BR", "zh-Hant": "zh_TW", "sr-Latn": "sr@latin"},
    "yaml": {"pt_BR": "pt-BR"},
    "json": {"pt-BR": "pt-BR"},
}
MESSAGES = {
    "config/locales/devise.yml": "en:\n  hello: hello\n",
    "i18n/en.yaml": "home:\n  other: Home\n",
    "res/values/strings.xml": '<resources><string name="a">Go</string></resources>',
    "res/values/errors.xml": '<resources>\n<string name="a">Go</string></resources>',
    "src/messages.properties": "a=Go",
    "src/Dialog.properties": "a=Go",
    "src/Dialog_zh_CN.properties": "a=\\u53bb",
}
OTHERS = {
    "mkdocs.yml": "site_name: The manual of it all\n",
    "docker-compose.it.yml": "services:\n  db:\n    image: postgres\n",
    "deploy/ml.yml": "kind: job\nreplicas: 2\n",
    "config/database.yml": "it:\n  adapter: sqlite3\n",
    "res/values/colors.xml": '<resources><color name="a">#fff</color></resources>',
    "res/values/donottranslate.xml": '<resources><string name="a">Go</string></resources>',
    "res/layout/main.xml": '<TextView text="Go"/>',
    "build/en.lproj/A.strings": "bplist00\0",
    "src/application.properties": "title=The name of it",
    "src/application-de.properties": "title=The name of it",
    "src/db.properties": "user=admin\nport=1",
}
IN_DOUBT = {"data/team.yml": "lead: She runs the team\n", "src/about.properties": "name=My App"}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_language_is_spelled_as_the_platform_spells_it(name):
    assert {tag: load_format(name).spell(tag) for tag in SPELLINGS[name]} == SPELLINGS[name]


@pytest.fixture
def project(tmp_path):
    for name, text in (MESSAGES | OTHERS | IN_DOUBT).items():
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "app"


def test_in_a_folder_only_locale_files_are_translated(project):
    copies = plan(project, project.with_name("out")).copies
    assert {path.relative_to(project).as_posix() for path, _ in copies} == {*OTHERS, *IN_DOUBT}


def test_a_file_in_doubt_is_translated_if_it_is_named(project):
    for name in IN_DOUBT:
        assert plan(project / name, project / f"out{Path(name).suffix}").passages == 1
    for name in OTHERS:
        with pytest.raises(ZooError, match=r"is for programs|is XML"):
            plan(project / name, project / f"out{Path(name).suffix}")
