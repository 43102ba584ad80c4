"""The tables. Times are seconds since the epoch; ids of type `Key` come from `keys.key_of`.

Released stores fix the stored names. Where the code uses another word, the table's variable or the
column's `key` has it.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    false,
    text,
)

Key = BigInteger
metadata = MetaData()


def _key(name: str, kind: Any = Key) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


# What outlives a run

origins = Table("origins", metadata, _key("id"), _required("origin", Text))

urls = Table("urls", metadata, _key("id"), _required("origin_id", Key), _required("path", Text))

robots = Table(
    "robots",
    metadata,
    _key("origin_id"),
    _required("body", LargeBinary),
    _required("fetched_at", Double),
)

slots = Table(
    "gates",
    metadata,
    _key("id"),
    _required("name", Text),
    Column("worker_id", Integer),
    _required("last_end", Double),
    _required("hold_until", Double),
    _required("cooldown", Double),
    _required("cause", Text),
    Column("learnt_rate", Double),
    Column("learnt_concurrency", Integer),
    Column("unloaded_latency", Double),
    Column("learnt_at", Double),
)

lease_waiters = Table(
    "wishes",
    metadata,
    _key("worker_id", Integer),
    Column("gate_id", Key, key="slot_id", primary_key=True, autoincrement=False),
    _required("name", Text),
    Column("place", BigInteger, key="position", nullable=False),
)

pages = Table(
    "pages",
    metadata,
    _key("url_id"),
    _key("policy_id"),
    _key("variant_id"),
    _required("links", Text),
    _required("fetched_at", Double),
    Index("pages_of_policy", "policy_id", "variant_id"),
)

page_dates = Table(
    "page_dates",
    metadata,
    _key("url_id"),
    _key("policy_id"),
    _key("variant_id"),
    Column("lastmod", Text),
    _required("checked_at", Double),
    Column("body_hash", BigInteger),
    _required("is_wrong", Boolean),
    Index("wrong_dates", "policy_id", "variant_id", "is_wrong"),
)

blocklist = Table(
    "blocklist",
    metadata,
    _key("policy_id"),
    _key("url_id"),
    _key("variant_id"),
    Column("variant", Text),
    _required("reason", Text),
    _required("streak", Integer),
    Column("run_id", Integer),
    Column("added_at", Double),
    Column("expires_at", Double),
)

labels = Table(
    "labels",
    metadata,
    _key("target_id"),
    _key("key", Text),
    _required("value", Text),
    _required("target", Text),
    _required("is_host", Boolean),
    Index("labels_by_value", "key", "value"),
)

documents = Table(
    "documents",
    metadata,
    _key("policy_id"),
    _key("url_id"),
    _required("url", Text),
    _required("path", Text),
    _required("title", Text),
    _required("hash", Text),
    _required("size", BigInteger),
    _required("updated_at", Double),
    Column("recipe", Text, key="settings_hash", nullable=False),
    Column("etag", Text),
    Column("last_modified", Text),
    Column("folder", Text),
    _required("is_written", Boolean),
    Column("gone_in", Integer),
    Column("gone_for", Text),
    _required("is_removed", Boolean),
    Column("former_path", Text),
    Column("is_held", Boolean, nullable=False, server_default=false()),
    Column("text_hash", Text),
    Column("is_alias", Boolean, nullable=False, server_default=false()),
    Column("aliases", Text),
    Column("lang", Text),
    Column("description", Text),
    Column("modified", Text),
    Column("canonical", Text),
    Column("anchors", Text),
)

contents = Table(
    "contents", metadata, _key("policy_id"), _key("url_id"), _required("content", LargeBinary)
)

chunks = Table(
    "chunks",
    metadata,
    _key("policy_id"),
    _key("url_id"),
    _required("size", Integer),
    _required("packed", LargeBinary),
)

chunk_sizes = Table("chunk_sizes", metadata, _key("policy_id"), _required("size", Integer))

feed = Table(
    "feed",
    metadata,
    _key("policy_id"),
    _key("url_id"),
    _required("cursor", BigInteger),
    _required("change", Text),
    _required("url", Text),
    _required("path", Text),
    _required("at", Double),
    _required("digest", Text),
    _required("former_paths", Text),
    _required("former_chunks", Text),
    Index("feed_in_order", "policy_id", "cursor"),
)

feed_cursors = Table(
    "feed_cursors",
    metadata,
    _key("policy_id"),
    _required("cursor", BigInteger),
    Column("policy", Text),  # The name, since documents outlast their policy's runs.
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("policy_id"),
    _key("id"),
    _required("name", Text),
    _required("cursor", BigInteger),
    _required("joined_at", BigInteger),
    _required("is_listed", Boolean),
    Column("worker_id", Integer),
    Column("error", Text),
)

held_changes = Table(
    "held_changes",
    metadata,
    _key("policy_id"),
    _key("url_id"),
    _required("run_id", Integer),
    _required("settings_hash", Text),
    _required("since", Double),
    Column("reason", Text),
    _required("answer", LargeBinary),
)

call_pages = Table(
    "call_pages",
    metadata,
    _key("call_id"),
    _key("position", Integer),
    _required("policy", Text),
    _required("url", Text),
    _required("size", Integer),
    _required("called_at", Double),
    _required("is_done", Boolean),
    Column("results", Text),
    Index("calls_in_order", "policy", "is_done", "size", "called_at", "position"),
)

call_servers = Table(
    "call_servers",
    metadata,
    _key("policy_id"),
    Column("worker_id", Integer),
    _required("since", Double),
)

# Each policy's last run, if that has been deleted.
deleted_runs = Table(
    "deleted_runs",
    metadata,
    _key("policy_id"),
    _required("id", Integer),
    _required("status", Text),
    _required("created_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("resume_at", Double),
    Column("worked_seconds", Double),
    _required("is_reset", Boolean),
    Column("earlier_errors", Integer),
)

recrawl_delays = Table(
    "recrawl_delays",
    metadata,
    _key("policy_id"),
    _required("policy", Text),
    _required("own", Double),
    _required("anyones", Double),
)

receivers = Table(
    "receivers",
    metadata,
    _key("policy_id"),
    _key("id"),
    Column("told", Text),
    _required("claimed_until", Double),
)

sweeps = Table(
    "sweeps",
    metadata,
    _key("id", Integer),
    _required("number", Integer),
    _required("is_active", Boolean),
    _required("dropped_rows", BigInteger),
)


@event.listens_for(sweeps, "after_create")
def _add_its_one_row(table: Table, connection: Connection, **_options: Any) -> None:
    connection.execute(table.insert().values(id=1, number=0, is_active=False, dropped_rows=0))


spared_ids = Table("spared_ids", metadata, _key("id"))

# What belongs to one run

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("policy", Text),
    _required("status", Text),
    Column("reason", Text),
    Column("policy_path", Text),
    _required("policy_text", Text),
    _required("arguments", JSON),
    Column("fingerprint", Text),
    _required("epoch", Integer),
    _required("next_seq", BigInteger),
    _required("created_at", Double),
    Column("started_at", Double),
    _required("last_activity_at", Double),
    Column("finished_at", Double),
    _required("priority", Integer),
    _required("queued_at", Double),
    _required("max_parallel", Integer),
    _required("is_scheduled", Boolean),
    Column("working_since", Double),
    Column("paused_for", Text),
    Column("resume_at", Double),
    _required("is_reset", Boolean),
    _required("has_map", Boolean),
    Column("job", Text),
    _required("workers_wanted", Integer),
    Column("worked_seconds", Double),
    Column("keep_state", Text),
    Column("server_ip", Text),
    Column("earlier_errors", Integer),
    Column("blocklist_edits", Integer),
    Index("runs_of_policy", "policy"),
    Index("runs_by_status", "status"),
    sqlite_autoincrement=True,
)

workers = Table(
    "workers",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("run_id", Integer),
    _required("process", Text),
    Column("job", Text),
    _required("in_flight", Integer),
    Column("waiting_for", Text),
    _required("seen_at", Double),
    sqlite_autoincrement=True,
)

variants = Table(
    "variants",
    metadata,
    _key("run_id", Integer),
    _key("id"),
    _required("name", Text),
    _required("position", Integer),
    _required("stage", Text),
)

seeds = Table(
    "seeds",
    metadata,
    _key("run_id", Integer),
    _key("id", Integer),
    _required("kind", Text),
    _required("url", Text),
    _required("follow_links", Boolean),
    Column("max_pages", Integer),
    _required("stage", Text),
    Column("reason", Text),
    _required("limit_reached", Boolean),
    _failed_seeds := Index("failed_seeds", "run_id", "id", "reason"),
)


@event.listens_for(seeds, "before_create")
def _index_only_failed_seeds(_table: Table, connection: Connection, **_options: Any) -> None:
    _failed_seeds.dialect_options[connection.dialect.name]["where"] = text("reason IS NOT NULL")


seed_progress = Table(
    "seed_progress",
    metadata,
    _key("run_id", Integer),
    _key("seed_id", Integer),
    _required("visited", BigInteger),
    _required("queued", BigInteger),
)

sitemaps_read = Table("sitemaps_read", metadata, _key("run_id", Integer), _key("url_id"))

queues = Table(
    "lanes",
    metadata,
    _key("run_id", Integer),
    _key("id"),
    _required("origin", Text),
    _required("lease", Text),
    Column("worker_id", Integer),
)

IS_WAITING = text("status = 'waiting'")

crawl_map = Table(
    "crawl_map",
    metadata,
    _key("run_id", Integer),
    _key("url_id"),
    _key("variant_id"),
    _required("seq", BigInteger),
    _required("status", Text),
    _required("source", Text),
    _required("depth", Integer),
    _required("seed_id", Integer),
    Column("found_on_id", Key),
    _required("hops", Integer),
    _required("admitted", Boolean),
    _required("follow", Boolean),
    _required("reason", Text),
    Column("rule", Text),
    Column("lane_id", Key, key="queue_id"),
    _required("priority", Double),
    _required("charged", Boolean),
    _required("in_sitemap", Boolean),
    Column("redirect_id", Key),
    Column("http_status", Integer),
    Column("cache", Text),
    Column("elapsed", Double),
    Column("fetched_at", Double),
    Column("expires_at", Double),
    Column("tags", Text),
    Column("lastmod", Text),
    Index("map_by_status", "run_id", "status", "seq", "variant_id"),
    _cached := Index("map_by_cache", "run_id", "cache", "status", "variant_id", "elapsed"),
    _queue := Index("map_queue", "queue_id", "run_id", "variant_id", "priority", "seq"),
)


@event.listens_for(crawl_map, "before_create")
def _index_only_some_rows(_table: Table, connection: Connection, **_options: Any) -> None:
    # Naming a dialect in the Index itself would import it at every start.
    _queue.dialect_options[connection.dialect.name]["where"] = IS_WAITING
    _cached.dialect_options[connection.dialect.name]["where"] = text("cache IS NOT NULL")


# The map's rows, counted as they change: progress never needs a scan, and outlives the map.
status_counts = Table(
    "tallies",
    metadata,
    _key("run_id", Integer),
    _key("variant_id"),
    _key("status", Text),
    _key("cache", Text),
    _key("cause", Text),
    _key("rule", Text),
    _required("count", BigInteger),
)

budgets = Table(
    "budgets",
    metadata,
    _key("run_id", Integer),
    _key("name", Text),
    _required("used", BigInteger),
)

run_hosts = Table(
    "run_hosts",
    metadata,
    _key("run_id", Integer),
    _key("id"),
    _required("host", Text),
    Column("site", Text),
    Column("rule", Text),
    _required("concurrency", Integer),
    _required("delay", Double),
    _required("requests", BigInteger),
    _required("errors", BigInteger),
    _required("bytes", BigInteger),
    _required("peak_concurrency", Integer),
    Column("shortest_rest", Double),
    _required("total_latency", Double),
    _required("slowest", Double),
    _required("seconds", Double),
    _required("trips", Text),
    Column("path_rules", Text),
    Column("learnt_rate", Double),
    Column("learnt_concurrency", Integer),
)

ranks = Table(
    "ranks",
    metadata,
    _key("run_id", Integer),
    _key("variant_id"),
    _key("url_id"),
    _required("rank", Double),
)

samples = Table(
    "samples",
    metadata,
    _key("run_id", Integer),
    _key("at", BigInteger),
    _required("requests", Integer),
    _required("seconds", Double),
)

warm_samples = Table(
    "warm_samples",
    metadata,
    _key("run_id", Integer),
    _key("at", Double),
    Column("share", Double),
    _required("pages", BigInteger),
    _required("is_estimate", Boolean),
    _required("cold", JSON),
    _required("variants", JSON),
)

changes = Table(
    "changes",
    metadata,
    _key("run_id", Integer),
    _key("url_id"),
    _required("url", Text),
    _required("change", Text),
    _required("path", Text),
    Column("reason", Text),
    Column("diff", Text),
)

notices = Table(
    "notices", metadata, _key("run_id", Integer), _key("topic", Text), _required("message", Text)
)

logs = Table(
    "logs",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("run_id", Integer),
    _required("at", Double),
    _required("level", Text),
    _required("message", Text),
    Index("logs_of_run", "run_id", "id"),
)
