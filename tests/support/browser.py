"""Chromium's headless shell, kept to loopback. Names under `.test` lead to 127.0.0.1."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.process import TIMEOUT

# The full browser takes five times as long to start. Tests of `fetch.render` use that one.
PROGRAM = "chromium-headless-shell"
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which(PROGRAM), args=_FLAGS, timeout=TIMEOUT * 1000
        )
        with closing(browser):
            yield browser


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
