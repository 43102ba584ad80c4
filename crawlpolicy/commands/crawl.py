"""`scrapy crawl`, with true exit codes and no traceback for a mistake in a policy."""

import argparse
import asyncio
import logging

from scrapy.commands import crawl
from scrapy.settings import SETTINGS_PRIORITIES

from crawlpolicy.exits import EXPECTED, Exit, exit_for
from crawlpolicy.net.logs import announce


class Command(crawl.Command):
    requires_project = False

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        assert self.settings is not None
        asked_for = self.settings.getpriority("LOG_LEVEL") or 0
        if asked_for <= SETTINGS_PRIORITIES["project"] and not self.settings["LOG_FILE"]:
            # Scrapy's banners would bury the progress and the summary.
            self.settings.set("LOG_LEVEL", "WARNING", "project")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            super().run(args, opts)
            return
        assert self.crawler_process is not None
        assert self.settings is not None
        # Or Scrapy builds two log records a page, for its handler to throw away.
        logging.getLogger("scrapy").setLevel(self.settings["LOG_LEVEL"])
        crawler = self._create_crawler(args[0])
        crawling = self.crawler_process.crawl(crawler, **opts.spargs)
        self.crawler_process.start()
        error = _error_of(crawling)
        if isinstance(error, EXPECTED):
            announce(self.settings, str(error), logging.ERROR)
            self.exitcode = exit_for(error)
        elif error:
            raise error
        elif self.crawler_process.bootstrap_failed:
            self.exitcode = Exit.ERROR
        else:
            self.exitcode = int(getattr(crawler.spider, "exit_code", Exit.OK))


def _error_of(crawling: object) -> BaseException | None:
    if isinstance(crawling, asyncio.Future) and crawling.done() and not crawling.cancelled():
        return crawling.exception()
    return None
