"""`crawlpolicy map`"""

import subprocess
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    Name,
    Variables,
    open_policy,
    pairs,
    policy_if_loadable,
)
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.store.states import UNFINISHED, Status

if TYPE_CHECKING:
    from crawlpolicy.store.database import Store


def map_(
    name: Name,
    variables: Variables = None,
    status: Annotated[Status | None, typer.Option(help="Only URLs of this status.")] = None,
    cache: Annotated[
        CacheStatus | None, typer.Option(help="Only URLs of this cache status.")
    ] = None,
    variant: Annotated[str | None, typer.Option(help="A variant's name, or words of it.")] = None,
    search: Annotated[str | None, typer.Option(help="Only URLs that hold this text.")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Read the seeds again first.")] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Empty the map first.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List every URL that the latest run has met, with what became of it and why."""
    from crawlpolicy.operations.maps import clean_map
    from crawlpolicy.reports.map import count_warmed_misses, list_map, map_filter
    from crawlpolicy.reports.records import MapReport
    from crawlpolicy.reports.variants import variant_names
    from crawlpolicy.runs.lookup import require_latest_run

    with open_policy(name, variables, create=refresh) as (store, policy):
        if clean:
            clean_map(store, policy)
        if refresh:
            _refresh(store, policy, name, pairs(variables))
        with store.read() as connection:
            run = require_latest_run(connection, policy)
        shown = "variant" if len(variant_names(store, run.id)) > 1 else ""
        if not run.has_map:
            print(f"The map of run {run.id} has been emptied.", file=sys.stderr)
        only = map_filter(store, run.id, status=status, cache=cache, variant=variant, search=search)
        columns = f"status http_status cache depth rank url {shown} labels reason rule"
        print_listing(list_map(store, run.id, only), MapReport, columns, form)
        if warmed := count_warmed_misses(store, run.id, only):
            print(f"Misses that were then warmed: {warmed:,}; see --cache warmed.", file=sys.stderr)


def broken_links(
    name: Name,
    url: Annotated[str | None, typer.Argument(help="Only the links to this URL.")] = None,
    variables: Variables = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List the latest run's failed URLs, with every page that links to them."""
    from crawlpolicy.reports.broken_links import BrokenLink, list_broken_links
    from crawlpolicy.runs.lookup import require_latest_run

    with open_policy(name, variables) as (store, policy):
        with store.read() as connection:
            run = require_latest_run(connection, policy)
        if run.status in UNFINISHED:
            print(f"Run {run.id} is unfinished, so there may be more.", file=sys.stderr)
        loaded = policy_if_loadable(store, policy, name, variables)
        links = list_broken_links(store, run.id, loaded, url)
        print_listing(links, BrokenLink, "url found_on link reason", form)


def _refresh(store: "Store", policy: str, source: str, given: dict[str, str]) -> None:
    from crawlpolicy.operations.maps import refresh_map
    from crawlpolicy.runs.lookup import latest_run
    from crawlpolicy.runs.stored_policy import arguments_for

    def arguments() -> dict[str, str]:
        with store.read() as connection:
            run = latest_run(connection, policy)
        return (arguments_for(run) if run else {"policy": source}) | given

    if refresh_map(store, policy, arguments, _run_in_foreground):
        print("The run that is under way will read its seeds again.", file=sys.stderr)


def _run_in_foreground(arguments: Mapping[str, str]) -> None:
    from crawlpolicy.runs.processes import crawl_command

    if code := subprocess.run(crawl_command(arguments), check=False).returncode:
        raise typer.Exit(code)


COMMANDS: Commands = {"map": map_, "broken-links": broken_links}
