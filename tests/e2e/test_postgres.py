"""Broad crawls that always run on PostgreSQL. `--store=postgresql` puts the others there too."""

from itertools import groupby

import pytest

from tests.support import Reply, hub, kind, page, robots, sitemap
from tests.support.library import article, changes, synced

pytestmark = pytest.mark.parametrize("backend", ["postgresql"])

PAGES = ["/", "/runs", "/runs/1", "/hosts", "/policies", "/metrics", "/api/runs", "/api/runs/1"]
PAGES += ["/api/runs/1/logs", "/api/runs/1/changes", "/api/labels"]
PAGES_OF_A_POLICY = ["/map", "/map.csv", "/blocklist", "/documents"]
PAGES_OF_A_POLICY += ["/api/map", "/api/blocklist", "/api/documents", "/api/chunks"]


def test_variants_are_warmed_in_order_through_a_kill_and_a_restart(serve, project, postgres):
    postgres.wait_out_grace()
    site = serve(hub(15), delay=0.05)
    site.routes["/3"] = page(headers={"X-Cache": "HIT"})
    paths = set(site.routes)
    site.routes |= {"/robots.txt": robots(), "/sitemap.xml": sitemap(site.url("/"))}
    project.policy(
        kind("sitemap", urls=[site.url("/sitemap.xml")]),
        simulation={"cookies": {"zone": ["a", "b", "c"]}},
        impact=[{"site": "*", "concurrency": 1}],
    )
    project.start_crawl().wait_until(lambda: len(site.pages()) > 20).kill()
    crawl = project.start_crawl().wait_until(lambda: len(site.pages()) > 30)
    postgres.restart()
    crawl.wait()

    asked = [(hit.headers["Cookie"], hit.target) for hit in site.hits if hit.target in paths]
    zones = ["zone=a", "zone=b", "zone=c"]
    assert set(asked) == {(zone, path) for zone in zones for path in paths}
    assert [zone for zone, _ in groupby(zone for zone, _ in asked)] == zones
    assert site.peak_concurrency() == 1
    run = project.show(1)
    assert run["status"] == "completed"
    assert [variant["pages"]["fetched"] for variant in run["variants"]] == [len(paths)] * 3
    assert not (project.folder / ".crawlpolicy/store.db").exists()


def test_a_sync_is_pruned_and_shows_in_listings_and_pages(serve, project, postgres, start_serve):
    paths = [f"/{number}" for number in range(10)]
    site = serve({"/": article("Home", *paths)} | {path: article(path) for path in paths})
    site.routes["/8"] = article("Größer \0 ✓", "/a%00b", headers={"ETag": b'"\xff"'})
    project.policy(site, sync={"dir": "out"})
    project.crawl()
    site.routes |= dict.fromkeys(paths[:6], Reply(status=410)) | {"/9": article("News")}
    project.crawl(expect=3)
    project.cli("prune", "shop")

    assert synced(project.folder / "out", site).keys() == {"/", *paths[6:]}
    assert changes(project, 2, site) == dict.fromkeys(paths[:6], "removed") | {"/9": "changed"}
    assert project.rows(site)["/9"]["status"] == "fetched"
    served = start_serve()
    shop = {"policy": "shop"}
    assert served.post("/api/blocklist/add", params=shop, json={"urls": [site.url("/7")]}).ok
    answers = {path: served.get(path) for path in PAGES}
    answers |= {path: served.get(path, params=shop) for path in PAGES_OF_A_POLICY}
    answers["search"] = served.get("/map", params=shop | {"search": "/9"})
    assert {path: each.status_code for path, each in answers.items()} == dict.fromkeys(answers, 200)
    assert site.url("/7") in answers["/blocklist"].text
    assert site.url("/9") in answers["search"].text
    assert project.files_with(postgres.url.split(":")[2].partition("@")[0]) == []
