"""What counts towards coverage."""

import pytest

from crawlpolicy.reports.coverage import coverage_of, percent
from crawlpolicy.store.map.queries import StatusCount


@pytest.mark.parametrize(
    ("status", "cache", "cause", "coverage"),
    [
        ("fetched", "warmed", "", 1),
        ("fetched", "uncacheable", "private", 1),
        ("fetched", "unknown", "", 1),
        ("failed", "", "HTTP 404", 1),
        ("skipped", "", "offsite", 1),
        ("fetched", "stale", "", 0.75),
        ("failed", "", "HTTP 500", 0.75),
        ("failed", "", "timeout", 0.75),
    ],
)
def test_one_page_beside_three_hits(status, cache, cause, coverage):
    hits = StatusCount(1, "fetched", "hit", "", "", 3)

    assert coverage_of([hits, StatusCount(1, status, cache, cause, "", 1)]) == coverage


def test_nearly_all_is_not_shown_as_all():
    assert [percent(share) for share in (0.9996, 1, 0.57, None)] == ["99.9%", "100%", "57%", "n/a"]
