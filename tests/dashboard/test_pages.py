"""The dashboard in real Chromium, against the real `serve`."""

import csv
import threading

from playwright.sync_api import expect

from tests.support.browser import button
from tests.support.caches import cached
from tests.support.project import kind
from tests.support.server import Reply
from tests.support.system import wait_until

PAGES = ["/", "/runs", "/map", "/blocklist", "/hosts", "/documents", "/policies", "/policies/new"]
MARKUP = "<img src=x onerror=alert(1)>"


def links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


def test_a_policy_is_created_started_watched_cancelled_searched_and_blocklisted(
    page, serve, project, cleanup
):
    first, second = threading.Event(), threading.Event()
    site = serve({"/": links("/tea", "/cart/1", "/slow"), "/tea": "Tea"})
    site.routes |= {"/slow": Reply(links("/last"), hold=first), "/last": Reply(hold=second)}
    cleanup.callback(first.set)
    cleanup.callback(second.set)

    page.get_by_role("link", name="Create a policy").click()
    page.get_by_label("Name").fill("shop")
    page.get_by_label("URL 1").fill(site.url())
    page.get_by_label("sitemaps too").uncheck()
    page.get_by_label("Exclusions").fill("/cart/*")
    button(page, "Create policy").click()
    button(page, "Run now").click()
    page.get_by_role("link", name="Run 1").click()
    expect(page.locator("#visited")).to_have_text("2")

    # The page goes on under an open dialog, which keeps the focus.
    button(page, "Cancel").press("Enter")
    first.set()
    expect(page.locator("#visited")).to_have_text("3")
    expect(button(page, "Go back")).to_be_focused()
    wait_until(lambda: site.hits_on("/last"))
    page.keyboard.press("Escape")
    expect(button(page, "Cancel")).to_be_focused()
    expect(page.locator("h1")).to_contain_text("processing")
    button(page, "Cancel").click()
    button(page, "Cancel the run").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(page.locator("#notes")).to_contain_text("Cancelled: stopped by hand")
    assert sorted(site.pages()) == ["/", "/last", "/slow", "/tea"]

    page.get_by_role("navigation").get_by_role("link", name="Map").click()
    expect(page.get_by_role("row").filter(has_text="/cart/1")).to_contain_text("matches deny")
    page.get_by_role("searchbox").fill("TEA")
    page.keyboard.press("Enter")
    expect(page.locator("tbody th")).to_have_text([site.url("/tea")])
    button(page, f"Blocklist {site.url('/tea')}").click()
    expect(page.get_by_role("searchbox")).to_have_value("TEA")
    page.get_by_role("link", name="On the blocklist").click()
    assert [row["url"] for row in project.listing("blocklist", "list", "shop")] == [
        site.url("/tea")
    ]
    button(page, f"Remove {site.url('/tea')}").click()
    expect(page.get_by_text("Nothing is blocklisted")).to_be_visible()


def test_markup_from_a_site_shows_as_text(page, served, serve, project):
    title = MARKUP.replace("<", "&lt;")
    onward = links(f"/?q={MARKUP}", f"mailto:{MARKUP}", "javascript:alert(1)")
    site = serve({"/": f"<title>{title}</title><p>Tea</p>{onward}"})
    project.policy(site, sync={"dir": "documents"})
    served.ended(served.start_run())
    site.routes["/"] = f"<title>{title}</title><pre>{title}</pre>{onward}"
    served.ended(served.start_run())

    page.goto("/documents")
    expect(page.locator("#kept tbody th")).to_contain_text(MARKUP)
    expect(page.locator(".diff")).to_contain_text(f"+{MARKUP}")
    page.goto("/map")
    expect(page.locator("tbody")).to_contain_text("/?q=%3Cimg%20src=x%20onerror=alert(1)%3E")
    expect(page.locator("tbody")).to_contain_text(f"mailto:{MARKUP}")
    page.goto(f'/map?search=">{MARKUP}')
    expect(page.get_by_role("searchbox")).to_have_value(f'">{MARKUP}')
    for path in [*PAGES, "/runs/2", f'/map?search=">{MARKUP}', f"/map?policy={MARKUP}"]:
        page.goto(path)
        assert page.locator("main img, main script").count() == 0, path
        assert page.locator("a:not([href^='/'], [href^='#'], [href^='http'])").count() == 0, path


def test_the_editor_shows_faults_at_their_lines_and_saves_only_valid_text(page, project):
    good = "seeds:\n  - kind: static_list\n    params: {urls: http://shop.test/}\nfilters:\n"
    good += "  - kind: exclude\n    params: {urls: http://shop.test/cart}\n"
    file = project.write("shop.yaml", good)
    page.goto("/policies/edit?file=shop.yaml")
    text = page.get_by_label("Policy text")

    text.fill(good.replace("exclude", "exclud"))
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text('did you mean "exclude"?')
    expect(page.locator(".editor li").nth(4)).to_have_class("faulty")
    page.get_by_role("link", name="Line 5").click()
    page.keyboard.type("  - kind: exclude")
    expect(text).to_have_value(good)

    text.fill(good.replace("/cart", "/till"))
    for path, verdict in [("/till", "Would be skipped"), ("/cart", "Would be crawled")]:
        page.get_by_label("URL to try").fill(f"http://shop.test{path}")
        page.keyboard.press("Enter")
        expect(page.locator("#url-test")).to_contain_text(verdict)
    assert file.read_text() == good
    button(page, "Save").click()
    expect(page.get_by_text("Saved shop.yaml.")).to_be_visible()
    assert "/till" in file.read_text()


