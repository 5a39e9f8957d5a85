"""The built-in catalogs, and the one that the guide shows."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import firefox_models
import hosts
import zoo
from distributions import visible
from zoo import registry
from zoo.catalog import Download, Offer
from zoo.models import catalogs
from zoo.models.choosing import choose
from zoo.testing import CatalogConformance
from zoo_plugins.catalogs import firefox


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return firefox_models.write(tmp_path_factory.mktemp("firefox") / "model", split=True)


@pytest.fixture(autouse=True)
def index(tmp_path, exported):
    with hosts.firefox(tmp_path) as index:
        index.publish("ko-en", exported)
        yield index


class TestFirefox(CatalogConformance):
    name, pairs = "firefox", [("ko", "en")]


class TestShipped(CatalogConformance):
    name, pairs = "shipped", [("cs", "en")]


class TestOpusMt(CatalogConformance):
    name, test_its_models_download_and_translate = "opus-mt", None


class TestT5(TestOpusMt):
    name = "t5"


class TestLarge(TestOpusMt):
    name = "large"


def offered():
    return {offer.name: offer for offer in firefox.offers(online=True)}


def test_a_released_entry_of_the_laptops_shape_is_preferred(index, exported):
    kinds = [("base-memory", None), ("base-memory", "Nightly"), ("tiny", "Release"), ("base", "Release Desktop")]
    for shape, status in [*kinds, ("base-memory", "Release Android")]:
        entry = index.publish("ja-en", exported, shape, status)
        assert offered()["firefox:ja-en"].files["model.bin"].url.endswith(entry["files"]["model"]["path"])


def test_entries_that_make_no_sense_or_lead_elsewhere_are_passed_over(index):
    [good] = index.models["ko-en"]
    upward = {**good, "files": {**good["files"], "model": {"path": "a/../../model.bin.gz"}}}
    index.models |= {"../..-en": [good], "de-en": [upward], "fr-en": [None, 7, {}, {"files": {"model": {}}}], "it": 3}
    index.models["en-zh-Hant"] = [{**good, "sourceLanguage": "en", "targetLanguage": "zh-Hant", "new": True}]
    index.save()
    assert list(offered()) == ["firefox:ko-en", "firefox:en-zh_hant"]


@pytest.mark.parametrize("content", ["<html>", "[]", '{"models": []}', '{"baseUrl": "file:///", "models": {}}'])
def test_what_is_no_index_is_refused(index, content):
    (index.server.root / "models.json").write_text(content)
    with pytest.raises(zoo.ZooError, match="index"):
        zoo.load("firefox:ko-en")


def test_a_mirror_may_be_a_folder_whose_index_has_no_base(index, monkeypatch):
    (path := index.server.root / "내 색인.json").write_text(json.dumps({"models": index.models}), "utf-8-sig")
    monkeypatch.setenv("ZOO_FIREFOX_INDEX", str(path))
    assert zoo.load("firefox:ko-en").pairs == [("ko", "en")] and not index.server.asked


def test_a_pair_in_a_name_may_be_spelled_in_any_way(index):
    assert zoo.load("firefox:kor-EN").pairs == zoo.load("Firefox:Korean-English").pairs == [("ko", "en")]
    assert index.server.sent.count("models.json") == 1


def test_none_of_the_large_models_is_chosen_unasked():
    assert all(offer.exclusion for offer in catalogs.read(registry.find("catalog", "large"), online=False))


@pytest.mark.parametrize(
    "change", [{"name": "mine:../up"}, {"files": {"../up": b""}}, {"files": {"C:up": b""}}, {"sources": "ko"}], ids=str
)
def test_an_offer_cannot_name_a_path_or_a_language_by_its_letters(change):
    sound = {"name": "mine:a", "sources": ["ko"], "targets": ["en"], "files": {"a": Download("https://host/a")}}
    assert Offer(**sound, size=1, licence="MIT", rank=1).exclusion is None
    with pytest.raises((ValueError, TypeError)):
        Offer(**sound | change, size=1, licence="MIT", rank=1)


@pytest.fixture
def installed(tmp_path):
    """A function that makes a module's text a plugin of a distribution, for a `with` block."""

    def install(text):
        (info := tmp_path / "site/theirs-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[zoo]\ntheirs = my_catalog\n")
        (tmp_path / "site/my_catalog.py").write_text(text)
        return visible(tmp_path / "site")

    yield install
    del sys.modules["my_catalog"]


@pytest.fixture
def guide(index, untrained):
    """The guide's catalog, with its index and a model on the loopback host."""
    page = (Path(__file__).parents[2] / "docs/contracts.md").read_text(encoding="utf-8").partition("## Catalogs")[2]
    folder = shutil.copytree(untrained, index.server.root / "legal-en-de")
    files = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    (index.server.root / "index.json").write_text(
        json.dumps({folder.name: {"from": "en", "to": "de", "size": 50_000, "files": files}})
    )
    return re.search(r"```python\n(.*?)```", page, re.S)[1].replace("https://models.example.com", index.server.address)


def test_the_guides_catalog_conforms_and_outranks_the_built_in_ones(installed, guide, index, exported):
    index.publish("en-de", exported)
    with installed(guide):
        kit = type("Kit", (CatalogConformance,), {"name": "acme", "pairs": [("en", "de")]})()
        for check in (name for name in dir(kit) if name.startswith("test_")):
            getattr(kit, check)()
        assert choose("en", "de")[0].name == "acme:legal-en-de"


@pytest.mark.parametrize(
    ("old", "new", "check", "words"),
    [
        ("if not online:", "if False:", "leaves_the_network_alone", "used the network"),
        ('[model["to"]]', '["xx"]', "offers_models_between", "no user could ask"),
        (", sha256=digest", "", "has_a_checksum", "sha256"),
    ],
)
def test_the_kit_finds_a_fault(installed, guide, old, new, check, words):
    kit = type("Kit", (CatalogConformance,), {"name": "acme"})()
    with installed(guide.replace(old, new)), pytest.raises(AssertionError, match=words):
        getattr(kit, next(name for name in dir(kit) if check in name))()


@pytest.mark.parametrize(("old", "new"), [('model["size"]', "1 / 0"), ('f"acme:', 'f"firefox:')])
def test_a_broken_catalog_harms_no_other(installed, guide, caplog, old, new):
    with installed(guide.replace(old, new)):
        assert choose("ko", "en")[0].name == "firefox:ko-en"
    assert "'theirs:acme' is broken" in caplog.text
