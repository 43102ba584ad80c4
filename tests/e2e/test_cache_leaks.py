"""A cache that mixes members with guests is reported, and one that keeps them apart is not."""

from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.blog import ACCOUNT, Blog

SESSION = "$cookie_wordpress_logged_in"
CAME_FROM, WENT_INTO = "came from", "went into"


@pytest.mark.parametrize(
    ("directives", "guest", "leak"),
    [
        pytest.param("", True, CAME_FROM, id="one key for all, guests first"),
        pytest.param("", False, WENT_INTO, id="one key for all, members first"),
        pytest.param(f"proxy_cache_bypass {SESSION};", True, WENT_INTO, id="bypassed yet stored"),
        pytest.param(f"proxy_cache_key $request_uri{SESSION};", True, None, id="kept apart"),
    ],
)
def test_a_leak_is_reported_in_its_direction(serve, nginx_cache, project, directives, guest, leak):
    blog = Blog(serve())
    front = nginx_cache(blog.site, directives)
    role = blog.role(front, check={"selector": "body.logged-in", "url": front + ACCOUNT})
    project.policy(
        f"{front}/", simulation={"guest": guest, "roles": [role]}, cache={"verify": True}
    )
    crawl = project.crawl()

    with build_opener(ProxyHandler({})).open(front + blog.posts[0]) as answer:
        assert (b"Howdy" in answer.read()) == (leak == WENT_INTO), "what a guest now sees"
    notices = "\n".join(project.show(1)["notices"])
    assert [words for words in (CAME_FROM, WENT_INTO) if words in notices] == [leak] * bool(leak)
    assert not leak or ("admin" in notices and leak in crawl.output)
    assert len(blog.sessions) == 1
    assert blog.damage == []
