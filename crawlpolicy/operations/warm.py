"""Warming chosen pages now: storing the call, finding it a process, and waiting for its end."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from secrets import randbelow

from crawlpolicy.errors import CannotGoOn, Exit, NotFound, UsageError
from crawlpolicy.operations.runs import StartProcess
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.source.sandbox import VARIABLE_PREFIX
from crawlpolicy.runs.lookup import latest_run, policy_named
from crawlpolicy.runs.options import FOR_CALLS_ARGUMENT, read_options
from crawlpolicy.runs.processes import LocalLaunch, package_environment
from crawlpolicy.runs.stored_policy import arguments_for
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs.runs import policy_names
from crawlpolicy.store.runs.workers import load_workers
from crawlpolicy.store.site import calls
from crawlpolicy.text import quoted
from crawlpolicy.warming.calls import PageOutcome, has_living_server
from crawlpolicy.warming.selection import Rejection, Selection, select_pages

logger = logging.getLogger(__name__)

START_SECONDS = 20.0
"""How long a process that was started may take to begin, before another one is."""
WAIT_SECONDS = 0.1
SILENT_SECONDS, STALLED_SECONDS = 5.0, 120.0
"""With no page done for so long, a caller is told why, and then stops waiting."""
LARGEST_CALL_ID = 2**53 - 1
"""JavaScript reads it exactly."""


@dataclass(frozen=True, slots=True)
class WarmCall:
    """A call: how many pages it has, how many of them wait, and what became of the others."""

    id: int
    pages: int
    waiting: int
    results: list[PageOutcome]
    refused: list[Rejection]
    stalled_by: str | None = None
    """Why the caller has stopped waiting. The pages that are left stay in the store."""

    @property
    def exit_code(self) -> int:
        is_cold = self.refused or not self.pages or any(r.warm is False for r in self.results)
        return Exit.NEEDS_ATTENTION if is_cold or self.stalled_by else Exit.OK

    def summary(self) -> str:
        pages = f"{self.pages:,} page{'s' * (self.pages != 1)}"
        if not self.pages:
            return "Nothing was requested."
        if self.stalled_by:
            return f"{self.waiting:,} of {pages} still wait for {self.stalled_by}."
        if self.waiting:
            done = f" {self.pages - self.waiting:,} done so far." * (self.waiting < self.pages)
            return f"{pages} will be warmed.{done}"
        cold = {result.url for result in self.results if result.warm is False}
        unproven = {result.url for result in self.results if result.warm is None} - cold
        rest = f"; {len(unproven):,} requested but not verified" if unproven else ""
        return (
            f"Warm in every variant: {self.pages - len(cold) - len(unproven):,} of {pages}{rest}."
        )


def warm(
    store: Store,
    policy: Policy,
    arguments: Mapping[str, str],
    selection: Selection,
    start: StartProcess,
) -> WarmCall:
    """Store a call, and start a process with the policy's `arguments` if none will serve it."""
    if policy.cache is None:
        raise UsageError(f"{quoted(policy.name)} warms no cache; add `cache: {{}}` to the policy")
    with store.read() as connection:
        urls, refused = select_pages(connection, policy, selection)
    call_id = 1 + randbelow(LARGEST_CALL_ID)
    if urls:
        with store.write() as connection:
            calls.add_call(connection, policy.name, call_id, urls, time.time())
        start_if_unserved(store, policy.name, arguments, start)
    return WarmCall(call_id, len(urls), len(urls), [], refused)


def start_if_unserved(
    store: Store, policy: str, arguments: Mapping[str, str], start: StartProcess
) -> None:
    """Of many who ask at once, one starts the process."""

    def is_unserved(connection: Connection) -> bool:
        if not calls.open_pages(connection, policy, 1):
            return False
        server = calls.load_server(connection, policy)
        if server and server.worker_id is None:
            return abs(time.time() - server.since) > START_SECONDS
        return not has_living_server(connection, store, policy)

    with store.read() as connection:
        if not is_unserved(connection):
            return
    with store.write() as connection:
        if not is_unserved(connection):
            return
        calls.set_server(connection, policy, None, time.time())
    start({**arguments, FOR_CALLS_ARGUMENT: "true"})


def show_call(store: Store, call_id: int) -> WarmCall:
    with store.read() as connection:
        pages, waiting = calls.count_pages(connection, call_id)
        if not pages:
            raise NotFound(f"there is no call {call_id}; a call is kept for a day")
        results = [PageOutcome(**each) for each in calls.load_results(connection, call_id)]
    return WarmCall(call_id, pages, waiting, results, [])


def warm_named(
    store: Store,
    name: str,
    variables: Mapping[str, str],
    selection: Selection,
    *,
    wait: bool,
    say: Callable[[str], None] = logger.warning,
) -> WarmCall:
    """Call for a policy that is given by its name or its file, from outside `serve`."""
    arguments = _arguments_of(store, name, variables)
    policy = read_options(arguments, os.environ).policy
    source = {"policy": arguments.pop("policy")}
    # On a command line, every user could read the variables.
    environment = {VARIABLE_PREFIX + key: value for key, value in arguments.items()}
    environment |= {**package_environment(), "CRAWLPOLICY_DB": store.address}
    launches: list[LocalLaunch] = []

    def start(given: Mapping[str, str]) -> None:
        launches.append(LocalLaunch(given, environment))

    def keep_served() -> None:
        if launches and launches[-1].process.poll():
            with store.write() as connection:
                calls.remove_server(connection, policy.name, None)
            raise CannotGoOn(
                f"the process that warms has ended ({launches[-1].exit_message()}); "
                "the next call or run takes up the pages that are left"
            )
        start_if_unserved(store, policy.name, source, start)

    call = warm(store, policy, source, selection, start)
    if not (wait and call.pages):
        return call
    stalled_by = _wait_for(store, policy.name, call.id, keep_served, say)
    return replace(show_call(store, call.id), refused=call.refused, stalled_by=stalled_by)


def _wait_for(
    store: Store,
    policy: str,
    call_id: int,
    keep_served: Callable[[], None],
    say: Callable[[str], None],
) -> str | None:
    """Return what holds the call up, if it does so for too long."""
    left, progress_at, has_said = 0, time.monotonic(), False
    while True:
        with store.read() as connection:
            pages, waiting = calls.count_pages(connection, call_id)
        if not waiting:
            return None
        if waiting != left:
            left, progress_at = waiting, time.monotonic()
        stalled = time.monotonic() - progress_at
        if stalled > SILENT_SECONDS and (awaited := _awaited(store, policy)):
            if stalled > STALLED_SECONDS:
                return awaited
            if not has_said:
                say(f"Waiting for {awaited}")
                has_said = True
        keep_served()
        time.sleep(WAIT_SECONDS * (1 if pages < 1000 else 10))


def _awaited(store: Store, policy: str) -> str | None:
    with store.read() as connection:
        server, workers = calls.load_server(connection, policy), load_workers(connection)
    # A slow response ends by itself, so it is no reason to stop waiting.
    idle = (worker for worker in workers if not worker.in_flight)
    return next((w.waiting_for for w in idle if server and w.id == server.worker_id), None)


def _arguments_of(store: Store, name: str, variables: Mapping[str, str]) -> dict[str, str]:
    """A policy that has run needs only its name or file: the run has kept its variables."""
    found = policy_named(store, name, variables)
    with store.read() as connection:
        latest, known = latest_run(connection, found), policy_names(connection)
    if latest is None:
        return {**variables, "policy": name}
    stored = arguments_for(latest)
    return {
        **stored,
        **variables,
        "policy": stored["policy"] if name.rstrip("/") in known else name,
    }
