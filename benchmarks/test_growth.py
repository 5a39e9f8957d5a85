"""How time and memory grow with ten times the lines, ten times the length, the document and the project.

Lines go through a pipe into `zoo run` with its default model and search. The clock starts once it has answered a first
line, and memory is the process's peak resident size. Lengths go through each architecture with random weights under
beam search, and memory is that of the tensors, without the weights. A document is read and written with no model,
whose cost is that of as many lines, and memory is the peak of Python's objects. A project is synced with a model
that only writes capitals: pages of 20 paragraphs, and one JSON file with 10 messages for each page. With nothing to do,
the time is that of the whole command.
"""

import io
import subprocess
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from threading import Event

import psutil
import pytest

import workloads
from measuring import ZOO, peak_mb
from projects import Project, forget
from workloads import translator_of
from zoo.documents.document import Document
from zoo.runtime import Runtime
from zoo.testing.formats import shouted
from zoo.text.windows import LINES as WINDOW

LINES = {"tiny": 2, "quick": 128, "full": WINDOW}  # Memory can be flat only from one window on.
LENGTH = {"tiny": 2, "quick": 10, "full": 20}
SENTENCES = {"tiny": 1, "quick": 4, "full": 16}
PARAGRAPHS = {"tiny": 2, "quick": 100, "full": 500}
PAGES = {"tiny": 1, "quick": 5, "full": 50}
PARAGRAPH = {
    "md": "Dog {0} sleeps in the **green** house.\n\n",
    "html": "<p>Dog {0} sleeps in the <b>green</b> house.</p>\n",
    "srt": "{0}\n00:00:01,000 --> 00:00:02,000\nDog {0} sleeps in the <b>green</b> house.\n\n",
    "po": 'msgid "Dog {0} sleeps in the <b>green</b> house."\nmsgstr ""\n\n',
    "docx": '<w:p><w:r><w:t xml:space="preserve">Dog {0} sleeps in the </w:t></w:r>'
    "<w:r><w:rPr><w:b/></w:rPr><w:t>green house.</w:t></w:r></w:p>",
    "pptx": '<sp><txBody><bodyPr/><p><r><t>Dog {0} sleeps in the </t></r><r><rPr b="1"/><t>house.</t></r></p>'
    "</txBody></sp>",
    "xlsx": '<row><c r="A{0}" t="inlineStr"><is><t>Dog {0} sleeps.</t></is></c>'
    '<c r="B{0}"><f>COUNTIF(C$1:C{0},C{0})</f></c></row>',
    "epub": "<p>Dog {0} sleeps in the <b>green</b> house.</p>\n",
}

pytestmark = pytest.mark.parametrize("factor", [1, 10], ids=["once", "tenfold"])


