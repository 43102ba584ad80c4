"""`Components` for a middleware or pipeline under test, on a crawler that never starts."""

import json

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse

from crawlpolicy.crawl.visits import Task
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import RequestContext
from crawlpolicy.downloader.settings import CrawlAddon
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.variants import Variant
from tests.support.project import kind

SITE = "https://site.test"


def components_for(robots_copies=None, **sections):
    seeds = [kind("static_list", urls=[f"{SITE}/"])]
    policy = parse_policy(json.dumps({"name": "adapters", "seeds": seeds, **sections}))
    CrawlAddon.install((crawler := Crawler(Spider)).settings)
    components = Components(crawler, policy, Operator(), robots_copies)
    components.scope.add_seed_hosts(["site.test"])
    components.identity.trust([f"{SITE}/"])
    return components


def task_for(url):
    return Task(url, 1, 1, Variant().name, 0, None, "seed")


def page_request(url, **options):
    return RequestContext(RequestKind.PAGE, task_for(url)).request(url, **options)


def response_to(request, status=200, body=b"<p>text</p>", **headers):
    return HtmlResponse(request.url, status=status, body=body, headers=headers, request=request)
