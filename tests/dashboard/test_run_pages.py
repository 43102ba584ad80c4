"""What the dashboard says of failures and hosts, and its forms for runs, labels and warming."""

import threading

import pytest
from playwright.sync_api import expect

from benchmarks.nginx import free_port
from crawlpolicy.causes import Cause
from tests.support import Reply, in_turn, kind, robots, wait_until
from tests.support import page as html_page
from tests.support.browser import button
from tests.support.caches import cached

IMPATIENT = {"give_up_after": "300ms"}


def test_a_site_that_is_down_or_forbids_all_gets_its_own_cause_and_advice(page, serve, project):
    down = f"http://127.0.0.2:{free_port()}/"
    closed = serve({"/robots.txt": robots("User-agent: *", "Disallow: /")})
    project.policy(down, closed, breaker=IMPATIENT)
    said = project.crawl(expect=1).output

    page.goto("/runs/1")
    expect(page.locator("#notes")).to_contain_text(Cause.CONNECTION_REFUSED.advice)
    for url, cause in (down, Cause.CONNECTION_REFUSED), (closed.url(), Cause.ROBOTS_DISALLOWED):
        row = page.locator("#seeds tbody tr").filter(has_text=url)
        expect(row).to_contain_text(cause.value)
        expect(row).to_contain_text(cause.advice)
        expect(row.locator(".badge")).to_have_text("error")
        expect(row).not_to_contain_text("100%")
        assert cause.advice in said
    page.goto("/map/broken-links")
    expect(page.locator(".note.bad")).to_contain_text(Cause.CONNECTION_REFUSED.advice)


def test_a_run_with_a_failed_seed_does_not_look_clean(page, serve, project):
    site = serve({f"/{n}": "Tea" for n in range(100)} | {"/last": Reply(status=403)})
    urls = [*(site.url(f"/{n}") for n in range(100)), site.url("/last")]
    project.policy(kind("static_list", urls=urls))
    assert "1 seed failed" in project.crawl().output

    for path in "/", "/runs", "/runs/1":
        page.goto(path)
        expect(page.locator("main .badge").first).to_have_text("completed, needs attention")
        expect(page.locator("main")).to_contain_text("1 seed failed")
    expect(page.locator("#seeds tbody tr").last).to_contain_text(Cause.HTTP_403.advice)
    for path in "/policies", "/map", "/map/broken-links":
        page.goto(path)
        expect(page.locator("main .badge").last).to_have_text("completed, needs attention")
    assert page.request.get("/runs/1/summary").text() in project.cli("show", "1").stdout
    assert page.request.get("/runs/1/log").text() == project.cli("logs", "1").stdout


def test_a_seed_that_failures_have_blocklisted_still_counts_as_failed(serve, project):
    site = serve({"/": "Tea", "/members": Reply(status=403)})
    project.policy(site, site.url("/members"), blocklist={"after": 1})
    for _ in range(2):
        project.crawl()

    run = project.show()
    assert (run["pages"]["blocklisted"], run["failed_seeds"]) == (1, 1)
    assert [seed["advice"] for seed in run["seeds"]] == [None, Cause.HTTP_403.advice]


def test_hosts_shows_path_rules_and_the_causes_of_trips_for_an_earlier_run(page, serve, project):
    site = serve({"/": in_turn(Reply(status=429, headers={"Retry-After": "1"}), html_page())})
    rules = [{"site": "*/search/*", "delay": "2s"}, {"site": "other.test/a/*", "delay": "1s"}]
    project.policy(site, impact=rules)
    project.crawl()
    project.policy(site)
    project.crawl()

    page.goto("/hosts")
    expect(page.locator("tbody")).not_to_contain_text("/search")
    page.goto("/runs/1")
    page.locator("#its-hosts").click()
    expect(page.locator("[data-label=Rule] .also")).to_have_count(1)
    expect(page.locator("[data-label=Rule] .also")).to_contain_text("delay*/search/* at shop.yaml:")
    expect(page.locator("[data-label=Breaker] details")).to_contain_text("429")
    assert "*/search/*: 1 at once" in project.cli("show", "1").stdout


def test_a_double_click_sends_one_request_and_a_repeat_is_no_error(
    page, served, serve, project, cleanup
):
    hold, posted = threading.Event(), []
    site = serve({"/": Reply(hold=hold)})
    cleanup.callback(hold.set)
    project.policy(site)
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))

    page.goto("/")
    button(page, "Run now").dblclick(delay=30)
    wait_until(lambda: site.hits_on("/"))
    assert served.post("/policies/run?policy=shop").status_code == 303
    button(page, "Cancel").click()
    button(page, "Cancel the run").dblclick(delay=30)
    expect(page.get_by_text("Run 1 is cancelled.")).to_be_visible()
    assert len(posted) == 2

    hold.set()
    served.ended(1)
    for action in "cancel", "delete", "delete":
        assert served.post(f"/runs/1/{action}").status_code == 303


