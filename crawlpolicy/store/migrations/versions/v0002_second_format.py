"""The second format. It only adds to the first."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_learnt_pace()
    op.add_column("crawl_map", sa.Column("expires_at", sa.Double()))
    op.add_column("crawl_map", sa.Column("tags", sa.Text()))
    op.add_column("runs", sa.Column("worked_seconds", sa.Double()))


def _add_learnt_pace() -> None:
    for table in ("gates", "run_hosts"):
        op.add_column(table, sa.Column("learnt_rate", sa.Double()))
        op.add_column(table, sa.Column("learnt_concurrency", sa.Integer()))
    op.add_column("gates", sa.Column("unloaded_latency", sa.Double()))
    op.add_column("gates", sa.Column("learnt_at", sa.Double()))
