"""Sharing a run's hosts out among its workers."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from math import ceil

from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queues import QueueRow, assign_queues, waiting_queues
from crawlpolicy.store.runs.workers import load_workers


@dataclass(frozen=True, slots=True)
class Assignment:
    queues: list[QueueRow]
    """Ours that have URLs waiting."""
    surplus: int
    """How many leases we should pass on."""
    is_any_waiting: bool
    is_leader: bool
    """Whether it falls to us to read the seeds."""


def rebalance(
    batch: MapBatch, me: int, liveness: Liveness, passed_on: Collection[str]
) -> Assignment:
    """Give up the leases that we have drained, and take free ones up to an even share."""
    connection, run_id = batch.connection, batch.run_id
    crew = [
        worker.id
        for worker in load_workers(connection)
        if worker.run_id == run_id
        and (worker.id == me or not liveness.remove_if_gone(connection, worker))
    ]
    assign_queues(connection, run_id, passed_on, None)
    waiting = waiting_queues(connection, run_id, batch.variant_id)
    owners = {queue.lease: worker_id for queue, worker_id in waiting if worker_id in crew}
    leases = dict.fromkeys(queue.lease for queue, _ in waiting)
    held, even = Counter(owners.values()), len(leases) / len(crew)
    free = [lease for lease in leases if lease not in owners and lease not in passed_on]
    owners |= dict.fromkeys(free[: max(ceil(even) - held[me], 0)], me)
    ours = [(queue, worker_id) for queue, worker_id in waiting if owners.get(queue.lease) == me]
    assign_queues(
        connection, run_id, {queue.lease for queue, worker_id in ours if worker_id != me}, me
    )
    lacking = sum(max(int(even) - held[worker_id], 0) for worker_id in crew if worker_id != me)
    unowned = len(leases) - len(owners)
    surplus = max(min(held[me] - int(even), lacking - unowned), 0)
    return Assignment([queue for queue, _ in ours], surplus, bool(waiting), crew[0] == me)
