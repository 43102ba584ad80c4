"""`crawlpolicy blocklist`"""

import sys
from typing import Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    Name,
    Variables,
    open_policy,
    policy_if_loadable,
)
from crawlpolicy.text import printable

Urls = Annotated[list[str], typer.Argument(help="Whole URLs, not patterns.")]


def list_(name: Name, variables: Variables = None, form: FormatOption = OutputFormat.TABLE) -> None:
    """List what is left out, and why."""
    from crawlpolicy.reports.blocklist import BlockReport, list_blocked

    with open_policy(name, variables) as (store, policy):
        print_listing(
            list_blocked(store, policy), BlockReport, "url variant expires_at reason", form
        )


def add(name: Name, urls: Urls, variables: Variables = None) -> None:
    """Leave URLs out under every variant, until they are removed."""
    from crawlpolicy.operations.blocklist import block

    with open_policy(name, variables, create=True) as (store, policy):
        added = block(store, policy, urls, policy_if_loadable(store, policy, name, variables))
    print(f"Added {added.count:,}.")
    for line in [f"As {url}" for url in added.urls if url not in urls] + added.warnings:
        print(printable(line), file=sys.stderr)


def remove(
    name: Name,
    urls: Urls,
    variables: Variables = None,
    variant: Annotated[
        str | None, typer.Option(help="Only this variant's entries; * for those made by hand.")
    ] = None,
) -> None:
    """Take URLs off the blocklist."""
    from crawlpolicy.operations.blocklist import unblock

    with open_policy(name, variables) as (store, policy):
        loaded = policy_if_loadable(store, policy, name, variables)
        removed = unblock(store, policy, urls, loaded, variant)
    print(f"Removed {removed:,}; not on the blocklist: {len(set(urls)) - removed:,}.")


def clear(name: Name, variables: Variables = None) -> None:
    """Empty the blocklist."""
    from crawlpolicy.operations.blocklist import unblock

    with open_policy(name, variables) as (store, policy):
        print(f"Removed {unblock(store, policy, None):,}.")


COMMANDS: Commands = {"list": list_, "add": add, "remove": remove, "clear": clear}
