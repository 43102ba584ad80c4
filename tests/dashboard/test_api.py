"""The JSON API and the metrics, judged by what the site saw and by what the commands print."""

import re
from threading import Event

from prometheus_client.parser import text_string_to_metric_families

from tests.support import CHECKOUT, Reply, hub, page, sitemap, wait_until
from tests.support.project import kind

NOWHERE = "http://127.0.0.1:9/"
SEEDS = f"seeds: [{{kind: static_list, params: {{urls: '{NOWHERE}'}}}}]\n"


def items(served, path, **params):
    return served.get(path, params={"policy": "shop", **params}).json()["items"]


def mapped(served, **params):
    rows = served.get("/api/map", params={"policy": "shop", **params}).json()["rows"]
    return [row["url"] for row in rows]


def test_a_run_reads_the_same_as_on_the_command_line(served, project, serve):
    site, name = serve(hub(4) | {"/4": Reply(status=404)}), "warm:a/b"
    project.policy(site, name=name)
    run = served.ended(served.start_run(name))
    assert (run["status"], len(site.pages())) == ("completed", 5)
    assert run == project.show()
    assert items(served, "/api/runs", policy=name) == project.runs()
    assert served.get(f"/api/runs/{run['id']}/logs").json() == project.listing("logs", run["id"])
    first = served.get("/api/map", params={"policy": name, "limit": 3}).json()
    rest = served.get("/api/map", params={"policy": name, "after": first["next"]}).json()
    assert (len(first["rows"]), len(rest["rows"]), rest["next"]) == (3, 2, None)
    entries = {row["url"]: row["entries"] for row in first["rows"] + rest["rows"]}
    assert entries == {row["url"]: [row] for row in project.map()}
    for only in ({"status": "failed"}, {"search": f"{site.port}/4"}):
        assert mapped(served, policy=name, **only) == [site.url("/4")]
    [card] = served.get("/api/policies").json()
    assert (card["name"], card["file"], card["variants"]) == (name, "shop.yaml", run["variants"])


def test_a_run_is_cancelled_and_only_then_deleted(served, project, serve):
    release = Event()
    site = serve({"/": page("/a", hold=release)})
    project.policy(site)
    run_id = served.start_run()
    path = f"/api/runs/{run_id}"
    wait_until(site.pages)
    assert served.post("/api/runs?policy=shop").status_code == 409
    assert served.request("DELETE", path).status_code == 409
    assert served.post(f"{path}/cancel").json()["status"] == "cancelled"
    release.set()
    served.ended(run_id)
    assert served.post(f"{path}/cancel").status_code == 409
    assert served.request("DELETE", path).status_code == 204
    assert served.get(path).status_code == 404


def test_a_policy_that_only_has_runs_starts_as_it_last_did(project, serve, start_serve):
    site = serve({"/": page()})
    project.policy("${site}")
    project.crawl("-a", f"site={site.url()}")
    served = start_serve("--policies", "own")
    assert [(c["name"], c["file"]) for c in served.get("/api/policies").json()] == [("shop", None)]
    served.ended(served.start_run())
    assert site.pages() == ["/", "/"]


def test_nothing_starts_while_crawling_is_turned_off(project, start_serve):
    project.policy(NOWHERE, schedule={"crawl_interval": "1h"})
    project.env["CRAWLPOLICY_ENABLED"] = "false"
    served = start_serve()
    for path in ("/api/runs", "/api/map/refresh"):
        response = served.post(f"{path}?policy=shop")
        assert (response.status_code, "CRAWLPOLICY_ENABLED" in response.text) == (409, True)
    [card] = served.get("/api/policies").json()
    assert (card["latest"], card["next_due_at"]) == (None, None)


def test_reset_makes_the_next_run_due_at_once(served, project, serve):
    site = serve({"/": page()})
    project.policy(site, schedule={"crawl_interval": "1h"})
    [first] = wait_until(lambda: served.get("/api/runs").json()["items"])
    ended = served.ended(first["id"])
    assert served.get("/api/policies").json()[0]["next_due_at"] > ended["finished_at"]
    assert served.post("/api/reset?policy=shop").json() == {"run_id": None}
    wait_until(lambda: site.pages() == ["/", "/"])


