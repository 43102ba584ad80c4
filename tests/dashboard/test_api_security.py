"""Who gets a response from `serve`, and where its token ends up."""

import re
from threading import Event

import pytest

from crawlpolicy.dashboard.app import MAX_BODY_BYTES
from tests.support import page, wait_until


def session_of(served):
    response = served.get("/", token=None, params={"token": served.token})
    return {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}


def test_no_route_but_the_health_check_answers_without_the_token(served, project):
    project.policy("http://127.0.0.1:9/", name="unannounced")
    paths = served.get("/api/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path in paths for method in paths[path]]
    others = ("/", "/metrics", "/api/openapi.json", "/static/x.css", "/nowhere", "/healthz/x")
    assert len(routes) > 20
    for method, path in [*routes, *(("GET", path) for path in others)]:
        response = served.request(method, path, token=None)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        assert "unannounced" not in response.text
    assert served.get("/healthz", token=None).json() == {"status": "ok"}


def test_a_token_that_is_nearly_right_is_refused(served):
    cookie = session_of(served)["Cookie"].partition("=")[0]
    for wrong in ("", served.token[:-1], served.token + "x", served.token.swapcase(), "é"):
        for place in (
            {"headers": {"Authorization": f"Bearer {wrong}".strip()}},
            {"headers": {"Cookie": f"{cookie}={wrong}"}},
            {"params": {"token": wrong}},
        ):
            assert served.get("/api/runs", token=None, **place).status_code == 401, place
    for scheme, status in (("bearer", 200), ("Basic", 401)):
        headers = {"Authorization": f"{scheme} {served.token}"}
        assert served.get("/api/runs", headers=headers).status_code == status


def test_the_link_trades_the_token_for_a_cookie(served):
    response = served.get(f"/runs?policy=a%2Fb&token={served.token}", token=None)
    cookie = response.headers["Set-Cookie"]
    assert (response.status_code, response.headers["Location"]) == (303, "/runs?policy=a%2Fb")
    assert cookie.startswith(f"crawlpolicy_{served.url.rpartition(':')[2]}=")
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert served.token not in cookie
    assert served.get("/api/runs", token=None, headers=session_of(served)).status_code == 200
    for path in ("/%2F127.0.0.2/", "/%5C127.0.0.2/"):
        location = served.get(f"{path}?token={served.token}", token=None).headers["Location"]
        assert re.match(r"/[^/\\]", location)


def test_another_sites_request_changes_nothing(served, project):
    project.policy("http://127.0.0.1:9/")
    session = session_of(served)

    def block(headers):
        body = {"urls": ["http://127.0.0.1:9/a"]}
        path = "/api/blocklist/add?policy=shop"
        return served.post(path, json=body, token=None, headers=session | headers).status_code

    for headers in (
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": served.url + "0"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        assert block(headers) == 403, headers
    assert served.get("/api/blocklist?policy=shop").json()["items"] == []
    assert block({"Origin": served.url, "Sec-Fetch-Site": "same-origin"}) == 200
    for path, use, status in (
        ("/", "document", 200),
        ("/", "iframe", 403),
        ("/", "script", 403),
        ("/api/runs", "document", 403),
    ):
        headers = session | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        assert served.get(path, token=None, headers=headers).status_code == status, (path, use)


def test_a_browser_follows_the_link_from_another_site_but_not_its_form(served, serve, browser):
    served.project.policy("http://127.0.0.1:9/")
    form = f'<form method="post" action="{served.url}/api/runs?policy=shop"><button>Go</button>'
    far = serve({"/": page(served.link)}, host="127.0.0.2")
    near = serve({"/": page(body=form)})
    tab = browser.new_context().new_page()
    tab.goto(far.url())
    with tab.expect_navigation() as opened:
        tab.get_by_role("link").click()
    assert (opened.value.status, tab.url) == (200, f"{served.url}/")
    tab.goto(near.url())
    with tab.expect_navigation() as sent:
        tab.get_by_role("button").click()
    assert sent.value.status == 403
    assert served.get("/api/runs").json()["items"] == []


def test_every_answer_forbids_inline_script_framing_and_sniffing(served):
    for response in (
        *map(served.get, ("/", "/api/runs", "/nowhere", "/healthz")),
        served.get("/", token=None),
    ):
        directives = response.headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(directives)
        assert [each.split()[0] for each in directives if "unsafe" in each] == ["style-src-attr"]
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.headers["Referrer-Policy"] == "same-origin"
    assert served.get("/docs").status_code == 404


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(served):
    body, headers = b" " * (MAX_BODY_BYTES + 1), {"Content-Type": "application/json"}
    for data in (body, iter([body])):
        response = served.post("/api/policies/a.yaml/check", data=data, headers=headers)
        assert response.status_code == 413


def test_the_operators_token_is_printed_once_and_reaches_no_run(project, serve, start_serve):
    token = project.env["CRAWLPOLICY_TOKEN"] = "chosen+by/the=operator"
    site = serve({"/": page()})
    project.policy(site, fetch={"headers": {"X-Seen": "${CRAWLPOLICY_TOKEN:-unset}"}})
    served = start_serve()
    assert served.token == token
    assert served.get(served.link.removeprefix(served.url), token=None).status_code == 303
    served.ended(served.start_run())
    assert site.hits_on("/")[0].headers["X-Seen"] == "unset"
    assert served.process.output.count("chosen") == 1
    assert project.files_with("chosen") == [".output/0.out"]


@pytest.mark.parametrize("number", [2, 15], ids=["SIGINT", "SIGTERM"])
def test_a_run_outlives_serve(served, project, serve, number):
    release = Event()
    site = serve({"/": page("/a", hold=release), "/a": page()})
    project.policy(site)
    served.start_run()
    wait_until(site.pages)
    served.process.interrupt(number).wait(0)
    release.set()
    wait_until(lambda: project.runs()[0]["status"] == "completed")
    assert site.pages() == ["/", "/a"]


def test_serve_says_why_it_cannot_start(project, serve):
    busy = serve().port
    project.env["CRAWLPOLICY_TOKEN"] = "mine"
    for options, code, message in (
        (("--port", busy), 1, f"port {busy}: address already in use"),
        (("--policies", "scrapy.cfg"), 2, "takes a folder"),
        (("--env", "NOT_THERE"), 2, '"NOT_THERE" is not set'),
        (("--env", "CRAWLPOLICY_TOKEN"), 2, "never handed to a policy"),
    ):
        assert message in project.cli("serve", *options, expect=code).stderr
