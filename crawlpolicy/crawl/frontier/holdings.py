"""The lanes that one worker holds: whose turn it is, and which go to other workers.

With more hosts than requests in flight, lanes take turns of one head each. So connections are used
again, and memory holds the heads of only a few.
"""

from collections import OrderedDict
from collections.abc import Collection
from itertools import islice

from crawlpolicy.crawl.cluster.balance import Share
from crawlpolicy.crawl.frontier.queues import Lane
from crawlpolicy.crawl.visits import Task
from crawlpolicy.store.map.queues import LaneRow

TURN_SECONDS = 15.0


class Holdings:
    def __init__(self) -> None:
        self.lanes: dict[int, Lane] = {}
        self.line: OrderedDict[Lane, None] = OrderedDict()
        """Those that wait for a turn."""
        self.taken = 0
        """How many tasks all lanes have between their claim and the writing of their visit."""

    def take_up(self, row: LaneRow) -> Lane:
        """Note that the store has URLs for a lane."""
        lane = self.lanes.get(row.id) or self.lanes.setdefault(row.id, Lane(row))
        lane.more = True
        if not lane.has_turn:
            self.line[lane] = None
        return lane

    def give_turn(self) -> Lane:
        lane, _ = self.line.popitem(last=False)
        lane.has_turn, lane.taken_in_turn, lane.seconds_in_turn = True, 0, 0.0
        return lane

    def charge(self, lane: Lane, seconds: float) -> None:
        """Count an answer's time. A slow host's turn ends before its head does."""
        lane.seconds_in_turn += seconds
        if self.line and lane.has_turn and lane.seconds_in_turn > TURN_SECONDS:
            self.taken -= lane.put_back()
            self.end_turn(lane)

    def end_turn(self, lane: Lane) -> None:
        lane.has_turn = False
        if lane.more:
            self.line[lane] = None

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
        if not (lane.taken or lane.is_served):
            self.end_turn(lane)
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
                lane.is_leaving = True
                self.taken -= lane.put_back()
                lane.wake()

    def _leaving(self) -> set[str]:
        return {lane.row.lease for lane in self.lanes.values() if lane.is_leaving}
