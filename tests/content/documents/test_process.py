"""The converter's process: answers reach their callers, and a crash costs one call."""

import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from crawlpolicy.content.documents.process import ConverterProcess, ProcessEndedError

# It prints the process's id, and then gives it work that never releases the GIL.
CRAWL = """
import os, sys
from functools import partial
from crawlpolicy.content.documents.process import ConverterProcess
process = ConverterProcess()
print(process.call(os.getpid), flush=True)
process.call(partial(exec, f"open({sys.argv[1]!r}, 'w').close(); sum(range(10**15))"))
"""


@pytest.fixture
def process():
    with closing(ConverterProcess()) as process:
        yield process


def test_a_crash_costs_one_call_of_many_that_are_under_way(process):
    # Each is larger than a pipe holds.
    bodies = [bytes([letter]) * 300_000 for letter in b"abcdefghijklmnopqrst"]
    work = [body.upper for body in bodies]
    work.insert(5, partial(os._exit, 139))
    with ThreadPoolExecutor(8) as threads:
        calls = [threads.submit(process.call, each) for each in work]
    with pytest.raises(ProcessEndedError, match="crashed with code 139"):
        calls.pop(5).result()
    assert [call.result() for call in calls] == [body.upper() for body in bodies]


def test_an_error_is_raised_in_the_caller_and_printing_does_no_harm(process):
    pid = process.call(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        process.call(partial(int, "x"))
    with pytest.raises(RuntimeError, match="Local: no pickle"):
        process.call(partial(exec, "class Local(Exception): pass\nraise Local('no pickle')", {}))
    assert process.call(partial(os.write, 1, b"noise")) == 5
    assert process.call(os.getpid) == pid != os.getpid()


def test_a_process_that_is_killed_while_idle_costs_nothing(process):
    os.kill(pid := process.call(os.getpid), signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert process.call(os.getpid) != pid


@pytest.mark.skipif(sys.platform != "linux", reason="other systems let it finish its call")
def test_a_busy_process_ends_with_a_crawl_that_is_killed(tmp_path):
    os.mkfifo(is_busy := tmp_path / "busy")
    with subprocess.Popen([sys.executable, "-c", CRAWL, is_busy], stdout=subprocess.PIPE) as crawl:
        converter = os.pidfd_open(int(crawl.stdout.readline()))
        is_busy.read_text()
        crawl.kill()
    has_ended = bool(select.select([converter], [], [], 8)[0])
    if not has_ended:
        signal.pidfd_send_signal(converter, signal.SIGKILL)
    os.close(converter)
    assert has_ended
