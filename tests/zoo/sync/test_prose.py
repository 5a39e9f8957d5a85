"""Documents through several rounds of edits."""

import pytest

from projects import Project, places

PAGE = """\
---
title: The guide
date: 2020
---
# Getting started

First you open the door,
and then you walk in.

- Wash the dog
- Feed the cat

```py
x = 1  # one
y = 2
```

| Name | 42 |
| --- | --- |
| Big house | Small hut |

The last words are here. They end the page.
"""
FIRST, MINE = "FIRST YOU OPEN THE DOOR, AND THEN YOU\nWALK IN.", "Erst die *Tür* auf,\ndann   hinein."
LAST = "THE LAST WORDS ARE HERE. THEY END THE PAGE."


@pytest.fixture
def site(tmp_path):
    project = Project(tmp_path, "en", "{lang}")
    project["en/a.md"] = PAGE
    project.sync()
    return project


@pytest.fixture
def corrected(site):
    site.edit("de/a.md", FIRST, MINE)
    return site


def fresh(project, name):
    """What `zoo run` makes of a source."""
    project.translator.translate_file(
        project.root / name, out := project.root.parent / f"{project.root.name}-{name[3:]}", retry=False, overwrite=True
    )
    return out.read_bytes().decode()


@pytest.mark.parametrize(
    ("old", "new", "read"),
    [
        ("- Feed", "- Walk the pig\n- Feed", ["Walk the pig"]),
        ("- Wash the dog\n- Feed", "1. Wash the dog\n2. Feed", []),
        ("- Wash the dog\n- Feed the cat\n", "- Feed the cat\n- Wash the dog\n", []),
        ("# Getting", "Hello there\n\n## Getting", ["Hello there"]),
        ("y = 2", "y = 3\n\nz = 4", []),
        ("dog\n- Feed", "dog\n\n- Feed", []),
        ("| 42 |", "| 43 |", []),
        ("Small hut |\n", "Tiny hut |\n| Red car | Old bus |\n", ["Tiny hut", "Red car", "Old bus"]),
        ("\nThe last words are here. They end the page.\n", "", []),
        ("date: 2020", "description: What it is\ndate: 2021", ["What it is"]),
        ("the page.\n", "the page.\n\n> A quotation\n", ["A quotation"]),
        ("# Getting started\n", "# Getting started\n\n## Extra\n\nSee [that](#extra-one).\n\n## Extra one\n", None),
    ],
)
def test_an_unedited_page_is_what_a_fresh_translation_would_be(site, old, new, read):
    site.edit("en/a.md", old, new)
    site.sync()
    assert read in (site.read, None)
    assert site["de/a.md"] == fresh(site, "en/a.md")


def test_a_correction_follows_its_paragraph_when_that_is_moved_and_wrapped_again(corrected):
    corrected.edit("en/a.md", "First you open the door,\nand then you walk in.\n\n", "")
    corrected["en/a.md"] += "\nA new one.\n\nFirst you open\nthe door, and then\nyou walk in.\n"
    assert not corrected.settle().of("stale")
    assert corrected["de/a.md"].endswith(f"{LAST}\n\nA NEW ONE.\n\n{MINE}\n")
    assert corrected["de/a.md"].count("Tür") == 1


def test_a_correction_follows_its_paragraph_into_another_file(corrected):
    corrected.edit("en/a.md", "First you open the door,\nand then you walk in.\n\n", "")
    corrected["en/0.md"] = "# Doors\n\nFirst you open the door, and then you walk in.\n"
    corrected.settle()
    assert (corrected["de/0.md"], corrected.kept()) == (f"# DOORS\n\n{MINE}\n", [])
    assert "Tür" not in corrected["de/a.md"]


def test_a_renamed_file_keeps_its_translation(corrected):
    corrected["de/a.md"] += "\nNur hier.\n"
    before = corrected["de/a.md"]
    corrected["en/new/b.md"], corrected["en/a.md"] = PAGE, None
    corrected.settle()
    assert (corrected["de/new/b.md"], corrected.read, corrected.kept()) == (before, [], [])
    assert "de/a.md" not in corrected.files()


def test_a_removed_file_goes_and_its_corrections_are_kept(corrected):
    corrected["de/a.md"] += "\nNur hier.\n"
    corrected["en/b.md"], corrected["en/a.md"] = "Other words.\n", None
    corrected.settle()
    assert ("de/a.md" in corrected.files(), corrected.kept()) == (False, [MINE, "Nur hier."])
    corrected["en/a.md"] = PAGE
    corrected.settle()
    assert MINE in corrected["de/a.md"]


