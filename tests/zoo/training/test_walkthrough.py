"""docs/korean.md, run from the page itself on a made-up sheet."""

import re
import shlex
from importlib.metadata import metadata
from pathlib import Path

from openpyxl import Workbook

import checkpoints
import tiny
from commands import succeed

PAGE = Path(__file__).parents[3] / "docs" / "korean.md"
WORDS = ["빨간", "초록", "파란", "작은", "늙은", "개", "고양이", "새", "집", "나무", "노래한다", "잔다"]
KOREAN = dict(zip(tiny.WORDS, WORDS, strict=True))
SIZES = ["--model.layers", "1", "--model.width", "64", "--model.dropout", "0", "--learning-rate", "0.01"]


def quick(words):
    """The page's command with seconds of training for its minutes, and a local model for its download."""
    words = ["marian" if word.startswith("Helsinki-NLP/") else word for word in words]
    if "--minutes" in words:
        place = words.index("--minutes")
        words[place : place + 2] = ["--steps", "150", *SIZES]
    return words


def test_the_korean_walkthrough_leads_from_a_spreadsheet_to_scored_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = Workbook()
    book.active.append(["SID", "원문", "번역문"])
    for number, (english, _) in enumerate(tiny.pairs(400)):
        book.active.append([number, " ".join(KOREAN[word] for word in english.split()), english])
    book.save("sentences.xlsx")
    checkpoints.save_marian(tmp_path / "marian", languages=("kor", "eng"))

    said = {"train": [], "run": [], "eval": []}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        for program, *words in map(shlex.split, block.splitlines()):
            if program == "pip":
                assert re.fullmatch(r"nmt-zoo\[(\w+)]", words[1])[1] in metadata("nmt-zoo").get_all("Provides-Extra")
            else:
                said[words[0]].append(succeed(*quick(words)).output)

    assert "read 380 pairs" in said["train"][0] and "resuming from step 150" in said["train"][1]
    assert "dog" in said["run"][0]
    into_english, into_korean, _ = (re.search(r"(?im)^bleu +([\d.]+) +(\S+)", scores) for scores in said["eval"])
    assert float(into_english[1]) > 40 and float(into_korean[1]) > 40 and "mecab" in into_korean[2]
