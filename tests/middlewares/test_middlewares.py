"""Each middleware by itself, with no engine and no network."""

import asyncio
import time

import pytest
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadTimeoutError

from crawlpolicy.downloader.context import context_of
from crawlpolicy.downloader.errors import RenderFailed, RequestBlocked
from crawlpolicy.errors import UsageError
from crawlpolicy.middlewares.address import AddressMiddleware
from crawlpolicy.middlewares.breaker import BreakerMiddleware
from crawlpolicy.middlewares.impact import ImpactMiddleware
from crawlpolicy.middlewares.patterns import NoFollowMiddleware, PatternsMiddleware
from crawlpolicy.middlewares.render import RenderFaultMiddleware, RenderMiddleware
from crawlpolicy.middlewares.robots import RobotsMiddleware
from crawlpolicy.middlewares.simulation import SimulationMiddleware
from crawlpolicy.policy.variants import variants_of
from tests.support import kind
from tests.support.adapters import SITE, components_for, page_request, response_to


@pytest.mark.parametrize("middleware", [BreakerMiddleware, RobotsMiddleware, NoFollowMiddleware])
def test_a_middleware_with_no_policy_says_what_is_missing(middleware):
    with pytest.raises(UsageError, match="CRAWLPOLICY_POLICY"):
        middleware.from_crawler(Crawler(Spider))


def test_address_refuses_a_private_address_that_the_policy_does_not_name():
    middleware = AddressMiddleware(components_for())
    with pytest.raises(RequestBlocked, match="private_address"):
        asyncio.run(middleware.process_request(page_request("http://127.0.0.1/")))


def test_address_sends_a_seed_host_to_its_server_ip_past_any_proxy():
    components = components_for(fetch={"server_ip": "127.0.0.9"})
    request = page_request(f"{SITE}/")
    asyncio.run(AddressMiddleware(components).process_request(request))
    assert request.meta["proxy"] is None
    assert list(map(str, asyncio.run(components.resolver.addresses_for("site.test")))) == [
        "127.0.0.9"
    ]


def test_robots_refuses_only_what_the_file_forbids():
    class Copies:
        async def load(self, origin):
            return b"User-agent: *\nDisallow: /private", time.time()

    middleware = RobotsMiddleware(components_for(Copies()))
    assert asyncio.run(middleware.process_request(Request(f"{SITE}/public"))) is None
    with pytest.raises(RequestBlocked, match="robots_txt"):
        asyncio.run(middleware.process_request(Request(f"{SITE}/private")))


def test_impact_holds_a_request_until_the_one_before_it_has_ended():
    async def scenario():
        components = components_for(impact=[{"site": "*", "concurrency": 1, "delay": 0}])
        middleware, first = ImpactMiddleware(components), Request(f"{SITE}/1")
        await middleware.process_request(first)
        second = asyncio.create_task(middleware.process_request(Request(f"{SITE}/2")))
        await asyncio.sleep(0)
        assert components.throttle.in_flight == 1
        assert not second.done()
        middleware.process_exception(first, DownloadTimeoutError())
        await asyncio.wait_for(second, 5)
        assert (components.throttle.in_flight, context_of(first)) == (1, None)

    asyncio.run(scenario())


def test_breaker_holds_the_host_and_sends_an_external_request_again_after_a_429():
    async def scenario():
        components, request = components_for(), Request(f"{SITE}/")
        await ImpactMiddleware(components).process_request(request)
        response = response_to(request, 429, **{"Retry-After": "30"})
        again = await BreakerMiddleware(components).process_response(request, response)
        assert (type(again), again.dont_filter, components.throttle.in_flight) == (Request, True, 0)
        hold = components.throttle.slots.host("site.test").breaker.hold.until - time.monotonic()
        assert hold == pytest.approx(30, abs=5)

    asyncio.run(scenario())


def test_patterns_refuse_an_external_request_and_leave_ours_to_admission():
    middleware = PatternsMiddleware(
        components_for(filters=[kind("regex_patterns", deny=["/cart"])])
    )
    middleware.process_request(page_request(f"{SITE}/cart"))
    with pytest.raises(RequestBlocked, match="regex_patterns"):
        middleware.process_request(Request(f"{SITE}/cart"))


def test_no_follow_drops_the_requests_from_a_frontier_page():
    components = components_for(
        filters=[kind("regex_patterns", allow=["/docs"], frontier=["/news"])]
    )
    middleware, onward = NoFollowMiddleware(components.crawler), Request(f"{SITE}/docs/2")
    assert middleware.get_processed_request(onward, response_to(Request(f"{SITE}/docs"))) is onward
    assert middleware.get_processed_request(onward, response_to(Request(f"{SITE}/news"))) is None


def test_simulation_sends_a_secret_cookie_to_the_site_alone():
    async def cookie_for(url):
        components = components_for(simulation={"cookies": {"session": ["1234"]}})
        await components.identity.become(variants_of(components.policy)[-1])
        request = page_request(url)
        await SimulationMiddleware(components).process_request(request)
        return request.headers.get("Cookie")

    assert asyncio.run(cookie_for(f"{SITE}/")) == b"session=1234"
    assert asyncio.run(cookie_for("https://other.test/")) is None


def test_render_asks_without_conditions_and_passes_on_what_is_no_page():
    middleware = RenderMiddleware(components_for(fetch={"render": {}}))
    request = page_request(f"{SITE}/", headers={"If-None-Match": "1"})
    middleware.process_request(request)
    missing = response_to(request, 404)
    assert "If-None-Match" not in request.headers
    assert asyncio.run(middleware.process_response(request, missing)) is missing


def test_render_fault_fails_an_unfinished_page():
    request = page_request(f"{SITE}/")
    context_of(request).render_fault = "wait_for never matched"
    with pytest.raises(RenderFailed, match="wait_for never matched"):
        RenderFaultMiddleware().process_response(request, response_to(request))
