"""Seeds keep their ids in a run, and are admitted in batches that fit the machine."""

import json

from crawlpolicy.crawl.seeding.batch_size import LARGEST, SMALLEST, BatchSize
from crawlpolicy.crawl.seeds import register_seeds
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.store.map.seeds import failed_seeds, load_seeds, update_seeds
from crawlpolicy.store.runs.runs import add_run
from crawlpolicy.store.states import Stage
from tests.support.project import kind

A, B, C = (f"https://{name}.test/" for name in "abc")


def policy_of(*seeds):
    return parse_policy(json.dumps({"seeds": seeds}))


def test_seeds_keep_their_ids_and_stages_when_the_policy_changes(store):
    with store.write() as connection:
        run = add_run(connection, "changing seeds", policy_text="", arguments={})
        register_seeds(connection, run, policy_of(kind("static_list", urls=[A, B, C])))
        update_seeds(connection, run, [2], stage=Stage.SEEDED, reason="gone")
        changed = policy_of(
            kind("sitemap", urls=[B]),
            kind("static_list", urls=[B], max_pages=5),
            kind("static_list", urls=[B, A]),
        )
        seeds = register_seeds(connection, run, changed)
        stored = [(row.id, row.url, row.max_pages) for row in load_seeds(connection, run)]
        assert [(row.id, row.stage) for row in failed_seeds(connection, run)] == [(2, Stage.SEEDED)]

    assert stored == [(1, A, None), (2, B, 5), (3, C, None), (4, B, None)]
    assert [(s.id, s.listed.max_pages, s.first_of_entry, s.is_read) for s in seeds.values()] == [
        (4, None, 4, False),
        (2, 5, 2, True),
        (1, None, 1, False),
    ]
    assert [seed.id for seed in seeds.of_kind(lambda seed: seed.is_page)] == [2, 1]
    assert (len(seeds), seeds.get(0), seeds.get(3), seeds.get(9)) == (3, None, None, None)
    assert (seeds.first_on("https://b.test").id, seeds.first_on("https://c.test")) == (4, None)


def test_a_long_list_is_stored_whole(store, tmp_path):
    urls = [f"{A}{n}" for n in range(6200)]
    (file := tmp_path / "urls.txt").write_text("\n".join(urls))
    policy = policy_of(kind("static_list", file=str(file), follow_links=False, max_pages=3))
    with store.write() as connection:
        run = add_run(connection, "many seeds", policy_text="", arguments={})
        assert list(register_seeds(connection, run, policy)) == list(range(1, 6201))
        assert list(register_seeds(connection, run, policy)) == list(range(1, 6201))
        rows = list(load_seeds(connection, run))

    assert [row.url for row in rows] == urls
    assert {(r.kind, r.follow_links, r.max_pages, r.stage, r.reason) for r in rows} == {
        ("static_list", False, 3, Stage.NEW, None)
    }


def test_batches_grow_while_they_are_quick_and_shrink_when_they_hold_up_the_crawl():
    now, sizes = [0.0], []
    batches = BatchSize(lambda: now[0])
    for count, seconds in [(10, 0.0), (2500, 0.01), (20_000, 2.0), (10, 9.0), (10_000, 60.0)]:
        with batches.timing(count):
            now[0] += seconds
        sizes.append(batches.size)

    assert sizes == [SMALLEST, LARGEST, 10_000, 10_000, SMALLEST]
