"""What counts towards the warm share."""

import pytest

from crawlpolicy.policy.sections.cache import Warming
from crawlpolicy.reports.warmth import measure_warmth
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.variants import begin_variants
from crawlpolicy.store.runs import warm_samples
from crawlpolicy.store.runs.runs import add_run

NOW = 1000.0
HIT = {"cache": "hit"}


def measure(store, rows, verify=True):
    """Each row's place is its URL's id."""
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={})
        begin_variants(connection, run_id, ["guest"])
        batch = MapBatch(connection, run_id, key_of("guest"), 0)
        for url_id, values in enumerate(rows):
            row = batch.add(url_id, f"http://shop.test/{url_id}", "sitemap", 0, 1)
            for name, value in {"status": "fetched", **values}.items():
                setattr(row, name, value)
        batch.save()
        return measure_warmth(connection, Warming(verify=verify), run_id, NOW)


def test_one_page_beside_a_hit(store):
    cold = [
        {"cache": "warmed", "expires_at": NOW - 1},
        {"cache": "stale"},
        {"cache": "unknown"},
        {"status": "waiting"},
        {"status": "failed", "reason": "HTTP 404"},
        {"status": "blocklisted", "reason": "HTTP 500 (in 3 runs in a row)"},
        {"status": "skipped", "reason": "robots_txt: HTTP 503"},
        {"status": "redirected", "redirect_id": 1},
    ]
    not_cold = [
        {"cache": "warmed", "expires_at": NOW + 1},
        {"status": "blocklisted", "reason": "added by hand"},
        {"status": "skipped", "reason": "robots_txt: disallowed"},
        {"status": "redirected", "redirect_id": 0},
    ]
    for rows, share in ((cold, 0.5), (not_cold, 1)):
        for row in rows:
            assert measure(store, [HIT, row]).share == share, row


def test_unverified_misses_are_estimated_from_the_verified(store):
    bypass = {"cache": "uncacheable", "reason": "bypass"}
    verified = [{"cache": "warmed"}] * 3 + [{"cache": "uncacheable", "reason": "private"}, bypass]
    sample = measure(store, [*verified, bypass, *[{"cache": "miss"}] * 12], verify=0.0005)

    assert (sample.share, sample.is_estimate) == (pytest.approx((3 + 9) / 18), True)
    assert measure(store, [HIT], verify=False).share is None
    assert measure(store, [{"cache": "unknown"}]).share is None


def test_the_samples_of_a_long_run_stay_few_and_keep_both_ends(store, monkeypatch):
    monkeypatch.setattr(warm_samples, "MOST_SAMPLES", 8)
    with store.write() as connection:
        for at in range(30):
            sample = warm_samples.WarmSample(at, 1.0, 1, False, {}, {"guest": 1.0})
            warm_samples.add_warm_sample(connection, 1, sample)
        times = [each.at for each in warm_samples.load_warm_samples(connection, 1)]

    assert (times[0], times[-1]) == (0, 29)
    assert len(times) <= 8
