"""A project's download handlers, HTTP cache and settings, under the `site` spider."""

import json
from base64 import b64encode
from threading import Event

from benchmarks.nginx import free_port
from tests.support import Reply, hub, page, redirect, robots
from tests.support.scrapy_project import use_bundled_suffixes

OPEN = robots("User-agent: *", "Disallow: /3")


def flags(**settings):
    pairs = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items())
    return [word for pair in pairs for word in ("-s", pair)]


def test_with_zyte_api_every_request_goes_through_the_api_within_the_rule(serve, project):
    site = serve({**hub(5), "/robots.txt": OPEN, "/1": redirect("/6"), "/6": page()})

    def extract(hit):
        url = json.loads(hit.body)["url"]
        reply = site.routes[url.removeprefix(site.origin)]
        headers = {"Content-Type": reply.content_type, **reply.headers}
        fields = {
            "url": url,
            "statusCode": reply.status,
            "httpResponseBody": b64encode(reply.body.encode()).decode(),
            "httpResponseHeaders": [{"name": k, "value": v} for k, v in headers.items()],
        }
        return Reply(json.dumps(fields), content_type="application/json")

    api = serve({"/extract": extract}, host="127.0.0.2")
    project.policy(site, impact=[{"site": site.host, "concurrency": 1, "delay": "100ms"}])
    use_bundled_suffixes(project)
    addons = {"scrapy_zyte_api.Addon": 500}
    crawl = project.scrapy_crawl(*flags(ADDONS=addons, ZYTE_API_KEY="k", ZYTE_API_URL=api.url()))

    asked = [json.loads(hit.body)["url"].removeprefix(site.origin) for hit in api.hits]
    assert sorted(asked) == ["/", "/1", "/2", "/4", "/5", "/6", "/robots.txt"]
    assert site.hits == []
    assert api.shortest_rest() >= 0.1
    assert "cannot be pinned" in crawl.output
    assert "CookiesMiddleware" not in crawl.output


def test_scrapys_http2_handler_crawls_nginx_over_http2(project, nginx, authority, tmp_path):
    project.write("www/index.html", '<a href="/a.html">a</a>')
    project.write("www/a.html", "<p>a</p>")
    port, pem = free_port(), authority.certificate.with_name("server.pem")
    authority.issue("site.test")
    server = nginx(
        project.folder / "www",
        f"listen 127.0.0.1:{port} ssl http2; ssl_certificate {pem}; ssl_certificate_key {pem};"
        'if ($server_protocol != "HTTP/2.0") { return 505; }',
    )
    project.hosts["site.test"] = "127.0.0.1"
    project.env["SSL_CERT_FILE"] = str(authority.certificate)
    project.policy(f"https://site.test:{port}/", fetch={"allow_private": True})
    handler = "scrapy.core.downloader.handlers.http2.H2DownloadHandler"
    project.scrapy_crawl(*flags(DOWNLOAD_HANDLERS={"https": handler}))

    assert server.html_pages() == ["/", "/a.html"]


def test_scrapy_impersonate_is_used_and_server_ip_is_refused_beside_it(serve, project):
    site = serve({**hub(3), "/robots.txt": OPEN})
    project.write(
        "theirs.py",
        "class Chrome:\n    def process_request(self, request):\n"
        "        request.meta['impersonate'] = 'chrome'\n",
    )
    use_bundled_suffixes(project)
    options = flags(
        DOWNLOAD_HANDLERS={"http": "scrapy_impersonate.ImpersonateDownloadHandler"},
        DOWNLOADER_MIDDLEWARES={"theirs.Chrome": 500},
    )
    project.policy(site, fetch={"server_ip": "127.0.0.1"})
    refused = project.scrapy_crawl(*options, expect=(1, 2))
    assert "ImpersonateDownloadHandler cannot apply fetch.server_ip" in refused.output
    assert (site.hits, project.runs()) == ([], [])

    project.policy(site)
    project.scrapy_crawl(*options)
    assert sorted(site.pages()) == ["/", "/1", "/2"]
    assert all("Chrom" in hit.headers["Sec-Ch-Ua"] for hit in site.hits)


def test_the_http_cache_is_used_but_never_when_warming(serve, project):
    site = serve(hub(2))
    project.policy(site)
    for _ in range(2):
        project.crawl("-s", "HTTPCACHE_ENABLED=1")
    assert sorted(site.pages()) == ["/", "/1", "/2"]

    site.forget()
    project.policy(site, cache={"verify": False})
    crawl = project.crawl("-s", "HTTPCACHE_ENABLED=1")
    assert sorted(site.pages()) == ["/", "/1", "/2"]
    assert "HTTPCACHE_ENABLED" in crawl.output


def test_headers_fill_in_for_the_policy_and_one_warning_names_what_is_overruled(serve, project):
    site = serve(hub(1))
    project.policy(site, fetch={"headers": {"X-Team": "policy"}})
    headers = {"X-Team": "project", "X-Extra": "1"}
    crawl = project.crawl(
        *flags(USER_AGENT="theirs/1.0", DEFAULT_REQUEST_HEADERS=headers, DOWNLOAD_DELAY=5)
    )

    sent = site.hits_on("/")[0].headers
    assert (sent["User-Agent"], sent["X-Extra"], sent["X-Team"]) == ("theirs/1.0", "1", "policy")
    [warning] = [line for line in crawl.output.splitlines() if "WARNING" in line]
    assert warning.endswith("DEFAULT_REQUEST_HEADERS[X-Team], DOWNLOAD_DELAY")


def test_scrapy_impersonate_keeps_to_the_policys_timeout(serve, project):
    has_ended = Event()
    site = serve({**hub(1), "/1": lambda hit: has_ended.wait(20) and page()})
    project.policy(site, fetch={"timeout": "1s", "retries": 0})
    use_bundled_suffixes(project)
    project.scrapy_crawl(
        *flags(
            DOWNLOAD_HANDLERS={"http": "scrapy_impersonate.ImpersonateDownloadHandler"},
            DOWNLOADER_MIDDLEWARES={"scrapy_impersonate.RandomBrowserMiddleware": 1000},
        )
    )
    has_ended.set()

    assert "timed out" in project.rows(site)["/1"]["reason"]