def test_the_map_is_refreshed_without_a_page_and_cleaned(served, project, serve):
    site = serve()
    site.routes["/sitemap.xml"] = sitemap(site.url("/a"))
    project.policy(kind("sitemap", urls=[site.url("/sitemap.xml")]))
    assert served.post("/api/map/refresh?policy=shop").status_code == 202
    [run] = wait_until(lambda: items(served, "/api/runs"))
    served.ended(run["id"])
    assert mapped(served, status="waiting") == [site.url("/a")]
    assert site.pages() == []
    assert served.request("DELETE", "/api/map?policy=shop").status_code == 204
    assert mapped(served) == []


def test_the_blocklist_keeps_a_url_from_being_requested(served, project, serve):
    site = serve(hub(3))
    project.policy(site)

    def change(verb, *paths):
        body = {"urls": [site.url(path) for path in paths]}
        return served.post(f"/api/blocklist/{verb}?policy=shop", json=body).json()["count"]

    assert (change("add", "/1", "/2"), change("remove", "/2", "/3"), change("remove")) == (2, 1, 0)
    served.ended(served.start_run())
    assert sorted(site.pages()) == ["/", "/2", "/3"]
    assert [row["url"] for row in items(served, "/api/blocklist")] == [site.url("/1")]
    assert (change("clear"), items(served, "/api/blocklist")) == (1, [])


def test_labels_are_set_listed_and_unset(served, project):
    target = {"target": f"{NOWHERE}a", "host": True}
    served.post("/api/labels/set", params=target, json={"labels": {"a": "1", "b": "2"}})
    assert (
        served.post("/api/labels/unset", params=target, json={"keys": ["a"]}).json()["count"] == 1
    )
    expected = [{"target": NOWHERE.rstrip("/"), "kind": "host", "labels": {"b": "2"}}]
    assert (
        served.get("/api/labels").json()["items"] == project.listing("labels", "list") == expected
    )


def test_documents_are_read_compared_and_deleted(served, project, serve):
    site = serve({"/": page("/a", body="<p>Home</p>"), "/a": page(body="<p>Before</p>")})
    project.policy(site, sync={"dir": "out"})
    served.ended(served.start_run())
    site.routes["/a"] = page(body="<p>After</p>")
    changes = f"/api/runs/{served.ended(served.start_run())['id']}/changes"
    [change] = items(served, changes, diff=True)
    assert ("+After" in change["diff"], items(served, changes)[0]["diff"]) == (True, None)
    words = project.listing("chunks", "shop")[0]["text"]
    found = served.get("/api/search", params={"policy": "shop", "query": words}).json()
    assert found == project.listing("search", "shop", words) != []
    assert items(served, "/api/documents") == project.listing("documents", "list", "shop")
    assert items(served, "/api/chunks") == project.listing("chunks", "shop") != []
    pages = [served.get(f"/api/documents?policy=shop&limit=1&offset={n}").json() for n in (0, 1)]
    assert [(each["items"][0]["url"], each["next_offset"]) for each in pages] == [
        (site.url("/"), 1),
        (site.url("/a"), None),
    ]
    file, params = project.folder / "out" / change["path"], {"policy": "shop", "url": change["url"]}
    assert served.get("/api/documents/content", params=params).content == file.read_bytes()
    assert served.post("/api/documents/prune?policy=shop").json() == []
    assert served.post("/api/documents/accept?policy=shop").json() == []
    served.post("/api/documents/delete?policy=shop", json={"urls": [change["url"]]})
    assert (file.exists(), served.get("/api/documents/content", params=params).status_code) == (
        False,
        404,
    )
    assert served.post("/api/documents/clear?policy=shop").json() == {"count": 1}


