"""Endless sites end, and real sites that look like them stay whole."""

import math
import re
from functools import partial
from hashlib import md5
from itertools import count
from urllib.parse import quote

import pytest
import yaml

from crawlpolicy.content.html.links import read_links
from crawlpolicy.crawl.map.dequeue import DequeueRequest
from crawlpolicy.crawl.map.transaction import MapTransaction
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.fetch.robots import RobotsEntry
from crawlpolicy.reports.runs import detail_run
from crawlpolicy.scope.robots import RobotsRules
from crawlpolicy.store.states import Status
from tests.support.paper import ORIGIN, begin_on_paper

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)
ENDLESS = 300
_serial = count()


def html(text, *links):
    return f"<p>{text}</p>" + "".join(f'<a href="{link}">link</a>' for link in links)


def token(number):
    return md5(str(number).encode(), usedforsecurity=False).hexdigest()


def number_in(target, pattern=r"\d+"):
    return int(found[0]) if (found := re.search(pattern, target)) else 0


def crawl(store, site, most=ENDLESS, resume_at=None, **sections):
    """Return the targets that `site` was asked for, and the run's details."""
    transaction, [queue] = begin_on_paper(store, [f"{ORIGIN}/"], **sections)
    robots = RobotsEntry(RobotsRules(b"", "crawlpolicy"), math.inf)
    request, asked, visits = DequeueRequest(queue.id, 4, [], robots, 1000), [], []
    while len(asked) < most:
        if resume_at and len(asked) >= resume_at:
            transaction = MapTransaction(store, transaction.config, transaction.variant)
        work = partial(transaction.commit_and_dequeue, visits=visits, requests=[request])
        _, [result] = transaction.run(work).result
        if not result.tasks:
            break
        visits = []
        for task in result.tasks:
            asked.append(task.url.removeprefix(ORIGIN))
            body, options = site(asked[-1]).encode(), {"embedded": False, "fragments": False}
            links = read_links(body, task.url, "text/html", [], agent="a", **options)
            visits.append(Visit(task, Status.FETCHED, links=links, fetched_at=1.0))
    return asked, detail_run(store, transaction.config.run_id)


def pasted(notice):
    section, entry = re.search(r"add the (filter|mutator) (.*)", notice).groups()
    return {f"{section}s": [yaml.safe_load(entry)]}


def with_sessions(mark, target):
    page = number_in(target, r"(?<=^/p)\d+")
    pages = ["/", "/p1", f"/p{min(page + 1, 20)}"]
    return html(f"page {page}", *(to + mark + token(next(_serial)) for to in pages))


@pytest.mark.parametrize("mark", [";jsessionid=", "?sid=", "?x=", "?a=1&visitor="])
def test_session_ids_end_with_every_page_fetched(store, mark):
    site = partial(with_sessions, mark)
    asked, run = crawl(store, site, resume_at=40)

    assert len(asked) < 60
    assert {number_in(target, r"(?<=^/p)\d+") for target in asked} == set(range(21))
    assert [cause.cause for cause in run.causes] == ["trap"]
    assert len(crawl(store, site, **pasted(run.notices[0]))[0]) <= 22


def test_traps_can_be_turned_off(store):
    assert len(crawl(store, partial(with_sessions, "?sid="), 80, links={"traps": False})[0]) >= 80


def test_a_pager_that_escapes_its_query_again_is_read_to_its_end(store):
    def site(target):
        page = number_in(target, r"(?<=page=)\d+")
        query = quote(target.partition("q=")[2] or "a b")
        pages = {max(page - 1, 0), min(page + 1, 30)}
        return html(f"page {page}", *(f"/list?page={to}&q={query}" for to in sorted(pages)))

    asked, _ = crawl(store, site)

    assert len(asked) < 45
    assert {number_in(target, r"(?<=page=)\d+") for target in asked} == set(range(31))


@pytest.mark.parametrize(
    "site",
    [
        lambda _: html("Welcome", "a/", "b/", "c/x.html"),
        lambda target: html("Log in", f"/login?next={quote(target, safe='')}"),
        lambda target: html("List", f"/list?{target.partition('?')[2]}&n{len(target)}=1"),
    ],
)
def test_pages_that_lead_to_their_own_copies_end(store, site):
    asked, run = crawl(store, site)

    assert len(asked) < 20
    assert [cause.cause for cause in run.causes] == ["trap"]
    _, mended = crawl(store, site, **pasted(run.notices[0]))
    assert "trap" not in [cause.cause for cause in mended.causes]
    assert not mended.queued


IDS = [f"/item?id={token(n)}" for n in range(60)]
FOLDERS = ["/a", "/a/b", "/a/b/c", "/a/b/c/d"]
REAL_SITES = {
    "catalogue": {f"/item?sid={n}": html(n, f"/item?sid={(n + 1) % 60}") for n in range(60)},
    "gallery": {f"/g?page={n}": html("Photos", f"/g?page={(n + 1) % 60}") for n in range(60)},
    "opaque gallery": {url: html("Photo", IDS[n - 1], IDS[n - 7]) for n, url in enumerate(IDS)},
    "gallery in two sizes": {
        f"/g?n={n}&size={size}": html("Photo", *(f"/g?n={(n + 1) % 30}&size={to}" for to in "sl"))
        for n in range(30)
        for size in "sl"
    },
    "placeholders": {IDS[0]: html("All", *IDS)} | dict.fromkeys(IDS[1:], html("Soon", *IDS[:3])),
    "one shell": dict.fromkeys(FOLDERS, html("Loading", *FOLDERS)),
    "deep tree": {
        "".join(f"/d{k}" for k in range(n + 1)) + "/": html(
            "Folder", f"d{n + 1}/" if n < 40 else ""
        )
        for n in range(41)
    },
}


@pytest.mark.parametrize("name", REAL_SITES)
def test_real_sites_stay_whole(store, name):
    pages = REAL_SITES[name]
    asked, run = crawl(store, {"/": html("Home", next(iter(pages))), **pages}.__getitem__)

    assert sorted(asked) == sorted(["/", *pages])
    assert not any(notice.startswith("trap") for notice in run.notices)


@pytest.mark.parametrize("month", ["/cal/{}/1", "/cal.php?m={}&view=month"])
def test_an_endless_calendar_is_named_with_a_filter_that_ends_it(store, month):
    def site(target):
        return html(target, "/about", month.format(number_in(target) + 1))

    _, run = crawl(store, site, 70)

    assert run.notices == [run.growing]
    assert crawl(store, site, **pasted(run.growing))[0] == ["/", "/about"]
