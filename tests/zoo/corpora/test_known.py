import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from zoo.corpora import Pair, open_corpus
from zoo.corpora.known import KNOWN, Download
from zoo.errors import ZooError

EN_DE = Pair("en", "de")
ROWS = [("A boat.", "Ein Boot.")]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A local server that publishes the corpus `boats`."""
    files = {"all.en.gz": gzip.compress(b"A boat.\n"), "all.de.gz": gzip.compress(b"Ein Boot.\n")}
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path[1:] in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path[1:], b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        download = Download(f"http://127.0.0.1:{server.server_port}/", {"train": "all"}, checksums)
        monkeypatch.setitem(KNOWN, "boats", download)
        monkeypatch.setenv("ZOO_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield SimpleNamespace(files=files, requests=requests, folder=tmp_path / "data" / "boats")
        server.shutdown()


def test_a_corpus_is_downloaded_once(site):
    for _ in range(2):
        assert list(open_corpus("boats").read(EN_DE)) == ROWS
    assert site.requests == ["/all.en.gz", "/all.de.gz"]
    assert (site.folder / "all.en.gz").read_bytes() == site.files["all.en.gz"]


def test_a_damaged_copy_is_downloaded_again(site):
    site.folder.mkdir(parents=True)
    (site.folder / "all.en.gz").write_bytes(gzip.compress(b"A goat.\n"))
    assert list(open_corpus("boats").read(EN_DE)) == ROWS


def test_a_download_with_another_checksum_is_not_kept(site):
    site.files["all.en.gz"] = gzip.compress(b"A goat.\n")
    with pytest.raises(ZooError, match="checksum"):
        open_corpus("boats").read(EN_DE)
    assert not list(site.folder.iterdir())


def test_a_failed_download_says_where_to_put_a_copy(site):
    site.files.clear()
    with pytest.raises(ZooError, match=r"all\.en\.gz is missing.*\n.*put a copy of http"):
        open_corpus("boats").read(EN_DE)


def test_a_folder_that_cannot_be_made_names_the_variable(site):
    site.folder.parent.touch()
    with pytest.raises(ZooError, match="ZOO_DATA"):
        open_corpus("boats").read(EN_DE)


def test_an_unknown_language_lists_the_known_ones():
    with pytest.raises(ZooError, match="cs, de, en, fr"):
        open_corpus("multi30k").read(Pair("en", "ko"))


@pytest.mark.parametrize(("spec", "size"), [("multi30k", 29_000), ("multi30k:val", 1014), ("multi30k:test", 1000)])
def test_multi30k_has_its_published_sizes(multi30k, spec, size):
    for pair in (EN_DE, Pair("fr", "cs")):
        assert sum(1 for _ in open_corpus(spec).read(pair)) == size
