"""Creating, editing and deleting a policy, in real Chromium against the real `serve`."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.caches import cached
from tests.support.process import TIMEOUT
from tests.support.server import Reply
from tests.support.system import wait_until

TEXT = "seeds:\n  - kind: static_list\n    params: {urls: http://shop.test/}\n"
EDITOR = "/policies/edit?file=shop.yaml"

expect.set_options(timeout=TIMEOUT * 1000)


@pytest.fixture
def open_tab(browser, served):
    """Tabs of one signed-in browser. They leave a page when asked, and keep the questions."""
    context, faults = browser.new_context(base_url=served.url), []
    context.set_default_timeout(TIMEOUT * 1000)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.request.get(served.link)

    def open_tab(path):
        tab = context.new_page()
        tab.questions = []
        tab.on("dialog", lambda dialog: (tab.questions.append(dialog.type), dialog.accept()))
        tab.goto(path)
        return tab

    yield open_tab
    assert not faults


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def editor(tab):
    return tab.get_by_label("Policy text")


def append(tab, line):
    editor(tab).press("Control+End")
    tab.keyboard.type(line)


def tab_to(tab, control):
    """Press Tab until the control has the focus."""
    expect(control).to_be_visible()
    element = control.element_handle()
    for _ in range(40):
        if element.evaluate("node => node === document.activeElement"):
            return
        tab.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {control}")


def test_a_sync_is_created_run_and_read_with_the_keyboard_alone(open_tab, serve, project):
    onward = '<a href="/docs/tea">1</a> <a href="/docs/tea/edit">2</a> <a href="/blog">3</a>'
    site = serve({"/docs/": f"<title>Docs</title>{onward}", "/docs/tea": "<title>Tea</title>Brew"})
    tab = open_tab("/")

    def enter(role, name):
        tab_to(tab, tab.get_by_role(role, name=name, exact=True).first)
        tab.keyboard.press("Enter")

    enter("link", "Create a policy")
    tab_to(tab, tab.get_by_label("Crawl", exact=True))
    expect(tab.get_by_label("Folder")).to_be_hidden()
    for _ in range(2):
        tab.keyboard.press("ArrowDown")
    for label, text in [
        ("Name", "docs"),
        ("URL 1", site.url("/docs/")),
        ("Exclusions", "/docs/*/edit"),
        ("Folder", "kb"),
        ("Delay", "10ms"),
    ]:
        tab_to(tab, tab.get_by_label(label))
        tab.keyboard.type(text)
    tab.keyboard.press("Enter")
    enter("button", "Run now")
    enter("link", "Run 1")
    expect(tab.locator("h1")).to_contain_text("completed")
    enter("link", "Documents")

    expect(tab.locator("#kept tbody th")).to_contain_text(["Docs", "Tea"])
    assert sorted(set(site.pages()) - {"/sitemap.xml"}) == ["/docs/", "/docs/tea"]
    assert any("Brew" in file.read_text() for file in (project.folder / "kb").rglob("*.md"))
    assert tab.questions == []


def test_each_url_has_its_own_follow_links_and_limit(open_tab, served, serve):
    def with_links(name):
        return "".join(f'<a href="/{name}/{n}">link</a>' for n in range(3))

    site = serve({f"/{name}": with_links(name) for name in "ab"})
    tab = open_tab("/policies/new")
    first, second = (tab.get_by_role("group", name=f"Start {n}") for n in (1, 2))
    tab.get_by_label("Name").fill("shop")
    tab.get_by_label("URL 1").fill(site.url("/a"))
    first.get_by_label("Follow links").uncheck()
    press(tab, "Add a URL")
    expect(tab.get_by_label("URL 2")).to_be_focused()
    tab.keyboard.type(site.url("/b"))
    second.get_by_label("Page limit").fill("2")
    tab.get_by_label("Exclusions").fill("b/x/*")
    press(tab, "Create policy")
    expect(tab.get_by_role("alert")).to_contain_text("would match nothing")
    tab.get_by_label("Exclusions").fill("/*/0")
    press(tab, "Create policy")
    expect(tab.get_by_text("Created shop.")).to_be_visible()

    served.ended(served.start_run())
    assert sorted(site.pages()) in (["/a", "/b", "/b/1"], ["/a", "/b", "/b/2"])


def test_a_scheduled_warming_starts_by_itself_and_warms_the_sitemaps_pages(served, serve):
    site = serve({"/": cached(Reply("Home")), "/tea": cached(Reply("Tea"))})
    site.routes["/sitemap.xml"] = Reply(
        f"<urlset><url><loc>{site.url('/tea')}</loc></url></urlset>"
    )
    form = {"name": "shop", "job": "warm", "urls": site.url(), "crawl_interval": "1d"}
    served.post("/policies/new", data=form | {"follow_links": "on", "sitemaps": "on"})

    wait_until(lambda: served.get("/api/runs/1").ok)
    run = served.ended(1)
    assert (run["status"], run["cache"]["warmed"], run["warm"]) == ("completed", 2, 1)


def test_a_second_tab_is_warned_before_it_replaces_newer_text(open_tab, project):
    file = project.write("shop.yaml", TEXT)
    first, second = open_tab(EDITOR), open_tab(EDITOR)
    append(first, "# first")
    append(second, "# second")
    press(first, "Save")
    expect(first.get_by_text("Saved shop.yaml.")).to_be_visible()

    press(second, "Check")
    expect(second.get_by_text("The text is valid")).to_be_visible()
    second.reload()
    press(second, "Save")
    expect(second.get_by_role("alert")).to_contain_text("was changed after you opened it")
    expect(second.locator(".minus")).to_have_text("-# first")
    expect(editor(second)).to_have_value(TEXT + "# second")
    assert "# first" in file.read_text()

    # Overwriting is allowed only for the text that was shown.
    file.write_text(TEXT + "# third\n")
    press(second, "Save my text anyway")
    expect(second.locator(".minus")).to_have_text("-# third")
    press(second, "Save my text anyway")
    expect(second.get_by_text("Saved shop.yaml.")).to_be_visible()
    assert file.read_text().startswith(TEXT + "# second\n")


def test_typed_text_outlasts_back_leaving_and_a_closed_tab(open_tab, project):
    file = project.write("shop.yaml", TEXT)
    tab = open_tab(EDITOR)
    append(tab, "# typed")
    press(tab, "Check")
    expect(tab.get_by_text("The text is valid")).to_be_visible()
    expect(tab.get_by_text("Not saved yet")).to_be_visible()
    tab.get_by_role("link", name="History").click()
    expect(tab).to_have_url("/runs")
    assert tab.questions == ["beforeunload"]
    tab.go_back()
    expect(editor(tab)).to_have_value(TEXT + "# typed")
    tab.close()

    tab = open_tab(EDITOR)
    expect(editor(tab)).to_have_value(TEXT + "# typed")
    press(tab, "Discard it")
    expect(editor(tab)).to_have_value(TEXT)
    expect(editor(open_tab(EDITOR))).to_have_value(TEXT)
    assert file.read_text() == TEXT


def test_typed_text_outlasts_a_restart_of_serve(open_tab, served, start_serve, project):
    file = project.write("shop.yaml", TEXT)
    tab = open_tab(EDITOR)
    append(tab, "# typed")
    served.process.kill()
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("The server does not answer")

    again = start_serve("--port", served.url.rpartition(":")[2])
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("wants its token again")
    open_tab(again.link)
    press(tab, "Save")
    expect(tab.get_by_text("Saved shop.yaml.")).to_be_visible()
    expect(tab.get_by_text("did not save")).to_be_hidden()
    assert "# typed" in file.read_text()


def test_the_editor_has_help_warns_refuses_a_taken_name_and_deletes(open_tab, project):
    file = project.write("shop.yaml", TEXT)
    project.write("blog.yaml", TEXT)
    tab = open_tab(EDITOR)
    tab.locator("#reference").get_by_text("schedule", exact=True).last.click()
    tab.get_by_text("Go gently").click()
    text, examples = editor(tab).bounding_box(), tab.locator("#examples").bounding_box()
    assert text["x"] + text["width"] < examples["x"]
    expect(tab.locator("#examples").get_by_text("delay: 500ms")).to_be_visible()

    editor(tab).fill(TEXT + "name: blog")
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text('Line 4: blog.yaml has the name "blog"')
    expect(tab.get_by_text("How long after one run began")).to_be_visible()
    editor(tab).fill(TEXT + "filters: {kind: exclude, params: {urls: shop.test/*.pdf}}")
    press(tab, "Save")
    expect(tab.get_by_text(re.compile(r"Line 4: .* has a \* before its end"))).to_be_visible()

    press(tab, "Delete")
    press(tab, "Delete the policy")
    expect(tab.locator("tbody th")).to_have_text(["blog"])
    assert not file.exists()


def test_text_for_a_file_that_was_deleted_is_kept(served, project):
    file = project.write("shop.yaml", TEXT)
    version = served.get("/api/policies/shop.yaml").headers["ETag"].strip('"')
    file.unlink()

    page = served.post(EDITOR, data={"do": "save", "text": TEXT + "# typed", "version": version})
    assert (page.status_code, file.exists()) == (409, False)
    assert "was deleted after you opened it" in page.text
    assert "# typed</textarea>" in page.text


def test_the_api_neither_replaces_nor_deletes_a_newer_version(served, project):
    file, path = project.write("shop.yaml", TEXT), "/api/policies/shop.yaml"
    old = {"If-Match": served.get(path).headers["ETag"]}

    statuses = [
        served.request("PUT", path, headers=old, json={"text": TEXT + line}).status_code
        for line in ("# one", "# one", "# two")
    ]
    assert statuses == [200, 200, 412]
    assert served.request("DELETE", path, headers=old).status_code == 412
    assert "# one" in file.read_text()
    assert [served.request("DELETE", path).status_code for _ in range(2)] == [204, 404]


def test_a_policy_is_deleted_only_between_runs_and_its_runs_only_when_asked(
    served, serve, project, cleanup
):
    hold = threading.Event()
    site = serve({"/": Reply(hold=hold)})
    cleanup.callback(hold.set)
    file, run_id = project.policy(site), served.start_run()

    assert "cancel it first" in served.post("/policies/delete?file=shop.yaml").text
    assert file.exists()
    hold.set()
    served.ended(run_id)
    served.post("/policies/delete?file=shop.yaml")
    assert [card["file"] for card in served.get("/api/policies").json()] == [None]
    assert "Delete its runs" in served.get("/policies").text
    served.post("/policies/delete-runs?policy=shop")
    assert served.get("/api/policies").json() == []


def test_saved_is_not_shown_above_text_that_is_not(open_tab, project):
    project.write("shop.yaml", TEXT)
    tab = open_tab(EDITOR)
    editor(tab).fill(TEXT + "# one")
    press(tab, "Save")
    expect(tab.get_by_text("Saved shop.yaml")).to_be_visible()
    tab.wait_for_load_state()

    editor(tab).fill(TEXT + "# two")
    expect(tab.get_by_text("Saved shop.yaml")).to_be_hidden()
