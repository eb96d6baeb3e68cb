"""The schema. Times are microseconds since 1970.

Each per-user table's key starts with the user, so it can be sharded by user.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    case,
    false,
    func,
    select,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
    }
)

# Compared byte by byte, so both databases order names alike whatever the server's locale.
NAME = Text().with_variant(Text(collation="C"), "postgresql")

users = Table(
    "users",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("event_count", BigInteger, nullable=False, server_default="0"),
    Column("last_event_us", BigInteger),  # for finding active users; an undo does not lower it
    Column("policy", JSON, nullable=False, server_default="{}"),
    Column("profile", JSON, nullable=False, server_default="{}"),
    Column("merged_us", BigInteger),  # when they last took in another name; null if never
    # Drawn afresh at any change but added events, so that what was derived can be checked.
    Column("generation", BigInteger, nullable=False, server_default="0"),
    # The key under which the worker last warmed them, or 0 if they have changed since.
    Column("warmed", BigInteger, nullable=False, server_default="0", index=True),
)

items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", NAME, nullable=False, unique=True),
    Column("tags", Text, nullable=False),
    Column("group_name", Text),
    # Set by PUT, which makes it the operator's: erasing its only learner then leaves it.
    Column("listed", Boolean, nullable=False),
    Column("label", Text),
    Column("retired", Boolean, nullable=False, server_default=false()),
    Column("revision", BigInteger, nullable=False, server_default="0", index=True),
    # A token cannot send tags, so the first that a key sends still count.
    Column("made_by_token", Boolean, nullable=False, server_default=false()),
    Column("position", Double),  # among new items; by default, its id
    sqlite_autoincrement=True,  # model versions hold ids, so none is ever used twice
)

# One row of counters, by which a process knows whether what it has cached is still good.
revisions = Table(
    "revisions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("catalog", BigInteger, nullable=False),  # each item holds its value at its last change
    Column("removal", BigInteger, nullable=False),  # its value when an item or a name last went
    Column("live", BigInteger, nullable=False),  # likewise for each of `live_items`
)

# Only those that have a setting. Their policies are in `configurations`.
tags = Table(
    "tags",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("skill", Boolean, nullable=False),
    Column("requires", Text, nullable=False),
    Column("label", Text),
)

# The present tags again, for finding items by tag.
tag_items = Table(
    "tag_items",
    metadata,
    Column("tag", NAME, primary_key=True),
    Column("item_id", ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# Those that looked broken at the latest fit.
suspect_items = Table(
    "suspect_items",
    metadata,
    Column("item_id", ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True),
    Column("fault", Text, nullable=False),
    Column("answers", Integer, nullable=False),
    Column("pass_rate", Double, nullable=False),
    Column("discrimination", Double),
)

# The names that items and users had before they were merged or renamed.
item_aliases = Table(
    "item_aliases",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("item_id", ForeignKey(items.c.id, ondelete="CASCADE"), nullable=False, index=True),
    # The id of an item that was merged away, which its events keep.
    Column("earlier_id", Integer, index=True),
    Column("merged_us", BigInteger),
)

user_aliases = Table(
    "user_aliases",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("present_name", NAME, nullable=False, index=True),
    # The name that its events' ids are stored under. Null if it shares the present name's ids.
    Column("id_name", NAME),
)

# Names whose events have lately gone, by an erasure or a merge, for those who keep a copy.
removed_users = Table(
    "removed_users",
    metadata,
    Column("user_digest", Text, primary_key=True),
    Column("removed_us", BigInteger, nullable=False, index=True),
)

# The profiles' cohorts again, for finding users by cohort.
cohort_users = Table(
    "cohort_users",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("cohort", NAME, primary_key=True, index=True),
)

assignments = Table(
    "assignments",
    metadata,
    Column("cohort", NAME, primary_key=True),
    Column("name", NAME, primary_key=True),
    Column("tags", JSON, nullable=False),
    Column("due_us", BigInteger, nullable=False),
    Column("goal", Double, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("set_us", "id")),
)

completions = Table(
    "completions",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("assignment_id", BigInteger, primary_key=True, autoincrement=False, index=True),
    Column("is_done", Boolean, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("time_us", "answers")),
)

# Only queries that say this may use the index on items, which a planner short of statistics would
# otherwise take to find one user's events.
BY_ITEM = text("item_id > 0")

# An undo that came before its event is a row with no item.
events = Table(
    "events",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("arrival", BigInteger, primary_key=True, autoincrement=False),
    Column("received_us", BigInteger, nullable=False),
    Column("item_id", Integer),
    Column("time_us", BigInteger),
    Column("quiz_type", Text),
    Column("result", Double),
    Column("grade", SmallInteger),
    Column("duration_ms", Integer),
    Column("choices", SmallInteger),
    Column("feedback", Boolean),
    Column("action", Text),
    Column("due_us", BigInteger),
    Column("undone", Boolean, nullable=False),
    Column("id", NAME, nullable=False),
    Column("probe", Boolean, server_default=false()),
    Column("placement", Boolean, server_default=false()),
    UniqueConstraint("user_name", "id"),
    Index(None, "item_id", "undone", "user_name", sqlite_where=BY_ITEM, postgresql_where=BY_ITEM),
    sqlite_with_rowid=False,
)

# Undos for users who have no row. They become events when the user is made.
early_undos = Table(
    "early_undos",
    metadata,
    Column("user_digest", Text, primary_key=True),
    Column("id_digest", Text, primary_key=True),
    Column("masked_id", LargeBinary, nullable=False),
    Column("expires_us", BigInteger, nullable=False, index=True),
)

# An event cannot have happened after it arrived, whatever its device's clock said.
COUNTED_US = case(
    (events.c.time_us > events.c.received_us, events.c.received_us), else_=events.c.time_us
)

_MERGED_INTO = select(item_aliases.c.item_id).where(item_aliases.c.earlier_id == events.c.item_id)
ITEM_ID = func.coalesce(_MERGED_INTO.correlate(events).scalar_subquery(), events.c.item_id)
"""An event's item, after any merges."""

