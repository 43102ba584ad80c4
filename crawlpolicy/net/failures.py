"""Why a request got no answer, in the words that the crawl map uses."""

import os
import re
from collections.abc import Iterator

from scrapy import Request, exceptions
from twisted.python.failure import Failure

from crawlpolicy.crawl.client import FetchError, Refusal, TooLarge
from crawlpolicy.net.ticket import ticket_of
from crawlpolicy.policy.errors import printable

_TRANSIENT = (
    (exceptions.DownloadTimeoutError, "timeout: no whole answer within fetch.timeout"),
    (exceptions.CannotResolveHostError, "dns: the host name was not found"),
    (exceptions.DownloadConnectionRefusedError, "connection: refused"),
    (exceptions.ResponseDataLossError, "bad answer: the connection closed before its end"),
)
_PUT_BACK = "crawlpolicy_put_back"
_NOT_HTTP = ("ParseError", "BadResponseVersion")
_UNPACKERS = ("gzip", "zlib", "brotli", "backports", "compression", "_zstd")
_CERTIFICATE = re.compile(r"certificate|VerificationError|hostname mismatch", re.IGNORECASE)


class Withheld(exceptions.IgnoreRequest):
    """A rule keeps a request from being sent. The message is the reason."""


class Stopped(exceptions.IgnoreRequest):
    """The crawl stopped while a request was waiting."""


class Abandoned(exceptions.IgnoreRequest):
    """The breaker has given up on the request's host. The message is the reason."""


class Unrendered(exceptions.IgnoreRequest):
    """The browser could not make a whole page of an answer."""

    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(f"render: {reason}")
        self.transient = transient


def put_back(request: Request) -> Request:
    """Return another spider's request to its scheduler, which may keep it in its JOBDIR."""
    # Once only: a request that came through `engine.download_async` would come straight back.
    if ticket_of(request) or request.meta.get(_PUT_BACK) == os.getpid():
        raise Stopped
    return request.replace(dont_filter=True, meta={**request.meta, _PUT_BACK: os.getpid()})


def explain(error: BaseException) -> FetchError:
    if isinstance(error, Abandoned):
        return FetchError(str(error), transient=False)
    if isinstance(error, Unrendered):
        return FetchError(str(error), transient=error.transient)
    if isinstance(error, Withheld):
        return Refusal(str(error))
    if isinstance(error, exceptions.DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in str(error):
        return TooLarge()
    for kind, reason in _TRANSIENT:
        if isinstance(error, kind):
            return FetchError(reason, transient=True)
    return _explain_by_causes(error)


def _explain_by_causes(error: BaseException) -> FetchError:
    if type(error).__name__ == "TunnelError":
        return FetchError(f"proxy: {brief(error)}", transient=True)
    causes = list(_causes(error))
    if tls := next((cause for cause in causes if _is_tls(cause)), None):
        if _CERTIFICATE.search(repr(tls)):
            reason = "tls: the certificate is expired, not trusted, or for another name"
            return FetchError(reason, transient=False)
        if "wrong version number" in repr(tls):
            return FetchError("tls: this port does not speak https; try http://", transient=False)
        return FetchError(f"tls: {brief(tls)}", transient=True)
    if any(type(cause).__name__ in _NOT_HTTP for cause in causes):
        return FetchError("bad answer: it is not HTTP", transient=True)
    if type(error).__module__.partition(".")[0] in _UNPACKERS or isinstance(error, EOFError):
        return FetchError("bad answer: not compressed as Content-Encoding says", transient=False)
    if isinstance(error, exceptions.DownloadFailedError):
        is_cut = type(causes[-1]).__name__ in ("ConnectionDone", "ConnectionLost")
        detail = "closed without an answer" if is_cut else brief(causes[-1])
        return FetchError(f"connection: {detail}", transient=True)
    return FetchError(f"error: {type(error).__name__}: {brief(error)}", transient=False)


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    failures: list[Failure] = getattr(error, "reasons", [])
    for inner in (error.__cause__, *(failure.value for failure in failures)):
        if isinstance(inner, BaseException):
            yield from _causes(inner)


def _is_tls(error: BaseException) -> bool:
    return type(error).__module__.startswith(("OpenSSL", "service_identity"))


def brief(error: BaseException) -> str:
    return printable(" ".join(str(error).split())[:160])
