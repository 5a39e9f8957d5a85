import shutil
import subprocess

import javaproperties
import pytest

from documents import saying, texts, translated, units, updated, writing
from zoo import ZooError
from zoo.testing import FormatConformance

BUNDLE = r"""# A comment that ends with \
title = Good \
        morning
! Another
spaced\ key:Caf\u00e9 \uD83D\uDE00
  bare Two\nLines in C:\\
empty
next=It''s {0}
files={0,choice,0#no files|1#one file|1<{0} files}
"""


class TestProperties(FormatConformance):
    name = "properties"
    samples = (BUNDLE.partition("next")[0].encode(), "a=Grüße".encode("latin-1"))
    damaged = (rb"a=C:\users", rb"a=\uD83D", b"a=" + b"b " * 60_000, b"a\n" * 1_100_000)


def test_entries_are_read_as_java_reads_them():
    assert {key: texts[""] for key, texts in units("a.properties", BUNDLE).items()} == javaproperties.loads(BUNDLE)


@pytest.mark.parametrize("line", ["a=Go", "a Go", "a : Go"])
def test_a_translation_is_read_back_by_any_java(line):
    answer = "=l'eau \\ 개 😀 #!: x"
    written = translated("a.properties", line, writing(answer))
    assert written.isascii() and javaproperties.loads(written) == {"a": answer}


def test_a_file_keeps_its_encoding():
    assert translated("a.properties", "a=Café", writing("개 ü")) == "a=개 ü"
    assert translated("a.properties", b"#\xa9\na=Caf\xe9", writing("개 ü")) == b"#\xa9\na=\\uAC1C \xfc"


def test_another_encoding_is_not_taken_for_latin_1():
    assert texts("a.properties", "# 저장 단추\na=Save".encode("cp949")) == ["Save"]
    with pytest.raises(ZooError, match="encoding"):
        texts("a.properties", "a=저장하기".encode("cp949"))


def test_apostrophes_are_doubled_only_beside_an_argument():
    assert translated("a.properties", "a=Go {0}", saying("L'eau <s0/>")) == "a=L''eau {0}"
    assert translated("a.properties", "a=Go", saying("L'eau")) == "a=L'eau"
    assert translated("a.properties", "a=%s of %d", saying("<s1/> l'<s0/>")) == "a=%2$d l'%1$s"


def test_each_branch_of_a_choice_is_translated():
    assert "{0,choice,0#NO FILES|1#ONE FILE|1<{0} FILES}" in translated("a.properties", BUNDLE)
    assert texts("a.properties", "a=dog.png\nb=true") == []


def test_an_update_keeps_the_targets_comments_and_separators():
    target = "gone = x\ngone = y\n# Ours\ntitle = Guten \\\n  Morgen\n\nnext = {0}"
    assert updated("a.properties", BUNDLE, target, write={"spaced key": " a", "files": "b"}, remove=["gone"]) == (
        "# Ours\ntitle = Guten \\\n  Morgen\nspaced\\ key = \\ a\n\nnext = {0}\nfiles = b"
    )


@pytest.mark.peers
@pytest.mark.skipif(not shutil.which("javac"), reason="Needs a JDK.")
def test_java_formats_a_translated_message(tmp_path):
    (tmp_path / "a.properties").write_text(translated("a.properties", "a=Go {0}", saying("L'été { <s0/>")))
    (tmp_path / "A.java").write_text(
        "class A { public static void main(String[] arguments) throws Exception { var p = new java.util.Properties();"
        'p.load(new java.io.FileInputStream("a.properties"));'
        'System.out.write(java.text.MessageFormat.format(p.getProperty("a"), "x").getBytes("UTF-8"));'
        "System.out.flush(); } }"
    )
    assert subprocess.check_output(["java", "A.java"], cwd=tmp_path).decode() == "L'été { x"
