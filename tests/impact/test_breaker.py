"""The breaker's judgement, one request at a time."""

import pytest

from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.load import headroom, parse_load
from crawlpolicy.impact.outcomes import outcome_of, read_retry_after
from crawlpolicy.policy.sections.breaker import BreakerRules


class Driver:
    """Sends one request after another. No health check gets an answer."""

    def __init__(self, **rules):
        self.breaker = Breaker(BreakerRules(**rules), 8)
        self.now = 0.0

    def request(self, url, status=200, latency=0.1):
        sent_at = max(self.now, self.breaker.hold.until) + 0.001
        self.now = sent_at + latency
        outcome = outcome_of(status, latency, 0, None)
        decision = self.breaker.record(str(url), outcome, sent_at, self.now)
        return self.breaker.conclude_check(self.now) if decision.needs_check else decision


@pytest.mark.parametrize(("status", "learn"), [(500, True), (503, False)])
def test_it_takes_three_distinct_urls_to_trip(status, learn):
    driver = Driver(learn=learn)
    assert not any(driver.request(n % 2, status).trip for n in range(30))

    assert driver.request(2, status).trip.host_failures == {"0", "1", "2"}


def test_broken_pages_do_not_trip_it_once_the_host_has_served_another():
    driver = Driver()
    for n in range(20):
        driver.request(f"good{n}")
    for n in range(6):
        driver.request(n, 500)
    driver.request("good")

    decisions = [driver.request(n % 6, 500) for n in range(12)]
    assert not any(decision.trip or decision.is_host_failure for decision in decisions)


def test_the_cooldown_doubles_up_to_its_limit_and_the_last_probe_is_at_give_up_after():
    driver = Driver(cooldown=10, max_cooldown=35, give_up_after=120)
    holds = []
    while not driver.breaker.hold.should_give_up:
        if trip := driver.request(driver.now, 503, latency=0).trip:
            holds.append(round(trip.hold))

    assert holds[:-1] == [10, 20, 35, 35, 20]


def test_a_good_probe_closes_it_and_concurrency_rises_step_by_step():
    driver = Driver(learn=False)
    driver.request("a", 429)
    assert driver.now < driver.breaker.hold.until < driver.now + 31
    assert driver.breaker.hold.is_tripped

    steps = [driver.breaker.concurrency.value for n in range(60) if not driver.request(n).trip]
    assert not driver.breaker.hold.is_tripped
    assert list(dict.fromkeys(steps)) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_latency_lowers_concurrency_first_and_trips_only_when_that_does_not_help():
    eased, stuck = Driver(latency=1), Driver(latency=1)

    assert not any(
        eased.request(n, latency=0.25 * eased.breaker.concurrency.value).trip for n in range(200)
    )
    assert eased.breaker.concurrency.value == 3
    assert any(stuck.request(n, latency=2).trip for n in range(20))


@pytest.mark.parametrize(
    ("header", "date", "seconds"),
    [
        (" 120 ", "", 120),
        ("Thu, 01 Jan 1970 00:02:00 GMT", "", 20),
        ("Thu, 01 Jan 1970 00:02:00 GMT", "Thu, 01 Jan 1970 00:01:55 GMT", 5),
        ("Thu, 01 Jan 1970 00:02:00 GMT", "Thu, 01 Jan 1970 00:00:00 GMT", 120),
        ("Thursday, 01-Jan-70 00:02:00 GMT", "", 20),
        ("Thu Jan  1 00:02:00 1970", "", 20),
        ("Thu, 01 Jan 1970 00:00:01 GMT", "", 0),
        ("-5", "", None),
        ("²", "", None),
        ("soon", "", None),
    ],
)
def test_retry_after_is_seconds_or_any_http_date(header, date, seconds):
    assert read_retry_after(header, date, now=100) == seconds


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n",
        "1,5",
        "1.50 0.20 0.10 1/80 11206",
        "# HELP node_load1 1m\nnode_load15 9\nnode_load1 1.5e0 1700000000\n",
        'node_load1{a="b c"} 0.5\nnode_load1{a="d"} 1.5\n',
    ],
)
def test_a_load_is_read_in_each_format(text):
    assert parse_load(text, "node_load1") == 1.5


@pytest.mark.parametrize("text", ["", "<html>", "NaN", "-1", "node_load15 1", "node_load1 +Inf"])
def test_anything_else_is_no_load(text):
    with pytest.raises(ValueError, match="node_load1"):
        parse_load(text, "node_load1")


def test_headroom_shrinks_as_the_load_nears_its_limit():
    assert [round(headroom(load, 10), 2) for load in (0, 8, 9, 10.1)] == [1, 1, 0.5, 0]
    assert headroom(10, 10) > 0
