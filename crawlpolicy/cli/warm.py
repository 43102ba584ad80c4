"""The command that warms chosen pages now."""

import sys
from typing import Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import Commands, FormatOption, Name, Variables, open_store, pairs
from crawlpolicy.text import printable

LONGEST_TABLE = 50


def warm(
    name: Name,
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Pages, as URLs or paths.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="The pages with this purge tag.")
    ] = None,
    prefixes: Annotated[
        list[str] | None, typer.Option("--prefix", help="The pages whose URL or path starts so.")
    ] = None,
    related: Annotated[
        bool, typer.Option("--related", help="Also the pages that link to them.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every page on the map.")] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Return once the call is stored.")
    ] = False,
    variables: Variables = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Warm these pages now, in every variant. The exit code is 3 if any stays cold."""
    from crawlpolicy.operations.warm import warm_named
    from crawlpolicy.warming.calls import PageOutcome
    from crawlpolicy.warming.selection import Selection

    selection = Selection(urls or (), tags or (), prefixes or (), related, everything)
    with open_store(create=True) as store:
        call = warm_named(store, name, pairs(variables), selection, wait=not no_wait, say=_say)
    is_table, shown = form is OutputFormat.TABLE, call.results
    if is_table and len(shown) > LONGEST_TABLE:
        shown = [result for result in shown if result.warm is False]
    if shown or not is_table:
        print_listing(shown, PageOutcome, "url variant http_status cache reason", form)
    for refusal in call.refused:
        _say(f"Not warmed: {refusal.name} ({refusal.reason})")
    print(printable(call.summary()), file=sys.stdout if is_table else sys.stderr)
    raise typer.Exit(call.exit_code)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


COMMANDS: Commands = {"warm": warm}