def test_a_changed_paragraph_is_found_beside_a_new_one(corrected):
    corrected.edit("en/a.md", "First you open the door", "Something new is said.\n\nFirst you open the gate")
    (stale,) = corrected.settle().of("stale")
    assert (stale.place, stale.text, "gate" in stale.source, "door" in stale.old_source) == ("9", MINE, True, True)
    assert f"SOMETHING NEW IS SAID.\n\n{MINE}\n\n- WASH" in corrected["de/a.md"]
    assert corrected.settle(accept="de/a.md:9").up_to_date


def test_a_suggestion_keeps_the_persons_sentences_that_still_hold(site):
    site.edit("de/a.md", LAST, "Hier stehen die letzten Worte. Die Seite endet so.")
    site.edit("en/a.md", "end the page", "end the pages")
    (stale,) = site.settle().of("stale")
    assert stale.suggestion == "Hier stehen die letzten Worte. THEY END THE PAGES."


def test_what_a_person_added_or_put_in_order_stays(site):
    site.edit(
        "de/a.md",
        "- WASH THE DOG\n- FEED THE CAT\n",
        "- FEED THE CAT\n- WASH THE DOG\n\n\n<!-- geprüft -->\nHinweis.\n",
    )
    site.edit("de/a.md", "# one", "# eins")
    site.edit("de/a.md", "date:", "slug: anleitung\ndate:")
    expected = (
        site["de/a.md"].replace("y = 2", "y = 3").replace("DOG\n", "DOG\n- WALK THE PIG\n").replace("2020", "2021")
    )
    site["en/a.md"] = PAGE.replace("y = 2", "y = 3").replace("dog\n", "dog\n- Walk the pig\n").replace("2020", "2021")
    assert not site.settle().of("stale")
    assert site["de/a.md"] == expected


def test_a_paragraph_that_a_person_split_is_still_one_unit(site):
    site.edit("de/a.md", "HERE. THEY", "HERE.\n\nTHEY")
    site.settle()
    site["de/a.md"] = None
    site.edit("en/a.md", "They end", "They close")
    assert len(site.settle().of("stale")) == 1
    assert site["de/a.md"].endswith("HERE.\n\nTHEY END THE PAGE.\n")
    site["en/a.md"] = PAGE.partition("\nThe last")[0]
    site.settle()
    assert (site["de/a.md"].endswith("SMALL HUT |\n"), site.kept()) == (True, [LAST.replace(". ", ".\n\n")])


def test_paragraphs_that_a_person_joined_are_not_translated_again(site):
    site.edit("de/a.md", "DOG\n- FEED", "DOG und FEED")
    before = site["de/a.md"]
    assert site.settle().up_to_date
    site.edit("en/a.md", "Feed the cat", "Feed the cow")
    assert [stale.source for stale in site.settle().of("stale")] == ["Feed the cow"]
    assert site["de/a.md"] == before


def test_a_deleted_paragraph_comes_back_unless_a_comment_takes_its_place(site):
    before = site["de/a.md"]
    site.edit("de/a.md", FIRST + "\n\n", "")
    assert places(site.sync(dry_run=True), "translate") == ["7"]
    site.settle()
    assert site["de/a.md"] == before
    site.edit("de/a.md", FIRST, "<!-- entfällt -->")
    assert site.settle().up_to_date
    assert "DOOR" not in site["de/a.md"]


def test_each_copy_of_a_repeated_paragraph_keeps_its_own_text(site):
    site["en/a.md"] = "# One\n\nSee below.\n\n# Two\n\nSee below.\n\n# Three\n\nSee below.\n"
    site.settle()
    site.edit("de/a.md", "TWO\n\nSEE BELOW.", "TWO\n\nSiehe unten.")
    site.edit("en/a.md", "# One\n\nSee below.\n\n", "")
    site.settle()
    assert site["de/a.md"] == "# TWO\n\nSiehe unten.\n\n# THREE\n\nSEE BELOW.\n"


def test_a_paragraph_that_was_added_to_both_files_is_not_doubled(site):
    site["en/a.md"] += "\nThe server needs a restart.\n"
    site["de/a.md"] += "\nEin Hinweis des Übersetzers.\n\nDer Server needs a Restart.\n"
    before = site["de/a.md"]
    assert site.settle().up_to_date
    assert site["de/a.md"] == before


