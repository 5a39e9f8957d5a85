"""`--model auto`: which languages a text is taken to have, and what goes through the models that are chosen."""

import json
import re

import pytest

import hosts
import tiny
import zoo
from commands import refusal, succeed
from fakes import FakeModel
from zoo.catalog import Choice
from zoo.documents.document import Document
from zoo.translation.auto import AutoRouter
from zoo.translation.translator import Translator

KOREAN, GERMAN, FRENCH = (
    "청구서 기한이 지났습니다.",
    "Die Rechnung ist überfällig.",
    "Où est la gare, s'il vous plaît ?",
)
WORDS = {"de-en": {"Der": "The", "Hund": "dog", "schläft": "sleeps"}, "en-fr": {"The": "Le", "sleeps": "dort"}}


@pytest.fixture
def auto():
    """A translator with a fake model for each way into and out of English, and the pairs that it asked for."""
    asked = []

    def choose(source, target):
        asked.append(f"{source}-{target}")
        legs = [(source, target)] if "en" in (source, target) else [(source, "en"), ("en", target)]
        return [Choice("-".join(leg), *leg, False) for leg in legs]

    def load(name):
        def script(text):
            return " ".join(WORDS.get(name, {}).get(word, word) for word in text.rstrip(".").split()) + "."

        return FakeModel(script, "en-de" if name == "transformer" else name)

    return Translator(AutoRouter(choose, lambda *_: "", load)), asked


@pytest.mark.parametrize(
    ("text", "given", "pair"),
    [
        ("The invoice is overdue.", {}, "en-de"),
        (KOREAN, {}, "ko-en"),
        (GERMAN, {}, "de-en"),
        (KOREAN, {"to": "French"}, "ko-fr"),
        ("Hello", {}, "en-de"),
        ("Привет", {}, "ru-en"),
        ("Der Hund", {}, "de-en"),
        ("Paris", {"to": "ko"}, "en-ko"),
        ("Please call 김철수", {"to": "ko"}, "en-ko"),
        ("청구서<!-- This is what the customers will see on their pages -->", {"markup": "html"}, "ko-en"),
        ("<note>Tell the customers to pay their bills</note>청구서", {"markup": "xml", "ignore_tags": "note"}, "ko-en"),
        ("Leather shoulder bag, large 가방", {"protect": "Leather.*large"}, "ko-en"),
        ("schema", {"from_": "it"}, "it-en"),
        (FRENCH, {"from_": "auto", "to": "en"}, "fr-en"),
    ],
)
def test_the_languages_come_from_the_text_where_they_are_not_given(auto, text, given, pair):
    translator, asked = auto
    translator.translate(["", text, "12"], **given)
    translator.translate([text], **given)
    assert asked == [pair]


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("Paris", {"to": "en"}, "cannot be told .* `from_="),
        ("Hello", {"to": "en"}, "in English already"),
        ("ᏣᎳᎩ", {}, "cannot be told"),
        (GERMAN, {"to": "de-AT"}, "in German already"),
        (KOREAN, {"to": "ko"}, "in Korean already"),
        ("iPhone 15 Pro Max 케이스", {"to": "ko"}, "in Korean already"),
        ("Hello", {"from_": "en", "to": "English"}, "both English"),
        ("Hello", {"to": "xx"}, "'xx' is no language"),
        (GERMAN, {"to": "fr", "via": "de"}, "third language"),
        (GERMAN, {"to": "fr", "via": "ko"}, "No one model"),
    ],
)
def test_languages_that_cannot_be_settled_are_refused(auto, text, given, message):
    with pytest.raises(zoo.ZooError, match=message):
        auto[0].translate([text], **given)


def test_a_text_without_words_is_copied_and_no_model_is_chosen(auto):
    translator, asked = auto
    lines = ["", "12,5", "https://example.org"]
    assert (translator.translate(lines, to="en"), translator.translate([]), asked) == (lines, [], [])


def test_a_text_without_words_needs_no_glossary_or_memory_of_any_language(auto, tmp_path):
    (table := tmp_path / "pairs.csv").write_text("ko,fr\n청구서,facture\n", encoding="utf-8")
    assert auto[0].translate(["12"], glossary=table, memory=table) == ["12"]


def test_tags_placeholders_and_terms_survive_two_models(auto):
    line = "Der <b>Hund</b> {name} schläft."
    given = {"from_": "de", "to": "fr", "markup": "html", "glossary": {"Hund": "toutou"}}
    assert auto[0].translate([line], **given) == ["Le <b>toutou</b> {name} dort."]


