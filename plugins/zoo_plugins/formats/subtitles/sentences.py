"""Finding the sentences that run over several cues.

Joining two utterances puts words into the wrong cue, and many subtitles have no full stops. So it takes evidence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from zoo.documents.markup import Token

LONGEST_PAUSE = 3.0
"""The most seconds between two cues of one sentence."""
LONGEST_SENTENCE = 400
"""After this many characters with no full stop, a line starts anew."""
SPEAKER = r"(?:[-‐‑–—]+(?![\d-])|>>+|(?:&gt;){2,})"
"""What starts a new speaker's words."""

_CLOSERS = r"""["'”’“»」』]*$"""
_ENDED = re.compile(rf"[.!?…。！？؟।\])）]{_CLOSERS}")
_FULL_STOP = re.compile(rf"[.。।]{_CLOSERS}")
_UNFINISHED = re.compile(r"(?:[,،、，]|\b(?:a|and|my|or|our|the|their|your|Mrs?\.|Ms\.|Dr\.))$")
"""The end of a line at which no sentence ends."""
_PREPOSITION = re.compile(r"\b(?:an|at|but|by|for|from|in|into|of|on|than|that|to|with)$")
_QUESTION = re.compile(r"(?i)\b(?:what|where|which|who)\b")  # It may end in a preposition: What are you looking at


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    line: int
    """That of its first line of text."""
    at: int
    text: str


@dataclass(frozen=True)
class Chunk:
    """The words on one line of a cue, or one speaker's part of it, without the dash and the styles round them."""

    cue: Cue
    tokens: list[Token]
    before: str
    after: str

    @cached_property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)


def sentences(chunks: list[Chunk]) -> Iterator[list[Chunk]]:
    """A file's chunks, in runs that are translated as one."""
    last_lines = {chunk.cue.at: chunk.text.rstrip() for chunk in chunks}.values()
    has_full_stops = 4 * sum(bool(_FULL_STOP.search(line[-9:])) for line in last_lines) >= len(last_lines)
    # Rolling captions show each line again in the next cue. Alone, it gets the same translation in both.
    rolled = {
        index + side
        for index, (chunk, following) in enumerate(pairwise(chunks))
        for side in (0, 1)
        if chunk.cue is not following.cue and chunk.text == following.text
    }
    sentence: list[Chunk] = []
    for index, chunk in enumerate(chunks):
        if sentence and (rolled & {index - 1, index} or not _continues(sentence, chunk, has_full_stops)):
            yield sentence
            sentence = []
        sentence.append(chunk)
    if sentence:
        yield sentence


def _continues(sentence: list[Chunk], chunk: Chunk, has_full_stops: bool) -> bool:
    """Whether a chunk goes on with a sentence. `has_full_stops` says whether the file marks its sentences' ends."""
    last, ending = sentence[-1], sentence[-1].text.rstrip()[-20:]
    voices = [re.findall(r"<v[\s.][^>]*>", side.before) for side in (sentence[0], chunk)]
    if re.search(SPEAKER, re.sub(r"<[^>]*>|\{[^}]*\}", "", chunk.before)) or voices[1] not in ([], voices[0]):
        return False
    if chunk.text.startswith(("[", "(")) or re.search("[♪♫]", last.after + chunk.before):
        return False
    if sum(len(earlier.text) for earlier in sentence) >= LONGEST_SENTENCE:
        return False
    is_unfinished, starts_small = _UNFINISHED.search(ending), chunk.text.lstrip(".…\"'“‘„«¿¡ ")[:1].islower()
    if _ENDED.search(ending) and not is_unfinished and not (ending.endswith((".", "…")) and starts_small):
        return False
    if chunk.cue is last.cue:
        return True
    is_timed = any(re.search(r"<[\d:.]+>", side.cue.text) for side in (last, chunk))  # A word's time stays put.
    if is_timed or abs(chunk.cue.start - last.cue.end) > LONGEST_PAUSE:
        return False
    if is_unfinished:
        return True
    if not has_full_stops:  # A small letter means something only where sentences start with a capital.
        return starts_small and sentence[0].text[0].isupper() and not re.match(r"I\b", sentence[0].text)
    is_caseless = chunk.text == chunk.text.upper() and ending == ending.upper()
    lacks_object = _PREPOSITION.search(ending) and not any(_QUESTION.search(earlier.text) for earlier in sentence)
    return starts_small or is_caseless or bool(lacks_object)
