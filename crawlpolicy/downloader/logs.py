"""Telling the user something wherever the user is looking: in a log, on a terminal, or both."""

import logging
import sys
from typing import Any

from scrapy.settings import BaseSettings

from crawlpolicy.fetch.secrets import Secrets

logger = logging.getLogger("scrapy.crawlpolicy")

QUIET_SETTING = "CRAWLPOLICY_QUIET"
UNSEEN_STATS_SETTING = "CRAWLPOLICY_UNSEEN_STATS"
"""Set by our `crawl` command, if its log will not show Scrapy's stats."""


def announce(settings: BaseSettings, text: str, level: int = logging.INFO) -> None:
    """Log the text, unless only warnings are logged. Print it, unless the log is stderr.

    A quiet run prints nothing below a warning.
    """
    threshold = settings["LOG_LEVEL"]
    is_quiet = logging.getLevelNamesMapping().get(threshold, threshold) > logging.INFO
    is_logged = bool(settings["LOG_FILE"]) or not is_quiet
    if is_logged:
        logger.log(level, "%s", text)
    if level <= logging.INFO and settings.getbool(QUIET_SETTING):
        return
    if not is_logged or (settings["LOG_FILE"] and (level > logging.INFO or sys.stderr.isatty())):
        print(text, file=sys.stderr, flush=True)


def keep_out_of_logs(secrets: Secrets) -> None:
    """Redact every record where it is made: Scrapy replaces handlers, and its hosts add theirs."""
    make = logging.getLogRecordFactory()

    def make_redacted(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        if secrets:
            record.msg, record.args = secrets.redact(record.getMessage()), ()
            if record.exc_info:
                trace = logging.Formatter().formatException(record.exc_info)
                record.exc_text = secrets.redact(trace)
        return record

    logging.setLogRecordFactory(make_redacted)
