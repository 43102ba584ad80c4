"""Exit codes, and the errors that end a command with a message instead of a traceback."""

from enum import IntEnum


class Exit(IntEnum):
    """The exit code of a command."""

    OK = 0
    ERROR = 1
    USAGE = 2
    NEEDS_ATTENTION = 3


class ExpectedError(Exception):
    """An error whose message says all that the user needs."""

    exit_code = Exit.ERROR


class UsageError(ExpectedError):
    """An argument makes no sense."""

    exit_code = Exit.USAGE


class NotFound(UsageError):
    """An argument names nothing."""


class Conflict(ExpectedError):
    """What was asked for cannot be done now."""


class AlreadyRunning(Conflict):
    """Another process is at work on the policy."""


class NothingToDo(ExpectedError):
    """No run is due. That is no fault."""

    exit_code = Exit.OK


class CannotGoOn(ExpectedError):
    """A run ends in `error`. The message is its reason."""


class StoreError(ExpectedError):
    """The store cannot be opened, read or written. The message says why."""


class WriteConflict(StoreError):
    """Another worker has changed what a concurrent batch has read, so it must be done again."""


class StoreAway(StoreError):
    """The connection was lost, or others were in the way. The same work may succeed later."""
