"""Every format through the same rounds: a correction, new and renamed text, a stale text, a removal and its undoing."""

import io
import json
import zipfile

import openpyxl
import pytest

from documents import docx, packed, run, unpacked
from projects import Project


def each(row, before="", after=""):
    return lambda texts: before + "".join(row.format(key, text, len(key)) for key, text in texts.items()) + after


def saved(document):
    document.save(output := io.BytesIO())
    return output.getvalue()


def workbook(texts):
    book = openpyxl.Workbook()
    for key, text in texts.items():
        book.active.append([text, len(key)])
    return saved(book)


def slides(texts):
    deck = pytest.importorskip("pptx").Presentation()
    for layout in list(deck.slide_layouts)[1:]:
        deck.slide_layouts.remove(layout)
    for text in texts.values():
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = text
    return saved(deck)


def book(texts):
    root = '<rootfile full-path="a.opf" media-type="application/oebps-package+xml"/>'
    container = f"<container><rootfiles>{root}</rootfiles></container>"
    item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
    items = f'<manifest>{item}</manifest><spine><itemref idref="a"/></spine>'
    language = '<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:language>en</dc:language></metadata>'
    page = each("<p>{1}</p>", '<html xmlns="http://www.w3.org/1999/xhtml"><body>', "</body></html>")(texts)
    parts = {"META-INF/container.xml": container, "a.opf": f"<package>{language}{items}</package>", "a.xhtml": page}
    return packed({"mimetype": "application/epub+zip"} | parts)


def cues(time, head=""):
    return lambda texts: (
        head + "".join(f"{n}\n{time.format(n)}\n{text}\n\n" for n, text in enumerate(texts.values(), 1))
    )


XLIFF = each(
    '<trans-unit id="{}"><source>{}</source></trans-unit>\n',
    '<xliff version="1.2"><file><body>\n',
    "</body></file></xliff>",
)
FORMATS = {  # The input, the output, its name for Brazilian Portuguese, and what makes a source.
    "json": ("en.json", "{lang}.json", "pt-BR.json", lambda texts: texts),
    "android": (
        "values/strings.xml",
        "values-{lang}/strings.xml",
        "values-pt-rBR/strings.xml",
        each('  <string name="{}">{}</string>\n', "<resources>\n", "</resources>\n"),
    ),
    "arb": ("app_en.arb", "app_{lang}.arb", "app_pt_BR.arb", lambda texts: {"@@locale": "en"} | texts),
    "strings": ("en.lproj", "{lang}.lproj", "pt-BR.lproj/A.strings", each('/* A note */\n"{}" = "{}";\n')),
    "yaml": ("en.yml", "{lang}.yml", "pt-BR.yml", each("  {}: {}\n", "en:\n")),
    "properties": ("messages.properties", "messages_{lang}.properties", "messages_pt_BR.properties", each("{}={}\n")),
    "po": ("a.pot", "{lang}.po", "pt_BR.po", each('msgid "{1}"\nmsgstr ""\n\n')),
    "xliff": ("en.xlf", "{lang}.xlf", "pt-BR.xlf", XLIFF),
    "markdown": ("en.md", "{lang}.md", "pt-BR.md", each("{1}\n\n")),
    "mdx": ("en.mdx", "{lang}.mdx", "pt-BR.mdx", each("<Note>\n  {1}\n</Note>\n\n", 'import A from "a"\n\n')),
    "html": ("en.html", "{lang}.html", "pt-BR.html", each("<p>\n  {1}\n</p>\n", "<html>\n", "</html>\n")),
    "text": ("en.txt", "{lang}.txt", "pt-BR.txt", each("{1}\n")),
    "srt": ("en.srt", "{lang}.srt", "pt-BR.srt", cues("00:0{0}:00,000 --> 00:0{0}:01,000")),
    "vtt": ("en.vtt", "{lang}.vtt", "pt-BR.vtt", cues("0{0}:00.000 --> 0{0}:01.000", "WEBVTT\n\n")),
    "docx": (
        "en.docx",
        "{lang}.docx",
        "pt-BR.docx",
        lambda texts: docx("".join(f"<w:p>{run(text)}</w:p>" for text in texts.values())),
    ),
    "xlsx": ("en.xlsx", "{lang}.xlsx", "pt-BR.xlsx", workbook),
    "pptx": ("en.pptx", "{lang}.pptx", "pt-BR.pptx", slides),
    "epub": ("en.epub", "{lang}.epub", "pt-BR.epub", book),
}
TEXTS = {"open": "Open the big door.", "save": "Save all your work.", "quit": "Leave the old house."}


