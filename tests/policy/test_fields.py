"""Durations, sizes and shares."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.policy.fields import parse_duration, parse_share, parse_size

READINGS = {
    parse_duration: {
        "2": 2, 0.25: 0.25, "500us": 0.0005, "250ms": 0.25, "1.5 s": 1.5, "1h30m": 5400,
        "1h 30m": 5400, "3d": 259_200, "0": 0,
    },
    parse_size: {"512": 512, "10MB": 10**7, "1.5 kb": 1500, "2MiB": 2**21, "1KIB": 1024, "7B": 7},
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


SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86_400}
PARTS = st.tuples(
    st.decimals(0, 500, places=2), st.sampled_from(["", " "]), st.sampled_from(list(SECONDS))
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(PARTS, min_size=1, max_size=4), st.sampled_from("x,-:+"), st.integers(0, 40))
def test_a_duration_is_the_sum_of_its_parts_and_takes_no_stray_sign(parts, stray, place):
    written = "".join(f"{number}{gap}{unit}{gap}" for number, gap, unit in parts)
    seconds = sum(float(number) * SECONDS[unit] for number, _, unit in parts)
    assert parse_duration(written) == pytest.approx(seconds)
    with pytest.raises(ValueError, match=r"not a duration|comma"):
        parse_duration(written[:place] + stray + written[place:])
