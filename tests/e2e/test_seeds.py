"""Listed URLs, each with its own `follow_links` and `max_pages`."""

from tests.support import chain, hub, kind, page


def test_each_listed_url_has_its_own_limit_and_its_own_follow_links(serve, project):
    site = serve(hub(9, "/big/") | hub(2, "/small/") | hub(9, "/wide/") | chain("/alone", "/next"))
    urls = [
        site.url("/big/"),
        site.url("/small/"),
        {"url": site.url("/wide/"), "max_pages": 6},
        {"url": site.url("/alone"), "follow_links": False},
    ]
    project.policy(kind("static_list", urls=urls, max_pages=4))
    project.crawl()

    expected = {"/big/": 4, "/small/": 3, "/wide/": 6, "/alone": 1}
    asked = {root: sum(path.startswith(root) for path in site.pages()) for root in expected}
    assert asked == expected
    assert "/next" not in site.pages()
    seeds = {seed["url"].removeprefix(site.origin): seed for seed in project.show()["seeds"]}
    assert {root: seed["visited"] for root, seed in seeds.items()} == expected
    assert {root for root, seed in seeds.items() if seed["limit_reached"]} == {"/big/", "/wide/"}
    assert {root for root, seed in seeds.items() if not seed["follow_links"]} == {"/alone"}
    reasons = [row["reason"] for row in project.map("--status", "skipped")]
    assert sum(reason.startswith("max_pages") for reason in reasons) == 6 + 4


def test_a_url_list_is_found_beside_its_policy_as_notepad_saves_it(serve, project):
    site = serve({"/a": page("/c"), "/b": page()})
    lines = ["# launch pages", "", f"  {site.url('/a')} ", site.url("/b"), site.url("/a")]
    project.write("conf/urls.txt", "\r\n".join(lines).encode("utf-16"))
    policy = project.policy(
        kind("static_list", file="urls.txt", follow_links=False), file="conf/list.yaml"
    )
    project.crawl(policy=policy)

    assert sorted(site.pages()) == ["/a", "/b"]
