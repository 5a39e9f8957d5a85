"""SubRip and WebVTT. Only the words of cues change, and a sentence that runs over several is translated whole."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from zoo.documents import Edit, Job, TextFormat
from zoo.documents.markup import Token, escape, pair, passage_of
from zoo_plugins.formats.subtitles.segmentation import distribute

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
class _Chunk:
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
        chunks = [chunk for cue in self._cues(text, job) for chunk in self._chunks(cue)]
        for sentence in _sentences(chunks):
            gap = Token("text", " ", text=" ")
            tokens = [replace(token, partner=None) for chunk in sentence for token in (gap, *chunk.tokens)][1:]
            pair(tokens)
            passage = passage_of(tokens, range(len(tokens)), "html")
            if (translation := job.translate(passage, sentence[0].cue.line)) == passage:
                continue
            cues = [[chunk.text for chunk in group] for _, group in groupby(sentence, lambda chunk: chunk.cue)]
            for chunk, written in zip(sentence, distribute(translation, cues, self.escape), strict=True):
                start, last = chunk.tokens[0].at, chunk.tokens[-1]
                emptied = not written and text[start - 1] == "\n"  # An empty line would end the cue.
                yield Edit(start - emptied, last.at + len(last.source), written)

    def escape(self, text: str) -> str:
        """Text as a cue holds it. SubRip has no escapes, so what would be syntax gets a sign that looks like it."""
        return re.sub(self.tag, lambda match: "‹" + match[0][1:], text).replace("-->", "→")

    def unescape(self, source: str) -> str:
        return source

    def is_metadata(self, block: list[str], first: bool) -> bool:
        """Whether a block of lines is a header, a comment or a style, and no cue."""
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
            metadata = self.is_metadata(lines, index == 0)
            if not metadata and not (times and (times[0] == 0 or (times[0] == 1 and self.is_label(lines[0])))):
                slip = len(lines) > 1 and self.is_label(lines[0])
                raise job.damaged(number + slip, "a cue starts with its times, as in 00:00:01.000 --> 00:00:02.500")
            starts = list(accumulate((len(line) + 1 for line in lines), initial=at))
            for row, following in pairwise([*times, len(lines)]):  # There are several where an empty line is missing.
                if not (match := _TIMING.fullmatch(lines[row])):
                    raise job.damaged(number + row, "its times are not like 00:00:01.000 --> 00:00:02.500")
                following -= following < len(lines) and lines[following - 1].strip().isdigit()
                seconds = _seconds(*match.groups()[:4]), _seconds(*match.groups()[4:])
                yield _Cue(*seconds, number + row + 1, starts[row + 1], "\n".join(lines[row + 1 : following]))

    def _chunks(self, cue: _Cue) -> Iterator[_Chunk]:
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
                yield _Chunk(cue, tokens[body[0] : body[-1] + 1], before, after)

    def _tokens(self, cue: _Cue) -> Iterator[Token]:
        """A cue's tokens. A line end, or the space before a second speaker's dash, is one that is named `_TURN`."""
        starting, done = True, 0
        for match in re.finditer(rf"{self.tag}|(?P<turn>\n|(?<=[.!?…]) +(?={_SPEAKER})|\Z)", cue.text):
            source, at = cue.text[done : match.start()], cue.at + done
            words = _LEAD.sub("", source) if starting else source
            lead, words = source[: len(source) - len(words)], words.rstrip(" \t♪♫")
            yield Token("other", lead, at=at)
            yield Token("text", words, text=self.unescape(words), at=at + len(lead))
            trail = source[len(lead + words) :]
            yield Token(
                "other" if trail.strip() else "text", trail, text=" " * trail.isspace(), at=at + len(lead + words)
            )
            starting, done = (starting and not words) or match["turn"] is not None, match.end()
            name = _TURN if match["turn"] else (match["name"] or "").lower()
            token = Token("other", match[0], name, at=cue.at + match.start(), line=cue.line)
            yield replace(token, kind="end" if match[0][1] == "/" else "start") if match["name"] else token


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

    def is_metadata(self, block: list[str], first: bool) -> bool:
        return first or re.match(r"(NOTE|STYLE|REGION)\b", block[0]) is not None

    def is_label(self, line: str) -> bool:
        return True


def _sentences(chunks: list[_Chunk]) -> Iterator[list[_Chunk]]:
    """The chunks, in runs that are translated as one."""
    sentence: list[_Chunk] = []
    for chunk in chunks:
        if sentence and not _continues(sentence, chunk):
            yield sentence
            sentence = []
        sentence.append(chunk)
    if sentence:
        yield sentence


def _continues(sentence: list[_Chunk], chunk: _Chunk) -> bool:
    last = sentence[-1]
    voices = [re.findall(r"<v[\s.][^>]*>", side.before) for side in (sentence[0], chunk)]
    if re.search(_SPEAKER, re.sub(r"<[^>]*>|\{[^}]*\}", "", chunk.before)) or voices[1] not in ([], voices[0]):
        return False
    if chunk.text.startswith(("[", "(")) or re.search("[♪♫]", last.after + chunk.before):
        return False
    if _ENDED.search(last.text.rstrip()) and not (last.text.rstrip().endswith((".", "…")) and chunk.text[0].islower()):
        return False
    if chunk.cue is last.cue:
        return True
    timed = any(re.search(r"<[\d:.]+>", side.cue.text) for side in (last, chunk))  # A word's time stays put.
    short = sum(len(earlier.text) for earlier in sentence) < LONGEST_SENTENCE
    return short and not timed and -LONGEST_PAUSE <= chunk.cue.start - last.cue.end <= LONGEST_PAUSE


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
