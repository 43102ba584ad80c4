"""`plan` foretells a changed policy from the store alone."""

from collections import Counter
from contextlib import closing

from crawlpolicy.store.database import Store
from crawlpolicy.store.tables import metadata
from tests.support import Reply, kind, page, redirect, robots, sitemap


def effects(project, site):
    """The plan by change, as {path: the text of the line that it blames}."""
    lines = (project.folder / "shop.yaml").read_text().splitlines()
    found = {}
    for row in project.listing("plan", "shop.yaml"):
        line = row["rule"] and lines[int(row["rule"].rpartition(":")[2]) - 1].strip(' ",')
        path = row["url"].removeprefix(site.origin) if row["url"] else line
        found.setdefault(row["change"], {})[path] = line
    return found


def dump(project):
    with closing(Store(project.store_address)) as store, store.read() as connection:
        return {
            t.name: Counter(map(repr, connection.execute(t.select())))
            for t in metadata.sorted_tables
        }


def test_a_plan_blames_the_line_and_the_next_run_bears_it_out(serve, project):
    site = serve(
        {
            "/robots.txt": robots("User-agent: *", "Disallow: /shop/secret"),
            "/": page("/blog", "/news", "/shop/", "/shop/secret", "/old", "/broken", "/loop"),
            "/blog": page("/post", "/shared"),
            "/post": page("/comment"),
            "/news": page("/story"),
            "/old": redirect("/new", 301),
            "/new": page("/shared"),
            "/loop": redirect("/loop/back"),
            "/loop/back": redirect("/loop"),
            "/broken": Reply(status=404),
        }
        | dict.fromkeys(["/comment", "/shared", "/story", "/shop/", "/mapped"], page())
    )
    site.routes["/sitemap.xml"] = sitemap(site.url("/"), site.url("/mapped"))
    seeds = (site, kind("sitemap", urls=[site.url("/sitemap.xml")]))
    project.policy(*seeds, filters=[kind("regex_patterns", deny=["/shop/"])])
    assert "has no runs" in project.cli("plan", "shop.yaml", expect=2).stderr
    project.crawl()
    first, stored = set(site.pages()), dump(project)
    site.forget()
    assert effects(project, site) == {}

    patterns = kind("regex_patterns", deny=["/blog", "/blo", "/typo"], frontier=["/news"])
    project.policy(site, filters=[patterns, kind("exclude", urls=[site.url("/nothing/*")])])
    plan = effects(project, site)

    assert plan["gained"].keys() == {"/shop/"}
    assert plan["lost"] == {
        **dict.fromkeys(["/blog", "/post", "/comment"], "/blog"),
        "/story": "/news",
        "/mapped": None,
    }
    assert plan["unused"].keys() == {"/typo", site.url("/nothing/*")}
    assert (site.hits, dump(project)) == ([], stored)
    project.crawl()
    assert set(site.pages()) == first - plan["lost"].keys() | plan["gained"].keys()


def test_a_plan_counts_budgets_depth_and_the_documents_at_stake(serve, project):
    leaves = {f"/d/{n}": page(body=f"<p>This is page {n}.</p>") for n in range(1, 13)}
    site = serve({"/": page("/d/"), "/d/": page(*leaves)} | leaves)

    def plan(*filters, **seed):
        project.policy(kind("static_list", urls=[site.url()], **seed), filters=filters, sync={})
        return effects(project, site)

    budget = kind("budget", by="host", limit=10)
    project.policy(site, filters=[budget], ranker=kind("depth"), sync={})
    project.crawl()

    assert plan(budget) == {}
    assert plan().keys() == {"gained"}
    assert len(plan(kind("budget", by="host", limit=13))["gained"]) == 3
    assert list(plan(max_pages=8)["lost"].values()) == [site.url()] * 2
    assert list(plan(kind("max_depth", max_depth=1))["lost"].values()) == ['max_depth": 1'] * 8
    refused = plan(kind("regex_patterns", deny=["/d/"]))
    assert refused["pruned"] == refused["lost"]
    assert len(refused["pruned"]) == 9
    table = project.cli("plan", "shop.yaml").stdout
    assert table.startswith("Compared with run 1: 0 gained, 9 lost, 9 pruned, 0 unused.")
    assert table.index("shop.yaml:") < table.index("would be held") < table.index(site.url("/d/"))


def test_a_new_mutator_changes_a_pages_spelling_but_not_what_it_leads_to(serve, project):
    site = serve({"/": page("/list?from=home"), "/list?from=home": page("/item"), "/item": page()})
    project.policy(site)
    project.crawl()
    project.policy(site, mutators=[kind("sanitize", strip_query=True)])

    plan = effects(project, site)
    assert (plan["gained"].keys(), plan["lost"].keys()) == ({"/list"}, {"/list?from=home"})