@pytest.mark.parametrize("format", FORMATS)
def test_a_correction_outlives_every_change_of_its_source(tmp_path, format):
    input, output, target, make = FORMATS[format]
    app = Project(tmp_path, input, output, to=["pt-BR"])

    def sync(texts, run=app.sync, **options):
        app[input + "/A.strings" * (format == "strings")] = make(texts)
        return run(**options)

    def held():
        data = app.files()[target]
        return b"".join(unpacked(data).values()) if zipfile.is_zipfile(io.BytesIO(data)) else data

    sync(TEXTS)
    data, change = app.files()[target], (b"SAVE ALL YOUR WORK", b"Guarde o trabalho")
    is_zip = zipfile.is_zipfile(io.BytesIO(data))
    app[target] = (
        packed({name: part.replace(*change) for name, part in unpacked(data).items()})
        if is_zip
        else data.replace(*change)
    )
    texts = {"first": "A cat comes in.", "open": "Open the red door.", "store": TEXTS["save"]}
    assert not sync(texts, app.settle).of("stale", "unpaired")
    assert app.read == ["A cat comes in.", "Open the red door."]
    assert held().index(b"RED DOOR") < held().index(b"Guarde") or is_zip
    assert [held().count(text) for text in (b"A CAT", b"Guarde", b"HOUSE", b"BIG")] == [1, 1, 0, 0]
    texts["store"] = "Save all our work."
    assert [(one.text, one.suggestion) for one in sync(texts).of("stale")] == [
        ("Guarde o trabalho.", "SAVE ALL OUR WORK.")
    ]
    assert sync(texts, accept="all").up_to_date
    sync({key: text for key, text in texts.items() if key != "store"})
    assert app.kept() == ["Guarde o trabalho."]
    assert b"Guarde" not in held() or format == "po"
    sync(texts)
    assert (held().count(b"Guarde"), app.read, app.kept()) == (1, [], [])


def test_a_string_catalog_holds_every_language_and_uses_its_states(tmp_path):
    def unit(language):
        return app.json("A.xcstrings")["strings"]["save"]["localizations"][language]["stringUnit"]

    def change(language, **fields):
        catalog = app.json("A.xcstrings")
        catalog["strings"]["save"]["localizations"][language]["stringUnit"] |= fields
        app["A.xcstrings"] = catalog

    app = Project(tmp_path, "A.xcstrings", "A.xcstrings", to=["de", "fr"])
    save = {"localizations": {"en": {"stringUnit": {"state": "translated", "value": "Save it"}}}}
    app["A.xcstrings"] = {"sourceLanguage": "en", "strings": {"Leave now": {}, "save": save}}
    app.settle()
    assert unit("de") == unit("fr") == {"state": "needs_review", "value": "SAVE IT"}
    change("de", state="translated", value="Sichern")
    change("en", value="Keep it")
    assert [stale.language for stale in app.settle().of("stale")] == ["de"]
    assert (unit("de"), unit("fr")["value"]) == ({"state": "needs_review", "value": "Sichern"}, "KEEP IT")
    change("de", state="translated")
    assert app.settle().up_to_date
    app.edit("A.xcstrings", '"save"', '"store"')
    app.settle()
    assert "Sichern" in json.dumps(app.json("A.xcstrings")["strings"]["store"])
