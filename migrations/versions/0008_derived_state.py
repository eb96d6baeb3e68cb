"""State is derived from the log, and merges no longer keep a table of event ids.

Every write of an earlier release reads `editions`, so one that is left running can do no harm.
"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
BY_ITEM = dict.fromkeys(("sqlite_where", "postgresql_where"), sa.text("item_id > 0"))
STORED_STATE = (
    *("edition", "learner", "state_format", "arms", "events_since_redraw", "redraw_period"),
    *("checkpoint_due", "quiz_tally", "quiz_type"),
)


def required(name: str, kind: type = sa.BigInteger, **more: object) -> sa.Column:
    return sa.Column(name, kind, nullable=False, **more)


def key(name: str) -> sa.Column:
    kind = NAME if name == "user_name" else sa.Integer
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def upgrade() -> None:
    drop_stored_state()
    add_revisions()
    add_derived_tables()
    op.add_column("item_aliases", sa.Column("earlier_id", sa.Integer))
    op.add_column("item_aliases", sa.Column("merged_us", sa.BigInteger))
    op.create_table(
        "removed_users", sa.Column("user_digest", sa.Text, primary_key=True), required("removed_us")
    )
    op.create_index("removed_users_removed_us_idx", "removed_users", ["removed_us"])
    op.create_index("item_aliases_earlier_id_idx", "item_aliases", ["earlier_id"])
    op.drop_index("events_item_id_idx")
    columns = ["item_id", "undone", "user_name"]
    op.create_index(f"events_{'_'.join(columns)}_idx", "events", columns, **BY_ITEM)
    drop_event_aliases()
    op.execute(
        "DELETE FROM experiment_users"
        " WHERE experiment IN (SELECT name FROM experiments WHERE ending)"
    )
    op.execute("DELETE FROM experiments WHERE ending")
    op.drop_column("experiments", "ending")


def drop_stored_state() -> None:
    op.rename_table("editions", "configurations")
    for table in ("memories", "checkpoints", "checkpoint_memories", "earlier_tags"):
        op.drop_table(table)
    for column in ("edition", "state_format"):
        op.drop_index(f"users_{column}_idx")
    for column in STORED_STATE:
        op.drop_column("users", column)
    op.add_column("users", required("warmed", server_default="0"))
    op.execute("UPDATE users SET warmed = 1")  # no release's key, so they count as waiting
    op.create_index("users_warmed_idx", "users", ["warmed"])


def add_revisions() -> None:
    op.create_table("revisions", key("id"), *map(required, ("catalog", "removal", "live")))
    op.execute(
        "INSERT INTO revisions SELECT 1, (SELECT coalesce(max(revision), 0) FROM catalog), 0,"
        " (SELECT coalesce(max(revision), 0) FROM live_items)"
    )
    op.drop_table("catalog")


def add_derived_tables() -> None:
    op.create_table(
        "snapshots",
        key("user_name"),
        *map(required, ("state_key", "generation", "event_count")),
        required("state", sa.LargeBinary),
    )
    op.create_table(
        "due_hints",
        key("user_name"),
        *map(required, ("generation", "event_count", "warm_key", "catalog_revision")),
        sa.Column("last_event_us", sa.BigInteger),
        required("plain_until_us"),
        required("due_times", sa.LargeBinary),
    )
    op.create_table(
        "first_answers",
        *map(key, ("user_name", "item_id")),
        required("version", sa.Integer),
        required("received_us"),
        required("answer", sa.LargeBinary),
        sqlite_with_rowid=False,
    )
    columns = ["item_id", "version", "received_us"]
    op.create_index(f"first_answers_{'_'.join(columns)}_idx", "first_answers", columns, **BY_ITEM)
    op.create_table("unpublished_items", key("item_id"))
    if op.get_bind().dialect.name == "postgresql":  # floats compress slowly, and hardly at all
        op.execute("ALTER TABLE snapshots ALTER state SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE due_hints ALTER due_times SET STORAGE EXTERNAL")


def drop_event_aliases() -> None:
    """An event that gave its id back had a random suffix, and only its alias had its sender's."""
    op.add_column("user_aliases", sa.Column("id_name", NAME))
    op.add_column("users", sa.Column("merged_us", sa.BigInteger))
    database = op.get_bind()
    for [user] in database.execute(sa.text("SELECT DISTINCT present_name FROM user_aliases")).all():
        marking = sa.text("UPDATE users SET merged_us = 0 WHERE name = :user")
        database.execute(marking, {"user": user})
    renaming = sa.text("UPDATE events SET id = :alias WHERE user_name = :user AND id = :stored")
    suffixed = sa.text("SELECT user_name, alias, id FROM event_aliases WHERE id LIKE '%~%'")
    for user, alias, stored in database.execute(suffixed).all():
        if alias.rpartition("~")[0] == stored.rpartition("~")[0]:
            database.execute(renaming, {"user": user, "alias": alias, "stored": stored})
    op.drop_table("event_aliases")
