"""Commands that show what runs have done."""

from typing import Annotated

import typer

from crawlpolicy.cli.listing import Format, cell_text, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    RunId,
    Variables,
    open_store,
    pairs,
)
from crawlpolicy.runs.times import span

SHOWN_ROWS = 50


def runs(
    name: Annotated[str | None, typer.Argument(help="A policy's name or its file.")] = None,
    variables: Variables = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """List runs, newest first."""
    from crawlpolicy.runs.names import policy_named
    from crawlpolicy.runs.records import RunReport
    from crawlpolicy.runs.reports import list_runs

    with open_store() as store:
        policy = policy_named(store, name, pairs(variables), with_runs=False) if name else None
        columns = "id policy status created_at duration visited queued waiting_for reason"
        print_listing(list_runs(store, policy), RunReport, columns, form)


def show(run_id: RunId, form: FormatOption = Format.TABLE) -> None:
    """Show one run: how it ended, what it left out, and its seeds."""
    from crawlpolicy.runs.records import HostReport, RunDetails, SeedReport
    from crawlpolicy.runs.reports import detail_run
    from crawlpolicy.runs.summary import summarize

    with open_store() as store:
        if form is not Format.TABLE:
            print_listing([detail_run(store, run_id)], RunDetails, "", form)
            return
        run = detail_run(store, run_id, SHOWN_ROWS)
        print(summarize(store, run_id), end="\n\n")
    print_listing([run], RunDetails, "created_at last_activity_at finished_at", form)
    print()
    columns = "id kind url status follow_links visited queued limit_reached"
    print_listing(run.seeds, SeedReport, columns, form)
    if run.hosts:
        print()
        columns = "host site rule concurrency peak_concurrency delay shortest_rest requests"
        print_listing(run.hosts, HostReport, f"{columns} requests_per_second latency bytes", form)
    for host in run.hosts:
        for trip in host.trips:
            hold = f" for {span(trip.hold)}" if trip.hold else ""
            print(f"{cell_text(trip.at)}  {host.host} was held{hold}: {cell_text(trip.cause)}")
    if SHOWN_ROWS in (len(run.seeds), len(run.hosts)):
        print("Further seeds and hosts, if any, are in --format jsonl.")
    if warnings := [line for line in run.warnings if " is held for " not in line]:
        print("\nLast warnings:", *warnings, sep="\n  ")


COMMANDS: Commands = {"runs": runs, "show": show}
