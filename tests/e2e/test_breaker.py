"""The breaker spares a server that fails or slows, and tells that from a page that is broken."""

import math
from collections import Counter
from datetime import datetime
from statistics import median

from tests.support import Reply, hub, page
from tests.support.trouble import Outage, hosts_of, rests, served, started


def test_a_host_that_is_down_gets_only_probes_while_another_keeps_its_pace(serve, project):
    sick = serve(hub(60), host="127.0.0.2", delay=0.05)
    well = serve(hub(100), host="127.0.0.3")
    outage = Outage(sick, Reply(status=503), seconds=10, after=8)
    project.policy(
        sick,
        well,
        impact=[{"site": well.host, "delay": "100ms"}],
        breaker={"window": 6, "cooldown": "500ms", "max_cooldown": "1s"},
    )
    project.crawl()

    gaps = rests(outage.hits)
    opened = next(index for index, gap in enumerate(gaps) if gap >= 0.5)
    assert opened < 6 + 3, "a window, and what was in flight"
    probes = outage.hits[opened + 1 :]
    assert len(probes) >= 3
    assert min(rests(probes)) >= 1
    assert len({probe.target for probe in probes}) > 1
    assert min(rests(started(sick, outage.end))) < 0, "it widens again"
    assert served(sick) == sorted(sick.routes)
    assert {row["status"] for row in project.map()} == {"fetched"}
    assert median(rests(started(well, outage.start, outage.end))) < 0.4
    assert len(started(well, outage.start, outage.end)) >= 30

    hosts = hosts_of(project)
    assert hosts[well.host]["trips"] == []
    assert hosts[sick.host]["errors"] == len(outage.hits)
    trip = hosts[sick.host]["trips"][0]
    assert "503" in trip["cause"]
    assert trip["hold"] == 0.5
    assert datetime.fromisoformat(trip["at"]).tzinfo


def test_a_trip_costs_no_page_even_without_retries(serve, project):
    failing, dropping = (serve(hub(30), host=f"127.0.0.{number}") for number in (2, 3))
    outages = [
        Outage(failing, Reply(status=503), seconds=3, after=10),
        Outage(dropping, Reply(drop=True), seconds=3, after=10),
    ]
    breaker = {"window": 8, "cooldown": "300ms", "max_cooldown": "600ms"}
    project.policy(failing, dropping, fetch={"retries": 0}, breaker=breaker)
    project.crawl()

    for site, outage in zip([failing, dropping], outages, strict=True):
        assert len(outage.hits) >= 3
        assert served(site) == sorted(site.routes)
    assert {row["status"] for row in project.map()} == {"fetched"}


def test_pages_that_always_return_500_fail_alone_and_stall_nothing(serve, project):
    one, several = (serve(hub(40), host=f"127.0.0.{number}") for number in (2, 3))
    broken = {one: ["/7"], several: ["/3", "/11", "/19", "/27", "/35"]}
    for site, paths in broken.items():
        site.routes |= dict.fromkeys(paths, Reply(status=500))
    project.policy(one, several)
    project.crawl()

    for site, paths in broken.items():
        assert served(site) == sorted(set(site.routes) - set(paths))
        assert [len(site.hits_on(path)) for path in paths] == [3] * len(paths)
        assert max(rests(site.hits)) < 20, "the cooldown is 30 s"
    failed = {row["url"]: row["http_status"] for row in project.map("--status", "failed")}
    assert failed == {site.url(path): 500 for site, paths in broken.items() for path in paths}


def test_a_server_that_slows_under_load_is_brought_back_under_the_latency(serve, project):
    def slower_when_crowded(hit):
        return page(delay=0.05 * sum(other.end == math.inf for other in site.hits))

    site = serve(hub(150))
    site.routes |= {path: slower_when_crowded for path in site.routes if path != "/"}
    project.policy(
        site,
        impact=[{"site": "*", "concurrency": 12}],
        breaker={"latency": "300ms", "window": 10, "cooldown": "300ms", "max_cooldown": "600ms"},
    )
    project.crawl()

    latencies = [hit.end - hit.start for hit in site.hits]
    assert max(latencies) > 0.3
    assert median(latencies[-90:]) < 0.3
    assert served(site) == sorted(site.routes)


def test_a_long_row_of_broken_pages_is_not_taken_for_a_dead_host(serve, project):
    site = serve(hub(30))
    site.routes |= {f"/{n}": Reply(status=500) for n in range(1, 25)}
    breaker = {"cooldown": "200ms", "max_cooldown": "400ms", "give_up_after": "3s"}
    project.policy(site, breaker=breaker, fetch={"retries": 1})
    project.crawl()

    reasons = Counter(row["reason"].partition(":")[0] for row in project.map("--status", "failed"))
    assert reasons == {"HTTP 500": 24}


def test_a_lone_seed_outlasts_ten_seconds_of_503(serve, project):
    site = serve()
    site.routes["/"] = lambda hit: page(status=200 if hit.start > site.hits[0].start + 10 else 503)
    project.policy(site)

    assert "1 fetched" in project.crawl().output