def test_a_checkout_with_crlf_changes_nothing(corrected):
    corrected.settle()
    for name in corrected.files():
        corrected[name] = corrected[name].replace("\n", "\r\n")
    before = corrected.files()
    assert corrected.settle().up_to_date
    assert corrected.files() == before
    corrected.edit("en/a.md", "- Feed the cat", "- Feed the cow\r\n- Run")
    corrected.settle()
    assert corrected["de/a.md"] == before["de/a.md"].decode().replace("CAT", "COW\r\n- RUN")
    assert corrected["zoo.lock"].count("\n") == corrected["zoo.lock"].count("\r\n")


def test_a_page_on_one_line_changes_passage_by_passage(site):
    site["en/b.html"] = '<html lang="en"><p>One <b>dog</b></p><ul><li>Two cats</li></ul><img alt="A cow"></html>'
    site.settle()
    site.edit("de/b.html", "TWO CATS", "Zwei&nbsp;<i>Katzen</i>")
    site["en/b.html"] = '<html lang="en"><p class="x">One <b>pig</b></p><ul><li>Two cats</li><li>More</li></ul></html>'
    site.settle()
    assert site["de/b.html"] == (
        '<html lang="de"><p class="x">ONE <b>PIG</b></p><ul><li>Zwei&nbsp;<i>Katzen</i></li><li>MORE</li></ul></html>'
    )


def test_a_page_in_another_encoding_is_still_the_models_in_utf_8(site):
    page = '<meta charset="iso-8859-1"><p>A café</p>\n<p>Two</p>\n<hr>\n'
    for text in (page, page.replace("Two", "Three").replace("A ", "No ")):
        site["en/b.html"] = text.encode("latin-1")
        assert not site.settle().of("stale")
    assert site["de/b.html"] == '<meta charset="UTF-8"><p>NO CAFÉ</p>\n<p>THREE</p>\n<hr>\n'


def test_a_cell_that_a_person_made_a_symbol_is_not_added_again(site):
    site.edit("de/a.md", "| BIG HOUSE |", "| ✓ |")
    site.edit("en/a.md", "Small hut", "Tiny hut")
    site.settle()
    assert "\n| ✓ | TINY HUT |\n" in site["de/a.md"]


def test_subtitles_are_numbered_and_timed_anew_round_a_correction(site):
    def cues(*texts, shift=0):
        times = (f"00:00:0{2 * n},{shift:03} --> 00:00:0{2 * n + 1},000" for n in range(len(texts)))
        return "".join(f"{n}\n{time}\n{text}\n\n" for n, (time, text) in enumerate(zip(times, texts, strict=True), 1))

    site["en/b.srt"] = cues("Hello there.", "We walked to the", "end of the road.")
    site.settle()
    site.edit("de/b.srt", "HELLO THERE.", "Na,\ndu da.")
    site["en/b.srt"] = cues("Look out!", "Hello there.", "We walked to the", "end of the road.", shift=200)
    site.settle()
    assert site["de/b.srt"] == cues("LOOK OUT!", "Na,\ndu da.", "WE WALKED TO THE", "END OF THE ROAD.", shift=200)


def test_other_files_are_copied_unless_a_person_has_replaced_them(site):
    site["en/a.png"], site["en/b.png"], site["en/c.png"] = "a", "b", "c"
    site.settle()
    site["de/b.png"] = site["de/c.png"] = "deutsch"
    site["en/a.png"], site["en/b.png"], site["en/c.png"] = "A", "B", None
    assert [stale.name for stale in site.settle().of("stale")] == ["de/b.png"]
    assert (site["de/a.png"], site["de/b.png"], "de/c.png" in site.files()) == ("A", "deutsch", False)
    assert [data for name, data in site.files().items() if name.startswith("zoo.removed/de/c.")] == [b"deutsch"]


def test_globs_are_left_out_and_a_folder_may_hold_its_own_translations(tmp_path):
    site = Project(tmp_path, "docs", "docs/{lang}", 'exclude = ["drafts/"]', to=["de", "fr"])
    site["docs/a.md"] = site["docs/drafts/b.md"] = "A dog.\n"
    site.settle()
    site.settle(to="de")
    assert {*site.files()} == {"zoo.toml", "zoo.lock", "docs/a.md", "docs/drafts/b.md", "docs/de/a.md", "docs/fr/a.md"}


