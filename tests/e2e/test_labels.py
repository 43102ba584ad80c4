"""What one run has labelled steers the next."""

from tests.support import kind, page, sitemap


def labels(project, *target):
    rows = project.listing("labels", "list", *target)
    return {(row["kind"], row["target"]): row["labels"] for row in rows}


def test_a_second_policy_crawls_only_the_hosts_that_the_first_labelled(serve, project):
    servers = {"127.0.0.2": "nginx/1.22", "127.0.0.3": "Apache", "127.0.0.4": "nginx"}
    one, other, two = sites = [serve(host=host) for host in servers]
    for site in sites:
        site.routes = {
            "/": page("/item", other.url(), headers={"Server": servers[site.host]}),
            "/item": page(body="<article class=product></article>" if site is one else ""),
            "/sitemap.xml": sitemap(site.url("/mapped")),
            "/mapped": page(),
        }

    def crawl(*seeds, expect=0, **sections):
        for site in sites:
            site.forget()
        project.policy(*seeds, **sections)
        project.crawl(expect=expect)
        return [sorted(site.pages()) for site in sites]

    rules = [
        {"target": "host", "when": {"header": {"Server": "nginx"}}, "set": {"stack": "nginx"}},
        {"target": "url", "when": {"selector": "article.product"}, "set": {"type": "product"}},
    ]
    crawl(*sites, name="survey", labels=rules)
    assert labels(project) == {
        ("host", one.origin): {"stack": "nginx"},
        ("host", two.origin): {"stack": "nginx"},
        ("url", one.url("/item")): {"type": "product"},
    }
    assert project.rows(one, "survey")["/item"]["labels"]["type"] == "product"

    nginx = {"stack": "nginx"}
    assert crawl(kind("host_labels", labels=nginx)) == [["/", "/item"], [], ["/", "/item"]]
    assert other.hits == []
    assert crawl(kind("host_labels_sitemap", labels=nginx, limit=1)) == [["/mapped"], [], []]
    assert crawl(kind("host_labels", labels=nginx | {"tier": "gold"}), expect=1) == [[], [], []]
    assert "tier=gold" in project.runs()[0]["reason"]


def test_labels_set_by_hand_feed_the_filters(serve, project):
    liked, unknown = (serve({"/": page()}, host=host) for host in ("127.0.0.2", "127.0.0.3"))
    home = serve({"/": page(liked.url(), liked.url("/a"), liked.url("/b"), unknown.url())})
    liked.routes |= {"/a": page(), "/b": page()}
    project.cli("labels", "set", liked.url("/any"), "--host", "tier=007", "spare=yes")
    project.cli("labels", "unset", liked.origin, "spare")
    project.cli("labels", "set", liked.url("/a"), "type=draft", "age=old")
    project.cli("labels", "set", liked.url("/b"), "type=draft")
    assert "NAME=VALUE" in project.cli("labels", "set", liked.origin, "tier", expect=2).stderr
    assert labels(project, liked.origin)["host", liked.origin] == {"tier": "007"}

    filters = [
        kind("url_patterns", allow=[{"hostname": liked.host}, {"hostname": unknown.host}]),
        kind("host_labels", allow=[{"tier": "007"}]),
        kind("url_labels", deny=[{"type": "draft", "age": "old"}]),
    ]
    project.policy(home, filters=filters)
    project.crawl()

    assert (home.pages(), sorted(liked.pages()), unknown.hits) == (["/"], ["/", "/b"], [])
    rows = project.rows()
    assert rows[unknown.url()]["reason"].startswith("host_labels")
    assert rows[liked.url("/a")]["reason"].startswith("url_labels")
    assert project.listing("plan", "shop.yaml") == []
