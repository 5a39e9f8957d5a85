"""What the user is told about the data before training starts."""

from collections.abc import Mapping, Sequence

import numpy as np

from zoo.corpora import Pair
from zoo.corpora.monolingual import Alone
from zoo.training.data.batches import Batch
from zoo.training.data.checks import misalignment
from zoo.training.data.holdout import among
from zoo.training.data.raw import RawText, digest

_SAMPLES, _SHOWN = 3, 70
_MOST_UNKNOWN = 0.02


def noun(pair: Pair) -> str:
    """The word for a row of data in messages: "sentence" for a language model, and otherwise "pair"."""
    return "sentence" if isinstance(pair, Alone) else "pair"


def tally(counts: Mapping[str, int]) -> str:
    """The counts that are not zero, as text such as `2 empty, 1 too long`."""
    return ", ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)


def summarize(raw: RawText, dropped: Mapping[str, np.ndarray], held: np.ndarray, kept: np.ndarray) -> list[str]:
    """Lines that say what became of each corpus's rows for each pair, and show a few that are trained on."""
    samples = []
    for part in raw.parts:
        rows = np.flatnonzero(kept[part.rows]) + part.rows.start
        count = min(len(rows), _SAMPLES if len(raw.parts) == 1 else 1)
        samples.append(rows[np.linspace(0, len(rows) - 1, count).astype(int)])  # The last shows a slip anywhere.
    texts = raw.texts(np.concatenate(samples))
    lines = []
    for part, rows in zip(raw.parts, samples, strict=True):
        causes = {cause: int(mask[part.rows].sum()) for cause, mask in dropped.items()}
        line = f"{part.name} {part.pair}: read {len(kept[part.rows]):,} {noun(part.pair)}s"
        line += f", dropped {sum(causes.values()):,}"
        line += f" ({tally(causes)})" if any(causes.values()) else ""
        line += f", held out {held[part.rows].sum():,}" if held.any() else ""
        tagged = ", tagged as synthetic" * bool(raw.tagged[part.rows].any())
        lines.append(f"{line}, training on {kept[part.rows].sum():,}{tagged}")
        lines += ["  " + "  →  ".join(map(_shorten, texts[row][isinstance(part.pair, Alone) :])) for row in rows]
    return lines


def alignment_warning(name: str, pair: Pair, sizes: np.ndarray) -> list[str]:
    if not (slip := misalignment(sizes)):
        return []
    row, shift = slip
    evidence = "their lengths do not match"
    if shift:
        lines = f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'later' if shift > 0 else 'earlier'}"
        evidence = f"each '{pair.source}' sentence fits the '{pair.target}' one {lines}"
    where = f"from about pair {row + 1:,}" if row else "from the start"
    return [f"The sides of {name} look misaligned {where}: {evidence}. Look there for a lost or added line."]


def overlap_warnings(raw: RawText, kept: np.ndarray, valid: Mapping[Pair, Sequence[tuple[str, str]]]) -> list[str]:
    """A warning for each language pair with validation pairs that are also trained on, in either direction."""
    trained = (raw.digests[:, 0] + raw.digests[:, 1])[kept]
    warnings = []
    for pair, rows in valid.items():
        digests = np.frombuffer(b"".join(digest(side.encode()) for row in rows for side in row), np.uint64)
        sums = digests[::2] + digests[1::2]
        if count := int(among(sums, trained[among(trained, sums)]).sum()):
            warnings.append(
                f"{count:,} of the {len(rows):,} validation {noun(pair)}s for {pair} {'is' if count == 1 else 'are'} "
                "also in the training data, so validation scores will be too good. Take them out of one or the other."
            )
    return warnings


def unknown_warning(batches: Sequence[Batch], unknown: int) -> list[str]:
    """A warning if over 2% of a side's tokens are `<unk>`, which only a vocabulary without byte fallback allows."""
    for side in ("source", "target"):
        lost = sum(int((getattr(batch, side) == unknown).sum()) for batch in batches)
        share = lost / sum(int(getattr(batch, f"{side}_lengths").sum()) for batch in batches)
        if share > _MOST_UNKNOWN:
            return [
                f"The vocabulary has no piece for {share:.0%} of the {side} side, so the model cannot learn that text. "
                "Start from a model that knows the language, or train a new one."
            ]
    return []


def _shorten(text: str) -> str:
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"
