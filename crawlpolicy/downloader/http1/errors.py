"""The ways in which an exchange fails, besides the socket's own errors."""

from crawlpolicy.causes import Cause


class WireError(Exception):
    """The message is the reason that the map shows."""


class BadAnswer(WireError):
    def __init__(self, fault: str) -> None:
        super().__init__(f"{Cause.BAD_RESPONSE}: {fault}")


class CutOff(BadAnswer):
    def __init__(self) -> None:
        super().__init__("the connection closed before its end")


class Dropped(WireError):
    def __init__(self) -> None:
        super().__init__(f"{Cause.CONNECTION}: closed without an answer")


class Stale(Dropped):
    """A kept connection: the server may have closed it for idleness just as we asked."""


class ProxyFault(WireError):
    def __init__(self, fault: str) -> None:
        super().__init__(f"{Cause.PROXY}: {fault}")
