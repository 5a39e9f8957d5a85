"""Word documents. Paragraphs are replaced in the parts that hold text, and the styles get the new language."""

import re
from itertools import count

from zoo.documents import Format, Job, Place
from zoo_plugins.formats.docx.properties import Language
from zoo_plugins.formats.docx.runs import Paragraphs, paragraph_place
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.office.drawings import Drawings
from zoo_plugins.formats.office.parts import Office
from zoo_plugins.formats.xlsx.workbook import ChartData

_BODY = re.compile(r"(wordprocessingml|ms-word)\.[\w.]+\.main\+xml")
_OTHER_STORIES = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml")
_STYLES = re.compile(r"wordprocessingml\.styles\+xml")
_NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)


class Docx(Format):
    """A story is the body, a header, a footer or the notes. Paragraphs are numbered on from one to the next."""

    def rewrite(self, data: bytes, job: Job) -> bytes:
        package = Office(data, job, "Word")
        kinds = _content_types(package)
        bodies, others, styles = (
            [name for name in package.parts if wanted.search(kinds.get(name.lower(), ""))]
            for wanted in (_BODY, _OTHER_STORIES, _STYLES)
        )
        if not bodies:
            raise package.damaged("it holds no document")
        package.expect(bodies + others + styles, parsed=False)
        numbers, drawings = count(1), Drawings(package, ChartData(package))
        for name in bodies + others:
            package.check_lengths(name, paragraph_place)
            xml, before = package.xml(name), package.changes
            drawings.describe(xml, xml.all("docPr", "hyperlink"), Place(1, "a picture's description or a link's tip"))
            Paragraphs(xml, _prefix(xml, package), package).translate(numbers)
            if package.changes > before:
                package.save(name, xml.source())
            drawings.translate_graphics(name, xml, Place(1, "a chart or diagram"))
        for name in styles if package.changes else ():  # Text that is typed later gets its language from them.
            xml = package.xml(name)
            Language(job.language, _prefix(xml, package)).set_in_styles(xml)
            package.save(name, xml.source())
        return package.written()


def _content_types(package: Office) -> dict[str, str]:
    """What each part is, by its name in lower case, from the package's own list."""
    tags = [token.attributes for token in package.xml("[Content_Types].xml")]
    kinds = {tag.get("PartName", "").lstrip("/").lower(): tag.get("ContentType", "") for tag in tags}
    if any(tag.get("Extension") == "xml" and _BODY.search(tag.get("ContentType", "")) for tag in tags):
        kinds.setdefault("word/document.xml", "wordprocessingml.document.main+xml")  # As the Open XML SDK writes it.
    return kinds


def _prefix(xml: Xml, package: Office) -> str:
    """What a part puts before the names of Word's elements, which is nearly always `w:`."""
    prefix = xml.prefix(root := xml.root)
    if xml.get(root, f"xmlns:{prefix}".rstrip(":")) not in _NAMESPACES:
        raise package.damaged(f"<{xml[root].name}> is not in Word's namespace")
    return prefix
