"""`keep_warm` in front of real caches, judged by what the origin has rendered."""

from urllib.request import Request, urlopen

from benchmarks.keep_warm import NGINX_MAP, NGINX_REFRESH, SECRET, VARNISH_PURGE, VARNISH_REFRESH
from tests.support.project import CHECKOUT, kind
from tests.support.server import Reply

PATHS = [f"/{number}" for number in range(8)]
REFRESH = {"headers": {"X-Refresh": SECRET}}
FAST = [{"site": "*", "concurrency": 4, "delay": 0}]


def page(max_age):
    return Reply("<p>Page", headers={"Cache-Control": f"max-age={max_age}"})


def list_pages(site, origin, paths):
    text = "\n".join(origin + path for path in paths)
    site.routes["/sitemap.txt"] = Reply(text, 200, {"Cache-Control": "no-store"}, "text/plain")
    return kind("sitemap", urls=f"{origin}/sitemap.txt")


def rendered(site, times, paths=PATHS):
    return lambda: all(len(site.hits_on(path)) >= times for path in paths)


def test_a_purge_and_a_new_page_are_noticed_also_after_a_kill(project, serve, varnish):
    site = serve(dict.fromkeys([*PATHS, "/new"], page(3600)))
    origin = varnish(site, VARNISH_PURGE)
    cache = {"keep_warm": {"check_every": "200ms"}}
    project.policy(list_pages(site, origin, PATHS), cache=cache, impact=FAST)
    first = project.start_crawl()
    first.wait_until(lambda: "Keeping 8 pages warm" in first.output).kill()

    crawl = project.start_crawl()
    crawl.wait_until(lambda: "Keeping 8 pages warm" in crawl.output)
    urlopen(Request(origin, method="BAN")).close()
    list_pages(site, origin, [*PATHS, "/new"])
    crawl.wait_until(rendered(site, 2)).wait_until(rendered(site, 1, ["/new"]))
    crawl.interrupt().wait()

    assert "Resuming run 1" in crawl.output
    assert "warming all its pages" in crawl.output
    assert [len(site.hits_on(path)) for path in PATHS] == [2] * 8


def test_pages_are_renewed_while_other_runs_take_the_only_place(project, serve, varnish):
    site = serve(dict.fromkeys(PATHS, page(3)))
    origin = varnish(site, VARNISH_REFRESH)
    cache = {
        "keep_warm": {"check_every": "200ms"},
        "refresh": REFRESH,
        "require": {"max_failed": 0},
    }
    project.policy(list_pages(site, origin, [*PATHS, "/gone"]), cache=cache, impact=FAST)
    project.policy(serve({"/": "Other"}), file="other.yaml")
    project.env["CRAWLPOLICY_MAX_PARALLEL_RUNS"] = "1"
    crawl = project.start_crawl()
    crawl.wait_until(lambda: "the cache is cold" in crawl.output)

    project.crawl(policy="other.yaml")
    crawl.wait_until(rendered(site, 3))
    assert project.show(1)["keep_state"] == "cold"

    site.routes["/gone"] = page(3)
    crawl.wait_until(lambda: "The cache is warm again" in crawl.output)
    project.cli("reset", "shop")
    crawl.wait_until(lambda: crawl.output.count("Keeping 9 pages warm") == 2)
    crawl.interrupt().wait()
    assert "did not renew" not in crawl.output


def test_the_manual_has_the_recipes_that_the_benchmark_runs():
    manual = (CHECKOUT / "docs/keep-warm.md").read_text()
    assert all(recipe in manual for recipe in (VARNISH_REFRESH, NGINX_MAP, NGINX_REFRESH))
