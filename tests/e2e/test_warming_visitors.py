"""What visitors really ask for is warm: pagination, assets, alternates and a log's top pages."""

from base64 import b64decode

from tests.support import Reply, kind, page, sitemap
from tests.support.caches import cached

PIXEL = b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
HEAD = """<link rel=icon href="data:,"><link rel=stylesheet href="/theme/style.css?ver=6.1">
<script src="/theme/menu.js"></script><script type=module src="/theme/view.js"></script>"""
CSS = """@import "parts/base.css"; @font-face {font-family: Pot; src: url(pot.woff2)}
body {font-family: Pot}"""


def blog():
    """A site of WordPress's shape. Each asset is cached by the headers that it is asked with."""

    def asset(body, content_type):
        return Reply(body, content_type=content_type, headers={"Vary": "Accept, Origin"})

    def listing(number):
        more = f'<a href="/page/{number + 1}/">Older posts</a>' if number < 3 else ""
        image = f'<img src="/pot{number}.gif" srcset="/resize?pot={number} 1x, /big.gif 2x">'
        return page("/unlisted/", head=HEAD, body=image + more)

    images = ["/big.gif", "/theme/parts/paper.gif"]
    images += [path for n in (1, 2, 3) for path in (f"/pot{n}.gif", f"/resize?pot={n}")]
    return dict.fromkeys(images, asset(PIXEL, "image/gif")) | {
        "/": listing(1),
        "/page/2/": listing(2),
        "/page/3/": listing(3),
        "/theme/style.css?ver=6.1": asset(CSS, "text/css"),
        "/theme/parts/base.css": asset("body {background: url('paper.gif')}", "text/css"),
        "/theme/pot.woff2": asset("font", "font/woff2"),
        "/theme/menu.js": asset("", "text/javascript"),
        "/theme/view.js": asset('import "./store.js"', "text/javascript"),
        "/theme/store.js": asset("", "text/javascript"),
    }


def test_after_the_drafted_policy_a_visitor_who_pages_through_a_blog_only_hits(
    project, serve, varnish, browser
):
    routes = blog()
    site = serve(routes | {"/sitemap.xml": lambda hit: sitemap(f"{front}/")})
    front = varnish(site)
    project.cli("init", front, "--for", "warm", "-o", "blog.yaml")

    project.crawl("-a", "max_load=1000", policy="blog.yaml")

    assert set(site.paths()) == {*routes, "/robots.txt", "/sitemap.xml"}
    site.forget()
    tab, asked = browser.new_page(), set()
    tab.on("response", lambda response: asked.add(response.url.removeprefix(front)))
    tab.goto(front)
    for number in (2, 3):
        tab.evaluate("document.fonts.ready")
        tab.click("text=Older posts")
        tab.wait_for_url(f"{front}/page/{number}/")
    assert asked >= {path for path in routes if ".gif" not in path or "paper" in path}
    assert site.paths() == []


def test_a_logs_top_pages_are_warmed_in_every_variant_before_the_rest(project, serve):
    routes = {path: cached(page("/unlisted")) for path in ("/a", "/tail", "/de/tail", "/b/page/2")}
    site = serve(routes | {"/b": cached(page("/b/page/2")), "/sitemap.xml": lambda hit: entries})
    alternate = f'<xhtml:link rel="alternate" hreflang="de" href="{site.url("/de/tail")}"/>'
    entries = Reply(f"<urlset><url><loc>{site.url('/tail')}</loc>{alternate}</url></urlset>")
    visits = ["/rare", *["/a"] * 2, *["/b"] * 3, *["/?add-to-cart=1"] * 4]
    project.write("access.log", "".join(f'- - - [-] "GET {v} HTTP/1.1" 200 5\n' for v in visits))
    project.policy(
        kind("sitemap", urls=site.url("/sitemap.xml"), follow_links=False, alternates=True),
        kind("access_log", file="access.log*", site=site.origin, top=2),
        cache={"verify": False, "pagination": True},
        simulation={"cookies": {"currency": ["USD", "EUR"]}},
        impact=[{"site": "*", "concurrency": 1}],
    )

    project.crawl()

    pages = [path for path in site.paths() if path not in ("/robots.txt", "/sitemap.xml")]
    assert pages[:4] == ["/b", "/a", "/b", "/a"]
    assert sorted(pages[4:]) == sorted(["/tail", "/de/tail", "/b/page/2"] * 2)
    assert "0 gained, 0 lost" in project.cli("plan", "shop.yaml").output
