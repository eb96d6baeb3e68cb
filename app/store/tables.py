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
    Column("edition", Integer, nullable=False, index=True),
    Column("event_count", BigInteger, nullable=False, server_default="0"),
    Column("last_event_us", BigInteger),
    Column("learner", LargeBinary),
    Column("policy", JSON, nullable=False, server_default="{}"),
    Column("profile", JSON, nullable=False, server_default="{}"),
    # Which code derived `learner` and the user's memories. Any other's work is made again.
    Column("state_format", BigInteger, nullable=False, server_default="0", index=True),
    # Drawn afresh at any change but events added in order, so that copies in memory can be checked.
    Column("generation", BigInteger, nullable=False, server_default="0"),
    # Their rows of `experiment_users` again, with what each arm sets. Null if there are none.
    Column("arms", JSON(none_as_null=True)),
    Column("events_since_redraw", BigInteger, nullable=False, server_default="0"),
    Column("redraw_period", BigInteger, nullable=False, server_default="0"),
    # The event count at which their checkpoint is next moved on; 0 until they need one.
    Column("checkpoint_due", BigInteger, nullable=False, server_default="0"),
    # How often they have lately met each quiz type, and the one that their due times aim at.
    Column("quiz_tally", Text, nullable=False, server_default=""),
    Column("quiz_type", Text),
)

LEARNER_FIELDS = (
    "last_event_us",
    "learner",
    "events_since_redraw",
    "redraw_period",
    "quiz_tally",
    "quiz_type",
)
"""The columns of a user that their events give."""

items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", NAME, nullable=False, unique=True),
    Column("tags", Text, nullable=False),
    # What a model that was fitted before this item existed goes by, so that it never changes.
    Column("first_tags", Text, nullable=False),
    Column("group_name", Text),
    # Set by PUT, which makes it the operator's: erasing its only learner then leaves it.
    Column("listed", Boolean, nullable=False),
    Column("label", Text),
    Column("retired", Boolean, nullable=False, server_default=false()),
    Column("revision", BigInteger, nullable=False, server_default="0", index=True),
    # A token cannot send tags, so the first that a key sends still count.
    Column("made_by_token", Boolean, nullable=False, server_default=false()),
    sqlite_autoincrement=True,  # model versions hold ids, so none is ever used twice
)

# At most one row, which counts changes to items. Each item holds the count at its own last change.
catalog = Table(
    "catalog", metadata, Column("revision", BigInteger, primary_key=True, autoincrement=False)
)

# The present tags again, for finding items by tag.
tag_items = Table(
    "tag_items",
    metadata,
    Column("tag", NAME, primary_key=True),
    Column("item_id", ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# The tags that an item had up to an edition, for the tag policies of users who are still on it.
earlier_tags = Table(
    "earlier_tags",
    metadata,
    Column("item_id", ForeignKey(items.c.id, ondelete="CASCADE"), primary_key=True),
    Column("last_edition", Integer, primary_key=True, autoincrement=False),
    Column("tags", Text, nullable=False),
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
)

user_aliases = Table(
    "user_aliases",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("present_name", NAME, nullable=False, index=True),
)

# Other ids by which a merged event is known, so that sending it again adds nothing.
event_aliases = Table(
    "event_aliases",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("alias", NAME, primary_key=True),
    Column("id", NAME, nullable=False),
    sqlite_with_rowid=False,
)

# The profiles' cohorts again, for finding users by cohort.
cohort_users = Table(
    "cohort_users",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("cohort", NAME, primary_key=True, index=True),
)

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
    UniqueConstraint("user_name", "id"),
    # With the index on memories' items, this finds whether anyone still has an item.
    Index(None, "item_id", sqlite_where=text("undone"), postgresql_where=text("undone")),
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

_ANSWERED = text("first_answer_us IS NOT NULL")
memories = Table(
    "memories",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    Column("state", LargeBinary, nullable=False),
    Column("standing", LargeBinary, nullable=False),
    Column("due_us", BigInteger),
    Column("expected_recall", Double),
    Column("reason", Text, nullable=False),
    # When its first answer was received, if its item's live effect is to learn from that.
    Column("first_answer_us", BigInteger),
    Index(None, "first_answer_us", sqlite_where=_ANSWERED, postgresql_where=_ANSWERED),
    Index(None, "item_id", "first_answer_us", sqlite_where=_ANSWERED, postgresql_where=_ANSWERED),
    Index(None, "item_id", sqlite_where=text("item_id > 0"), postgresql_where=text("item_id > 0")),
    sqlite_with_rowid=False,
)
# Always true. Only queries that say it may use the index on items, which a planner short of
# statistics would otherwise take to find one user's memory.
BY_ITEM = text("memories.item_id > 0")

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("after_arrival", BigInteger, nullable=False),
    *(Column(name, users.c[name].type) for name in LEARNER_FIELDS),
)

checkpoint_memories = Table(
    "checkpoint_memories",
    metadata,
    Column("user_name", NAME, primary_key=True),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    *(Column(column.name, column.type) for column in memories.c if not column.primary_key),
    sqlite_with_rowid=False,
)

DERIVED_TABLES = (users, memories, checkpoints, checkpoint_memories)
"""Those that a new model rewrites."""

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

# A model version with the service's policy. Rows never change; the highest number is current.
editions = Table(
    "editions",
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
    Column("ending", Boolean, nullable=False),  # its members are being taken out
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

# xAPI voids a statement by its id alone, and may do so before the statement has come.
statements = Table(
    "statements",
    metadata,
    Column("id", NAME, primary_key=True),
    Column("user_name", NAME, index=True),
    Column("voided", Boolean, nullable=False),
)
