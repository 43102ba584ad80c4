"""Divides a run's hosts evenly among its workers."""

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
    """The part of a run that one worker crawls."""

    queues: list[QueueRow]
    """This worker's queues that have URLs waiting."""
    surplus: int
    """How many leases this worker should pass on to the others."""
    is_any_waiting: bool
    is_leader: bool
    """Whether this worker is the oldest, and so loads the seeds."""


def rebalance(
    batch: MapBatch, me: int, liveness: Liveness, passed_on: Collection[str]
) -> Assignment:
    """Release the leases in `passed_on`, and take free ones up to the average per worker."""
    connection, run_id = batch.connection, batch.run_id
    workers = [
        worker.id
        for worker in load_workers(connection)
        if worker.run_id == run_id
        and (worker.id == me or not liveness.remove_if_gone(connection, worker))
    ]
    assign_queues(connection, run_id, passed_on, None)
    waiting = waiting_queues(connection, run_id, batch.variant_id)
    owners = {queue.lease: worker_id for queue, worker_id in waiting if worker_id in workers}
    leases = dict.fromkeys(queue.lease for queue, _ in waiting)
    held, average = Counter(owners.values()), len(leases) / len(workers)
    free = [lease for lease in leases if lease not in owners and lease not in passed_on]
    owners |= dict.fromkeys(free[: max(ceil(average) - held[me], 0)], me)
    ours = [(queue, worker_id) for queue, worker_id in waiting if owners.get(queue.lease) == me]
    assign_queues(
        connection, run_id, {queue.lease for queue, worker_id in ours if worker_id != me}, me
    )
    shortfall = sum(
        max(int(average) - held[worker_id], 0) for worker_id in workers if worker_id != me
    )
    unowned = len(leases) - len(owners)
    surplus = max(min(held[me] - int(average), shortfall - unowned), 0)
    return Assignment([queue for queue, _ in ours], surplus, bool(waiting), workers[0] == me)
