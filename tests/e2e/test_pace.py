"""A crawl finds the pace that a host allows, and tells broken pages from a broken host."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.nginx import serve_folder
from tests.support import Reply, hub, page, require
from tests.support.trouble import hosts_of, served

RATE = 15


def limited_nginx(site):
    """nginx before `site`, with a limiter that answers 429 and sends no Retry-After."""
    require("nginx")
    zone = f"limit_req_zone $server_port zone=all:1m rate={RATE}r/s;"
    limiter = "limit_req zone=all; limit_req_status 429;"
    return serve_folder(
        Path("unused"), f"location / {{ {limiter} proxy_pass {site.origin}; }}", zone
    )


def refusals(server):
    return sum(access.status == 429 for access in server.accesses())


def test_a_limiters_rate_is_learnt_and_shown_and_the_next_run_starts_at_it(
    serve, project, cleanup, start_serve
):
    site = serve(hub(50))
    limiter = cleanup.enter_context(limited_nginx(site))
    impact = [{"site": "*", "concurrency": 8}]
    project.policy(limiter.origin + "/", impact=impact)
    summary = project.crawl().output

    assert served(site) == sorted(site.routes)
    assert 0 < refusals(limiter) < 15
    [host] = hosts_of(project).values()
    assert host["trips"] == []
    assert 0 < host["learnt_rate"] < 2 * RATE
    assert host["fitting_rule"] in summary
    metrics = start_serve().get("/metrics").text
    [shown] = re.findall(r"(?m)^crawlpolicy_host_learnt_rate\{.*\} (\S+)$", metrics)
    assert float(shown) == host["learnt_rate"]

    # The same host without its limiter, so that only what was stored can slow this run.
    site.routes = hub(12)
    site.forget()
    project.policy(site, impact=impact)
    project.crawl()

    assert served(site) == sorted(site.routes)
    seconds = site.hits[-1].start - site.hits_on("/")[0].end
    assert 11 / seconds <= 1.01 * host["learnt_rate"]


def test_no_request_is_sent_until_a_spent_quota_resets(serve, project):
    sites = [serve(host=f"127.0.0.{number}") for number in (2, 3)]
    spent = [
        {"RateLimit": '"default";r=0;t=2'},
        {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2},
    ]
    for site, headers in zip(sites, spent, strict=True):
        site.routes = {"/": page("/next", headers=headers), "/next": page()}
    project.policy(*sites)
    project.crawl()

    for site in sites:
        [first], [second] = site.hits_on("/"), site.hits_on("/next")
        assert second.start - first.end >= 2


def test_twenty_pages_of_502_do_not_cost_the_hundred_good_ones_after_them(serve, project):
    site = serve(hub(120))
    broken = {f"/{number}": Reply(status=502) for number in range(1, 21)}
    good = site.routes.keys() - broken.keys()
    site.routes |= broken
    project.policy(site, fetch={"retries": 1})
    project.crawl()

    assert set(served(site)) == good
    assert Counter(row["status"] for row in project.map()) == {"fetched": 101, "failed": 20}
    assert hosts_of(project)[site.host]["trips"] == []
