"""`Content-Signal`, by which a site says what its text may be used for."""

import re

_SIGNAL = re.compile(r"(?<![\w/-])(search|ai-input|ai-train)\s*=\s*(yes|no)\b", re.IGNORECASE)


def read_signals(value: str) -> dict[str, bool]:
    """Tell for each purpose that is named whether it is allowed. A no beats a yes."""
    signals: dict[str, bool] = {}
    for purpose, answer in _SIGNAL.findall(value.lower()):
        signals[purpose] = signals.get(purpose, True) and answer == "yes"
    return signals
