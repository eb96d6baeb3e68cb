"""Assignments, when each member completed them, and teachers' tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def required(name: str, kind: type = sa.BigInteger) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def upgrade() -> None:
    op.create_table(
        "assignments",
        sa.Column("cohort", NAME, primary_key=True),
        sa.Column("name", NAME, primary_key=True),
        required("tags", sa.JSON),
        required("due_us"),
        required("goal", sa.Double),
        required("set_us"),
        required("id"),
    )
    op.create_table(
        "completions",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("assignment_id", sa.BigInteger, primary_key=True, autoincrement=False),
        required("is_done", sa.Boolean),
        required("time_us"),
        required("answers"),
    )
    op.create_index("completions_assignment_id_idx", "completions", ["assignment_id"])
    op.create_table(
        "teacher_tokens",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("cohort", NAME, primary_key=True),
        required("tags", sa.JSON),
        required("expires_us"),
        sa.Column("key_id", NAME),
    )
    op.create_index("teacher_tokens_expires_us_idx", "teacher_tokens", ["expires_us"])
