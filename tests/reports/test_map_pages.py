"""Paging through a map gives what listing it gives."""

import pytest

from crawlpolicy.errors import UsageError
from crawlpolicy.reports.map import list_map, page_of_map, slowest_misses
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map import paging as map_places
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.queries import MapFilter, load_status_counts
from crawlpolicy.store.map.variants import begin_variants
from crawlpolicy.store.runs.runs import add_run

VARIANTS = ["mobile", "desktop"]
URLS = [f"https://shop.test/{n}" for n in range(40)] + ["https://shop.test/50%_Off"]
FATES = [
    ("fetched", "hit", "", None),
    ("fetched", "miss", "", None),
    ("fetched", "warmed", "", None),
    ("waiting", None, "", None),
    ("skipped", None, "budget: spent", "shop.yaml:3"),
    ("skipped", None, "robots", None),
]


def fill(store, urls):
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={})
        begin_variants(connection, run_id, VARIANTS)
        for at, name in enumerate(VARIANTS):
            batch = MapBatch(connection, run_id, key_of(name), at * len(urls))
            for n, url in enumerate(urls):
                row = batch.add(key_of(url), url, "link", 1, 1)
                row.status, row.cache, row.reason, row.rule = FATES[(n + at) % len(FATES)]
                row.elapsed = n + at / 2
            batch.save()
    return run_id


@pytest.fixture
def run_id(store):
    fill(store, ["https://other.test/1", URLS[1]])
    return fill(store, URLS)


def all_rows(store, run_id, only, after=None):
    page = page_of_map(store, run_id, only, after, size=4)
    if page.next is None:
        assert page.rows or after is None
        return page.rows
    assert len(page.rows) == 4
    return page.rows + all_rows(store, run_id, only, page.next)


@pytest.mark.parametrize(
    ("only", "count"),
    [
        (MapFilter(), 41),
        (MapFilter("fetched"), 27),
        (MapFilter("failed"), 0),
        (MapFilter(caches=("miss", "warmed")), 21),
        (MapFilter("waiting", caches=("hit",)), 0),
        (MapFilter("waiting", variant_ids=(key_of("desktop"),)), 7),
        (MapFilter(variant_ids=()), 0),
        (MapFilter(cause="budget"), 14),
        (MapFilter(cause="budget", variant_ids=(key_of("desktop"),)), 7),
        (MapFilter(cause="budget: spent", rule="shop.yaml:3"), 14),
        (MapFilter(search="SHOP.test/1"), 11),
        (MapFilter("waiting", search="/1"), 2),
        (MapFilter(search="%_off"), 1),
        (MapFilter(search="other"), 0),
    ],
)
def test_the_pages_hold_each_matching_url_once_with_all_its_variants(
    store, run_id, monkeypatch, only, count
):
    for few in 1, 30, 1000:
        monkeypatch.setattr(map_places, "FEW", few)
        rows = all_rows(store, run_id, only)

        assert len(rows) == count, few
        assert page_of_map(store, run_id, only, size=4).matches in (
            (count,) if count <= few else (count, None)
        )
        assert {row.url for row in rows} == {entry.url for entry in list_map(store, run_id, only)}
        assert all([entry.variant for entry in row.entries] == VARIANTS for row in rows)


@pytest.mark.parametrize("few", [1, 30, 1000])
@pytest.mark.parametrize("only", [MapFilter(), MapFilter("fetched", search="/1")])
def test_previous_leads_back_through_the_same_pages(store, run_id, monkeypatch, few, only):
    monkeypatch.setattr(map_places, "FEW", few)
    pages = [page_of_map(store, run_id, only, size=3)]
    while pages[-1].next:
        pages.append(page_of_map(store, run_id, only, pages[-1].next, size=3))

    assert len(pages) > 2
    assert pages[0].previous is None
    earlier = [page_of_map(store, run_id, only, size=3, before=p.previous) for p in pages[1:]]
    assert earlier == pages[:-1]


def test_a_search_finds_a_url_as_a_person_reads_it(store):
    urls = [
        "https://shop.test/caf%C3%A9",
        "https://shop.test/caf%c3%a9/menu",
        "https://shop.test/cafe%CC%81",
        "https://xn--caf-dma.test/",
        "https://shop.test/%C3%89t%C3%A9%20chaud",
        "https://shop.test/?q=%C3%A9t%C3%A9+chaud",
        "https://shop.test/cafe",
    ]
    run_id = fill(store, urls)
    for text, found in [
        ("café", urls[:4]),
        ("CAFÉ", urls[:4]),
        ("caf%C3%A9", urls[:2]),
        ("https://café.test/", urls[3:4]),
        ("été chaud", urls[4:6]),
        ("é" * 10_000, []),
    ]:
        only = MapFilter(search=text)
        assert [row.url for row in page_of_map(store, run_id, only).rows] == found, text[:20]
        assert {entry.url for entry in list_map(store, run_id, only)} == set(found), text[:20]


def test_a_small_map_is_in_the_order_met_and_keeps_it_as_it_grows(store, run_id, monkeypatch):
    first = page_of_map(store, run_id, MapFilter(), None, size=4)
    monkeypatch.setattr(map_places, "FEW", 1)
    rows = first.rows + all_rows(store, run_id, MapFilter(), first.next)
    assert [row.url for row in rows] == URLS


@pytest.mark.parametrize("cursor", ["7", "m", "x" + "0" * 16, "i" + "f" * 17, "m" + "g" * 16])
def test_a_bad_cursor_is_refused(store, run_id, cursor):
    with pytest.raises(UsageError, match="not a position in the map"):
        page_of_map(store, run_id, MapFilter(), cursor)


def test_the_slowest_misses_are_of_any_variant_and_never_hits(store, run_id):
    with store.read() as connection:
        misses = slowest_misses(connection, run_id, load_status_counts(connection, run_id), 5)
    assert [miss.elapsed for miss in misses] == [38, 37.5, 37, 36.5, 32]
