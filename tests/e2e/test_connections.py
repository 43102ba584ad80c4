"""What becomes of connections, and what a subclass's own requests can count on."""

import json
import socket
import threading
from contextlib import suppress

from benchmarks.nginx import free_port
from tests.support import Reply, chain, in_turn, page

SUBCLASS = """
import scrapy
from scrapy.exceptions import StopDownload
from crawlpolicy.spiders.site import SiteSpider

class Own(SiteSpider):
    name = "own"

    def parse_page(self, response):
        self.crawler.signals.connect(self.stop, scrapy.signals.headers_received)
        yield response.follow("/head", self.note, method="HEAD")
        yield response.follow("/post", self.note, method="POST", body="a=1")
        yield response.follow("/stopped", self.note)
        yield response.follow("/bound", self.note, meta={"bindaddress": "127.0.0.9"})

    def stop(self, request):
        if request.url.endswith("/stopped"):
            raise StopDownload(fail=False)

    def note(self, response):
        yield {"url": response.url, "text": response.text, "ip": str(response.ip_address)}
"""


def test_a_subclass_keeps_scrapys_methods_signals_and_meta_keys(serve, project):
    site = serve({"/": page(), "/post": lambda hit: hit.body, "/bound": lambda hit: hit.client[0]})
    site.fallback = "some text"
    policy, spider = project.policy(site), project.write("own.py", SUBCLASS)
    project.start("scrapy", "runspider", spider, "-a", f"policy={policy}", "-o", "o.jsonl").wait()

    items = [json.loads(line) for line in (project.folder / "o.jsonl").read_text().splitlines()]
    assert {item["url"].removeprefix(site.origin): item["text"] for item in items} == {
        "/head": "",
        "/post": "a=1",
        "/stopped": "",
        "/bound": "127.0.0.9",
    }
    assert {item["ip"] for item in items} == {site.host}


def test_a_connection_is_kept_and_one_that_drops_costs_no_retry_and_skips_no_delay(serve, project):
    hasty, gentle = (serve(chain("/", "/a?", "/b"), host=f"127.0.0.{n}") for n in (2, 3))
    for site in hasty, gentle:
        site.routes["/b"] = in_turn(Reply(drop=True), page())
    project.policy(
        hasty, gentle, impact=[{"site": gentle.host, "delay": 0.1}], fetch={"retries": 0}
    )
    project.crawl()

    for site in hasty, gentle:
        assert site.pages() == ["/", "/a?", "/b", "/b"]
        assert len({hit.client for hit in site.hits}) == 2
        assert project.rows(site)["/b"]["status"] == "fetched"
    assert gentle.shortest_rest() >= 0.1
    assert [host["errors"] for host in project.show()["hosts"]] == [0, 0]


def test_a_seed_behind_a_dead_proxy_is_an_error_that_names_the_proxy(project):
    proxy = f"127.0.0.1:{free_port()}"
    project.policy("http://shop.test/", fetch={"proxy": proxy}, breaker={"give_up_after": "1s"})
    project.crawl(expect=1)

    [seed] = project.show()["seeds"]
    assert seed["status"] == "error"
    assert f"proxy: {proxy} cannot be reached" in seed["reason"]


def test_what_a_server_says_unasked_is_not_taken_for_the_next_response(project, cleanup):
    listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

    def respond_then_time_out():
        with suppress(OSError):
            while True:
                connection = cleanup.enter_context(listener.accept()[0])
                connection.recv(65536)
                connection.sendall(page("/a").encode())
                threading.Event().wait(0.05)
                connection.sendall(Reply(status=408).encode())

    threading.Thread(target=respond_then_time_out, daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    project.policy(url, impact=[{"site": "*", "delay": 0.7}], fetch={"retries": 0})
    project.crawl()

    assert [row["http_status"] for row in project.map()] == [200, 200]


def test_a_request_is_not_repeated_into_a_hold(serve, project):
    site = serve({"/": page("/dropped", "/busy")})
    busy = Reply(status=429, headers={"Retry-After": 3}, delay=0.3)
    site.routes["/dropped"] = in_turn(Reply(drop=True), page())
    site.routes["/busy"] = in_turn(busy, page())
    project.policy(site, impact=[{"site": "*", "concurrency": 4, "delay": 2}])
    project.crawl()

    assert site.hits_on("/dropped")[1].start - site.hits_on("/busy")[0].end >= 3
