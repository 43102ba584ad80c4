"""The order in which origin queues get their time slices."""

from crawlpolicy.store.map.queues import waiting_queues
from crawlpolicy.store.states import Status
from tests.support.paper import begin_on_paper

ORIGINS = [f"https://h{number}.test" for number in range(20)]


def test_hosts_start_as_they_were_met_and_after_a_resume_the_unserved_come_first(store):
    urls = [origin + path for path in ("/a", "/b") for origin in ORIGINS]
    transaction, queues = begin_on_paper(store, urls)
    assert [queue.origin for queue in queues] == ORIGINS

    def serve_five_and_line_up(batch):
        for row in batch.in_order(Status.WAITING, after=0, size=5):
            row.status = Status.FETCHED
        batch.save()
        return waiting_queues(batch.connection, batch.run_id, batch.variant_id)

    line = transaction.run(serve_five_and_line_up).result
    assert [queue.origin for queue, _ in line] == ORIGINS[5:] + ORIGINS[:5]
