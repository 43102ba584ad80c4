"""Labels of origins and URLs. An origin has no final slash, so the two never share a name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from sqlalchemy import Connection, func, or_, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import labels
from crawlpolicy.urls import origin_of

_label = labels.c
_OF_TARGETS = bulk.gathered(
    select(_label.target, _label.key, _label.value).where(bulk.among(_label.target_id, "ids"))
)


def save_labels(connection: Connection, by_target: Mapping[str, Mapping[str, str]]) -> None:
    rows = (
        (key_of(target), key, value, target, origin_of(f"{target}/") == target)
        for target, pairs in by_target.items()
        for key, value in pairs.items()
    )
    bulk.upsert(connection, labels, ("target_id", "key", "value", "target", "is_host"), rows)


def remove_labels(connection: Connection, target: str, keys: Collection[str]) -> int:
    """Remove these keys, or all if none is given."""
    delete = labels.delete().filter_by(target_id=key_of(target))
    return connection.execute(delete.where(_label.key.in_(keys)) if keys else delete).rowcount


def labels_of(connection: Connection, targets: Iterable[str]) -> dict[str, dict[str, str]]:
    return _grouped(bulk.fetch(connection, _OF_TARGETS, ids=bulk.pack(map(key_of, targets))))


def labels_with_keys(connection: Connection, keys: Collection[str]) -> dict[str, dict[str, str]]:
    query = select(_label.target, _label.key, _label.value).where(_label.key.in_(keys))
    return _grouped(connection.execute(query))


def all_labels(connection: Connection, prefix: str = "") -> Iterator[tuple[str, bool, str, str]]:
    """Yield target, whether it is an origin, key and value."""
    query = select(_label.target, _label.is_host, _label.key, _label.value)
    query = query.where(_label.target.startswith(prefix, autoescape=True))
    for row in connection.execute(query.order_by(_label.target, _label.key)):
        yield row.target, row.is_host, row.key, row.value


def origins_with(connection: Connection, wanted: Mapping[str, str], limit: int | None) -> list[str]:
    pairs = ((_label.key == key) & (_label.value == value) for key, value in wanted.items())
    query = select(_label.target).where(_label.is_host, or_(*pairs)).group_by(_label.target)
    query = query.having(func.count() == len(wanted)).order_by(_label.target).limit(limit)
    return list(connection.scalars(query))


def _grouped(rows: Iterable[Iterable[str]]) -> dict[str, dict[str, str]]:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for target, key, value in rows:
        found[target][key] = value
    return dict(found)
