import pytest

from zoo.text.inline import STOP, WORD, Passage
from zoo.text.markup import MarkupError, read, write


@pytest.mark.parametrize(
    ("dialect", "fragment", "text"),
    [
        ("xml", "Łódź <g id='1'>개 <g id=\"2\" >b</g></g> &amp; &lt;c&gt;", "Łódź 개 b & <c>"),
        ("xml", 'Hi <x id="1"></x>, <x/><bx id="2"/>you<ex id="2"/><!-- c -->', f"Hi {WORD}, {WORD}you"),
        ("xml", "<w:a>one&#10;two&nbsp;three &product;</w:a><ph>&lt;b></ph>", f"one two three {WORD}{WORD}"),
        ("xml", "<g><bx/>a<ex/></g><bx/><g>b</g>", "ab"),
        ("xml", "", ""),
        ("html", "<A HREF=x?a=1&b=2>one</A><br>two <img alt='>'> <code>a<b>b</b></code>", f"one two {WORD} {WORD}"),
        ("html", '<i class="icon"></i>Ask <span translate="no">Acme</span>&#10;now', f"Ask {WORD} now"),
        ("html", "<ul><li>one<li>two</ul>", f"{STOP}{STOP}one{STOP}two{STOP}"),
        ("html", "<p>one</p><script>a<b</script>", f"{STOP}one{STOP}{STOP}"),
    ],
)
def test_a_fragment_gives_its_bare_text_and_comes_back_as_typed(dialect, fragment, text):
    passage = read(fragment, dialect)
    assert passage.text == text
    assert write(passage) == fragment


def test_entities_and_cdata_are_read_as_text():
    assert read("&#233;<![CDATA[<b>&#10;]]>&quot;", "xml") == Passage('é<b>&#10;"')
    assert read("caf&eacute; & 1 < 2", "html") == Passage("café & 1 < 2")


def test_text_that_looks_like_markup_is_written_as_text():
    assert write(Passage("<b> &amp; \x01")) == "&lt;b&gt; &amp;amp; "


def test_ignored_tags_are_spans():
    assert read("Use <keep>the <b>force</b></keep>.", "xml", ["keep"]).text == f"Use {WORD}."
    assert read("Use <Keep>the force</Keep>.", "html", ["KEEP"]).text == f"Use {WORD}."


@pytest.mark.parametrize("dialect", ["xml", "html"])
@pytest.mark.parametrize(
    ("fragment", "reason"),
    [
        ("a <b>b", "<b> is not closed"),
        ("a</b>", "no start tag"),
        ("<b><i>a</b></i>", "<i> is not closed"),
        ("a <b c", "token|has no >"),
        ("<b>" * 300 + "</b>" * 300, "200 deep"),
    ],
)
def test_broken_markup_says_why(dialect, fragment, reason):
    with pytest.raises(MarkupError, match=reason):
        read(fragment, dialect)
