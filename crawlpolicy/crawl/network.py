"""The outside world as a crawl sees it. The downloader middlewares use the very same objects."""

from dataclasses import dataclass

from crawlpolicy.crawl.client import Client
from crawlpolicy.crawl.identity import Identity
from crawlpolicy.crawl.robots import Robots
from crawlpolicy.impact.traffic import Traffic
from crawlpolicy.scope.scope import Scope


@dataclass(frozen=True, slots=True)
class Network:
    client: Client
    traffic: Traffic
    robots: Robots
    scope: Scope
    identity: Identity
