"""The mark before a menu's access key, as in &Open and Save _As. It is taken out, and put back into the translation.

Each cell of a text may have one. `&&`, `R&D` and `snake_case` have none.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

import regex

from zoo.text import units
from zoo.text.capitals import Cost
from zoo.text.inline import STOP, Passage
from zoo.text.spans import Protection

Keys = dict[int, str]
"""For the index of each cell that has an accelerator, its mark and its key, such as `&O`."""
_Edit = tuple[int, int, str]

_CELL = regex.compile(rf"[^\t\n|{STOP}]+")
_MARKED = regex.compile(
    r"(?P<added> ?[(（](?P<mark>[&_])(?P<right>[A-Za-z0-9])[)）])"  # As Chinese, Japanese and Korean have it: 열기(&O).
    r"|(?<![\w&=?])(?P<left>\p{L}*+)(?P<mark>[&_])(?P<right>\p{L}++)(?![\w&=(]|\.\w)"
)
_LONGEST_LABEL = 100  # In characters.
_CLOSING = " .…:：?!。"


def removed(passage: Passage, protection: Protection, cost: Cost) -> tuple[Passage, Keys]:
    """A passage without the marks of its accelerators, and their keys."""
    if "&" not in passage.text and "_" not in passage.text:
        return passage, {}
    edits, keys = [], {}
    for index, cell in enumerate(_CELL.finditer(_prose(passage.text, protection))):
        marked = [m for m in _MARKED.finditer(cell.string, *cell.span()) if _is_accelerator(m, cell[0], cost)]
        if len(marked := [match for match in marked if match["mark"] == "&"] or marked) == 1:
            start, end = marked[0].span("added" if marked[0]["added"] else "mark")
            edits.append((start, end, ""))
            keys[index] = marked[0]["mark"] + marked[0]["right"][0]
    return _edited(passage, edits), keys


def restored(translation: Passage, keys: Keys, protection: Protection) -> Passage:
    """A translation with each mark before one letter of its cell: the same key if it is there, or else the first."""
    return _edited(translation, [*_placed(_prose(translation.text, protection), keys)]) if keys else translation


def _is_accelerator(match: regex.Match[str], cell: str, cost: Cost) -> bool:
    left, mark, right = match["left"], match["mark"], match["right"]
    if match["added"]:
        return True
    is_sentence = cell.rstrip().endswith(".") and not cell.rstrip().endswith("...")
    if len(cell) > _LONGEST_LABEL or (mark == "_" and (cell.count("_") > 1 or (is_sentence and right[0].islower()))):
        return False
    if not left:
        return len(right) > 1 or not is_sentence  # Not &c., nor a prefix that is spoken of.
    if not right.islower() or (left.islower() and len(left + right) == 2):  # AT&T, MAX_SIZE, q&a or x_i.
        return mark == "&" and (left + right).isupper() and len(right) > 2 and cell.isupper() and len(left) < 2
    # Inside a word, it takes the model's vocabulary to tell E_xit from File_name, and pre&vious from rock&roll.
    whole, first, second = (cost(word)[0] for word in (left + right, left, right))
    if mark == "&":
        return whole < first + second or left[0].isupper()
    return whole < first + second if left[0].isupper() else whole == 1 < second


def _placed(prose: str, keys: Keys) -> Iterator[_Edit]:
    cells = list(_CELL.finditer(prose + " "))
    for index, typed in {min(index, len(cells) - 1): key for index, key in reversed(keys.items())}.items():
        mark, key, start, text = typed[0], typed[1], cells[index].start(), cells[index][0]
        letters = [letter.start() for letter in regex.finditer(r"(?<![&_])\p{L}", text)]
        if not letters or (key.isascii() and units.UNSPACED_OR_HANGUL.search(text)):  # No keyboard has their letters.
            yield (at := start + len(text.rstrip(_CLOSING))), at, f"({mark}{key.upper()})"
        else:
            same = [at for at in letters if text[at].lower() == key.lower()]
            at = start + min(same or letters, key=lambda at: text[at - 1 : at].isalpha())
            yield at, at, mark


def _prose(text: str, protection: Protection) -> str:
    """A text with a filler for each of its protected spans, but for those that may be a word with an accelerator."""
    letters = list(text)
    for span in protection.find(text):
        if span.kind != "identifier" or text.count("_", span.start, span.end) > 1:
            letters[span.start : span.end] = "\0" * (span.end - span.start)
    return "".join(letters)


def _edited(passage: Passage, edits: Sequence[_Edit]) -> Passage:
    """A passage with some of its plain text replaced, and its spans and marks moved along."""
    edits = sorted(edits)
    starts, ends = [start for start, _, _ in edits], [0, *(end for _, end, _ in edits)]
    growths = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]
    text = "".join(passage.text[done:start] + new for done, (start, _, new) in zip(ends, edits, strict=False))

    def moved(edge: int) -> int:
        before = bisect_left(starts, edge)
        return max(edge, ends[before]) + growths[before]

    spans = [span.at + growths[bisect_right(starts, span.at)] for span in passage.spans]
    marks = [(moved(mark.start), moved(mark.end)) for mark in passage.marks]
    return passage.moved(text + passage.text[ends[-1] :], spans, marks) if edits else passage