def test_a_first_run_adopts_a_translation_and_fills_its_gaps(tmp_path):
    site = Project(tmp_path, "en", "{lang}")
    site["en/a.md"] = PAGE
    theirs = PAGE.replace("the ", "die ").replace("- Wash die dog\n", "").replace("here. ", "hier.\n\n")
    site["de/a.md"] = theirs
    site.settle()
    assert site["de/a.md"] == theirs.replace("- Feed", "- WASH THE DOG\n- Feed")
    site.edit("en/a.md", "the cat", "the cow")
    assert [stale.text for stale in site.settle().of("stale")] == ["Feed die cat"]


def test_a_file_that_cannot_be_paired_is_left_alone_and_named(tmp_path):
    site = Project(tmp_path, "en", "{lang}")
    theirs = "Impressum\n\nVerantwortlich ist unser Verein mit Sitz in Bonn, vertreten durch seinen Vorstand.\n\nJa.\n"
    site["en/a.md"], site["de/a.md"] = PAGE, theirs
    assert [(finding.kind, finding.file) for finding in site.settle().findings] == [("unpaired", "de/a.md")]
    assert site["de/a.md"] == theirs


CAPTIONS = {
    "A man in a blue shirt rides a bicycle.": "Ein Mann im blauen Hemd fährt Fahrrad.",
    "Two dogs are playing in the snow.": "Zwei Hunde spielen im Schnee.",
    "A little girl is eating an ice cream.": "Ein kleines Mädchen isst ein Eis.",
    "A woman sings on a large stage.": "Eine Frau singt auf einer Bühne.",
}
GERMAN = [*CAPTIONS.values()]
UNRELATED = [
    "Die Steuer ist bis Mai zu zahlen.",
    "Der Zug hat leider Verspätung.",
    "Bitte abends gut lüften.",
    "Morgen regnet es im Norden.",
]


@pytest.mark.parametrize("theirs", [GERMAN, GERMAN[::-1], [GERMAN[n] for n in (0, 2, 1, 3)], UNRELATED])
def test_paragraphs_are_not_paired_by_their_lengths_alone(tmp_path, theirs):
    site = Project(tmp_path, "en.md", "{lang}.md")
    site.script, site["en.md"], site["de.md"] = CAPTIONS.get, "\n\n".join(CAPTIONS), "\n\n".join(theirs)
    assert {finding.kind for finding in site.sync().findings} == {"adopt" if theirs is GERMAN else "unpaired"}
    assert site["de.md"] == "\n\n".join(theirs)


@pytest.mark.parametrize("renames", [{"en/a.md": "en/b.md", "de/a.md": "de/b.md"}, {"de/a.md": "site/de/a.md"}])
def test_the_lock_follows_a_translation_that_a_person_has_moved(site, renames):
    site.edit("de/a.md", FIRST, MINE)
    site.edit("en/a.md", "walk in", "run in")
    site.edit("en/a.md", "the cat", "the cow")
    for old, new in renames.items():
        site[new], site[old] = site[old], None
    if len(renames) == 1:
        site.edit("zoo.toml", "{lang}", "site/{lang}")
    assert [stale.text for stale in site.settle().of("stale")] == [MINE]
    assert "FEED THE COW" in site[renames["de/a.md"]]
    assert '"de/a.md"' not in site["zoo.lock"]


def test_a_merge_conflict_in_a_translation_is_an_error_and_no_correction(site):
    site.edit("de/a.md", LAST, "<<<<<<< HEAD\nEins.\n=======\nZwei.\n>>>>>>> other")
    before = site.files()
    assert "merge conflict" in site.sync().errors[0]
    assert site.files() == before


def test_a_correction_follows_its_paragraph_to_another_file_when_another_takes_its_place(site):
    site.edit("de/a.md", FIRST, MINE)
    site.edit("en/a.md", "First you open the door,\nand then you walk in.", "See our other page.")
    site["en/b.md"] = "First you open the door, and then you walk in.\n"
    assert not site.settle().of("stale")
    assert site["de/b.md"] == f"{MINE}\n"
    assert "# GETTING STARTED\n\nSEE OUR OTHER PAGE.\n\n- WASH" in site["de/a.md"]


def test_a_corrected_paragraph_with_a_variable_that_its_source_has_lost_is_an_error(site):
    site["en/b.md"] = "Good day, {{ user }}.\n"
    site.sync()
    site["de/b.md"], site["en/b.md"] = "Hallo {{user}}.\n", "Good day, {{ name }}.\n"
    assert [misfit.detail for misfit in site.settle().of("misfit")] == ["lacks {{name}} and has {{user}}"]
    site["de/b.md"] = "Hallo {{name}}.\n"
    assert site.settle().up_to_date
