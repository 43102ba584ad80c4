"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "blocklist",
        sa.Column("policy_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), autoincrement=False),
        sa.Column("variant", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("streak", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("added_at", sa.Double()),
        sa.Column("expires_at", sa.Double()),
        sa.PrimaryKeyConstraint("policy_id", "url_id", "variant_id"),
    )
    op.create_table(
        "budgets",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("name", sa.Text(), autoincrement=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "name"),
    )
    op.create_table(
        "changes",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("diff", sa.Text()),
        sa.PrimaryKeyConstraint("run_id", "url_id"),
    )
    op.create_table(
        "contents",
        sa.Column("policy_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("policy_id", "url_id"),
    )
    op.create_table(
        "crawl_map",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), autoincrement=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("seed_id", sa.Integer(), nullable=False),
        sa.Column("found_on_id", sa.BigInteger()),
        sa.Column("hops", sa.Integer(), nullable=False),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.Column("follow", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text()),
        sa.Column("lane_id", sa.BigInteger()),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.Column("charged", sa.Boolean(), nullable=False),
        sa.Column("in_sitemap", sa.Boolean(), nullable=False),
        sa.Column("redirect_id", sa.BigInteger()),
        sa.Column("http_status", sa.Integer()),
        sa.Column("cache", sa.Text()),
        sa.Column("elapsed", sa.Double()),
        sa.Column("fetched_at", sa.Double()),
        sa.PrimaryKeyConstraint("run_id", "url_id", "variant_id"),
    )
    op.create_index(
        "map_by_cache",
        "crawl_map",
        ["run_id", "cache", "status", "variant_id", "elapsed"],
        sqlite_where=sa.text("cache IS NOT NULL"),
        postgresql_where=sa.text("cache IS NOT NULL"),
    )
    op.create_index("map_by_status", "crawl_map", ["run_id", "status", "seq", "variant_id"])
    op.create_index(
        "map_queue",
        "crawl_map",
        ["lane_id", "run_id", "variant_id", "priority", "seq"],
        sqlite_where=sa.text("status = 'waiting'"),
        postgresql_where=sa.text("status = 'waiting'"),
    )
    op.create_table(
        "documents",
        sa.Column("policy_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("etag", sa.Text()),
        sa.Column("last_modified", sa.Text()),
        sa.Column("folder", sa.Text()),
        sa.Column("is_written", sa.Boolean(), nullable=False),
        sa.Column("gone_in", sa.Integer()),
        sa.Column("gone_for", sa.Text()),
        sa.Column("is_removed", sa.Boolean(), nullable=False),
        sa.Column("former_path", sa.Text()),
        sa.PrimaryKeyConstraint("policy_id", "url_id"),
    )
    op.create_table(
        "gates",
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Integer()),
        sa.Column("last_end", sa.Double(), nullable=False),
        sa.Column("hold_until", sa.Double(), nullable=False),
        sa.Column("cooldown", sa.Double(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "labels",
        sa.Column("target_id", sa.BigInteger(), autoincrement=False),
        sa.Column("key", sa.Text(), autoincrement=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("is_host", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("target_id", "key"),
    )
    op.create_index("labels_by_value", "labels", ["key", "value"])
    op.create_table(
        "lanes",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("lease", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Integer()),
        sa.PrimaryKeyConstraint("run_id", "id"),
    )
    op.create_table(
        "logs",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("logs_of_run", "logs", ["run_id", "id"])
    op.create_table(
        "notices",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("topic", sa.Text(), autoincrement=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "topic"),
    )
    op.create_table(
        "origins",
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "pages",
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("policy_id", sa.BigInteger(), autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), autoincrement=False),
        sa.Column("links", sa.Text(), nullable=False),
        sa.Column("fetched_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("url_id", "policy_id", "variant_id"),
    )
    op.create_index("pages_of_policy", "pages", ["policy_id", "variant_id"])
    op.create_table(
        "ranks",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.Column("rank", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "variant_id", "url_id"),
    )
    op.create_table(
        "robots",
        sa.Column("origin_id", sa.BigInteger(), autoincrement=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("fetched_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("origin_id"),
    )
    op.create_table(
        "run_hosts",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("site", sa.Text()),
        sa.Column("rule", sa.Text()),
        sa.Column("concurrency", sa.Integer(), nullable=False),
        sa.Column("delay", sa.Double(), nullable=False),
        sa.Column("requests", sa.BigInteger(), nullable=False),
        sa.Column("errors", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("peak_concurrency", sa.Integer(), nullable=False),
        sa.Column("shortest_rest", sa.Double()),
        sa.Column("total_latency", sa.Double(), nullable=False),
        sa.Column("slowest", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("trips", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "id"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("policy_path", sa.Text()),
        sa.Column("policy_text", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("next_seq", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double()),
        sa.Column("last_activity_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=False),
        sa.Column("max_parallel", sa.Integer(), nullable=False),
        sa.Column("is_scheduled", sa.Boolean(), nullable=False),
        sa.Column("working_since", sa.Double()),
        sa.Column("paused_for", sa.Text()),
        sa.Column("resume_at", sa.Double()),
        sa.Column("is_reset", sa.Boolean(), nullable=False),
        sa.Column("has_map", sa.Boolean(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("workers_wanted", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_status", "runs", ["status"])
    op.create_index("runs_of_policy", "runs", ["policy"])
    op.create_table(
        "samples",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("at", sa.BigInteger(), autoincrement=False),
        sa.Column("requests", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "at"),
    )
    op.create_table(
        "seed_progress",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("seed_id", sa.Integer(), autoincrement=False),
        sa.Column("visited", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "seed_id"),
    )
    op.create_table(
        "seeds",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("id", sa.Integer(), autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("follow_links", sa.Boolean(), nullable=False),
        sa.Column("max_pages", sa.Integer()),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("limit_reached", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "id"),
    )
    op.create_table(
        "sitemaps_read",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("url_id", sa.BigInteger(), autoincrement=False),
        sa.PrimaryKeyConstraint("run_id", "url_id"),
    )
    op.create_table(
        "tallies",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("variant_id", sa.BigInteger(), autoincrement=False),
        sa.Column("status", sa.Text(), autoincrement=False),
        sa.Column("cache", sa.Text(), autoincrement=False),
        sa.Column("cause", sa.Text(), autoincrement=False),
        sa.Column("rule", sa.Text(), autoincrement=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "variant_id", "status", "cache", "cause", "rule"),
    )
    op.create_table(
        "urls",
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("origin_id", sa.BigInteger(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "variants",
        sa.Column("run_id", sa.Integer(), autoincrement=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "id"),
    )
    op.create_table(
        "wishes",
        sa.Column("worker_id", sa.Integer(), autoincrement=False),
        sa.Column("gate_id", sa.BigInteger(), autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("place", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("worker_id", "gate_id"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("in_flight", sa.Integer(), nullable=False),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
