"""Pages in a real browser. Playwright keeps an event loop running, so `browser` lasts for one module of tests."""

import shutil

import pytest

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
    with playwright.sync_playwright() as driver:
        only_here = {"network.dns.disabled": True}
        yield driver.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=only_here)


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
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_bytes()
