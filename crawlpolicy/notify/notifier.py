"""Telling each receiver of a policy once of each change, whichever processes see it."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from threading import Thread
from typing import Any

from crawlpolicy.errors import ExpectedError, StoreError
from crawlpolicy.notify import sending
from crawlpolicy.notify.messages import Message, message_for, state_after
from crawlpolicy.notify.troubles import Findings, Trouble, find_troubles
from crawlpolicy.policy.loading import load_receivers
from crawlpolicy.policy.operator import read_operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.secrets import redact
from crawlpolicy.policy.sections.notify import Receiver
from crawlpolicy.runs.lifecycle import retry_delay
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.receivers import claim_receiver, load_receiver, save_told

logger = logging.getLogger(__name__)

CHECK_SECONDS = 3.0
CLAIM_SECONDS = 45.0
LONGEST_RETRY_SECONDS = 3600.0
ID_BITS = 24
"""Enough to tell a policy's receivers apart, and too few to confirm a guess at the URL."""


class Notifier:
    """Sends on threads of its own. What could not be sent is still news at a later check."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._threads: list[Thread] = []
        self._failures: dict[tuple[str, int], tuple[int, float]] = {}
        """How often each receiver has failed in a row, and when it is tried again."""

    def check(self, policy: Policy) -> None:
        """Tell what the store shows."""
        if policy.notify:
            self.tell(policy, find_troubles(self._store, policy))

    def check_before_run(self, policy: Policy) -> None:
        """Tell of a death or a failure that is about to be hidden. Nothing has recovered yet."""
        if policy.notify:
            found = find_troubles(self._store, policy)
            self.tell(policy, {trouble: text for trouble, text in found.items() if text})

    def check_and_wait(self, policy: Policy) -> None:
        """For a process that is about to end."""
        self.wait()
        self._failures.clear()
        self.check(policy)
        self.wait()

    def tell(self, policy: Policy, findings: Findings) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for receiver in policy.notify:
            _, retry_at = self._failures.get((policy.name, _id_of(receiver)), (0, 0.0))
            if time.monotonic() < retry_at:
                continue
            with self._store.read() as connection:
                if _told_if_behind(connection, policy, receiver, findings) is None:
                    continue
            with self._store.write() as connection:
                if (told := _told_if_behind(connection, policy, receiver, findings)) is None:
                    continue
                claim_receiver(
                    connection, policy.name, _id_of(receiver), time.time() + CLAIM_SECONDS
                )
            thread = Thread(target=self._send, args=(policy, receiver, told, findings), daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def _send(
        self, policy: Policy, receiver: Receiver, told: frozenset[str], findings: Findings
    ) -> None:
        key = (policy.name, _id_of(receiver))
        message = message_for(policy.name, told, findings, receiver.when)
        try:
            try:
                sending.send(receiver, message and _redacted(message, policy))
            except sending.NotSent as error:
                logger.error("%s", error)
                count = self._failures.get(key, (0, 0.0))[0] + 1
                wait = min(retry_delay(count), LONGEST_RETRY_SECONDS)
                self._failures[key] = (count, time.monotonic() + wait)
                with self._store.write() as connection:
                    claim_receiver(connection, *key, until=0.0)
            else:
                self._failures.pop(key, None)
                with self._store.write() as connection:
                    save_told(connection, *key, state_after(told, findings, receiver.when))
        except StoreError as error:
            logger.warning("a notification may be sent again: %s", error)


def tell_without_run(
    arguments: Mapping[str, str], settings: Mapping[str, Any], failure: str | None
) -> None:
    """Tell why a command could not start its run, or else whatever is still untold."""
    variables = dict(arguments)
    source = variables.pop("policy", "") or settings.get("CRAWLPOLICY_POLICY", "")
    # The command is about to report its own error, which is likely the same.
    with suppress(ExpectedError):
        operator = read_operator(settings)
        if operator.enabled and (policy := load_receivers(str(source), variables, settings)):
            with closing(Store(operator.db)) as store:
                notifier = Notifier(store)
                if failure:
                    notifier.tell(policy, not_started(failure))
                else:
                    notifier.check(policy)
                notifier.wait()


def not_started(why: str) -> Findings:
    return {Trouble.RUN_FAILED: f"It cannot be started: {why}"}


def _told_if_behind(
    connection: Connection, policy: Policy, receiver: Receiver, findings: Findings
) -> frozenset[str] | None:
    """Return what a receiver knows, if it is new or behind and no process is seeing to that."""
    row = load_receiver(connection, policy.name, _id_of(receiver))
    told = row.told or frozenset()
    is_behind = row.told is None or told != state_after(told, findings, receiver.when)
    return told if is_behind and row.claimed_until <= time.time() else None


def _redacted(message: Message, policy: Policy) -> Message:
    secrets = policy.source.secrets
    return replace(
        message, title=redact(message.title, secrets), body=redact(message.body, secrets)
    )


def _id_of(receiver: Receiver) -> int:
    return key_of(f"{receiver.url} {sorted(set(receiver.when))}") % (1 << ID_BITS)
