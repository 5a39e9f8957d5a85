"""Translating documents with no model, and sample files that use much of each format."""

import io
import zipfile
from dataclasses import replace

from zoo.documents import Changes, Passage
from zoo.documents.document import Document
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
