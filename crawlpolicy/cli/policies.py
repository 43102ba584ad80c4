"""Commands that write and check policies. None of them crawls."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import Commands, FormatOption, PolicyFile, Variables, pairs
from crawlpolicy.errors import Exit
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.text import printable

if TYPE_CHECKING:
    from crawlpolicy.fetch.robots import RobotsEntry
    from crawlpolicy.policy.schema import Policy
    from crawlpolicy.policy.sections.notify import Receiver


def validate(
    policies: Annotated[list[str], typer.Argument(help="The policies to check.")],
    variables: Variables = None,
    strict: Annotated[bool, typer.Option("--strict", help="Take warnings for errors.")] = False,
) -> None:
    """Check policies, with no request."""
    results = [_check(source, pairs(variables), strict) for source in policies]
    if not all(results):
        raise typer.Exit(Exit.USAGE)


def schema() -> None:
    """Print the JSON Schema of a policy, for editors."""
    from crawlpolicy.policy.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def try_(
    policy: PolicyFile,
    urls: Annotated[list[str], typer.Argument(help="The URLs to try.")],
    variables: Variables = None,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask robots.txt.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Say whether each URL would be crawled, and by which rule."""
    from crawlpolicy.operations.test_urls import UrlTest, judge_urls
    from crawlpolicy.policy.loading import load_policy

    results = judge_urls(
        load_policy(policy, pairs(variables)), urls, None if offline else _ask_robots
    )
    print_listing(results, UrlTest, "url admitted found_by follow impact rule reason", form)


def _ask_robots(policy: "Policy", origins: Iterable[str]) -> dict[str, "RobotsEntry"]:
    from crawlpolicy.downloader.robots_check import ask_robots

    return ask_robots(policy, origins)


def _check(source: str, arguments: dict[str, str], strict: bool) -> bool:
    from crawlpolicy.policy.loading import load_policy
    from crawlpolicy.policy.variants import describe_cost
    from crawlpolicy.scope.checks import check_seeds

    try:
        policy = load_policy(source, arguments)
        warnings = check_seeds(policy)
        for receiver in policy.notify:
            _check_url(receiver)
        if strict and warnings:
            raise PolicyError(warnings)
    except PolicyError as error:
        print(error, file=sys.stderr)
        return False
    for warning in warnings:
        print(f"{warning.at}: warning: {warning.message}", file=sys.stderr)
    counts = f"seed URLs: {len(policy.listed):,}, filters: {len(policy.filters)}"
    print(printable(f'{policy.source.label} is valid: "{policy.name}" ({counts})'))
    for line in describe_cost(policy):
        print(f"  {printable(line)}")
    return True


def _check_url(receiver: "Receiver") -> None:
    from crawlpolicy.notify.sending import NotSent, send

    try:
        send(receiver, None)
    except NotSent as error:
        raise PolicyError([error.problem]) from None


COMMANDS: Commands = {"validate": validate, "schema": schema, "test": try_}
