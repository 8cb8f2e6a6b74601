from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000  # a busy machine can take over half a minute to open a page

OFFLINE = [
    "--no-first-run",
    *(f"--disable-{each}" for each in ("gpu", "quic", "background-networking", "component-update", "sync")),
]


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=PATIENCE_MS / 4)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    @contextmanager
    def opened(path, after="", **options):
        with browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE_MS)
            page, faults = context.new_page(), []
            page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
            page.on("requestfailed", lambda request: "NOT_FOUND" in request.failure and faults.append(request.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.goto(path.as_uri() + after)
            yield page
            assert not faults

    return opened
