"""What a line holds beside its words: amounts, capitals, cells, accelerators and tags."""

import json
import random
import re
import string

import pytest

from fakes import scripted

GERMAN = {"open": "öffne", "door": "Tür", "save": "sichere", "street": "Straße", "exit": "Ende", "dog": "Hund"}
GERMAN |= {"the": "die", "all": "alle", "next": "nächste", "or": "oder", "file": "Datei", "red": "rot"}


def german(text):
    """Word by word. Like a real model, it knows no word in capitals and none with a mark in it."""

    def word(match):
        known = GERMAN.get(match[0][0].lower() + match[0][1:], match[0])
        return known[0].upper() + known[1:] if match[0][0].isupper() else known

    return re.sub(r"[\w&]+", word, text)


CASES = {
    "OPEN THE DOOR IN THE STREET, {name}.": "ÖFFNE DIE TÜR IN DIE STRASSE, {name}.",
    "The dog. OPEN THE 5 kg DOOR!": "Die Hund. ÖFFNE DIE 5 kg TÜR!",
    "Open the NASA door": "Öffne die NASA Tür",
    "&Open the door": "&Öffne die Tür",
    "Save _all": "Sichere _alle",
    "E&xit": "&Ende",
    "E_xit": "_Ende",
    "Save ne&xt": "&Sichere nächste",
    "Open the f&ile...": "Öffne d&ie Datei...",
    "Open(&O)": "&Öffne",
    "&Save && exit": "&Sichere && Ende",
    "&OPEN THE DOOR": "&ÖFFNE DIE TÜR",
    "&Save|&Exit\tthe door": "&Sichere|&Ende\tdie Tür",
    "&Save {s} at https://example.org/?a=1&b=2": "&Sichere {s} at https://example.org/?a=1&b=2",
    "Open the R&D file_name, AT&T or q&a": "Öffne die R&D file_name, AT&T oder q&a",
    "Open the _door file.": "Öffne die _door Datei.",
    "The <b>dog</b> &amp; <code>the dog</code> < <br>": "Die <b>Hund</b> &amp; <code>the dog</code> < <br>",
    "<b>&Open</b> the <i>door</i>": "<b>&Öffne</b> die <i>Tür</i>",
    "\tdog \t\tred door\t": "\tHund \t\trot Tür\t",
    "the dog | the dogs of $t(the.door) or $DOOR$": "die Hund | die dogs of $t(the.door) oder $DOOR$",
    "The <b>dog</b>.<br>The door.": "Die <b>Hund</b>.<br>Die Tür.",
    "    The  dog. ": "    Die Hund.",
}


@pytest.mark.parametrize(("line", "expected"), CASES.items())
def test_a_line_keeps_its_form_also_through_a_pivot(line, expected):
    assert scripted(german)[0].translate([line]) == [expected]
    translator, _ = scripted(german, "en-fr", "fr-de", "en-de")
    assert translator.translate([line], from_="en", to="de", via="fr") == [expected]


def test_a_document_s_passages_keep_their_form_too(tmp_path):
    lines = [line for line in CASES if "  " not in line and "<code>" not in line]
    (tmp_path / "en.json").write_text(json.dumps(lines))
    (tmp_path / "en.txt").write_text("\n".join(lines))
    for ending, read in (("json", json.loads), ("txt", str.splitlines)):
        scripted(german)[0].translate_file(tmp_path / f"en.{ending}", tmp_path / f"de.{ending}")
        assert read((tmp_path / f"de.{ending}").read_text(encoding="utf-8")) == [CASES[line] for line in lines]


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("No dog|One dog|Many dogs", ["No dog", "One dog", "Many dogs"]),
        ("no dog | one dog", ["no dog", "one dog"]),
        ("{0} No dog.|[1,*] Some dogs.", ["No dog.", "Some dogs."]),
        ("| Name | the age |", ["Name", "the age"]),
        ("Name\tAge\t7\tCity", ["Name", "Age", "City"]),
        ("Use a | b to pipe it.", None),
        ("Type ls | grep to search", None),
        ("Answer yes|no now.", None),
        ("Compute P(A|B) first", None),
        ("NASA", None),
        ("=AVERAGE(A1:A9)", None),
        ("MAX 10|30|20 gives 30", None),
        ('Type "&H" first.', None),
        ("I LIVE IN LONDON, NOT AT NASA.", ["I live in London, not at NASA."]),
        ("The <b>dog</b> sleeps.", ["The dog sleeps."]),
    ],
)
def test_the_model_reads_each_cell_alone_and_prose_as_it_is(line, sentences):
    translator, read = scripted(str)
    assert translator.translate([line], retry=False) == [line]
    assert read == (sentences or [line])


def test_an_accelerator_follows_a_label_whose_letters_no_keyboard_has():
    assert scripted(lambda _: "열기...", "en-ko")[0].translate(["&Open..."]) == ["열기(&O)..."]


def test_a_sentence_with_an_acronym_in_a_script_without_case_is_not_in_capitals():
    assert scripted(lambda _: "Use the API", "ko-en")[0].translate(["OPEN API를 쓰세요"], protect=False) == [
        "Use the API"
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("€12 or £10 the dog", "€12 oder £10 die Hund"),
        ("12 € or 10 £, the dog", "12 € oder 10 £, die Hund"),
        ("USD 5 or GBP 5 the dog", "USD 5 oder GBP 5 die Hund"),
        ("the <b>£10</b> or the <i>€12</i>", "die <b>£10</b> oder die <i>€12</i>"),
        ("the € or the £", "die € oder die £"),
        ("€{a} or £{b} the dog", "€{a} oder £{b} die Hund"),
    ],
)
def test_each_amount_keeps_its_currency(line, expected):
    (result,) = scripted(lambda text: german(text).replace("£", "€").replace("GBP", "USD"))[0].stream([line])
    assert (result.translation, result.warnings) == (expected, [])


def test_an_amount_may_be_written_as_the_target_language_writes_it():
    translator, read = scripted(lambda _: "Nur 1.200,50 € oder 5 Mio. Dollar.")
    assert translator.translate(["Only €1,200.50 or $5 million."]) == ["Nur 1.200,50 € oder 5 Mio. Dollar."]
    assert len(read) == 1


def test_a_sentence_that_repeats_is_translated_each_time_and_searched_only_a_few():
    translator, read = scripted(german)
    assert translator.translate(["The red dog. " * 500]) == [" ".join(["Die rot Hund."] * 500)]
    assert len(read) < 10


@pytest.mark.parametrize("unit", ["a", "1a", "가", "中", "ha ", "a. ", "a\t", "A|", "&a ", "<b>a</b>", None])
def test_one_long_run_of_anything_is_copied_with_a_warning(unit):
    run = (unit * 2000).strip() if unit else "".join(random.Random(0).choices(string.ascii_letters, k=200))
    translator, read = scripted(german)
    (result,) = translator.stream([f"The dog {run} the door"])
    assert result.translation == f"Die Hund {run} die Tür"
    assert sum(map(len, read)) < 50
    assert "untranslated" in [warning.kind for warning in result.warnings]
