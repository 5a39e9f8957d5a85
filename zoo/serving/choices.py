"""What a server offers under `auto`, and which models it has chosen for each pair of languages."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from time import monotonic

from zoo.catalog import Choice, Offer
from zoo.errors import Message, ZooError
from zoo.models import catalogs, choosing, record
from zoo.progress import Meter, watching_downloads
from zoo.serving.waiting import Background, NotReady
from zoo.text import languages

log = logging.getLogger(__name__)

Pair = tuple[str, str]

RETRY_SECONDS = 60.0
"""After so long, a catalog that failed is asked again, and so are the hosts for a pair that has only a last resort.

A host that gave no answer at all is not waited for again until then.
"""
SEE_LOG = "Try again later, or tell whoever runs it: its log says why."


class Choices:
    """Chooses as `zoo run` does if it may start `downloads`, and otherwise among the models on the disk.

    `changed` is called, never in the event loop, when what is on offer or a route that was found may be outdated.
    """

    def __init__(self, downloads: bool, changed: Callable[[], None]) -> None:
        self.downloads, self._changed = downloads, changed
        self.on_disk: list[Offer] = []
        """The models that open with no network, and that `auto` may pick."""
        self.targets: dict[str, list[str]] = {}
        """For each source language, those that it can be translated into."""
        self._chosen: dict[Pair, Sequence[Choice]] = {}
        self._tried: dict[Pair, float] = {}
        self._meters: dict[Pair, list[Meter]] = {}
        self._choosing = Background()
        self._offers, self._failures = catalogs.gather(downloads)
        self._retried = monotonic()
        if self._failures:
            log.warning(Message(f"Not offered for now: {'; '.join(self._failures)}."))
        self._survey()

    def get(self, source: str, target: str) -> Sequence[Choice]:
        """The models of a pair. If none is chosen yet it starts the choosing, and raises `NotReady`."""
        pair = self._offered(source, target)
        if not (chosen := self._chosen.get(pair)):
            raise NotReady(self._choosing.start(pair, partial(self._choose, pair)))
        if self.downloads and chosen[0].last_resort and monotonic() - self._tried[pair] > RETRY_SECONDS:
            self._choosing.start(pair, partial(self._choose, pair))  # The last resort serves meanwhile.
        return chosen

    def under_way(self) -> dict[Pair, list[Meter]]:
        """The pairs whose models are being chosen, each with a meter for every file that has begun to download."""
        return {pair: list(self._meters.get(pair, ())) for pair in self._choosing.running()}

    def refresh(self) -> None:
        """Take note of what `zoo download` has changed, and try again what failed. It may wait for the network."""
        stale = record.stamp() != self._stamp
        if self.downloads and monotonic() - self._retried > RETRY_SECONDS:
            if self._failures:
                offers, failures = catalogs.gather(online=True)
                if len(failures) < len(self._failures):
                    self._offers, self._failures, stale = offers, failures, True
            self._retried = monotonic()
            if any(chosen[0].last_resort for chosen in list(self._chosen.values())):
                self._changed()
        if stale:
            self.reconsider()

    def reconsider(self) -> None:
        """Look at the disk again, and give each pair that has been asked for the best models that are there now."""
        self._survey()
        for pair in list(self._chosen):
            try:
                self._chosen[pair] = choosing.choose_among(self.on_disk, *pair)
            except ZooError:
                self._chosen.pop(pair, None)
        self._changed()

    def _survey(self) -> None:
        self._stamp = record.stamp()
        self.on_disk = choosing.on_disk()
        usable = [offer for offer in self._offers if self.downloads and not offer.exclusion]
        self.targets = catalogs.directions([*self.on_disk, *usable])

    def _offered(self, source: str, target: str) -> Pair:
        """The pair on offer that serves two languages: en and pt for en-US and pt-BR."""
        if target in (targets := self.targets).get(source, ()):
            return source, target
        for read in filter(None, [catalogs.fitting(source, targets), *languages.matches(source, targets)]):
            if written := catalogs.fitting(target, targets[read]):
                return read, written
        if self.downloads and self._failures:
            raise _not_downloaded(source, target)
        mend = f"Whoever runs the server can run `zoo download {choosing.pair_name(source, target)}`."
        if self.downloads:
            mend = f"`zoo list --from {source} --to {target}` shows any that can be served by name."
        raise ZooError(f"This server does not offer {_spoken(source, target)}. {mend}", "language")

    def _choose(self, pair: Pair) -> None:
        try:
            with watching_downloads() as self._meters[pair]:
                chosen = choosing.choose(*pair) if self.downloads else choosing.choose_among(self.on_disk, *pair)
        except ZooError as error:
            log.warning(Message(error.text))
            raise (_not_downloaded(*pair) if self.downloads else ZooError(error.text, "language")) from error
        finally:
            self._tried[pair] = monotonic()
            del self._meters[pair]
        if not {choice.name for choice in chosen} <= {offer.name for offer in self.on_disk}:
            self._survey()
        self._chosen[pair] = chosen
        self._changed()


def _spoken(source: str, target: str) -> str:
    return f"{languages.spoken(source)} into {languages.spoken(target)}"


def _not_downloaded(source: str, target: str) -> ZooError:
    """A caller's refusal. The cause is only logged, since it names the server's hosts, files and settings."""
    return ZooError(f"The server could not download a model for {_spoken(source, target)}. {SEE_LOG}", "download")


def fetch_ahead(codes: Sequence[str]) -> None:
    """Download the models between each two of some languages. Those with English come first, and serve the others."""
    for pair in sorted(permutations(codes, 2), key=lambda pair: catalogs.PIVOT not in map(languages.primary, pair)):
        try:
            choosing.choose(*pair)
        except ZooError as error:
            log.warning(Message(error.text.partition("\n")[0]))
