"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("edition", sa.Integer, nullable=False),
        sa.Column("event_count", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("last_event_us", sa.BigInteger),
        sa.Column("learner", sa.LargeBinary),
        sa.Column("policy", sa.JSON, nullable=False, server_default="{}"),
        sa.Column("profile", sa.JSON, nullable=False, server_default="{}"),
    )
    op.create_index("users_edition_idx", "users", ["edition"])
    op.create_table(
        "items",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", NAME, nullable=False),
        sa.Column("tags", sa.Text, nullable=False),
        sa.Column("first_tags", sa.Text, nullable=False),
        sa.Column("group_name", sa.Text),
        sa.Column("listed", sa.Boolean, nullable=False),
        sa.UniqueConstraint("name", name="items_name_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tag_items",
        sa.Column("tag", NAME, primary_key=True),
        sa.Column(
            "item_id", sa.Integer, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("tag_items_item_id_idx", "tag_items", ["item_id"])
    op.create_table(
        "earlier_tags",
        sa.Column(
            "item_id", sa.Integer, sa.ForeignKey("items.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("last_edition", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("tags", sa.Text, nullable=False),
    )
    op.create_table(
        "cohort_users",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("cohort", NAME, primary_key=True),
    )
    op.create_index("cohort_users_cohort_idx", "cohort_users", ["cohort"])
    op.create_table(
        "events",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("arrival", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("received_us", sa.BigInteger, nullable=False),
        sa.Column("item_id", sa.Integer),
        sa.Column("time_us", sa.BigInteger),
        sa.Column("quiz_type", sa.Text),
        sa.Column("result", sa.Double),
        sa.Column("grade", sa.SmallInteger),
        sa.Column("duration_ms", sa.Integer),
        sa.Column("choices", sa.SmallInteger),
        sa.Column("feedback", sa.Boolean),
        sa.Column("action", sa.Text),
        sa.Column("due_us", sa.BigInteger),
        sa.Column("undone", sa.Boolean, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.UniqueConstraint("user_name", "id", name="events_user_name_id_key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memories",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("item_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Column("standing", sa.LargeBinary, nullable=False),
        sa.Column("due_us", sa.BigInteger),
        sa.Column("expected_recall", sa.Double),
        sa.Column("reason", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("event_count", sa.BigInteger, nullable=False),
        sa.Column("received_until_us", sa.BigInteger, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
        sa.Column("parameters", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "editions",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("model_version", sa.Integer, sa.ForeignKey("models.version"), nullable=False),
        sa.Column("policy", sa.JSON, nullable=False),
        sa.Column("tag_policies", sa.JSON, nullable=False),
    )
    op.create_table(
        "holds",
        sa.Column("since_us", sa.BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "fits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("activate", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease_until_us", sa.BigInteger, nullable=False),
        sa.Column("requested_us", sa.BigInteger, nullable=False),
        sa.Column("finished_us", sa.BigInteger),
        sa.Column("version", sa.Integer, sa.ForeignKey("models.version")),
        sa.Column("message", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "api_keys",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("created_us", sa.BigInteger, nullable=False),
        sa.Column("revoked_us", sa.BigInteger),
        sa.UniqueConstraint("digest", name="api_keys_digest_key"),
    )
    op.create_table(
        "tokens",
        sa.Column("user_name", NAME, primary_key=True),
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("expires_us", sa.BigInteger, nullable=False),
        sa.Column("key_id", NAME),
    )
    op.create_table(
        "statements",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("user_name", NAME),
        sa.Column("voided", sa.Boolean, nullable=False),
    )
    op.create_index("statements_user_name_idx", "statements", ["user_name"])
    for table, condition in (("memories", sa.text("item_id > 0")), ("events", sa.text("undone"))):
        partial = {"sqlite_where": condition, "postgresql_where": condition}
        op.create_index(f"{table}_item_id_idx", table, ["item_id"], **partial)
    if op.get_bind().dialect.name == "postgresql":
        # Room in each page for a row's next version, so that an update leaves the indexes alone.
        op.execute("ALTER TABLE memories SET (fillfactor = 85)")
        # Each event rewrites a learner's few kilobytes, which do not compress: keep them inline.
        op.execute("ALTER TABLE users SET (fillfactor = 50, toast_tuple_target = 8160)")
