"""What every translation keeps, however the model and the search behave."""

import random
import re
from collections import Counter

import pytest
from lxml import etree

from fakes import scripted
from zoo.errors import ZooError
from zoo.text import markup
from zoo.text.inline import SPACE, STOP, Builder
from zoo.translation import pipeline
from zoo.translation.options import TranslateOptions

SCRIPTS = {
    "copying": str,
    "reversing": lambda text: " ".join(reversed(text.split())),
    "dropping": lambda text: " ".join(text.split()[::2]),
    "doubling": lambda text: f"{text} {text}",
    "gluing": lambda text: text.replace(" ", ""),
    "inventing": lambda text: "Ein Hund, der <b> & schläft.",
    "stammering": lambda text: ".",
}
SPANS = [
    "%s",
    "%d",
    "%(n)s",
    "{name}",
    "{}",
    "{{x}}",
    "${x}",
    "`a  b`",
    "🐶",
    "https://example.org/a?b=1",
    "a@example.org",
]
WORDS = [
    "red",
    "dog",
    "cat",
    "sings.",
    "Old",
    "bird,",
    "17",
    "ZX1",
    "Łódź",
    "e\u0301",
    "개가",
    "犬",
    "(old)",
    "-",
    "\t",
]


def plain_line(draws):
    return " ".join(draws.choices(WORDS + SPANS, k=draws.randint(1, 9)))


def fragment(draws, depth=0):
    parts = []
    for _ in range(draws.randint(1, 4)):
        kind, number = draws.random(), draws.randrange(10**6)
        if kind < 0.3 and depth < 3:
            name = draws.choice(["b", "a", "p"])
            parts.append(f'<{name} id="{number}">{fragment(draws, depth + 1)}</{name}>')
        elif kind < 0.5:
            parts.append(f'<{draws.choice(["br", "img", "wbr"])} id="{number}"/>')
        else:
            parts.append(draws.choice([*WORDS, "&amp;", "&lt;", "{name}", "{n, plural, one {# dog} other {# dogs}}"]))
        parts.append(draws.choice(["", " ", " ", "  "]))
    return "".join(parts)


def in_clear(sentence, typed):
    """The words of a sentence that the model read, with * for each that was not typed: a mask."""
    return " ".join(word if word in typed else "*" for word in re.findall(r"[^\s,]+", sentence))


def family(text):
    """Each element's id, with its parent's."""
    root = etree.fromstring(f"<root>{text}</root>")
    return Counter((each.get("id"), each.getparent().get("id")) for each in root.iterdescendants())


@pytest.mark.parametrize("script", SCRIPTS)
def test_spans_come_out_as_often_as_they_went_in_and_unnumbered_ones_in_order(script):
    draws = random.Random(0)
    lines = [plain_line(draws) for _ in range(40)]
    for line, result in zip(lines, scripted(SCRIPTS[script])[0].stream(lines, align=True), strict=True):
        translation = result.translation
        assert [translation.count(s) for s in [*SPANS, "Łódź"]] == [line.count(s) for s in [*SPANS, "Łódź"]]
        assert re.findall("%[sd]|{}", translation) == re.findall("%[sd]|{}", line)
        for segment in result.segments:
            for start, end, low, high in segment.alignment:
                assert segment.source[start:end].strip()
                assert segment.hypotheses[0].text[low:high].strip()


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("dialect", markup.DIALECTS)
def test_every_tag_comes_out_once_inside_its_own_parent(script, dialect):
    draws = random.Random(1)
    lines = [line for _ in range(25) if "<p" not in (line := fragment(draws)) or line.count("<p") == 1]
    for line, translation in zip(lines, scripted(SCRIPTS[script])[0].translate(lines, markup=dialect), strict=True):
        marks = {each for each in family(line) if f'id="{each[0]}"/>' not in line}
        assert marks <= set(family(translation))
        assert sorted(re.findall("<[^>]*>", translation)) == sorted(re.findall("<[^>]*>", line))
        assert translation.count("plural, one {") == line.count("plural, one {")


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_occurrence_of_a_term_gets_its_target(script):
    draws, glossary = random.Random(2), {"dog": "Köter", "old cat": "Greis", "개": "Wauwau"}
    lines = [plain_line(draws) for _ in range(40)]
    for line, translation in zip(lines, scripted(SCRIPTS[script])[0].translate(lines, glossary=glossary), strict=True):
        for source, target in glossary.items():
            assert translation.count(target) >= " ".join(line.lower().split()).count(source)


def test_a_model_that_copies_gives_each_line_back():
    lines = [
        "Hello, {name}! You have %d new birds (%s).",
        "{n, plural, =0 {No dog.} one {# dog} other {# dogs. <b>Red</b> ones.}} at home",
        "🎉 A <a>red <i>dog</i></a>,<br/>CO<sub>2</sub> &amp; {size}px.\\nOld <b>cats. Blue</b> birds<img/> 🎉",
        "<p>Red dog</p><p> 42 </p><ul><li>old<wbr/> <code>x &lt; 1</code> bird</li></ul>",
    ]
    assert scripted(str)[0].translate(lines, markup="html") == lines


