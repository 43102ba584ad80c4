"""Each cache's headers are read as its maker documents them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlpolicy.content.headers.cache import (
    CacheResult,
    CacheStatus,
    likely_cause,
    read_cache,
    varies_on,
)


def headers(text):
    lines = (line.partition(":") for line in text.split(" | ") if line)
    return {name.lower(): value.strip() for name, _, value in lines}


def each(name, values):
    return [f"{name}: {value}" for value in values.split()]


SIGNALS = {
    CacheStatus.HIT: [
        "X-Varnish: 32770 3 | Age: 0",
        "X-Varnish: 5, 9 7",
        *each("X-Cache-Status", "HIT REVALIDATED hit"),
        *each("X-LiteSpeed-Cache", "hit hit,litemage"),
        "X-QC-Cache: hit | X-LiteSpeed-Cache: miss",
        "X-LSADC-Cache: hit",
        "Cache-Status: Edge; hit; ttl=30",
        "Cache-Status: Origin; fwd=uri-miss, Edge; hit=?1",
        r'Cache-Status: "a, \"b"; hit; key="/x,y;fwd=bypass"',
        *each("CF-Cache-Status", "HIT REVALIDATED"),
        "X-Cache: MISS, HIT",
        "X-Cache: Hit from cloudfront",
        "X-Cache: RefreshHit from cloudfront",
        *each("X-Cache", "TCP_HIT TCP_REFRESH_HIT"),
        "X-Cache: TCP_MEM_HIT from a1.test (AkamaiGHost/10.0) (-)",
        *each("X-Vercel-Cache", "HIT PRERENDER"),
        "X-Drupal-Cache: HIT",
        "Age: 12",
        "CF-Cache-Status: HIT | X-Varnish: 7 | X-Cache: MISS",
        "X-Varnish: 9 7 | X-Cache-Status: MISS | X-Drupal-Cache: UNCACHEABLE",
        "X-Cache-Status: HIT | X-Varnish: 7",
        "X-Varnish: 5 3, 9",
        "X-Cache: HIT, MISS | Age: 40",
        'Cache-Status: "Netlify Durable"; hit, "Netlify Edge"; fwd=miss',
        "X-Cache: HIT: 3",
        *each("X-Cache", "TCP_REMOTE_HIT hit-fresh"),
        "X-LiteSpeed-Cache: bkn",
        "Akamai-Cache-Status: Miss from child, Hit from parent",
        *each("X-Symfony-Cache", "fresh stale/valid/store"),
        "X-Symfony-Cache: GET /a;b: fresh; GET /_fragment: miss",
        "X-ac: 2.ams _atomic_ams HIT",
        *(f"{name}: HIT" for name in ("X-Magento-Cache-Debug", "X-Kinsta-Cache", "CDN-Cache")),
        *(f"{name}: HIT" for name in ("X-Sucuri-Cache", "X-Proxy-Cache", "X-Nextjs-Cache")),
        "CF-Cache-Status: DYNAMIC | X-LiteSpeed-Cache: hit",
        "CF-Cache-Status: DYNAMIC | X-Varnish: 9 7",
        "CF-Cache-Status: DYNAMIC | Age: 30",
    ],
    CacheStatus.MISS: [
        "X-Varnish: 3",
        "X-Varnish: 3 | Set-Cookie: a=1",
        *each("X-Cache-Status", "MISS EXPIRED"),
        "X-LiteSpeed-Cache: miss | X-LiteSpeed-Cache-Control: public,max-age=60",
        *each("Cache-Status", "E;fwd=uri-miss E;fwd=vary-miss E;fwd=miss;stored E;fwd=stale"),
        'Cache-Status: hit; hit=?0; fwd=miss; detail="a; hit"',
        *each("CF-Cache-Status", "MISS EXPIRED"),
        "CF-Cache-Status: DYNAMIC | X-Varnish: 7 | Age: 0",
        "CF-Cache-Status: DYNAMIC | X-LiteSpeed-Cache: miss",
        "Akamai-Cache-Status: Miss from child, Miss from parent",
        "X-Symfony-Cache: GET /fresh: miss, store; GET /_fragment: fresh",
        "X-Symfony-Cache: GET /: stale, invalid, store",
        "X-Symfony-Cache: miss/store",
        "X-Cache: MISS from hit",
        "X-Cache: Miss from cloudfront",
        *each("X-Cache", "TCP_MISS TCP_REFRESH_MISS"),
        *each("X-Vercel-Cache", "MISS REVALIDATED"),
        "X-Drupal-Cache: MISS",
        "CF-Cache-Status: MISS | X-LiteSpeed-Cache: hit",
    ],
    CacheStatus.STALE: [
        *each("X-Cache-Status", "STALE UPDATING"),
        *each("CF-Cache-Status", "STALE UPDATING"),
        "Cache-Status: Edge; hit; ttl=-4",
        "X-Cache: TCP_REFRESH_FAIL_HIT",
        "X-Vercel-Cache: STALE",
        "Akamai-Cache-Status: HitStale from child",
        "X-Symfony-Cache: GET /: stale, stale-while-revalidate",
    ],
    CacheStatus.UNCACHEABLE: [
        "X-Cache-Status: BYPASS",
        "X-LiteSpeed-Cache-Control: no-cache",
        "X-LiteSpeed-Cache: miss | X-LiteSpeed-Cache-Control: no-cache,esi=on",
        *each("Cache-Status", "E;fwd=bypass E;fwd=uri-miss;stored=?0"),
        *each("CF-Cache-Status", "DYNAMIC BYPASS"),
        "X-Cache: TCP_MISS | X-Check-Cacheable: NO",
        "X-Vercel-Cache: BYPASS",
        *each("X-Cache", "PRIVATE_NOSTORE CONFIG_NOCACHE"),
        "Akamai-Cache-Status: NotCacheable from child",
        "CF-Cache-Status: DYNAMIC | X-Kinsta-Cache: BYPASS",
        "X-Drupal-Cache: UNCACHEABLE (response policy)",
    ],
    CacheStatus.UNKNOWN: [
        "",
        *each("Age", "0 -3 soon"),
        "Cache-Control: no-store | Set-Cookie: a=1",
        "X-Cache: WHITE",
        "CF-Cache-Status: DYNAMIC | Age: 0",
        "X-Cache: ,",
        "X-Varnish: yes please",
        'Cache-Status: "unclosed; hit',
    ],
}


@pytest.mark.parametrize(("status", "text"), [(s, t) for s in SIGNALS for t in SIGNALS[s]])
def test_each_signal_is_read_and_only_the_uncacheable_has_a_cause(status, text):
    signal = read_cache(headers(text), None)

    assert (signal.status, signal.is_private) == (status, False)
    assert bool(signal.cause) == (status is CacheStatus.UNCACHEABLE)


REPORTS = {
    "hit": CacheStatus.HIT,
    "ttl=-3; hit": CacheStatus.STALE,
    "hit=?0;fwd=stale": CacheStatus.MISS,
    "fwd=bypass": CacheStatus.UNCACHEABLE,
    "ttl=3": CacheStatus.UNKNOWN,
}
STRINGS = st.lists(st.sampled_from([",", ";", " ", "hit", "fwd=bypass", r"\"", "\\\\"])).map(
    "".join
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(STRINGS, st.sampled_from(list(REPORTS)), STRINGS), min_size=1))
def test_the_strings_in_a_cache_status_change_nothing(caches):
    value = ", ".join(f'"{name}"; {report}; key="{key}"' for name, report, key in caches)
    plain = ", ".join(f"cache; {report}" for _, report, _ in caches)
    status = read_cache({"cache-status": value}, None).status

    assert status is read_cache({"cache-status": plain}, None).status
    assert status in {REPORTS[report] for _, report, _ in caches}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("X-Cache: HIT from gw | X-Varnish: 9 7 | Age: 9", CacheStatus.UNKNOWN),
        ("Cache-Status: gw;hit;detail=match | Age: 9", CacheStatus.UNKNOWN),
        ("X-Cache: MISS from gw", CacheStatus.UNKNOWN),
        ("X-Cache: MISS from gw | X-Varnish: 9 7", CacheStatus.HIT),
        ("X-Cache: Hit from cloudfront, MISS from gw", CacheStatus.HIT),
        ("X-Cache: Hit from cloudfront", CacheStatus.HIT),
    ],
)
def test_a_forward_proxys_report_is_not_the_sites(text, status):
    given = headers(f"{text} | Via: 1.1 varnish, 1.1 gw (squid/5.7)")
    assert read_cache(given, None, is_proxied=True).status is status


@pytest.mark.parametrize(
    ("text", "expires_at"),
    [
        ("Cache-Control: max-age=60", 1060),
        ("Cache-Control: max-age=0, s-maxage=60 | Age: 20", 1040),
        ("Surrogate-Control: max-age=30+600 | Cache-Control: no-store", 1030),
        ("CDN-Cache-Control: max-age=90 | Cache-Control: s-maxage=5", 1090),
        ("X-LiteSpeed-Cache-Control: public,max-age=600 | Cache-Control: max-age=5", 1600),
        ("Date: Mon, 01 Jan 2024 00:00:00 GMT | Expires: Mon, 01 Jan 2024 00:02:00 GMT", 1120),
        ("Cache-Control: max-age=60 | X-Cache-Status: BYPASS", None),
        (f"Cache-Control: max-age={'9' * 5000}", 1000 + 2**31),
        ("Cache-Control: max-age=soon | Expires: 0", None),
        ("", None),
    ],
    ids=lambda value: str(value)[:60],
)
def test_the_expiry_is_the_lifetime_less_the_age(text, expires_at):
    assert read_cache(headers(text), None).expires_at(1000) == expires_at


def test_tags_come_from_every_vendors_header_once_each():
    given = headers("Surrogate-Key: a b | Cache-Tag: b,c | X-LiteSpeed-Tag: public:d, e")
    assert read_cache(given, None).tags == ("a", "b", "c", "d", "e")


def test_a_users_own_copy_is_a_private_hit():
    signal = read_cache({"x-litespeed-cache": "hit,private"}, None)
    assert signal == CacheResult(CacheStatus.HIT, is_private=True)


@pytest.mark.parametrize(
    ("text", "hit", "miss", "status"),
    [
        ("X-Own: Cached", ["cached"], ["not cached"], CacheStatus.HIT),
        ("X-Own: not cached", ["cached"], ["not cached"], CacheStatus.MISS),
        ("X-Own: uncached", ["cached"], [], CacheStatus.MISS),
        ("X-Own: yes, no", ["yes"], ["no"], CacheStatus.MISS),
        ("X-Own: maybe", ["yes"], ["no"], CacheStatus.UNKNOWN),
        ("X-Own: BYPASS", ["HIT"], ["MISS"], CacheStatus.UNCACHEABLE),
        ("X-Own: UPDATING", [], [], CacheStatus.STALE),
        ("X-Own: HIT | CF-Cache-Status: DYNAMIC", [], [], CacheStatus.HIT),
        ("X-Varnish: 3", ["yes"], [], CacheStatus.MISS),
    ],
)
def test_the_operators_own_header_comes_first(text, hit, miss, status):
    assert read_cache(headers(text), ("X-Own", hit, miss)).status is status


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Set-Cookie: session=s3cret | Cache-Control: private", "Set-Cookie"),
        ("Cache-Control: no-cache, No-Store", "no-store"),
        ("Cache-Control: private, max-age=60", "private"),
        ("Cache-Control: no-cache", "no-cache"),
        ("X-LiteSpeed-Cache-Control: no-cache", "no-cache"),
        ("Cache-Control: max-age=0", "max-age=0"),
        ("Cache-Control: max-age=60, s-maxage=0", "max-age=0"),
        ("Vary: Accept, *", "Vary *"),
        ("Cache-Control: max-age=0, s-maxage=60", "not stored"),
        ('Cache-Control: no-cache="a, no-store", private="b"', "not stored"),
        ("", "not stored"),
    ],
)
def test_a_cause_starts_with_its_kind_and_shows_no_cookie(text, kind):
    cause = likely_cause(headers(text))

    assert cause.startswith(f"{kind}: ")
    assert "s3cret" not in cause


def test_vary_is_a_set_of_lower_case_names():
    assert varies_on({"vary": "Cookie,Accept-Language , cookie,"}) == {"cookie", "accept-language"}
    assert varies_on({}) == set()
