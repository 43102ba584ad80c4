"""Output to a reader that does not read, and to a full disk."""

import io
import os
from pathlib import Path

from crawlpolicy.worker.output import LossyOutput


def test_what_a_stalled_reader_misses_is_dropped_and_counted(cleanup):
    reader, writer = os.pipe()
    cleanup.callback(os.close, reader)
    cleanup.callback(os.close, writer)
    output = io.BufferedWriter(LossyOutput(writer, wait_seconds=0))
    output.write(b"x" * 2_000_000)
    output.flush()
    dropped = 2_000_000 - len(os.read(reader, 2_000_000))
    output.write(b"next")
    output.flush()
    assert os.read(reader, 100) == b"\n[%d bytes of output could not be written]\nnext" % dropped


def test_a_full_disk_is_no_error():
    with Path("/dev/full").open("wb") as full:
        assert LossyOutput(full.fileno()).write(b"line") == 4
