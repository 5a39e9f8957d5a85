import unicodedata

import pytest

from fakes import scripted


def stretches(result):
    return [
        (result.source[slice(*s.source_range)], result.translation[slice(*s.target_range)]) for s in result.segments
    ]


def cut(text, ranges):
    return [text[start:end] for start, end in ranges]


def underlined(result):
    return [
        (n.kind, n.segment, cut(result.source, n.source_ranges), cut(result.translation, n.target_ranges))
        for n in result.warnings
    ]


def detailed(line, script=str.upper, pairs=(), **options):
    return next(scripted(script, *pairs)[0].stream([line], **options))


@pytest.mark.parametrize(
    "sentences",
    [
        ["A dog runs.", "A dog runs.", "It is wet."],
        ["A   dog\u00a0runs.", "A dog runs."],
        [unicodedata.normalize("NFD", "The café is shut."), unicodedata.normalize("NFD", "Über is a word.")],
        ["I 😀 like it.", "See https://example.org/a now."],
        ["A <b>big</b> dog runs.", "It is <i>very</i> wet."],
    ],
)
def test_each_sentence_is_found_in_the_line_as_typed_and_in_its_translation(sentences):
    result = detailed("  " + "  ".join(sentences) + " ")
    sources, targets = zip(*stretches(result), strict=True)
    assert list(sources) == sentences
    assert " ".join(targets).split() == result.translation.split()
    assert [target[:1] for target in targets] == [source[:1].upper().replace("U", "Ü") for source in sources]


def test_ranges_count_the_tags_and_entities_of_markup():
    result = detailed("<p>Tom &amp; I eat caf&#233; food.</p><p>Type <code>ls</code> now.</p>", markup="html")
    assert stretches(result) == [
        ("Tom &amp; I eat caf&#233; food.", "TOM &amp; I EAT CAFÉ FOOD."),
        ("Type <code>ls</code> now.", "TYPE <code>ls</code> NOW."),
    ]


def test_ranges_count_the_marks_of_access_keys():
    assert stretches(detailed("Save the &file\tOpen the &door")) == [
        ("Save the &file", "SAVE THE &FILE"),
        ("Open the &door", "OPEN THE &DOOR"),
    ]


def test_links_point_at_the_words_of_the_line():
    result = detailed(unicodedata.normalize("NFD", " The  café opens.   A <b>dog</b> runs."), align=True)
    words = [(result.source[a:b], result.translation[c:d]) for s in result.segments for a, b, c, d in s.links]
    assert [unicodedata.normalize("NFC", given).upper() for given, _ in words] == [written for _, written in words]
    assert {"CAFÉ", "OPENS", "DOG", "RUNS"} <= {written for _, written in words}


def test_a_warning_marks_its_own_sentence_though_another_has_the_same_number():
    result = detailed(
        "We own 42 cats. They sold 42 dogs.",
        lambda text: "Sie verkauften 57 Hunde." if "dogs" in text else "Wir haben 42 Katzen.",
    )
    (notice,) = result.warnings
    assert underlined(result) == [("number", 1, ["42"], ["57"])]
    assert notice.source_ranges[0][0] == result.source.rindex("42")
    assert result.as_json()["warnings"][0]["segment"] == 1


def test_each_sentence_with_the_same_fault_gets_its_warning():
    line = "The weather stays lovely today. A dog runs. Several children wander slowly home."
    result = detailed(line, lambda text: "Ein Hund rennt." if "dog" in text else text)
    assert underlined(result) == [
        ("untranslated", 0, [], ["The weather stays lovely today."]),
        ("untranslated", 2, [], ["Several children wander slowly home."]),
    ]


def test_ranges_and_warnings_count_the_sentences_that_a_memory_had(tmp_path):
    (memory := tmp_path / "memory.tsv").write_text("en\tde\nGood day!\tEinen schönen guten Tag!\n", encoding="utf-8")
    result = detailed(
        "Good day! I am 42. Good day! It ends.", {"I am 42.": "Ich bin 57.", "It ends.": "Es endet."}.get, memory=memory
    )
    assert stretches(result) == [
        ("Good day!", "Einen schönen guten Tag!"),
        ("I am 42.", "Ich bin 57."),
        ("Good day!", "Einen schönen guten Tag!"),
        ("It ends.", "Es endet."),
    ]
    assert underlined(result) == [("number", 1, ["42"], ["57"])]


def test_through_a_pivot_links_join_the_users_words_to_the_last_translations():
    script = {"Un chien.": "A dog.", "Il pleuvait.": "It rains.", "A dog.": "Ein Hund.", "It rains.": "Es regnet."}
    options = {"from_": "fr", "to": "de", "via": "en", "align": True}
    result = detailed("  Un chien.  Il pleuvait.", script.get, ("fr-en", "en-de"), **options)
    words = {(result.source[a:b], result.translation[c:d]) for s in result.segments for a, b, c, d in s.links}
    assert words - {(".", ".")} == {("Un", "Ein"), ("chien", "Hund"), ("Il", "Es"), ("pleuvait", "regnet")}


def test_through_a_pivot_ranges_and_warnings_are_those_of_the_users_sentences():
    first = {"Il pleut et il vente.": "It rains. It blows.", "Il a 42 ans.": "He is 57."}
    second = {"It rains.": "Es regnet.", "It blows.": "Es weht.", "He is 57.": "Er ist 57."}
    options = {"from_": "fr", "to": "de", "via": "en"}
    result = detailed(" ".join(first), (first | second).get, ("fr-en", "en-de"), **options)
    assert stretches(result) == [
        ("Il pleut et il vente.", "Es regnet."),
        ("Il pleut et il vente.", "Es weht."),
        ("Il a 42 ans.", "Er ist 57."),
    ]
    assert underlined(result) == [("number", 2, ["42"], ["57"])]
