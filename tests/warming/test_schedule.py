"""The renewal schedule against a simulated cache, on a fake clock."""

import pytest

from crawlpolicy.warming.schedule import Found, Observation, RenewalSchedule

STEP = 0.1


class Simulation:
    """A cache that keeps pages for `keeps` seconds, whatever `claims` says, and its renewer."""

    def __init__(self, keeps, claims, *, refresh=True, tells_age=True, per_step=20, pages=20):
        self.keeps, self.claims, self.tells_age, self.per_step = keeps, claims, tells_age, per_step
        self.obeys_refresh = True
        self.now, self.stored = 0.0, {}
        self.renders = self.requests = self.purges = 0
        self.schedule = RenewalSchedule(3600, 2, can_refresh=refresh)
        self.urls = [f"/{number}" for number in range(pages)]
        for rank, url in enumerate(self.urls):
            self.schedule.add(url, rank, rank, self.get(url), self.now)

    def has(self, url):
        return url in self.stored and self.now - self.stored[url] < self.keeps

    def get(self, url, refresh=False):
        self.requests += 1
        if self.has(url) and not (refresh and self.obeys_refresh):
            age = int(self.now - self.stored[url]) if self.tells_age else None
            return Observation(Found.HIT, age, self.claims)
        self.stored[url] = self.now
        self.renders += 1
        return Observation(Found.FILLED, None, self.claims)

    def probe(self):
        pages = self.schedule.take_probes(4, self.now)
        ages = [(page, self.schedule.probed(page, self.get(page.url), self.now)) for page in pages]
        if len(lost := [each for each in ages if each[1] is not None]) > 1:
            self.purges += 1
            self.schedule.note_purge(lost, self.now)

    def run(self, seconds, watched=None):
        """Return the share of the time for which the watched pages were cold."""
        self.renders = self.requests = cold = 0
        watched, steps = watched or self.urls, round(seconds / STEP)
        for step in range(1, steps + 1):
            self.now += STEP
            cold += sum(not self.has(url) for url in watched)
            if step % 20 == 0:
                self.probe()
            for _ in range(self.per_step):
                if page := self.schedule.take(self.now):
                    self.schedule.record(page, self.get(page.url, page.needs_refresh), self.now)
        return cold / steps / len(watched)


@pytest.mark.parametrize("tells_age", [True, False])
@pytest.mark.parametrize(
    ("refresh", "most_cold", "most_renders"), [(True, 0, 1.2), (False, 0.02, 1)]
)
def test_pages_are_renewed_around_their_expiry(refresh, most_cold, most_renders, tells_age):
    cache = Simulation(15, 15, refresh=refresh, tells_age=tells_age)
    assert cache.run(300) <= most_cold
    assert cache.renders <= most_renders * 20 * 300 / 15
    assert cache.purges == 0


@pytest.mark.parametrize("claims", [3600, None, 0])
def test_a_lifetime_shorter_than_the_headers_say_is_learnt(claims):
    cache = Simulation(15, claims)
    cache.run(60)
    assert cache.run(300) < 0.01
    assert cache.renders < 1.4 * 20 * 300 / 15


def test_a_lifetime_longer_than_the_headers_say_is_learnt():
    cache = Simulation(100, 10, refresh=False)
    cache.run(250)
    assert cache.run(500) < 0.1
    assert cache.requests - 4 * 500 / 2 < 4 * cache.renders


def test_two_purges_do_not_shorten_the_lifetime_for_long():
    cache = Simulation(3600, 3600)
    for _ in range(2):
        cache.run(20)
        cache.stored.clear()
    cache.run(80)
    assert cache.run(300) == 0
    assert (cache.purges, cache.renders) == (2, 0)


def test_a_purge_shows_in_the_age_of_pages_that_visitors_have_refilled():
    cache = Simulation(3600, 3600)
    cache.run(60)
    cache.stored = dict.fromkeys(cache.urls[1:], cache.now)
    cache.run(4)
    assert (cache.purges, cache.renders) == (1, 1)


def test_the_most_visited_pages_win_when_the_limits_are_too_tight():
    cache = Simulation(10, 10, per_step=1, pages=300)
    cache.run(30)
    assert cache.run(100, cache.urls[:10]) == 0
    assert cache.schedule.count_late(cache.now - 5) > 100


def test_a_refresh_that_the_cache_ignores_is_not_repeated():
    cache = Simulation(15, 15)
    cache.obeys_refresh = False
    assert cache.run(300) < 0.02
    assert cache.requests - 4 * 300 / 2 < 2.2 * cache.renders


def test_a_failing_page_is_asked_for_ever_less_often():
    schedule, waits = RenewalSchedule(60, 10, can_refresh=False), []
    schedule.add("/", 0, 0, Observation(Found.NOTHING), now := 0)
    for _ in range(5):
        waits.append(schedule.next_at() - now)
        now = schedule.next_at()
        schedule.record(schedule.take(now), Observation(Found.NOTHING), now)
    assert waits == [10, 20, 40, 60, 60]
