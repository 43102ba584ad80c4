"""When a slot opens."""

from math import inf

from crawlpolicy.impact.rules import Limit
from crawlpolicy.impact.slots import HostSlot, Slot
from crawlpolicy.policy.sections.breaker import BreakerRules


def test_each_delay_counts_from_the_end_of_its_own_request():
    slot = Slot("a.test", Limit(concurrency=2, delay=5))
    slot.enter(0.0)
    slot.enter(0.0)
    assert slot.opens_at() == inf

    slot.leave(10)
    slot.leave(12)
    assert slot.opens_at() == 15
    slot.enter(0.0)
    assert slot.opens_at() == 17


def test_no_delay_follows_a_request_that_was_never_sent():
    slot = Slot("a.test", Limit(concurrency=1, delay=5))
    slot.enter(0.0)
    slot.leave(None)

    assert slot.opens_at() == -inf


def test_a_crawl_delay_covers_the_request_that_brought_it_and_never_loosens_a_rule():
    slot = HostSlot("a.test", Limit(concurrency=3, delay=1), BreakerRules())
    slot.enter(0.0)
    slot.leave(10)

    slot.obey_crawl_delay("https://a.test", 2)
    slot.obey_crawl_delay("http://a.test", 0)
    assert (slot.concurrency, slot.opens_at()) == (1, 12)
    slot.obey_crawl_delay("https://a.test", 0.5)
    assert (slot.concurrency, slot.opens_at()) == (1, 11)
