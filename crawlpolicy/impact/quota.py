"""What a server announces in its `RateLimit` or `X-RateLimit` headers, and how that is kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from crawlpolicy.impact.outcomes import (
    LONGEST_RETRY_AFTER,
    Quota,
    parse_http_date,
    read_retry_after,
)

_NUMBER = r"\d{1,15}(?:\.\d{1,9})?"
_ITEM = re.compile(rf"\b(r|remaining|t|reset)\s*=\s*({_NUMBER})")
_QUOTED = re.compile(r'"[^"]*"')
_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
# A larger number is a date, in seconds or milliseconds since 1970.
_FIRST_DATE = 10**9


def read_quota(headers: Mapping[str, str], now: float) -> Quota | None:
    """Return the tightest quota that the headers give. Their names are in lower case."""
    pairs: list[tuple[str, str]] = []
    field = _QUOTED.sub("", headers.get("ratelimit", "").lower())
    # One draft has a list of policies with parameters; an older one has a single dictionary.
    for policy in field.split(",") if ";" in field else [field]:
        said = {"r" if key[:3] in ("r", "rem") else "t": n for key, n in _ITEM.findall(policy)}
        pairs.append((said.get("r", ""), said.get("t", "")))
    for prefix in _PREFIXES:
        reset = headers.get(f"{prefix}reset-after") or headers.get(f"{prefix}reset", "")
        pairs.append((headers.get(f"{prefix}remaining", "").strip(), reset))
    date = headers.get("date", "")
    quotas = [
        Quota(int(float(remaining)), seconds)
        for remaining, reset in pairs
        if re.fullmatch(_NUMBER, remaining) and (seconds := _seconds(reset, date, now)) is not None
    ]
    return min(quotas, key=lambda quota: (quota.remaining, -quota.seconds), default=None)


def _seconds(reset: str, date: str, now: float) -> float | None:
    if not re.fullmatch(_NUMBER, reset.strip()) or (number := float(reset)) < _FIRST_DATE:
        return read_retry_after(reset, date, now)
    moment = number / 1000 if number > 1000 * _FIRST_DATE else number
    return min(max(moment - (parse_http_date(date) or now), 0.0), LONGEST_RETRY_AFTER)


@dataclass(slots=True)
class QuotaCounter:
    """Counts requests against a host's announced quota.

    The first half of a quota goes at the policy's pace. The rest is spread over the time left.
    """

    _remaining: int = 0
    _resets_at: float = -inf
    _size: int = 0
    _window: float = 0.0
    _sent_at: float = -inf
    _heard_for: float = -inf

    @property
    def rate(self) -> float | None:
        """The requests a second that the quota amounts to."""
        return self._size / self._window if self._size > 1 else None

    @property
    def is_spent(self) -> bool:
        return self._size > 0 >= self._remaining

    def opens_at(self) -> float:
        if not self._size or 2 * self._remaining >= self._size:
            return -inf
        if self._remaining <= 0:
            return self._resets_at
        return self._sent_at + (self._resets_at - self._sent_at) / (self._remaining + 1)

    def on_send(self, now: float) -> None:
        if self._size:
            if now >= self._resets_at:
                self._remaining, self._resets_at = self._size, now + self._window
            self._remaining -= 1
        self._sent_at = now

    def update(self, quota: Quota, sent_at: float, now: float, others: int) -> None:
        """`others` are in flight, and the server may not have counted them yet."""
        if sent_at >= self._heard_for:
            seconds = max(quota.seconds, 1.0)  # Servers round it to whole seconds.
            self._heard_for, self._resets_at = sent_at, now + seconds
            self._remaining = quota.remaining - others
            self._size = max(self._size, quota.remaining + 1)
            self._window = max(self._window, seconds)
