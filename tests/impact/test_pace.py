"""The pace that a host's breaker finds, against models of servers on a fake clock."""

import asyncio
import random
from itertools import pairwise
from statistics import median

import pytest

from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.outcomes import Quota, outcome_of
from crawlpolicy.impact.quota import read_quota
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.policy.sections.impact import ImpactRule
from tests.support.fake_time import run_on_fake_time
from tests.support.hosts import Limiter, Origin, crawl_for, now


def served(hits, since, until):
    return sum(since <= start < until and status == 200 for start, _, status in hits)


def refused_share(hits, since, until):
    statuses = [status for start, _, status in hits if since <= start < until]
    return 1 - statuses.count(200) / len(statuses)


@pytest.mark.parametrize("refusal", [429, 503])
@pytest.mark.parametrize("burst", [0, 5, 20])
@pytest.mark.parametrize("rate", [2, 7, 25])
def test_a_limiters_rate_is_learnt_within_a_minute(rate, burst, refusal):
    hits, host = run_on_fake_time(crawl_for(150, Limiter(rate, burst, refusal), 16))

    assert served(hits, 0, 60) > 0.75 * 60 * rate
    assert refused_share(hits, 0, 60) < 0.1
    assert refused_share(hits, 60, 150) < 0.01
    assert 0.75 * rate < host.breaker.learnt_rate < 1.1 * rate
    assert host.stats.trips == []


def test_a_higher_rate_is_tried_ever_more_rarely():
    hits, _ = run_on_fake_time(crawl_for(2400, Limiter(5), 3))

    refused_at = [start for start, _, status in hits if status != 200 and start > 60]
    gaps = [b - a for a, b in pairwise(refused_at) if b - a > 60]
    assert len(gaps) >= 3
    assert all(later > 1.5 * earlier for earlier, later in pairwise(gaps))


@pytest.mark.parametrize("new_rate", [2, 30])
def test_a_limit_that_changes_is_followed(new_rate):
    limiter = Limiter(10, 5)

    async def respond(url):
        limiter.rate = 10 if now() < 1040 else new_rate
        return await limiter(url)

    hits, _ = run_on_fake_time(crawl_for(240, respond, 3))

    assert served(hits, 180, 240) > 0.7 * 60 * new_rate
    assert refused_share(hits, 180, 240) < 0.02


