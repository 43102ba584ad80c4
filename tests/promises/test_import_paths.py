"""The paths that users write into their code and settings stay importable."""

from importlib import import_module
from pkgutil import resolve_name

import pytest

from tests.support import CHECKOUT, kind, page

MODULES = ["commands", "commands.crawl", "settings", "spiders"]
NAMES = [
    "addon:Addon",
    "api:Chunk",
    "api:Document",
    "api:ExpectedError",
    "api:PolicyError",
    "api:RunResult",
    "api:WarmCall",
    "api:chunks",
    "api:documents",
    "api:feed",
    "api:FeedEvent",
    "api:run",
    "api:search",
    "api:SearchResult",
    "api:to_markdown",
    "api:warm",
    "cli.main:main",
    "items:PageItem",
    "middlewares.address:AddressMiddleware",
    "middlewares.breaker:BreakerMiddleware",
    "middlewares.impact:ImpactMiddleware",
    "middlewares.patterns:FrontierMiddleware",
    "middlewares.patterns:PatternsMiddleware",
    "middlewares.render:RenderFaultMiddleware",
    "middlewares.render:RenderMiddleware",
    "middlewares.robots:RobotsMiddleware",
    "middlewares.simulation:SimulationMiddleware",
    "pipelines.crawl_map:CrawlMapPipeline",
    "pipelines.documents:DocumentsPipeline",
    "pipelines.labels:LabelsPipeline",
    "policy.base:Section",
    "policy.seeds:SeedParams",
    "scope.filters:Filter",
    "scope.mutators:Mutator",
    "scope.rankers:Ranker",
    "scope.verdict:Candidate",
    "scope.verdict:Ruling",
    "scope.verdict:Source",
    "spiders.site:SiteSpider",
    "spiders.site:SiteSpider.parse_page",
]
PLUG_IN = """
from crawlpolicy.policy.base import Section
from crawlpolicy.policy.seeds import SeedParams
from crawlpolicy.scope.verdict import Ruling

class Kind:
    class Params(Section):
        value: str

    def __init__(self, params):
        self.value = params.value

class Seed(Kind):
    class Params(SeedParams):
        value: str

    def urls(self):
        return [self.value]

class Filter(Kind):
    def judge(self, candidate):
        return Ruling(False, "unwanted") if candidate.url.endswith(self.value) else None

class Mutator(Kind):
    def mutate(self, url):
        return url.removesuffix(self.value)

class Ranker(Kind):
    stable = False

    def priority(self, url, depth):
        return 0 if url.endswith(self.value) else 1
"""


@pytest.mark.parametrize("module", MODULES)
def test_a_public_module_is_importable(module):
    assert import_module(f"crawlpolicy.{module}").__file__


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_importable(name):
    assert callable(resolve_name(f"crawlpolicy.{name}"))


def test_all_that_the_python_interface_exports_is_promised_and_in_the_manual():
    manual = (CHECKOUT / "docs/extending.md").read_text()

    for name in import_module("crawlpolicy.api").__all__:
        assert f"api:{name}" in NAMES
        assert f"`{name}`" in manual


def test_a_package_adds_a_kind_through_each_entry_point_group(serve, project):
    groups = {"seeds": "Seed", "filters": "Filter", "mutators": "Mutator", "rankers": "Ranker"}
    points = (f"[crawlpolicy.{group}]\nmine = my_kinds:{name}\n" for group, name in groups.items())
    project.write("my_kinds.py", PLUG_IN)
    project.write("my_kinds-1.dist-info/METADATA", "Name: my-kinds\nVersion: 1\n")
    project.write("my_kinds-1.dist-info/entry_points.txt", "".join(points))
    project.env["PYTHONPATH"] += f":{project.folder}"
    site = serve({"/": page("/a.html", "/unwanted", "/first"), "/a": page(), "/first": page()})
    project.policy(
        kind("mine", value=site.url()),
        filters=[kind("mine", value="/unwanted")],
        mutators=[kind("mine", value=".html")],
        ranker=kind("mine", value="/first"),
        impact=[{"site": "*", "concurrency": 1}],
    )
    project.crawl()

    assert site.pages() == ["/", "/first", "/a"]
