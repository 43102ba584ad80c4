"""robots.txt is read for the whole token of our agent."""

import pytest

from crawlpolicy.scope.robots import MAX_ROBOTS_BYTES, RobotsRules

SITE = "https://example.com"


def rules(text, encoding="utf-8"):
    return RobotsRules(text.encode(encoding), "crawlpolicy")


@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("User-agent: crawlpolicy", True),
        ("user-agent:CrawlPolicy # us", True),
        ("User-agent: crawlpolicy/1.0", True),
        ("User agent crawlpolicy", True),
        ("User-agent: crawlpolicy\nUser-agent: otherbot", True),
        ("User-agent: crawl", False),
        ("User-agent: policy", False),
        ("User-agent: crawlpolicy-news", False),
        ("User-agent: crawlpolicy2", False),
        ("User-agent: us", False),
        ("User-agent:", False),
    ],
)
def test_a_group_is_ours_only_for_the_whole_token(line, ours):
    assert rules(f"{line}\nAllow: /\n\nUser-agent: *\nDisallow: /").allows(f"{SITE}/a") is ours


def test_all_our_groups_count_and_the_longest_rule_wins():
    robots = rules(
        "User-agent: crawlpolicy\nDisallow: /a\nAllow: /a/open\n"
        "User-agent: crawlpolicy/2\nDisallow: /*.pdf$\nDisallow: /café"
    )
    paths = ["/a", "/a/open", "/b.pdf", "/b.pdf?x", "/caf%C3%A9"]
    assert [path for path in paths if robots.allows(SITE + path)] == ["/a/open", "/b.pdf?x"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bom_hides_no_first_line(encoding):
    assert not rules("User-agent: *\r\nDisallow: /", encoding).allows(f"{SITE}/")
    assert rules("Sitemap: /Map.xml", encoding).sitemaps == ("/Map.xml",)


@pytest.mark.parametrize(
    ("written", "expected"),
    [("2", 2), ("0.5", 0.5), ("nan", None), ("inf", None), ("-1", None), ("soon", None)],
)
def test_only_a_sensible_crawl_delay_counts(written, expected):
    assert rules(f"User-agent: *\nCrawl-delay: {written}").crawl_delay == expected


def test_a_long_file_is_cut_at_a_line():
    start, end = "User-agent: *\n#", "\nDisallow: /kept\nDisallow: /"
    padding = "x" * (MAX_ROBOTS_BYTES - len(start) - len(end))
    robots = rules(f"{start}{padding}{end}cut\nDisallow: /late")
    assert not robots.allows(f"{SITE}/kept")
    assert robots.allows(f"{SITE}/late")


@pytest.mark.parametrize("other", ["Noindex: /x", "Sitemap: /s.xml", "Clean-param: ref", ""])
def test_another_record_does_not_end_a_group(other):
    assert not rules(f"User-agent: *\n{other}\nUser-agent: otherbot\nDisallow: /").allows(
        f"{SITE}/"
    )


def test_a_crawl_delay_is_a_rule_of_its_group():
    robots = rules("User-agent: *\nCrawl-delay: 2\n\nUser-agent: otherbot\nDisallow: /")
    assert (robots.crawl_delay, robots.allows(f"{SITE}/")) == (2, True)


@pytest.mark.parametrize("character", ["\u2028", "\x85", "\f"])
def test_only_cr_and_lf_end_a_comment(character):
    assert not rules(f"User-agent: *\nDisallow: / #{character}Allow: /").allows(f"{SITE}/")


@pytest.mark.parametrize("word", ["Disallow:", "dissallow:", "Disalow", "diasllow:", "disallaw:"])
def test_a_misspelt_disallow_is_obeyed(word):
    assert not rules(f"User-agent: *\n{word} /").allows(f"{SITE}/")
