"""What a second run changes in the folder of documents, and what it must leave alone."""

import re
from contextlib import closing
from threading import Event

import pytest

from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.logs import load_log
from tests.support import Reply, kind, page, redirect, sitemap
from tests.support.library import article, changes, stamps, synced, with_etag


@pytest.fixture
def folder(project):
    return project.folder / "out"


def test_only_evidence_changes_or_removes_a_document(serve, project, folder):
    linked = ["/price", "/footer", "/hidden", "/moved", "/away", "/gone", "/down", "/same", "/slow"]
    others = ["/same/child", "/slow/child", "/left", "/orphan", "/target"]
    blank = {"/empty": Reply("\n"), "/shell": page(), "/text": Reply(content_type="text/plain")}
    linked += blank
    site = serve({path: article(f"About {path}") for path in linked + others})
    site.routes |= {
        "/": article("Home", *linked),
        "/price": article("It costs $19"),
        "/footer": article("Steady", footer="1 May"),
        "/same": with_etag(article("Hub", "/same/child")),
        "/slow": article("Hub", "/slow/child"),
        "/sitemap.xml": sitemap(*map(site.url, ["/", "/left", "/orphan"])),
    }
    seeds = (site, kind("sitemap", urls=[site.url("/sitemap.xml")]))
    project.policy(*seeds, sync={"dir": "out"}, fetch={"timeout": "3s", "retries": 0})
    project.crawl()
    files, before = synced(folder, site), stamps(folder)
    assert files.keys() == {"/", *linked, *others} - {"/target"}

    site.forget()
    site.routes |= {
        **blank,
        "/price": article("It costs $91"),
        "/footer": article("Steady", footer="2 May"),
        "/hidden": article("About /hidden", head='<meta name="robots" content="noindex">'),
        "/moved": redirect("/target", 301),
        "/away": redirect("/", 302),
        "/gone": Reply(status=410),
        "/down": Reply(status=500),
        "/slow": Reply(hold=Event()),
        "/left": Reply(status=404),
        "/sitemap.xml": sitemap(site.url("/")),
    }
    project.crawl(expect=3)

    removed = dict.fromkeys(["/hidden", "/moved", "/gone", "/left"], "removed")
    assert changes(project, 2, site) == {"/price": "changed", "/target": "added", **removed}
    assert synced(folder, site).keys() == files.keys() - removed.keys() | {"/target"}
    touched = {path for path, file in files.items() if stamps(folder).get(file) != before[file]}
    assert touched == {"/price", *removed}
    assert [hit.status for hit in site.hits_on("/same")] == [304]
    assert {"/same/child", "/slow/child", "/orphan"} <= set(site.pages())
    diff = project.cli("changes", 2, "--diff").stdout
    table = [line.split()[:2] for line in diff.splitlines()]
    assert ["changed", str(files["/price"].relative_to(folder))] in table
    assert re.search(r"^-It costs \\?\$19\n\+It costs \\?\$91$", diff, re.MULTILINE)
    with closing(Store(project.store_address)) as store, store.read() as db:
        log = "\n".join(line.message for line in load_log(db, 2))
    for change, path in [("changed", "/price"), ("removed", "/gone")]:
        assert f"{change} {files[path].relative_to(folder)}" in log
    assert f"{site.url('/empty')} answered with an empty page" in log

    site.routes |= {"/sitemap.xml": Reply(hold=Event()), "/slow": article("Hub", "/slow/child")}
    kept = stamps(folder)
    project.crawl(expect=3)
    assert (changes(project, 3, site), stamps(folder)) == ({}, kept)


