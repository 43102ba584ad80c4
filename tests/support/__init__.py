"""The harness for tests that crawl: servers that keep a record, and a project to run from.

def test_a_link_is_followed(serve, project):
    site = serve({"/": page("/a"), "/a": page()})
    project.policy(site, impact=[{"site": "*", "delay": "100ms"}])
    project.crawl()
    assert site.pages() == ["/", "/a"]
    assert site.shortest_rest() >= 0.1
    assert project.rows(site)["/a"]["depth"] == 1
"""

from tests.support.content import chain, hub, page, redirect, robots, sitemap, sitemap_index
from tests.support.project import CHECKOUT, Project, kind
from tests.support.server import Hit, Reply, Site, in_turn
from tests.support.system import require, wait_until

__all__ = [
    "CHECKOUT",
    "Hit",
    "Project",
    "Reply",
    "Site",
    "chain",
    "hub",
    "in_turn",
    "kind",
    "page",
    "redirect",
    "require",
    "robots",
    "sitemap",
    "sitemap_index",
    "wait_until",
]
