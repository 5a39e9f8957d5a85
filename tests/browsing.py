"""Pages in a real browser. Playwright keeps an event loop running, so `browser` lasts for one module of tests."""

import shutil
import tempfile
from pathlib import Path

import pytest

from servers import until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    yield from _chromium()


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.peers)])
def each_browser(request):
    yield from _chromium() if request.param == "chromium" else _firefox()


def _firefox():
    """The system's own Firefox, which Playwright drives by WebDriver BiDi."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    with playwright.sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        settings = {"firefox_user_prefs": {"network.dns.disabled": True}, "downloads_path": folder}
        firefox = driver.firefox.launch(channel="moz-firefox", executable_path=path, **settings)
        firefox.downloads = Path(folder)
        try:
            firefox.new_context().close()
        except playwright.Error as error:
            if "unknown command" not in error.message:
                raise
            pytest.skip("needs a Playwright that is no newer than this Firefox: 1.60 drives Firefox ESR 153")
        yield firefox


def _chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with playwright.sync_playwright() as driver:
        only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu", "--no-first-run", only_here])


def fits(page):
    """Whether the page needs no scrolling sideways."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def saved(page, button):
    """The bytes of the file that a click saves."""
    return downloaded(page, lambda: page.click(button))[1]


def downloaded(page, action):
    """The name and bytes of the file that is saved after an action. Playwright does not hear of Firefox's."""
    if not (folder := getattr(page.context.browser, "downloads", None)):
        with page.expect_download() as download:
            action()
        return download.value.suggested_filename, download.value.path().read_bytes()
    for earlier in folder.iterdir():
        earlier.unlink()
    action()
    [file] = until(lambda: [file for file in folder.iterdir() if file.suffix != ".part" and file.stat().st_size])
    return file.name, file.read_bytes()
