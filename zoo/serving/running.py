"""A server's life: take the port, get the models ready, answer, and on a signal finish what was accepted."""

import asyncio
import errno
import gc
import logging
import os
import signal
import socket
import sys

import uvicorn

from zoo import network, progress
from zoo.engine.options import LoadOptions
from zoo.errors import ZooError
from zoo.files import expand
from zoo.loading import load_each
from zoo.serving import app
from zoo.serving.choices import RETRY_SECONDS
from zoo.serving.config import ServerOptions
from zoo.serving.on_demand import OnDemand
from zoo.serving.served import ServedModels, warm_up
from zoo.serving.service import Service
from zoo.serving.state import State
from zoo.text import detection, languages
from zoo.translation.options import TranslateOptions

log = logging.getLogger(__name__)

_GRACE = 10  # Seconds in which a file that was finished last can still be fetched. DeepL's client asks every five.
_IDLE = 75  # Seconds that a connection stays open: longer than nginx keeps one, or it would use one as it closes.
_MOST_WORKERS = 8  # More would make batches small, and queue for Python's lock.
_SWITCH = 0.001  # Seconds for which a thread that prepares a long text can keep Python's lock from the others.


def serve(options: ServerOptions, loading: LoadOptions, defaults: TranslateOptions) -> None:
    """Serve until SIGTERM or Ctrl-C. What can fail quickly is tried before loading."""
    with _bound(options.host, options.port) as listener:
        state = State(None if options.state is None else expand(options.state))
        network.silent_seconds = RETRY_SECONDS
        served = _served(options, loading, defaults)
        service = Service(served, state, options, _warm_up(served))
        config = uvicorn.Config(
            app.build(service),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # Some clients put the text and the key in the address.
            server_header=False,
            timeout_keep_alive=_IDLE,
        )
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes what it cannot parse.
        gc.collect()
        gc.freeze()  # Or each full collection would stall every caller while it walks all of PyTorch.
        sys.setswitchinterval(_SWITCH)
        os.environ["PYTHONSAFEPATH"] = "1"  # The processes that parse files are to import nothing from this folder.
        if options.state is None:
            log.info("Callers' corrections and glossaries last until the server stops. To keep them, give --state DIR.")
        progress.draws_bars = False  # Several downloads may run at once, so each logs lines.
        server = _Server(config, service)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes its signal on when it is done.
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        assert sockets
        host, port, *_ = sockets[0].getsockname()
        try:
            sockets[0].listen()
        except OSError as error:
            raise _unusable(host, port, error) from error
        await super().startup(sockets)
        self._housekeeper = asyncio.create_task(self._service.keep_house())
        place = f"[{host}]" if ":" in host else host
        log.info(f"Serving {_offer(self._service)} at http://{place}:{port}. Ctrl-C stops it.")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Go on answering while files are unfinished, then stop listening and finish the open requests."""
        log.info("Finishing what was accepted. Ctrl-C stops at once.")
        while not self.force_exit and await self._service.documents.wind_down(_GRACE):
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)
        while not self.force_exit and await self._service.documents.wind_down(0):  # One was being read meanwhile.
            await asyncio.sleep(0.05)
        self._housekeeper.cancel()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await self._service.close()


def _bound(host: str, port: int) -> socket.socket:
    """A socket that has its port but does not listen yet: until the models are ready, callers are turned away."""
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(addresses, key=lambda info: info[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
        if sys.platform != "win32":  # There, the option would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise _unusable(host, port, error) from error
    return listener


def _unusable(host: str, port: int, error: Exception) -> ZooError:
    flag = "--port" if getattr(error, "errno", 0) in (errno.EADDRINUSE, errno.EACCES) else "--host"
    return ZooError(f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. Give another {flag}.")


def _warm_up(served: ServedModels) -> int:
    """Do what a first request would wait for, and return how many workers the models' hardware has room for."""
    workers = min(model.warm_up() for model in served.resident)
    for model in served.resident:
        warm_up(model, served.defaults)
    if served.router.detects(served.defaults):
        detection.detectable()  # Its model takes a second to load.
    return min(workers, _MOST_WORKERS)


def _served(options: ServerOptions, loading: LoadOptions, defaults: TranslateOptions) -> ServedModels:
    if loading.chooses:
        served: ServedModels = OnDemand(options, loading, defaults)
    else:
        served = ServedModels(load_each(loading), defaults, options.languages)
    if lacking := [code for code in options.languages if not languages.matches(code, served.languages)]:
        log.warning(f"No model here translates {languages.listed(lacking)}, though --languages asks for it.")
    return served


def _offer(service: Service) -> str:
    """What is served, in a few words."""
    if not service.served.router.chooses:
        return ", ".join(service.served.sides)
    if service.options.downloads and not service.options.languages:
        return f"{len(service.served.languages)} languages, whose models are downloaded when they are needed,"
    return languages.listed(service.served.languages)
