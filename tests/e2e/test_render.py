"""Pages are read as a real Chromium leaves them, and all that it asks for obeys the policy."""

import os
import select
import signal
import socket
import subprocess
from threading import Event

import pytest

from tests.support import Reply, kind, require
from tests.support.blog import cookies_of
from tests.support.server import in_turn

APP = """
fetch("/api" + location.pathname + location.hash.slice(1)).then((response) => response.text())
    .then((html) => { document.querySelector("main").innerHTML = html; });
"""
SHELL = "<!doctype html><title>App</title><main></main><script src=/app.js></script>"


@pytest.fixture(autouse=True)
def _chromium():
    require("chromium")


def script(code):
    return Reply(code, content_type="text/javascript")


def running(code, before=""):
    return f"<!doctype html><body>{before}<script>{code}</script>"


def app():
    return {
        "/": Reply(SHELL, headers={"ETag": '"shell"'}),
        "/next": SHELL,
        "/app.js": Reply(status=302, headers={"Location": "/app.1.js"}),
        "/app.1.js": script(APP),
        "/api/": "<h1>Café</h1><p>Only a script knows this.</p><a href=/next>Next</a>",
        "/api/next": "<h1>Second</h1><p>Nor is this in the source.</p>",
    }


def documents(project):
    return "".join(path.read_text() for path in (project.folder / "documents").rglob("*.md"))


def test_a_page_made_by_scripts_is_crawled_and_synced_with_the_delay_kept(serve, project):
    site = serve(app())
    project.policy(site, fetch={"render": None}, sync={}, impact=[{"site": "*", "delay": "300ms"}])
    project.crawl()

    assert sorted(site.pages()) == sorted(app())
    assert site.shortest_rest() >= 0.3
    assert "# Café" in documents(project)
    assert "Nor is this in the source." in documents(project)

    site.routes["/api/"] = "<h1>Café</h1><p>The data has changed, the shell has not.</p>"
    project.crawl()
    assert "The data has changed" in documents(project)
    assert not any("If-None-Match" in hit.headers for hit in site.hits_on("/"))


def test_only_matching_pages_are_rendered(serve, project):
    site = serve(app())
    project.policy(site, fetch={"render": {"urls": [r"\d/$"]}})
    project.crawl()

    assert "/next" in site.pages()
    assert "/api/next" not in site.pages()


def test_the_browser_gets_the_fragment(serve, project):
    site = serve(app() | {"/api/": "<a href='#deep'>In</a>", "/api/deep": "<p>Deep</p>"})
    mutators = [kind("sanitize", strip_fragment=False)]
    project.policy(site, fetch={"render": {}}, mutators=mutators)
    project.crawl()

    assert "/api/deep" in site.pages()


def test_sub_requests_obey_the_rules_and_keep_the_identity_at_home(serve, project):
    friend, stranger = serve(host="127.0.0.2"), serve(host="127.0.0.3")
    asked = ["/open", "/secret", "/denied", "/logout", "/hop", "/out", friend.url("/direct")]
    site = serve(
        {
            "/robots.txt": Reply("User-agent: *\nDisallow: /secret", content_type="text/plain"),
            "/docs/": running(f"for (const url of {asked}) fetch(url)", "<img src=/a.png>"),
            "/hop": Reply(status=302, headers={"Location": friend.url("/hopped")}),
            "/out": Reply(status=302, headers={"Location": stranger.url()}),
        }
    )
    role = {"name": "member", "cookies": {"session": "key-1"}, "headers": {"X-Member": "yes"}}
    project.policy(
        site.url("/docs/"),
        fetch={"render": {}},
        filters=[
            kind("regex_patterns", allow=["/docs/", r"http://127\.0\.0\.2:"], deny=["/denied"])
        ],
        simulation={"roles": [role], "cookies": {"currency": ["EUR"]}},
    )
    project.crawl()

    members = [hit for hit in site.hits if cookies_of(hit).get("session")]
    assert {hit.target for hit in members} == {"/docs/", "/open", "/hop", "/out"}
    assert all(hit.headers["X-Member"] and cookies_of(hit)["currency"] for hit in members)
    assert not {"/secret", "/denied", "/a.png"} & set(site.paths())
    assert set(friend.pages()) == {"/direct", "/hopped"}
    assert not any("Cookie" in hit.headers or "X-Member" in hit.headers for hit in friend.hits)
    assert stranger.hits == []


