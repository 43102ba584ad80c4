"""A server that asks for a pause gets it, and no page is lost."""

import math
import signal
import time
from email.utils import formatdate

import pytest

from tests.support import hub, in_turn, page
from tests.support.trouble import Outage, busy, hosts_of, rests, served

ONE_AT_A_TIME = [{"site": "*", "concurrency": 1}]


def test_retry_after_lets_in_only_what_was_in_flight_and_loses_no_page(serve, project):
    site = serve(hub(50), delay=0.05)
    outage = Outage(site, busy(3), seconds=3, after=10)
    project.policy(site, impact=[{"site": "*", "concurrency": 4}], fetch={"retries": 0})
    project.crawl()

    assert 1 <= len(outage.hits) <= 4
    resumed = min(hit.start for hit in site.hits if hit.start >= outage.end)
    assert 3 <= resumed - max(hit.end for hit in outage.hits) < 20
    assert served(site) == sorted(site.routes)
    [trip] = hosts_of(project)[site.host]["trips"]
    assert "Retry-After" in trip["cause"]
    assert trip["hold"] == pytest.approx(3, abs=0.5)


def test_each_way_to_ask_for_a_pause_holds_the_whole_host(serve, project):
    def until_a_date(hit):
        return busy(formatdate(math.ceil(time.time()) + 4, usegmt=True))

    least_pauses = [
        (until_a_date, 3),
        (busy(3, status=503), 3),
        (busy(), 1.5),
        (busy("soon"), 1.5),
    ]
    sites = [serve(hub(6), host=f"127.0.0.{number}") for number in range(2, 6)]
    for site, (response, _) in zip(sites, least_pauses, strict=True):
        site.routes["/2"] = in_turn(response, page())
    project.policy(*sites, impact=ONE_AT_A_TIME, breaker={"cooldown": "1500ms", "learn": False})
    project.crawl()

    for site, (_, least) in zip(sites, least_pauses, strict=True):
        assert rests(site.hits)[site.paths().index("/2")] >= least, site.host
        assert served(site) == sorted(site.routes)


def test_give_up_after_bounds_every_hold_and_fails_only_that_hosts_urls(serve, project):
    away, down, well = (serve(hub(8), host=f"127.0.0.{number}") for number in (2, 3, 4))
    asked_for_a_day = Outage(away, busy(86400), after=1)
    Outage(down, busy(status=503), after=1)
    breaker = {"window": 4, "cooldown": "300ms", "max_cooldown": "600ms", "give_up_after": "3s"}
    project.policy(away, down, well, impact=ONE_AT_A_TIME, breaker=breaker)
    project.crawl()

    assert len(asked_for_a_day.hits) == 1
    assert served(well) == sorted(well.routes)
    rows = project.rows()
    for site in away, down:
        left = [rows[site.url(path)] for path in site.routes if path != "/"]
        assert {row["status"] for row in left} == {"failed"}
        assert any("give_up_after" in row["reason"] for row in left), left


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)], ids=["pause", "crash"]
)
def test_a_hold_outlives_a_restart(serve, project, runs, number, code):
    site = serve(hub(4))
    site.routes["/2"] = in_turn(busy(10), page())
    project.policy(site, impact=ONE_AT_A_TIME)
    crawl = project.start_crawl().wait_until(lambda: site.hits_on("/2"))
    crawl.wait_until(lambda: runs.has_stored_hold(site.host))
    crawl.interrupt(number).wait(code, timeout=7)
    project.crawl()

    assert rests(site.hits)[site.paths().index("/2")] >= 10
    assert set(served(site)) == set(site.routes)
