"""A terminal shows a live bar, and a log gets a line now and then."""

import io
from contextlib import closing
from types import SimpleNamespace

import pytest

from crawlpolicy.reports.runs import report_run
from crawlpolicy.store.runs.runs import add_run
from crawlpolicy.worker import progress

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def run(store):
    with store.write() as connection:
        run_id = add_run(connection, "shop", policy_text="", arguments={}, status="paused")
    return report_run(store, run_id)


def test_a_log_gets_a_line_every_ten_seconds(run, monkeypatch):
    now, lines = 0, []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr("sys.stderr", io.StringIO())
    display = progress.open_display(lambda line: lines.append((now, line)))

    while (now := now + 1) < 25:
        display.show(run)

    assert lines == [(at, "Run 1: no URL; 0.0 pages/s") for at in (10, 20)]


def test_a_terminal_shows_the_progress_at_once(run, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())

    with closing(progress.open_display(pytest.fail)) as display:
        display.show(run)

    assert "no URL; 0.0 pages/s" in terminal.getvalue()
