"""The ranks on the map, with networkx as their judge."""

import random

import networkx as nx
import pytest

from tests.support import kind, page, redirect


def test_ranks_agree_with_networkx_and_decide_who_gets_a_budget(serve, project):
    chance = random.Random(1)
    paths = [f"/{number}" for number in range(60)]
    links = {path: chance.choices(paths, range(1, 61), k=chance.randrange(6)) for path in paths}
    links["/"] = [*paths, "/59", "/old"]
    site = serve({path: page(*targets) for path, targets in links.items()})
    site.routes["/"] = page(*links["/"], body='<a rel=nofollow href="/advert">Buy</a>')
    site.routes["/old"], links["/old"] = redirect("/3", 301), ["/3"]
    expected = nx.pagerank(nx.DiGraph(links), tol=1e-12, max_iter=1000)
    sections = {"ranker": kind("page_rank"), "impact": [{"site": "*", "concurrency": 1}]}

    project.policy(site, **sections)
    project.crawl()
    ranks = {path: row["rank"] for path, row in project.rows(site).items() if row["rank"]}
    assert ranks == pytest.approx(expected, abs=1e-6)

    site.forget()
    project.policy(site, filters=[kind("budget", by="run", limit=6)], **sections)
    project.crawl()
    assert site.pages() == ["/", *sorted(paths, key=expected.get, reverse=True)[:5]]


def test_a_first_run_spends_its_budget_on_the_page_that_many_link_to(serve, project):
    hubs = [f"/hub{number}" for number in range(4)]
    site = serve({hub: page(f"{hub}/a", f"{hub}/b", "/popular") for hub in hubs})
    site.fallback = page()
    project.policy(
        kind("static_list", urls=[site.url(hub) for hub in hubs]),
        filters=[kind("budget", by="run", limit=5)],
        ranker=kind("page_rank"),
        impact=[{"site": "*", "concurrency": 1}],
    )
    project.crawl()

    assert "/popular" in site.pages()
    assert len(site.pages()) == 5
