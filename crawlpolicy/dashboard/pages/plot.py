"""The geometry of a run's plots, in a box of 100 by 100 that the page stretches."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crawlpolicy.dashboard.pages.wording import moment_of
from crawlpolicy.reports.coverage import percent
from crawlpolicy.reports.records import TripReport
from crawlpolicy.store.runs.samples import Sample
from crawlpolicy.text import span

POINTS = 120


@dataclass(frozen=True, slots=True)
class Hold:
    """A trip of the breaker, and how long it held the host back."""

    x: float
    width: float


@dataclass(frozen=True, slots=True)
class Plot:
    """One plot over time, as SVG paths and their labels."""

    title: str
    peak: str
    ticks: tuple[str, str]
    """The values at the top and at half height."""
    line: str
    area: str
    holds: list[Hold]
    start: int
    end: int


def plots_of(samples: Sequence[Sample], trips: Sequence[TripReport]) -> list[Plot]:
    if not samples:
        return []
    step = samples[1].at - samples[0].at if len(samples) > 1 else 1
    start, end = samples[0].at, samples[-1].at + step
    holds = [_hold(trip.at, trip.hold or 0, start, end) for trip in trips if trip.at]

    def plot(title: str, values: list[float | None], say: Callable[[float], str]) -> Plot:
        peak = max(value or 0 for value in values)
        top = _round_up(peak)
        line, area = _steps(values, top)
        return Plot(title, say(peak), (say(top), say(top / 2)), line, area, holds, start, end)

    return [
        plot("Requests a second", [each.requests_per_second for each in samples], _rate),
        plot("Mean latency", [each.latency for each in samples], span),
    ]


def warm_plot(title: str, shares: Sequence[tuple[float, float | None]]) -> Plot | None:
    """Plot shares by their times, oldest first. Each holds until the next."""
    if len(shares) < 2 or all(share is None for _, share in shares):
        return None
    times = [at for at, _ in shares]
    # The last share gets a step of the mean length.
    step = (times[-1] - times[0]) / (len(times) - 1) * len(times) / POINTS
    values = [shares[bisect_right(times, times[0] + n * step) - 1][1] for n in range(POINTS - 1)]
    line, area = _steps([*values, shares[-1][1]], 1)
    peak = percent(max(share or 0 for _, share in shares))
    return Plot(title, peak, ("100%", "50%"), line, area, [], int(times[0]), int(times[-1]))


def _rate(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _round_up(peak: float) -> float:
    peak = max(peak, 0.002)
    power = 10.0 ** math.floor(math.log10(peak))
    return next(n * power for n in (2, 4, 6, 8, 10, 20) if n * power > peak)


def _steps(values: Sequence[float | None], top: float) -> tuple[str, str]:
    """A value holds for its whole step. Where there is none, the line has a gap."""
    line, area, pen = "", "M0 100", "M"
    for at, value in enumerate(values):
        left, right = 100 * at / len(values), 100 * (at + 1) / len(values)
        level = f"{left:.2f} {100 - 100 * (value or 0) / top:.2f}H{right:.2f}"
        area += f"L{level}"
        line += "" if value is None else pen + level
        pen = "M" if value is None else "L"
    return line, f"{area}V100Z"


def _hold(at: str, seconds: float, start: int, end: int) -> Hold:
    scale = 100 / (end - start)
    x = min(max((moment_of(at).timestamp() - start) * scale, 0), 100)
    return Hold(round(x, 2), round(min(seconds * scale, 100 - x), 2))
