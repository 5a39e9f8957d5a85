import pytest

from zoo.corpora.glossary import open_glossary
from zoo.errors import ZooError
from zoo.text.terms import GlossaryFile

TBX_2 = """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX"><text><body><termEntry>
<langSet xml:lang="en-US"><tig><term>dog</term></tig><ntig><termGrp><term>hound</term></termGrp></ntig></langSet>
<langSet xml:lang="de-DE">
<tig><term>Töle</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<tig><term>Hund</term></tig></langSet></termEntry></body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2"><text><body><conceptEntry>
<langSec xml:lang="DE"><termSec><term>Köter</term></termSec>
<termSec><term>Hund</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></termSec></langSec>
<langSec xml:lang="en"><termSec><term>dog</term></termSec><termSec><term>hound</term></termSec></langSec>
</conceptEntry><conceptEntry><langSec xml:lang="en"><termSec><term>a</term></termSec></langSec></conceptEntry>
</body></text></tbx>"""


def targets(path, text="a dog, a hound"):
    return [term.target for term in open_glossary(GlossaryFile(str(path)), "eng_Latn", "deu_Latn").find(text)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tbx", TBX_2),
        ("terms.TBX", TBX_3),
        ("terms.xml", TBX_3),
        ("terms.csv", "Our terms\r\nGerman;English\r\nHund;dog\r\n\r\nHund;hound\r\n"),
        ("terms.jsonl", '{"en": "dog", "de": "Hund"}\n{"en": "hound", "de": "Hund"}\n'),
    ],
)
def test_every_kind_of_file_gives_the_same_terms(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert targets(tmp_path / name) == ["Hund", "Hund"]


def test_doubtful_rows_are_reported_and_a_changed_file_is_read_again(tmp_path, caplog):
    (path := tmp_path / "terms.csv").write_text("en,de\ndog,Hund\ndog,Tier\nhound,\n")
    assert targets(path) == ["Hund"]
    assert ["'dog' in several ways" in caplog.text, "'hound' on one side" in caplog.text] == [True, True]
    path.write_text("en,de\ndog,Tier\n")
    assert targets(path) == ["Tier"]


@pytest.mark.parametrize(
    ("content", "cause"), [(TBX_3[:200], "not well-formed"), (TBX_3.replace('"DE"', '"fr"'), "no terms in both")]
)
def test_a_termbase_that_gives_nothing_is_refused(tmp_path, content, cause):
    (tmp_path / "terms.tbx").write_text(content, encoding="utf-8")
    with pytest.raises(ZooError, match=cause):
        targets(tmp_path / "terms.tbx")
