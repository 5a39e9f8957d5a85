"""The conformance kit for formats."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import SkipTest

from zoo import registry
from zoo.documents import STOP, WORD, Changes, Format, Job, Passage
from zoo.documents.document import Document, load_format
from zoo.errors import ZooError
from zoo.testing.common import require

_SIGNS = " & < > \" ' \\ * _ ` #| [ ] { } %  ß 개 𝔸 z"


def shouted(passage: Passage) -> Passage:
    """A passage with its ASCII letters in capitals: a translation in which nothing moves."""
    return replace(passage, text=re.sub("[a-z]+", lambda match: match[0].upper(), passage.text))


def backwards(passage: Passage) -> Passage:
    """A passage with its characters in reverse order: a translation in which everything moves."""
    size = len(passage.text)
    ranges = [(size - mark.end, size - mark.start) for mark in passage.marks]
    return passage.moved(passage.text[::-1], [size - 1 - span.at for span in passage.spans], ranges)


class FormatConformance:
    """Subclass this with the `name` of a format plugin and some `samples`, and pytest runs every check."""

    name: str
    samples: Sequence[bytes | Path]
    """Files in the format, each with text to translate. The more of the format they use, the more is checked."""
    damaged: Sequence[bytes | Path] = ()
    """Files that it must refuse."""
    fills: bool = False
    """Whether it writes each translation beside its source, as PO does, and not in its place."""

    def test_it_is_a_format_with_endings(self) -> None:
        plugin = registry.find("format", self.name)
        require(issubclass(plugin.load(), Format), "The implementation is not a subclass of zoo.documents.Format.")
        endings = plugin.spec.endings
        require(
            endings and all(re.fullmatch(r"\.\S+", ending) for ending in endings), "Give the spec endings, as ('.md',)."
        )

    def test_passages_have_lines_and_hold_their_spans_and_marks(self) -> None:
        for document in self._documents(self.samples):
            require(passages := document.passages("de"), f"{document.name} gave no passage with words.")
            for line, passage in passages:
                require(isinstance(line, int) and line > 0, f"{passage.text!r} is on line {line}. Count from 1.")
                places = [span.at for span in passage.spans], [(mark.start, mark.end) for mark in passage.marks]
                require(passage.moved(passage.text, *places) == passage, f"The marks of {passage.text!r} do not nest.")

    def test_a_file_with_nothing_to_change_comes_back_byte_for_byte(self) -> None:
        for document in self._documents(self.samples):
            if self.fills:
                document = _translated(document, shouted)
                same = _translated(document, shouted).data == document.data
            else:  # With no target language, since a file may state its own.
                same = document.written(passage for _, passage in document.passages()) == document.data
            require(same, f"{document.name} changed, though nothing in it needed to. Replace only what differs.")

    def test_the_same_passages_are_asked_for_whatever_the_answers(self) -> None:
        for document in self._documents(self.samples):
            same = _asked(document, shouted) == _asked(document, lambda passage: passage)
            require(same, f"Which passages of {document.name} are asked for depends on their translations.")

    def test_translations_reach_the_file(self) -> None:
        self._require_read_back(shouted, "A translation was lost or changed")

    def test_spans_and_marks_may_move(self) -> None:
        self._require_read_back(backwards, "With its spans and marks in another order, a translation was garbled")

    def test_text_stays_text(self) -> None:
        self._require_read_back(lambda passage: replace(passage, text=passage.text + _SIGNS), "Signs were not escaped")

    def test_units_can_be_translated_alone_removed_and_put_back(self) -> None:
        for document in self._documents(self.samples):
            if (units := document.units()) is None:
                raise SkipTest("The format has no units.")
            require(len({unit.key for unit in units}) == len(units), f"Two units of {document.name} have one key.")
            whole = _translated(document, shouted)
            texts = {unit.key: unit.texts for unit in whole.units("de") or ()}
            require(document.updated(whole, Changes(), "de") == whole.data, f"No changes changed {document.name}.")
            require(not document.only(()).passages("de"), "Translate only the units in `job.only`.")
            for key in (unit.key for unit in units if unit.use == "translate" and unit.key in texts):
                less = replace(whole, data=document.updated(whole, Changes(remove=[key]), "de"))
                back = replace(whole, data=document.updated(less, Changes({key: texts[key]}), "de"))
                held = {unit.key: unit.texts for unit in back.units("de") or ()}
                require(
                    held == texts, f"With '{key}' removed and put back, {document.name} became {back.data[:2000]!r}."
                )

    def test_a_damaged_file_is_refused_by_name(self) -> None:
        if not self.damaged:
            raise SkipTest("There are no damaged files to try.")
        for document in self._documents(self.damaged):
            try:
                document.passages("de")
            except ZooError as error:
                require(document.name in str(error), f"The error does not name the file: {error}")
            else:
                require(False, f"The damaged {document.name} was not refused.")

    def test_no_cut_or_changed_byte_gives_a_traceback(self) -> None:
        chance = random.Random(0)
        for document in self._documents(self.samples):
            for turn in range(30):
                at, data = chance.randrange(len(document.data)), document.data
                rest = bytes([chance.choice(data)]) + data[at + 1 :] if turn % 2 else b""
                try:
                    _translated(replace(document, data=data[:at] + rest), backwards)
                except ZooError:
                    continue
                except Exception as error:
                    what = "changed" if rest else "cut"
                    raise AssertionError(f"{document.name}, {what} at byte {at}, raised {error!r}.") from error

    def _require_read_back(self, translate: Callable[[Passage], Passage], fault: str) -> None:
        """The written file can be read, and holds the characters of the translations, in whatever passages."""
        for document in self._documents(self.samples):
            written = _translated(document, translate)
            actual = _characters([passage for _, passage in written.passages("de")])
            if self.fills:
                fewer = len(written.passages("de")) < len(document.passages("de"))
                copied = _translated(document, lambda passage: passage)
                require(fewer and written.data != copied.data, f"{fault} in {document.name}.")
            else:
                wanted = _characters([translate(passage) for _, passage in document.passages("de")])
                require(actual == wanted, f"{fault} in {document.name}, which became {written.data[:2000]!r}.")

    def _documents(self, files: Sequence[bytes | Path]) -> Iterator[Document]:
        require(files, "Give the kit at least one file in `samples`.")
        for number, file in enumerate(files, 1):
            name, data = (file.name, file.read_bytes()) if isinstance(file, Path) else (f"file {number}", file)
            yield Document(name, data, load_format(self.name))


def _translated(document: Document, translate: Callable[[Passage], Passage]) -> Document:
    translations = [translate(passage) for _, passage in document.passages("de")]
    return replace(document, data=document.written(translations, "de"))


def _asked(document: Document, translate: Callable[[Passage], Passage]) -> list[str]:
    """The texts that the format asks to have translated, when it gets these answers."""
    texts: list[str] = []

    def answer(passage: Passage, line: int) -> Passage:
        texts.append(passage.text)
        return translate(passage)

    document.format.rewrite(document.data, Job(name=document.name, language="de", translate=answer))
    return texts


def _characters(passages: Sequence[Passage]) -> list[str]:
    return sorted(re.sub(rf"[\s{WORD}{STOP}]", "", "".join(passage.text for passage in passages)))
