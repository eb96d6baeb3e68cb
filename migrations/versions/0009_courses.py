"""Skills and prerequisites, the order of new items, and the mark on placement answers."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tags",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("skill", sa.Boolean, nullable=False),
        sa.Column("requires", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
    )
    op.add_column("items", sa.Column("position", sa.Double))
    op.drop_column("items", "first_tags")  # the model now reads an item's present tags
    op.add_column("events", sa.Column("placement", sa.Boolean, server_default=sa.false()))
