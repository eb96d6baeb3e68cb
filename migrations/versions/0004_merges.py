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
    op.create_table(
        "item_aliases", sa.Column("name", NAME, primary_key=True), item_id(nullable=False)
    )
    op.create_index("item_aliases_item_id_idx", "item_aliases", ["item_id"])
    op.create_table(
        "user_aliases",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("present_name", NAME, nullable=False),
    )
    op.create_index("user_aliases_present_name_idx", "user_aliases", ["present_name"])
    op.create_table(
        "event_aliases",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("alias", NAME, primary_key=True),
        sa.Column("id", NAME, nullable=False),
        sqlite_with_rowid=False,
    )
