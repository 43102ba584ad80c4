"""A role logs in, stays logged in, changes nothing and gives no secret away."""

from urllib.parse import quote, quote_plus

import pytest

from tests.support import Reply, kind, page, redirect
from tests.support.blog import ACTIONS, DISGUISED_LOGOUT, DRAFT, LOGIN, PASSWORD, Blog, cookies_of


def test_an_administrator_changes_nothing_and_leaves_no_secret_behind(serve, project):
    other = serve({"/linked": page(), "/moved": page()}, host="127.0.0.2")
    help_page = "/wp-admin/help.php"
    site = serve({"/away": redirect(other.url("/moved")), help_page: page(*ACTIONS)})
    blog = Blog(site, links=["/away", other.url("/linked"), help_page])
    role = blog.role(follow_links=True, allow_unsafe=[r"/wp-admin/help\.php"])
    project.policy(
        site,
        filters=[kind("url_patterns", allow=[{"hostname": site.host}, {"hostname": other.host}])],
        simulation={"roles": [role]},
    )
    project.scrapy_crawl("-L", "DEBUG", "-o", "pages.jsonl")

    assert blog.damage == []
    assert set(blog.read) == {"/", *blog.posts, DRAFT}
    [session] = blog.sessions
    assert len(site.hits_on(DISGUISED_LOGOUT)) == 1
    assert cookies_of(site.hits_on(help_page)[-1])["wordpress_logged_in"] == session
    rows = {row["url"]: row for row in project.map("--variant", "admin")}
    for url in map(site.url, ACTIONS):
        assert (rows[url]["status"], rows[url]["reason"][:6]) == ("skipped", "unsafe")

    assert set(other.pages()) == {"/linked", "/moved"}
    assert {(hit.method, hit.headers["Cookie"]) for hit in other.hits} == {("GET", None)}
    assert project.files_with("DEBUG")
    assert "pages.jsonl" in project.files_with(DRAFT)
    spellings = [PASSWORD, quote(PASSWORD), quote_plus(PASSWORD)]
    assert project.files_with(session, *spellings) == ["shop.yaml"]


def test_a_wrong_password_ends_in_error_and_is_not_crawled_as_a_guest(serve, project):
    blog = Blog(serve())
    project.env["WP_PASSWORD"] = "last-years-password"
    project.policy(blog.site, simulation={"roles": [blog.role(password="${WP_PASSWORD}")]})
    crawl = project.crawl(expect=1)

    [run] = project.runs()
    assert run["status"] == "error"
    assert "admin" in run["reason"]
    assert "log" in run["reason"].replace(LOGIN, "").replace("logged-in", "")
    assert run["reason"] in crawl.output
    assert [hit.method for hit in blog.site.hits].count("POST") == 1, "more would lock the account"
    assert [len(blog.site.hits_on(post)) for post in blog.posts] == [1, 1, 1], "the guest's"
    assert project.files_with("last-years-password") == []


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_lost_session_is_renewed_and_no_page_is_left_as_a_guest_saw_it(
    serve, project, concurrency
):
    blog = Blog(serve(delay=0.02), posts=20, session_pages=8)
    project.policy(
        blog.site,
        impact=[{"site": "*", "concurrency": concurrency}],
        simulation={"roles": [blog.role()]},
    )
    project.crawl()

    assert set(blog.read) == {"/", *blog.posts}, "what the guests found, and no member's link"
    assert len(blog.sessions) == 3, "one login for each loss, however many requests noticed it"
    assert blog.site.peak_concurrency() <= concurrency
    assert blog.damage == []
    assert [row["status"] for row in project.map("--variant", "admin")] == ["fetched"] * 21


def test_a_dead_session_that_is_sent_to_a_paywall_loses_no_page(serve, project):
    site, pages_left = serve(), {}

    def log_in(hit):
        if hit.method == "GET":
            return '<form method="post"><input name="pwd" type="password"></form>'
        pages_left[session := f"s={len(pages_left)}"] = 4
        return page(body="<p class=member>", headers={"Set-Cookie": session})

    def members_only(hit):
        session = hit.headers["Cookie"]
        pages_left[session] -= 1
        links = [f"/{n}" for n in range(8)]
        return (
            page(*links, body="<p class=member>") if pages_left[session] >= 0 else redirect("/join")
        )

    site.routes = {"/login": log_in, "/join": page(), "/robots.txt": ""}
    site.fallback = members_only
    login = {"url": site.url("/login"), "fields": {"pwd": "hunter2"}}
    role = {"name": "member", "login": login, "check": {"selector": ".member"}}
    project.policy(site, simulation={"guest": False, "roles": [role]})
    project.crawl()

    assert [row["status"] for row in project.map()] == ["fetched"] * 9


def test_without_a_check_no_document_is_the_login_form(serve, project):
    site, pages_left = serve(), {}
    form = '<h1>Log in</h1><form method="post"><input name="pwd" type="password"></form>'

    def log_in(hit):
        if hit.method == "GET":
            return form
        pages_left[session := f"s={len(pages_left)}"] = 5
        return page(headers={"Set-Cookie": session})

    def members_only(hit):
        pages_left[session := hit.headers["Cookie"]] -= 1
        article = page(*[f"/{n}" for n in range(9)], body=f"<p>Article {hit.target}</p>")
        return article if pages_left[session] >= 0 else form

    site.routes = {"/login": log_in, "/robots.txt": ""}
    site.fallback = members_only
    role = {"name": "member", "login": {"url": site.url("/login"), "fields": {"pwd": "hunter2"}}}
    project.policy(site, simulation={"guest": False, "roles": [role]}, sync={})
    project.crawl()

    documents = [path.read_text() for path in (project.folder / "documents").rglob("*.md")]
    assert ["Article" in text for text in documents] == [True] * 10
    assert len(pages_left) == 2


def test_a_page_that_stays_the_login_form_fails_and_a_digest_challenge_is_named(serve, project):
    form = '<h1>Log in</h1><form method="post"><input name="pwd" type="password"></form>'
    site = serve({"/": page("/staff", "/old", body="<p>Home</p>"), "/staff": form})
    site.routes["/old"] = Reply("", 401, {"WWW-Authenticate": 'Digest realm="a", nonce="1"'})
    site.routes["/login"] = lambda hit: (
        form if hit.method == "GET" else page(headers={"Set-Cookie": "s=1"})
    )
    role = {"name": "member", "login": {"url": site.url("/login"), "fields": {"pwd": "hunter2"}}}
    project.policy(site, simulation={"guest": False, "roles": [role]})
    project.crawl()

    rows = project.rows(site)
    assert rows["/staff"]["status"] == "failed"
    assert "asks for Digest" in rows["/old"]["reason"]
