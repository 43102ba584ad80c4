"""When a policy is next due. Times are hours since a midnight in UTC."""

import pytest

from crawlpolicy.policy.sections.schedule import Schedule
from crawlpolicy.runs.lifecycle import due_at
from crawlpolicy.store.runs.runs import add_run
from crawlpolicy.store.runs.schedule import last_run

HOUR = 3600
EVERY_SIX = {"crawl_interval": "6h"}
NIGHTS = {"window": "01:00-05:00", "timezone": "UTC"}
BEGAN = {"created_at": 1 * HOUR, "started_at": 2 * HOUR}
ENDED = {**BEGAN, "status": "completed", "finished_at": 3 * HOUR}
FAILED = {**ENDED, "status": "error"}


@pytest.mark.parametrize(
    ("schedule", "latest", "now", "due"),
    [
        (EVERY_SIX, None, 4, 4),
        ({}, ENDED, 4, 4),
        (EVERY_SIX, ENDED, 4, 8),
        (EVERY_SIX, ENDED, 9, 9),
        (EVERY_SIX, FAILED, 3, 3 + 1 / 60),
        (EVERY_SIX, FAILED | {"earlier_errors": 3}, 3, 3 + 8 / 60),
        (EVERY_SIX, FAILED | {"earlier_errors": 5000}, 3, 8),
        (EVERY_SIX, FAILED | {"worked_seconds": HOUR}, 3, 4),
        (NIGHTS | EVERY_SIX, FAILED, 6, 25),
        (EVERY_SIX, ENDED | {"status": "cancelled", "started_at": None}, 4, 7),
        (EVERY_SIX, ENDED | {"is_reset": True}, 4, 4),
        (EVERY_SIX, BEGAN | {"status": "paused"}, 4, 4),
        (EVERY_SIX, BEGAN | {"status": "paused", "resume_at": 5 * HOUR}, 4, 5),
        (EVERY_SIX, BEGAN | {"status": "paused", "resume_at": 3 * HOUR}, 4, 4),
        (NIGHTS, None, 6, 25),
        (NIGHTS | EVERY_SIX, ENDED, 4, 25),
        (NIGHTS | EVERY_SIX, ENDED | {"is_reset": True}, 6, 25),
        (NIGHTS, BEGAN | {"status": "paused", "resume_at": 5 * HOUR}, 4, 25),
    ],
)
def test_a_policy_is_due_after_its_interval_or_rest_and_inside_its_window(
    store, schedule, latest, now, due
):
    with store.write() as connection:
        if latest:
            add_run(connection, "shop", policy_text="", arguments={}, **latest)
        run = last_run(connection, "shop")
    assert due_at(Schedule(**schedule), run, now * HOUR) == pytest.approx(due * HOUR)
