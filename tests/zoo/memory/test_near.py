"""Finding near matches, and what is done when they have cost a sentence a number."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

from fakes import FakeEngine, scripted
from zoo import Memory
from zoo.engine.contract import Output
from zoo.memory.index import Memories
from zoo.results import Candidate, Match


def test_the_closest_entry_is_the_one_that_exhaustive_search_finds():
    draws, words = random.Random(0), [a + b for a in "bcdfghklmn" for b in ("a", "e", "i", "o", "u", "au", "ei")]
    sources = [draws.choices(words, k=draws.randint(5, 12)) for _ in range(600)]
    memory = Memory()
    for part in (sources[:500], sources[500:]):
        memory.add((" ".join(source), "x") for source in part)
    for source in sources[::20]:
        wanted = [draws.choice(words), *source[1:-1], "new"]
        best = max(Levenshtein.normalized_similarity(wanted, other) for other in sources)
        assert Memories((memory,)).near(" ".join(wanted))[0].similarity == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize(
    ("source", "other", "line", "similarity"),
    [
        ("문서를 저장합니다.", "창을 닫으세요.", "문서가 저장됩니다.", 1 - 2 / 9),
        ("文書を保存します。", "窓を閉じる。", "画像を保存します。", 1 - 2 / 9),
        ("Save 3 files in {a}.", "Shut it.", "Keep 12 files in %s.", 1 - 1 / 6),
        ("Save the file", "Shut it.", "save the FILE", 0.99),
    ],
)
def test_similarity_counts_words_or_characters_as_the_script_needs(source, other, line, similarity):
    [match] = Memories((Memory({source: "right", other: "wrong"}),)).near(line)
    assert match == Match(source, "right", round(similarity, 3))


def test_a_number_that_a_match_spells_out_gives_way_to_the_models(monkeypatch):
    def translate(self, tasks, options, progress):
        return [Output([Candidate(f"Nimm {'drei' if task.guide else 'vier'} Pillen.", -1.0)]) for task in tasks]

    monkeypatch.setattr(FakeEngine, "translate", translate)
    memory = {"Take 3 pills.": "Nimm drei Pillen."}
    assert scripted(str)[0].translate(["Take 4 pills."], memory=memory) == ["Nimm vier Pillen."]


def test_a_memory_is_calibrated_anew_for_each_of_its_first_entries_and_later_only_as_it_grows():
    memories, versions = Memories((memory := Memory(),)), []
    for number in range(200):
        memory.add([(f"Entry {number}", "x")])
        versions.append(memories.version)
    assert len(set(versions[:10])) == 10 and 5 <= len(set(versions[100:])) <= 10


def test_an_entry_that_was_corrected_no_longer_guides():
    first, second = Memory([("Save the file", "old"), ("Save the file", "newer")]), Memory({"Save the file": "newest"})
    assert [match.target for match in Memories((first,)).near("Save the page")] == ["newer"]
    assert [match.target for match in Memories((first, second)).near("Save the page")] == ["newest"]


@pytest.mark.parametrize(
    ("line", "glossary", "expected"),
    [
        ("Take 4 pills now.", None, "Take 4 pills now."),
        ("Take {n} pills now.", None, "Take {n} pills now."),
        ("Take the pills now.", {"pills": "Tabletten"}, "Take the Tabletten now."),
        ("Take the pills now.", None, "Take the pills now."),
    ],
)
def test_a_match_that_is_copied_costs_no_number_placeholder_or_term(monkeypatch, line, glossary, expected):
    def translate(self, tasks, options, progress):
        return [Output([Candidate(t.guide.matches[0].target if t.guide else t.text, -1.0)]) for t in tasks]

    monkeypatch.setattr(FakeEngine, "translate", translate)
    [result] = scripted(str)[0].stream([line], memory={"Take 3 pills now!": "Nimm drei Pillen."}, glossary=glossary)
    assert result.translation == expected
    assert 0.5 <= result.segments[0].match.similarity < 1


@pytest.mark.parametrize(
    ("line", "alone", "expected"),
    [
        ("Please send it by Monday.", "Bitte senden Sie es bis Montag.", "Bitte schick es bis Montag!"),
        ("Send it by Friday.", "Senden Sie es bis Freitag.", "Schick es bis Freitag!"),
        ("Please send it by next Friday.", "Bitte senden Sie es bis zum Freitag.", "Bitte schick es bis zum Freitag!"),
        ("Kindly send it by Friday.", "Bitte senden Sie es bis Freitag.", "Bitte schick es bis Freitag!"),
        ("please send it by Friday", "Anders.", "Bitte schick es bis Freitag!"),
        ("Kindly send it before Friday.", "Anders.", "Bitte schick es bis Freitag!"),
        ("Please pay it by Friday.", "Bitte zahlen Sie es bis Freitag.", "Bitte zahlen Sie es bis Freitag."),
    ],
)
def test_a_match_that_is_copied_whole_gets_the_words_in_which_the_sentence_differs(monkeypatch, line, alone, expected):
    def translate(self, tasks, options, progress):
        texts = (task.guide.matches[0].target if task.guide else unguided[task.text] for task in tasks)
        return [Output([Candidate(text, -1.0)]) for text in texts]

    unguided = {"Please send it by Friday.": "Bitte senden Sie es bis Freitag.", line: alone}
    monkeypatch.setattr(FakeEngine, "translate", translate)
    memory = {"Please send it by Friday.": "Bitte schick es bis Freitag!"}
    assert scripted(str)[0].translate([line], memory=memory) == [expected]


@pytest.mark.parametrize(
    ("line", "written", "expected"),
    [
        (
            "A black dog runs to the bill.",
            "Ein schwarzer Hund rennt zur Rechnung.",
            "Ein schwarzer Köter flitzt zum Beleg.",
        ),
        ("A dog sleeps by the bill.", "Ein Hund schläft bei der Rechnung.", "Ein Köter schläft bei der Rechnung."),
        ("A dog runs to the dog.", "Ein Hund rennt zum Hund.", "Ein Hund flitzt zum Hund."),
        ("My dog runs to a new house.", "Mein Hund rennt zum neuen Haus.", "Mein Hund rennt zum neuen Haus."),
    ],
)
def test_a_close_sentence_gets_the_words_that_a_correction_swapped(monkeypatch, line, written, expected):
    texts = {"A dog runs to the bill.": "Ein Hund rennt schnell zur Rechnung.", line: written}
    monkeypatch.setattr(
        FakeEngine, "translate", lambda self, tasks, *_: [Output([Candidate(texts[task.text], -1.0)]) for task in tasks]
    )
    memory = {"A dog runs to the bill.": "Ein Köter flitzt schnell zum Beleg."}
    assert scripted(str)[0].translate([line], memory=memory) == [expected]


def test_through_a_pivot_a_match_guides_the_second_model_in_the_language_that_it_reads(monkeypatch):
    def translate(self, tasks, options, progress):
        guides.extend((self.direction.source, task.text, task.guide.matches) for task in tasks if task.guide)
        return [Output([Candidate(task.text.replace("roter Hund", "red dog"), -1.0)]) for task in tasks]

    guides, source = [], "Mein roter Hund schläft hier."
    monkeypatch.setattr(FakeEngine, "translate", translate)
    translator, line = scripted(str, "de-en", "en-fr")[0], "Es regnet sehr. Mein roter Hund schläft dort."
    [result] = translator.stream([line], from_="de", to="fr", via="en", memory={source: "Mon toutou."}, retry=False)
    example = Match("Mein red dog schläft hier.", "Mon toutou.", 0.833)
    assert guides == [("en", "Mein red dog schläft dort.", (example,))]
    assert [segment.match for segment in result.segments] == [None, Match(source, "Mon toutou.", 0.833)]