# A user's state after their first `event_count` events. It holds only in that `generation`.
snapshots = Table(
    "snapshots",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("state_key", BigInteger, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("event_count", BigInteger, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

# When each of a user's items is due, for reminders. The first four numbers say when it holds.
due_hints = Table(
    "due_hints",
    metadata,
    Column("user_name", NAME, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("generation", "event_count")),
    *(Column(name, BigInteger, nullable=False) for name in ("warm_key", "catalog_revision")),
    Column("last_event_us", BigInteger),
    Column("plain_until_us", BigInteger, nullable=False),  # the queue offers just what is due
    Column("due_times", LargeBinary, nullable=False),
)

# Each user's first answer to an item that a model version was not fitted to.
first_answers = Table(
    "first_answers",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
    Column("received_us", BigInteger, nullable=False),
    Column("answer", LargeBinary, nullable=False),
    Index(
        None, "item_id", "version", "received_us", sqlite_where=BY_ITEM, postgresql_where=BY_ITEM
    ),
    sqlite_with_rowid=False,
)

# Items whose first answers have changed since their live effects were published.
unpublished_items = Table(
    "unpublished_items", metadata, Column("item_id", Integer, primary_key=True, autoincrement=False)
)

models = Table(
    "models",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_us", BigInteger, nullable=False),
    Column("event_count", BigInteger, nullable=False),
    Column("received_until_us", BigInteger, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("parameters", LargeBinary, nullable=False),  # empty once it is pruned
    Column("format", Integer, nullable=False, server_default="1"),
    Column("erased_events", BigInteger, nullable=False, server_default="0"),
    Column("pruned", Boolean, nullable=False, server_default=false()),
)

# What first answers since a version's fit say about items. Only the worker and erasure write here.
live_items = Table(
    "live_items",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("first_sight", "repeat", "variance")),
    Index(None, "version", "revision"),
    sqlite_with_rowid=False,
)

# A model version with the shared policies. Rows never change; the highest number is current.
configurations = Table(
    "configurations",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("model_version", ForeignKey(models.c.version), nullable=False),
    Column("policy", JSON, nullable=False),
    Column("tag_policies", JSON, nullable=False),
)

# At most one row: while it is here, a rollback holds and no fit activates itself.
holds = Table(
    "holds",
    metadata,
    Column("since_us", BigInteger, primary_key=True, autoincrement=False),
)

fits = Table(
    "fits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("state", Text, nullable=False),
    Column("activate", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease_until_us", BigInteger, nullable=False),
    Column("requested_us", BigInteger, nullable=False),
    Column("finished_us", BigInteger),
    Column("version", ForeignKey(models.c.version)),
    Column("message", Text),
    Column("stage", Text),
    Column("share", Double),
    sqlite_autoincrement=True,
)

experiments = Table(
    "experiments",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("started_us", BigInteger, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("cohort", Text),
    Column("probes_per_day", Integer, nullable=False),
    Column("arms", JSON, nullable=False),
)

experiment_users = Table(
    "experiment_users",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("experiment", NAME, primary_key=True, index=True),
    Column("arm", Text, nullable=False),
    Column("chance", Double, nullable=False),  # of that arm, by the shares when they joined
    Column("joined_us", BigInteger, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", NAME, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    Column("revoked_us", BigInteger),
)

tokens = Table(
    "tokens",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("expires_us", BigInteger, nullable=False),
    Column("key_id", NAME),  # the stored key that asked for it, if one did
)

teacher_tokens = Table(
    "teacher_tokens",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("cohort", NAME, primary_key=True),
    Column("tags", JSON, nullable=False),
    Column("expires_us", BigInteger, nullable=False, index=True),
    Column("key_id", NAME),
)

# xAPI voids a statement by its id alone, and may do so before the statement has come.
statements = Table(
    "statements",
    metadata,
    Column("id", NAME, primary_key=True),
    Column("user_name", NAME, index=True),
    Column("voided", Boolean, nullable=False),
)
