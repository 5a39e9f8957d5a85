"""The ASGI app: the protocols' routes, the OpenAPI docs and the page, behind the guard."""

from importlib.metadata import version
from pathlib import Path

from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp

from zoo.serving import refusals
from zoo.serving.guard import Guard
from zoo.serving.protocols import deepl, deepl_glossaries, libre, own, own_memory
from zoo.serving.protocols.parameters import PlainRoute
from zoo.serving.service import Service

_FOLDERS = {"/": Path(__file__).parent / "page", "/shared/": Path(__file__).parents[1] / "comparison/page/shared"}
"""Each file in these is served under its own name. The second holds what the page shares with the comparison page."""
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ABOUT = "The zoo's own routes. The same address also speaks the protocols of LibreTranslate and DeepL."


def build(service: Service) -> ASGIApp:
    app = FastAPIOffline(
        title="nmt-zoo",
        version=version("nmt-zoo"),
        description=_ABOUT,
        redoc_url=None,
        routes=[
            *libre.ROUTES,
            *deepl.ROUTES,
            *own.router.routes,
            *own_memory.router.routes,
            *deepl_glossaries.ROUTES,
            *_page(),
        ],
        exception_handlers=dict.fromkeys(refusals.EXPECTED, _refuse) | {Exception: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Its records would hold users' text.
    )
    app.state.service = service
    inner: ASGIApp = app
    if origins := list(service.options.allow_origin):
        inner = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=["Content-Disposition", "Retry-After"])
    return Guard(inner, service.options, service.metrics)


async def _refuse(request: Request, error: Exception) -> Response:
    return refusals.response(request.scope["path"], error)


def _page() -> list[PlainRoute]:
    """A route for each of the page's files, so that no request ever names a path."""
    files = [(prefix, path) for prefix, folder in _FOLDERS.items() for path in folder.glob("*.*")]
    return [_file("/" if path.name == "index.html" else prefix + path.name, path) for prefix, path in files]


def _file(address: str, path: Path) -> PlainRoute:
    async def send(_: Request) -> Response:
        return FileResponse(path, headers={"Cache-Control": "no-cache"}, media_type=_TYPES.get(path.suffix))

    return PlainRoute(address, send)
