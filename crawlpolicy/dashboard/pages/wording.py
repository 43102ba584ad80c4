"""Template filters: numbers, times and addresses as people read them."""

import time
from datetime import UTC, datetime
from urllib.parse import urlencode

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def href(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def number(value: float) -> str:
    return f"{value:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} GB"


def moment_of(value: str | float) -> datetime:
    if isinstance(value, str):
        return datetime.fromisoformat(value)
    return datetime.fromtimestamp(value, UTC)


def clock(value: str | float, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return moment_of(value).strftime(form)


def is_past(value: str | float) -> bool:
    return moment_of(value).timestamp() <= time.time()


def relative(value: str | float) -> str:
    ahead = moment_of(value).timestamp() - time.time()
    for unit, seconds in _UNITS:
        if abs(ahead) >= 2 * seconds:
            amount = f"{round(abs(ahead) / seconds)} {unit}"
            return f"in {amount}" if ahead > 0 else f"{amount} ago"
    return "now" if ahead > 0 else "just now"


def is_web_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))
