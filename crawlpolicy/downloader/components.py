"""What one crawler's spider, middlewares, pipelines and extensions share."""

import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.downloader.client import EngineClient
from crawlpolicy.downloader.logs import keep_out_of_logs
from crawlpolicy.downloader.resolver import Resolver
from crawlpolicy.fetch.robots import WAITS_BETWEEN_TRIES, RobotsCopies
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.secrets import looks_secret

_ATTRIBUTE = "crawlpolicy_components"


class Components(Services):
    """The one object of a crawler that every adapter is built from."""

    def __init__(
        self,
        crawler: Crawler,
        policy: Policy,
        operator: Operator,
        robots_copies: RobotsCopies | None = None,
        robots_waits: Sequence[float] = WAITS_BETWEEN_TRIES,
    ) -> None:
        client = EngineClient(crawler, policy, self._hide)
        super().__init__(policy, operator, client, robots_copies, robots_waits)
        self.crawler = crawler
        self.resolver = Resolver()
        self.has_run = robots_copies is not None
        """Whether the `site` spider is at work, and not a spider of another project."""
        for name, value in policy.fetch.headers.items():
            if looks_secret(name):  # Those from the project's settings are not yet known.
                self.identity.secrets.add(value)
        keep_out_of_logs(self.identity.secrets)
        setattr(crawler, _ATTRIBUTE, self)

    def _hide(self, url: str, found_on: str) -> str:
        return self.identity.secrets.hide((url,), found_on)[0]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the one that the spider or `components_for` has built."""
        components: Self = getattr(crawler, _ATTRIBUTE)
        return components

    @staticmethod
    def is_installed(crawler: Crawler) -> bool:
        return hasattr(crawler, _ATTRIBUTE)


def variables_of(settings: BaseSettings) -> Mapping[str, Any]:
    """Return the Scrapy settings, backed by the environment."""
    plain = {str(k): v for k, v in settings.items() if isinstance(v, str | int | float | PathLike)}
    return ChainMap(plain, os.environ)
