import pytest

from documents import saying, texts, translated, writing
from zoo import ZooError
from zoo.documents import STOP, WORD
from zoo.testing import FormatConformance

PAGE = """\
<!DOCTYPE html>
<HTML lang=en class='a'>
<head><meta charset="utf-8"><title>«A page»</title>
<meta name="description" content="«About it»">
<style>p > b { color: red }</style><script>if (a < b) say("hello")</script>
<body>
<nav><a href="/">«Home»</a> | <a href="/b" title='«Go on»'>«Next»</a></nav>
<p>«Click» <b>«Save»</b> &amp; «type» <code>ls</code><!-- a note -->.
<p translate="no">Acme <span translate=yes>«tools»</span>
<p>«Ask» <span class="notranslate">Ada</span> <img src=a.png alt="«a dog»">
<ul><li>«One»<li>«Two»</ul>
<pre>kept <b>too</b></pre>
<input type=submit value="«Send»"><input value="kept" placeholder="«Name»">
</HTML>
"""
SOURCE = PAGE.replace("«", "").replace("»", "")


class TestHtml(FormatConformance):
    name = "html"
    samples = (SOURCE.encode(),)
    damaged = (b"<p>a <!-- b", b"<script>a", b"<div>" * 300)


def test_only_what_a_reader_sees_changes_and_the_language_is_set():
    parts = PAGE.replace("»", "«").split("«")
    wanted = "".join(part.upper() if index % 2 else part for index, part in enumerate(parts))
    assert translated("a.html", SOURCE) == wanted.replace("lang=en", 'lang="de"')


def test_a_sentence_is_one_passage_and_each_link_of_a_menu_is_another():
    assert {"Home", "Next", f"Click Save & type {WORD}.", "One", "Two"} <= set(texts("a.html", SOURCE))
    assert texts("a.html", "<p>Ada Lane<br>London</p>") == [f"Ada Lane{STOP}London"]


def test_tags_follow_their_words():
    answer = saying("<m1>voiture</m1> <m0>rouge</m0> &lt;3")
    assert (
        translated("a.html", "<p> <i>red</i> <b>car</b>\n</p>", answer) == "<p> <b>voiture</b> <i>rouge</i> &lt;3\n</p>"
    )


def test_a_translation_cannot_leave_its_attribute():
    assert (
        translated("a.html", "<img alt=a title='b'>", writing("\"'>"))
        == """<img alt="&quot;'&gt;" title='"&#39;&gt;'>"""
    )


def test_a_page_gets_its_language_and_direction_wherever_it_named_the_old_ones():
    page = '<html><body lang="en-US" dir="ltr"><p lang="en-US">a</p><p lang="fr">1</p>'
    wanted = '<html lang="ar" dir="rtl"><body lang="ar" dir="rtl"><p lang="ar">A</p><p lang="fr">1</p>'
    assert translated("a.html", page, language="arb_Arab") == wanted


def test_a_page_in_an_old_encoding_is_read_in_it_and_written_in_utf_8():
    page = '<meta charset="euc-kr"><p>개 dog</p>'.encode("euc-kr")
    assert translated("a.html", page) == '<meta charset="UTF-8"><p>개 DOG</p>'.encode()
    assert translated("a.html", page, lambda passage: passage) == page


@pytest.mark.parametrize(
    ("label", "written", "text"),
    [
        ("iso-8859-1", "cp1252", "“5 €” each"),
        ("us-ascii", "cp1252", "café"),
        ("x-user-defined", "cp1252", "café"),
        ("euc-kr", "cp949", "똠방각하"),
        ("gb2312", "gb18030", "镕 𠀀"),
        ("x-sjis", "cp932", "① 髙"),
        ("unicode", "utf-8", "café"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(label, written, text):
    assert texts("a.html", f'<meta charset="{label}"><p>{text}</p>'.encode(written)) == [text]


def test_a_page_that_is_cut_in_a_tag_is_refused_with_its_line():
    with pytest.raises(ZooError, match=r"Line 2 of a\.html .* has no >"):
        texts("a.html", '<p>a\n<a href="b')


def test_tags_that_an_old_page_leaves_open_do_not_pile_up():
    assert texts("a.html", "<table>" + "<tr><td><p><font>a" * 300) == ["a"] * 300


@pytest.mark.parametrize("icon", ['<i class="big material-symbols-outlined">home</i>', "<mat-icon>home</mat-icon>"])
@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_an_icons_ligature_stays_and_is_a_word_only_within_a_sentence(name, icon):
    assert texts(name, f"{icon} Go on.") == ["Go on."]
    assert translated(name, f"{icon} Go on.") == f"{icon} GO ON."
    assert texts(name, f"Press {icon} to go on.") == [f"Press {WORD} to go on."]


def test_a_templates_front_matter_and_code_are_not_the_pages_text():
    page = "---\nlayout: post\ntitle: {}\n---\n{}\n{{% highlight c %}}\nif (a <b) go();\n{{% endhighlight %}}\n<p>{}"
    assert translated("a.html", page.format("a dog", "run", "it")) == page.format("A DOG", "RUN", "IT")


def test_a_passage_that_is_far_too_long_is_refused_before_the_page_is_scanned():
    with pytest.raises(ZooError, match=r"Line 2 of a\.html starts a passage of more"):
        texts("a.html", "<hr>\n<p>" + "<b>word</b> " * 50_000 + "<!-- cut")
