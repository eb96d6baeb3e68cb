"""Experiments, their members, and the mark on events that answer a probe."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("events", sa.Column("probe", sa.Boolean, server_default=sa.false()))
    op.add_column("users", sa.Column("arms", sa.JSON))
    op.create_table(
        "experiments",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("started_us", sa.BigInteger, nullable=False),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("cohort", sa.Text),
        sa.Column("probes_per_day", sa.Integer, nullable=False),
        sa.Column("arms", sa.JSON, nullable=False),
        sa.Column("ending", sa.Boolean, nullable=False),
    )
    op.create_table(
        "experiment_users",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("experiment", NAME, primary_key=True),
        sa.Column("arm", sa.Text, nullable=False),
        sa.Column("chance", sa.Double, nullable=False),
        sa.Column("joined_us", sa.BigInteger, nullable=False),
    )
    op.create_index("experiment_users_experiment_idx", "experiment_users", ["experiment"])
