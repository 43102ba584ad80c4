"""A policy from the form's answers does what the answers say."""

import pytest

from crawlpolicy.dashboard.pages.policy_help import EXAMPLES
from crawlpolicy.errors import UsageError
from crawlpolicy.operations.init import Template
from crawlpolicy.operations.new_policy import NewPolicy, StartUrl
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.runs.policy_folder import PolicyFolder
from crawlpolicy.scope.checks import check_seeds
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import Source

SHOP = "http://shop.test"


def policy_of(*starts, job=Template.CRAWL, **answers):
    starts = tuple(StartUrl(each) if isinstance(each, str) else each for each in starts)
    policy = load_policy(NewPolicy("shop", job, starts, **answers).text(), {}, {})
    assert check_seeds(policy) == []
    return policy


def admits(policy, url):
    return Scope(policy).judge(url, 1, Source.LINK).admitted


@pytest.mark.parametrize(
    ("exclusion", "excluded", "kept"),
    [
        ("/*.pdf", "/a/b.pdf?v=1", "/a/pdf"),
        ("*.pdf", "/b.pdf", "/b.html"),
        ("/*.pdf$", "/b.pdf", "/b.pdf/notes"),
        ("/a/*/edit", "/a/7/edit", "/a/7/view"),
        ("/a/**/edit", "/a/7/8/edit", "/b/7/edit"),
        ("*/print/*", "/a/print/1", "/a/printer"),
        ("/cart", "/cart", "/cartoon"),
        ("/cart*", "/cartoon", "/art"),
        ("shop.test/x/*", "/x/1", "/y/1"),
        ("https://www.shop.test/x/*", "/x/1", "/y/1"),
        ("/*?sort=*", "/list?sort=price", "/list?page=2"),
        ("/*?*", "/list?page=2", "/list"),
        ("/café/*", "/caf%C3%A9/1", "/cafe/1"),
        ("/c++/(old)/*", "/c++/(old)/1", "/c/old/1"),
        ("/wiki/Special:*", "/wiki/Special:Random", "/wiki/Specials"),
        ("/${HOME}/*", "/$%7BHOME%7D/1", "/1"),
    ],
)
def test_an_exclusion_excludes_also_after_a_move_to_https(exclusion, excluded, kept):
    policy = policy_of(f"{SHOP}/", exclusions=(exclusion,))

    for origin in SHOP, "https://shop.test":
        assert (admits(policy, origin + excluded), admits(policy, origin + kept)) == (False, True)


@pytest.mark.parametrize("other", ["http://blog.test", "http://shop.test:81", "http://[::1]:81"])
def test_an_exclusion_with_a_host_holds_only_there(other):
    policy = policy_of(f"{SHOP}/", f"{other}/", exclusions=(f"{other}/x/*",))

    assert (admits(policy, f"{other}/x/1"), admits(policy, f"{SHOP}/x/1")) == (False, True)


@pytest.mark.parametrize(
    "exclusion", ["a/x/*", "cart", "old.html", "http://other.test/*", "/a#b", "/a/* /b/*", "?p=1"]
)
def test_an_exclusion_that_would_match_nothing_is_refused(exclusion):
    with pytest.raises(UsageError, match="exclusion"):
        policy_of(f"{SHOP}/", exclusions=(exclusion,))


@pytest.mark.parametrize(
    ("url", "warning"),
    [
        (f"{SHOP}/*.pdf", "has a * before its end"),
        (f"{SHOP}/a/*/edit", "has a * before its end"),
        ("a/x/*", 'takes "a" for a host'),
        (f"{SHOP}/a/*", None),
        ("https://www.shop.test/a", None),
    ],
)
def test_in_a_file_such_an_exclusion_is_a_warning(url, warning):
    seeds = f"seeds: {{kind: static_list, params: {{urls: {SHOP}}}}}\n"
    found = check_seeds(
        load_policy(seeds + f"filters: {{kind: exclude, params: {{urls: '{url}'}}}}")
    )

    assert [(each.at, warning in each.message) for each in found] == (
        [("<inline>:2", True)] if warning else []
    )


def test_each_url_has_its_own_settings_and_kind_and_a_sitemap_undoes_no_limit():
    starts = [
        StartUrl(f"{SHOP}/?q=${{HOME}}"),
        StartUrl("http://one.test/", follow_links=False),
        StartUrl("http://few.test/", max_pages=5),
        StartUrl("http://map.test/pages.xml.gz", follow_links=False, max_pages=9),
        StartUrl("http://llm.test/llms.txt"),
    ]
    policy = policy_of(*starts, reads_sitemaps=True)

    assert [seed.kind for seed in policy.seeds] == ["static_list", "sitemap", "llms_txt", "sitemap"]
    listed = [StartUrl(seed.url, seed.follow_links, seed.max_pages) for seed in policy.listed]
    assert listed == [*starts, StartUrl(f"{SHOP}/")]


def test_pace_and_schedule_are_written_as_asked():
    schedule = {"crawl_interval": "1d", "window": "22:00-06:00", "timezone": "Europe/Oslo"}
    policy = policy_of(f"{SHOP}/", delay="1.5", **schedule)

    assert [(rule.concurrency, rule.delay) for rule in policy.impact] == [(1, 1.5)]
    assert policy.schedule.model_dump(exclude_defaults=True) == schedule | {"crawl_interval": 86400}


@pytest.mark.parametrize("job", [Template.CRAWL, Template.WARM, Template.SYNC])
def test_a_job_takes_only_its_own_answers(job):
    answers = {"keeps_warm": True, "warms_mobile": True, "stays_in_section": True}
    policy = policy_of(f"{SHOP}/docs/index.html", job=job, **answers)

    assert bool(policy.cache and policy.cache.verify and policy.cache.keep_warm) == (job == "warm")
    assert ("mobile" in str(policy.simulation)) == (job == "warm")
    assert (policy.sync and policy.sync.dir) == ("documents/shop" if job == "sync" else None)
    assert admits(policy, f"{SHOP}/docs/a")
    assert admits(policy, f"{SHOP}/docs-old") == (job != "sync")


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_the_editors_examples_can_be_saved(example, tmp_path):
    seeds = "" if "seeds:" in example else "seeds: {kind: static_list, params: {urls: a.test}}\n"

    assert PolicyFolder(tmp_path, {}).save("shop.yaml", seeds + example).name == "shop"
