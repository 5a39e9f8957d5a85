"""An Office package, whose parts name one another in lists of relationships."""

import html
import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from zoo import ZooError
from zoo.documents import Job
from zoo_plugins.formats.elements import Xml
from zoo_plugins.formats.package import Package

MAX_PARAGRAPHS = 50_000
"""The most paragraphs in a part. Very many can be packed into a very small file."""

_OLE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_KINDS = {
    "Word": ("a Word file", ".docx"),
    "PowerPoint": ("a PowerPoint file", ".pptx"),
    "Excel": ("an Excel file", ".xlsx"),
}
_ENDING = re.compile(r"\.(?:do[ct]|p[po][st]|xl[st])[xm]")  # Each must agree with what its package says it is.
_TEXT_OR_END = re.compile(r"<(?:\w+:)?t(?: [^<>]*)?>([^<]*)|</(?:\w+:)?(?:p|si)>")


class Relation(NamedTuple):
    kind: str
    """The end of its type, such as "chart"."""
    part: str
    """Empty if it leads out of the package, or nowhere."""


class Office(Package):
    """The package of a `program`: "Word", "PowerPoint" or "Excel"."""

    def __init__(self, data: bytes, job: Job, program: str, outer: Package | None = None) -> None:
        kind, ending = _KINDS[program]
        if data.startswith(_OLE) and _ENCRYPTED in data:
            raise ZooError(f"{job.name} is encrypted. Remove its password or protection in {program}, and save it.")
        if data.startswith(_OLE):
            raise ZooError(f"{job.name} is in the binary format of {program} 97. Save it as {ending}.")
        given, wanted = (posixpath.splitext(name)[1].lower() for name in (job.name, job.output))
        if given != wanted and _ENDING.fullmatch(given) and _ENDING.fullmatch(wanted) and not outer:
            raise ZooError(f"{program} would not open {job.output}. End it with {given}, as {job.name} ends.")
        super().__init__(data, job, kind, outer)
        self._relations: dict[str, dict[str, Relation]] = {}

    def relations(self, name: str) -> dict[str, Relation]:
        """What a part refers to, by id. The name "" stands for the package itself."""
        if name not in self._relations:
            self._relations[name] = relations = {}
            if listed := self.find(f"_rels/{posixpath.basename(name)}.rels", name):
                for tag in (token.attributes for token in self.xml(listed) if "Target" in token.attributes):
                    part = "" if tag.get("TargetMode") == "External" else self.find(tag["Target"], name)
                    relations[tag.get("Id", "")] = Relation(tag.get("Type", "").rpartition("/")[2], part)
        return self._relations[name]

    def related(self, name: str, *kinds: str) -> list[str]:
        """The parts of these kinds that a part refers to."""
        return [part for kind, part in self.relations(name).values() if kind in kinds and part]

    def target(self, name: str, xml: Xml, element: int, attribute: str = "id") -> str:
        """The part that an element of the part `name` refers to with an attribute such as `r:id`, or ""."""
        ids = (value for key, value in xml[element].attributes.items() if key.endswith(f":{attribute}"))
        return self.relations(name).get(next(ids, ""), Relation("", "")).part

    def main(self, root: str) -> tuple[str, Xml]:
        """The name and the XML of the main part, whose outermost element must be `root`."""
        for name in self.related("", "officeDocument"):
            if not name.endswith(".bin") and (xml := self.xml(name))[xml.root].local == root:
                return name, xml
        raise self.damaged(f"it holds no {root}")

    def check_lengths(self, name: str, place: Callable[[int], int]) -> None:
        """Hold a part's text to the limits at a glance, since parsing it takes twenty times as long.

        `place` gives the place of the part's nth paragraph.
        """
        xml = self.text(name)
        if sum(xml.count(f"<{prefix}:p{following}") for prefix in "wa" for following in " />") > MAX_PARAGRAPHS:
            raise ZooError(f"{self.job.name} has more than {MAX_PARAGRAPHS:,} paragraphs. Split it.")
        texts = ("\0" if match[1] is None else match[1] for match in _TEXT_OR_END.finditer(xml))
        paragraphs = html.unescape("".join(texts)).split("\0")
        longest = max(paragraphs, key=len)
        self.job.require_length(len(longest), place(paragraphs.index(longest) + 1))
        self.job.check_total(sum(len(text.strip()) for text in paragraphs if any(map(str.isalpha, text))))
