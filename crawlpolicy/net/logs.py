"""Telling the user something wherever the user is looking: in a log, on a terminal, or both."""

import logging
import sys

from scrapy.settings import BaseSettings

logger = logging.getLogger("scrapy.crawlpolicy")


def announce(settings: BaseSettings, text: str, level: int = logging.INFO) -> None:
    """Log the text, unless only warnings are logged. Print it, unless the log is stderr."""
    threshold = settings["LOG_LEVEL"]
    is_quiet = logging.getLevelNamesMapping().get(threshold, threshold) > logging.INFO
    is_logged = bool(settings["LOG_FILE"]) or not is_quiet
    if is_logged:
        logger.log(level, "%s", text)
    if not is_logged or (settings["LOG_FILE"] and (level > logging.INFO or sys.stderr.isatty())):
        print(text, file=sys.stderr, flush=True)
