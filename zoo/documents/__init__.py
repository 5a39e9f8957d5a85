"""The contract of a format: a file's passages out, and translated ones back in. Nothing here imports torch.

`zoo.documents.markup` has what formats need for XML and HTML.
"""

from zoo.documents.contract import Bitext, Edit, Format, Job, TextFormat
from zoo.documents.units import Changes, Unit, Use
from zoo.results import Place
from zoo.text.inline import SPACE, STOP, WORD, Builder, Edge, Mark, Passage, Span
from zoo.text.languages import is_locale

__all__ = [
    "SPACE",
    "STOP",
    "WORD",
    "Bitext",
    "Builder",
    "Changes",
    "Edge",
    "Edit",
    "Format",
    "Job",
    "Mark",
    "Passage",
    "Place",
    "Span",
    "TextFormat",
    "Unit",
    "Use",
    "is_locale",
]
