"""A sitemap's dates spare requests, as long as they are true."""

from tests.support import Reply, kind
from tests.support.library import article, synced

OLD, NEW = "2020-01-01", "2020-02-02T10:00:00+01:00"


def dated_site(serve, count):
    dates = {f"/{n}": OLD for n in range(count)}
    site = serve({path: article(f"Page {path}") for path in dates})

    def sitemap(hit):
        entries = (f"<url><loc>{p}</loc><lastmod>{d}</lastmod></url>" for p, d in dates.items())
        return f"<urlset>{''.join(entries)}</urlset>"

    site.routes["/sitemap.xml"] = sitemap
    return site, dates


def test_true_dates_spare_requests_and_false_ones_are_found_out(serve, project):
    site, dates = dated_site(serve, 30)
    site.routes["/2"] = Reply(status=301, headers={"Location": "/2/"})
    site.routes["/2/"] = article("Moved")
    recrawl = kind("recrawl", minimum_delay="1ms", lastmod=True)
    project.policy(kind("sitemap", urls=site.url()), filters=[recrawl], sync={"dir": "out"})
    project.crawl()

    site.forget()
    site.routes |= {"/0": article("Edited"), "/2/": article("Edited too")}
    dates["/0"] = dates["/2"] = NEW
    del dates["/1"], site.routes["/1"]
    assert "not trusted" not in project.crawl().output
    assert len(site.pages()) == 4 + 5
    assert {"/0", "/1", "/2", "/2/"} < set(site.pages())
    assert synced(project.folder / "out", site).keys() == dates.keys() - {"/2"} | {"/2/"}

    site.forget()
    site.routes |= {
        path: article(f"Page {path}, edited") for path in dates if path not in ("/0", "/2")
    }
    assert "not trusted" in project.crawl().output
    assert sorted(site.pages()) == sorted([*dates, "/2/"])


def test_without_sync_the_body_shows_a_false_date_and_the_delay_holds(serve, project):
    site, dates = dated_site(serve, 12)
    site.routes["/llms.txt"] = "\ufeff# Site\r\n\r\n- [One](extra#top): notes\r\n\r\n`[no](/code)`"
    site.routes["/extra"] = article("Extra")
    seeds = kind("sitemap", urls=site.url()), kind("llms_txt", urls=site.url())
    project.policy(*seeds, filters=[kind("recrawl", minimum_delay="30d", lastmod=True)])
    project.crawl()
    assert set(site.pages()) == {*dates, "/llms.txt", "/extra"}

    site.forget()
    site.routes |= {path: article(f"Quietly edited {path}") for path in dates}
    dates["/0"] = NEW
    assert "not trusted" in project.crawl().output
    assert len(site.pages()) == len(["/llms.txt", "/0"]) + 5