def test_a_draft_is_checked_tried_and_planned_without_a_request(served, project, serve):
    site = serve(hub(2))
    text = SEEDS.replace(NOWHERE, site.url())
    assert served.save("shop.yaml", text.replace("\n", "\r\n")).json() == {"name": "shop"}
    served.ended(served.start_run())
    site.forget()
    draft = text + "filters: [{kind: max_depth, params: {max_depth: 0}}]\n"

    def ask(verb, **body):
        return served.post(f"/api/policies/shop.yaml/{verb}", json=body).json()

    assert ask("check", text=draft) == {"name": "shop"}
    assert ask("check", text=text + "filtres: []")["problems"][0]["at"] == "shop.yaml:2"
    result = ask("test", text=draft, url=site.url("/1"))
    assert (result["admitted"], result["rule"]) == (False, "shop.yaml:2")
    lost = {each["url"] for each in ask("plan", text=draft)["items"] if each["change"] == "lost"}
    assert (lost, site.hits) == ({site.url("/1"), site.url("/2")}, [])
    assert served.get("/api/policies/shop.yaml").json() == {"text": text, "is_editable": True}


def test_bad_input_is_answered_with_its_cause(served, project):
    project.policy(NOWHERE)
    project.write("faulty.yaml", "seeds: []")
    half = "\ud800"
    for request, body, status, cause in (
        ("GET /api/runs/7", None, 404, "no run 7"),
        (f"GET /api/runs/{10**30}/logs", None, 404, "no run"),
        ("GET /api/runs/x", None, 400, "run_id"),
        ("GET /api/runs?limit=1001", None, 400, "limit"),
        ("GET /api/feed?policy=shop&limit=1001", None, 400, "limit"),
        ("GET /api/map", None, 400, "policy"),
        ("GET /api/map?policy=shop", None, 404, "has no runs"),
        ("GET /api/map?policy=shop&status=odd", None, 400, "status"),
        ("GET /api/blocklist?policy=shopp", None, 404, "shopp"),
        ("GET /api/policies/none.yaml", None, 404, "none.yaml"),
        ("POST /api/runs?policy=faulty", None, 422, "a seed is needed"),
        ("POST /api/blocklist/add?policy=shop", {"urls": ["ftp://a/"]}, 400, "ftp://a/"),
        ("POST /api/blocklist/add?policy=shop", {"url": NOWHERE}, 400, "urls"),
        (f"POST /api/labels/set?target={NOWHERE}", {"labels": {half: "a"}}, 400, "labels"),
        ("PUT /api/policies/a.yaml", {"text": f"{SEEDS}# {half}"}, 400, "text"),
        ("PUT /api/policies/a.yaml", {"text": "#" * 600_000}, 422, "larger than the limit"),
        ("PUT /api/runs", None, 405, "Not Allowed"),
    ):
        response = served.request(*request.split(), json=body)
        assert response.status_code == status, request
        assert cause in response.json()["error"], request


def test_metrics_count_what_the_run_did(served, project, serve):
    name = 'a "quoted" \\ name'
    project.policy(serve(hub(3) | {"/3": Reply(status=404)}), name=name)
    project.write("faulty.yaml", "seeds: []")
    served.ended(served.start_run(name))
    families = text_string_to_metric_families(served.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]

    def values(metric, **labels):
        ours = (each for each in samples if each.name == f"crawlpolicy_{metric}")
        return [each.value for each in ours if labels.items() <= each.labels.items()]

    assert values("run_pages", policy=name, status="fetched") == [3]
    assert values("run_pages", policy=name, status="failed") == [1]
    assert values("run_status", status="completed") == [1]
    assert values("runs") == [0, 0, 0]
    assert values("policy_problems", file="faulty.yaml") == [1]


def test_the_docs_name_every_route_and_metric_served_on_the_given_host(start_serve):
    served = start_serve("--host", "127.0.0.2")
    assert served.url.startswith("http://127.0.0.2:")
    docs = (CHECKOUT / "docs/api.md").read_text()
    paths = served.get("/api/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path in paths for method in paths[path]}
    assert set(re.findall(r"`([A-Z]+) (/api/[^`?]+)", docs)) == routes
    metrics = re.findall(r"# TYPE (\w+)", served.get("/metrics").text)
    assert set(re.findall(r"^\| `(crawlpolicy_\w+)", docs, re.MULTILINE)) == set(metrics)
