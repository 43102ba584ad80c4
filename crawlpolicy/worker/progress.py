"""A run's progress while it works: live on a terminal, else a line now and then."""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from crawlpolicy.reports.records import RunReport
from crawlpolicy.reports.summary import progress_line
from crawlpolicy.text import printable

LINE_SECONDS = 10.0
RATE_SECONDS = 5.0


class Display(Protocol):
    """Somewhere to show a run's progress."""

    def show(self, run: RunReport) -> None: ...

    def close(self) -> None: ...


def open_display(say: Callable[[str], None], *, is_quiet: bool = False) -> Display:
    return _Bar() if sys.stderr.isatty() and not is_quiet else _Lines(say)


class _RateMeter:
    """Measures the pages per second over the last few seconds."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def describe(self, run: RunReport) -> str:
        now = time.monotonic()
        self._samples.append((now, run.visited))
        while len(self._samples) > 2 and self._samples[1][0] < now - RATE_SECONDS:
            self._samples.popleft()
        then, visited = self._samples[0]
        rate = max(run.visited - visited, 0) / (now - then) if now > then else 0
        growing = f"; {printable(run.growing)}" if run.growing else ""
        return f"{progress_line(run)}; {rate:,.1f} pages/s{growing}"


class _Lines:
    """Prints a progress line every `LINE_SECONDS`."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._meter = _RateMeter()
        self._due = time.monotonic() + LINE_SECONDS

    def show(self, run: RunReport) -> None:
        line = self._meter.describe(run)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + LINE_SECONDS
            self._say(f"Run {run.id}: {line}")

    def close(self) -> None:
        """Lines leave nothing to clean up."""


class _Bar:
    """A live progress bar on a terminal."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        terminal = sys.stderr
        self._meter = _RateMeter()
        columns = (SpinnerColumn(), BarColumn(16), TextColumn("{task.description}", markup=False))
        self._bar = Progress(
            *columns, console=Console(file=terminal), transient=True, redirect_stdout=False
        )
        self._task = self._bar.add_task("starting", total=None)
        self._bar.start()
        # Log lines must go through the bar's stand-in for stderr, or they would tear it.
        self._handlers = [
            (handler, handler.setStream(sys.stderr))
            for handler in logging.root.handlers
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal
        ]

    def show(self, run: RunReport) -> None:
        text = self._meter.describe(run)
        self._bar.update(self._task, description=text, completed=run.visited, total=run.total + 1)

    def close(self) -> None:
        self._bar.stop()
        for handler, stream in self._handlers:
            handler.setStream(stream or sys.stderr)
