"""Chromium at phone size, and the checks that every page must pass.

Import the fixtures where they are needed: `from tests.support.browser import browser, open_phone`.
"""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000

SMALL_TARGETS = """() => [...document.querySelectorAll("a[href], button, input, select, textarea, summary")]
  .filter(e => e.checkVisibility() && !e.closest(".prose, .help, .messagelist, #deleted-objects"))
  .map(e => [e.outerHTML.slice(0, 120), e.getBoundingClientRect()])
  .filter(([, box]) => box.width < 43.5 || box.height < 43.5)
  .map(([html, box]) => `${box.width}x${box.height} ${html}`)"""


def launch_chromium(playwright):
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "Install Chromium; the page tests drive a real browser."
    return playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture(scope="module")
def browser():
    """Ends with its module, since Playwright keeps an event loop running in this thread."""
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Django takes that loop for async code, and would refuse the tests' own queries.
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        expect.set_options(timeout=PATIENCE_MS)
        yield launch_chromium(playwright)


@pytest.fixture
def open_phone(browser):
    """Opens a page. `page.problems` collects script errors and CSP violations; any fails the test."""
    pages = []

    def open_page(language="en", scheme="light", **options):
        phone = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
        context = browser.new_context(**{**phone, **options}, locale=language, color_scheme=scheme)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and page.problems.append(line.text))
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []


def log_in(page, base_url, client):
    """Gives the browser the session of a Django test client that is logged in."""
    cookies = [{"name": name, "value": each.value, "url": base_url} for name, each in client.cookies.items()]
    page.context.add_cookies(cookies)


def assert_fits_a_phone(page):
    """No sideways scroll at 360 px, 44 px targets, and nothing serious from axe-core."""
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
    assert page.evaluate(SMALL_TARGETS) == [], page.url
    violations = (
        Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    )
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == [], page.url
    page.set_viewport_size(size)
