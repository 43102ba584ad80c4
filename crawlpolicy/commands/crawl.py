"""`scrapy crawl`, with true exit codes, a clean pause, and no traceback for a policy's mistake."""

import argparse
import asyncio
import atexit
import gc
import json
import logging
import signal
from contextlib import suppress
from dataclasses import asdict
from math import inf

from scrapy import signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError
from scrapy.settings import SETTINGS_PRIORITIES, Settings

from crawlpolicy.downloader.extensions import abort_downloads
from crawlpolicy.downloader.logs import QUIET_SETTING, UNSEEN_STATS_SETTING, announce
from crawlpolicy.errors import AlreadyRunning, Exit, ExpectedError, StoreError
from crawlpolicy.runs.caller import DESCRIPTOR_SETTING, Caller, Finished
from crawlpolicy.worker.output import protect_stderr
from crawlpolicy.worker.watchdog import STOP_SECONDS, Watchdog

SUMMARY_SETTING = "CRAWLPOLICY_SUMMARY"
OBJECTS_BETWEEN_COLLECTIONS = 50_000
PAUSING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Command(crawl.Command):
    """`scrapy crawl`, which exits with the code of the run and pauses on a signal."""

    requires_project = False

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        protect_stderr()
        assert self.settings is not None
        asked_for = self.settings.getpriority("LOG_LEVEL") or 0
        if asked_for <= SETTINGS_PRIORITIES["project"] and not self.settings["LOG_FILE"]:
            # Scrapy's banners would bury the progress and the summary.
            level = "ERROR" if self.settings.getbool(QUIET_SETTING) else "WARNING"
            self.settings.set("LOG_LEVEL", level, "project")
            self.settings.set(UNSEEN_STATS_SETTING, True, "project")
        if self.settings[SUMMARY_SETTING] not in (None, "text", "json"):
            raise UsageError(f"{SUMMARY_SETTING} is text or json", print_help=False)
        gc.disable()  # Importing makes many objects and no garbage.

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        process = self.crawler_process
        if len(args) != 1 or not isinstance(process, AsyncCrawlerProcess):
            super().run(args, opts)
            return
        # Otherwise Scrapy builds two log records a page, for its handler to throw away.
        logging.getLogger("scrapy").setLevel(process.settings["LOG_LEVEL"])
        crawler = self._create_crawler(args[0])
        crawling = process.crawl(crawler, **opts.spargs)
        pause = _Pause(crawler)
        watchdog = _handle_signals(crawler, pause)
        descriptor = process.settings.getint(DESCRIPTOR_SETTING)
        caller = Caller(descriptor) if descriptor else None
        if caller:
            caller.on_hang_up(pause.begin)
        process.start(install_signal_handlers=False)
        watchdog.forget_loop()
        gc.freeze()  # Spares the exit a full collection.
        error = crawling.exception()
        if error:
            _notify(process.settings, opts.spargs, error)
        if isinstance(error, ExpectedError):
            self.exitcode = error.exit_code
            if caller:
                caller.answer(error)
            else:
                # Under cron, a run that outlasts the line's period is no trouble.
                is_routine = isinstance(error, AlreadyRunning) and "if_due" in opts.spargs
                is_routine &= process.settings.getbool(QUIET_SETTING)
                level = logging.ERROR if self.exitcode and not is_routine else logging.INFO
                announce(process.settings, str(error), level)
        elif error:
            raise error
        else:
            self.exitcode = int(getattr(crawler.spider, "exit_code", Exit.OK))
            run_id = crawler.stats.get_value("crawlpolicy/run")
            if run_id and caller:
                caller.answer(Finished(run_id, self.exitcode))
            if run_id and process.settings[SUMMARY_SETTING] == "json":
                _print_details(process.settings, run_id)


def _notify(settings: Settings, arguments: dict[str, str], error: BaseException) -> None:
    """Tell the policy's receivers, since no worker has come far enough to do so."""
    from crawlpolicy.downloader.components import variables_of
    from crawlpolicy.notify.notifier import tell_without_run

    # A process that joins, or that serve has started, has another to tell for it.
    if isinstance(error, AlreadyRunning | StoreError) or {"join", "run_id"} & arguments.keys():
        return
    failure: str | None = f"{type(error).__name__}; the command's output has the details"
    if isinstance(error, ExpectedError):
        failure = str(error) if error.exit_code else None
    tell_without_run(arguments, variables_of(settings), failure)


def _print_details(settings: Settings, run_id: int) -> None:
    from crawlpolicy.downloader.components import variables_of
    from crawlpolicy.policy.operator import read_operator
    from crawlpolicy.reports.runs import detail_run
    from crawlpolicy.store.database import existing_store

    with existing_store(read_operator(variables_of(settings)).db) as store:
        print(json.dumps(asdict(detail_run(store, run_id))), flush=True)


def _handle_signals(crawler: Crawler, pause: "_Pause") -> Watchdog:
    loop = asyncio.get_event_loop()
    # A remote feed is uploaded as it closes, which takes as long as it takes.
    feeds = map(str, crawler.settings.getdict("FEEDS"))
    uploads = any("://" in uri and not uri.startswith("file:") for uri in feeds)
    watchdog = Watchdog(inf if uploads else STOP_SECONDS)
    watchdog.start(loop)

    def on_signal(*_details: object) -> None:
        watchdog.note_signal()
        with suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(pause)

    for number in PAUSING_SIGNALS:
        if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
            continue  # Under nohup.
        # Not the loop's own handlers, which do not run while it is blocked.
        signal.signal(number, on_signal)
        # Once all threads have ended, a signal would only change the exit code.
        atexit.register(signal.signal, number, signal.SIG_IGN)
    return watchdog


class _Pause:
    """The signal handler: the first signal pauses the run, and the next aborts its downloads.

    Scrapy's own handler exits at once on a second signal, which would look like a crash.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._stopping: asyncio.Task[None] | None = None
        self._was_signalled = False
        self._has_started = asyncio.Event()
        crawler.signals.connect(self._note_start, signals.engine_started)

    def __call__(self) -> None:
        if self._was_signalled:
            self._crawler.signals.send_catch_log(abort_downloads)
        self._was_signalled = True
        self.begin()

    def begin(self) -> None:
        if not self._stopping:
            message = (
                "Pausing once the requests in flight have ended; press Ctrl-C again to drop them"
            )
            self._stopping = asyncio.create_task(self._stop())
            announce(self._crawler.settings, message)

    def _note_start(self) -> None:
        self._has_started.set()

    async def _stop(self) -> None:
        # A crawler that is stopped before its engine runs never ends.
        await self._has_started.wait()
        while self._crawler.crawling and not self._crawler.engine.running:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await self._crawler.stop_async()
