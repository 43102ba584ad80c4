"""The Python interface, for scripts, notebooks and task queues. See docs/python.md."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Any

from crawlpolicy.content.documents import markdown
from crawlpolicy.content.documents.chunks import Chunk
from crawlpolicy.errors import ExpectedError, UsageError
from crawlpolicy.operations.warm import WarmCall, warm_named
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.operator import read_operator
from crawlpolicy.reports.documents import DocumentReport, list_chunks, list_contents
from crawlpolicy.reports.feed import FeedEvent, read_feed
from crawlpolicy.reports.records import RunDetails
from crawlpolicy.reports.runs import detail_run
from crawlpolicy.reports.search import SearchResult, search_chunks
from crawlpolicy.runs.caller import crawl_in_child
from crawlpolicy.runs.lookup import policy_named, url_named
from crawlpolicy.store.database import Store, existing_store
from crawlpolicy.warming.selection import Selection

__all__ = [
    "Chunk",
    "Document",
    "ExpectedError",
    "FeedEvent",
    "PolicyError",
    "RunResult",
    "SearchResult",
    "WarmCall",
    "chunks",
    "documents",
    "feed",
    "run",
    "search",
    "to_markdown",
    "warm",
]

_Path = str | os.PathLike[str]
_Value = _Path | int | float | bool | None


@dataclass(frozen=True, slots=True)
class RunResult(RunDetails):
    """The fields of `crawlpolicy show`, and the exit code of `crawlpolicy run`."""

    exit_code: int


@dataclass(frozen=True, slots=True)
class Document(DocumentReport):
    """The fields of `crawlpolicy documents list`, and the bytes of the document's file."""

    content: bytes


def run(
    policy: _Path, *, restart: bool = False, workers: int | None = None, **variables: _Value
) -> RunResult:
    """Crawl as `crawlpolicy run` does, and return when the run has ended or paused.

    `policy` is a file, a shipped policy's name or YAML. A run that fails is a result too; one that
    cannot start raises ExpectedError, or PolicyError if the fault is in the policy.
    """
    address = read_operator().db
    given = {**variables, "policy": policy, "restart": restart, "workers": workers}
    finished = crawl_in_child(_as_text(given))
    with existing_store(address) as store:
        details = detail_run(store, finished.run_id)
    return RunResult(**_fields_of(details), exit_code=finished.exit_code)


def warm(
    name: _Path,
    urls: str | Iterable[str] = (),
    *,
    tags: str | Iterable[str] = (),
    prefixes: str | Iterable[str] = (),
    related: bool = False,
    all: bool = False,
    wait: bool = True,
    **variables: _Value,
) -> WarmCall:
    """Warm these pages now, as `crawlpolicy warm` does. Pages that stay cold are a result too."""
    urls, tags, prefixes = ([x] if isinstance(x, str) else list(x) for x in (urls, tags, prefixes))
    selection = Selection(urls, tags, prefixes, related, all)
    with closing(Store(read_operator().db)) as store:
        return warm_named(store, os.fspath(name), _as_text(variables), selection, wait=wait)


def chunks(name: _Path, **variables: _Value) -> Iterator[Chunk]:
    """Return the chunks of a policy's documents, in order of URL."""
    address = read_operator().db
    with existing_store(address) as store:
        policy = policy_named(store, os.fspath(name), _as_text(variables))
    return _chunks(address, policy)


def documents(name: _Path, **variables: _Value) -> Iterator[Document]:
    """Return the synced documents of a policy, given by its name or its file, in order of URL."""
    address = read_operator().db
    with existing_store(address) as store:
        policy = policy_named(store, os.fspath(name), _as_text(variables))
    return _documents(address, policy)


def feed(name: _Path, since: int | None = None, **variables: _Value) -> Iterator[FeedEvent]:
    """Return what has changed since a cursor, oldest first; without one, every document."""
    address = read_operator().db
    with existing_store(address) as store:
        policy = policy_named(store, os.fspath(name), _as_text(variables))
    return _feed(address, policy, since)


def search(name: _Path, query: str, limit: int = 10, **variables: _Value) -> list[SearchResult]:
    """Return a policy's best chunks for a question in plain words, the best first."""
    with existing_store(read_operator().db) as store:
        policy = policy_named(store, os.fspath(name), _as_text(variables))
        return search_chunks(store, policy, query, limit)


def to_markdown(html: str | bytes, url: str) -> str:
    """Return a page's main content as a sync writes it, without the front matter.

    Links are made absolute against `url`. Bytes are decoded as a browser would decode them.
    """
    content_type = "text/html"
    if isinstance(html, str):
        html, content_type = html.encode(errors="replace"), "text/html; charset=utf-8"
    page = markdown.to_markdown(url_named(url), html, content_type, select=(), drop=(), redact=str)
    if page is None:
        raise UsageError("the page is too large or too deeply nested to convert to Markdown")
    return page.text


def _chunks(address: str, policy: str) -> Iterator[Chunk]:
    with existing_store(address) as store:
        yield from list_chunks(store, policy)


def _documents(address: str, policy: str) -> Iterator[Document]:
    with existing_store(address) as store:
        for report, content in list_contents(store, policy):
            yield Document(**_fields_of(report), content=content)


def _feed(address: str, policy: str, since: int | None) -> Iterator[FeedEvent]:
    with existing_store(address) as store:
        yield from read_feed(store, policy, since)


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    texts = {}
    for name, value in values.items():
        if isinstance(value, bool):
            texts[name] = str(value).lower()
        elif isinstance(value, os.PathLike):
            texts[name] = os.fsdecode(value)
        elif isinstance(value, str | int | float):
            texts[name] = str(value)
        elif value is not None:
            kind = type(value).__name__
            raise TypeError(f"{name} must be text, a number, a bool or a path, not {kind}")
    return texts


def _fields_of(record: RunDetails | DocumentReport) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}
