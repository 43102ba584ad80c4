"""Whole crawls of sites that make new URLs without end."""

import re
from itertools import count
from secrets import token_hex

import yaml

from tests.support import kind, page


def test_a_fresh_session_id_on_each_link_ends_with_the_line_that_avoids_it(serve, project):
    site = serve()
    site.fallback = lambda _: page(*(f"/p{n};jsessionid={token_hex(16)}" for n in range(5)))
    project.policy(site)
    crawl = project.crawl()

    assert {path.partition(";")[0] for path in site.pages()} == {"/", *(f"/p{n}" for n in range(5))}
    assert len(site.pages()) < 200
    assert 'drop_params: ["jsessionid"]' in crawl.output


def test_the_summary_names_an_endless_calendar_with_a_filter_that_works(serve, project):
    site, months = serve({"/": page("/about", "/cal/0"), "/about": page()}), count(1)
    site.fallback = lambda _: page(f"/cal/{next(months)}")
    project.policy(site, filters=[kind("budget", by="run", limit=60)])
    entry = re.search(r"/cal/\* keeps growing.* add the filter (.*)", project.crawl().output)[1]

    site.forget()
    project.policy(site, filters=[yaml.safe_load(entry)])
    project.crawl()

    assert site.pages() == ["/", "/about"]


def test_the_operators_cap_holds_for_a_sync_whose_links_change(serve, project):
    site, serial = serve(), count()
    site.fallback = lambda hit: f"<h1>{hit.target}</h1><p>Some text.</p>"
    site.routes["/"] = lambda _: page(*(f"/p{next(serial)}" for _ in range(10)))
    project.policy(site, sync={"dir": "documents"})
    project.env |= {"CRAWLPOLICY_MAX_PAGES": "6"}

    for _ in range(2):
        site.forget()
        project.crawl()
        assert len(site.pages()) == 6
