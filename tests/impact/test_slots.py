"""When a gate opens."""

from math import inf

from crawlpolicy.impact.rules import Limit
from crawlpolicy.impact.slots import Gate, Host
from crawlpolicy.policy.sections.breaker import BreakerRules


def test_each_place_rests_from_the_end_of_its_own_request():
    gate = Gate("a.test", Limit(concurrency=2, delay=5))
    gate.enter()
    gate.enter()
    assert gate.opens_at() == inf

    gate.leave(10)
    gate.leave(12)
    assert gate.opens_at() == 15
    gate.enter()
    assert gate.opens_at() == 17


def test_a_place_whose_request_was_never_sent_does_not_rest():
    gate = Gate("a.test", Limit(concurrency=1, delay=5))
    gate.enter()
    gate.leave(None)

    assert gate.opens_at() == -inf


def test_a_crawl_delay_covers_the_request_that_brought_it_and_never_loosens_a_rule():
    gate = Host("a.test", Limit(concurrency=3, delay=1), BreakerRules())
    gate.enter()
    gate.leave(10)

    gate.obey_crawl_delay("https://a.test", 2)
    gate.obey_crawl_delay("http://a.test", 0)
    assert (gate.concurrency, gate.opens_at()) == (1, 12)
    gate.obey_crawl_delay("https://a.test", 0.5)
    assert (gate.concurrency, gate.opens_at()) == (1, 11)