def test_a_fault_and_a_refresh_leave_typing_alone_and_a_lost_server_is_told(page, served, project):
    project.policy("http://shop.test/")
    page.goto("/blocklist")
    field = page.get_by_label("URL to leave out")
    field.fill("ftp://shop.test/")
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("ftp://shop.test/")
    expect(field).to_have_value("ftp://shop.test/")
    field.fill("http://shop.test/half")
    served.post("/blocklist/add?policy=shop", data={"url": "http://shop.test/other"})
    expect(page.locator("tbody")).to_contain_text("/other")
    expect(field).to_be_focused()
    expect(field).to_have_value("http://shop.test/half")
    served.process.kill()
    expect(page.get_by_text("may be out of date")).to_be_visible()


def test_a_long_map_is_paged_exported_and_cleaned_and_fits_a_phone(page, served, serve, project):
    paths = [f"/{'long' * 30}/{n}" for n in range(60)]
    site = serve({"/": links(*paths)})
    project.policy(kind("static_list", urls=[site.url()], max_pages=2), name="shop:a/b")
    served.ended(served.start_run("shop:a/b"))
    every_url = sorted(map(site.url, ["/", *paths]))

    page.set_viewport_size({"width": 360, "height": 700})
    for path in [*PAGES, "/policies/edit?file=shop.yaml", "/runs/1"]:
        assert page.goto(path).status == 200, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("#seeds tbody")).to_contain_text("Limit reached")

    page.goto("/map")
    shown = page.locator("tbody th > a").all_inner_texts()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("link", name="First page")).to_be_visible()
    assert sorted(shown + page.locator("tbody th > a").all_inner_texts()) == every_url
    export = served.get(page.get_by_role("link", name="CSV").get_attribute("href"))
    assert sorted(row["url"] for row in csv.DictReader(export.text.splitlines())) == every_url

    button(page, "Clean").click()
    button(page, "Clean the map").click()
    expect(page.get_by_text("This map is empty")).to_be_visible()
    page.goto("/runs/1")
    button(page, "Delete").click()
    button(page, "Delete the run").click()
    expect(page.get_by_text("No runs to show")).to_be_visible()


def test_a_faulty_form_names_its_fault_and_writes_nothing(served, project):
    before = project.policy("http://shop.test/").read_text()
    for fields, fault in [
        ({"name": "shop"}, "already"),
        ({"name": "a/b"}, "cannot be a name"),
        ({"urls": " "}, "at least one URL"),
        ({"urls": "ftp://shop.test/"}, "ftp://shop.test/"),
        ({"max_pages": "many"}, "whole number"),
        ({"exclusions": "/*"}, "is listed but refused"),
        ({"exclusions": "a/x/*"}, "would match nothing"),
        ({"job": "survey"}, "no job"),
        ({"delay": "soon"}, "Delay"),
        ({"crawl_interval": "24"}, "needs a unit"),
        ({"window": "01:00-05:00"}, "hours alone"),
        ({"crawl_interval": "1d", "window": "night"}, "not a window"),
        ({"rows": "2", "urls-2": "http://shop.test"}, "listed twice"),
        ({"job": "sync", "dir": "../out"}, "outside"),
    ]:
        form = {"name": "new", "urls": "http://shop.test/"} | fields
        response = served.post("/policies/new", data=form)
        assert response.status_code == 422, fields
        assert fault in response.text.partition('role="alert">')[2].partition("</p>")[0], fields
    assert [file.read_text() for file in project.folder.glob("*.yaml")] == [before]


def test_an_action_leads_back_only_to_a_page_of_ours(served, project):
    project.policy("http://shop.test/")
    for back, location in [
        ("/map?search=a%20b", "/map?search=a%20b"),
        ("//shop.test/", "/"),
        ("/\\shop.test/", "/"),
        ("http://shop.test/", "/"),
    ]:
        response = served.post("/policies/reset?policy=shop", data={"back": back})
        assert response.headers["Location"] == location


def test_a_window_without_an_interval_is_said_to_start_nothing(served, project):
    for schedule, is_hinted in ({"rest": "1h"}, False), ({"window": "01:00-05:00"}, True):
        project.policy("http://shop.test/", schedule=schedule)
        for path in "/", "/policies":
            assert ("a window alone starts no run" in served.get(path).text) == is_hinted


def test_the_hosts_page_says_why_a_breaker_is_open(served, project, serve):
    site = serve({"/": Reply(status=429, headers={"Retry-After": "600"})})
    project.policy(site)
    served.start_run()

    wait_until(lambda: "next probe" in served.get("/hosts").text)
    assert "429" in served.get("/hosts").text.partition('data-label="Breaker"')[2]


def test_the_warm_share_is_plotted_and_exported(page, served, serve, project):
    site = serve({"/": cached(Reply(links("/gone"))), "/gone": Reply(status=404)})
    project.policy(site, cache={"verify": True})
    for _ in range(2):
        project.crawl()

    page.goto("/runs")
    expect(page.locator("#warmth")).to_contain_text("peak 50%")
    page.goto("/runs/2")
    expect(page.locator("#progress")).to_contain_text("Warm50%")
    metric = 'crawlpolicy_run_warm_ratio{policy="shop",variant="guest"} 0.5'
    assert metric in served.get("/metrics").text
