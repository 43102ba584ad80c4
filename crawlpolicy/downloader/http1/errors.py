"""The ways in which a request fails, besides the socket's own errors."""

from crawlpolicy.causes import Cause


class Http1Error(Exception):
    """A request failed at the level of HTTP. The message is the reason that the map shows."""


class BadResponse(Http1Error):
    """The server sent something that is not a valid response."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"{Cause.BAD_RESPONSE}: {detail}")


class CutOff(BadResponse):
    """The connection closed in the middle of a response."""

    def __init__(self, detail: str = "the connection closed before its end") -> None:
        super().__init__(detail)


class Dropped(Http1Error):
    """The connection closed before any byte of a response arrived."""

    def __init__(self) -> None:
        super().__init__(f"{Cause.CONNECTION}: closed without an answer")


class Stale(Dropped):
    """A reused connection was dropped. The server may just have closed it for being idle."""


class ProxyFault(Http1Error):
    """The proxy could not be reached, or did not open a tunnel."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"{Cause.PROXY}: {detail}")
