"""Keeping links to headings alive. A site makes a heading's id from its words, so a linked one keeps its old id.

It is written as `<a id="…"></a>`, which GitHub, MkDocs and Docusaurus all render, and no link need change.
"""

import re
import unicodedata
from collections import Counter

import regex

_GIVEN_ID = re.compile(r"""(?:\s(?:id|name)=["']?|\{:? ?#)([^\s"'<>{}]+)""")
_GITHUB_DROPS = regex.compile(r"[^\p{L}\p{M}\p{N}\p{Pc} -]")


class Anchors:
    """Follows one file's headings in order, since a repeated heading's id has a number."""

    def __init__(self, text: str, linked: set[str]) -> None:
        self._linked = linked
        self._taken = set(_GIVEN_ID.findall(text))
        self._source_counts: Counter[tuple[str, str]] = Counter()
        self._target_counts: Counter[tuple[str, str]] = Counter()

    def lost(self, source: str, translation: str) -> str:
        """The tags for the linked ids that the next heading loses, given its bare text before and after translation."""
        old, new = _ids(source, self._source_counts), _ids(translation, self._target_counts)
        changed = (before for before, after in zip(old, new, strict=True) if before != after)
        ids = [id for id in dict.fromkeys(changed) if id in self._linked and id not in self._taken]
        self._taken.update(ids)
        return "".join(f'<a id="{id}"></a>' for id in ids)


def _ids(heading: str, counts: Counter[tuple[str, str]]) -> list[str]:
    """A heading's id on GitHub and in Docusaurus, and its id in MkDocs. `counts` has the earlier headings' slugs."""
    in_ascii = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    slugs = {
        "-": _GITHUB_DROPS.sub("", heading.strip().lower()).replace(" ", "-"),
        "_": re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", in_ascii).strip().lower()),
    }
    ids = [
        f"{slug}{joiner}{counts[joiner, slug]}" if counts[joiner, slug] and slug else slug
        for joiner, slug in slugs.items()
    ]
    counts.update(slugs.items())
    return ids