def test_a_folder_has_one_language_but_for_files_that_are_surely_in_another(auto, tmp_path, caplog):
    texts = {"a.md": f"{GERMAN} Der Hund schläft.\n\n" * 9, "short.md": "Hund\n", "french.md": FRENCH + "\n"}
    texts["LICENSE.md"] = "Anyone may use this work, and the authors are not liable for it\n"
    (tmp_path / "in").mkdir()
    for name, text in texts.items():
        (tmp_path / "in" / name).write_text(text, encoding="utf-8")
    translator, asked = auto
    translator.translate_file(tmp_path / "in", tmp_path / "out")
    assert asked == ["de-en", "fr-en"]
    assert (tmp_path / "out/short.md").read_text().startswith("dog")
    assert (tmp_path / "out/LICENSE.md").read_text() == texts["LICENSE.md"]
    assert "LICENSE.md is in English already" in caplog.text


def translated(auto, folder, texts, **options):
    """The files that a folder of these texts comes to."""
    (folder / "in").mkdir()
    for name, text in texts.items():
        (folder / "in" / name).write_text(text, encoding="utf-8")
    auto[0].translate_file(folder / "in", folder / "out", **options)
    return {name: (folder / "out" / name).read_text(encoding="utf-8") for name in texts}


def po(language, text="The dog sleeps."):
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "{text}"\nmsgstr ""\n'


def xliff(*files):
    unit = '<body><trans-unit id="1"><source>{}</source></trans-unit></body>'
    file = f'<file source-language="{{}}" target-language="{{}}">{unit}</file>'
    return f'<xliff version="1.2">{"".join(file.format(*parts) for parts in files)}</xliff>'


@pytest.mark.parametrize(
    ("name", "text", "given", "pair"),
    [
        ("a.po", po("fr"), {}, "en-fr"),
        ("a.po", po("ko_KR"), {"from_": "de"}, "de-ko"),
        ("a.po", po("fr"), {"to": "it"}, "en-it"),
        ("a.pot", po("LANGUAGE"), {}, "en-de"),
        ("a.xlf", xliff(("de-DE", "fr", "Datei")), {}, "de-fr"),
        ("a.xlf", xliff(("de", "und", "Datei")), {}, "de-en"),
        ("a.xlf", xliff(("en-US", "fr", KOREAN)), {}, "ko-fr"),
        ("a.xlf", xliff(("de", "fr", "Datei")), {"from_": "it"}, "it-fr"),
    ],
)
def test_a_file_that_states_its_languages_gets_them_unless_told_otherwise(auto, tmp_path, name, text, given, pair):
    (tmp_path / name).write_text(text, encoding="utf-8")
    auto[0].translate_file(tmp_path / name, tmp_path / f"out-{name}", **given)
    assert auto[1] == [pair]


def test_each_catalog_of_a_folder_is_filled_in_its_own_language(auto, tmp_path):
    out = translated(auto, tmp_path, {f"{code}.po": po(code) for code in ("en", "fr", "ko")})
    assert (auto[1], out["en.po"]) == (["en-fr", "en-ko"], po("en"))
    assert 'msgstr "Le dog dort."' in out["fr.po"]


def test_a_file_that_cannot_be_served_is_named_before_any_is_written(auto, tmp_path):
    with pytest.raises(zoo.ZooError, match=r"b\.xlf has parts for French and Italian"):
        translated(auto, tmp_path, {"a.md": GERMAN, "b.xlf": xliff(("de", "fr", "Hund"), ("de", "it", "Hund"))})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("to", "pairs", "short"), [("en", ["ko-en"], "The"), ("fr", ["ko-fr", "en-fr"], "Le.")])
def test_a_few_latin_words_in_a_korean_folder_count_as_english(auto, tmp_path, to, pairs, short):
    out = translated(auto, tmp_path, {"a.md": KOREAN, "short.md": "The"}, to=to)
    assert (auto[1], out["short.md"]) == (pairs, short)


ENGLISH = "Anyone may use this work, and the authors are not liable for it.\n\n" * 9


def test_a_folder_that_is_mostly_in_the_target_language_has_the_rest_translated(auto, tmp_path, caplog):
    caplog.set_level("INFO")
    out = translated(auto, tmp_path, {"a.md": ENGLISH, "b.md": "Der Hund schläft nicht"}, to="en")
    assert out == {"a.md": ENGLISH, "b.md": "The dog sleeps nicht."}
    assert "Translated 1 file, and copied 1 untranslated: 1 .md." in caplog.text


def test_a_folder_that_is_wholly_in_the_target_language_is_refused(auto, tmp_path):
    with pytest.raises(zoo.ZooError, match="in English already"):
        translated(auto, tmp_path, {"a.md": ENGLISH, "b.md": "OK", "empty.md": ""}, to="en")


@pytest.mark.parametrize("header", ["de,fr", "it,fr"])
def test_a_glossary_needs_only_the_language_of_most_of_a_folder(auto, tmp_path, header):
    (glossary := tmp_path / "terms.csv").write_text(f"{header}\nHund,toutou\n")
    texts = {"LICENSE.md": ENGLISH[:64], "a.md": f"{GERMAN} Der Hund schläft.\n\n" * 9}
    if header == "de,fr":
        assert "toutou" in translated(auto, tmp_path, texts, to="fr", glossary=glossary)["a.md"]
    else:
        with pytest.raises(zoo.ZooError, match=r"terms\.csv"):
            translated(auto, tmp_path, texts, to="fr", glossary=glossary)


