"""The `crawlpolicy` command."""

import os
import sys
from typing import Annotated

import typer

from crawlpolicy import __version__
from crawlpolicy.cli import (
    blocklist,
    crawling,
    demo,
    documents,
    feed,
    history,
    init,
    labels,
    maps,
    notify,
    plans,
    policies,
    queue,
    search,
    serve,
    warm,
)
from crawlpolicy.cli.help import Command, Group
from crawlpolicy.errors import Exit, ExpectedError
from crawlpolicy.text import is_utf8, quoted

app = typer.Typer(
    cls=Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

for panel, commands in {
    "Crawl": demo.COMMANDS | crawling.COMMANDS | warm.COMMANDS | queue.COMMANDS | serve.COMMANDS,
    "Policies": init.COMMANDS | policies.COMMANDS | plans.COMMANDS | notify.COMMANDS,
    "Results": history.COMMANDS
    | maps.COMMANDS
    | documents.COMMANDS
    | feed.COMMANDS
    | search.COMMANDS,
}.items():
    for name, command in commands.items():
        app.command(name, cls=Command, rich_help_panel=panel)(command)

for group, (about, commands) in {
    "blocklist": ("The URLs that a policy leaves out.", blocklist.COMMANDS),
    "labels": ("The labels of hosts and URLs.", labels.COMMANDS),
    "documents": ("The documents that a policy has synced.", documents.SUBCOMMANDS),
}.items():
    subcommands = typer.Typer(cls=Group, no_args_is_help=True, help=about)
    for name, command in commands.items():
        subcommands.command(name, cls=Command)(command)
    app.add_typer(subcommands, name=group, rich_help_panel="Results")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"crawlpolicy {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Crawl as one YAML file says: where to start, where to go, and how gently."""


def main() -> None:
    try:
        app(prog_name="crawlpolicy")
    except ExpectedError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except UnicodeEncodeError:
        if not (bad := [word for word in sys.argv[1:] if not is_utf8(word)]):
            raise
        print(f"the argument {quoted(bad[0])} is not UTF-8", file=sys.stderr)
        sys.exit(Exit.USAGE)
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
