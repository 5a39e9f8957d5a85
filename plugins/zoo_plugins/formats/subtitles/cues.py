"""SubRip and WebVTT. Only the words of cues change, and a sentence that runs over several is translated whole."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from zoo.documents import Edit, Job, TextFormat
from zoo.documents.markup import Token, escape, pair, passage_of
from zoo_plugins.formats.subtitles.segmentation import distribute
from zoo_plugins.formats.subtitles.sentences import SPEAKER, Chunk, Cue, sentences

_TIME = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_LEAD = re.compile(rf"^(?:[\s♪♫]|{SPEAKER})++")
_TURN = "\n"


class SubRip(TextFormat):
    joins_lines = True
    tag = r"(?i:</?(?P<name>[ibus]|font)(?:\s[^<>\n]*)?>)|\{[\\yY][^{}\n]*\}"

    def edits(self, text: str, job: Job) -> Iterator[Edit]:
        chunks = [chunk for cue in self._cues(text, job) for chunk in self._chunks(cue)]
        for sentence in sentences(chunks):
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

    def _cues(self, text: str, job: Job) -> list[Cue]:
        cues: list[Cue] = []
        number, previous, letters = 1, 0, 0
        for index, block in enumerate(re.finditer(r"(?m)(?:^(?=.*[^\s\x1a]).+\n?)++", text)):
            lines, at = block[0].rstrip("\n").split("\n"), block.start()
            number, previous = number + text.count("\n", previous, at), at
            times = [row for row, line in enumerate(lines) if "-->" in line]
            starts = list(accumulate((len(line) + 1 for line in lines), initial=at))
            is_cue = times and (times[0] == 0 or (times[0] == 1 and self.is_label(lines[0])))
            if not is_cue and not self.is_metadata(lines, index == 0):
                if times or not (cues and _goes_on_after_gap(cues[-1], text, at, lines)):
                    slip = len(lines) > 1 and self.is_label(lines[0])
                    raise job.damaged(number + slip, "a cue starts with its times, as in 00:00:01.000 --> 00:00:02.500")
                cues[-1] = replace(cues[-1], text=text[cues[-1].at : starts[-1] - 1])
                job.require_length(len(cues[-1].text), cues[-1].line)
            for row, following in pairwise([*times, len(lines)]):  # There are several where an empty line is missing.
                if not (match := _TIMING.fullmatch(lines[row])):
                    raise job.damaged(number + row, "its times are not like 00:00:01.000 --> 00:00:02.500")
                following -= following < len(lines) and lines[following - 1].strip().isdigit()
                seconds = _seconds(*match.groups()[:4]), _seconds(*match.groups()[4:])
                cues.append(Cue(*seconds, number + row + 1, starts[row + 1], "\n".join(lines[row + 1 : following])))
                job.require_length(len(cues[-1].text), cues[-1].line)
                letters += sum(map(str.isalpha, self.unescape(re.sub(self.tag, "", cues[-1].text))))
                job.check_total(letters)
        return cues

    def _chunks(self, cue: Cue) -> Iterator[Chunk]:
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
                yield Chunk(cue, tokens[body[0] : body[-1] + 1], before, after)

    def _tokens(self, cue: Cue) -> Iterator[Token]:
        """A cue's tokens. A line end, or the space before a second speaker's dash, is one that is named `_TURN`."""
        starting, done = True, 0
        for match in re.finditer(rf"{self.tag}|(?P<turn>\n|(?<=[.!?…]) +(?={SPEAKER})|\Z)", cue.text):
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


def _goes_on_after_gap(cue: Cue, text: str, at: int, lines: list[str]) -> bool:
    """Whether the lines at `at` are a cue's text, after a line of spaces, as YouTube writes, or below its times."""
    gap = text[cue.at + len(cue.text) : at]
    is_broken_cue = any(re.match(r"\s*\d+:\d+.*\d:\d", line) for line in lines[:2])
    return gap.isspace() and not is_broken_cue and (not cue.text or "\n\n" not in gap)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
