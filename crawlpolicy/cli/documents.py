"""Commands for synced documents."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import (
    Commands,
    FormatOption,
    Name,
    RunOrName,
    Variables,
    open_policy,
    open_store,
)
from crawlpolicy.errors import Conflict
from crawlpolicy.text import printable


def changes(
    run: RunOrName,
    diff: Annotated[bool, typer.Option("--diff", help="Show what changed in each.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List the documents that a run has added, changed and removed."""
    from crawlpolicy.reports.documents import list_changes
    from crawlpolicy.runs.lookup import run_named
    from crawlpolicy.store.site.documents import ChangeRow

    with open_store() as store:
        run_id = run_named(store, run)
        rows = (row if diff else replace(row, diff=None) for row in list_changes(store, run_id))
        print_listing(rows, ChangeRow, "change path url reason", form)
        if diff and form is OutputFormat.TABLE:
            for text in filter(None, (row.diff for row in list_changes(store, run_id))):
                print("", *(printable(line.expandtabs()) for line in text.split("\n")), sep="\n")


def accept(
    name: Name,
    urls: Annotated[
        list[str] | None, typer.Argument(help="Their URLs; all if none is given.")
    ] = None,
    variables: Variables = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Take the changes that were held as suspect."""
    from crawlpolicy.operations.documents import accept_held
    from crawlpolicy.store.site.documents import ChangeRow

    with open_policy(name, variables) as (store, policy):
        taken = accept_held(store, policy, urls or None, dry_run=dry_run)
    print_listing(taken, ChangeRow, "change path url reason", form)
    if taken and not dry_run and form is OutputFormat.TABLE:
        print(f"Accepted {len(taken):,}.")


def prune(
    name: Name,
    variables: Variables = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """Remove the documents whose removal the last run has held."""
    from crawlpolicy.operations.documents import prune_held
    from crawlpolicy.reports.documents import DocumentReport

    with open_policy(name, variables) as (store, policy):
        gone = prune_held(store, policy, dry_run=dry_run)
    print_listing(gone, DocumentReport, "path url gone_for", form)
    if gone and not dry_run and form is OutputFormat.TABLE:
        print(f"Removed {len(gone):,}.")


def list_(name: Name, variables: Variables = None, form: FormatOption = OutputFormat.TABLE) -> None:
    """List a policy's documents."""
    from crawlpolicy.reports.documents import DocumentReport, list_documents

    with open_policy(name, variables) as (store, policy):
        columns = "path updated_at size title gone_for"
        print_listing(list_documents(store, policy), DocumentReport, columns, form)


def chunks(
    name: Name, variables: Variables = None, form: FormatOption = OutputFormat.TABLE
) -> None:
    """List the chunks of a policy's documents. `--format jsonl` has their text."""
    from crawlpolicy.content.documents.chunks import Chunk
    from crawlpolicy.reports.documents import list_chunks

    with open_policy(name, variables) as (store, policy):
        print_listing(list_chunks(store, policy), Chunk, "id url headings", form)


def export(
    name: Name,
    folder: Annotated[
        Path | None, typer.Argument(help="By default, where they were synced.")
    ] = None,
    variables: Variables = None,
) -> None:
    """Write the documents from the store into a folder."""
    from crawlpolicy.operations.documents import export_documents

    with open_policy(name, variables) as (store, policy):
        count, in_the_way = export_documents(store, policy, folder.resolve() if folder else None)
    print(f"Exported {count:,}.")
    if in_the_way:
        raise Conflict(
            f"{len(in_the_way):,} were left out, as other files are in the way: {in_the_way[0]}"
        )


def delete(
    name: Name,
    urls: Annotated[
        list[str] | None, typer.Argument(help="Their URLs; all if none is given.")
    ] = None,
    variables: Variables = None,
) -> None:
    """Delete documents and their files. A later run adds again what it finds."""
    from crawlpolicy.operations.documents import delete_documents

    with open_policy(name, variables) as (store, policy):
        print(f"Deleted {delete_documents(store, policy, urls or None):,}.")


COMMANDS: Commands = {"changes": changes, "accept": accept, "prune": prune, "chunks": chunks}
SUBCOMMANDS: Commands = {"list": list_, "export": export, "delete": delete}
