"""Earlier names of users, items and events, and the items that look broken."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def item_id(**options: bool) -> sa.Column[int]:
    return sa.Column(
        "item_id", sa.Integer, sa.ForeignKey("items.id", ondelete="CASCADE"), **options
    )


def upgrade() -> None:
    op.create_table(
        "suspect_items",
        item_id(primary_key=True, autoincrement=False),
        sa.Column("fault", sa.Text, nullable=False),
        sa.Column("answers", sa.Integer, nullable=False),
        sa.Column("pass_rate", sa.Double, nullable=False),
        sa.Column("discrimination", sa.Double),
    )
