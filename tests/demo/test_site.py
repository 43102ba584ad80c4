"""The demo shop has the faults that it means to show, and no others."""

import re
from contextlib import closing
from http.client import HTTPConnection

from crawlpolicy.demo.pages import PAGES
from crawlpolicy.demo.site import purge, serve


def get(origin, path):
    with closing(HTTPConnection(origin.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_one_link_is_broken_one_redirects_and_one_page_is_only_in_the_sitemap():
    with serve() as origin:
        html = "".join(get(origin, path)[1] for path in PAGES)
        statuses = {path: get(origin, path)[0] for path in set(re.findall(r'href="(/.*?)"', html))}
        listed = re.findall(f"<loc>{origin}(.*?)</loc>", get(origin, "/sitemap.xml")[1])

    odd = {path: status for path, status in statuses.items() if status != 200}
    assert odd == {"/teaware/tin": 404, "/shop": 301}
    assert set(listed) - set(statuses) == {"/offers/winter"}


def test_all_pages_but_one_hit_the_second_time_until_a_purge():
    def misses():
        return [path for path in PAGES if get(origin, path)[2]["X-Cache-Status"] == "MISS"]

    with serve() as origin:
        assert misses() == list(PAGES)
        assert misses() == ["/offers/winter"]
        purge(origin)
        assert misses() == list(PAGES)