def test_the_browser_has_no_network_of_its_own(serve, project, cleanup):
    tcp = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    udp = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    at, stun = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
    code = f"""
        new WebSocket("ws://{at}/"); open("http://{at}/"); navigator.sendBeacon("http://{at}/");
        document.querySelector("a").click();
        navigator.serviceWorker.register("/worker.js");
        const peer = new RTCPeerConnection({{iceServers: [
            {{urls: "stun:{stun}"}},
            {{urls: "turn:{at}?transport=tcp", username: "a", credential: "b"}}]}});
        peer.createDataChannel("x"); peer.setLocalDescription();
        setTimeout(() => document.body.innerHTML = "<h1>Done</h1>", 1500);
    """
    markup = f"""<link rel=preconnect href=http://{at}><link rel=prefetch href=http://{at}/>
        <iframe src=http://{at}/></iframe><a target=_blank href=http://{at}/>Out</a>"""
    site = serve({"/": running(code, markup)})
    project.policy(site, fetch={"render": {"wait_for": "h1"}})
    project.crawl()

    assert project.rows(site)["/"]["status"] == "fetched"
    assert select.select([tcp, udp], [], [], 0)[0] == []
    assert site.pages() == ["/"]


def test_a_script_that_leaves_gives_a_link_and_loses_nothing(serve, project):
    site = serve({"/": running("location.href = '/away'") + "<a href=/later>Later</a>"})
    project.policy(site, fetch={"render": {}})
    project.crawl()

    assert sorted(site.pages()) == ["/", "/away", "/later"]


def test_waiting_for_a_slot_uses_up_no_timeout(serve, project):
    code = "Promise.all([1, 2, 3, 4, 5, 6, 7].map((n) => fetch('/' + n)))"
    site = serve({"/": running(code + ".then(() => document.body.innerHTML = '<h1>Done</h1>')")})
    fetch = {"timeout": "5s", "render": {"wait_for": "h1"}}
    project.policy(site, fetch=fetch, impact=[{"site": "*", "delay": "1s"}])
    project.crawl()

    assert project.rows(site)["/"]["status"] == "fetched"
    assert len(site.pages()) == 8


@pytest.mark.parametrize(
    ("code", "render", "reason"),
    [
        ("", {"wait_for": "#never"}, 'render: nothing matched wait_for "#never"'),
        ("while (true);", {}, "render: the page's scripts were still running"),
        ("fetch('/broken')", {}, "/broken (HTTP 500"),
    ],
)
def test_a_page_that_is_never_whole_fails_with_its_reason(serve, project, code, render, reason):
    site = serve({"/": running(code), "/broken": Reply(status=500)})
    project.policy(site, fetch={"timeout": "4s", "retries": 0, "render": render})
    project.crawl(expect=(0, 1))

    row = project.rows(site)["/"]
    assert row["status"] == "failed"
    assert reason in row["reason"]


def test_ctrl_c_pauses_in_the_middle_of_a_page(serve, project):
    site = serve({"/": running("fetch('/begun')")})
    project.policy(site, fetch={"timeout": "10m", "render": {"wait_for": "#never"}})
    project.start_crawl().wait_until(lambda: site.hits_on("/begun")).interrupt().wait()

    assert project.show()["status"] == "paused"
    assert project.rows(site)["/"]["status"] == "waiting"


def child_of(pid):
    [child] = subprocess.check_output(["pgrep", "-P", str(pid)]).split()
    return int(child)


def test_a_crashed_browser_is_replaced(serve, project):
    site = serve(app())
    site.routes["/api/"] = in_turn(Reply(hold=(release := Event())), app()["/api/"])
    project.policy(site, fetch={"render": {}})
    crawl = project.start_crawl().wait_until(lambda: site.hits_on("/api/"))
    os.kill(child_of(child_of(crawl.pid)), signal.SIGKILL)
    release.set()
    crawl.wait()

    assert "/api/next" in site.pages()


@pytest.mark.parametrize("render", [{"executable": "no/such/browser"}, {}])
def test_a_missing_browser_is_refused_before_any_request(serve, project, render):
    site = serve(app())
    project.env |= {"PATH": str(project.folder), "PLAYWRIGHT_BROWSERS_PATH": str(project.folder)}
    project.policy(site, fetch={"render": render})

    assert "playwright install chromium" in project.crawl(expect=1).output
    assert site.hits == []


def test_a_browser_that_does_not_start_ends_the_run(serve, project):
    site = serve(app())
    project.policy(site, fetch={"render": {"executable": "false"}})

    assert "did not start" in project.crawl(expect=1).output
    assert project.rows(site)["/"]["status"] == "waiting"
