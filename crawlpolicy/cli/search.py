"""Commands that search synced documents."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    Name,
    Variables,
    open_policy,
    open_store,
    pairs,
)
from crawlpolicy.errors import Conflict
from crawlpolicy.text import printable

if TYPE_CHECKING:
    from crawlpolicy.reports.search import SearchResult


def search(
    name: Name,
    query: Annotated[str, typer.Argument(help="A question, or some words.")],
    limit: Annotated[int, typer.Option(help="How many chunks to list.")] = 10,
    variables: Variables = None,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List the best chunks for a question in plain words."""
    from crawlpolicy.reports.search import SearchResult, search_chunks

    with open_policy(name, variables) as (store, policy):
        results = search_chunks(store, policy, query, limit)
    if results and form is OutputFormat.TABLE:
        print_results(results)
    else:
        print_listing(results, SearchResult, "score url", form)


def print_results(results: Sequence["SearchResult"]) -> None:
    for place, result in enumerate(results, 1):
        trail = " > ".join(result.headings) or result.title
        print(*map(printable, (f"{place}. {trail}", result.url, result.excerpt())), sep="\n   ")


def mcp(
    names: Annotated[
        list[str] | None, typer.Argument(help="Policies' names or files; all if none is given.")
    ] = None,
    variables: Variables = None,
) -> None:
    """Offer search and reading to an assistant, over the Model Context Protocol."""
    if find_spec("mcp") is None:
        raise Conflict("this needs the mcp extra; install it with `pip install 'crawlpolicy[mcp]'`")
    from crawlpolicy.cli.mcp_server import server_for
    from crawlpolicy.policy.operator import read_operator
    from crawlpolicy.runs.lookup import policy_named

    with open_store() as store:
        policies = [policy_named(store, name, pairs(variables)) for name in names or ()]
    server_for(read_operator().db, policies).run()


COMMANDS: Commands = {"search": search, "mcp": mcp}
