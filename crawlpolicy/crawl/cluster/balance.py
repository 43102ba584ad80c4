"""Sharing a run's hosts out among its workers."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from math import ceil

from crawlpolicy.crawl.cluster.liveness import Liveness
from crawlpolicy.store.map.batch import Sheet
from crawlpolicy.store.map.queues import LaneRow, assign_lanes, waiting_lanes
from crawlpolicy.store.runs.workers import load_workers


@dataclass(frozen=True, slots=True)
class Share:
    lanes: list[LaneRow]
    """Ours that have URLs waiting."""
    surplus: int
    """How many leases we should pass on."""
    is_any_waiting: bool
    is_leader: bool
    """Whether it falls to us to read the seeds."""


def share_out(sheet: Sheet, me: int, liveness: Liveness, passed_on: Collection[str]) -> Share:
    """Give up the leases that we have drained, and take free ones up to an even share."""
    connection, run_id = sheet.connection, sheet.run_id
    crew = [
        worker.id
        for worker in load_workers(connection)
        if worker.run_id == run_id
        and (worker.id == me or not liveness.remove_if_gone(connection, worker))
    ]
    assign_lanes(connection, run_id, passed_on, None)
    waiting = waiting_lanes(connection, run_id, sheet.variant_id)
    owners = {lane.lease: worker_id for lane, worker_id in waiting if worker_id in crew}
    leases = dict.fromkeys(lane.lease for lane, _ in waiting)
    held, even = Counter(owners.values()), len(leases) / len(crew)
    free = [lease for lease in leases if lease not in owners and lease not in passed_on]
    owners |= dict.fromkeys(free[: max(ceil(even) - held[me], 0)], me)
    ours = [(lane, worker_id) for lane, worker_id in waiting if owners.get(lane.lease) == me]
    assign_lanes(
        connection, run_id, {lane.lease for lane, worker_id in ours if worker_id != me}, me
    )
    lacking = sum(max(int(even) - held[worker_id], 0) for worker_id in crew if worker_id != me)
    unowned = len(leases) - len(owners)
    surplus = max(min(held[me] - int(even), lacking - unowned), 0)
    return Share([lane for lane, _ in ours], surplus, bool(waiting), crew[0] == me)
