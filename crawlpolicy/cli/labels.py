"""`crawlpolicy labels`"""

from typing import Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import Commands, FormatOption, open_store, pairs

_TARGET = typer.Argument(metavar="HOST_OR_URL", help="Without a path, it names an origin.")
AsHost = Annotated[bool, typer.Option("--host", help="Take the URL's origin, with its port.")]


def list_(
    target: Annotated[str | None, _TARGET] = None,
    host: AsHost = False,
    form: FormatOption = OutputFormat.TABLE,
) -> None:
    """List all labels, a URL's, or those of a host and its URLs."""
    from crawlpolicy.operations.labels import LabelReport, list_labels, target_named

    with open_store() as store:
        labels = list_labels(store, target_named(target, as_host=host) if target else None)
        print_listing(labels, LabelReport, "kind target labels", form)


def set_(
    target: Annotated[str, _TARGET],
    labels: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")],
    host: AsHost = False,
) -> None:
    """Label a host or a URL."""
    from crawlpolicy.operations.labels import set_labels, target_named

    name = target_named(target, as_host=host)
    with open_store(create=True) as store:
        set_labels(store, name, pairs(labels))
    print(f"Labelled {name}.")


def unset(
    target: Annotated[str, _TARGET],
    keys: Annotated[
        list[str] | None, typer.Argument(help="The keys; all if none is given.")
    ] = None,
    host: AsHost = False,
) -> None:
    """Remove labels of a host or a URL."""
    from crawlpolicy.operations.labels import target_named, unset_labels

    name = target_named(target, as_host=host)
    with open_store() as store:
        removed = unset_labels(store, name, [key.partition("=")[0] for key in keys or ()])
    print(f"Removed {removed:,} from {name}.")


COMMANDS: Commands = {"list": list_, "set": set_, "unset": unset}
