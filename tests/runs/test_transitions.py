"""A run's state machine: every event in every status, and what a worker's exit does to its run."""

import time
from contextlib import closing

import pytest

from crawlpolicy.runs.lifecycle import RunOutcome, WorkerSession, end_session, register
from crawlpolicy.runs.transitions import RunEvent, apply_event
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import add_run, load_run
from crawlpolicy.store.runs.workers import worker_ids_of
from crawlpolicy.store.states import RunStatus

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

NOW = 5000.0
# "-": the event is forbidden.
TABLE = """
            pending        processing     paused         completed  error  cancelled
QUEUE       pending        pending        pending        -          -      -
START       processing     -              -              -          -      -
REST        paused:rest    paused:rest    paused:rest    -          -      -
INTERRUPT   paused:person  paused:person  paused:person  -          -      -
FAULT       paused:fault   paused:fault   paused:fault   -          -      -
CRASH       paused:crash   paused:crash   -              -          -      -
COMPLETE    completed      completed      completed      -          -      -
FAIL        error          error          error          -          -      -
CANCEL      cancelled      cancelled      cancelled      -          -      -
"""
STATUSES, *ROWS = (line.split() for line in TABLE.strip().splitlines())
EXPECTED = {event: dict(zip(STATUSES, cells, strict=True)) for event, *cells in ROWS}


def new_run(connection, **columns):
    return add_run(connection, "shop", policy_text="", arguments={}, **columns)


@pytest.mark.parametrize("event", RunEvent)
def test_an_event_leads_where_the_table_says_or_changes_nothing(store, event):
    found = {}
    with store.write() as connection:
        for status in RunStatus:
            before = load_run(connection, new_run(connection, status=status))
            is_applied = apply_event(connection, before.id, event, "why")
            run = load_run(connection, before.id)
            assert (run != before) is is_applied
            state = ":".join(filter(None, [run.status, run.paused_for]))
            found[status] = state if is_applied else "-"
    assert found == EXPECTED[event.name]


RESTING = {"status": "paused", "paused_for": "rest", "reason": "resting", "resume_at": 9.0}
CLEARED = {"paused_for": None, "reason": None, "resume_at": None}


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        (RESTING, [RunEvent.QUEUE], CLEARED | {"queued_at": NOW, "finished_at": None}),
        ({}, [RunEvent.START], {"started_at": NOW, "working_since": NOW, "queued_at": 1.0}),
        ({"started_at": 2.0}, [RunEvent.START], {"started_at": 2.0, "working_since": NOW}),
        ({}, [RunEvent.REST, "why", 9.0], {"reason": "why", "resume_at": 9.0, "finished_at": None}),
        (RESTING, [RunEvent.INTERRUPT, "why"], {"reason": "why", "resume_at": None}),
        (RESTING, [RunEvent.COMPLETE], CLEARED | {"finished_at": NOW}),
        (RESTING, [RunEvent.FAIL, "why"], CLEARED | {"reason": "why", "finished_at": NOW}),
        (RESTING, [RunEvent.CANCEL, "why"], CLEARED | {"reason": "why", "finished_at": NOW}),
    ],
)
def test_a_transition_sets_the_times_and_the_reason(store, monkeypatch, before, arguments, after):
    monkeypatch.setattr(time, "time", lambda: NOW)
    with store.write() as connection:
        run_id = new_run(connection, queued_at=1.0, **before)
        apply_event(connection, run_id, *arguments)
        run = load_run(connection, run_id)
    assert {name: getattr(run, name) for name in after} == after


def test_an_event_for_a_deleted_run_is_not_applied(store):
    with store.write() as connection:
        assert not apply_event(connection, 1, RunEvent.CANCEL)


@pytest.mark.parametrize(
    ("status", "other_workers", "event", "expected"),
    [
        ("processing", 0, RunEvent.INTERRUPT, "paused"),
        ("processing", 1, RunEvent.INTERRUPT, "processing"),
        ("processing", 1, RunEvent.FAULT, "processing"),
        ("processing", 1, RunEvent.COMPLETE, "completed"),
        ("processing", 1, RunEvent.FAIL, "error"),
        ("cancelled", 0, RunEvent.COMPLETE, "cancelled"),
        ("completed", 0, RunEvent.INTERRUPT, "completed"),
    ],
)
def test_any_worker_ends_a_run_but_only_the_last_pauses_it(
    store, cleanup, status, other_workers, event, expected
):
    # A Store holds one worker's lock, so the other worker needs its own.
    elsewhere = cleanup.enter_context(closing(Store(store.address)))
    with store.write() as connection:
        run_id = new_run(connection, status=status)
        others = {register(elsewhere, connection, run_id) for _ in range(other_workers)}
        session = WorkerSession(run_id, register(store, connection, run_id), "Starting")

    end_session(store, session, RunOutcome(event))

    with store.read() as connection:
        assert load_run(connection, run_id).status == expected
        assert worker_ids_of(connection, run_id) == others
