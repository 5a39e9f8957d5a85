"""Every command keeps the rule for outputs, and drops no flag and no key."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import tiny
from commands import refusal, succeed
from zoo.cli import zoo

RUN = "run --model MODEL --search greedy --max-length 3"
WRITING = {
    f"{RUN} -i text.en -o": "out.txt",
    f"{RUN} -i text.en --resume -o": "out.txt",
    f"{RUN} -i a.pot -o": "out.po",
    f"{RUN} dog -o lines --review": "out.csv",
    "augment --pair en-de --method copy -i text.de -o": "out.jsonl",
    "compare --pair en-de --metric chrf --src text.en --ref text.de --hyp text.de -o": "out.html",
    "export --model LM -o": "out.arpa",
}


@pytest.fixture
def words(untrained, lms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.corpus(tmp_path / "text", 3)
    Path("a.pot").write_text('msgid "dog"\nmsgstr ""\n')
    return lambda command: [str({"MODEL": untrained, "LM": lms / "words"}.get(w, w)) for w in command.split()]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITING)
def test_each_command_keeps_a_persons_file_and_replaces_its_own(words, command, monkeypatch, tmp_path_factory):
    command = words(f"{command} {(out := Path(WRITING[command]))}")
    out.write_bytes(b"mine\n" * 3)
    before, refused = files(), CliRunner().invoke(zoo, command)
    assert refused.exit_code == 1 and "--overwrite" in refused.stderr
    assert files() == before
    succeed(*command, "--overwrite")
    written = out.read_bytes()
    assert b"mine" not in written
    succeed(*command)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("elsewhere")))
    succeed(*command)
    out.write_bytes(written + b"mine\n")
    assert "--overwrite" in CliRunner().invoke(zoo, command).stderr
    assert out.read_bytes() == written + b"mine\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run -i text.en -o mine --model", "mine"),
        ("run dog --review mine.csv --model", "mine.csv"),
        ("compare --data text --model", "compare.html"),
        ("augment -i text.en --pair de-en -o mine.jsonl --model", "mine.jsonl"),
        ("distill --data text.en --pair en-de --out student --teacher", "student.pairs.jsonl"),
    ],
)
def test_what_cannot_come_out_the_same_is_refused_before_the_model_is_loaded(words, command, name):
    Path(name).write_text("mine\n")
    assert "--overwrite" in refusal(*words(command), "./no-such-model")


@pytest.mark.parametrize("empty", [b"", b"\xef\xbb\xbf\r\n \n"])
@pytest.mark.parametrize(
    "flags", ["-o out.txt", "-o out.gz --format jsonl", "-o out.md", "-o out --resume", "--review out.csv"]
)
def test_empty_input_replaces_nothing(words, flags, empty):
    Path("in.md").write_text("dog\n")
    succeed(*(command := words(f"{RUN} -i in.md {flags} --overwrite")))
    Path("in.md").write_bytes(empty)
    before, refused = files(), CliRunner().invoke(zoo, command)
    assert refused.exit_code == 1 and "input" in refused.stderr.splitlines()[-1]
    assert files() == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and devices")
def test_a_private_input_gives_private_outputs_and_a_device_takes_anything(words):
    Path("text.en").chmod(0o600)
    succeed(*words(f"{RUN} -i text.en -o out --review out.csv"))
    assert {Path(name).stat().st_mode & 0o777 for name in ("out", "out.csv")} == {0o600}
    succeed(*words(f"{RUN} -i text.en -o /dev/null --review /dev/null"))


@pytest.mark.parametrize("review", ["in/table.csv", "out/table.csv"])
def test_a_review_lands_on_no_file_of_a_folder(words, review):
    for folder in ("in", "out"):
        Path(folder).mkdir()
    Path("a.pot").rename("in/a.pot")
    Path("in/table.csv").write_text("a,b\n")
    assert "would overwrite" in refusal(*words(f"{RUN} -i in -o out --overwrite --review {review}"))


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("run -i a --input=b", "--input"),
        ("run --to de --to fr dog", "--to"),
        ("run --split --no-split dog", "--no-split"),
        ("run --search.size 2 --search.size=3 dog", "--search.size"),
        ("train --model rnn --data a --steps 1 --steps 2", "--steps"),
        ("eval --data a --data b", "--data"),
        ("score --hyp a --hyp b", "--hyp"),
        ("import a --lang de --out b --out c", "--out"),
        ("compare --model a --data b --search beam,size=2,size=3", "--search"),
    ],
)
def test_a_repeated_flag_is_an_error(words, command, flag):
    refused = CliRunner().invoke(zoo, words(command))
    assert refused.exit_code == 1 and flag in refused.stderr and "more than once" in refused.stderr


@pytest.mark.parametrize("flag", ["--to", "--from", "--via"])
@pytest.mark.parametrize("languages", ["de,fr", "de, fr", "de-DE fr-FR", "German,French", "de+fr", "de;fr", "de,"])
def test_a_list_of_languages_is_an_error(flag, languages):
    assert f"{flag} takes one language" in refusal("run", "--model", "no-such-model", flag, languages, "dog")


@pytest.mark.parametrize("language", ["Chinese, Taiwan", "Swiss German", "Serbian (Latin, Serbia)", "sr_RS@latin"])
def test_a_name_of_several_words_is_one_language(language):
    assert "no-such-model" in refusal("run", "--model", "no-such-model", "--to", language, "dog")


def test_glossaries_combine_and_a_job_knows_each(words):
    Path("a.csv").write_text("en,de\ndog,Erster\n")
    Path("b.tsv").write_text("en\tde\ndog\tZweiter\ncat\tMieze\n")
    command = [*words(f"{RUN} --glossary a.csv --glossary b.tsv -o out --resume"), "dog cat"]
    assert "'dog' in several ways" in succeed(*command).stderr
    assert [term in Path("out").read_text("utf-8") for term in ("Erster", "Mieze", "Zweiter")] == [True, True, False]
    Path("b.tsv").write_text("en\tde\ncat\tKater\n")
    assert "--glossary with other terms" in refusal(*command)


TMX = '<tmx><body><tu><tuv xml:lang="en"><seg>dog</seg></tuv><tuv xml:lang="de"><seg>Hund</seg></tuv></tu></body></tmx>'


@pytest.mark.parametrize(("name", "text"), [("m.TMX", TMX), ("m.xml", TMX), ("de.po", 'msgid "dog"\nmsgstr "Hund"\n')])
def test_a_memory_is_no_glossary(words, name, text):
    Path(name).write_text(text)
    assert "--memory" in refusal(*words(f"{RUN} dog --glossary {name}"))


@pytest.mark.parametrize(
    ("name", "text", "fitting"),
    [
        ("en.YML", "# Greetings\nhello: Hello\n", "yaml"),
        ("a.toml", '# Site\ntitle = "Dogs"\n', None),
        ("a.csv", "id,text\n1,dog\n", None),
        ("a.jsonl", '{"text": "dog"}\n', None),
        ("strings.xml", "<resources/>\n", "android"),
        ("pom.xml", "<project/>\n", None),
        ("layout", '<?xml version="1.0"?>\n<a>dog</a>\n', None),
        ("requirements-dev.txt", "requests\n", None),
        ("package.json", '{"name": "dog"}\n', "json"),
        ("en.arb", '{\n"title": "dog"\n}\n', "arb"),
        ("page.xml", "<html><p>dog</p></html>\n", "html"),
    ],
)
def test_a_structured_file_is_refused_with_only_a_format_that_fits(words, name, text, fitting):
    Path(name).write_text(text)
    said = refusal(*words(f"{RUN} -i {name} -o out"))
    assert {part.split()[0].rstrip(".") for part in said.split("--input-format ")[1:]} - {"text"} == {fitting} - {None}
    succeed(*words(f"{RUN} -i {name} -o out --input-format {fitting or 'text'}"))


@pytest.mark.parametrize("text", ["# Greetings\nhello: Hello\nbye: Bye\n", '{"a": "dog"}\n{"a": "cat"}\n'])
def test_no_format_is_hinted_for_keys_under_a_name_that_tells_nothing(words, text):
    Path("data").write_text(text)
    assert "--input-format" not in succeed(*words(f"{RUN} -i data")).stderr


def test_lines_may_end_in_a_bare_carriage_return(words):
    Path("old.en").write_bytes(Path("text.en").read_bytes().replace(b"\n", b"\r"))
    assert succeed(*words(f"{RUN} -i old.en")).stdout == succeed(*words(f"{RUN} -i text.en")).stdout
