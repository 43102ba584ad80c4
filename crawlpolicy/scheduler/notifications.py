"""What `serve` tells the receivers of `notify`, also where no run's process is left to do it."""

import time
from contextlib import suppress

from crawlpolicy.errors import Conflict
from crawlpolicy.notify.notifier import CHECK_SECONDS, Notifier, not_started
from crawlpolicy.notify.troubles import Trouble
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.runs.policy_folder import PolicyFolder
from crawlpolicy.runs.stored_policy import receivers_of
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import RunRow


class Notifications:
    """Follows the folder's policies, and the queued runs that die or do not start."""

    def __init__(self, store: Store, policy_folder: PolicyFolder) -> None:
        self._policy_folder = policy_folder
        self._notifier = Notifier(store)
        self._next_check = 0.0
        self._broken: set[str] = set()

    def check_if_due(self) -> None:
        if time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + CHECK_SECONDS
        files = self._policy_folder.files()
        in_use = {file.policy.name for file in files if file.policy}
        for file in files:
            if file.policy:
                self._notifier.check(file.policy)
            # Only if it is still broken: an editor may have been writing it.
            elif file.path.name in self._broken:
                policy = self._policy_folder.receivers_in(file)
                if policy and policy.name not in in_use:
                    self._notifier.tell(policy, not_started(str(PolicyError(file.problems))))
        self._broken = {file.path.name for file in files if not file.policy}

    def tell_of_failure(self, run: RunRow, why: str) -> None:
        with suppress(Conflict):  # Its policy is gone.
            if policy := receivers_of(run):
                self._notifier.tell(policy, {Trouble.RUN_FAILED: f"Run {run.id} failed: {why}"})

    def close(self) -> None:
        self._notifier.wait()