def test_awkward_urls_get_distinct_portable_files_inside_the_folder(serve, project, folder):
    paths = ["/a", "/a/", "/A", "/a?x=1", "/a.md", "/a/index", "/con", "/nul.txt/b", "/a:b"]
    paths += [f"/{'x' * 300}", f"/{'x' * 300}y", "/%2e%2e%2f%2e%2e%2fescape", "/..%5cescape"]
    site = serve({path: article(f"Page {number} here") for number, path in enumerate(paths)})
    site.routes["/"] = article("Home", *paths, "/a/%2e%2e/%2e%2e/a")
    project.policy(site, sync={"dir": "out"})
    project.crawl()

    files = synced(folder, site)
    assert files.keys() == {"/", *paths}
    assert all(f"Page {n} here" in files[path].read_text() for n, path in enumerate(paths))
    assert len({str(file).lower() for file in files.values()}) == len(files)
    assert set(project.folder.parent.rglob("*.md")) == set(files.values())
    for part in {part for file in files.values() for part in file.relative_to(folder).parts}:
        assert len(part.encode()) <= 255
        assert not re.search(r'[<>:"\\|?*]|[. ]$|^(con|nul)(\.|$)', part, re.IGNORECASE)


def test_a_broken_site_loses_nothing_and_a_mass_removal_waits_for_prune(serve, project, folder):
    paths = [f"/{number}" for number in range(10)]
    routes = {"/": article("Home", *paths)} | {path: article(path) for path in paths}
    site = serve(routes)
    project.policy(site, sync={"dir": "out"})
    project.crawl()
    before = stamps(folder)

    site.routes = {}
    assert "none of the 11 documents was removed" in project.crawl(expect=1).output
    assert project.listing("prune", "shop") == []
    assert stamps(folder) == before

    site.routes = {path: routes[path] for path in ["/", *paths[6:]]}
    assert "crawlpolicy prune" in project.crawl(expect=3).output
    assert len(project.listing("prune", "shop", "--dry-run")) == 6
    assert stamps(folder) == before
    project.cli("prune", "shop")
    assert synced(folder, site).keys() == site.routes.keys()
    assert changes(project, 3, site) == dict.fromkeys(paths[:6], "removed")


def test_new_selectors_and_scope_take_effect_though_no_page_changed(serve, project, folder):
    pages = {
        "/": article("Home <span class=ad>Buy now</span>", "/old", "/new"),
        "/old": article("Old"),
        "/new": article("New"),
    }
    site = serve({path: with_etag(reply) for path, reply in pages.items()})

    def crawl(deny, **sync):
        site.forget()
        filters = [kind("regex_patterns", deny=[deny])]
        project.policy(site, filters=filters, sync={"dir": "out", **sync})
        project.crawl()

    crawl("/new")
    crawl("/old")
    assert [hit.status for hit in site.hits_on("/")] == [304]
    assert changes(project, 2, site) == {"/old": "removed", "/new": "added"}
    home = synced(folder, site)["/"]
    assert "Buy now" in home.read_text()

    crawl("/old", drop=[".ad"])
    assert changes(project, 3, site) == {"/": "changed"}
    assert "Buy now" not in home.read_text()


def test_documents_are_listed_exported_and_deleted_around_the_users_own_files(
    serve, project, folder
):
    site = serve({"/": article("Home", "/a", "/b"), "/a": article("A"), "/b": article("B")})
    project.policy(site, sync={"dir": "out"})
    project.crawl()
    names = {path: file.relative_to(folder) for path, file in synced(folder, site).items()}
    listed = project.listing("documents", "list", "shop")
    assert {row["url"]: row["path"] for row in listed} == {
        site.url(path): str(name) for path, name in names.items()
    }

    contents = {name: (folder / name).read_bytes() for name in names.values()}
    project.cli("documents", "export", "shop", "copy")
    (folder / names["/a"]).unlink()
    project.cli("documents", "export", "shop")
    for root in (folder, project.folder / "copy"):
        assert {file.relative_to(root): file.read_bytes() for file in stamps(root)} == contents
    theirs = project.write(f"theirs/{names['/a']}", "Mine")
    assert "in the way" in project.cli("documents", "export", "shop", "theirs", expect=1).stderr
    assert theirs.read_text() == "Mine"

    project.cli("documents", "delete", "shop", site.url("/a"))
    assert synced(folder, site).keys() == {"/", "/b"}
    foreign = [project.write(f"out/{name}", "Mine") for name in (names["/a"], "notes.md")]
    project.crawl()
    assert synced(folder, site).keys() == {"/", "/a", "/b"}
    project.cli("documents", "delete", "shop")
    assert {file: file.read_text() for file in stamps(folder)} == dict.fromkeys(foreign, "Mine")


