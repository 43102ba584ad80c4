"""A run's state machine. Every change of a run's status goes through the table here."""

import time
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.runs import RunRow, load_run, update_run
from crawlpolicy.store.states import UNFINISHED, Pause, RunStatus


class RunEvent(Enum):
    """Something that happens to a run and changes its status."""

    QUEUE = auto()
    """It is asked for, its rest is over, or `serve` resumes it after a crash."""
    START = auto()
    """It has reached the front of the queue, and fewer runs than the limit are running."""
    REST = auto()
    """Its schedule or the breaker pauses it until a set time."""
    INTERRUPT = auto()
    """A user has stopped its process, or has asked only for its seeds."""
    FAULT = auto()
    """It has met an error that a user can fix before resuming it."""
    CRASH = auto()
    """Its processes have died. Nobody is left to store this, so `RunQueue` derives it."""
    COMPLETE = auto()
    FAIL = auto()
    CANCEL = auto()


@dataclass(frozen=True, slots=True)
class Transition:
    """The statuses in which an event is allowed, and the status that it leads to."""

    sources: frozenset[RunStatus]
    target: RunStatus
    paused_for: Pause | None = None


TRANSITIONS = {
    RunEvent.QUEUE: Transition(UNFINISHED, RunStatus.PENDING),
    RunEvent.START: Transition(frozenset({RunStatus.PENDING}), RunStatus.PROCESSING),
    RunEvent.REST: Transition(UNFINISHED, RunStatus.PAUSED, Pause.REST),
    RunEvent.INTERRUPT: Transition(UNFINISHED, RunStatus.PAUSED, Pause.PERSON),
    RunEvent.FAULT: Transition(UNFINISHED, RunStatus.PAUSED, Pause.FAULT),
    RunEvent.CRASH: Transition(UNFINISHED - {RunStatus.PAUSED}, RunStatus.PAUSED, Pause.CRASH),
    RunEvent.COMPLETE: Transition(UNFINISHED, RunStatus.COMPLETED),
    RunEvent.FAIL: Transition(UNFINISHED, RunStatus.ERROR),
    RunEvent.CANCEL: Transition(UNFINISHED, RunStatus.CANCELLED),
}


def apply_event(
    connection: Connection,
    run_id: int,
    event: RunEvent,
    reason: str | None = None,
    resume_at: float | None = None,
) -> bool:
    """Store the event's transition. Return False if the run is gone or its status forbids it.

    Any process may end a run at any time, so a forbidden event is not an error.
    """
    run = load_run(connection, run_id)
    changes = changes_after(run, event, reason, resume_at) if run else {}
    if changes:
        update_run(connection, run_id, **changes)
    return bool(changes)


def changes_after(
    run: RunRow, event: RunEvent, reason: str | None = None, resume_at: float | None = None
) -> dict[str, Any]:
    """Return the columns that the event sets: none if the run's status forbids it."""
    transition, now = TRANSITIONS[event], time.time()
    if run.status not in transition.sources:
        return {}
    changes: dict[str, Any] = {
        "status": transition.target,
        "reason": reason,
        "paused_for": transition.paused_for,
        "resume_at": resume_at,
        "finished_at": None if transition.target in UNFINISHED else now,
    }
    if transition.target is RunStatus.PENDING:
        changes["queued_at"] = now
    elif transition.target is RunStatus.PROCESSING:
        changes |= {"started_at": run.started_at or now, "working_since": now}
    return changes
