"""Reading documents in the dashboard, and deciding on what is held."""

import re
from html import escape, unescape
from io import BytesIO
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support import Reply, kind
from tests.support import page as html_page
from tests.support.browser import button
from tests.support.library import article, synced

MARKUP = "</pre><img src=x onerror=alert(1)>"
SYNC = {"dir": "out"}


def test_twelve_of_twenty_vanished_pages_are_listed_and_pruned_by_keyboard(page, serve, project):
    paths = [f"/p{n:02}" for n in range(19)]
    site = serve({"/": article("Hub", *paths)} | {path: article(f"On {path}") for path in paths})
    project.policy(site, sync=SYNC)
    project.crawl()
    site.routes |= dict.fromkeys(paths[:12], Reply(status=404))
    project.crawl(expect=3)

    page.goto("/")
    expect(page.locator("article h2")).to_contain_text("needs attention")
    page.get_by_role("link", name="Review what is held").press("Enter")
    expect(page.locator("#removals tbody th small")).to_have_text([site.url(p) for p in paths[:12]])
    expect(page.locator("#removals tbody td").first).to_contain_text("404")
    assert len(synced(project.folder / "out", site)) == 20

    button(page, "Prune").press("Enter")
    page.keyboard.press("Tab")
    expect(button(page, "Remove 12 documents")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Removed 12 documents.")).to_be_visible()
    expect(page.locator("#removals")).to_have_count(0)
    assert synced(project.folder / "out", site).keys() == {"/", *paths[12:]}
    for path in "/", "/runs", "/runs/2":
        page.goto(path)
        expect(page.locator("main .badge").first).to_have_text("completed")
        assert "is held" not in "".join(page.locator(".note, small").all_inner_texts()), path


def test_a_held_change_is_read_and_accepted_alone_or_with_the_rest(page, serve, project):
    paths = ["/apples", "/boats", "/clocks"]
    site = serve({"/": article("Hub", *paths)} | {path: article(f"On {path}") for path in paths})
    project.policy(site, sync=SYNC)
    project.crawl()
    site.routes |= dict.fromkeys(paths, article("Closed for the winter"))
    project.crawl(expect=3)

    def changed():
        files = synced(project.folder / "out", site)
        return {path for path, file in files.items() if "winter" in file.read_text()}

    page.goto("/documents")
    page.locator("#suspects tbody a").first.click()
    expect(page.locator("#held .diff")).to_contain_text("+Closed for the winter")
    expect(page.locator("#stored pre")).to_contain_text("On /apples")
    button(page, f"Accept {site.url('/apples')}").click()
    expect(page.locator("#suspects h2")).to_have_text("2 suspect changes held")
    assert changed() == {"/apples"}
    assert "documents stay: 2," in project.show()["reason"]

    button(page, "Accept all").click()
    button(page, "Accept 2 changes").click()
    expect(page.get_by_text("Accepted 2 changes.")).to_be_visible()
    assert changed() == {*paths}
    assert project.show()["reason"] is None


def test_removals_that_were_not_on_the_page_are_not_pruned(served, serve, project):
    paths = ["/a", "/b"]
    site = serve({"/": article("Hub", *paths)} | {path: article(f"On {path}") for path in paths})
    project.policy(site, sync=SYNC | {"prune": False})
    project.crawl()
    site.routes["/a"] = Reply(status=404)
    project.crawl()
    action = re.search(r'action="(/documents/prune[^"]*)', served.get("/documents").text)[1]
    site.routes["/b"] = Reply(status=404)
    project.crawl()

    assert served.post(unescape(action)).status_code == 409
    assert len(synced(project.folder / "out", site)) == 3


def test_documents_are_searched_filtered_read_and_deleted(page, serve, project):
    tea = html_page(
        head=f"<title>{escape(MARKUP)}</title>", body=f"<pre>{escape(MARKUP)} oolong</pre>"
    )
    site = serve({"/": article("Hub", "/tea", "/caf%C3%A9", "/new"), "/tea": tea})
    site.routes["/caf%C3%A9"] = article("Beans are roasted daily")
    project.policy(site, sync=SYNC)
    project.crawl()
    site.routes["/caf%C3%A9"] = article("Beans are roasted daily at dawn")
    site.routes["/new"] = article("News")
    project.crawl()

    def search(text, change=""):
        page.get_by_role("searchbox").fill(text)
        page.get_by_role("combobox", name="Change").select_option(change)
        with page.expect_navigation():
            button(page, "Search").click()
        return page.locator("#changes .change a, #kept th small:first-of-type").all_inner_texts()

    page.goto("/documents")
    for text, change, paths in [
        ("", "added", ["/new"]),
        ("", "removed", []),
        ("dawn", "changed", ["/caf%C3%A9"]),
        ("dawn", "added", []),
        ("café", "", ["/caf%C3%A9"]),
        (site.url("/new"), "", ["/new"]),
        ('"_* OR', "", []),
        ("oolong", "", ["/tea"]),
    ]:
        assert search(text, change) == [site.url(path) for path in paths], (text, change)
    expect(page.locator(".passage")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0

    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    file = synced(project.folder / "out", site)["/tea"]
    assert page.locator("#stored pre").text_content() == file.read_text()
    assert page.locator("main img").count() == 0
    page.get_by_role("button", name="Delete").click()
    button(page, "Delete the document").click()
    expect(page.locator("#kept tbody tr")).to_have_count(3)
    assert not file.exists()

    button(page, "Delete all").click()
    button(page, "Delete 3 documents").click()
    expect(page.get_by_text("No documents are left.")).to_be_visible()
    assert not synced(project.folder / "out", site)


def test_documents_are_exported_and_a_sites_file_is_only_ever_downloaded(served, serve, project):
    pdf = b"%PDF-1.4\n\xff<script>alert(1)</script>"
    site = serve({"/": article("Hub"), "/a.pdf": Reply(pdf, content_type="application/pdf")})
    project.policy(kind("static_list", urls=[site.url(), site.url("/a.pdf")]), sync=SYNC)
    project.crawl()
    out, its = project.folder / "out", {"policy": "shop", "url": site.url("/a.pdf")}

    assert "This file is not text" in served.get("/documents/view", params=its).text
    download = served.get("/documents/download", params=its)
    assert download.content == pdf
    assert download.headers["Content-Disposition"].startswith("attachment;")
    with ZipFile(BytesIO(served.get("/api/documents/export?policy=shop").content)) as archive:
        zipped = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    paths = [row["path"] for row in project.listing("documents", "list", "shop")]
    assert zipped == {path: (out / path).read_bytes() for path in paths}

    first, second = project.listing("feed", "shop")
    rest = served.get(f"/documents/feed?policy=shop&since={first['cursor']}").text
    assert re.findall(r">(http://[^<]*)</a>", rest) == [second["url"]]
    assert served.get("/documents/feed?policy=shop&since=x").status_code == 400
    assert served.get("/documents?search=%00").status_code == 400
