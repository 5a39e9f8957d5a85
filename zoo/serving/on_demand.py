"""A server under `auto`: every language of the catalogs, with models that are chosen and loaded as requests come."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from zoo.catalog import Choice
from zoo.engine.contract import LoadedModel
from zoo.engine.directions import Direction
from zoo.engine.options import AUTO, SHIPPED, LoadOptions
from zoo.errors import Message, ZooError, named
from zoo.loading import open_sized
from zoo.models import catalogs, choosing, fetching
from zoo.serving.choices import SEE_LOG, Choices, fetch_ahead
from zoo.serving.config import ServerOptions
from zoo.serving.pool import ModelPool
from zoo.serving.served import ServedModels, Sides, warm_up
from zoo.text import languages
from zoo.translation.auto import AutoRouter
from zoo.translation.options import TranslateOptions
from zoo.translation.router import Route, not_served

log = logging.getLogger(__name__)

_ONLY_SHIPPED = (
    "No model is downloaded, and the shipped ones know only captions. This server starts no download for a request, "
    "so give --languages, as in en,de,ko, or run `zoo download en-de`."
)


class OnDemand(ServedModels):
    """Its `route` raises `NotReady` for a model that is not in memory. The shipped Transformer always is."""

    def __init__(self, options: ServerOptions, loading: LoadOptions, defaults: TranslateOptions) -> None:
        self._loading, self._shipped = loading, open_sized(loading, SHIPPED)[1]()
        fetch_ahead(options.languages)
        self._choices = Choices(options.downloads, self._relist)
        self._pool = ModelPool(self._open, options.model_memory * 1e6, self._forget_routes)
        self._listing = threading.Lock()
        self._auto = AutoRouter(self._choose, _ways_out, self._model, cached=False)
        super().__init__(self._auto, defaults, options.languages)
        if not options.downloads:
            if all(offer.last_resort for offer in self._choices.on_disk):
                log.warning(_ONLY_SHIPPED)
            from zoo.models import hub  # Its client is slow to import, and a server of named models may not need it.

            hub.go_offline()  # Or opening a model that lacks one of its files would fetch that.

    @property
    def resident(self) -> list[LoadedModel]:
        return [self._shipped]

    def route(self, model: str | None, asked: Mapping[str, Any], sample: str = "") -> Route:
        if model and model != AUTO and model not in self.sides:
            raise not_served(model, self.sides)
        route = super().route(None if model == AUTO else model, asked, sample)
        self._pool.touch(route.names)
        return route

    def loading(self) -> list[dict[str, Any]]:
        entries = [_progress((None, None), name) for name in self._pool.loading]
        for pair, meters in self._choices.under_way().items():
            name = meters[-1].subject if meters else None
            files = [meter for meter in meters if meter.subject == name]
            done, totals = sum(file.done for file in files), [file.total or 0 for file in files]
            download = {"stage": "downloading", "done": int(done), "total": int(sum(totals)) if all(totals) else None}
            entries.append(_progress(pair, name) | (download if files else {}))
        return entries

    def refresh(self) -> None:
        self._pool.shrink()
        self._choices.refresh()

    def _relist(self) -> None:
        """List the models and languages anew, if they have changed."""
        with self._listing:
            try:
                if self._choices.targets is not self._listed:
                    self._list()
            except ZooError as error:
                log.warning(Message(error.text))
        self._forget_routes()

    def _list(self) -> None:
        super()._list()
        if self.allowed or not self._choices.downloads:
            self._auto.expected = {*self.languages, *map(languages.primary, self.languages)}

    def _offer(self) -> tuple[dict[str, Sides], dict[str, list[str]]]:
        self._listed, sides = (targets := self._choices.targets), dict[str, Sides]()
        for offer in self._choices.on_disk:
            known = sides.get(offer.name, ([], []))
            sources, written = (sorted({*old, *new}) for old, new in zip(known, catalogs.sides(offer), strict=True))
            sides[offer.name] = sources, written
        return sides, targets

    def _usual_directions(self) -> list[Direction]:
        """The directions that the default languages leave open: those of English, German and `allowed` first."""
        source, target = None if self.defaults.detects else self.defaults.from_, self.defaults.to
        self.router.languages.direction(source, target)  # A word that is no language is refused.
        if (via := self.defaults.via) and not languages.is_language(via):
            raise ZooError(f"{named('via')} needs a language, such as en, and not '{via}'.")
        if not (pairs := self._open_pairs()):
            asked = "".join(
                f" {word} {languages.spoken(tag)}" for word, tag in (("from", source), ("into", target)) if tag
            )
            among = f" among {languages.listed(self.allowed)}" if self.allowed else ""
            raise ZooError(f"No model translates{asked}{among} here. Fetch one, as in `zoo download ko-en`.")
        first = (catalogs.fitting(tag, self.languages) for tag in (*AutoRouter.usual_targets, *self.allowed))
        order = list(dict.fromkeys([*filter(None, first), *self.languages]))
        if self.allowed:
            self._auto.usual_targets = order
        ranks: dict[str | None, int] = {code: rank for rank, code in enumerate(order)}
        return sorted(pairs, key=lambda pair: (ranks[pair.source], ranks[pair.target]))

    def _choose(self, source: str, target: str) -> Sequence[Choice]:
        """The models of a pair, by way of the default pivot language if two models can take that way."""
        self._require_allowed(source, target)
        via = self.defaults.via
        if via and not any(languages.same(via, side) for side in (source, target)):
            steps = [*self._choices.get(source, via), *self._choices.get(via, target)]
            if len(steps) == 2:
                return steps
        return self._choices.get(source, target)

    def _model(self, name: str) -> LoadedModel:
        return self._shipped if name == SHIPPED else self._pool.get(name)

    def _open(self, name: str) -> tuple[int, Callable[[], LoadedModel]]:
        """The pool's `Opener`. Opening a model that has been deleted meanwhile would download it."""
        if not any(offer.name == name and fetching.is_downloaded(offer) for offer in self._choices.on_disk):
            self._choices.reconsider()
            raise ZooError(f"The model {name} has been deleted from the server. Try again.")
        with _opening(name):
            needed, load = open_sized(self._loading, name)
        return needed, _opening(name)(lambda: warm_up(load(), self.defaults))


@contextmanager
def _opening(name: str) -> Iterator[None]:
    """Log why a model does not open, and refuse without that, since it names the server's files and flags."""
    try:
        yield
    except ZooError as error:
        log.warning(Message(error.text))
        raise ZooError(f"The server could not load the model {name}. {SEE_LOG}") from error


def _progress(pair: tuple[str | None, str | None], name: str | None) -> dict[str, Any]:
    return {"from": pair[0], "to": pair[1], "model": name, "stage": "loading", "done": 0, "total": None}


def _ways_out(source: str, target: str) -> str:
    download = (
        f"Whoever runs the server can fetch a better one with `zoo download {choosing.pair_name(source, target)}`"
    )
    return f"{download}. To use this one all the same, name it as {named('model')}."
