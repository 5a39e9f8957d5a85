"""Hosts of models on loopback: a small Hugging Face Hub, and an index of Firefox's models."""

import gzip
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants


class Handler(BaseHTTPRequestHandler):
    """Serves the files under `root`, and /owner/model/resolve/revision/file from the folder owner/model."""

    def do_HEAD(self):
        server, parts = self.server, self.path.strip("/").split("/")
        server.asked.append(self.path)
        path = server.root.joinpath(*(parts[:2] + parts[4:] if parts[2:3] == ["resolve"] else parts))
        status = next((next(statuses, 200) for part, statuses in server.refusals.items() if part in self.path), 200)
        code = "GatedRepo" if status == 401 else ""
        if status == 200 and not path.is_file():
            status, code = (404, "EntryNotFound") if path.parent.is_dir() else (401, "RepoNotFound")
        content = path.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", server.commit)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return path, content

    def do_GET(self):
        path, content = self.do_HEAD()
        self.server.sent.append(path.name)
        self.wfile.write(self.server.damages.get(path.name, bytes)(content))

    def log_message(self, *arguments):
        pass


@contextmanager
def host(root):
    """A server of a folder, after whose refusals the product does not pause.

    It lists the paths that were `asked` for, and the names of the files that it `sent`. `refusals` has an iterator of
    statuses for the paths that hold its key, and `damages` a function of the content for a file's name.
    """
    root.mkdir(exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        server.root, server.address = root, f"http://127.0.0.1:{server.server_port}"
        server.asked, server.sent, server.refusals, server.damages, server.commit = [], [], {}, {}, "c" * 40
        patch.setattr("zoo.network.PAUSES", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def hub(folder):
    """A `host` of `folder`/hub that stands in for Hugging Face in this process, with an empty cache."""
    with host(folder / "hub") as server, pytest.MonkeyPatch.context() as patch:
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        patch.setattr(constants, "ENDPOINT", server.address)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "HF_HUB_CACHE", str(folder / "cache"))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        patch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server


class Index:
    """An index of Firefox's models on a `host`. After changing `models` by hand, call `save`."""

    def __init__(self, server):
        self.server, self.models = server, {}
        self.save()

    def publish(self, pair, folder, architecture="base-memory", status="Release"):
        """Add an entry for the files of an exported model, and return it."""
        files, run = {}, f"{pair}-{len(self.models.setdefault(pair, []))}"
        (self.server.root / run).mkdir(exist_ok=True)
        for file in [*folder.glob("*.bin"), *folder.glob("*.spm")]:
            content, role = file.read_bytes(), file.name.partition(".")[0].replace("cv", "cV").replace("gv", "gV")
            (self.server.root / run / f"{role}.gz").write_bytes(gzip.compress(content, 1))
            files[role] = {"path": f"{run}/{role}.gz"}
            if role == "model":
                files[role] |= {
                    "uncompressedSize": len(content),
                    "uncompressedHash": hashlib.sha256(content).hexdigest(),
                }
        self.models[pair].append({"architecture": architecture, "releaseStatus": status, "files": files})
        self.save()
        return self.models[pair][-1]

    def save(self):
        (self.server.root / "models.json").write_text(
            json.dumps({"baseUrl": self.server.address, "models": self.models})
        )


@contextmanager
def firefox(folder):
    """An empty `Index` in `folder`/firefox, which `ZOO_FIREFOX_INDEX` names."""
    with host(folder / "firefox") as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_FIREFOX_INDEX", f"{server.address}/models.json")
        yield Index(server)
