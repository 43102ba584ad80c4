"""The second format. It only adds to the first."""

import zlib
from hashlib import sha256
from math import inf

import sqlalchemy as sa
from alembic import op

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.search_tables import create_search_tables

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_search_tables(op.get_bind())
    _add_learnt_pace()
    _add_holds_and_aliases()
    _add_warm_calls()
    _add_failed_seeds_and_path_rules()
    for name in ("lang", "description", "modified", "canonical", "anchors"):
        op.add_column("documents", sa.Column(name, sa.Text()))
    _add_warm_share()
    _add_page_dates()
    _add_chunks()
    _add_feed()
    _fill_feed()
    op.add_column("crawl_map", sa.Column("expires_at", sa.Double()))
    op.add_column("crawl_map", sa.Column("tags", sa.Text()))
    op.add_column("runs", sa.Column("worked_seconds", sa.Double()))
    op.add_column("runs", sa.Column("keep_state", sa.Text()))
    _add_schedule_and_receivers()
    _add_sweeps()


def _add_schedule_and_receivers() -> None:
    op.add_column("runs", sa.Column("earlier_errors", sa.Integer()))
    times = ("started_at", "finished_at", "resume_at", "worked_seconds")
    op.create_table(
        "deleted_runs",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in times),
        sa.Column("is_reset", sa.Boolean(), nullable=False),
        sa.Column("earlier_errors", sa.Integer()),
    )
    op.create_table(
        "receivers",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("told", sa.Text()),
        sa.Column("claimed_until", sa.Double(), nullable=False),
    )


def _add_sweeps() -> None:
    op.create_table(
        "sweeps",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("dropped_rows", sa.BigInteger(), nullable=False),
    )
    op.execute("INSERT INTO sweeps VALUES (1, 0, false, 0)")
    op.create_table(
        "spared_ids", sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False)
    )
    op.create_table(
        "recrawl_delays",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("own", sa.Double(), nullable=False),
        sa.Column("anyones", sa.Double(), nullable=False),
    )
    # Until a policy runs again, one that may have a recrawl filter is taken to need every page.
    connection = op.get_bind()
    latest = "SELECT policy, policy_text FROM runs WHERE id IN"
    latest += " (SELECT max(id) FROM runs GROUP BY policy)"
    insert = sa.text("INSERT INTO recrawl_delays VALUES (:id, :policy, :own, :anyones)")
    for policy, text in connection.execute(sa.text(latest)).all():
        own = inf if "recrawl" in text else 0.0
        delays = {"own": own, "anyones": own if "global" in text else 0.0}
        connection.execute(insert, {"id": key_of(policy), "policy": policy, **delays})


def _add_chunks() -> None:
    op.create_table(
        "chunks",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "chunk_sizes",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("size", sa.Integer(), nullable=False),
    )


def _add_feed() -> None:
    op.create_table(
        "feed",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("change", "url", "path")),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("former_paths", sa.Text(), nullable=False),
        sa.Column("former_chunks", sa.Text(), nullable=False),
    )
    op.create_index("feed_in_order", "feed", ["policy_id", "cursor"])
    op.create_table(
        "feed_cursors",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("policy", sa.Text()),
    )
    op.create_table(
        "deliveries",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("joined_at", sa.BigInteger(), nullable=False),
        sa.Column("is_listed", sa.Boolean(), nullable=False),
        sa.Column("worker_id", sa.Integer()),
        sa.Column("error", sa.Text()),
    )


def _fill_feed() -> None:
    """Give each stored document the event that added it."""
    op.execute(
        "INSERT INTO feed SELECT policy_id, url_id,"
        " row_number() OVER (PARTITION BY policy_id ORDER BY updated_at, url),"
        " 'added', url, path, updated_at, '', '[]', '[]' FROM documents WHERE NOT is_removed"
    )
    op.execute(
        "INSERT INTO feed_cursors (policy_id, cursor)"
        " SELECT policy_id, count(*) FROM feed GROUP BY policy_id"
    )
    connection, its_row = op.get_bind(), "WHERE policy_id = :policy_id AND url_id = :url_id"
    name = sa.text("UPDATE feed_cursors SET policy = :policy WHERE policy_id = :policy_id")
    for policy in connection.scalars(sa.text("SELECT DISTINCT policy FROM runs")).all():
        connection.execute(name, {"policy": policy, "policy_id": key_of(policy)})
    read = sa.text(f"SELECT content FROM contents {its_row}")
    write = sa.text(f"UPDATE feed SET digest = :digest {its_row}")
    for key in connection.execute(sa.text("SELECT policy_id, url_id FROM feed")).mappings().all():
        for content in connection.scalars(read, dict(key)).all():
            digest = sha256(zlib.decompress(content)).hexdigest()
            connection.execute(write, {**key, "digest": digest})


def _add_page_dates() -> None:
    op.add_column("crawl_map", sa.Column("lastmod", sa.Text()))
    op.create_table(
        "page_dates",
        sa.Column("url_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("lastmod", sa.Text()),
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.Column("body_hash", sa.BigInteger()),
        sa.Column("is_wrong", sa.Boolean(), nullable=False),
    )
    op.create_index("wrong_dates", "page_dates", ["policy_id", "variant_id", "is_wrong"])


def _add_warm_share() -> None:
    op.add_column("runs", sa.Column("server_ip", sa.Text()))
    op.add_column("runs", sa.Column("blocklist_edits", sa.Integer()))
    op.create_table(
        "warm_samples",
        sa.Column("run_id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", sa.Double(), primary_key=True, autoincrement=False),
        sa.Column("share", sa.Double()),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.Column("is_estimate", sa.Boolean(), nullable=False),
        sa.Column("cold", sa.JSON(), nullable=False),
        sa.Column("variants", sa.JSON(), nullable=False),
    )


def _add_holds_and_aliases() -> None:
    for name in ("is_held", "is_alias"):
        op.add_column(
            "documents", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for name in ("text_hash", "aliases"):
        op.add_column("documents", sa.Column(name, sa.Text()))
    op.create_table(
        "held_changes",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("settings_hash", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("answer", sa.LargeBinary(), nullable=False),
    )


def _add_warm_calls() -> None:
    op.create_table(
        "call_pages",
        sa.Column("call_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("called_at", sa.Double(), nullable=False),
        sa.Column("is_done", sa.Boolean(), nullable=False),
        sa.Column("results", sa.Text()),
    )
    op.create_index(
        "calls_in_order", "call_pages", ["policy", "is_done", "size", "called_at", "position"]
    )
    op.create_table(
        "call_servers",
        sa.Column("policy_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("worker_id", sa.Integer()),
        sa.Column("since", sa.Double(), nullable=False),
    )


def _add_failed_seeds_and_path_rules() -> None:
    failed = sa.text("reason IS NOT NULL")
    columns = ["run_id", "id", "reason"]
    op.create_index("failed_seeds", "seeds", columns, sqlite_where=failed, postgresql_where=failed)
    op.add_column("run_hosts", sa.Column("path_rules", sa.Text()))


def _add_learnt_pace() -> None:
    for table in ("gates", "run_hosts"):
        op.add_column(table, sa.Column("learnt_rate", sa.Double()))
        op.add_column(table, sa.Column("learnt_concurrency", sa.Integer()))
    op.add_column("gates", sa.Column("unloaded_latency", sa.Double()))
    op.add_column("gates", sa.Column("learnt_at", sa.Double()))
