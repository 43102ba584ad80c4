"""Reading, saving and starting the policies of a folder, for the pages and the API."""

import hashlib
import os
from dataclasses import dataclass

from crawlpolicy.errors import Conflict, NotFound, UsageError
from crawlpolicy.operations import maps as map_operations
from crawlpolicy.operations import runs as run_operations
from crawlpolicy.operations import warm as warm_operations
from crawlpolicy.operations.new_policy import NewPolicy
from crawlpolicy.operations.redaction import redact_unchecked
from crawlpolicy.operations.test_urls import UrlTest, judge_urls
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.limits import MAX_POLICY_BYTES
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.source.files import read_text
from crawlpolicy.policy.source.sandbox import with_mark, without_mark
from crawlpolicy.policy.source.variables import REDACTED
from crawlpolicy.reports.policies import PolicyCard, load_cards
from crawlpolicy.runs.lookup import latest_run, unfinished_run
from crawlpolicy.runs.options import RunOptions, checked_workers, read_options, require_enabled
from crawlpolicy.runs.policy_folder import PolicyFile, PolicyFolder
from crawlpolicy.runs.stored_policy import arguments_for, last_policy
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import RunRow, load_runs
from crawlpolicy.text import quoted
from crawlpolicy.warming.selection import Selection


class FileChanged(Conflict):
    """A policy's file is no longer the version that the user has read."""


def version_of(text: str) -> str:
    """Name a file's text as `policy_text` shows it, so that it tells nothing of a credential."""
    return hashlib.sha256(with_mark(text).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class PolicyService:
    """The operations on the policies that `serve` knows: those in its folder, and those with runs.

    A policy's name is only ever looked up among these. It is never used as a path.
    """

    store: Store
    policy_folder: PolicyFolder
    operator: Operator
    start_process: run_operations.StartProcess
    """Starts a crawl in the background, without waiting for it."""

    def policies(self) -> list[PolicyCard]:
        return load_cards(self.store, self.policy_folder, self.operator)

    def require_known(self, name: str) -> None:
        if not self._latest(name) and not self._files_named(name):
            raise NotFound(f"there is no policy named {quoted(name)}")

    def policy_if_loadable(self, name: str) -> Policy | None:
        in_folder = (file.policy for file in self._files_named(name) if file.policy)
        return next(in_folder, None) or last_policy(self.store, name)

    def run_now(
        self,
        name: str,
        *,
        priority: int | None = None,
        restart: bool = False,
        workers: int | None = None,
    ) -> int:
        policy, _ = self._startable(name)
        options = RunOptions(
            policy,
            self.operator,
            restart=restart,
            priority=priority,
            workers=checked_workers(workers),
        )
        return run_operations.enqueue(self.store, options)

    def warm(self, name: str, selection: Selection) -> warm_operations.WarmCall:
        policy, arguments = self._startable(name)
        call = warm_operations.warm(self.store, policy, arguments, selection, self.start_process)
        if not call.pages:
            causes = "; ".join(f"{each.name}: {each.reason}" for each in call.refused[:10])
            raise UsageError(f"nothing to warm ({causes or 'the policy refuses these pages'})")
        return call

    def reset(self, name: str) -> int | None:
        self.require_known(name)
        return run_operations.reset(self.store, name)

    def refresh_map(self, name: str) -> None:
        """Return once a process is reading the seeds, so that what follows meets the new map."""
        _, arguments = self._startable(name)
        before = self._latest(name)
        if not map_operations.refresh_map(self.store, name, lambda: arguments, self.start_process):
            map_operations.wait_for_refresh(self.store, name, before)

    def policy_text(self, file: str) -> tuple[str, bool]:
        """Return the text without credentials, and whether saving it would lose nothing."""
        found = self.policy_folder.load(file)
        try:
            written = read_text(found.path, MAX_POLICY_BYTES)
        except ValueError as error:
            raise PolicyError([Problem(file, str(error))]) from None
        shown = found.policy.source.text if found.policy else redact_unchecked(written)
        return without_mark(shown), shown == written

    def current_text(self, file: str) -> str:
        """Return the text without credentials. That of a missing file is empty."""
        return self.policy_text(file)[0] if self.policy_folder.path_of(file).is_file() else ""

    def create_policy(self, new: NewPolicy) -> Policy:
        file = f"{new.name}.yaml"
        try:
            path = self.policy_folder.path_of(file)
        except UsageError:
            raise UsageError(
                f"{quoted(new.name)} cannot be a name; "
                "use up to 100 letters, digits, dots and dashes"
            ) from None
        with self.policy_folder.lock:
            if os.path.lexists(path) or self._files_named(new.name):
                raise Conflict(
                    f"there is a policy named {quoted(new.name)} already; choose another name"
                )
            return self.policy_folder.save(file, new.text())

    def save_policy(self, file: str, text: str, version: str | None = None) -> Policy:
        """With the `version` that the text began as, refuse to replace a file that has changed."""
        with self.policy_folder.lock:
            is_there = self.policy_folder.path_of(file).is_file()
            if REDACTED in text and is_there and not self.policy_text(file)[1]:
                raise Conflict(
                    f"saving would put {REDACTED} in place of the credentials in {file}; "
                    "write them as variables, such as ${PASSWORD}, or edit the file itself"
                )
            if version and version_of(self.current_text(file)) not in (version, version_of(text)):
                change = "changed" if is_there else "deleted"
                raise FileChanged(f"{file} was {change} after you opened it, so nothing was saved")
            return self.policy_folder.save(file, text)

    def delete_policy(self, file: str, version: str | None = None) -> None:
        """Delete the file. Its runs, documents and blocklist stay."""
        with self.policy_folder.lock:
            self._require_ended(self.policy_folder.load(file).policy_name)
            if version and version != version_of(self.current_text(file)):
                raise FileChanged(f"{file} was changed after you opened it, so it was not deleted")
            self.policy_folder.delete(file)

    def delete_runs(self, name: str) -> None:
        """Delete all runs of a policy, which takes one without a file off the list."""
        self._require_ended(name)
        with self.store.read() as connection:
            runs = load_runs(connection, name)
        for run in reversed(runs):
            run_operations.delete(self.store, run.id)
        # Otherwise a new policy of this name would wait out the old one's interval.
        run_operations.reset(self.store, name)

    def try_url(self, file: str, text: str, url: str) -> UrlTest:
        [result] = judge_urls(self.policy_folder.check(file, text), [url])
        return result

    def _require_ended(self, name: str) -> None:
        with self.store.read() as connection:
            if run := unfinished_run(connection, name):
                raise Conflict(f"run {run.id} of {quoted(name)} is {run.status}; cancel it first")

    def _files_named(self, name: str) -> list[PolicyFile]:
        return [file for file in self.policy_folder.files() if file.policy_name == name]

    def _latest(self, name: str) -> RunRow | None:
        with self.store.read() as connection:
            return latest_run(connection, name)

    def _startable(self, name: str) -> tuple[Policy, dict[str, str]]:
        """Return the policy, from its file or else its last run, and the arguments that load it."""
        self.require_known(name)
        require_enabled(self.operator)
        files = self._files_named(name)
        for file in files:
            if file.policy:
                return file.policy, {"policy": str(file.path)}
        latest = self._latest(name)
        if latest is None:
            raise PolicyError(problem for file in files for problem in file.problems)
        arguments = arguments_for(latest)
        policy = read_options(arguments, os.environ).policy
        if policy.name != name:
            raise Conflict(f"the policy of {quoted(name)} is now named {quoted(policy.name)}")
        return policy, arguments
