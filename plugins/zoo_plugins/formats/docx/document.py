"""Word documents. Paragraphs are replaced in the parts that hold text, and the styles get the new language."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from zoo import ZooError
from zoo.documents import Edit, Format, Job, Place, TextFormat
from zoo.documents.markup import MarkupError, Token, scan_xml
from zoo_plugins.formats.docx.properties import Language
from zoo_plugins.formats.docx.runs import Paragraphs
from zoo_plugins.formats.package import Package
from zoo_plugins.formats.xliff import XML_DECLARATION

MAX_PARAGRAPHS = 50_000
"""The most paragraphs in a story. Very many can be packed into a very small file."""

_TYPES = "[Content_Types].xml"
_BODY = re.compile(r"(wordprocessingml|ms-word)\.[\w.]+\.main\+xml")
_OTHER_STORIES = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml")
_STYLES = re.compile(r"wordprocessingml\.styles\+xml")
_NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)
_OLE = b"\xd0\xcf\x11\xe0"
_TEXT_OR_END = re.compile(r"<w:t(?: [^<>]*)?>([^<]*)|</w:p>")


class Docx(Format):
    def rewrite(self, data: bytes, job: Job) -> bytes:
        if data.startswith(_OLE):
            raise ZooError(f"{job.name} has a password, or is a Word 97 file. Save it as .docx with no password.")
        package = Package(data, job.name, "Word")
        kinds = _content_types(package)
        bodies, others, styles = (
            [name for name in package.names if wanted.search(kinds.get(name.lower(), ""))]
            for wanted in (_BODY, _OTHER_STORIES, _STYLES)
        )
        if not bodies:
            raise package.damaged("it holds no document")
        parts, story = package.read(bodies + others + styles), _Story()
        changed: dict[str, bytes] = {}
        for name, xml in parts.items():
            within = replace(job, name=f"{name} in {job.name}", encoding="utf-8")
            if name not in styles or changed:
                written = (_Styles() if name in styles else story).rewrite(xml, within)
                changed |= {name: written} if written != xml else {}
        return package.written(changed)


class _Story(TextFormat):
    """A story is the body, a header, a footer or the notes. Paragraphs are numbered on from one to the next."""

    declaration = XML_DECLARATION

    def __init__(self) -> None:
        self._numbers = count(1)

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        _check_lengths(text, job)
        tokens = scan_xml(text)
        paragraphs = Paragraphs(tokens, _prefix(tokens, job), job)
        paragraphs.translate(self._numbers)
        if paragraphs.changes:
            yield Edit(0, len(text), "".join(token.source for token in tokens))


class _Styles(TextFormat):
    """The styles, from which text that is typed later gets its language."""

    declaration = XML_DECLARATION

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        tokens = scan_xml(text)
        Language(job.language, _prefix(tokens, job)).set_in_styles(tokens)
        yield Edit(0, len(text), "".join(token.source for token in tokens))


def _check_lengths(xml: str, job: Job) -> None:
    """Hold a story's text to the limits at a glance, since parsing it takes twenty times as long."""
    texts = ("\0" if match[1] is None else match[1] for match in _TEXT_OR_END.finditer(xml))
    paragraphs = html.unescape("".join(texts)).split("\0")
    for number, paragraph in enumerate(paragraphs, 1):
        job.require_length(len(paragraph), Place(number, f"paragraph {number}"))
    job.check_total(sum(len(paragraph.strip()) for paragraph in paragraphs if any(map(str.isalpha, paragraph))))
    if sum(xml.count(f"<w:p{following}") for following in " />") > MAX_PARAGRAPHS:
        raise ZooError(f"{job.name} has more than {MAX_PARAGRAPHS:,} paragraphs. Split it.")


def _content_types(package: Package) -> dict[str, str]:
    """What each part is, by its name in lower case, from the package's own list."""
    try:
        tags = [token.attributes for token in scan_xml(package.read([_TYPES])[_TYPES].decode("utf-8-sig"))]
    except (MarkupError, UnicodeError) as error:
        raise package.damaged(f"{_TYPES} cannot be read") from error
    kinds = {tag.get("PartName", "").lstrip("/").lower(): tag.get("ContentType", "") for tag in tags}
    if any(tag.get("Extension") == "xml" and _BODY.search(tag.get("ContentType", "")) for tag in tags):
        kinds.setdefault("word/document.xml", "wordprocessingml.document.main+xml")  # As the Open XML SDK writes it.
    return kinds


def _prefix(tokens: list[Token], job: Job) -> str:
    """What a part puts before the names of Word's elements, which is nearly always `w:`."""
    root = next(token for token in tokens if token.kind == "start")
    prefix = root.name.removesuffix(root.local)
    if root.attributes.get(f"xmlns:{prefix}".rstrip(":")) not in _NAMESPACES:
        raise job.damaged(root.line, f"<{root.name}> is not in Word's namespace")
    return prefix
