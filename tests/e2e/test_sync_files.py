"""What each kind of response becomes in a sync, and what is said of those that become nothing."""

import re

import pytest

from crawlpolicy.operations.init import Template, draft_policy
from tests.support import Reply
from tests.support.files import docx, pdf
from tests.support.library import article, synced, with_etag


def test_every_fetched_url_has_a_document_or_a_reason(serve, project):
    causes = {
        "/g/broken.pdf": "unreadable",
        "/g/data": "file type",
        "/g/hidden": "noindex",
        "/g/header": "content_signal",
        "/g/paid/a": "content_signal",
    }
    kept = {
        "/g/tides": Reply(pdf("Low water at six", title="Tide tables")),
        "/g/berths.docx": Reply(docx("Moorings", "Book early."), content_type=None),
        "/g/ru": Reply("<title>Порт</title><p>Прилив в шесть".encode("cp1251")),
        "/g/tagged": with_etag(article("Steady")),
    }
    robots = "User-agent: *\nContent-Signal: /g/paid/ ai-input=no"
    site = serve(
        {
            **kept,
            "/robots.txt": Reply(robots, content_type="text/plain"),
            "/g/": article("Guide", *causes, *kept, "/gift"),
            "/g/broken.pdf": Reply(pdf("Lost")[:40], content_type="application/pdf"),
            "/g/data": Reply("{}", content_type="application/json"),
            "/g/hidden": article("Hidden", headers={"X-Robots-Tag": "noindex"}),
            "/g/header": article("Ours", headers={"Content-Signal": "ai-input=no"}),
            "/g/paid/a": article("Paid"),
        }
    )
    text = draft_policy(site.url("/g/"), Template.SYNC)[1]
    text = text.replace("\nsync:\n", "\nfetch: {encoding: cp1251}\nsync:\n  select: .none\n")
    policy = project.write("guide.yaml", text)

    first = project.crawl(policy=policy).output
    files, rows = synced(project.folder / "documents", site), project.rows(site, policy)
    assert files.keys() == {"/g/", *kept}
    assert {path: rows[path]["reason"].partition(":")[0] for path in causes} == causes
    assert rows["/gift"]["status"] == "skipped"
    assert "Прилив в шесть" in files["/g/ru"].read_text()
    assert "## Page 1\n\nLow water at six" in files["/g/tides"].read_text()
    assert re.search(r"Fetched, but no document:\n +2  content_signal", first)
    assert "sync.select matches nothing on 3 " in first
    assert "Documents: 5 unchanged" in project.crawl(policy=policy).output


def test_two_policies_keep_their_own_files_in_one_folder(serve, project):
    site = serve({"/": article("Text", footer="Imprint", headers={"Content-Signal": "search=no"})})
    project.crawl(policy=project.policy(site, file="a.yaml", sync={}))
    [file] = (project.folder / "documents").rglob("*.md")
    before = file.read_text()
    said = project.crawl(policy=project.policy(site, file="b.yaml", sync={"select": "footer"}))
    [other] = set((project.folder / "documents").rglob("*.md")) - {file}
    assert file.read_text() == before
    assert "Imprint" in other.read_text()
    assert "Give each policy its own sync.dir" in said.output
    assert "says no to search with Content-Signal" in said.output


@pytest.mark.parametrize("path", ["/c++/", "/c++", "/c++/index.html"])
def test_a_first_policy_for_a_section_allows_only_that(path):
    name, text = draft_policy(f"https://e.test{path}", Template.SYNC)
    [pattern] = re.findall(r"allow: \['(.*)'\]", text)
    paths = ["/", "/c++", "/c++/a", "/c++20", "/a/c++/"]
    assert [p for p in paths if re.search(pattern, f"https://e.test{p}")] == ["/c++", "/c++/a"]
    assert name == "sync:e.test/c++"


@pytest.mark.parametrize("folder", ["s3://bucket/kb", "gs://bucket"])
def test_a_bucket_is_no_folder(project, folder):
    policy = project.policy("https://e.test/", sync={"dir": folder})
    assert "sync.to" in project.cli("validate", policy, expect=2).output
