"""Why a request got no answer, in the words that the crawl map uses."""

import re
from collections.abc import Iterator

from scrapy import exceptions
from twisted.python.failure import Failure

from crawlpolicy.crawl.client import FetchError, Refusal
from crawlpolicy.policy.errors import printable

_TRANSIENT = (
    (exceptions.DownloadTimeoutError, "timeout: no whole answer within fetch.timeout"),
    (exceptions.CannotResolveHostError, "dns: the host name was not found"),
    (exceptions.DownloadConnectionRefusedError, "connection: refused"),
    (exceptions.ResponseDataLossError, "bad answer: the connection closed before its end"),
)
_NOT_HTTP = ("ParseError", "BadResponseVersion")
_UNPACKERS = ("gzip", "zlib", "brotli", "backports", "compression", "_zstd")
_CERTIFICATE = re.compile(r"certificate|VerificationError|hostname mismatch", re.IGNORECASE)


class Withheld(exceptions.IgnoreRequest):
    """A rule keeps a request from being sent. The message is the reason."""


class Stopped(exceptions.IgnoreRequest):
    """The crawl stopped while a request was waiting."""


def explain(error: BaseException) -> FetchError:
    if isinstance(error, Withheld):
        return Refusal(str(error))
    if isinstance(error, exceptions.DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in str(error):
        return FetchError("too large: over fetch.max_size", transient=False)
    for kind, reason in _TRANSIENT:
        if isinstance(error, kind):
            return FetchError(reason, transient=True)
    causes = list(_causes(error))
    if tls := next((cause for cause in causes if _is_tls(cause)), None):
        if _CERTIFICATE.search(repr(tls)):
            reason = "tls: the certificate is expired, not trusted, or for another name"
            return FetchError(reason, transient=False)
        if "wrong version number" in repr(tls):
            return FetchError("tls: this port does not speak https; try http://", transient=False)
        return FetchError(f"tls: {_brief(tls)}", transient=True)
    if any(type(cause).__name__ in _NOT_HTTP for cause in causes):
        return FetchError("bad answer: it is not HTTP", transient=True)
    if type(error).__module__.partition(".")[0] in _UNPACKERS or isinstance(error, EOFError):
        return FetchError("bad answer: not compressed as Content-Encoding says", transient=False)
    if isinstance(error, exceptions.DownloadFailedError):
        return FetchError(f"connection: {_brief(causes[-1])}", transient=True)
    return FetchError(f"error: {type(error).__name__}: {_brief(error)}", transient=False)


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    failures: list[Failure] = getattr(error, "reasons", [])
    for inner in (error.__cause__, *(failure.value for failure in failures)):
        if isinstance(inner, BaseException):
            yield from _causes(inner)


def _is_tls(error: BaseException) -> bool:
    return type(error).__module__.startswith(("OpenSSL", "service_identity"))


def _brief(error: BaseException) -> str:
    return printable(" ".join(str(error).split())[:160])
