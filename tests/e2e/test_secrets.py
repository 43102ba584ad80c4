"""Secrets are sent where they belong, are stored nowhere, and spoil nothing else."""

from base64 import b64encode

from tests.support import Reply, hub, kind, page, redirect, robots, sitemap

KEY, ROTATED = "k9Zq81LmPw", "p0Xw72KnQr"


def documents(project):
    return "".join(path.read_text() for path in (project.folder / "out").rglob("*.md"))


def test_a_roles_ordinary_cookie_changes_no_request_and_no_document(serve, project):
    site = serve({"/": page("/business/"), "/business/": "<p>Our business plan</p>"})
    role = {"name": "business", "cookies": {"account_type": "business"}}
    project.policy(site, simulation={"guest": False, "roles": [role]}, sync={"dir": "out"})
    project.crawl()

    assert site.pages() == ["/", "/business/"]
    assert "Our business plan" in documents(project)
    assert {row["variant"] for row in project.map()} == {"business"}


def test_a_seeds_key_is_sent_to_its_origin_only_and_is_stored_nowhere(serve, project):
    other, site = serve(hub(0), host="127.0.0.2"), serve({})

    def use(key):
        project.env["API_KEY"] = key
        links = (f"/moved?key={key}", other.url(f"/?key={key}"), other.url("/"))
        site.routes = {
            f"/x?key={key}": "".join(f'<p><a href="{to}">Use {key}</a></p>' for to in links),
            f"/moved?key={key}": redirect(f"/{key}/new"),
            f"/{key}/new": "<p>New</p>",
            f"/sitemap?key={key}": redirect(f"/sitemap2?key={key}"),
            f"/sitemap2?key={key}": sitemap(site.url(f"/listed?key={key}")),
            f"/listed?key={key}": "<p>Listed</p>",
        }

    project.policy(
        site.url("/x?key=${API_KEY}"),
        kind("sitemap", urls=[site.url("/sitemap?key=${API_KEY}")]),
        filters=[kind("url_patterns", allow=[{"hostname": site.host}, {"hostname": other.host}])],
        sync={"dir": "out"},
    )
    use(KEY)
    project.scrapy_crawl("-L", "DEBUG", "-o", "pages.jsonl")
    assert sorted(site.paths()) == sorted(["/robots.txt", *site.routes])
    first = set(project.rows(site))

    site.forget()
    use(ROTATED)
    project.crawl()
    assert sorted(site.paths()) == sorted(site.routes)

    rows = project.rows(site)
    assert set(rows) == first
    assert rows["/x?key=${API_KEY}"]["status"] == "fetched"
    assert rows[other.url("/?key=${API_KEY}")]["reason"].startswith("unsafe")
    assert set(other.pages()) == {"/"}
    assert "/x?key=${API_KEY}" in documents(project)
    project.cli("test", "shop.yaml", site.url(f"/x?key={ROTATED}"), "--offline")
    assert project.files_with(KEY, ROTATED) == []
    assert not [path for path in project.folder.rglob("*") if KEY.lower() in path.name.lower()]


def test_robots_txt_behind_basic_authentication_is_obeyed(serve, project):
    token = "Basic " + b64encode(f"ann:{KEY}".encode()).decode()
    locked = Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="staging"'})
    routes = hub(2) | {"/robots.txt": robots("User-agent: *", "Disallow: /1")}
    site, foreign = serve({}), serve({"/rules": locked}, host="127.0.0.3")
    site.fallback = lambda hit: (
        routes[hit.target] if hit.headers["Authorization"] == token else locked
    )
    moved = serve(hub(0) | {"/robots.txt": redirect(foreign.url("/rules"))}, host="127.0.0.2")
    role = {"name": "staff", "basic": {"user": "ann", "password": KEY}}
    project.policy(
        site, moved, simulation={"guest": False, "roles": [role]}, fetch={"allow_private": True}
    )
    project.crawl()

    assert site.pages() == ["/", "/2"]
    assert [hit.headers["Authorization"] for hit in foreign.hits] == [None]


def test_neither_a_407_nor_a_stored_refusal_of_a_seed_outlasts_its_cause(serve, project):
    site = serve(hub(2) | {"/robots.txt": Reply(status=407)})
    project.policy(site)
    assert "407" in project.crawl(expect=1).output
    site.routes["/robots.txt"] = robots("User-agent: *", "Disallow: /")
    project.crawl(expect=1)
    assert site.paths() == ["/robots.txt"] * 2

    site.routes["/robots.txt"] = robots("User-agent: *", "Disallow: /1")
    project.crawl()
    assert site.pages() == ["/", "/2"]


def test_a_link_with_the_session_in_it_is_requested_whole_and_not_stored(serve, project):
    site = serve({"/": page(f"/next?s={KEY}"), f"/next?s={KEY}": page()})
    project.env["SID"] = KEY
    role = {"name": "member", "cookies": {"sid": "${SID}"}}
    project.policy(site, simulation={"guest": False, "roles": [role]})
    project.crawl()

    assert site.pages() == ["/", f"/next?s={KEY}"]
    assert project.files_with(KEY) == []


def test_a_key_that_the_site_repeats_in_a_header_is_not_stored(serve, project):
    repeated = {"ETag": f'"{KEY}"', "Surrogate-Key": f"home user-{KEY}", "Vary": KEY}
    site = serve({"/": Reply("<p>Hello</p>", headers=repeated)})
    project.env["API_KEY"] = KEY
    project.policy(
        site,
        fetch={"headers": {"X-Api-Key": "${API_KEY}"}},
        cache={"verify": False},
        sync={"dir": "out"},
    )
    project.crawl()

    assert project.rows(site)["/"]["tags"] == ["home", "user-***"]
    assert "Hello" in documents(project)
    assert project.files_with(KEY, KEY.lower()) == []
