"""The command for the change feed."""

from typing import Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import Commands, FormatOption, Name, Variables, open_policy


def feed(
    name: Name,
    variables: Variables = None,
    since: Annotated[
        int | None, typer.Option(metavar="CURSOR", help="The last cursor that you have applied.")
    ] = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List what has changed since a cursor, oldest first; without one, every document."""
    from crawlpolicy.reports.feed import FeedEvent, read_feed

    with open_policy(name, variables) as (store, policy):
        print_listing(read_feed(store, policy, since), FeedEvent, "cursor change url", form)


COMMANDS: Commands = {"feed": feed}
