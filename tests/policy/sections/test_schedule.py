"""When the window is open."""

from datetime import datetime

import pytest
from pydantic import ValidationError

from crawlpolicy.policy.sections.schedule import Schedule


def moment(text):
    return datetime.fromisoformat(f"2026-{text}").timestamp()


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        ("01:00-05:00", "06-10 00:59:59+02", "06-10 01:00+02"),
        ("01:00-05:00", "06-10 01:00+02", None),
        ("01:00-05:00", "06-10 04:59:59+02", None),
        ("01:00-05:00", "06-10 05:00+02", "06-11 01:00+02"),
        ("1:00 – 5:00", "12-31 23:00Z", "12-31 23:00-01"),
        # Across midnight
        ("22:00-06:00", "06-10 21:59+02", "06-10 22:00+02"),
        ("22:00-06:00", "06-10 23:59:59+02", None),
        ("22:00-06:00", "06-11 00:00+02", None),
        ("22:00-06:00", "06-11 06:00+02", "06-11 22:00+02"),
        ("22:00-24:00", "06-10 23:59:59+02", None),
        ("22:00-24:00", "06-11 00:00+02", "06-11 22:00+02"),
        # On 29 March the clocks go from 02:00 to 03:00.
        ("04:00-05:00", "03-28 12:00+01", "03-29 04:00+02"),
        ("01:00-03:00", "03-29 03:00+02", "03-30 01:00+02"),
        ("02:30-05:00", "03-29 03:00+02", None),
        ("02:30-05:00", "03-28 12:00+01", "03-29 03:00+02"),
        ("02:00-05:00", "03-28 12:00+01", "03-29 03:00+02"),
        ("02:00-03:00", "03-28 12:00+01", "03-30 02:00+02"),
        # On 25 October they go from 03:00 back to 02:00.
        ("04:00-05:00", "10-24 12:00+02", "10-25 04:00+01"),
        ("02:30-05:00", "10-25 02:10+02", "10-25 02:30+02"),
        ("02:30-05:00", "10-25 02:10+01", "10-25 02:30+01"),
        ("01:00-03:00", "10-25 02:59+01", None),
    ],
)
def test_the_window_goes_by_its_time_zones_clock(window, now, opens):
    schedule = Schedule(window=window, timezone="Europe/Berlin")
    assert schedule.open_from(moment(now)) == moment(opens or now)


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"window": "nights"}, "not a window"),
        ({"window": "01:00"}, "not a window"),
        ({"window": "01:60-05:00"}, "not a window"),
        ({"window": "22:00-25:00"}, "not a window"),
        ({"window": "03:00-3:00"}, "same time"),
        ({"timezone": "Europe/Atlantis"}, "not a time zone"),
        ({"timezone": "Europe"}, "not a time zone"),
        ({"run_duration": "0s"}, "more than 0"),
    ],
)
def test_a_schedule_that_makes_no_sense_is_refused(values, why):
    with pytest.raises(ValidationError, match=why):
        Schedule(**values)
