"""The outside world as a crawl sees it. The downloader middlewares use the very same objects."""

from dataclasses import dataclass

from crawlpolicy.fetch.client import Client
from crawlpolicy.fetch.identity import Identity
from crawlpolicy.fetch.robots import Robots
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.scope.scope import Scope


@dataclass(frozen=True, slots=True)
class Network:
    client: Client
    throttle: Throttle
    robots: Robots
    scope: Scope
    identity: Identity
