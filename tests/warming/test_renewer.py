"""Taking a map's pages into the schedules."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.notices import load_notices
from crawlpolicy.store.states import Status
from crawlpolicy.store.thread import StoreThread
from crawlpolicy.warming import renewer as module
from tests.support.paper import ORIGIN, begin_on_paper


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("most", "warnings"), [(5, 0), (3, 1)])
def test_pages_past_the_limit_are_left_out_with_one_warning(
    store, monkeypatch, caplog, most, warnings
):
    monkeypatch.setattr(module, "MOST_PAGES", most)
    urls = [f"{ORIGIN}/{number}" for number in range(5)]
    transaction, _ = begin_on_paper(store, urls, cache={"keep_warm": True})

    def fetch_all(batch):
        batch.load(map(key_of, urls))
        for url in urls:
            batch.get(key_of(url)).status = Status.FETCHED

    transaction.run(fetch_all)
    config, throttle = transaction.config, Mock(**{"slots.host.return_value.concurrency": 1})
    services = SimpleNamespace(policy=config.policy, throttle=throttle)
    idle = SimpleNamespace(create_task=lambda work: work.close())
    renewer = module.Renewer(config.run_id, StoreThread(store), services, None, idle)

    for _ in range(2):
        asyncio.run(renewer.load())

    assert renewer.page_count == most
    assert caplog.text.count("renews at most") == warnings
    with store.read() as connection:
        assert len(load_notices(connection, config.run_id)) == warnings