def test_a_limit_for_each_minute_is_learnt():
    used = {}

    async def respond(url):
        used[now() // 60] = used.get(now() // 60, 0) + 1
        return 200 if used[now() // 60] <= 120 else 429

    hits, _ = run_on_fake_time(crawl_for(1500, respond, 3))

    assert served(hits, 900, 1500) > 0.6 * 1200
    assert refused_share(hits, 900, 1500) < 0.01


@pytest.mark.parametrize("status", [429, 503])
def test_refusals_that_ignore_the_rate_do_not_bring_the_crawl_to_a_halt(status):
    chance = random.Random(2)

    async def respond(url):
        await asyncio.sleep(0.1)
        return status if chance.random() < 0.04 else 200

    hits, _ = run_on_fake_time(crawl_for(400, respond, 2))

    assert served(hits, 300, 400) > 0.2 * 2000


def test_a_429_opens_the_breaker_if_it_lasts_or_the_policy_says_so():
    async def respond(url):
        return 429

    def refusals_before_the_trip(**rules):
        hits, host = run_on_fake_time(crawl_for(25, respond, 1, **rules))
        assert host.stats.trips
        return len(hits)

    assert refusals_before_the_trip(learn=False) == 1
    assert 3 <= refusals_before_the_trip() <= 6
    stopping = Breaker(BreakerRules(on_trip="stop"), 1)
    assert stopping.record("/", outcome_of(429, 0.1, 0, None), 0, 1).trip


@pytest.mark.parametrize(
    ("headers", "quota"),
    [
        ({"ratelimit": '"default";r=0;t=30'}, Quota(0, 30)),
        ({"ratelimit": '"day, r=1";r=900;t=5000, "burst";t=2;r=4;pk=:cA==:'}, Quota(4, 2)),
        ({"ratelimit": "limit=100, remaining=50, reset=5"}, Quota(50, 5)),
        ({"ratelimit-remaining": "3", "ratelimit-reset": "9"}, Quota(3, 9)),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2000000040"}, Quota(0, 40)),
        ({"x-rate-limit-remaining": "1.0", "x-rate-limit-reset": "2000000007000"}, Quota(1, 7)),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1999999000"}, Quota(0, 0)),
        ({"x-ratelimit-remaining": "-1", "x-ratelimit-reset": "5"}, None),
        ({"x-ratelimit-remaining": "5"}, None),
        ({"ratelimit": "r=nan;t=inf"}, None),
    ],
)
def test_a_quota_is_read_in_each_spelling(headers, quota):
    assert read_quota(headers, now=2_000_000_000) == quota


@pytest.mark.parametrize(("size", "window"), [(1, 3), (20, 5), (100, 60)])
def test_an_announced_quota_is_used_and_never_passed(size, window):
    used, said = {}, []

    async def respond(url):
        used[now() // window] = count = used.get(now() // window, 0) + 1
        said.append(Quota(max(size - count, 0), window - now() % window))
        await asyncio.sleep(0.01)
        return 200 if count <= size else 429

    def describe(outcome):
        outcome.quota = said.pop(0)

    hits, _ = run_on_fake_time(crawl_for(6 * window, respond, min(size, 4), describe))

    assert refused_share(hits, 0, 6 * window) == 0
    assert len(hits) > 0.8 * 6 * size


def test_a_crowded_origin_is_left_room_for_its_visitors():
    async def scenario():
        origin, waits = Origin(2, lambda: 0.15), []

        async def visit():
            for _ in range(25):
                started = now()
                await origin("/")
                waits.append(now() - started)
                await asyncio.sleep(0.53)

        (hits, host), _ = await asyncio.gather(crawl_for(20, origin, 16), visit())
        return hits, host, waits

    hits, host, waits = run_on_fake_time(scenario())

    assert median(waits) <= 2.5 * 0.15
    assert len(hits) * 0.15 > 0.8 * 2 * 20
    assert host.breaker.slowdown.learnt_concurrency in (2, 3, 4)
    assert host.stats.trips == []


LATENCIES = {
    "even": lambda chance, _: chance.uniform(0.02, 2),
    "mostly fast": lambda chance, _: 0.02 * 100 ** chance.random(),
    "two kinds": lambda chance, _: chance.choice([0.02, 2]),
    "a slow section": lambda _, count: 0.02 if count < 200 else 2,
}


@pytest.mark.parametrize("concurrency", [3, 16])
@pytest.mark.parametrize("shape", LATENCIES)
def test_a_host_with_room_keeps_its_rate_however_its_pages_vary(shape, concurrency):
    def pages(slowdown):
        chance, counter = random.Random(3), iter(range(10**6))
        origin = Origin(1000, lambda: LATENCIES[shape](chance, next(counter)))
        return len(run_on_fake_time(crawl_for(90, origin, concurrency, slowdown=slowdown))[0])

    assert pages(2) > 0.93 * pages(False)


def test_cache_hits_do_not_hide_a_slow_origin():
    breaker, trips = Breaker(BreakerRules(latency=1), 2), []
    for number in range(60):
        outcome = outcome_of(200, 0.01 if number % 3 else 3, 0, None)
        outcome.is_cached = bool(number % 3)
        trips.append(breaker.record(str(number), outcome, 4 * number, 4 * number + 3).trip)

    assert any(trips)


def test_a_request_that_is_held_up_does_not_crowd_the_next_one_on_the_wire():
    async def scenario():
        rules = ImpactRules([ImpactRule(site="*", concurrency=4)], Operator())
        throttle, written = Throttle(rules, BreakerRules(), 64, now), []
        throttle.slots.host("a.test").breaker.restore_rate(50, now())

        async def send(seconds_on_the_way):
            permit = await throttle.start_request("http://a.test/", None)
            await asyncio.sleep(seconds_on_the_way)
            await throttle.wait_to_write(permit)
            written.append(now())
            throttle.release(permit)

        await asyncio.gather(*(send(0.015 * (number % 2)) for number in range(20)))
        return written

    assert min(b - a for a, b in pairwise(run_on_fake_time(scenario()))) > 0.0199
