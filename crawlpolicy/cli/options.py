"""Arguments and options that several commands take."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Annotated

import typer

from crawlpolicy.cli.listing import OutputFormat
from crawlpolicy.errors import UsageError
from crawlpolicy.text import quoted

if TYPE_CHECKING:
    from crawlpolicy.policy.schema import Policy
    from crawlpolicy.store.database import Store

Commands = dict[str, Callable[..., None]]
PolicyFile = Annotated[
    str, typer.Argument(help="A policy file, a policy shipped with crawlpolicy, or YAML.")
]
Name = Annotated[str, typer.Argument(help="A policy's name or its file.")]
OptionalName = Annotated[str | None, typer.Argument(help="A policy's name or its file.")]
RunOrName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id, or a policy for its latest run.")
]
Variables = Annotated[
    list[str] | None,
    typer.Option("-a", "--arg", metavar="NAME=VALUE", help="Fill a variable of the policy."),
]
Restart = Annotated[bool, typer.Option("--restart", help="Start from the top.")]
Priority = Annotated[int | None, typer.Option(help="A higher one leaves the queue sooner.")]
Workers = Annotated[int | None, typer.Option(help="How many processes crawl, each its own hosts.")]
FormatOption = Annotated[OutputFormat, typer.Option("--format", help="How to print the listing.")]


def pairs(texts: Iterable[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise UsageError(f"{quoted(text)} is not NAME=VALUE")
        found[name] = value
    return found


def spider_arguments(
    policy: str, variables: list[str] | None, **flags: int | None
) -> dict[str, str]:
    given = {
        name: str(value)
        for name, value in flags.items()
        if value is not None and value is not False
    }
    return {**pairs(variables), **given, "policy": policy}


@contextmanager
def open_store(*, create: bool = False) -> Iterator["Store"]:
    """Without `create`, a store that is missing stays so, and reads as empty."""
    from crawlpolicy.policy.operator import read_operator
    from crawlpolicy.store.database import Store, existing_store

    address = read_operator().db
    with _interruptible(), closing(Store(address)) if create else existing_store(address) as store:
        yield store


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C exit at once while the store is stalled: cleaning up would wait for it again."""
    from crawlpolicy.store.stalls import StallWatch

    def interrupt(number: int, _frame: object) -> None:
        if StallWatch.longest_wait() > 1:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if is_default and current_thread() is main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        yield


@contextmanager
def open_policy(
    name: str, variables: list[str] | None, *, create: bool = False
) -> Iterator[tuple["Store", str]]:
    """Open the store, and find the name of the policy that the user means."""
    from crawlpolicy.runs.lookup import policy_named

    with open_store(create=create) as store:
        yield store, policy_named(store, name, pairs(variables))


def policy_if_loadable(
    store: "Store", name: str, source: str, variables: list[str] | None
) -> "Policy | None":
    """Return the policy of the file that the user has named, or else that of its last run."""
    from crawlpolicy.policy.errors import PolicyError
    from crawlpolicy.policy.loading import load_policy
    from crawlpolicy.runs.stored_policy import last_policy

    with suppress(PolicyError):
        if (policy := load_policy(source, pairs(variables))).name == name:
            return policy
    return last_policy(store, name, pairs(variables))
