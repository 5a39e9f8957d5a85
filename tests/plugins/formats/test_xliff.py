import pytest

from documents import saying, texts, translated
from zoo import ZooError
from zoo.testing import FormatConformance

OLD = """\
<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
 <file original='a' source-language="en"«| target-language="de"»><body>
  <trans-unit id="1">
   <source>Click <g id="1">Save</g> &amp; <x id="2"/></source>«|
   <target state="needs-review-translation">CLICK <g id="1">SAVE</g> &amp; <x id="2"/></target>»
   <alt-trans><source>Other</source><target/></alt-trans>
  </trans-unit>
  <trans-unit id="2"><source>Dog</source><target>Hund</target></trans-unit>
  <trans-unit id="3"><source><![CDATA[a <b>b</b>]]></source>«<target state="new"/>|<target \
state="needs-review-translation">A &lt;b&gt;B&lt;/b&gt;</target>»</trans-unit>
  <group translate="no">
   <trans-unit id="4"><source>Acme</source></trans-unit>
   <trans-unit id="5" translate="yes"><source>One. Two.</source><seg-source><mrk mtype="seg" mid="1">One.</mrk> \
<mrk mtype="seg" mid="2">Two.</mrk></seg-source>«<target><mrk mtype="seg" mid="1"/></target>|<target \
state="needs-review-translation"><mrk mtype="seg" mid="1">ONE.</mrk> <mrk mtype="seg" mid="2">TWO.</mrk></target>»
   </trans-unit>
  </group>
 </body></file>
</xliff>
"""
NEW = """\
<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"«| trgLang="de"»>
<file id="f"><unit id="1">
<segment«| state="translated" subState="zoo:needs-review"»><source>Ask <mrk id="m" translate="no">Ada</mrk> \
<pc id="1">now</pc><ph id="2"/></source>«|<target>ASK <mrk id="m" translate="no">Ada</mrk> <pc id="1">NOW</pc>\
<ph id="2"/></target>»</segment>
<ignorable><source> </source></ignorable>
<segment state="final"><source>Dog</source><target>Hund</target></segment>
</unit><unit id="2" translate="no"><segment><source>Acme</source></segment></unit></file>
</xliff>
"""


def sides(template):
    """The file before and after, from a template that marks each change as «before|after»."""
    parts = template.replace("»", "«").split("«")
    return ["".join(p.split("|")[side] if index % 2 else p for index, p in enumerate(parts)) for side in (0, 1)]


def unit(source):
    return f'<xliff><file target-language="de"><trans-unit><source>{source}</source></trans-unit></file></xliff>'


class TestXliff(FormatConformance):
    name = "xliff"
    samples = (sides(OLD)[0].encode(), sides(NEW)[0].encode())
    damaged = (b"<xliff><file></xliff>", b"<html/>", b"<xliff><trans-unit/></xliff>")
    fills = True


@pytest.mark.parametrize("template", [OLD, NEW], ids=["1.2", "2.0"])
def test_empty_targets_are_filled_and_marked_for_review(template):
    before, after = sides(template)
    assert translated("a.xlf", before) == after


def test_the_halves_of_a_pair_move_together():
    opening, closing = '<bpt id="1">&lt;b></bpt>', '<ept id="1">&lt;/b></ept>'
    written = translated("a.xlf", unit(f"{opening}red{closing} car"), saying("voiture <m0>rouge</m0>"))
    assert f">voiture {opening}rouge{closing}</target>" in written


def test_a_file_for_another_language_is_filled_with_a_warning():
    translated("a.xlf", unit("a"), language="fr", warnings=(warnings := []))
    assert warnings == [(1, "The file's target-language is 'de', but it was filled with 'fr'.")]


def test_no_entity_is_loaded_or_expanded(tmp_path):
    (secret := tmp_path / "secret.dtd").write_text('<!ENTITY e "hidden">')
    for declaration in (f'SYSTEM "{secret.as_uri()}"', '"ha ha"'):
        with pytest.raises(ZooError, match=r"Line 2 .* declares the entity 'e'"):
            texts("a.xlf", f"<!DOCTYPE xliff [\n<!ENTITY e {declaration}>]>" + unit("a &e;"))
    assert ">A &e;</target>" in translated("a.xlf", f'<!DOCTYPE xliff SYSTEM "{secret.as_uri()}">' + unit("a &e;"))
