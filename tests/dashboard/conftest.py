"""A browser tab on the dashboard, for the tests of its pages."""

import pytest
from playwright.sync_api import expect

from tests.support.process import TIMEOUT

expect.set_options(timeout=TIMEOUT * 1000)


@pytest.fixture
def page(browser, served):
    """A signed-in tab. A script's error, or anything that the CSP refuses, fails the test."""
    page, faults = browser.new_page(base_url=served.url), []
    page.set_default_timeout(TIMEOUT * 1000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.goto(served.link)
    yield page
    assert not faults
