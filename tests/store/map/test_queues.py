"""The order in which hosts line up for their turns."""

from crawlpolicy.store.map.queues import waiting_lanes
from crawlpolicy.store.states import Status
from tests.support.paper import begin_on_paper

ORIGINS = [f"https://h{number}.test" for number in range(20)]


def test_hosts_line_up_as_they_were_met_and_after_a_resume_the_unserved_come_first(store):
    urls = [origin + path for path in ("/a", "/b") for origin in ORIGINS]
    ledger, lanes = begin_on_paper(store, urls)
    assert [lane.origin for lane in lanes] == ORIGINS

    def serve_five_and_line_up(sheet):
        for row in sheet.in_order(Status.WAITING, after=0, size=5):
            row.status = Status.FETCHED
        sheet.save()
        return waiting_lanes(sheet.connection, sheet.run_id, sheet.variant_id)

    line = ledger.transact(serve_five_and_line_up).result
    assert [lane.origin for lane, _ in line] == ORIGINS[5:] + ORIGINS[:5]
