"""Pages that are not due are not fetched, but still lead on."""

from tests.support import Reply, kind
from tests.support.library import article, stamps, synced


def test_the_children_of_a_hub_that_is_not_due_stay_and_are_visited(serve, project):
    site = serve({"/": article("Hub", "/child", "/late"), "/child": article("Child")})
    site.routes["/late"] = Reply(status=404)
    folder = project.folder / "out"

    def crawl(delay):
        site.forget()
        project.policy(site, filters=[kind("recrawl", minimum_delay=delay)], sync={"dir": "out"})
        project.crawl()
        return sorted(site.pages())

    assert crawl("1h") == ["/", "/child", "/late"]
    before = stamps(folder)
    site.routes["/late"] = article("Late")

    assert crawl("1h") == ["/late"]
    rows = project.rows(site)
    assert [rows[path]["status"] for path in ("/", "/child")] == ["skipped", "skipped"]
    assert rows["/child"]["reason"].startswith("recrawl")
    assert synced(folder, site).keys() == {"/", "/child", "/late"}
    assert stamps(folder).items() > before.items()
    assert project.listing("plan", "shop.yaml") == []

    assert crawl("1ms") == ["/", "/child", "/late"]


def test_only_the_global_scope_counts_another_policys_runs(serve, project):
    site = serve({"/": article("Hub", "/a", "/b"), "/a": article("A"), "/b": article("B")})

    def crawl(name, scope, *filters):
        site.forget()
        recrawl = kind("recrawl", minimum_delay="never", scope=scope)
        project.policy(site, name=name, filters=[recrawl, *filters])
        project.crawl()
        return sorted(site.pages())

    without_b = kind("exclude", urls=[site.url("/b")])
    assert crawl("first", "local", without_b) == ["/", "/a"]
    assert crawl("second", "local", without_b) == ["/", "/a"]
    assert crawl("third", "global") == ["/b"]
    assert crawl("third", "global") == []
