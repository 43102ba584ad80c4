"""Who counts as alive."""

from crawlpolicy.runs.lifecycle import Ending, Shift, end_shift, sign_on
from crawlpolicy.runs.queue import Roster
from crawlpolicy.store.runs.runs import add_run, load_run
from crawlpolicy.store.states import RunStatus


def test_a_run_that_ends_while_it_is_being_read_is_not_taken_for_a_crash(store):
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={}, status="processing")
        shift = Shift(run_id, sign_on(store, connection, run_id), "Starting")

    with store.read() as connection:
        run = load_run(connection, run_id)
        end_shift(store, shift, Ending(RunStatus.COMPLETED))
        store.locks.release()

        assert Roster(store, connection).as_it_is(run).status == "processing"