def test_kills_leave_no_half_file_and_lose_no_change(serve, project, folder):
    paths = [f"/{number}" for number in range(300)]
    text = "Many words. " * 2000 + "The end."
    site = serve({p: article(text, *paths[3 * n + 1 : 3 * n + 4]) for n, p in enumerate(paths)})
    kills_are_over = Event()
    site.routes[paths[-1]] = article(text, hold=kills_are_over)
    project.policy(site.url("/0"), sync={"dir": "out"})

    for progress in (10, 100, 200):
        crawl = project.start_crawl()
        crawl.wait_until(lambda least=progress: len(list(folder.rglob("*.md"))) >= least).kill()
        assert all(file.read_text().rstrip().endswith("The end.") for file in folder.rglob("*.md"))
    kills_are_over.set()
    project.crawl()

    files = synced(folder, site)
    assert files.keys() == set(paths)
    assert stamps(folder).keys() == set(files.values())
    assert changes(project, 1, site) == dict.fromkeys(paths, "added")


def test_a_known_pages_redirect_is_no_shorter_way_to_its_target(serve, project):
    pages = {"/a": article("a", "/deep"), "/old": article("old"), "/deep": article("deep")}
    site = serve({"/": article("home", "/a", "/old"), **pages})
    project.policy(site, filters=[kind("max_depth", max_depth=1)], sync={})
    project.crawl()
    site.routes |= {"/": article("home", "/a"), "/old": redirect("/a", 301)}
    project.crawl()

    assert len(site.hits_on("/old")) == 2
    assert "/deep" not in site.pages()


def test_a_site_that_has_left_the_policy_is_not_asked_and_a_page_may_become_a_pdf(serve, project):
    old, new = serve({"/": article("old")}), serve({"/": article("home", "/a"), "/a": article("a")})
    project.policy(old, new, sync={})
    project.crawl()
    old.forget()
    new.routes["/a"] = Reply(b"%PDF-1.4", content_type="application/pdf")
    project.policy(new, sync={})
    project.crawl()

    assert old.paths() == []
    files = (path for path in (project.folder / "documents").rglob("*") if path.is_file())
    assert sorted(path.suffix for path in files) == [".md", ".md", ".pdf"]


def test_prune_spares_what_a_withdrawn_pattern_had_refused_or_another_policy_has(serve, project):
    site = serve({"/": article("home", "/a", "/b"), "/a": article("a"), "/b": article("b")})
    project.policy(site, file="other.yaml", sync={})
    project.crawl(policy="other.yaml")
    for denied in [], ["/a$", "/b$"]:
        project.policy(site, sync={"prune": False}, filters=[kind("regex_patterns", deny=denied)])
        project.crawl()
    project.policy(site, sync={"prune": False}, filters=[kind("regex_patterns", deny="/b$")])

    assert [row["url"] for row in project.listing("prune", "shop.yaml")] == [site.url("/b")]
    # The other policy has all three, and this one has its own two.
    assert len(list((project.folder / "documents").rglob("*.md"))) == 5


def test_a_document_under_an_old_spelling_waits_for_prune(serve, project, folder):
    site = serve({"/": article("home", "/a?from=home")})
    site.routes |= dict.fromkeys(["/a", "/a?from=home"], article("a"))
    project.policy(site, sync={"dir": "out"})
    project.crawl()
    mutators = [kind("sanitize", strip_query=True)]
    project.policy(site, sync={"dir": "out"}, mutators=mutators)

    assert "a mutator now changes: 1; crawlpolicy prune" in project.crawl().output
    assert synced(folder, site).keys() == {"/", "/a", "/a?from=home"}

    project.policy(site, sync={"dir": "out"})
    assert project.listing("prune", "shop") == [], "the mutator is withdrawn"
    project.policy(site, sync={"dir": "out"}, mutators=mutators)
    project.cli("prune", "shop")
    assert synced(folder, site).keys() == {"/", "/a"}