@pytest.mark.parametrize("flags", [["--from", "ko"], ["--to", "en"]])
def test_the_english_samples_do_not_stand_in_for_text_in_another_language(flags):
    assert "Give the text to translate" in refusal("run", *flags)


@pytest.mark.parametrize(
    "flags", [["--model", "auto", "--model", "transformer"], ["--lm", "ngram"], ["--prompt", "{text}"]]
)
def test_what_needs_a_certain_model_is_refused(flags):
    assert re.search("name each|Name one, as in --model", refusal("run", *flags, "A dog runs."))


@pytest.fixture
def offline(tmp_path):
    with hosts.hub(tmp_path) as hub:
        yield hub


def test_with_nothing_to_be_had_the_shipped_model_serves_only_text_that_it_knows(offline):
    served = succeed("run", "A dog runs on the beach.")
    assert "Hund" in served.stdout
    assert "non-commercial" in served.stderr.lower()
    refused = refusal("run", "The invoice is overdue.")
    assert "does not know text like that of line 1" in refused
    assert "zoo download en-de" in refused


def test_a_test_set_is_scored_though_the_last_resort_does_not_know_its_text(offline, tmp_path):
    (tmp_path / "test.tsv").write_text("en\tde\nThe invoice is overdue.\tDie Rechnung ist überfällig.\n", "utf-8")
    flags = ["--data", tmp_path / "test.tsv", "--pair", "en-de", "--metric", "chrf", "--model"]
    assert succeed("eval", *flags, "auto").stdout == succeed("eval", *flags, "transformer").stdout
    assert "auto is transformer." in succeed("compare", *flags, "auto", "-o", tmp_path / "page.html").stdout


def test_every_command_that_translates_takes_two_chosen_models(offline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for pair in ("de-en", "en-fr"):
        model = tiny.model()
        model.pairs = [tuple(pair.split("-"))]
        model.save(tmp_path / pair)
        succeed("download", pair, "--model", tmp_path / pair)
    for language in ("de", "fr"):
        (tmp_path / f"text.{language}").write_text("roter Hund\nblaue Katze\n")
    short, data = ["--max-length", 4], ["--model", "auto", "--data", "text", "--pair", "de-fr"]
    run = ["run", "--from", "de", "--to", "fr", *short]
    middle = succeed("run", "--model", "./de-en", *short, "-i", "text.de").stdout.splitlines()
    expected = succeed("run", "--model", "./en-fr", *short, "--", *middle).stdout
    assert succeed(*run, "-i", "text.de").stdout == expected
    succeed(*run, "-i", "text.de", "-o", "job.fr", "--resume")
    assert (tmp_path / "job.fr").read_text() == expected
    assert "via:en" in json.loads(succeed("eval", *data, *short, "--json").stdout)["perplexity"]["signature"]
    [system] = json.loads(succeed("compare", *data, *short, "--metric", "chrf", "--json").stdout)["systems"]
    assert system["parameters"] == 2 * sum(weight.numel() for weight in model.network.parameters())
    succeed("augment", "--model", "auto", "--pair", "fr-de", *short, "-i", "text.de", "-o", "pairs.jsonl")
    assert [json.loads(line)["source"] for line in (tmp_path / "pairs.jsonl").open()] == expected.splitlines()
    assert offline.asked == []


def test_finding_a_folders_languages_reads_no_file_once_more(auto, tmp_path, monkeypatch):
    reads, passages = [], Document.passages
    monkeypatch.setattr(Document, "passages", lambda *given: reads.append(given) or passages(*given))
    counts = []
    for name, options in {"detected": {}, "named": {"from_": "de", "to": "en"}}.items():
        (tmp_path / name).mkdir()
        translated(auto, tmp_path / name, {"a.md": GERMAN, "b.md": GERMAN}, **options)
        counts.append(len(reads))
    assert counts == [4, 8]


def test_files_in_another_language_than_the_named_one_get_one_warning(auto, tmp_path, caplog):
    french = "Nous vous remercions de votre commande, qui sera livrée dans la semaine.\n"
    translated(auto, tmp_path, {"a.md": french, "b.md": ENGLISH, "c{}.md": french}, from_="en", to="de")
    [warning] = [message for message in caplog.messages if "seems" in message]
    assert "a.md, like 1 more, seems to be in French, but is translated as English" in warning


def test_a_file_that_comes_back_as_it_was_is_warned_of(auto, tmp_path, caplog):
    translated(auto, tmp_path, {"a.md": "Der Hund schläft.", "b.md": "Xerox."}, from_="de", to="en")
    [warning] = [message for message in caplog.messages if "Nothing" in message]
    assert warning.endswith("b.md: all its text came back as it was.")
