import gzip

import pytest

from zoo import ZooError
from zoo.corpora import Pair, open_corpus

CATALOG = r"""msgid ""
msgstr "Language: de_DE\n"

msgid "A\ndog"
msgstr "Ein Hund"

#, fuzzy
msgid "A cat"
msgstr "Ein Hut"

msgid "A cow"
msgstr ""

msgid "A bird"
msgid_plural "Birds"
msgstr[0] "Ein Vogel"
msgstr[1] "Vögel"
"""
XLIFF = """<xliff><file source-language="en" target-language="de">
<trans-unit><source>A <g>dog</g><x/></source>
<target>Ein <bpt id="1">{</bpt>Hund<ept id="1">}</ept></target></trans-unit>
<trans-unit><source>A cat</source><target state="needs-review-translation">Ein Hut</target></trans-unit>
<trans-unit><source>A cow</source></trans-unit></file>
<file source-language="en" target-language="fr"><trans-unit><source>A dog</source><target>Un chien</target></trans-unit>
</file></xliff>"""


def corpus(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return open_corpus(str(path))


@pytest.mark.parametrize("name", ["app.po", "app.PO.gz"])
def test_a_catalog_gives_its_finished_entries_in_either_direction(tmp_path, name):
    found = corpus(tmp_path / name, CATALOG)
    pairs = [("A dog", "Ein Hund"), ("A bird", "Ein Vogel"), ("Birds", "Vögel")]
    assert list(found.read(Pair("en", "de"))) == pairs
    assert list(found.read(Pair("de", "en"))) == [pair[::-1] for pair in pairs]
    with pytest.raises(ZooError, match="any language to de_DE, not en-fr"):
        found.read(Pair("en", "fr"))


def test_xliff_gives_the_bare_text_of_each_files_reviewed_units(tmp_path):
    found = corpus(tmp_path / "app.xlf", XLIFF)
    assert list(found.read(Pair("en", "de"))) == [("A dog", "Ein Hund")]
    assert list(found.read(Pair("fr", "en"))) == [("Un chien", "A dog")]
    assert not found.serves(Pair("de", "fr"))


def test_a_catalog_of_drafts_says_why_it_is_empty(tmp_path):
    with pytest.raises(ZooError, match=r"no finished translations.*fuzzy"):
        corpus(tmp_path / "app.po", '#, fuzzy\nmsgid "a"\nmsgstr "b"\n')