def test_ten_times_the_lines(benchmark, row, multi30k, scale, device, factor):
    count = factor * LINES[scale]
    row(f"zoo run, {device}", f"{count:,} lines", baseline=factor == 1, ratio="time")
    first, *lines = (f"{line}\n".encode() for line in multi30k("train")[0][: count + 1])
    process = psutil.Popen(
        [ZOO, "run", "--model", "transformer", "--device", device], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    answered = Event()

    def send(text):
        process.stdin.write(text)
        process.stdin.flush()

    def watch():
        peak = process.memory_info().rss
        while not answered.wait(0.02):
            peak = max(peak, process.memory_info().rss)
        return peak

    def translate():
        pool.submit(send, b"".join(lines))
        return sum(1 for _ in islice(process.stdout, count))

    with ThreadPoolExecutor(2) as pool:
        try:
            send(first)
            assert process.stdout.readline(), "zoo run gave no answer"
            peak = pool.submit(watch)
            assert benchmark.pedantic(translate) == count
            answered.set()
            benchmark.extra_info["peak_mb"] = peak.result() / 1e6
        finally:
            answered.set()
            process.kill()
            process.wait()


@pytest.mark.parametrize("architecture", workloads.names("architecture"))
def test_ten_times_the_length(benchmark, row, scale, device, architecture, factor, caplog):
    length, count = factor * LENGTH[scale], SENTENCES[scale]
    row(f"{architecture}, batch {count}, {device}", f"{length} tokens in and out", baseline=factor == 1, ratio="time")
    model = workloads.random_model(architecture, workloads.tokenizer(4992))
    if length > model.max_length:
        pytest.skip(f"takes at most {model.max_length} tokens")
    lines = workloads.sentences(model.tokenizer, count, length)
    translator = translator_of(model, Runtime.choose(device, "auto", "auto"))
    translate = partial(translator.translate, lines, "beam", max_length=length, split=False)
    workloads.check_fixed_length(translate, count, caplog)
    benchmark.extra_info["peak_mb"] = peak_mb(translate)
    benchmark.pedantic(translate, rounds=3 if scale == "full" else 1)


@pytest.mark.parametrize("ending", PARAGRAPH)
def test_ten_times_the_document(benchmark, row, scale, ending, factor):
    count = factor * PARAGRAPHS[scale]
    row(f"a .{ending} file", f"{count:,} paragraphs", baseline=factor == 1, ratio="time")
    text = "".join(map(PARAGRAPH[ending].format, range(1, count + 1)))
    document = Document.of(f"a.{ending}", file_of(ending, text))

    document.passages()  # The first reading imports the format.

    def rewrite():
        passages = document.passages("de")
        assert len(passages) == count
        return document.written([shouted(passage) for _, passage in passages], "de")

    assert benchmark.pedantic(rewrite, rounds=3 if scale == "full" else 1) != document.data
    tracemalloc.start()
    rewrite()
    benchmark.extra_info["peak_mb"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()


@pytest.mark.parametrize("work", ["a first sync", "every source changed", "--check in a clone", "nothing to do"])
def test_ten_times_the_project(benchmark, row, scale, tmp_path, monkeypatch, work, factor):
    count = factor * PAGES[scale]
    row(f"zoo sync, {work}", f"{count:,} pages", baseline=factor == 1, ratio="time")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    project = Project(tmp_path / "site", "en", "{lang}")

    def write(opening):
        for page in range(count):
            project[f"en/{page}.md"] = opening + "".join(PARAGRAPH["md"].format(20 * page + n) for n in range(20))
        project["en/app.json"] = {f"{opening[:3]}key{n}": f"Cat {n} sleeps." for n in range(10 * count)}

    write("")
    run = project.sync
    if work != "a first sync":
        project.sync()
    if work == "every source changed":
        write("New words come first.\n\n")
    elif work == "--check in a clone":
        forget(project.root)
        run = partial(project.sync, dry_run=True)
    elif work == "nothing to do":
        run = partial(subprocess.run, [ZOO, "sync"], cwd=project.root, check=True, capture_output=True)
    benchmark.pedantic(run)
    assert (project.root / "de/app.json").exists()


def file_of(ending, body):
    """The bytes of a file with this body: the text itself, or the least that its format's package holds."""
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    link = '<Relationships><Relationship Id="a" Type="a/officeDocument" Target="{}.xml"/></Relationships>'
    office = {"_rels/.rels": link.format("main"), "_rels/main.xml.rels": link.format("text")}
    packages = {
        "docx": {
            "[Content_Types].xml": f'<Types><Default Extension="xml" ContentType="{kind}"/></Types>',
            "word/document.xml": f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>',
        },
        "pptx": {
            **office,
            "main.xml": '<presentation><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>',
            "text.xml": f"<sld>{body}</sld>",
        },
        "xlsx": {
            **office,
            "main.xml": '<workbook><sheet name="A" r:id="a"/></workbook>',
            "text.xml": f"<worksheet><sheetData>{body}</sheetData></worksheet>",
        },
        "epub": {
            "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
            "a.opf": '<package><item id="a" href="a.html" media-type="application/xhtml+xml"/><spine/></package>',
            "a.html": f"<html><body>{body}</body></html>",
        },
    }
    if ending not in packages:
        return body.encode()
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, xml in packages[ending].items():
            archive.writestr(name, xml)
    return data.getvalue()
