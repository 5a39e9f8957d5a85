"""SubRip and WebVTT. Only the words of cues change, and a sentence that runs over several is translated whole."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from zoo.documents import Edit, Job, TextFormat
from zoo.documents.markup import Token, escape, pair, passage_of
from zoo_plugins.formats.subtitles.sharing import shared

LONGEST_PAUSE = 3.0
"""The most seconds between two cues of one sentence."""
LONGEST_SENTENCE = 400
"""After this many characters with no full stop, as in automatic captions, a cue starts anew."""

_TIME = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_SPEAKER = r"(?:[-‐‑–—]+(?![\d-])|>>+|(?:&gt;){2,})"
_LEAD = re.compile(rf"^(?:[\s♪♫]|{_SPEAKER})++")
_TURN = "\n"
_ENDED = re.compile(r"""[.!?…。！？؟।\])）]["'”’“»」』]*$""")


@dataclass(frozen=True)
class _Cue:
    start: float
    end: float
    line: int
    """That of its first line of text."""
    at: int
    text: str


@dataclass(frozen=True)
class _Piece:
    """The words on one line of a cue, or one speaker's part of it, without the dash and the styles round them."""

    cue: _Cue
    tokens: list[Token]
    before: str
    after: str

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)


class SubRip(TextFormat):
    tag = r"(?i:</?(?P<name>[ibus]|font)(?:\s[^<>\n]*)?>)|\{[\\yY][^{}\n]*\}"

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        pieces = [piece for cue in self._cues(text, job) for piece in self._pieces(cue)]
        for sentence in _sentences(pieces):
            gap = Token("text", " ", text=" ")
            tokens = [replace(token, partner=None) for piece in sentence for token in (gap, *piece.tokens)][1:]
            pair(tokens)
            passage = passage_of(tokens, range(len(tokens)), "html")
            if (translation := job.translate(passage, sentence[0].cue.line)) == passage:
                continue
            cues = [[piece.text for piece in group] for _, group in groupby(sentence, lambda piece: piece.cue)]
            for piece, written in zip(sentence, shared(translation, cues, self.escape), strict=True):
                start, last = piece.tokens[0].at, piece.tokens[-1]
                emptied = not written and text[start - 1] == "\n"  # An empty line would end the cue.
                yield Edit(start - emptied, last.at + len(last.source), written)

    def escape(self, text: str) -> str:
        """Text as a cue holds it. SubRip has no escapes, so what would be syntax gets a sign that looks like it."""
        return re.sub(self.tag, lambda found: "‹" + found[0][1:], text).replace("-->", "→")

    def unescape(self, source: str) -> str:
        return source

    def is_aside(self, block: list[str], first: bool) -> bool:
        """Whether some lines between empty ones are meant to be no cue."""
        return False

    def is_label(self, line: str) -> bool:
        """Whether a line may name the cue whose times follow it."""
        return line.strip().isdigit()

    def _cues(self, text: str, job: Job) -> Iterator[_Cue]:
        number, previous = 1, 0
        for index, block in enumerate(re.finditer(r"(?m)(?:^(?=.*[^\s\x1a]).+\n?)+", text)):
            lines, at = block[0].rstrip("\n").split("\n"), block.start()
            number, previous = number + text.count("\n", previous, at), at
            times = [row for row, line in enumerate(lines) if "-->" in line]
            aside = self.is_aside(lines, index == 0)
            if not aside and not (times and (times[0] == 0 or (times[0] == 1 and self.is_label(lines[0])))):
                slip = len(lines) > 1 and self.is_label(lines[0])
                raise job.damaged(number + slip, "a cue starts with its times, as in 00:00:01.000 --> 00:00:02.500")
            starts = list(accumulate((len(line) + 1 for line in lines), initial=at))
            for row, following in pairwise([*times, len(lines)]):  # There are several where an empty line is missing.
                if not (found := _TIMING.fullmatch(lines[row])):
                    raise job.damaged(number + row, "its times are not like 00:00:01.000 --> 00:00:02.500")
                following -= following < len(lines) and lines[following - 1].strip().isdigit()
                seconds = _seconds(*found.groups()[:4]), _seconds(*found.groups()[4:])
                yield _Cue(*seconds, number + row + 1, starts[row + 1], "\n".join(lines[row + 1 : following]))

    def _pieces(self, cue: _Cue) -> Iterator[_Piece]:
        tokens = list(self._tokens(cue))
        pair(tokens)
        rows = [list(row) for ends, row in groupby(range(len(tokens)), lambda i: tokens[i].name == _TURN) if not ends]
        worded = [[index for index in row if tokens[index].text.strip()] for row in rows]
        inside = {index for words in worded if words for index in range(words[0], words[-1] + 1)}
        inside |= {partner for index in inside if (partner := tokens[index].partner) is not None}
        for row in rows:
            if body := [index for index in row if index in inside]:
                before = "".join(token.source for token in tokens[row[0] : body[0]])
                after = "".join(token.source for token in tokens[body[-1] + 1 : row[-1] + 1])
                yield _Piece(cue, tokens[body[0] : body[-1] + 1], before, after)

    def _tokens(self, cue: _Cue) -> Iterator[Token]:
        """A cue's tokens. A line end, or the space before a second speaker's dash, is one that is named `_TURN`."""
        starting, done = True, 0
        for found in re.finditer(rf"{self.tag}|(?P<turn>\n|(?<=[.!?…]) +(?={_SPEAKER})|\Z)", cue.text):
            source, at = cue.text[done : found.start()], cue.at + done
            words = _LEAD.sub("", source) if starting else source
            lead, words = source[: len(source) - len(words)], words.rstrip(" \t♪♫")
            yield Token("other", lead, at=at)
            yield Token("text", words, text=self.unescape(words), at=at + len(lead))
            trail = source[len(lead + words) :]
            yield Token(
                "other" if trail.strip() else "text", trail, text=" " * trail.isspace(), at=at + len(lead + words)
            )
            starting, done = (starting and not words) or found["turn"] is not None, found.end()
            name = _TURN if found["turn"] else (found["name"] or "").lower()
            token = Token("other", found[0], name, at=cue.at + found.start(), line=cue.line)
            yield replace(token, kind="end" if found[0][1] == "/" else "start") if found["name"] else token


