"""Under any mix of rules, outcomes and timings, no limit is broken and every URL ends."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass
from math import inf

from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.impact.outcomes import outcome_of
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.throttle import HostGaveUp, Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.policy.sections.impact import ImpactRule
from tests.support.fake_time import run_on_fake_time

HOSTS = ["a.one.test", "b.one.test", "two.test"]
# Each pattern with the requests that it covers. No two host patterns cover one host.
COVERS = {
    "*.one.test": lambda hit: hit.host.endswith("one.test"),
    "two.test": lambda hit: hit.host == "two.test",
    "*/slow/*": lambda hit: "/slow/" in hit.url,
}
LIMITS = st.fixed_dictionaries(
    {
        "concurrency": st.integers(1, 4),
        "delay": st.sampled_from([0, 0.1, 2]),
        "shared": st.booleans(),
    }
)
RESPONSES = st.sampled_from([(200, None)] * 4 + [(500, None), (429, None), (429, 3), (503, 900)])
BREAKERS = st.builds(
    BreakerRules,
    window=st.integers(1, 8),
    latency=st.sampled_from([None, 0.5]),
    cooldown=st.sampled_from([0.2, 30]),
    give_up_after=st.sampled_from([5, 600]),
)


@dataclass
class Hit:
    url: str
    host: str
    start: float
    end: float = inf
    retry_after: float | None = None


async def crawl(rules, breaker, capacity, responses, crawl_delay, chance):
    clock = asyncio.get_running_loop().time
    written = [ImpactRule(site=site, **limit) for site, limit in rules.items()]
    throttle = Throttle(ImpactRules(written, Operator()), breaker, capacity, clock)
    throttle.obey_crawl_delay("http://a.one.test", crawl_delay)
    hits, overloads = [], []

    async def visit(host, path):
        url, failures = f"http://{host}{path}", 0
        await asyncio.sleep(chance.choice([0, 0, 1]))
        while failures <= 2:
            try:
                reserved = await throttle.acquire(url)
                await asyncio.sleep(chance.choice([0, 0.3]))
                permit = await throttle.start_request(url, reserved)
            except HostGaveUp:
                return "given up"
            hits.append(hit := Hit(url, host, clock()))
            await asyncio.sleep(chance.choice([0.01, 0.4, 1.5]))
            (status, hit.retry_after), hit.end = chance.choice(responses), clock()
            is_host_failure = throttle.report(
                permit, outcome_of(status, hit.end - hit.start, 0, hit.retry_after)
            )
            throttle.release(permit)
            if status == 200:
                return "fetched"
            failures += not is_host_failure
        return "failed"

    async def overload():
        await asyncio.sleep(chance.uniform(0, 5))
        throttle.set_headroom(0, "overloaded")
        overloads.append((clock(), clock() + 3))
        await asyncio.sleep(3)
        throttle.set_headroom(chance.choice([0.3, 1]))

    visits = [
        visit(host, f"/{folder}/{n}")
        for host in HOSTS
        for folder in ("slow", "x")
        for n in range(4)
    ]
    *results, _ = await asyncio.wait_for(asyncio.gather(*visits, overload()), 10**6)
    return hits, results, overloads


def assert_within(hits, concurrency, delay):
    for hit in hits:
        assert (
            sum(other.start <= hit.start < other.end + delay - 1e-6 for other in hits)
            <= concurrency
        )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    rules=st.dictionaries(st.sampled_from(list(COVERS)), LIMITS),
    breaker=BREAKERS,
    capacity=st.integers(1, 12),
    responses=st.lists(RESPONSES, min_size=1, max_size=6),
    crawl_delay=st.sampled_from([0, 1]),
    seed=st.integers(0, 1000),
)
def test_no_limit_is_broken_and_every_url_ends(
    rules, breaker, capacity, responses, crawl_delay, seed
):
    work = crawl(rules, breaker, capacity, responses, crawl_delay, random.Random(seed))
    hits, results, overloads = run_on_fake_time(work)

    assert_within(hits, capacity, 0)
    for site, covers in COVERS.items():
        limit = rules.get(site, {"concurrency": 3 if "/" not in site else inf, "delay": 0})
        covered = list(filter(covers, hits))
        by_host = [[hit for hit in covered if hit.host == host] for host in HOSTS]
        for group in [covered] if limit.get("shared") else by_host:
            assert_within(group, limit["concurrency"], limit["delay"])
    if crawl_delay:
        assert_within([hit for hit in hits if hit.host == "a.one.test"], 1, crawl_delay)
    for asked in (hit for hit in hits if hit.retry_after):
        until = asked.end + asked.retry_after - 1e-6
        assert not [h for h in hits if h.host == asked.host and asked.end < h.start < until]
    assert not [hit for hit in hits for start, end in overloads if start < hit.start < end - 1e-6]
    if set(responses) == {(200, None)} and not breaker.latency:
        assert Counter(results) == {"fetched": 24}
