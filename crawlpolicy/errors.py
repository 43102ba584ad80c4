"""Exit codes, and the errors that end a command with a message instead of a traceback."""

from enum import IntEnum

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.store.errors import StoreError


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    NEEDS_ATTENTION = 3


class UsageError(Exception):
    """An argument makes no sense."""


class NotFound(UsageError):
    """An argument names nothing."""


class Refused(Exception):
    """What was asked for cannot be done now."""


class NothingToDo(Exception):
    """No run is due. That is no fault."""


class CannotGoOn(Exception):
    """A run ends in `error`. The message is its reason."""


EXPECTED = (NothingToDo, CannotGoOn, PolicyError, UsageError, StoreError, Refused)


def exit_for(error: BaseException) -> Exit:
    if isinstance(error, NothingToDo):
        return Exit.OK
    return Exit.USAGE if isinstance(error, PolicyError | UsageError) else Exit.ERROR
