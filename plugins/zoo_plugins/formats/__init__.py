"""The built-in formats of documents."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook


@hook
def zoo_formats() -> Iterator[Spec]:
    yield Spec(
        name="markdown",
        summary="Markdown, with GitHub's tables.",
        implementation="zoo_plugins.formats.markdown.blocks:Markdown",
        endings=(".md", ".markdown"),
        telltale=r"#{1,6} \w|```|\|? *:?-{3,}:? *\|",
    )
    yield Spec(
        name="html",
        summary="Web pages.",
        implementation="zoo_plugins.formats.pages:Html",
        endings=(".html", ".htm", ".xhtml"),
        telltale=r"(?i)\s*<(!doctype html|html\b)",
    )
    yield Spec(
        name="po",
        summary="gettext catalogs. Empty entries are filled, and marked fuzzy.",
        implementation="zoo_plugins.formats.po.filling:Po",
        endings=(".po", ".pot"),
        telltale=r'msgid "',
    )
    yield Spec(
        name="json",
        summary="Message files. Only string values change.",
        implementation="zoo_plugins.formats.json_messages:JsonMessages",
        endings=(".json",),
        telltale=r'\s*\{?\s*"[^"]+"\s*:\s*["{]',
    )
    yield Spec(
        name="xliff",
        summary="XLIFF 1.2 and 2. Empty targets are filled, and marked for review.",
        implementation="zoo_plugins.formats.xliff:Xliff",
        endings=(".xlf", ".xliff"),
        telltale=r"\s*(<\?xml.*?>)?\s*<xliff\b",
    )
    yield Spec(
        name="srt",
        summary="SubRip subtitles.",
        implementation="zoo_plugins.formats.subtitles.cues:SubRip",
        endings=(".srt",),
        telltale=r"[\d:]+,\d+ --> ",
    )
    yield Spec(
        name="vtt",
        summary="WebVTT subtitles.",
        implementation="zoo_plugins.formats.subtitles.cues:WebVtt",
        endings=(".vtt",),
        telltale=r"WEBVTT\b",
    )
    yield Spec(
        name="docx",
        summary="Word documents.",
        implementation="zoo_plugins.formats.docx.document:Docx",
        endings=(".docx",),
    )
