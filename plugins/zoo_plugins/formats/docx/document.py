"""Word documents. Paragraphs are replaced in the parts that hold text, and every other part is copied."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from zoo import ZooError
from zoo.documents import Edit, Format, Job, TextFormat
from zoo.documents.markup import MarkupError, Token, scan_xml
from zoo_plugins.formats.docx.runs import Paragraphs
from zoo_plugins.formats.xliff import XML_DECLARATION

MAX_UNPACKED = 500_000_000
"""The most bytes that the archive may unpack to."""
MAX_XML = 50_000_000
"""The most bytes of the parts that hold text, together."""
MAX_PARTS = 10_000

_TYPES = "[Content_Types].xml"
_BODY = re.compile(r"(wordprocessingml|ms-word)\.[\w.]+\.main\+xml")
_OTHER_STORIES = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml")
_NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)
_OLE = b"\xd0\xcf\x11\xe0"


class Docx(Format):
    def rewrite(self, data: bytes, job: Job) -> bytes:
        if data.startswith(_OLE):
            raise ZooError(f"{job.name} has a password, or is a Word 97 file. Save it as .docx with no password.")
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return _rewrite(archive, job) or data
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError) as error:
            cause = error.args[0] if error.args else "it ends too early"
            raise ZooError(f"{job.name} is damaged, or is not a Word file ({cause}). Save it again.") from error


def _rewrite(archive: zipfile.ZipFile, job: Job) -> bytes | None:
    """The translated archive, or None if nothing changed. zipfile unpacks no more than a part claims to hold."""
    parts = archive.infolist()
    if len(parts) > MAX_PARTS:
        raise ZooError(f"{job.name} has more than {MAX_PARTS:,} parts. Split it.")
    _check_size(parts, MAX_UNPACKED, "", job)
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise zipfile.BadZipFile("it is compressed in a way that Word does not use")
    stories = _stories(archive, job)
    _check_size(stories, MAX_XML, " of XML", job)
    story, changed = _Story(), {}
    for part in stories:
        data = _read(archive, part)
        if (written := story.rewrite(data, _within(job, part.filename))) != data:
            changed[part.filename] = written
    if not changed:
        for part in parts:  # A damaged picture shows now, before any work is done.
            _read(archive, part)
        return None
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as new:
        new.comment = archive.comment
        for part in parts:
            copy = zipfile.ZipInfo(part.filename, part.date_time)
            copy.external_attr = part.external_attr
            new.writestr(copy, changed.get(part.filename) or _read(archive, part), part.compress_type)
    return output.getvalue()


class _Story(TextFormat):
    """A story is the body, a header, a footer or the notes. Paragraphs are numbered on from one to the next."""

    declaration = XML_DECLARATION

    def __init__(self) -> None:
        self._numbers = count(1)

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        tokens = scan_xml(text)
        paragraphs = Paragraphs(tokens, _prefix(tokens, job))
        for token in tokens:  # By their ends, so that a text box is done before the paragraph that it hangs on.
            if token.kind == "end" and token.name == paragraphs.prefix + "p" and token.partner:
                paragraphs.translate(token.partner, job, next(self._numbers))
        yield Edit(0, len(text), "".join(token.source for token in tokens))


def _stories(archive: zipfile.ZipFile, job: Job) -> list[zipfile.ZipInfo]:
    """The parts that hold text, the body first, by the archive's own list of what each part is."""
    _check_size([archive.getinfo(_TYPES)], MAX_XML, " of XML", job)
    try:
        tags = [token.attributes for token in scan_xml(_read(archive, archive.getinfo(_TYPES)).decode("utf-8-sig"))]
    except (MarkupError, UnicodeError) as error:
        raise zipfile.BadZipFile(f"{_TYPES} cannot be read") from error
    kinds = {tag.get("PartName", "").lstrip("/").lower(): tag.get("ContentType", "") for tag in tags}
    if any(tag.get("Extension") == "xml" and _BODY.search(tag.get("ContentType", "")) for tag in tags):
        kinds.setdefault("word/document.xml", "wordprocessingml.document.main+xml")  # As the Open XML SDK writes it.
    bodies, others = (
        [part for part in archive.infolist() if wanted.search(kinds.get(part.filename.lower(), ""))]
        for wanted in (_BODY, _OTHER_STORIES)
    )
    if not bodies:
        raise zipfile.BadZipFile("it holds no document")
    return bodies + others


def _prefix(tokens: list[Token], job: Job) -> str:
    """What a part puts before the names of Word's elements, which is nearly always `w:`."""
    root = next(token for token in tokens if token.kind == "start")
    prefix = root.name.removesuffix(root.local)
    if root.attributes.get(f"xmlns:{prefix}".rstrip(":")) not in _NAMESPACES:
        raise job.damaged(root.line, f"<{root.name}> is not in Word's namespace")
    return prefix


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    with archive.open(part) as file:
        return file.read(part.file_size + 1)


def _within(job: Job, part: str) -> Job:
    return replace(job, name=f"{part} in {job.name}", encoding="utf-8")


def _check_size(parts: list[zipfile.ZipInfo], limit: int, what: str, job: Job) -> None:
    if sum(part.file_size for part in parts) > limit:
        raise ZooError(f"{job.name} unpacks to more than {limit // 10**6} MB{what}. Split it.")