class WebVtt(SubRip):
    tag = r"</?(?P<name>[a-zA-Z]+)(?:[.\s][^<>\n]*)?>|<[\d:.]+>"

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        if not re.match(r"\s*WEBVTT\b", text):
            raise job.damaged(1, "a WebVTT file starts with WEBVTT")
        return super().edits(text, job)

    def escape(self, text: str) -> str:
        return escape(text)

    def unescape(self, source: str) -> str:
        return html.unescape(source)

    def is_aside(self, block: list[str], first: bool) -> bool:
        return first or re.match(r"(NOTE|STYLE|REGION)\b", block[0]) is not None

    def is_label(self, line: str) -> bool:
        return True


def _sentences(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """The pieces, in runs that are translated as one."""
    sentence: list[_Piece] = []
    for piece in pieces:
        if sentence and not _goes_on(sentence, piece):
            yield sentence
            sentence = []
        sentence.append(piece)
    if sentence:
        yield sentence


def _goes_on(sentence: list[_Piece], piece: _Piece) -> bool:
    last = sentence[-1]
    voices = [re.findall(r"<v[\s.][^>]*>", each.before) for each in (sentence[0], piece)]
    if re.search(_SPEAKER, re.sub(r"<[^>]*>|\{[^}]*\}", "", piece.before)) or voices[1] not in ([], voices[0]):
        return False
    if piece.text.startswith(("[", "(")) or re.search("[♪♫]", last.after + piece.before):
        return False
    if _ENDED.search(last.text.rstrip()) and not (last.text.rstrip().endswith((".", "…")) and piece.text[0].islower()):
        return False
    if piece.cue is last.cue:
        return True
    timed = any(re.search(r"<[\d:.]+>", each.cue.text) for each in (last, piece))  # A word's time must stay in its cue.
    short = sum(len(each.text) for each in sentence) < LONGEST_SENTENCE
    return short and not timed and -LONGEST_PAUSE <= piece.cue.start - last.cue.end <= LONGEST_PAUSE


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
