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
    ],
    CacheStatus.MISS: [
        "X-Varnish: 3",
        "X-Varnish: 5 3, 9",
        "X-Varnish: 3 | Set-Cookie: a=1",
        *each("X-Cache-Status", "MISS EXPIRED"),
        "X-LiteSpeed-Cache: miss | X-LiteSpeed-Cache-Control: public,max-age=60",
        *each("Cache-Status", "E;fwd=uri-miss E;fwd=vary-miss E;fwd=miss;stored E;fwd=stale"),
        "Cache-Status: Origin; hit, Edge; fwd=miss",
        'Cache-Status: hit; hit=?0; fwd=miss; detail="a; hit"',
        *each("CF-Cache-Status", "MISS EXPIRED"),
        "X-Cache: HIT, MISS | Age: 40",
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
    ],
    CacheStatus.UNCACHEABLE: [
        "X-Cache-Status: BYPASS",
        "X-LiteSpeed-Cache-Control: no-cache",
        "X-LiteSpeed-Cache: miss | X-LiteSpeed-Cache-Control: no-cache,esi=on",
        *each("Cache-Status", "E;fwd=bypass E;fwd=uri-miss;stored=?0"),
        *each("CF-Cache-Status", "DYNAMIC BYPASS"),
        "X-Cache: TCP_MISS | X-Check-Cacheable: NO",
        "X-Vercel-Cache: BYPASS",
        "X-Drupal-Cache: UNCACHEABLE (response policy)",
    ],
    CacheStatus.UNKNOWN: [
        "",
        *each("Age", "0 -3 soon"),
        "Cache-Control: no-store | Set-Cookie: a=1",
        "X-Cache: WHITE",
        "X-Cache: ,",
        "X-Varnish: yes please",
        'Cache-Status: "unclosed; hit',
    ],
}


@pytest.mark.parametrize(("status", "text"), [(s, t) for s in SIGNALS for t in SIGNALS[s]])
def test_the_outermost_cache_decides_and_only_the_uncacheable_has_a_cause(status, text):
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
def test_only_the_last_cache_of_a_cache_status_counts_whatever_the_strings_hold(caches):
    value = ", ".join(f'"{name}"; {report}; key="{key}"' for name, report, key in caches)
    assert read_cache({"cache-status": value}, None).status is REPORTS[caches[-1][1]]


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
