"""A standard error that cannot stop a crawl, whatever becomes of its reader."""

import io
import os
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

WAIT_SECONDS = 3.0


class LossyOutput(io.RawIOBase):
    """Writes to a descriptor, and drops what a stalled or closed reader or a full disk refuses."""

    def __init__(self, descriptor: int, wait_seconds: float = WAIT_SECONDS) -> None:
        self._descriptor = descriptor
        self._wait_seconds = wait_seconds
        self._dropped = 0

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with suppress(OSError):
            if self._dropped and self._has_room(0):
                note = b"\n[%d bytes of output could not be written]\n" % self._dropped
                os.write(self._descriptor, note)
                self._dropped = 0
            if not self._dropped and self._has_room(self._wait_seconds):
                # A pipe that has room takes this much without blocking.
                return os.write(self._descriptor, data[: select.PIPE_BUF])
        self._dropped += len(data)
        return len(data)

    def _has_room(self, seconds: float) -> bool:
        return bool(select.select([], [self._descriptor], [], seconds)[1])


def protect_stderr() -> None:
    """Replace `sys.stderr`, unless a host program has put a stream of its own there."""
    if sys.stderr is None:  # The process was started with it closed.
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115 - open until the process ends
    elif (stream := sys.__stderr__) and sys.stderr is stream:
        buffer = io.BufferedWriter(LossyOutput(stream.fileno()))
        sys.stderr = io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
