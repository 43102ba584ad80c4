"""A subclass's own requests may outlast the crawl of its map."""

from tests.support import chain, page
from tests.support.scrapy_project import use_bundled_suffixes

SPIDER = """
import asyncio
from scrapy import Request
from crawlpolicy.spiders.site import SiteSpider

class Late(SiteSpider):
    name = "late"

    map_is_crawled = asyncio.Event()

    async def start(self):
        try:
            async for request in super().start():
                yield request
        finally:
            self.map_is_crawled.set()

    def parse_page(self, response):
        yield response.follow("/details", self.parse_details)

    async def parse_details(self, response):
        await self.map_is_crawled.wait()
        yield Request(self.other, callback=lambda response: None)
"""


def test_a_request_made_after_the_last_page_still_gets_its_hosts_lease(serve, project):
    site, other = serve({"/": page(), "/details": page()}), serve(chain("/"), host="127.0.0.2")
    project.policy(site, fetch={"allow_private": True})
    project.write("late.py", SPIDER)
    use_bundled_suffixes(project)
    arguments = ["-a", "policy=shop.yaml", "-a", f"other={other.url()}"]
    project.start("scrapy", "runspider", "late.py", *arguments).wait()

    assert other.pages() == ["/"]
