"""The process that `sending.py` starts. It reads its request as JSON, and prints why it failed."""

import json
import logging
import re
import signal
import sys
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import apprise

# It must end also if the process that would kill it has died.
LONGEST_SECONDS = 30


def _failure(url: str, message: dict[str, Any] | None) -> str | None:
    service = apprise.Apprise()
    if not service.add(url):
        return "Apprise does not accept the URL; for a webhook write json://… or jsons://…"
    if message is None:
        return None
    logging.getLogger("apprise").addHandler(logging.StreamHandler(log := StringIO()))
    if service.notify(
        message["body"], message["title"], message["kind"], apprise.NotifyFormat.TEXT
    ):
        return None
    # The rest of its words may repeat a part of the URL.
    if status := re.search(r"error=([1-5]\d\d)\b", log.getvalue()):
        return f"the receiver answered {status[1]}"
    return "the receiver could not be reached, or refused the message"


def main() -> None:
    signal.alarm(LONGEST_SECONDS)
    with redirect_stdout(sys.stderr):
        failure = _failure(**json.load(sys.stdin))
    if failure:
        print(failure)
        sys.exit(1)


if __name__ == "__main__":
    main()
