"""PostgreSQL ends a long transaction, such as a ranking's, only if its process has frozen."""

import signal
import subprocess
import sys

import pytest

WRITER = """
import sys, time
from crawlpolicy.store.backends import postgres
from crawlpolicy.store.database import Store

postgres.STALL_SECONDS = 2
with Store(sys.argv[1]).write(is_long=True) as connection:
    connection.exec_driver_sql("LOCK TABLE runs")
    time.sleep(3)
    print(connection.exec_driver_sql("SELECT 'alive'").scalar(), flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_a_long_write_lasts_until_its_process_freezes(store, cleanup):
    command = [sys.executable, "-c", WRITER, store.address]
    writer = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    cleanup.callback(writer.kill)
    assert writer.stdout.readline() == b"alive\n"
    writer.send_signal(signal.SIGSTOP)
    with store.write(is_exclusive=False) as connection:
        connection.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
        assert connection.exec_driver_sql("DELETE FROM runs").rowcount == 0
