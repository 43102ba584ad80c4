"""crawlpolicy's politeness for the spiders of any Scrapy project.

ADDONS = {"crawlpolicy.addon.Addon": 100}
CRAWLPOLICY_POLICY = "politeness.yaml"
"""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.overrides import warn_of_unused_keys
from crawlpolicy.downloader.settings import apply_addon_settings
from crawlpolicy.downloader.standalone import install_components, policy_of


class Addon:
    """The Scrapy add-on. It loads the policy and adds our middlewares to the project."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        if Components.is_installed(self._crawler):
            return  # The `site` spider has a policy of its own.
        policy = policy_of(self._crawler)
        install_components(self._crawler, policy)
        # Without a simulation, `variant` is an argument of the spider's own.
        has_variants = "simulation" in policy.model_fields_set
        is_chosen = bool(getattr(self._crawler.spider, "variant", None))
        apply_addon_settings(settings, as_variant=has_variants and is_chosen)
        warn_of_unused_keys(settings, policy)
