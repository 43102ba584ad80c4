"""Rules that span hosts or cover a part of one, and what `show` reports of each host."""

import pytest

from tests.support import hub, page
from tests.support.trouble import hosts_of, rests, served


def test_shared_rules_span_hosts_and_path_rules_hold_only_their_block(serve, project):
    narrow = [serve(hub(6), host=f"127.0.0.2{n}", delay=0.1) for n in range(3)]
    rested = [serve(hub(3), host=f"127.0.0.3{n}") for n in range(2)]
    shop = serve(hub(20), host="127.0.0.4", delay=0.1)
    searches = [f"/search/{number}" for number in range(5)]
    shop.routes |= dict.fromkeys([*searches, "/searching"], page())
    shop.routes["/"] = page(*searches, "/searching", *hub(20))
    project.policy(
        *narrow,
        *rested,
        shop,
        impact=[
            {"site": "127.0.0.2?", "concurrency": 2, "shared": True},
            {"site": "127.0.0.3?", "delay": "150ms", "shared": True},
            {"site": shop.host, "concurrency": 4},
            {"site": f"{shop.host}/search/*", "delay": "1s"},
        ],
    )
    project.crawl()

    for site in *narrow, *rested, shop:
        assert served(site) == sorted(site.routes)
    assert narrow[0].peak_concurrency(*narrow[1:]) == 2
    assert rested[0].shortest_rest(rested[1]) >= 0.15
    assert shop.peak_concurrency() == 4
    in_block = [hit for hit in shop.hits if hit.target in searches]
    assert min(rests(in_block)) >= 1
    assert shop.hits[-2:] == in_block[-2:], "the other pages did not wait behind the block"


def test_show_reports_each_host_as_its_server_saw_it(serve, project):
    wide = serve(hub(12), host="127.0.0.2", delay=0.2)
    wide.routes["/5"] = page(body="x" * 100_000, delay=0.6)
    rested = serve(hub(4), host="127.0.0.3")
    project.policy(wide, rested, impact=[{"site": "*.3", "delay": "200ms"}])
    project.crawl()

    hosts = hosts_of(project)
    assert set(hosts) == {wide.host, rested.host}
    for site in wide, rested:
        host = hosts[site.host]
        pace = len(site.hits) / (site.hits[-1].end - site.hits[0].start)
        assert (host["requests"], host["errors"], host["trips"]) == (len(site.hits), 0, [])
        assert host["peak_concurrency"] == host["concurrency"] == site.peak_concurrency()
        assert host["requests_per_second"] == pytest.approx(pace, rel=0.5)

    host = hosts[wide.host]
    assert host["rule"] is None
    assert 0.2 <= host["latency"] < host["slowest"]
    assert host["slowest"] >= 0.8
    assert 100_000 < host["bytes"] < 110_000
    host = hosts[rested.host]
    assert (host["site"], host["delay"]) == ("*.3", 0.2)
    assert "shop.yaml:" in host["rule"]
    assert 0.2 <= host["shortest_rest"] <= rested.shortest_rest() + 0.001


def test_the_time_since_an_earlier_run_is_no_delay_of_this_one(serve, project):
    project.policy(serve({"/": page()}), impact=[{"site": "*", "concurrency": 1}])
    project.crawl()
    project.crawl()

    [first], [second] = (project.show(run)["hosts"] for run in (1, 2))
    assert (first["requests"], first["shortest_rest"] is None) == (2, False)
    assert (second["requests"], second["shortest_rest"]) == (1, None)
