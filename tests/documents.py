"""Translating documents with no model, and sample files that use much of each format."""

import io
import shutil
import subprocess
import zipfile
from dataclasses import replace

import pytest

from zoo.documents import Changes, Passage
from zoo.documents.document import Document
from zoo.results import where
from zoo.testing.formats import shouted
from zoo.text import markup


def translated(name, source, translate=shouted, language="de", warnings=None):
    """A file, as text or bytes, with each passage put through `translate`. Warnings are added to `warnings`."""
    document = Document.of(name, source.encode() if isinstance(source, str) else source)
    found = [] if warnings is None else warnings
    passages = [translate(passage) for _, passage in document.passages(language)]
    written = document.written(passages, language, lambda *warning: found.append(warning))
    assert warnings is not None or not found
    return written.decode() if isinstance(source, str) else written


def texts(name, source):
    """The bare text of each passage of a file, with single spaces."""
    document = Document.of(name, source.encode() if isinstance(source, str) else source)
    return [" ".join(passage.text.split(" ")) for _, passage in document.passages("de")]


def saying(fragment):
    """A translator that always answers with this XML, in which <m0> is a passage's first mark, and <s0/> a span."""
    answer = markup.read(fragment, "xml")

    def translate(passage: Passage):
        offsets = [span.at for span in sorted(answer.spans, key=lambda span: span.source)]
        ranges = [(mark.start, mark.end) for mark in sorted(answer.marks, key=lambda mark: mark.opening)]
        text = list(answer.text)
        for span, at in zip(passage.spans, offsets, strict=True):
            text[at] = span.shown
        return passage.moved("".join(text), offsets, ranges)

    return translate


def counting(passage):
    """A translator that copies, and adds the number that a model would be shown for the count, if there is one."""
    return replace(passage, text=passage.text + "".join(f" ={s.numbers[0]}" for s in passage.spans if s.numbers))


def keys(name, source, language="de"):
    """The key of each passage of a file."""
    return [passage.key for _, passage in Document.of(name, source.encode()).passages(language)]


def units(name, source, language=None):
    """The texts of each unit of a file, by key."""
    return {unit.key: unit.texts for unit in Document.of(name, source.encode()).units(language)}


def updated(name, source, target, language="de", write=(), **changes):
    """A translated file, or with None a new one, after some changes. `write` may give a unit's one text bare."""
    texts = {key: {"": texts} if isinstance(texts, str) else texts for key, texts in dict(write).items()}
    old = None if target is None else Document.of(name, target.encode())
    return Document.of(name, source.encode()).updated(old, Changes(texts, **changes), language).decode()


def writing(text):
    """A translator that always answers with this text, for passages with no spans or marks."""
    return lambda passage: replace(passage, text=text)


W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def run(text, style=""):
    return f'<w:r>{style and f"<w:rPr>{style}</w:rPr>"}<w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(result)}{end}"


def docx(body, **others):
    """A Word file with this body, and parts such as `header="<w:p>…</w:p>"`."""
    roots = {"document": "document", "header": "hdr", "footer": "ftr", "footnotes": "footnotes", "comments": "comments"}
    roots["styles"] = "styles"
    parts = {"document": f"<w:body>{body}</w:body>", **others}
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    listed = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{kind}.{name.replace("document", "document.main")}+xml"/>'
        for name in parts
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", f"<Types>{listed}</Types>")
        for name, xml in parts.items():
            head = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
            archive.writestr(f"word/{name}.xml", f'{head}<w:{roots[name]} xmlns:w="{W}">{xml}</w:{roots[name]}>')
        archive.writestr("word/media/dot.png", b"\x89PNG dots")
    return output.getvalue()


def unpacked(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(parts):
    """A zip archive of these parts, by name."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def edited(data, name, old, new):
    """An archive with a piece of one part's text replaced."""
    parts = unpacked(data)
    assert old.encode() in parts[name]
    return packed(parts | {name: parts[name].replace(old.encode(), new.encode())})


def places(name, data):
    """What messages call the place of each passage of a file."""
    return [where(line) for line, _ in Document.of(name, data).passages("de")]


def worded(warnings):
    """Each of the warnings that `translated` collected, after its place."""
    return [f"{where(line)}: {message}" for line, message in warnings]


def looking_up(words):
    """A translator that knows only the texts in a dict."""
    return lambda passage: replace(passage, text=words.get(passage.text, passage.text))


def converted(data, ending, to, folder):
    """The file that LibreOffice makes of one. The test is skipped where that is not installed."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    (source := folder / f"file.{ending}").write_bytes(data)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", folder / "out", source]
    subprocess.run(command, check=True, capture_output=True)
    return (folder / "out" / f"file.{to}").read_bytes()
