"""The Scrapy project. What a crawl needs besides, the spider sets from its policy."""

BOT_NAME = "crawlpolicy"
SPIDER_MODULES = ["crawlpolicy.spiders"]
COMMANDS_MODULE = "crawlpolicy.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "INFO"
LOG_VERSIONS: list[str] = []
