"""The conformance kit for catalogs."""

import os
import socket
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import ClassVar
from unittest import SkipTest, mock

from zoo import registry
from zoo.catalog import Download, Offer
from zoo.loading import load
from zoo.models import catalogs, fetching
from zoo.testing.common import require
from zoo.text import languages


class CatalogConformance:
    """Subclass this with the `name` of a catalog, and pytest runs every check."""

    name: str
    pairs: ClassVar[Sequence[tuple[str, str]]] = ()
    """Sources and targets whose best models are downloaded and run. Those with `files` go to a temporary cache."""

    def test_it_offers_models_between_real_languages(self) -> None:
        require(offers := self._offers(), "The catalog offers nothing.")
        for offer in offers:
            unknown = [code for code in (*offer.sources, *offer.targets) if not languages.is_language(code)]
            require(not unknown, f"{offer.name} lists {unknown}, which no user could ask for. Give codes such as ko.")
            require(offer.size > 0, f"{offer.name} has no size, so it would pass for small.")

    def test_it_offers_a_model_once_for_each_direction(self) -> None:
        ways = Counter((offer.name, *way) for offer in self._offers() for way in product(offer.sources, offer.targets))
        repeated = [way for way, count in ways.items() if count > 1]
        require(not repeated, f"It offers {repeated[:1]} more than once.")

    def test_it_offers_the_same_each_time(self) -> None:
        require(self._offers() == self._offers(), "Two calls gave different offers, so each update would download all.")

    def test_it_leaves_the_network_alone_when_it_is_told_to(self) -> None:
        refuse = mock.Mock(side_effect=OSError("The catalog was called with online=False"))
        with mock.patch.object(socket.socket, "connect", refuse), mock.patch("socket.getaddrinfo", refuse):
            try:
                self._offers(online=False)
            finally:
                require(not refuse.called, "The catalog used the network, though `online` was false.")

    def test_each_model_with_files_has_a_checksum(self) -> None:
        for offer in self._offers():
            downloads = [file for file in offer.files.values() if isinstance(file, Download)]
            require(not downloads or any(file.sha256 for file in downloads), f"No file of {offer.name} has a sha256.")

    def test_its_models_download_and_translate(self) -> None:
        if not self.pairs:
            raise SkipTest("Give `pairs` to have their models downloaded and run.")
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with scratch, mock.patch.dict(os.environ, ZOO_MODELS=scratch.name):
            for pair in self.pairs:
                require(legs := catalogs.legs(self._offers(), *pair), f"It offers nothing for {pair}.")
                offer, source, target = legs[0]
                fetching.fetch(offer)
                load(offer.name, device="cpu").translate(["a"], "greedy", from_=source, to=target, max_length=4)

    def _offers(self, online: bool = True) -> list[Offer]:
        return catalogs.read(registry.find("catalog", self.name), online)
