"""The ways in which an exchange fails, besides the socket's own errors."""

from crawlpolicy.causes import Cause


class WireError(Exception):
    """An HTTP exchange failed. The message is the reason that the map shows."""


class BadResponse(WireError):
    """The server sent something that is not a valid response."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"{Cause.BAD_RESPONSE}: {detail}")


class CutOff(BadResponse):
    """The connection closed in the middle of a response."""

    def __init__(self) -> None:
        super().__init__("the connection closed before its end")


class Dropped(WireError):
    """The connection closed before any byte of a response arrived."""

    def __init__(self) -> None:
        super().__init__(f"{Cause.CONNECTION}: closed without an answer")


class Stale(Dropped):
    """A reused connection was dropped. The server may just have closed it for being idle."""


class ProxyFault(WireError):
    """The proxy could not be reached, or did not open a tunnel."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"{Cause.PROXY}: {detail}")
