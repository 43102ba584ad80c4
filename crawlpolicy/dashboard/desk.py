"""The operations that the pages and the API share."""

import os
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from crawlpolicy.dashboard.redaction import redact_unchecked
from crawlpolicy.exits import NotFound, Refused
from crawlpolicy.policy.confinement import without_mark
from crawlpolicy.policy.errors import PolicyError, Problem, quoted
from crawlpolicy.policy.files import read_text
from crawlpolicy.policy.limits import MAX_POLICY_BYTES
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variables import REDACTED
from crawlpolicy.runs import control
from crawlpolicy.runs.catalog import Catalog, PolicyFile
from crawlpolicy.runs.dispatcher import Dispatcher
from crawlpolicy.runs.names import latest_run
from crawlpolicy.runs.orders import Order, read_order
from crawlpolicy.runs.reports import RunReport, VariantReport, report_of, report_variant
from crawlpolicy.runs.roster import Roster
from crawlpolicy.runs.stored_policies import arguments_for
from crawlpolicy.runs.times import iso
from crawlpolicy.runs.timetable import due_at
from crawlpolicy.runs.trials import Trial, try_urls
from crawlpolicy.store.crawl_map import load_tallies
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs import RunRow, policy_names
from crawlpolicy.store.states import UNFINISHED, Pause
from crawlpolicy.store.variants import load_variants


@dataclass(frozen=True, slots=True)
class PolicyCard:
    name: str
    file: str | None
    problems: tuple[Problem, ...]
    latest: RunReport | None
    variants: list[VariantReport]
    next_due_at: str | None


@dataclass(frozen=True, slots=True)
class Desk:
    """A policy's name is only ever looked up, among the files and the runs. It is never a path."""

    store: Store
    catalog: Catalog
    operator: Operator
    dispatcher: Dispatcher

    def policies(self) -> list[PolicyCard]:
        """Return the folder's policies, then those that only have runs."""
        files = [(_name_of(file), file) for file in self.catalog.files()]
        in_folder = {name for name, _ in files}
        with self.store.read() as connection:
            roster = Roster(self.store, connection)
            others = [(name, None) for name in policy_names(connection) if name not in in_folder]
            return [self._card(connection, roster, name, file) for name, file in (*files, *others)]

    def require_known(self, name: str) -> None:
        if not self._latest(name) and name not in map(_name_of, self.catalog.files()):
            raise NotFound(f"there is no policy named {quoted(name)}")

    def run_now(self, name: str, *, priority: int | None = None, restart: bool = False) -> int:
        policy, _ = self._startable(name)
        order = Order(policy, self.operator, restart=restart, priority=priority)
        return control.enqueue(self.store, order)

    def reset(self, name: str) -> int | None:
        self.require_known(name)
        return control.reset(self.store, name)

    def refresh_map(self, name: str) -> None:
        _, arguments = self._startable(name)
        if not control.refresh_map(self.store, name):
            self.dispatcher.read_seeds(arguments)

    def clean_map(self, name: str) -> None:
        control.clean_map(self.store, name)

    def policy_text(self, file: str) -> tuple[str, bool]:
        """Return the text without credentials, and whether saving it would lose nothing."""
        found = self.catalog.load(file)
        try:
            written = read_text(found.path, MAX_POLICY_BYTES)
        except ValueError as error:
            raise PolicyError([Problem(file, str(error))]) from None
        shown = found.policy.source.text if found.policy else redact_unchecked(written)
        return without_mark(shown), shown == written

    def save_policy(self, file: str, text: str) -> Policy:
        is_there = self.catalog.path_of(file).is_file()
        if REDACTED in text and is_there and not self.policy_text(file)[1]:
            raise Refused(
                f"saving would put {REDACTED} in place of the credentials in {file}; "
                "write them as variables, such as ${PASSWORD}, or edit the file itself"
            )
        return self.catalog.save(file, text)

    def try_url(self, file: str, text: str, url: str) -> Trial:
        [trial] = try_urls(self.catalog.check(file, text), [url])
        return trial

    def _latest(self, name: str) -> RunRow | None:
        with self.store.read() as connection:
            return latest_run(connection, name)

    def _startable(self, name: str) -> tuple[Policy, dict[str, str]]:
        """Return the policy, from its file or else its last run, and the arguments that load it."""
        self.require_known(name)
        if not self.operator.enabled:
            raise Refused("crawling is turned off here: CRAWLPOLICY_ENABLED is false")
        files = [file for file in self.catalog.files() if _name_of(file) == name]
        for file in files:
            if file.policy:
                return file.policy, {"policy": str(file.path)}
        latest = self._latest(name)
        if latest is None:
            raise PolicyError(problem for file in files for problem in file.problems)
        arguments = arguments_for(latest)
        policy = read_order(arguments, os.environ).policy
        if policy.name != name:
            raise Refused(f"the policy of {quoted(name)} is now named {quoted(policy.name)}")
        return policy, arguments

    def _card(
        self, connection: Connection, roster: Roster, name: str, file: PolicyFile | None
    ) -> PolicyCard:
        run = latest_run(connection, name)
        tallies = load_tallies(connection, run.id) if run else []
        variants = load_variants(connection, run.id) if run else []
        due = _next_due(file.policy if file else None, roster.as_it_is(run) if run else None)
        return PolicyCard(
            name=name,
            file=file.path.name if file else None,
            problems=file.problems if file else (),
            latest=report_of(roster, connection, run) if run else None,
            variants=[report_variant(variant, tallies) for variant in variants],
            next_due_at=iso(due) if self.operator.enabled else None,
        )


def _name_of(file: PolicyFile) -> str:
    return file.policy.name if file.policy else file.path.stem


def _next_due(policy: Policy | None, latest: RunRow | None) -> float | None:
    """Return when `serve` will start it unasked, if ever."""
    if latest and latest.status in UNFINISHED:
        return latest.resume_at if latest.paused_for == Pause.REST else None
    if policy and policy.schedule.crawl_interval is not None:
        return due_at(policy.schedule, latest, time.time())
    return None


async def _desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


DeskDep = Annotated[Desk, Depends(_desk_of)]
