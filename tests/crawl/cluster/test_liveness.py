"""A worker is removed only after it has been watched, and silent, for long enough."""

import pytest

from crawlpolicy.crawl.cluster.liveness import (
    LEASE_SECONDS,
    LOCKLESS_SECONDS,
    LONGEST_GAP,
    Liveness,
)
from crawlpolicy.store.runs.workers import load_workers, update_worker
from tests.support.workers import ManualClock, register_workers, registered_workers


def removed_at(store, checks, *, has_lock, heartbeats=None):
    """Check one worker at these times, and return the time at which it is removed, if any."""
    [worker_id] = register_workers(store, 1)
    if has_lock:
        store.locks.hold(worker_id)
    clock = ManualClock()
    liveness = Liveness(store, clock)
    for clock.now in checks:
        with store.write() as connection:
            if heartbeats and clock.now in heartbeats:
                update_worker(connection, worker_id, seen_at=heartbeats[clock.now])
            is_removed = liveness.remove_if_gone(connection, *load_workers(connection))
        assert registered_workers(store) == ([] if is_removed else [worker_id])
        if is_removed:
            return clock.now
    return None


@pytest.mark.parametrize(
    ("has_lock", "seconds"), [(False, LOCKLESS_SECONDS), (True, LEASE_SECONDS)]
)
def test_a_silent_worker_is_removed_sooner_if_its_lock_is_gone(store, has_lock, seconds):
    assert removed_at(store, range(60), has_lock=has_lock) == seconds


def test_any_change_of_the_heartbeat_counts_even_if_the_workers_clock_runs_backwards(store):
    heartbeats = {second: 100.0 - second for second in range(11)}

    at = removed_at(store, range(60), has_lock=False, heartbeats=heartbeats)

    assert at == 10 + LOCKLESS_SECONDS


def test_time_in_which_the_watcher_made_no_check_is_not_silence(store):
    resumed = 1 + LONGEST_GAP + 0.5
    checks = [0, 1, *(resumed + second for second in range(60))]

    assert removed_at(store, checks, has_lock=False) == resumed + LOCKLESS_SECONDS
