"""Listing labels, and changing them by hand."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from crawlpolicy.errors import UsageError
from crawlpolicy.policy.sections.labels import check_label
from crawlpolicy.runs.lookup import url_named
from crawlpolicy.store.database import Store
from crawlpolicy.store.site import labels
from crawlpolicy.urls import origin_of


@dataclass(frozen=True, slots=True)
class LabelReport:
    """The labels of one origin or URL."""

    target: str
    kind: str
    labels: dict[str, str]


def target_named(text: str, *, as_host: bool) -> str:
    """Return the origin or URL that a label is for. Text without a path names an origin."""
    url = url_named(text)
    is_bare = not set("/?") & set(text.strip().split("://", 1)[-1])
    return origin_of(url) if as_host or is_bare else url


def list_labels(store: Store, target: str | None = None) -> Iterator[LabelReport]:
    """List all labels, a URL's, or those of an origin and its URLs."""
    with store.read() as connection:
        rows = labels.all_labels(connection, target or "")
        for (name, is_host), group in groupby(rows, key=lambda row: row[:2]):
            if target in (None, name, origin_of(f"{name}/")):
                yield LabelReport(
                    name, "host" if is_host else "url", {row[2]: row[3] for row in group}
                )


def set_labels(store: Store, target: str, pairs: Mapping[str, str]) -> None:
    try:
        checked = {check_label(key): check_label(value) for key, value in pairs.items()}
    except ValueError as error:
        raise UsageError(str(error)) from None
    with store.write() as connection:
        labels.save_labels(connection, {target: checked})


def unset_labels(store: Store, target: str, keys: Collection[str]) -> int:
    with store.write() as connection:
        return labels.remove_labels(connection, target, keys)
