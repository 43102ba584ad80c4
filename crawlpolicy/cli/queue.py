"""Commands that queue, stop, forget and follow runs."""

import os
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    OptionalName,
    PolicyFile,
    Priority,
    Restart,
    RunOrName,
    Variables,
    Workers,
    open_store,
    pairs,
    spider_arguments,
)
from crawlpolicy.errors import UsageError
from crawlpolicy.reports.records import RunReport
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.text import quoted

if TYPE_CHECKING:
    from crawlpolicy.store.database import Store

WATCH_SECONDS = 1.0

_CLEAR_SCREEN = "\x1b[H\x1b[J"


def enqueue(
    policy: PolicyFile,
    variables: Variables = None,
    priority: Priority = None,
    restart: Restart = False,
    workers: Workers = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Queue a run, for `serve` or for the nodes in CRAWLPOLICY_SCRAPYD to start."""
    from crawlpolicy.operations import runs as run_operations
    from crawlpolicy.reports.runs import report_run
    from crawlpolicy.runs.lookup import run_numbered
    from crawlpolicy.runs.options import read_options
    from crawlpolicy.scheduler.scrapyd import ScrapydCluster

    arguments = spider_arguments(
        policy, variables, priority=priority, restart=restart, workers=workers
    )
    options = read_options(arguments, os.environ)
    with open_store(create=True) as store:
        run_id = run_operations.enqueue(store, options)
        if cluster := ScrapydCluster(options.operator):
            with store.read() as connection:
                stored = run_numbered(connection, run_id)
            cluster.send(store, stored, {})
        run = report_run(store, run_id)
    if form is OutputFormat.TABLE:
        print(f"Run {run.id} is {run.status}: {run.waiting_for or 'it has started'}")
        if run.job:
            print(f"Its Scrapyd job is {run.job}.")
    else:
        print_listing([run], RunReport, "", form)
    for name, value in options.policy.source.arguments.items():
        if value != arguments[name]:
            print(
                f"{name} is a credential and is not stored: set it where the run starts",
                file=sys.stderr,
            )


def cancel(run: RunOrName) -> None:
    """Stop a run for good, be it pending, running or paused."""
    from crawlpolicy.operations import runs as run_operations
    from crawlpolicy.runs.lookup import run_named

    with open_store() as store:
        run_id = run_named(store, run)
        run_operations.cancel(store, run_id)
    print(f"Run {run_id} is cancelled.")


def delete(run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")]) -> None:
    """Forget a run, with its map and log. Documents, labels and the blocklist stay."""
    from crawlpolicy.operations import runs as run_operations
    from crawlpolicy.runs.lookup import run_id_in

    # A policy's name could be taken to mean the policy, or all its runs.
    if (run_id := run_id_in(run)) is None:
        raise UsageError(f'{quoted(run)} is not a run\'s id; "crawlpolicy runs" lists them')
    with open_store() as store:
        run_operations.delete(store, run_id)
    print(f"Run {run_id} is deleted.")


def logs(
    run: RunOrName,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on while it runs.")] = False,
    warnings: Annotated[bool, typer.Option("--warnings", help="Only warnings and errors.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Print a run's log."""
    from crawlpolicy.reports.log import LogReport, read_log
    from crawlpolicy.reports.runs import report_run
    from crawlpolicy.runs.lookup import run_named

    def lines() -> Iterator[LogReport]:
        after, goes_on = 0, True
        while goes_on:
            goes_on = follow and _is_live(report_run(store, run_id))
            new = read_log(store, run_id, only_problems=warnings, after=after)
            after = max((line.id for line in new), default=after)
            yield from new
            sys.stdout.flush()
            time.sleep(WATCH_SECONDS * goes_on)

    with open_store() as store:
        run_id = run_named(store, run)
        if form is OutputFormat.TABLE:
            for line in lines():
                print(line.as_line())
        else:
            print_listing(lines(), LogReport, "", form)


def watch(
    name: OptionalName = None,
    variables: Variables = None,
    once: Annotated[bool, typer.Option("--once", help="Print one view, and end.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Follow the unfinished runs, until none has a process or waits for one."""
    from crawlpolicy.runs.lookup import policy_named

    columns = "id policy status visited total variant threads workers waiting_for reason"
    with open_store() as store:
        policy = policy_named(store, name, pairs(variables)) if name else None
        views = islice(_views(store, policy), 1 if once else None)
        if form is not OutputFormat.TABLE:
            print_listing(chain.from_iterable(views), RunReport, columns, form)
            return
        for runs in views:
            if sys.stdout.isatty() and not once:
                print(_CLEAR_SCREEN, end="")
            print_listing(runs, RunReport, columns, form)


def _views(store: "Store", policy: str | None) -> Iterator[list[RunReport]]:
    """Yield the runs again and again. A run stays listed after it ends, so its end is seen."""
    from crawlpolicy.reports.runs import current_runs

    watched: set[int] = set()
    while True:
        runs = current_runs(store, policy, watched)
        watched.update(run.id for run in runs)
        yield runs
        if not any(map(_is_live, runs)):
            return
        sys.stdout.flush()
        time.sleep(WATCH_SECONDS)


def _is_live(run: RunReport) -> bool:
    return bool(run.workers) or (run.status in UNFINISHED and run.will_be_started)


COMMANDS: Commands = {
    "enqueue": enqueue,
    "cancel": cancel,
    "delete": delete,
    "logs": logs,
    "watch": watch,
}