def test_picking_a_policy_takes_effect_at_once_and_keeps_the_focus(page, project):
    for name in "blog", "shop":
        project.policy(f"http://{name}.test/", file=f"{name}.yaml")
    page.goto("/blocklist?policy=blog")
    picker = page.get_by_label("Policy", exact=True)
    with page.expect_navigation():
        picker.press("ArrowDown")
    expect(picker).to_be_focused()
    page.go_back()
    expect(picker).to_have_value("blog")

    with page.expect_navigation():
        picker.select_option("shop")
    page.get_by_label("URL to leave out").fill("http://shop.test/cart")
    button(page, "Add").click()
    expect(page.locator("tbody")).to_contain_text("/cart")
    assert len(project.listing("blocklist", "list", "shop.yaml")) == 1
    assert not project.listing("blocklist", "list", "blog.yaml")


def test_a_url_that_nothing_leads_to_is_not_said_to_be_crawled(page, project):
    project.policy(kind("static_list", urls=["http://shop.test/"], follow_links=False))
    page.goto("/policies/edit?file=shop.yaml")
    for path, verdict in ("/tea", "nothing leads to it"), ("/", "Would be crawled: it is a seed"):
        page.get_by_label("URL to try").fill(f"http://shop.test{path}")
        page.keyboard.press("Enter")
        expect(page.locator("#url-test")).to_contain_text(verdict)


@pytest.mark.parametrize(
    ("seed", "way"),
    [
        (kind("static_list", urls=["http://shop.test/"], follow_links=False), "nothing"),
        (kind("static_list", urls=["http://shop.test/"], follow_links=True), "link"),
        (kind("sitemap", urls=["http://shop.test/sitemap.xml"]), "list"),
    ],
)
def test_the_test_command_says_what_could_lead_to_a_url(project, seed, way):
    project.policy(seed)
    [result] = project.listing("test", "shop.yaml", "http://shop.test/tea", "--offline")
    assert result["found_by"] == way


def test_a_run_is_queued_with_options_and_run_again(page, served, serve, project):
    project.policy(serve({"/": "Tea"}))
    page.goto("/runs?policy=shop")
    page.get_by_text("Start a run with options").press("Enter")
    page.get_by_label("Priority").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Run 1")).to_be_visible()
    assert served.ended(1)["priority"] == 7

    page.goto("/runs/1")
    button(page, "Run again").click()
    expect(page.get_by_role("link", name="Run 2")).to_be_visible()
    for fields in {"workers": "0"}, {"priority": "high"}:
        assert served.post("/policies/run?policy=shop", data=fields).status_code == 400


def test_labels_are_set_filtered_and_removed(page, project):
    def label(target, key, value):
        for name, text in ("Host or URL", target), ("Key", key), ("Value", value):
            page.get_by_role("textbox", name=name).fill(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto("/labels")
    label("ftp://shop.test", "tier", "gold")
    expect(page.get_by_role("alert")).to_contain_text("ftp://shop.test")
    expect(page.get_by_role("textbox", name="Key")).to_have_value("tier")
    label("http://shop.test", "tier", "gold")
    label("http://shop.test", "team", "web")
    label("http://blog.test/a", "tier", "iron")

    page.get_by_role("searchbox").fill("http://shop.test")
    page.keyboard.press("Enter")
    expect(page.locator("tbody th")).to_have_text(["http://shop.test"])
    button(page, "Remove tier from http://shop.test").click()
    expect(page.get_by_text("Removed 1 label")).to_be_visible()
    assert {row["target"]: row["labels"] for row in project.listing("labels", "list")} == {
        "http://shop.test": {"team": "web"},
        "http://blog.test/a": {"tier": "iron"},
    }


def test_chosen_pages_are_warmed_and_the_cold_and_refused_ones_are_named(page, serve, project):
    site = serve({"/": html_page(), "/tea": cached(html_page())})
    project.policy(site, cache={"verify": True})
    page.goto("/warm")
    button(page, "Warm now").click()
    expect(page.get_by_role("alert")).to_contain_text("name what to warm")

    page.get_by_label("Pages", exact=True).and_(page.locator("textarea")).fill(
        "/tea\n/gone\nhttp://other.test/"
    )
    button(page, "Warm now").click()
    expect(page.get_by_text("Not warmed: http://other.test/ (offsite")).to_be_visible()
    expect(page.locator("#outcome")).to_have_text("Warm in every variant: 1 of 2 pages.")
    expect(page.locator("tbody .badge")).to_have_text(["cold", "warm"])
    assert {*site.pages()} == {"/tea", "/gone"}


def test_documents_says_that_the_latest_sync_has_failed(page, serve, project):
    site = serve({"/": in_turn(Reply("Green tea is brewed at 80 degrees."), Reply(status=404))})
    project.policy(site, sync={"dir": "documents"})
    project.crawl()
    page.goto("/documents")
    expect(page.locator("#kept tbody tr")).to_have_count(1)
    expect(page.locator("#behind")).to_have_count(0)

    assert "check the address, under seeds" in project.crawl(expect=1).output
    expect(page.locator("#behind")).to_contain_text("HTTP 404")
    expect(page.locator("#behind")).to_contain_text("check the address, under seeds")
