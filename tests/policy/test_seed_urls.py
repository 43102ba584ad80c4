"""Packed seed URLs behave as the plain list would, in a fraction of its memory."""

import hashlib
import json
import tracemalloc

from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.seed_urls import NameIndex, SeedUrl, SeedUrls
from tests.support.project import kind


def listing(tmp_path, urls):
    (file := tmp_path / "urls.txt").write_text("\n".join(urls))
    return json.dumps({"seeds": [kind("static_list", file=str(file))]})


def test_joined_lists_keep_their_order_and_their_origins():
    seeds = [
        SeedUrl(f"https://h{n % 3}.test/{n}", n > 9, n % 2 or None, f"f:{n}") for n in range(500)
    ]
    joined = SeedUrls.joined([seeds[:130], (), SeedUrls(seeds[130:131]), SeedUrls(seeds[131:])])

    assert list(joined) == [joined[n] for n in range(500)] == seeds
    assert [seed.at for seed in joined] == [seed.at for seed in seeds]
    assert joined[-1] == seeds[-1]
    assert list(joined.urls_on("https://h1.test")) == [seed.url for seed in seeds[1::3]]
    assert list(joined.urls_on("https://other.test")) == []
    assert list(joined.origins) == ["https://h0.test", "https://h1.test", "https://h2.test"]
    assert joined.limits == {None, 1}


def test_an_index_keeps_the_first_number_of_each_name():
    index, numbers = NameIndex(), list(range(10_000))

    assert [index.setdefault(f"n{n}", n) for n in numbers] == numbers
    assert [index.setdefault(f"n{n}", 7) for n in numbers] == numbers
    assert index.get("other") is None


def test_a_list_file_is_never_held_whole(tmp_path):
    text = listing(tmp_path, (f"https://a.test/{n}/{'x' * 2000}" for n in range(5000)))
    parse_policy(json.dumps({"seeds": [kind("static_list", urls="a.test")]}))  # For the imports.
    tracemalloc.start()
    try:
        policy, (_, peak) = parse_policy(text), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert len(policy.listed) == 5000
    assert peak < (tmp_path / "urls.txt").stat().st_size / 3


def test_the_fingerprint_of_a_long_list_is_that_of_the_first_release(tmp_path):
    urls = [f"https://a.test/{n}" for n in range(2100)]
    policy = parse_policy(listing(tmp_path, [*urls, urls[0]]))

    settings = policy.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    whole = json.dumps([settings, "\n".join(urls)], sort_keys=True)
    assert policy.source.fingerprint == hashlib.sha256(whole.encode()).hexdigest()
