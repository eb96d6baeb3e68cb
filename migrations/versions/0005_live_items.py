"""Live item effects, each user's usual quiz type, and what refits and pruning need to know."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("users", sa.Column("quiz_tally", sa.Text, nullable=False, server_default=""))
    op.add_column("checkpoints", sa.Column("quiz_tally", sa.Text))
    for table in ("users", "checkpoints"):
        op.add_column(table, sa.Column("quiz_type", sa.Text))

    for table in ("memories", "checkpoint_memories"):
        op.add_column(table, sa.Column("first_answer_us", sa.BigInteger))
    answered = sa.text("first_answer_us IS NOT NULL")
    for columns in (["first_answer_us"], ["item_id", "first_answer_us"]):
        name = f"memories_{'_'.join(columns)}_idx"
        op.create_index(name, "memories", columns, sqlite_where=answered, postgresql_where=answered)
    op.create_table(
        "live_items",
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("item_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        *(sa.Column(n, sa.Double, nullable=False) for n in ("first_sight", "repeat", "variance")),
        sqlite_with_rowid=False,
    )
    op.create_index("live_items_version_revision_idx", "live_items", ["version", "revision"])

    for name, kind, default in (
        ("format", sa.Integer, "1"),
        ("erased_events", sa.BigInteger, "0"),
        ("pruned", sa.Boolean, sa.false()),
    ):
        op.add_column("models", sa.Column(name, kind, nullable=False, server_default=default))
