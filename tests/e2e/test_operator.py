"""A policy can be gentler than the operator's settings, never harsher."""

from tests.support import hub, kind


def test_concurrency_and_pages_are_capped_and_the_log_says_so(serve, project):
    harsh, gentle = (serve(hub(30), host=f"127.0.0.{n}", delay=0.15) for n in (2, 3))
    project.policy(
        kind("static_list", urls=[harsh.url()], max_pages=25),
        kind("static_list", urls=[gentle.url()], max_pages=5),
        impact=[{"site": "*", "concurrency": 8}, {"site": gentle.host, "concurrency": 1}],
    )
    project.env["CRAWLPOLICY_MAX_CONCURRENCY"] = "2"
    crawl = project.scrapy_crawl("-s", "CRAWLPOLICY_MAX_PAGES=12")

    assert (harsh.peak_concurrency(), len(harsh.pages())) == (2, 12)
    assert (gentle.peak_concurrency(), len(gentle.pages())) == (1, 5)
    assert "CRAWLPOLICY_MAX_CONCURRENCY" in crawl.output
    assert "CRAWLPOLICY_MAX_PAGES" in crawl.output


def test_a_least_delay_alone_means_one_request_at_a_time(serve, project):
    harsh, unruled, gentle = (serve(hub(4), host=f"127.0.0.{n}", delay=0.05) for n in (2, 3, 4))
    impact = [{"site": harsh.host, "concurrency": 8}, {"site": gentle.host, "delay": "400ms"}]
    project.policy(harsh, unruled, gentle, impact=impact)
    project.env |= {"CRAWLPOLICY_MIN_DELAY": "200ms", "CRAWLPOLICY_MAX_PAGES": "4"}
    crawl = project.crawl("-a", "CRAWLPOLICY_MIN_DELAY=0")

    assert [len(site.pages()) for site in (harsh, unruled, gentle)] == [4, 4, 4]
    assert min(harsh.shortest_rest(), unruled.shortest_rest()) >= 0.2
    assert gentle.shortest_rest() >= 0.4
    assert "CRAWLPOLICY_MIN_DELAY" in crawl.output


def test_a_disabled_crawler_and_a_mistyped_limit_refuse_the_run_by_name(serve, project):
    site = serve(hub(1))
    project.policy(site)

    project.env["CRAWLPOLICY_ENABLED"] = "false"
    assert "CRAWLPOLICY_ENABLED" in project.crawl(expect=1).output
    project.env |= {"CRAWLPOLICY_ENABLED": "true", "CRAWLPOLICY_MAX_CONCURRENCY": "lots"}
    assert "CRAWLPOLICY_MAX_CONCURRENCY" in project.crawl(expect=2).output
    assert site.paths() == []
