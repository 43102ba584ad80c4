"""The lanes that one worker holds, and passing some of them on to other workers."""

from collections import deque
from collections.abc import Collection
from itertools import islice

from crawlpolicy.crawl.lane import Lane
from crawlpolicy.crawl.shares import Share
from crawlpolicy.crawl.visits import Task
from crawlpolicy.store.lanes import LaneRow


class Holdings:
    def __init__(self) -> None:
        self.lanes: dict[int, Lane] = {}
        self.unopened: deque[Lane] = deque()
        self.taken = 0
        """How many tasks all lanes have between their claim and the writing of their visit."""

    def take_up(self, row: LaneRow) -> Lane:
        """Note that the store has URLs for a lane. A new one waits its turn to be opened."""
        lane = self.lanes.get(row.id)
        if lane is None:
            lane = self.lanes[row.id] = Lane(row)
            lane.is_served = True
            self.unopened.append(lane)
        lane.more = True
        return lane

    def lane_of(self, task: Task) -> Lane | None:
        """Return nothing for a task from before a reset."""
        lane = self.lanes.get(task.lane_id)
        return lane if lane and lane.taken.get(task.url_id) is task else None

    def fill(self, lane: Lane, tasks: list[Task]) -> None:
        lane.fill(tasks)
        self.taken += len(tasks)

    def settle(self, task: Task) -> None:
        lane = self.lanes[task.lane_id]
        del lane.taken[task.url_id]
        self.taken -= 1
        lane.wake()

    def drop_drained(self) -> Collection[str]:
        """Forget the leases that were being passed on and are quiet now, and return them."""
        busy = {lane.row.lease for lane in self.lanes.values() if lane.taken or lane.is_served}
        if drained := self._leaving() - busy:
            self.lanes = {
                id_: lane for id_, lane in self.lanes.items() if lane.row.lease not in drained
            }
        return drained

    def drain_surplus(self, share: Share) -> None:
        """Begin to pass on what we hold beyond our share."""
        leaving = self._leaving()
        ours = {row.lease for row in share.lanes} - leaving
        # The last to have been taken up have come least far.
        newest = dict.fromkeys(lane.row.lease for lane in reversed(self.lanes.values()))
        spare = (lease for lease in newest if lease in ours)
        leaving.update(islice(spare, max(share.surplus - len(leaving), 0)))
        for lane in self.lanes.values():
            if lane.row.lease in leaving:
                self.taken -= lane.leave()
                lane.wake()

    def _leaving(self) -> set[str]:
        return {lane.row.lease for lane in self.lanes.values() if lane.is_leaving}
