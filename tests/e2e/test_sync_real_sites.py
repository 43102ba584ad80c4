"""A copy of a real documentation site, synced from behind nginx."""

import shutil

from benchmarks.workloads import MANUALS
from tests.support import require
from tests.support.library import article, changes, stamps, synced

PATIENCE = 400


def test_later_runs_touch_only_what_has_changed(nginx, project, tmp_path):
    [docs] = (each for each in MANUALS if each.name == "postgresql-docs")
    require(docs.root / "index.html")
    root = shutil.copytree(docs.root, tmp_path / "site", ignore_dangling_symlinks=True)
    server, folder = nginx(root), project.folder / "out"
    project.policy(f"{server.origin}/index.html", sync={"dir": "out"})
    project.crawl(timeout=PATIENCE)
    before = stamps(folder)
    assert synced(folder, server).keys() >= set(server.html_pages())
    assert len(before) > 500

    server.forget()
    project.crawl(timeout=PATIENCE)
    statuses = [access.status for access in server.accesses()]
    assert statuses.count(304) >= max(0.98 * len(statuses), len(before))
    assert (stamps(folder), changes(project, 2, server)) == (before, {})
    assert project.listing("plan", "shop.yaml") == []

    edited, deleted = "/sql-select.html", "/sql-abort.html"
    page = root / edited[1:]
    news = '<p>See <a href="/added.html">the news</a>.</p><pre'
    page.write_text(page.read_text().replace("<pre", news, 1))
    (root / "added.html").write_text(article("The news").body)
    (root / deleted[1:]).unlink()
    project.crawl(timeout=PATIENCE)

    expected = {edited: "changed", "/added.html": "added", deleted: "removed"}
    assert changes(project, 3, server) == expected
    assert len({path for path, _ in stamps(folder).items() ^ before.items()}) == 3
