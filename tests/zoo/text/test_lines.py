import bz2
import gzip
import io
import lzma
import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.errors import ZooError
from zoo.text.lines import MAX_LINE, normalize, read_lines

LINES = ["고양이가 잔다.", "", "Das Café öffnet früh."]
CLEAN = "".join(line + "\n" for line in LINES)


def lines_of(content, encoding="utf-8"):
    return list(read_lines(io.BytesIO(content), encoding))


@pytest.mark.parametrize("space", ["  ", "\t", "\r", "\f", "\x85", "\xa0", "\u2028", "\u202f", "\u3000"])
def test_any_white_space_is_one_space_and_never_a_line_break(space):
    lines = lines_of(f"{space}one{space}two{space}\nthree\n".encode())
    assert [normalize(line) for line in lines] == ["one two", "three"]


def test_normalizing_composes_letters_and_rewrites_nothing_else():
    text = "한글 café ㅋㅋ m² ﬁ Ａ 👩‍🔬"
    assert normalize(unicodedata.normalize("NFD", text)) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.text())
def test_normalizing_twice_changes_nothing_more(text):
    assert normalize(normalize(text)) == normalize(text)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"))),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-16", "utf-32", "utf-32-be"]),
)
def test_lines_come_back_as_they_were_written(lines, end, encoding):
    assert lines_of("".join(line + end for line in lines).encode(encoding), encoding) == lines


@pytest.mark.parametrize("text", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN[:-1]])
def test_a_byte_order_mark_crlf_and_a_missing_last_line_end_change_nothing(text):
    assert lines_of(text.encode()) == LINES


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma), (".GZ", gzip)])
def test_compressed_files_are_read_and_cut_ones_are_refused(tmp_path, suffix, module):
    path = tmp_path / f"text{suffix}"
    path.write_bytes(module.compress(CLEAN.encode()))
    assert list(read_lines(path)) == LINES
    for damaged in (path.read_bytes()[:-12], CLEAN.encode()):
        path.write_bytes(damaged)
        with pytest.raises(ZooError, match="damaged"):
            list(read_lines(path))


@pytest.mark.parametrize("lines", [["one", "two"], ["one", "", "two", ""], ["a line"] * MAX_LINE], ids=len)
def test_a_bare_cr_ends_lines_where_no_lf_does(lines):
    assert lines_of("".join(line + "\r" for line in lines).encode()) == lines
    assert lines_of("\r".join([*lines, "last"]).encode()) == [*lines, "last"]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r\r\n", b"\r"])
def test_an_error_names_its_line_whatever_the_line_ends(end):
    with pytest.raises(ZooError, match="Line 3 "):
        lines_of(end.join([b"one", b"two", b"caf\xe9", b"four"]))


@pytest.mark.parametrize("written", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("read", ["utf-8", "cp949"])
def test_a_byte_order_mark_names_the_encoding(written, read):
    assert lines_of(f"\ufeff{CLEAN}".encode(written), read) == LINES


def test_bytes_that_do_not_decode_give_the_file_the_line_and_the_option(tmp_path):
    path = tmp_path / "old.ko"
    path.write_bytes(b"plain\n" * 5000 + "안녕\n".encode("cp949"))
    with pytest.raises(ZooError, match=r"Line 5001 of .*old\.ko .*`encoding`"):
        list(read_lines(path))
    assert list(read_lines(path, "cp949"))[-1] == "안녕"


@pytest.mark.parametrize(("written", "read"), [("utf-16-le", "utf-8"), ("utf-16-le", "utf-16")])
def test_utf16_is_never_misread(written, read):
    with pytest.raises(ZooError, match=r"Line 1 .*`encoding`"):
        lines_of("plain text\n".encode(written), read)


@pytest.mark.parametrize("encoding", ["korean-ish", "base64"])
def test_an_unknown_encoding_is_named(encoding):
    with pytest.raises(ZooError, match=f"Unknown encoding '{encoding}'"):
        lines_of(b"text", encoding)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(ZooError, match=r"no file .*absent"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(ZooError, match="is a folder"):
        list(read_lines(tmp_path))


def test_a_line_past_the_limit_is_refused_without_being_read():
    longest = "가" * MAX_LINE
    assert lines_of(f"\ufeff{longest}\r\nnext".encode()) == [longest, "next"]
    with pytest.raises(ZooError, match="Line 1"):
        lines_of(f"{longest}a\n".encode())
    stream = io.BytesIO(b"short\n" + b"x" * 50 * MAX_LINE)
    with pytest.raises(ZooError, match=r"Line 2 .* longer than 100,000"):
        list(read_lines(stream))
    assert stream.tell() < 2 * MAX_LINE


def test_an_open_pipe_gives_each_line_as_it_arrives_and_stays_open():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        lines = read_lines(source)
        for line in ["a", *LINES]:
            sink.write(f"{line}\n".encode())
            assert next(lines) == line
        lines.close()
        assert not source.closed


@pytest.mark.parametrize(("data", "kind"), [(b"\x89PNG\r\n\x1a\n\0", "a picture"), (b"PK\3\4\x14\0", "a ZIP archive")])
def test_a_file_that_is_no_text_is_told_so_and_gets_no_advice_on_encodings(data, kind):
    with pytest.raises(ZooError, match=f"is {kind}") as refusal:
        lines_of(data)
    assert "encoding" not in str(refusal.value)
