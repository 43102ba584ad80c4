"""Durations, sizes and shares."""

import pytest

from crawlpolicy.policy.units import parse_duration, parse_share, parse_size

READINGS = {
    parse_duration: {
        "2": 2, 0.25: 0.25, "500us": 0.0005, "250ms": 0.25, "1.5 s": 1.5, "1h30m": 5400,
        "1h 30m": 5400, "3d": 259_200, "0": 0,
    },
    parse_size: {"512": 512, "10MB": 10**7, "1.5 kb": 1500, "2MiB": 2**21, "7B": 7},
    parse_share: {"10%": 0.1, "0.1": 0.1, "100 %": 1, 0: 0},
}  # fmt: skip
NEAR_MISSES = {
    parse_duration: ["", "-1", "1,5", "1h30", "2 weeks", "1M", "inf", "nan", "9999d", True, []],
    parse_size: ["MB", "-1", "1,5MB", "1.000", "10XB"],
    parse_share: ["10", "101%", "-1%", "%"],
}


@pytest.mark.parametrize(
    ("parse", "written", "value"),
    [(parse, *row) for parse, rows in READINGS.items() for row in rows.items()],
)
def test_a_unit_is_read(parse, written, value):
    assert parse(written) == value


@pytest.mark.parametrize(
    ("parse", "written"), [(parse, row) for parse, rows in NEAR_MISSES.items() for row in rows]
)
def test_a_near_miss_is_refused(parse, written):
    with pytest.raises(ValueError, match=r"is not|comma|than"):
        parse(written)
