"""`Components` for other people's spiders, under the add-on or for a middleware by itself."""

import logging
from typing import Self

from scrapy.crawler import Crawler

from crawlpolicy.downloader.components import Components, variables_of
from crawlpolicy.downloader.extensions import LoadExtension, ShutdownExtension, StopExtension
from crawlpolicy.downloader.overrides import changed_by_user, with_project_headers
from crawlpolicy.errors import ExpectedError, UsageError
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.options import enabled_operator

logger = logging.getLogger(__name__)

_OWN_LIMITS = ("DOWNLOAD_DELAY", "CONCURRENT_REQUESTS_PER_DOMAIN", "AUTOTHROTTLE_ENABLED")


class Middleware:
    """The base of our downloader middlewares."""

    def __init__(self, components: Components) -> None:
        self.components = components

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(components_for(crawler))


def components_for(crawler: Crawler) -> Components:
    """Return the crawler's components. If there are none yet, build them from its settings."""
    if Components.is_installed(crawler):
        return Components.from_crawler(crawler)
    return install_components(crawler, policy_of(crawler))


def policy_of(crawler: Crawler) -> Policy:
    """Load the policy that CRAWLPOLICY_POLICY names."""
    # We can only stop the crawl by raising. Scrapy leaves it to asyncio to log that.
    logging.getLogger("asyncio").addFilter(_drop_needless_traceback)
    variables = variables_of(crawler.settings)
    source = variables.get("CRAWLPOLICY_POLICY")
    if not source:
        raise UsageError('crawlpolicy needs a policy: set CRAWLPOLICY_POLICY = "politeness.yaml"')
    given = vars(crawler.spider) if crawler.spider else {}
    arguments = {name: value for name, value in given.items() if isinstance(value, str)}
    return load_policy(str(source), arguments, variables, need_seeds=False)


def install_components(crawler: Crawler, policy: Policy) -> Components:
    settings, variables = crawler.settings, variables_of(crawler.settings)
    policy = with_project_headers(policy, settings)
    components = Components(crawler, policy, enabled_operator(variables))
    # It may be too late for the EXTENSIONS setting. Signals alone would not keep these alive.
    extensions = [each(components) for each in (LoadExtension, ShutdownExtension, StopExtension)]
    vars(crawler)["crawlpolicy_extensions"] = extensions
    if limits := [
        name for name in _OWN_LIMITS if changed_by_user(settings, name) and settings[name]
    ]:
        logger.warning(
            "these settings slow the crawl on top of the policy's impact rules: %s",
            ", ".join(f"{name}={settings[name]}" for name in limits),
        )
    return components


def _drop_needless_traceback(record: logging.LogRecord) -> bool:
    """An error of ours, such as a policy's, says all in its message."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, ExpectedError):
        record.msg, record.args = str(error), ()
        record.exc_info = record.exc_text = None
    return True