def test_a_tag_goes_with_its_words():
    translator, read = scripted(SCRIPTS["reversing"])
    lines = ["<b>red dog</b> sings <i>{x}</i> <u>cat</u>"]
    assert translator.translate(lines, markup="xml") == ["<u>cat</u> <i>{x}</i> sings <b>dog red</b>"]
    assert [in_clear(sentence, lines[0]) for sentence in read] == ["red dog sings * cat"]


def test_the_tags_inside_a_copied_word_keep_their_places():
    word = "<i>H</i><sub>2</sub>O<sub>2</sub>"
    assert scripted(SCRIPTS["reversing"])[0].translate([f"add {word} now"], markup="xml") == [f"now {word} add"]


def test_a_line_is_tried_again_only_for_what_is_missing():
    translator, read = scripted(
        lambda text: text.replace("cat", "Katze").replace(first_mask, "").replace("dog", "Hund")
    )
    copier, seen = scripted(str)
    copier.translate(["red {x}"])
    first_mask = seen[0].split()[1]
    lines = ["red cat", "red dog", "red {x}", "Dog!"]
    results = list(translator.stream(lines, glossary={"cat": "Katze", "dog": "Köter"}))
    assert [result.translation for result in results] == ["red Katze", "red Köter", "red {x}", "Köter!"]
    assert [in_clear(line, "red cat dog Köter") for line in read] == [
        "red cat",
        "red dog",
        "red *",
        "red Köter",
        "red *",
    ]
    assert not any(warning.kind == "forced" for result in results for warning in result.warnings)


def test_protection_can_be_turned_off_or_widened():
    translator, read = scripted(str)
    for protect in (False, True, [r"ACME-\d"]):
        assert translator.translate(["ACME-7 and {x}, 50% of them"], protect=protect, retry=False) == [
            "ACME-7 and {x}, 50% of them"
        ]
    seen = [in_clear(line, "ACME-7 and {x}, 50% of them") for line in read]
    assert seen == ["ACME-7 and {x} 50% of them", "ACME-7 and * 50% of them", "* and * 50% of them"]


def test_only_words_that_are_foreign_to_the_vocabulary_are_kept_from_the_model():
    translator, read = scripted(str)
    assert translator.translate([line := "Übung’s Łódź, 철수 and me"]) == [line]
    assert [in_clear(sentence, line) for sentence in read] == ["Übung’s * * and me"]


def test_broken_markup_is_translated_as_text_with_a_warning():
    (result,) = scripted(lambda text: text.replace("dog", "Hund"))[0].stream(["a <b>dog & cat"], markup="xml")
    assert (result.translation, result.warnings[0].kind) == ("a <b>Hund & cat", "markup")


def test_alignments_count_in_the_segment_s_own_characters():
    (result,) = scripted(SCRIPTS["reversing"])[0].stream(
        [" Go.  red   cafe\u0301 {name} dog"], align=True, protect="Go"
    )
    segment = result.segments[1]
    assert (segment.source, segment.hypotheses[0].text) == ("red café {name} dog", "dog {name} café red")
    assert segment.alignment == [(0, 3, 16, 19), (4, 8, 11, 15), (9, 15, 4, 10), (16, 19, 0, 3)]


def test_a_long_sentence_is_never_cut_inside_a_span_or_a_term():
    line = "old dog {a, number} " * 60
    (translation,) = scripted(str)[0].translate([line], glossary={"old dog": "alter Köter"})
    assert translation == ("alter Köter {a, number} " * 60).strip()


def test_a_passage_comes_back_with_its_own_spans_and_marks():
    builder = Builder()
    builder.text("red\n")
    builder.open("*")
    builder.text("dog")
    builder.close("*")
    builder.span("<br>", SPACE)
    builder.span("`x`")
    builder.span("|", STOP)
    builder.text("old cat")
    translator, read = scripted(lambda text: text.replace("old cat", "alte Katze"))
    (outcome,) = pipeline.translate([pipeline.Line(7, builder.passage(), translator.router.route(TranslateOptions()))])
    assert outcome.passage.write() == "red *dog*<br>`x`|alte Katze"
    assert [in_clear(sentence, "red dog old cat") for sentence in read] == ["red dog *", "old cat"]


def test_a_full_stop_stays_beside_the_span_that_it_follows():
    translator, _ = scripted(lambda text: text.replace(" cat.", " .").replace(",", " ,"))
    found = translator.translate(["red {name}, dog https://example.org/a cat.", "red {name} ."])
    assert found == ["red {name}, dog https://example.org/a.", "red {name} ."]


def test_a_term_that_is_no_text_is_refused():
    with pytest.raises(ZooError, match=r"A term of the glossary holds U\+D800"):
        scripted(str)[0].translate(["dog"], glossary={"dog": "\ud800"})
