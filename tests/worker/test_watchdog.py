"""When a signalled process gives up on a clean pause."""

import pytest

from crawlpolicy.worker.watchdog import Watchdog
from tests.support.workers import ManualClock


@pytest.mark.parametrize(
    ("signals_at", "now", "store_wait", "loop_wait", "words"),
    [
        ([], 999, 999, 999, None),
        ([0], 6, 999, 999, None),
        ([0], 7, 7, 0, "store"),
        ([0], 7, 0, 7, "blocked at"),
        ([0], 29, 1, 1, None),
        ([0], 30, 0, 0, "30 s after the signal"),
        ([0, 1], 11, 0, 0, "11 s after the signal"),
    ],
)
def test_it_leaves_only_after_a_signal(signals_at, now, store_wait, loop_wait, words):
    clock = ManualClock()
    watchdog = Watchdog(clock=clock)
    for moment in signals_at:
        clock.now = moment
        watchdog.note_signal()
    clock.now = now
    reason = watchdog.reason_to_leave(store_wait, loop_wait)
    assert words in reason if words else reason is None
