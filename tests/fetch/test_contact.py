"""`fetch.contact` in the headers, whoever has chosen the User-Agent."""

import pytest

from crawlpolicy import __version__
from crawlpolicy.policy.variants import variants_of
from tests.support.adapters import SITE, components_for

URL = "https://example.com/@bot"


@pytest.mark.parametrize(
    ("fetch", "simulation", "user_agent"),
    [
        ({}, {}, f"crawlpolicy/{__version__} (+{URL})"),
        ({"user_agent": f"Mine/1 ({URL})"}, {}, f"Mine/1 ({URL})"),
        ({"headers": {"user-agent": "Mine/2"}}, {}, f"Mine/2 (+{URL})"),
        ({}, {"headers": {"User-Agent": ["Tablet/3"]}}, f"Tablet/3 (+{URL})"),
    ],
)
def test_a_url_stands_once_in_the_user_agent_and_not_in_from(fetch, simulation, user_agent):
    components = components_for(fetch={"contact": URL, **fetch}, simulation=simulation)
    components.identity.variant = variants_of(components.policy)[0]
    headers = components.identity.headers(SITE + "/", {}, as_guest=False)

    assert headers["User-Agent"] == user_agent
    assert "From" not in headers
