"""Derived state says which code made it and when it changed. Items get labels and can retire."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def upgrade() -> None:
    op.add_column("users", number("state_format"))
    op.add_column("users", number("generation"))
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
