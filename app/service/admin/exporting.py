"""Writing events, memories or users to a file, a few thousand at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json
from sqlalchemy import Connection

from app.errors import NotFoundError
from app.events.fields import TAG_SEPARATOR
from app.events.times import now_us
from app.files.convert import as_times, event_table, item_table, with_items
from app.files.write import write_table
from app.overlap import overlapped
from app.progress import Progress, silent
from app.schedule.intervals.due import REASONS
from app.schedule.memories.memory_table import STRENGTH_RECALL
from app.schedule.memories.review_stats import NEVER_US
from app.service.core import Service
from app.service.state.days import DayBoundary
from app.service.state.learner import LoadedLearner, joined_table
from app.service.user_groups import user_groups
from app.store.catalog.items import items_by_id
from app.store.log.events import event_pages
from app.store.users.accounts import count_users, find_users
from app.store.users.aliases import aliases_of, canonical_user
from app.store.users.experiments import memberships
from app.store.users.removals import removed_since

_MOST_KEPT_ITEMS = 50_000
_LISTS = ("cohorts", "enrolled_tags", "left_tags")
_USER_COLUMNS = pl.Schema(
    {
        name: pl.Int8 if name == "rollover_hour" else pl.String
        for name in ("user", *DayBoundary._fields, *_LISTS, "experiments", "earlier_names")
    }
)


def _present_name(connection: Connection, user: str | None) -> str | None:
    if user is None:
        return None
    if not (found := find_users(connection, [canonical_user(connection, user)])):
        raise NotFoundError("there is no such user")
    return found[0].name


def export_events(
    service: Service,
    path: Path,
    user: str | None = None,
    since_us: int | None = None,
    progress: Progress = silent,
    removed: Path | None = None,
) -> int:
    """By user and arrival, all as they stood at one moment. Returns how many.

    `removed` gets the digests of the users whose earlier rows a copy is to drop first.
    """
    with service.database.snapshot(by_index=True) as connection:
        user, total = _present_name(connection, user), count_users(connection)[1]
        if removed:
            digests = pl.Series("user_sha256", removed_since(connection, since_us or 0), pl.String)
            write_table(removed, iter([digests.to_frame()]))

        def tables() -> Iterator[pl.DataFrame]:
            done, items = 0, item_table([])
            yield with_items(event_table([]), items)  # the header, even when there are no events
            for rows in event_pages(connection, user, since_us):
                events = event_table(rows)
                items = _with_new_items(connection, items, events["item_id"])
                yield with_items(events, items)
                done += len(rows)
                progress("Exporting", done / total)

        return write_table(path, tables())


def _with_new_items(connection: Connection, kept: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Users mostly share items, so each is read once, as far as there is room."""
    kept = kept if len(kept) < _MOST_KEPT_ITEMS else kept.clear()
    met = ids.drop_nulls().unique()
    new = items_by_id(connection, met.filter(~met.is_in(kept["item_id"].implode())).to_list())
    rows = [
        (i.id, i.name, TAG_SEPARATOR.join(i.tags) or None, i.group, i.label, i.retired)
        for i in new.values()
    ]
    return pl.concat([kept, item_table(rows)], rechunk=True) if rows else kept


def _groups(service: Service, user: str | None, progress: Progress) -> Iterable[list[str]]:
    if user is None:
        return user_groups(service, "Exporting", progress)
    with service.database.read() as connection:
        return [[_present_name(connection, user) or user]]


def export_users(
    service: Service, path: Path, user: str | None = None, progress: Progress = silent
) -> int:
    """With their settings, arms and earlier names, all at one moment. Returns how many."""
    with service.at_one_moment() as then, then.database.read() as connection:
        groups = chain([list[str]()], _groups(then, user, progress))  # the first gives the header
        return write_table(path, (_users(connection, group) for group in groups))


def _users(connection: Connection, names: Sequence[str]) -> pl.DataFrame:
    earlier, arms = defaultdict(list), defaultdict[str, dict[str, str]](dict)
    for alias in aliases_of(connection, names):
        earlier[alias.user].append(alias.name)
    for member in sorted(memberships(connection, names)):
        arms[member.user_name][member.experiment] = member.arm
    rows = [
        (
            each.name,
            *DayBoundary.of(each.profile),
            *(TAG_SEPARATOR.join(each.profile.get(name, ())) or None for name in _LISTS),
            *(to_json(own).decode() for own in (arms[each.name], earlier[each.name])),
        )
        for each in find_users(connection, names)
    ]
    return pl.DataFrame(rows, schema=_USER_COLUMNS, orient="row")


def export_memories(
    service: Service, path: Path, user: str | None = None, progress: Progress = silent
) -> int:
    """With their recall, all as the export began. Returns how many."""
    with service.at_one_moment() as then:
        groups = chain([[""]], _groups(then, user, progress))  # nobody, for the header
        loaded = (then.learners.load(group, keep=False) for group in groups)
        in_order = ([learners[name] for name in sorted(learners)] for learners in loaded)
        return write_table(path, overlapped(partial(_memories, at_us=now_us()), in_order))


def _memories(learners: Sequence[LoadedLearner], at_us: int) -> pl.DataFrame:
    """Under the names of `GET /v1/memories`."""
    table = joined_table([learner.table for learner in learners])
    curves, items, stats = table.present_curves(), table.items, table.stats

    def text(values: Any) -> pl.Series:
        return pl.Series(values, dtype=pl.String)

    columns = {
        "user": text([learner.user.name for learner in learners]).gather(table.owner),
        "item": text(items.name.tolist()),
        "label": text(items.label.tolist()),
        "retired": items.retired,
        "at": np.full(len(table), at_us),
        "recall": table.recall(curves, at_us),
        "due_at": pl.Series(stats["due_us"]).replace(NEVER_US, None),
        "expected_recall": pl.Series(stats["expected_recall"], nan_to_null=True),
        "reason": text(REASONS).gather(stats["reason"]),
        "strength_days": table.days_until(curves, STRENGTH_RECALL),
        "last_event_at": pl.Series(stats["last_event_us"]).set(pl.Series(~stats["seen"]), None),
        "reviews": stats["reviews"],
        "misses": stats["misses"],
        "model_version": np.full(len(table), learners[0].configuration.version),
    }
    return pl.DataFrame(columns).with_columns(as_times("at", "due_at", "last_event_at"))
