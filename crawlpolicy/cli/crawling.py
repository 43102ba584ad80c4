"""Commands that crawl, or reset a run."""

import gc
import signal
from typing import Annotated, Literal

import typer

from crawlpolicy.cli.options import (
    Commands,
    Name,
    PolicyFile,
    Priority,
    Restart,
    Variables,
    Workers,
    open_store,
    pairs,
    spider_arguments,
)

SETTINGS_MODULE = "crawlpolicy.settings"


def run(
    policy: PolicyFile = "",
    variables: Variables = None,
    restart: Restart = False,
    if_due: Annotated[
        bool,
        typer.Option("--if-due", help="For cron: work one run_duration, if the schedule says so."),
    ] = False,
    priority: Priority = None,
    workers: Workers = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Append items to a file.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("-s", "--set", metavar="NAME=VALUE", help="Set a Scrapy setting."),
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only if something needs a person.")
    ] = False,
    summary: Annotated[
        Literal["text", "json"],
        typer.Option(help="With json, also print the summary on standard output."),
    ] = "text",
) -> None:
    """Crawl: resume the policy's unfinished run, or else start a new one."""
    arguments = spider_arguments(
        policy, variables, restart=restart, if_due=if_due, priority=priority, workers=workers
    )
    command = ["scrapy", "crawl", "site", *_flags("-a", arguments), *_flags("-s", pairs(settings))]
    command += ["-s", "CRAWLPOLICY_QUIET=true"] if quiet else []
    command += ["-s", "CRAWLPOLICY_SUMMARY=json"] if summary == "json" else []
    _scrapy([*command, "-o", output] if output else command)


def reset(name: Name, variables: Variables = None) -> None:
    """Send a policy's unfinished run back to its start, or else make its next run due."""
    from crawlpolicy.operations import runs as run_operations
    from crawlpolicy.runs.lookup import policy_named

    with open_store() as store:
        policy = policy_named(store, name, pairs(variables))
        run_operations.reset(store, policy)
        print(run_operations.after_reset(store, policy))


def _flags(flag: str, values: dict[str, str]) -> list[str]:
    return [word for name, value in values.items() for word in (flag, f"{name}={value}")]


def _scrapy(command: list[str]) -> None:
    # Ctrl-C just exits until the crawl starts: an import would garble a KeyboardInterrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # Until the crawl command has imported all that it needs.
    from scrapy.cmdline import execute
    from scrapy.settings import Settings

    # Use our settings, whatever Scrapy project the current folder may belong to.
    settings = Settings()
    settings.setmodule(SETTINGS_MODULE, priority="project")
    execute(command, settings)


COMMANDS: Commands = {"run": run, "reset": reset}
