"""A batch on PostgreSQL reads the rows that it asks for, and not the run's whole map."""

import pytest

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.runs.runs import add_run

ROWS_READ = """
    SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'crawl_map'
"""


def fill_run(store, pages):
    urls = [f"https://shop.test/{number}" for number in range(pages)]
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={})
        batch = MapBatch(connection, run_id, 1, 0)
        for url in urls:
            batch.add(key_of(url), url, "link", 1, 1)
        batch.save()
    return run_id, [key_of(url) for url in urls]


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
@pytest.mark.parametrize("has_earlier_run", [False, True])
def test_a_new_run_looks_up_its_rows(store, has_earlier_run):
    if has_earlier_run:
        fill_run(store, 1500)
        with store.write() as connection:
            connection.exec_driver_sql("ANALYZE")
    run_id, ids = fill_run(store, 1500)

    with store.write() as connection:
        before = connection.exec_driver_sql(ROWS_READ).scalar_one()
        MapBatch(connection, run_id, 1, 0).load(ids[:50])
        assert connection.exec_driver_sql(ROWS_READ).scalar_one() - before == 50
