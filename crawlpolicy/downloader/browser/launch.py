"""Finds Chromium, and sets the flags that cut off its own access to the network."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crawlpolicy.errors import Conflict
from crawlpolicy.policy.sections.fetch import Render
from crawlpolicy.policy.sections.simulation import BrowserLogin
from crawlpolicy.text import quoted

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_INSTALL = "install one with `apt install chromium` or `playwright install chromium`"
_FLAGS = (
    # This covers addresses as well as names, so a request that we do not route goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # WebRTC's UDP does not ask the resolver. The headless shell knows only the first spelling.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-quic",
    "--disable-gpu",
)


def launch_options(section: Render | BrowserLogin, given: dict[str, Any]) -> dict[str, Any]:
    """Return the operator's Playwright options with ours added. Raise if a part is missing."""
    if find_spec("scrapy_playwright") is None:
        raise Conflict(
            f"{section.at}: {_key(section)} needs the render extra; "
            "install it with `pip install 'crawlpolicy[render]'`"
        )
    return {
        **given,
        "executable_path": _executable(section),
        "args": [*given.get("args", ()), *_FLAGS],
        "proxy": None,
        # A signal pauses the run, and the run closes the browser.
        "handle_sigint": False,
        "handle_sigterm": False,
    }


def _key(section: Render | BrowserLogin) -> str:
    return "fetch.render" if isinstance(section, Render) else "login.browser"


def _executable(section: Render | BrowserLogin) -> str:
    if section.executable:
        if found := shutil.which(Path(section.executable).expanduser()):
            return found
        raise Conflict(
            f"{section.where('executable')}: there is no browser at {quoted(section.executable)}; "
            f"correct the path, or leave it out and {_INSTALL}"
        )
    if found := next(filter(None, map(shutil.which, _COMMANDS)), None):
        return found
    # Playwright's blocking API refuses a thread that has an event loop.
    with ThreadPoolExecutor(1) as thread:
        if found := shutil.which(thread.submit(_bundled_executable).result()):
            return found
    raise Conflict(
        f"{section.at}: {_key(section)} needs a browser, and none was found; {_INSTALL}, "
        f"or name yours in {_key(section)}.executable"
    )


def _bundled_executable() -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        playwright.request.new_context().dispose()  # This lets the driver finish starting.
        return playwright.chromium.executable_path
