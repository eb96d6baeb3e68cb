"""Derived state says which code made it and when it changed. Items get labels and can retire."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
REDRAWS = ("events_since_redraw", "redraw_period")


def number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def upgrade() -> None:
    for name in ("state_format", "generation", *REDRAWS, "checkpoint_due"):
        op.add_column("users", number(name))
    op.create_index("users_state_format_idx", "users", ["state_format"])
    op.add_column("items", sa.Column("label", sa.Text))
    op.add_column(
        "items", sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("items", number("revision"))
    op.create_index("items_revision_idx", "items", ["revision"])
    op.create_table(
        "catalog", sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    op.create_table(
        "checkpoints",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("after_arrival", sa.BigInteger, nullable=False),
        sa.Column("last_event_us", sa.BigInteger),
        sa.Column("learner", sa.LargeBinary),
        *(sa.Column(name, sa.BigInteger) for name in REDRAWS),
    )
    op.create_table(
        "checkpoint_memories",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("item_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.LargeBinary),
        sa.Column("standing", sa.LargeBinary),
        sa.Column("due_us", sa.BigInteger),
        sa.Column("expected_recall", sa.Double),
        sa.Column("reason", sa.Text),
        sqlite_with_rowid=False,
    )
