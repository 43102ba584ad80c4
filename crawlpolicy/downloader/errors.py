"""Why a request got no response, in the words that the crawl map uses."""

import os
import ssl

from scrapy import Request, exceptions

from crawlpolicy.causes import Cause
from crawlpolicy.downloader._scrapy_private import is_too_large_unpacked
from crawlpolicy.downloader.context import context_of
from crawlpolicy.downloader.http1.errors import Http1Error
from crawlpolicy.fetch.client import BlockedError, FetchError, TooLarge, is_transient
from crawlpolicy.text import printable

_TRANSIENT = (
    (exceptions.DownloadTimeoutError, f"{Cause.TIMEOUT}: no whole answer within fetch.timeout"),
    (exceptions.CannotResolveHostError, f"{Cause.DNS}: the host name was not found"),
    (exceptions.DownloadConnectionRefusedError, Cause.CONNECTION_REFUSED),
)
_PUT_BACK = "crawlpolicy_put_back"
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_UNPACKERS = ("gzip", "zlib", "brotli", "backports", "compression", "_zstd")


class RequestBlocked(exceptions.IgnoreRequest):
    """A rule keeps a request from being sent. The message is the reason."""


class CrawlStoppingIgnored(exceptions.IgnoreRequest):
    """The crawl stopped while a request was waiting."""


class HostGaveUpIgnored(exceptions.IgnoreRequest):
    """The breaker has given up on the request's host. The message is the reason."""


class RenderFailed(exceptions.IgnoreRequest):
    """The browser could not make a whole page of a response."""

    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(f"{Cause.RENDER}: {reason}")
        self.transient = transient


def put_back(request: Request) -> Request:
    """Return another spider's request to its scheduler, which may keep it in its JOBDIR."""
    # Once only: a request that came through `engine.download_async` would come straight back.
    if context_of(request) or request.meta.get(_PUT_BACK) == os.getpid():
        raise CrawlStoppingIgnored
    return request.replace(dont_filter=True, meta={**request.meta, _PUT_BACK: os.getpid()})


def explain(error: BaseException) -> FetchError:
    if isinstance(error, HostGaveUpIgnored):
        return FetchError(str(error), transient=False)
    if isinstance(error, RenderFailed):
        return FetchError(str(error), transient=error.transient)
    if isinstance(error, RequestBlocked):
        return BlockedError(str(error))
    if isinstance(error, exceptions.DownloadCancelledError) or is_too_large_unpacked(error):
        return TooLarge()
    for kind, reason in _TRANSIENT:
        if isinstance(error, kind):
            return FetchError(reason, transient=True)
    return _explain_by_cause(error)


def _explain_by_cause(error: BaseException) -> FetchError:
    cause = error.__cause__ or error
    if isinstance(cause, Http1Error):
        return FetchError(str(cause), transient=True)
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = f"{Cause.TLS}: the certificate is not accepted ({printable(cause.verify_message)})"
        return FetchError(f"{reason}; see SSL_CERT_FILE or fetch.verify_tls", transient=False)
    if isinstance(cause, ssl.SSLError):
        if cause.reason in _NOT_TLS:
            return FetchError(
                f"{Cause.TLS}: this port does not speak https; try http://", transient=False
            )
        words = (cause.reason or brief(cause)).lower().replace("_", " ")
        return FetchError(f"{Cause.TLS}: the handshake failed ({words})", transient=True)
    if type(error).__module__.partition(".")[0] in _UNPACKERS or isinstance(error, EOFError):
        return FetchError(
            f"{Cause.BAD_RESPONSE}: not compressed as Content-Encoding says", transient=False
        )
    # Other handlers raise their libraries' errors. Zyte API's have the status of its answer.
    if isinstance(error, exceptions.DownloadFailedError | OSError) or _is_transient_status(error):
        return FetchError(
            f"{Cause.CONNECTION}: {brief(cause) or 'closed by the server'}", transient=True
        )
    return FetchError(f"{Cause.ERROR}: {type(error).__name__}: {brief(error)}", transient=False)


def _is_transient_status(error: BaseException) -> bool:
    status = getattr(error, "status", None)
    return isinstance(status, int) and is_transient(status)


def brief(error: BaseException) -> str:
    return printable(" ".join(str(error).split())[:160])
