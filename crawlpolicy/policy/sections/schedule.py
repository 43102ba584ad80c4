"""When a policy runs, and the time window that it must keep to."""

import re
from datetime import datetime, time
from itertools import chain, count
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.fields import Duration
from crawlpolicy.text import quoted

_CLOCK = r"([01]?\d|2[0-4]):([0-5]\d)"
_WINDOW = re.compile(rf"\s*{_CLOCK}\s*[-–]\s*{_CLOCK}\s*", re.ASCII)


def _ends(window: str) -> tuple[time, time]:
    found = _WINDOW.fullmatch(window)
    if found is None:
        raise ValueError(f'{quoted(window)} is not a window; write two times, as in "01:00-05:00"')
    return time(int(found[1]) % 24, int(found[2])), time(int(found[3]) % 24, int(found[4]))


def _window(text: str) -> str:
    start, end = _ends(text)
    if start == end:
        raise ValueError("it opens and closes at the same time; for all day, leave it out")
    return f"{start:%H:%M}-{end:%H:%M}"


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{quoted(name)} is not a time zone, such as Europe/Berlin") from None
    return name


class Schedule(Section):
    """A run that is started by hand waits for neither `crawl_interval` nor the window."""

    run_duration: Annotated[Duration, Field(gt=0)] | None = Field(
        default=None, description="How long a run works before it rests."
    )
    rest: Duration = Field(default=600.0, description="How long it rests.")
    crawl_interval: Duration | None = Field(
        default=None, description="How long after one run began the next is due."
    )
    window: Annotated[str, AfterValidator(_window)] | None = Field(
        default=None, description="The hours to work in, such as `01:00-05:00` or `22:00-06:00`."
    )
    timezone: Annotated[str, AfterValidator(_timezone)] | None = Field(
        default=None, description="The window's time zone. Unless set, the machine's."
    )
    deadline: Annotated[Duration, Field(gt=0)] | None = Field(
        default=None,
        description="A run that has worked or waited on hosts this long ends in `error`. "
        "Time paused, queued or outside the window does not count.",
    )

    def open_from(self, moment: float) -> float:
        """Return the moment itself if the window is open then, or else when it next opens."""
        if self.window is None:
            return moment
        start, end = _ends(self.window)
        zone = ZoneInfo(self.timezone) if self.timezone else None
        # Minute by minute, which is right also where the clocks skip or repeat an hour.
        minutes = (moment // 60 * 60 + 60 * step for step in count(1))
        for each in chain([moment], minutes):
            clock = datetime.fromtimestamp(each, zone).time()
            if (start <= clock < end) if start < end else not (end <= clock < start):
                break
        return each
