"""Undos wait for users who do not exist yet, and an item says whether a token made it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column(
        "items", sa.Column("made_by_token", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "early_undos",
        sa.Column("user_digest", sa.Text, nullable=False),
        sa.Column("id_digest", sa.Text, nullable=False),
        sa.Column("masked_id", sa.LargeBinary, nullable=False),
        sa.Column("expires_us", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("user_digest", "id_digest", name="early_undos_pkey"),
    )
    op.create_index("early_undos_expires_us_idx", "early_undos", ["expires_us"])
