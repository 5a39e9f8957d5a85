"""Whether a sentence goes on across a line break that an author typed."""

import re
from dataclasses import replace

from zoo.documents import SPACE, STOP, Passage

_NEXT = re.compile(r"\s{0,99}(\S?)")


def with_stops(passage: Passage) -> Passage:
    """The passage with its breaks made `STOP`s, but for those after a comma or before a small letter.

    So the lines of an address are translated one by one, and a sentence that was only wrapped is translated whole.
    """
    text, spans = list(passage.text), list(passage.spans)
    breaks = {span.at for span in spans if span.shown == SPACE}
    for index, span in enumerate(spans):
        following = _NEXT.match(passage.text, span.at) if span.shown == SPACE else None
        goes_on = following and (following[1].islower() or passage.text[span.at - 1 : span.at] == ",")
        if following and (not goes_on or breaks & {span.at - 1, span.at + 1}):
            text[span.at], spans[index] = STOP, replace(span, shown=STOP)
    return Passage("".join(text), tuple(spans), passage.marks)
