"""The second format. It only adds to the first."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_learnt_pace()
    _add_holds_and_aliases()
    _add_warm_calls()
    for name in ("lang", "description", "modified", "canonical", "anchors"):
        op.add_column("documents", sa.Column(name, sa.Text()))
    _add_warm_share()
    op.add_column("crawl_map", sa.Column("expires_at", sa.Double()))
    op.add_column("crawl_map", sa.Column("tags", sa.Text()))
    op.add_column("runs", sa.Column("worked_seconds", sa.Double()))
    op.add_column("runs", sa.Column("keep_state", sa.Text()))


def _add_warm_share() -> None:
    op.add_column("runs", sa.Column("server_ip", sa.Text()))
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


def _add_learnt_pace() -> None:
    for table in ("gates", "run_hosts"):
        op.add_column(table, sa.Column("learnt_rate", sa.Double()))
        op.add_column(table, sa.Column("learnt_concurrency", sa.Integer()))
    op.add_column("gates", sa.Column("unloaded_latency", sa.Double()))
    op.add_column("gates", sa.Column("learnt_at", sa.Double()))
