"""Keeping the store bounded: old runs and maps go, and then whatever only they referred to."""

import logging
import time
from collections.abc import Iterator

from crawlpolicy.errors import StoreAway
from crawlpolicy.policy.operator import Operator
from crawlpolicy.runs.lifecycle import remove_run
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.runs import runs
from crawlpolicy.store.site import sweeps
from crawlpolicy.store.site.recrawl_delays import load_delays
from crawlpolicy.store.states import UNFINISHED, RunStatus

logger = logging.getLogger(__name__)

IDS_AT_ONCE = 5000
SMALL_STORE_URLS = 20_000
DROPPED_SHARE = 0.1
"""A sweep reads the whole store, so a large one waits until this share of it may be unused."""


def trim_history(store: Store, policy: str, operator: Operator) -> None:
    """Apply CRAWLPOLICY_KEEP_RUNS and CRAWLPOLICY_KEEP_MAPS to a policy's runs."""
    with store.read() as connection:
        history = runs.load_runs(connection, policy)
    # `prune` and the comparison with the run before go by the last completed run.
    completed = next((run.id for run in history if run.status == RunStatus.COMPLETED), None)
    old = history[operator.keep_runs :] if operator.keep_runs else []
    to_delete = {run.id for run in old if run.id != completed}
    for run in history:
        if run.id in to_delete:
            with store.write() as connection:
                run_queue = RunQueue(store, connection)
                if not run_queue.living[run.id]:
                    remove_run(store, connection, run_queue, run)
    to_drop = [r.id for r in history[operator.keep_maps :] if r.has_map and r.id not in to_delete]
    for run_id in to_drop:
        with store.write() as connection:
            runs.drop_map(connection, run_id)
    # A run that is being paused must not keep its process waiting.
    if history and history[0].status not in UNFINISHED:
        sweep_if_due(store)


def sweep_if_due(store: Store) -> None:
    with store.read() as connection:
        dropped = sweeps.sweep_state(connection).dropped_rows
    if not dropped:
        return
    from crawlpolicy.store.site.unused import count_urls  # Late, as numpy is slow to import.

    with store.read() as connection:
        stored = count_urls(connection)
    if stored <= SMALL_STORE_URLS or dropped >= stored * DROPPED_SHARE:
        try:
            sweep(store)
        except StoreAway as error:
            logger.warning("unused rows are left for a later run to free: %s", error)


def sweep(store: Store) -> None:
    """Free what nothing refers to. Crawls go on meanwhile: every write here is short."""
    from crawlpolicy.store.site import unused

    with store.read() as connection:
        delays = load_delays(connection)
    for policy, delay in delays.items():
        _free_pages(store, policy, delay)
    with store.write(is_exclusive=False) as connection:
        number = sweeps.begin_sweep(connection)
    for find, free in (
        (unused.unused_urls, unused.free_urls),
        (unused.unused_origins, unused.free_origins),
    ):
        with store.read() as connection:
            found = find(connection)
        for some in _batches(found):
            with store.write(is_exclusive=False) as connection:
                free(connection, sweeps.not_spared(connection, number, some))
    with store.write(is_exclusive=False) as connection:
        sweeps.end_sweep(connection, number)
    with store.write() as connection:
        unused.free_leftovers(connection, time.time())


def _free_pages(store: Store, policy: str, recrawl_delay: float) -> None:
    from crawlpolicy.store.site import unused

    with store.read() as connection:
        history = runs.load_runs(connection, policy)
        is_under_way = any(run.status in UNFINISHED for run in history)
        # The maps of failed runs do not show which pages the site has.
        has_whole_map = any(run.status == RunStatus.COMPLETED and run.has_map for run in history)
        if is_under_way or (history and not has_whole_map):
            return
        latest = _latest_id(connection, policy)
        found = unused.unused_pages(connection, policy, time.time() - recrawl_delay)
    for some in _batches(found):
        with store.write() as connection:
            if _latest_id(connection, policy) != latest:
                return
            unused.free_pages(connection, policy, some)


def _latest_id(connection: Connection, policy: str) -> list[int]:
    return [run.id for run in runs.load_runs(connection, policy, limit=1)]


def _batches(ids: list[int]) -> Iterator[list[int]]:
    return (ids[start : start + IDS_AT_ONCE] for start in range(0, len(ids), IDS_AT_ONCE))
