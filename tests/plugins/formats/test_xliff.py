import re

import pytest

from documents import keys, saying, texts, translated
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


STATES = """\
<xliff version="1.2"><file target-language="de"><body>
<trans-unit id="1"><source>A <x/> b</source><target state=«"new">A <x/> b|%">A <x/> B»</target></trans-unit>
<trans-unit id="2"><source>Dog</source><target state=«"needs-translation">Dog|%">DOG»</target></trans-unit>
<trans-unit id="3"><source>Dog</source><target state="new">Hund, says Ada</target></trans-unit>
<trans-unit id="4"><source>Name</source><target>Name</target></trans-unit>
<trans-unit id="5"><source>Name</source><target state="final">Name</target></trans-unit>
<trans-unit id="6" approved="yes"><source>Name</source><target state="new">Name</target></trans-unit>
<trans-unit id="7"><source/><seg-source><g>[1]Hi.] [2]Go.]</g></seg-source></trans-unit>
<trans-unit id="8"><source>Hi. Go.</source><seg-source><g>[1]Hi.] [2]Go.]</g></seg-source>
 <target«| state=%"»><g>«<mrk mtype="seg" mid="2"/>|[2]GO.]»  [1]Hallo.]</g></target></trans-unit>
<trans-unit id="9"><source>Hi. Go.</source><seg-source>[1]Hi.] [2]Go.]</seg-source>
 <target«| state=%"»>[1]Hallo.]«| [2]GO.]»</target></trans-unit>
<trans-unit id="10"><source>Hi. Go.</source><seg-source>[1]Hi.] [2]Go.]</seg-source>
 <target>Hallo, geh.</target></trans-unit>
</body></file></xliff>
""".replace("%", '"needs-review-translation')
STATES_2 = """\
<xliff version="2.0" srcLang="en" trgLang="de"><file><unit id="u">
<segment state=«"initial"|"translated" subState="zoo:needs-review"»><source>Dog</source><target>«Dog|DOG»</target>
</segment><segment state="initial"><source>Dog</source><target>Hund</target></segment>
<segment state="reviewed"><source>Name</source><target>Name</target></segment>
</unit></file></xliff>
"""


def segmented(template):
    """A template with XLIFF's markers in place of [1]these]."""
    return re.sub(r"\[(\d)](.*?)]", r'<mrk mtype="seg" mid="\1">\2</mrk>', template)


@pytest.mark.parametrize("template", [STATES, STATES_2], ids=["1.2", "2.0"])
def test_copies_that_await_translation_and_empty_segments_are_filled_and_all_else_stays(template):
    before, after = sides(segmented(template))
    assert translated("a.xlf", before) == after


def test_a_target_with_other_segments_than_its_source_stays_with_a_warning():
    text = segmented(unit("a b</source><seg-source>[1]a] [2]b]</seg-source><target>[3]c]</target><source>"))
    assert translated("a.xlf", text, warnings=(warnings := [])) == text
    assert "other segments" in warnings[0][1]


def test_a_messages_key_is_its_units_id():
    assert keys("a.xlf", sides(OLD)[0]) == ["1", "3", "5", "5"]
    assert keys("a.xlf", sides(STATES_2)[0]) == ["u"]


def test_an_icu_plural_with_tags_gets_the_targets_categories():
    source = '{N, plural, =1 {a dog} other {<x id="I"/> dogs}}'
    target = '{N, plural, =1 {a dog} few {<x id="I"/> dogs} other {<x id="I"/> dogs}}'
    assert f">{target}</target>" in translated("a.xlf", unit(source), lambda passage: passage, "ro", [])


def test_a_source_past_the_limit_is_refused_before_the_file_is_parsed():
    with pytest.raises(ZooError, match=r"Line 2 .* 100,000 characters"):
        texts("a.xlf", "<xliff>\n<source>" + "a<x/>" * 50_001)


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
