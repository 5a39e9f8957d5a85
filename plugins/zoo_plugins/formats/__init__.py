"""The built-in formats of documents."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook

_FORMATS = {  # Each one's class, the endings of its files, and its summary.
    "markdown": ("markdown.blocks:Markdown", (".md", ".markdown"), "Markdown, with GitHub's tables."),
    "mdx": ("markdown.blocks:Mdx", (".mdx",), "Markdown with JSX. Imports, expressions and components stay."),
    "html": ("pages:Html", (".html", ".htm", ".xhtml"), "Web pages."),
    "po": ("po.filling:Po", (".po", ".pot"), "gettext catalogs. Empty entries are filled, and marked fuzzy."),
    "json": ("keyed.json_messages:JsonMessages", (".json",), "Message files. Only string values change."),
    "android": ("keyed.android:Android", (".xml",), "Android's string resources, such as strings.xml."),
    "arb": ("keyed.arb:Arb", (".arb",), "Flutter's resource bundles."),
    "xcstrings": ("keyed.string_catalogs:StringCatalog", (".xcstrings",), "Xcode's string catalogs, which are filled."),
    "strings": ("keyed.apple_strings:AppleStrings", (".strings",), "Apple's strings files."),
    "yaml": ("keyed.yaml_messages:YamlMessages", (".yml", ".yaml"), "Locale files, as Rails and Hugo keep them."),
    "properties": ("keyed.properties:Properties", (".properties",), "Java's resource bundles."),
    "xliff": ("xliff.filling:Xliff", (".xlf", ".xliff"), "XLIFF 1.2 and 2. Empty targets are filled, for review."),
    "srt": ("subtitles.cues:SubRip", (".srt",), "SubRip subtitles."),
    "vtt": ("subtitles.cues:WebVtt", (".vtt",), "WebVTT subtitles."),
    "docx": ("docx.document:Docx", (".docx", ".docm", ".dotx", ".dotm"), "Word documents."),
    "pptx": ("pptx:Pptx", (".pptx", ".pptm", ".potx", ".potm", ".ppsx", ".ppsm"), "PowerPoint presentations."),
    "xlsx": ("xlsx.workbook:Xlsx", (".xlsx", ".xlsm", ".xltx", ".xltm"), "Excel workbooks."),
    "epub": ("epub:Epub", (".epub",), "EPUB books, with their titles and tables of contents."),
}
_TELLTALES = {
    "markdown": r"#{1,6} \w|```|\|? *:?-{3,}:? *\|",
    "html": r"(?i)\s*<(!doctype html|html\b)",
    "po": r'msgid "',
    "json": r'\s*\{?\s*"[^"]+"\s*:\s*["{]',
    "xliff": r"\s*(<\?xml.*?>)?\s*<xliff\b",
    "android": r"\s*(<\?xml.*?>)?\s*<resources\b",
    "strings": r'\s*"[^"]+"\s*=\s*".*";',
    "srt": r"[\d:]+,\d+ --> ",
    "vtt": r"WEBVTT\b",
}


@hook
def zoo_formats() -> Iterator[Spec]:
    for name, (place, endings, summary) in _FORMATS.items():
        path, telltale = f"{__name__}.{place}", _TELLTALES.get(name)
        yield Spec(name=name, summary=summary, implementation=path, endings=endings, telltale=telltale)
