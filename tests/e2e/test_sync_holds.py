"""A bad day at the site costs no document."""

from tests.support import Reply, kind, page, redirect
from tests.support.library import article, changes, stamps, synced, with_etag
from tests.support.project import POLICY


def test_a_challenge_is_held_until_it_is_accepted(serve, project):
    folder, words = project.folder / "out", ["apples", "boats", "clocks", "drums"]
    paths = [f"/docs/{word}" for word in words]
    site = serve({f"/docs/{word}": with_etag(article(f"On {word}")) for word in words})
    site.routes |= {
        "/": redirect("/en/", 302),
        "/en/": article("Welcome", *paths, "/docs/app", "/docs/copy/of/drums", "/docs/stub"),
        "/docs/copy/of/drums": article("On drums"),
        "/docs/app": page(body="<div id=root></div><script>go()</script>"),
        "/docs/stub": article("Moved", head='<meta http-equiv=refresh content="0;url=drums">'),
    }
    site.routes["/docs/new"] = page(body="")
    seeds = kind("static_list", urls=[site.url("/"), site.url(paths[-1]), site.url("/docs/new")])
    filters = [kind("regex_patterns", allow=["/docs/"])]
    project.policy(seeds, filters=filters, sync={"dir": "out", "duplicates": "merge"})
    assert "fetch.render" in project.crawl().stderr
    assert synced(folder, site).keys() == {"/en/", *paths}
    before = stamps(folder)

    challenge = article("Un instant", head='<meta name="robots" content="noindex">')
    site.routes |= {"/": Reply(status=403), **dict.fromkeys(paths[:3], challenge)}
    site.routes["/docs/new"] = article("Un instant")
    for _ in range(2):
        site.forget()
        result = project.crawl(expect=3)
        assert "Un instant" in result.stderr
        assert stamps(folder) == before
        reasons = project.cli("map", POLICY, "--format", "csv").stdout
        assert (reasons.count("suspect changes say"), reasons.count("held: one of 3")) == (1, 3)
    assert "If-None-Match" not in site.hits_on(paths[0])[0].headers

    assert len(project.listing("accept", POLICY, "--dry-run")) == 3
    project.cli("accept", POLICY, site.url(paths[0]))
    assert changes(project, 3, site) == {paths[0]: "removed"}
    assert synced(folder, site).keys() == {"/en/", *paths[1:]}


def test_neither_an_alias_nor_a_rewritten_file_is_counted_as_unchanged(serve, project):
    site = serve({"/": article("Hub", "/a", "/b"), "/a": article("Twin"), "/b": article("Twin")})
    project.policy(site, sync={"duplicates": "merge"})
    assert "Documents: 2 added;" in project.crawl().output
    assert "Documents: 2 unchanged" in project.crawl().output

    site.routes["/"] = article("Hub", "/a", "/b", head="<meta name=description content=New>")
    project.policy(site, sync={"duplicates": "merge", "drop": [".matches-nothing"]})
    assert "Documents: 1 rewritten with the same text, 1 unchanged" in project.crawl().output
