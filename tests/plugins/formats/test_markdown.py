import random
import re

import pytest
from markdown_it import MarkdownIt

from documents import saying, texts, translated, writing
from zoo import ZooError
from zoo.documents import STOP, WORD, Job
from zoo.documents.document import load_format
from zoo.testing import FormatConformance

GUIDE = """\
---
title: a guide
---

# First *steps* {#start} #

A paragraph that is **wrapped over
two lines**, with `code` and a [link](https://example.org/a_b "kept").

> 1. Quoted and
>    listed

- [x] Done[^note] with ![a *small* dog](dog.png) and <https://example.org>

> [!NOTE]
> Press <kbd>Esc</kbd> to <b>leave</b>, if $x_1 < y_1$.

| Name | Use `a\\|b` |
| :--- | ---: |
| name | [docs] |

Underlined
----------

```sh
echo kept
```

    indented code

<p align="center">
  <img src="a.png" alt="a logo"> Centred <i>words</i>
</p>

[^note]: A footnote here.

[docs]: https://example.org/docs
"""
SHOUTED = """\
---
title: A GUIDE
---

# FIRST *STEPS* {#start} #

A PARAGRAPH THAT IS **WRAPPED OVER TWO LINES**, WITH `code` AND A
[LINK](https://example.org/a_b "kept").

> 1. QUOTED AND LISTED

- [x] DONE[^note] WITH ![A *SMALL* DOG](dog.png) AND <https://example.org>

> [!NOTE]
> PRESS <kbd>Esc</kbd> TO <b>LEAVE</b>, IF $x_1 < y_1$.

| NAME | USE `a\\|b` |
| :--- | ---: |
| NAME | [DOCS][docs] |

UNDERLINED
----------

```sh
echo kept
```

    indented code

<p align="center">
  <img src="a.png" alt="A LOGO"> CENTRED <i>WORDS</i>
</p>

[^note]: A FOOTNOTE HERE.

[docs]: https://example.org/docs
"""
render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


class TestMarkdown(FormatConformance):
    name = "markdown"
    samples = (GUIDE.encode(),)
    damaged = (b"> " * 150 + b"deep", b"text\n\xff")


def test_only_the_words_of_a_guide_change():
    assert translated("a.md", GUIDE) == SHOUTED


def test_a_wrapped_paragraph_is_one_passage():
    assert f"A paragraph that is wrapped over two lines, with {WORD} and a link." in texts("a.md", GUIDE)


def test_a_hard_break_stays_and_ends_a_sentence_unless_that_goes_on():
    source = "> Ada Lane  \n> London,\\\n> England\n"
    assert texts("a.md", source) == [f"Ada Lane{STOP}London, England"]
    assert translated("a.md", source) == source.upper()


def test_a_long_translation_is_wrapped_inside_its_list_and_starts_no_new_block():
    words = "ein Wort - 1. # > + " * 12 + "Ende"
    written = translated("a.md", "> - one\n>   two\n", writing(words))
    assert len(written.splitlines()) > 3
    assert " ".join(render(written).split()) == " ".join(render(f"> - {words}").split())


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        ("a _b_ c", "Haus<m0>tür</m0>", "Haus*tür*"),
        ("a **b** c", "x<m0> y </m0>z", "x **y** z"),
        ("a **b** c", '<m0>"저장"</m0>을 누른다', '<strong>"저장"</strong>을 누른다'),
        ("[a](u) *b* c", "<m1>x</m1> y!<m0>z</m0>", "*x* y\\![z](u)"),
        ("a b", "1. Januar", "1\\. Januar"),
        ("a b", "# *x* &lt;b> &amp;amp;", "\\# \\*x\\* \\<b> \\&amp;"),
        ("a b", "2 * 3, snake_case &amp; [x]", "2 * 3, snake_case & [x]"),
        ("a b", "*x* https://example.org/_a_/b?c&amp;d", "\\*x\\* https://example.org/_a_/b?c&d"),
        ("costs \\$5 or \\$6", "kostet $5 oder $6", "kostet \\$5 oder \\$6"),
        ("# a", "Nummer #", "# Nummer \\#"),
        ("| a |\n| - |", "x | y", "| x \\| y |\n| - |"),
    ],
)
def test_a_translation_is_written_as_plainly_as_keeps_its_meaning(source, answer, written):
    assert translated("a.md", source, saying(answer)) == written


def test_marks_anywhere_among_any_signs_still_render_once_each():
    source, chance = "*a **b** c* [d _e_](u) ~~f~~ `g`", random.Random(0)

    def scrambled(passage):
        text = "x" + "".join(chance.choices("ab 가*_[]()!<>&\\`~#.", k=14)) + WORD
        return passage.moved(text, [15], [sorted(chance.sample(range(17), 2)) for _ in passage.marks])

    for _ in range(100):
        assert sorted(re.findall(r"<(\w+)", render(translated("a.md", source, scrambled)))) == sorted(
            re.findall(r"<(\w+)", render(source))
        )


def test_nesting_past_the_limit_is_refused_with_its_line():
    with pytest.raises(ZooError, match=r"Line 3 of a\.md .* nest 100 deep"):
        texts("a.md", "a\n\n" + "> " * 150 + "b")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a\n\n" + "*word* " * 20_000, "Line 3 of a.md starts a passage of more"),
        ("a\n\n" + "some more words on a line of their own\n" * 3000, "Line 3 of a.md starts a passage of more"),
        ("\n" * 1_000_001, "more than 1,000,000 lines"),
    ],
    ids=["one line", "many lines", "empty lines"],
)
def test_a_file_past_a_limit_is_refused_before_any_passage_is_read(source, cause):
    with pytest.raises(ZooError, match=cause):
        load_format("markdown").rewrite(source.encode(), Job(name="a.md", translate=lambda *_: pytest.fail("read")))


def test_a_picture_that_is_kept_in_its_link_is_no_long_passage():
    assert texts("a.md", f"![a dog](data:image/png;base64,{'A' * 101_000})") == ["a dog"]


def test_a_flood_of_brackets_is_text_and_the_links_round_it_are_links():
    source = f"See [one](a) {'[![' * 40}and [two [2]](b)\n"
    assert texts("a.md", source) == [f"See one {'[![' * 40}and two [2]"]
