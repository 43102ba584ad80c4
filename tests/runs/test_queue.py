"""Which workers count as alive."""

from crawlpolicy.runs.lifecycle import RunOutcome, WorkerSession, end_session, register
from crawlpolicy.runs.queue import RunQueue
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.store.runs.runs import add_run, load_run


def test_a_run_that_ends_while_it_is_being_read_is_not_taken_for_a_crash(store):
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={}, status="processing")
        worker_session = WorkerSession(run_id, register(store, connection, run_id), "Starting")

    with store.read() as connection:
        run = load_run(connection, run_id)
        end_session(store, worker_session, RunOutcome(RunEvent.COMPLETE))
        store.locks.release()

        assert RunQueue(store, connection).with_actual_status(run).status == "processing"
