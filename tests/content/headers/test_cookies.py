"""A jar sends what a browser would send."""

import pytest

from crawlpolicy.content.headers.cookies import Jar

SITE = "https://shop.test"


@pytest.mark.parametrize(
    ("lines", "url", "sent"),
    [
        (["a=1"], f"{SITE}/account", {"a": "1"}),
        (["a=1; Path=relative"], f"{SITE}/account/orders?x", {"a": "1"}),
        (["a=1"], f"{SITE}/accounts", {}),
        (["a=1"], f"{SITE}/", {}),
        (["a=1; Path=/shop/"], f"{SITE}/shop", {}),
        (["a=1; path=/", "a=2; PATH=/"], f"{SITE}/", {"a": "2"}),
        (["a=1; Path=/", "a=2; Path=/x"], f"{SITE}/x/y", {"a": "2"}),
        (["a=1; Path=/; Secure"], f"{SITE}/", {"a": "1"}),
        (["a=1; Path=/; Secure"], "http://shop.test/", {}),
        (["a=1; Path=/; Secure"], "http://127.0.0.1:8000/", {"a": "1"}),
        (["a=1; Path=/", "a=; Path=/; Max-Age=0"], f"{SITE}/", {}),
        (["a=1; Path=/", "a=; Path=/x; Max-Age=-1"], f"{SITE}/x", {"a": "1"}),
        (["a=1; Path=/", "a=x; Path=/; expires=Thu, 01-Jan-1970 00:00:01 GMT"], f"{SITE}/", {}),
        (
            ["a=1; Path=/; Max-Age=99; Expires=Thu, 01 Jan 1970 00:00:00 GMT"],
            f"{SITE}/",
            {"a": "1"},
        ),
        (["a=1; Path=/; Expires=Fri, 31 Dec 9999 23:59:59 GMT"], f"{SITE}/", {"a": "1"}),
        (["a=1; Path=/; Domain=other.test; Version=1; Port=1"], f"{SITE}/", {"a": "1"}),
        (["a=1; Path=/", "a=; Path=/; Domain=.shop.test; Max-Age=0"], f"{SITE}/", {}),
        (["a=; Path=/; Max-Age=0", "a=2; Path=/", "b=; Path=/"], f"{SITE}/", {"a": "2", "b": ""}),
        (["a=é b ; Path=/"], f"{SITE}/", {"a": "é b"}),
        (['a="b=c"; Path=/; Expires=soon; Max-Age=x', "junk"], f"{SITE}/", {"a": '"b=c"'}),
    ],
)
def test_path_secure_and_expiry_decide_what_is_sent(lines, url, sent):
    jar = Jar()
    jar.take(lines, f"{SITE}/account/login?next=/a/b")

    assert jar.for_url(url) == sent


def test_values_are_listed_on_request_but_never_shown():
    jar = Jar()
    jar.take(["a=s3cret; Path=/", "a=2; Path=/x"], f"{SITE}/")

    assert jar.items() == [("a", "s3cret"), ("a", "2")]
    assert "s3cret" not in repr(jar) + repr(vars(jar))
