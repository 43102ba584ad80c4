"""After a refresh the map is the sitemap as it is now, or stays as it was, with the error."""

import pytest

from tests.support import Reply, kind, page, sitemap


@pytest.fixture
def site(serve):
    return serve({path: page() for path in ("/a", "/b", "/c", "/d")})


def publish(site, *paths):
    site.routes["/sitemap.xml"] = sitemap(*map(site.url, paths)) if paths else Reply(status=404)


def use_sitemap(project, site, **params):
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")], **params))


@pytest.mark.parametrize(("backend", "params"), [("sqlite", {"limit": 2}), ("postgresql", {})])
def test_a_second_refresh_drops_what_has_left_the_sitemap(project, site, params):
    use_sitemap(project, site, **params)
    for paths in ["/a", "/b"], ["/b", "/c"]:
        publish(site, *paths)
        assert sorted(row["url"] for row in project.map("--refresh")) == [*map(site.url, paths)]

    project.crawl()
    assert sorted(site.pages()) == ["/b", "/c"]
    [run] = project.runs()
    assert (run["total"], run["pages"]["skipped"]) == (2, 0)


def test_a_failed_refresh_keeps_a_finished_map_and_leaves_no_run(project, site):
    use_sitemap(project, site)
    project.env["CRAWLPOLICY_KEEP_MAPS"] = "1"
    publish(site, "/a", "/b")
    project.crawl()
    before = project.map()

    publish(site)
    failed = project.cli("map", "shop", "--refresh", expect=1)
    assert "The map stays as it was" in failed.output
    assert "404" in failed.output
    assert project.map() == before
    assert [run["status"] for run in project.runs()] == ["completed"]


def test_a_failed_refresh_keeps_what_waits_and_the_next_run_reads_the_sitemap(project, site):
    use_sitemap(project, site)
    publish(site, "/a", "/b")
    before = project.map("--refresh")

    publish(site)
    assert "404" in project.cli("map", "shop", "--refresh", expect=1).output
    assert project.map() == before

    publish(site, "/b", "/d")
    project.crawl()
    assert sorted(site.pages()) == ["/b", "/d"]
    assert project.show()["notices"] == []


def test_the_map_names_llms_txt_as_the_source_of_its_pages(project, site):
    site.routes["/llms.txt"] = Reply(f"# Shop\n- [A]({site.url('/a')})", content_type="text/plain")
    project.policy(kind("llms_txt", urls=[site.url()]))
    assert [row["reason"] for row in project.map("--refresh")] == ["listed in llms.txt"]
