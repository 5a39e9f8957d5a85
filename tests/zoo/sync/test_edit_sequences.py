"""Whatever people do in whatever order, no text of theirs is lost and a second run does nothing."""

import json
import os
import random
import re
from difflib import SequenceMatcher
from itertools import chain, count

import pytest

from projects import Project

WORDS = ["dog", "cat", "house", "tree", "walks", "sees", "red", "small", "river", "over", "bread", "garden"]
SHAPES = {
    "md": ("{}\n\n", "## {}\n\n", "- {}\n", "> {}\n\n", "```\n{}\n```\n\n"),
    "html": ("<p>{}</p>\n", "<h2>{}</h2>", "<ul>\n<li>{}</li>\n</ul>\n", "<pre>{}</pre>\n"),
    "txt": ("{}\n", "{}\n\n"),
}
SEEDS = int(os.environ.get("ZOO_SEEDS", "2"))


class People:
    """A writer and a translator at work on one file. Each thing that the translator types has a word of its own."""

    def __init__(self, root, ending, seed):
        self.random, self.numbers, self.ending = random.Random(seed), count(), ending
        self.source, self.target = f"en/a.{ending}", f"de/a.{ending}"
        self.project, self.history, self.log = Project(root, "en", "{lang}"), [], []
        self.items = [self.item() for _ in range(6)]
        self.typed, self.recorded, self.kinds = set(), set(), 2 if seed % 2 else None  # Half of them only correct.

    def sentence(self):
        return " ".join(self.random.choices(WORDS, k=self.random.randint(2, 9))).capitalize() + "."

    def item(self, text=None):
        return f"k{next(self.numbers)}", self.random.choice(SHAPES.get(self.ending, [""])), text or self.sentence()

    def write_source(self):
        if self.ending == "json":
            text = json.dumps({key: text for key, _, text in self.items}, indent=2)
        elif self.ending == "po":
            text = "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in dict.fromkeys(item[2] for item in self.items))
        elif self.ending == "srt":
            cues = enumerate(self.items, 1)
            text = "".join(f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:01,000\n{item[2]}\n\n" for n, item in cues)
        else:
            text = re.sub(
                r"(?m)^(- .*\n)(?=[^-\n])", "\\1\n", "".join(shape.format(text) for _, shape, text in self.items)
            )
        self.project[self.source] = text
        self.history.append(list(self.items))

    def edit_source(self):
        items, choose = self.items, self.random.choice
        key, shape, text = items[at := self.random.randrange(len(items))]
        self.log.append(kind := choose(["add", "repeat", "remove", "reword", "rewrite", "move", "rename", "revert"]))
        if kind in ("add", "repeat"):
            items.insert(self.random.randint(0, len(items)), self.item(text * (kind == "repeat")))
        elif kind in ("reword", "rewrite"):
            items[at] = key, shape, f"{text[:-1]} {choose(WORDS)}." if kind == "reword" else self.sentence()
        elif kind == "rename":
            items[at] = self.item(text)
        elif kind == "revert":
            self.items = list(choose(self.history))
        elif len(items) > 2:
            item = items.pop(at)
            items[(at := self.random.randint(0, len(items))) : at] = [item] * (kind == "move")
        self.write_source()

    def edit_target(self):
        text, word = self.project[self.target], f"Wort{next(self.numbers)}x"
        if not (places := list(re.finditer(r"\b[A-Z]{3,}[A-Z ]*\.", text))):
            return
        start, end = self.random.choice(places).span()
        old, breaks = (
            text[start:end],
            {"md": "\n\n", "html": "</p>\n<p>", "txt": "\n", "srt": "\n"}.get(self.ending, " "),
        )
        choices = {"correct": f"{old[:-1]} {word}.", "retype": f"Ganz {word}.", "insert": f"{old}{breaks}Dazu {word}."}
        choices |= {"split": f"{old.replace(' ', breaks, 1)[:-1]} {word}.", "delete": ""}
        self.log.append(kind := self.random.choice(list(choices)[: self.kinds]))
        self.project[self.target] = text[:start] + choices[kind] + text[end:]
        self.typed |= {word} if choices[kind] else set()

    def mishap(self):
        project = self.project
        self.log.append(kind := self.random.choice(["no lock", "no target", "crlf", "merged"]))
        if kind == "no lock":  # What only the lock had goes with it.
            project["zoo.lock"], self.recorded = "", set()
            self.typed = {word for word in self.typed if word in project[self.target]}
        elif kind == "no target":  # And so does what only the target had.
            project[self.target], self.typed = None, self.typed & self.recorded
        elif kind == "crlf":
            project[self.target] = re.sub("\r?\n", "\r\n", project[self.target])
        else:
            sides = project["zoo.lock"].splitlines(), self.earlier.splitlines()  # A merge that keeps both.
            changes = SequenceMatcher(None, *sides, autojunk=False).get_opcodes()
            hunks = (sides[0][a:b] + sides[1][c:d] * (kind != "equal") for kind, a, b, c, d in changes)
            project["zoo.lock"] = "\n".join(chain(*hunks))

    def content(self, text):
        """What a model's translation shares with its source. Messages keep the order that the target has."""
        if self.ending == "po":
            return sorted(re.findall(r'(?m)^msgid "(.+)"', text))
        return json.loads(text.upper()) if self.ending == "json" else "".join(text.upper().split())

    def sync(self):
        project, files = self.project, self.project.files()
        before, self.earlier = files.get(self.target, b"").decode(), files.get("zoo.lock", b"").decode()
        report = project.settle(
            **{"accept": "all"} if self.random.random() < 0.3 and project.sync(dry_run=True).of("stale") else {}
        )
        self.log.append("sync")
        after, kept = project[self.target], str(project.kept())
        assert not [word for word in self.typed if word not in after + kept], self.log
        if report.of("unpaired"):
            assert after == before
            return False
        if not report.of("remove"):
            assert not [word for word in self.typed if word in before and word not in after], self.log
        if "Wort" not in after + project["zoo.lock"] and not {"no lock", "delete", "merged"} & {*self.log}:
            assert self.content(after) == self.content(project[self.source]), self.log
        if not {"no lock", "merged", "delete", "insert", "split"} & {*self.log} and self.ending != "po":
            given, written = (re.findall(r"[A-Z][\w ]*\.", text) for text in (project[self.source], after))
            assert len(given) == len(written), self.log
            if self.ending != "json":  # Each text is in its source's place, and the model's are current.
                assert all("Wort" in b or a.upper() == b.upper() for a, b in zip(given, written, strict=True)), self.log
        self.recorded = set(self.typed)
        return True


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("ending", ["md", "html", "txt", "srt", "json", "po"])
def test_no_persons_text_is_lost(tmp_path, ending, seed):
    people = People(tmp_path, ending, seed)
    people.write_source()
    people.sync()
    for _ in range(5):
        for _ in range(people.random.randint(1, 4)):
            people.random.choice([people.edit_source, people.edit_target])()
        if people.random.random() < 0.25:
            people.mishap()
        if not people.sync():
            break
