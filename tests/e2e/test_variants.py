"""Each URL is asked for under exactly the variants that the policy spells out, one at a time."""

import re
from base64 import b64encode
from itertools import groupby, product
from threading import Event

from tests.support import Reply, hub, kind, page
from tests.support.blog import cookies_of


def test_twelve_variants_run_in_order_and_a_kill_resumes_in_the_same_one(serve, project):
    site = serve(hub(4))
    paths = list(site.routes)
    doomed = ("key-4711", "USD", "b")
    arrived, release = Event(), Event()

    def variant(hit):
        return tuple(map(cookies_of(hit).get, ["session", "currency", "group"]))

    def stall(hit):
        if variant(hit) != doomed:
            return page()
        arrived.set()
        return page(hold=release)

    site.routes["/3"] = stall
    project.env["SESSION"] = "key-4711"
    project.policy(
        site,
        simulation={
            "roles": [{"name": "member", "cookies": {"session": "${SESSION}"}}],
            "cookies": {"currency": ["USD", "EUR"], "group": ["a", "b", "c"]},
        },
    )
    assert re.search(r"\b12 variants", project.cli("validate", "shop.yaml").output)
    project.start_crawl().wait_until(arrived.is_set).kill()
    killed_at = len(site.hits)
    release.set()
    paused = project.show(1)
    project.crawl()

    expected = list(product([None, "key-4711"], ["USD", "EUR"], ["a", "b", "c"]))
    hits = [hit for hit in site.hits if hit.target in paths]
    assert {(hit.target, variant(hit)) for hit in hits} == set(product(paths, expected))
    assert [each for each, _ in groupby(hits, variant)] == expected
    assert next(variant(hit) for hit in site.hits[killed_at:] if hit.target in paths) == doomed
    assert len([hit for hit in hits if variant(hit) != doomed]) == 11 * len(paths)

    assert [each["done"] for each in paused["variants"]] == [True] * 7 + [False] * 5
    run = project.show(1)
    assert run["status"] == "completed"
    assert [(each["name"], each["done"], each["pages"]["fetched"]) for each in run["variants"]] == [
        (f"{role} currency={currency} group={group}", True, len(paths))
        for role, currency, group in product(["guest", "member"], ["USD", "EUR"], "abc")
    ]


def test_a_guest_sends_exactly_its_cookies_and_follows_its_own_links(serve, project):
    def home(hit):
        links = ["/all", "/app"] if "Mobile" in hit.headers["User-Agent"] else ["/all"]
        return page(*links, headers={"Set-Cookie": ["tracker=1", "zone=changed"]})

    site = serve({"/": home, "/all": page(), "/app": page()})
    cookies = {"zone": ["007", "", None], "currency": ["USD", None]}
    project.policy(site, simulation={"cookies": cookies, "devices": ["desktop", "mobile"]})
    project.crawl()

    sent = ["zone=007; currency=USD", "zone=007", "zone=; currency=USD", "zone=", "currency=USD"]
    sent.append(None)

    def seen(path):
        hits = site.hits_on(path)
        return [(hit.headers["Cookie"], "Mobile" in hit.headers["User-Agent"]) for hit in hits]

    assert seen("/") == seen("/all") == list(product(sent, [False, True]))
    assert seen("/app") == list(product(sent, [True]))
    rows = project.map("--variant", "mobile zone=(none) currency=(none)")
    assert [row["variant"] for row in rows] == ["guest zone=(none) currency=(none) mobile"] * 3


def test_fixed_credentials_go_only_with_their_role_and_only_to_the_seed_hosts(serve, project):
    other = serve({"/linked": page(), "/moved": page()}, host="127.0.0.2")
    site = serve(
        {
            "/": page("/a", "/away", other.url("/linked")),
            "/a": page(),
            "/away": Reply(status=302, headers={"Location": other.url("/moved")}),
        }
    )
    secrets = {"COOKIE": "cookie-93f1c7", "KEY": "key-51d0be", "PASSWORD": "password-7a44e2"}
    basic = b64encode(f"ann:{secrets['PASSWORD']}".encode()).decode()
    project.env |= secrets
    roles = [
        {"name": "partner", "cookies": {"pass": "${COOKIE}"}},
        {"name": "robot", "headers": {"X-Partner": "${KEY}"}},
        {"name": "staff", "basic": {"user": "ann", "password": "${PASSWORD}"}},
    ]
    project.policy(
        site,
        filters=[kind("url_patterns", allow=[{"hostname": site.host}, {"hostname": other.host}])],
        simulation={"guest": False, "roles": roles},
    )
    project.scrapy_crawl("-L", "DEBUG", "-o", "pages.jsonl")

    def credentials(hit):
        return tuple(hit.headers[name] for name in ["Cookie", "X-Partner", "Authorization"])

    for path in ["/a", "/away"]:
        assert [credentials(hit) for hit in site.hits_on(path)] == [
            (f"pass={secrets['COOKIE']}", None, None),
            (None, secrets["KEY"], None),
            (None, None, f"Basic {basic}"),
        ]
    assert (None, None, None) not in map(credentials, site.hits_on("/")), "there is no guest"
    assert set(other.pages()) == {"/linked", "/moved"}
    assert set(map(credentials, other.hits)) == {(None, None, None)}
    assert project.files_with(*secrets.values(), basic) == []
