"""The Map and Blocklist pages in real Chromium."""

import csv
import time
from contextlib import closing

from playwright.sync_api import expect

from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.blocklist import FailureStreak, save_streaks
from crawlpolicy.store.site.urls import save_urls
from tests.support import Reply, kind, sitemap, wait_until
from tests.support import page as html
from tests.support.caches import signalled


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).press("Enter")


def shown(page):
    return page.locator("tbody th > a")


def test_the_map_shows_an_edit_of_the_blocklist_at_once(page, serve, project):
    site = serve()
    project.policy(site)
    page.goto("/map")
    press(page, "Only read the seeds")
    press(page, f"Blocklist {site.url()}")
    row = page.get_by_role("row").filter(has_text=site.url())
    expect(row.locator("[data-label=Outcome]")).to_contain_text("blocklisted")
    press(page, f"Unblock {site.url()}")
    expect(row.locator("[data-label=Outcome]")).to_have_text("waiting")

    page.goto("/blocklist")
    for text, why in [("/p/1*", "exclude filter"), ("hello", "no URL of this policy")]:
        page.get_by_label("URL to leave out").fill(text)
        press(page, "Add")
        expect(page.get_by_role("alert")).to_contain_text(why)
    page.get_by_label("URL to leave out").fill(site.url().removeprefix("http://"))
    press(page, "Add")
    expect(shown(page)).to_have_text([site.url()])


def test_remove_takes_one_row_and_the_last_of_page_two_leads_to_page_one(page, project):
    project.policy("http://shop.test/")
    urls, now = [f"http://shop.test/{n:02}" for n in range(50)], time.time()
    rows = [(url, "guest") for url in urls] + [(urls[-1], "member")]
    with closing(Store(project.store_address)) as store, store.write() as connection:
        save_urls(connection, {key_of(url): url for url in urls})
        entries = (
            FailureStreak(
                key_of(url), key_of(variant), variant, "HTTP 500", 3, 1, now - n, now + 600
            )
            for n, (url, variant) in enumerate(rows)
        )
        save_streaks(connection, "shop", entries)

    page.goto("/blocklist?page=2")
    expect(page.locator("[data-label=Variant]")).to_have_text(["member"])
    press(page, f"Remove {urls[-1]}")
    expect(shown(page)).to_have_text(urls)
    expect(page.locator("[data-label=Variant]").last).to_have_text("guest")


def test_the_map_is_searched_filtered_counted_and_paged(page, serve, project):
    seen = set()

    def miss_then_hit(hit):
        key = (hit.target, hit.headers["Cookie"])
        if key == ("/caf%C3%A9", "currency=EUR"):
            return Reply(status=404)
        links = ["/café", *(f"mailto:{n}" for n in range(60))] if hit.target == "/" else []
        reply = signalled(html(*links), "HIT" if key in seen else "MISS")
        seen.add(key)
        return reply

    site = serve(dict.fromkeys(["/", "/caf%C3%A9"], miss_then_hit))
    simulation = {"cookies": {"currency": ["USD", "EUR"]}, "devices": ["desktop"]}
    project.policy(site, simulation=simulation, cache={"verify": True})
    project.crawl()

    page.goto("/map")
    expect(page.locator("#matches")).to_have_text("62 URLs")
    expect(page.locator("#key")).to_be_in_viewport()
    first = shown(page).all_inner_texts()
    press(page, "Next", "link")
    press(page, "Previous", "link")
    expect(shown(page)).to_have_text(first)

    page.get_by_role("searchbox").fill("café")
    for currency, outcome, status in ("USD", "warmed", "200"), ("EUR", "failed", "404"):
        page.get_by_role("combobox", name="Variant").select_option(
            f"guest currency={currency} desktop"
        )
        press(page, "Search")
        expect(page.locator("[data-label=HTTP]")).to_have_text([status])
        assert page.locator("[data-label=Outcome]").inner_text().split()[0] == outcome
        expect(page.locator("#matches")).to_have_text("1 URL matches")

    page.goto("/map?cache=miss")
    press(page, "Show the warmed pages", "link")
    expect(page.locator("#matches")).to_have_text("2 URLs match")
    assert "see --cache warmed" in project.cli("map", "shop", "--cache", "miss").stderr


def test_a_failed_url_leads_to_the_pages_that_link_to_it(page, served, serve, project):
    site = serve({"/": html("/gone", "/a", "/lost"), "/a": html("/gone")})
    project.policy(site)
    project.crawl()
    pages = [site.url(), site.url("/a")]

    page.goto("/map?search=gone")
    press(page, "Pages that link to it", "link")
    expect(page.locator("[data-label='Linked from']")).to_have_text(pages)
    export = served.get(page.get_by_role("link", name="CSV").get_attribute("href"))
    assert [row["found_on"] for row in csv.DictReader(export.text.splitlines())] == pages
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "All broken links", "link")
    expect(shown(page)).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    listed = served.get("/api/broken-links?policy=shop").json()["items"]
    assert listed == project.listing("broken-links", "shop")


def finished_sitemap_run(serve, project):
    site = serve({"/a": html(), "/b": html()})
    site.routes["/sitemap.xml"] = sitemap(site.url("/a"))
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")]))
    project.crawl()
    return site


def test_a_failed_refresh_shows_the_earlier_map_with_the_error(page, serve, project):
    site = finished_sitemap_run(serve, project)
    del site.routes["/sitemap.xml"]
    page.goto("/map")
    press(page, "Refresh")
    expect(page.get_by_role("alert")).to_contain_text("stays as it was")
    expect(page.get_by_role("alert")).to_contain_text("404")
    expect(shown(page)).to_have_text([site.url("/a")])


def test_clean_just_after_refresh_leaves_the_earlier_map(page, served, serve, project):
    finished_sitemap_run(serve, project)
    page.goto("/map")
    press(page, "Refresh")
    press(page, "Clean")
    expect(page.locator("#question")).to_contain_text("run 2")
    press(page, "Clean the map")
    wait_until(lambda: served.get("/api/runs/2").json()["status"] == "paused")

    # As from a tab that still shows the first run.
    assert served.post("/map/clean?policy=shop&run=1").status_code == 409
    assert served.get("/api/runs/1").json()["has_map"]


def test_a_link_that_is_broken_on_every_page_hides_no_other(page, serve, project):
    paths = [f"/{n}" for n in range(55)]
    site = serve(dict.fromkeys(paths, html("/footer")) | {"/": html(*paths), "/0": html("/rare")})
    project.policy(site)
    project.crawl()

    page.goto("/map/broken-links")
    assert sorted(shown(page).all_inner_texts()) == [site.url("/footer")] * 3 + [site.url("/rare")]
    press(page, "and 51 more links to it", "link")
    expect(shown(page)).to_have_text([site.url("/footer")] * 50)


def test_a_doubtful_entry_is_shown_as_a_warning_and_a_cut_url_as_cut(page, project):
    project.policy("http://shop.test/")
    page.goto("/blocklist")
    page.get_by_label("URL to leave out").fill("http://shpo.test/a")
    press(page, "Add")
    expect(page.locator("[role=status] .warn:visible")).to_contain_text("check its spelling")

    page.get_by_label("URL to leave out").fill(f"http://shop.test/{'a' * 400}")
    press(page, "Add")
    expect(page.locator("[role=status] .good")).to_contain_text("aaa…")
