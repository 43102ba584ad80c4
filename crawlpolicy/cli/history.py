"""Commands that show what runs have done."""

from crawlpolicy.causes import HOLD_MARKER
from crawlpolicy.cli.listing import OutputFormat, cell_text, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    OptionalName,
    RunOrName,
    Variables,
    open_store,
    pairs,
)
from crawlpolicy.reports.records import HostReport, RunDetails, RunReport, SeedReport
from crawlpolicy.text import span

SHOWN_ROWS = 50


def runs(
    name: OptionalName = None,
    variables: Variables = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List runs, newest first."""
    from crawlpolicy.reports.runs import list_runs
    from crawlpolicy.runs.lookup import policy_named

    with open_store() as store:
        policy = policy_named(store, name, pairs(variables)) if name else None
        columns = "id policy status created_at duration visited queued warm waiting_for reason"
        print_listing(list_runs(store, policy), RunReport, columns, form)


def show(run: RunOrName, form: FormatOption = OutputFormat.TABLE) -> None:
    """Show one run: how it ended, what it left out, and its seeds."""
    from crawlpolicy.reports.runs import detail_run
    from crawlpolicy.reports.summary import summarize
    from crawlpolicy.runs.lookup import run_named

    with open_store() as store:
        run_id = run_named(store, run)
        if form is OutputFormat.TABLE:
            _print_details(detail_run(store, run_id, SHOWN_ROWS), summarize(store, run_id))
        else:
            print_listing([detail_run(store, run_id)], RunDetails, "", form)


def _print_details(run: RunDetails, summary: str) -> None:
    print(summary, end="\n\n")
    print_listing([run], RunDetails, "created_at last_activity_at finished_at", OutputFormat.TABLE)
    print()
    columns = "id kind url status follow_links visited queued limit_reached"
    print_listing(run.seeds, SeedReport, columns, OutputFormat.TABLE)
    if run.hosts:
        print()
        _print_hosts(run.hosts)
    if SHOWN_ROWS in (len(run.seeds), len(run.hosts)):
        print("Further seeds and hosts, if any, are in --format jsonl.")
    # Holds are already listed under the hosts.
    if warnings := [line for line in run.warnings if HOLD_MARKER not in line]:
        print("\nLast warnings:", *warnings, sep="\n  ")


def _print_hosts(hosts: list[HostReport]) -> None:
    columns = "host site rule concurrency peak_concurrency delay shortest_rest requests"
    print_listing(
        hosts,
        HostReport,
        f"{columns} requests_per_second learnt_rate latency bytes",
        OutputFormat.TABLE,
    )
    for rule in dict.fromkeys(rule for host in hosts for rule in host.path_rules):
        delay = f", {span(rule.delay)} delay" if rule.delay else ""
        print(cell_text(f"{rule.site}: {rule.concurrency} at once{delay} ({rule.rule})"))
    for host in hosts:
        for trip in host.trips:
            hold = f" for {span(trip.hold)}" if trip.hold else ""
            print(f"{cell_text(trip.at)}  {host.host} was held{hold}: {cell_text(trip.cause)}")


COMMANDS: Commands = {"runs": runs, "show": show}
