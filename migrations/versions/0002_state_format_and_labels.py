"""Users' state says which code derived it, and items gain a label and can be retired."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "users", sa.Column("state_format", sa.BigInteger, nullable=False, server_default="0")
    )
    op.create_index("users_state_format_idx", "users", ["state_format"])
    op.add_column("items", sa.Column("label", sa.Text))
    op.add_column(
        "items", sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false())
    )
