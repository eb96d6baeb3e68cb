"""Loading a log file. All of it is checked before any of it is stored."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.errors import ConflictError
from app.events.event import CONTENT
from app.events.times import now_us
from app.files.checks import ITEM_SETTINGS
from app.files.convert import first_uses, to_events, with_occurrences
from app.files.lists import Settings
from app.files.options import Reading, ReadOptions
from app.files.read import LogFile
from app.files.spool import Spool
from app.files.table import LINE
from app.progress import Progress, silent
from app.service.core import Service
from app.service.ingest import xapi
from app.service.ingest.dedupe import EventConflictError, OnConflict, Outcome, Status, dedupe
from app.service.ingest.import_catalog import offer_unstudied, store_met_items
from app.service.ingest.quizzes import with_settled_quiz
from app.service.ingest.record import record
from app.service.training.warming import warm
from app.store.catalog.items import find_items
from app.store.users.accounts import find_users
from app.store.users.aliases import canonical_users

_BATCH_EVENTS = 10_000

Tally = Counter[Status | None]
"""Events that a file only implies are counted under None."""


class ImportSummary(NamedTuple):
    imported: int
    duplicates: int
    replaced: int
    skipped: int


def with_stored(service: Service, options: ReadOptions) -> ReadOptions:
    """With what readers need to know of the database. Anki logs no unsuspending, for one."""

    def stored_names(kind: str, names: Sequence[str]) -> Collection[str]:
        with service.database.read() as connection:
            if kind == "item":
                return find_items(connection, names)
            return [
                *(user.name for user in find_users(connection, names)),
                *canonical_users(connection, names),
            ]

    suspended: set[str] = set()
    if options.user is not None:
        table = service.learners.one(options.user).table
        suspended = set(table.items.name[table.stats["suspended"]])
    return dataclasses.replace(options, suspended_items=suspended, stored_names=stored_names)


def open_log(service: Service, path: Path, options: ReadOptions) -> LogFile:
    return LogFile(path, with_stored(service, options))


def import_events(
    service: Service,
    file: LogFile,
    *,
    item_table: Settings | None = None,
    skip_invalid: bool = False,
    replace: bool = False,
    same_quiz: bool = False,
    dry_run: bool = False,
    on_read: Callable[[pl.DataFrame], None] = lambda rows: None,
    progress: Progress = silent,
) -> ImportSummary:
    """Safe to run again after an interruption: what is stored already counts as duplicates.

    The log's items are made with their settings in `item_table`, in place of the log's own.
    """
    on_conflict, reading = OnConflict.REPLACE if replace else OnConflict.REFUSE_ALL, file.reading
    with Spool() as spool:
        items = None
        for rows in file.events(partial(progress, "Reading")):
            if reading.unnamed_quiz and not same_quiz:
                rows = with_settled_quiz(service, rows, reading.unnamed_quiz, reading)
            on_read(rows)
            spool.add(rows.drop(ITEM_SETTINGS))
            met = first_uses(rows)
            items = met if items is None else first_uses(pl.concat([items, met]))
        if not skip_invalid:
            file.refuse_faults()

        rehearse = partial(_rehearse, service, reading, on_conflict)
        tally = _run(service, spool, rehearse, partial(progress, "Checking ids"))
        if not dry_run and items is not None:
            store_met_items(service, items, reading, item_table or {}, replace=replace)
            store = partial(_store, service, reading, on_conflict)
            tally = _run(service, spool, store, partial(progress, "Storing events"))
            if reading.voided_statements:
                xapi.write_statements(service, [], reading.voided_statements, on_conflict)
        offer_unstudied(service, reading, dry_run=dry_run)
    return ImportSummary(
        tally[Status.CREATED], tally[Status.DUPLICATE], tally[Status.CONFLICT], file.skipped_count
    )


def _run(
    service: Service,
    spool: Spool,
    work: Callable[[pl.DataFrame], Tally],
    progress: Callable[[float], None],
) -> Tally:
    """Apply `work` to groups of whole users. One computes while others wait for PostgreSQL."""
    tally = Tally()
    pool = ThreadPoolExecutor(1 if service.database.is_sqlite else 3)
    try:
        for part in spool.parts():
            for counted in pool.map(work, _user_groups(part)):
                tally += counted
                progress(tally.total() / spool.row_count)
    finally:
        pool.shutdown(cancel_futures=True)
    return tally


def _user_groups(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    rows = rows.sort("user", maintain_order=True)
    starts = rows["user"].is_first_distinct().arg_true()
    cuts = starts.filter((starts // _BATCH_EVENTS).is_first_distinct())
    return (rows[start:end] for start, end in pairwise([*cuts, len(rows)]))


def _tally(rows: pl.DataFrame, outcomes: Sequence[Outcome]) -> Tally:
    listed = zip(outcomes, (rows[LINE] > 0).to_list(), strict=True)
    return Tally([outcome.status if is_listed else None for outcome, is_listed in listed])


def _rehearse(
    service: Service, reading: Reading, on_conflict: OnConflict, rows: pl.DataFrame
) -> Tally:
    """What storing would do, with a refusal if any id is in conflict."""
    with service.database.read() as connection:
        names = rows["user"].unique().to_list()
        users = find_users(connection, [*names, *canonical_users(connection, names).values()])
        if not users and rows["id"].is_null().all():
            listed = int((rows[LINE] > 0).sum())
            return Tally({Status.CREATED: listed, None: len(rows) - listed})
        events = to_events(with_occurrences(rows))
        if reading.voided_statements is None:
            _refuse_clashing_ids(reading, rows)
        else:
            events = xapi.as_first_sent(connection, events)
            users = find_users(connection, {event.user for event in events})
        try:
            outcomes = dedupe(connection, users, events, now_us(), on_conflict).outcomes
        except EventConflictError as error:
            other = "If this is another quiz, give --quiz NAME. " if reading.unnamed_quiz else ""
            raise ConflictError(
                f"{reading.place(rows[LINE][error.position])}: its id {error}; nothing was stored."
                f" {other}If the file corrects what was stored, give --replace"
            ) from None
    return _tally(rows, outcomes)


def _refuse_clashing_ids(reading: Reading, rows: pl.DataFrame) -> None:
    """Such a column is not of event ids, and replacing would keep only each user's last row."""
    events = rows.drop_nulls(["id", "item"]).unique(
        ["user", "id", *CONTENT], keep="first", maintain_order=True
    )
    for line in events.filter(~pl.struct("user", "id").is_first_distinct())[LINE][:1]:
        raise ConflictError(
            f"{reading.place(line)}: its id is on an earlier row with other content; nothing was"
            " stored. If the column does not name events, give --ignore or --column user= for it"
        )


def _store(
    service: Service, reading: Reading, on_conflict: OnConflict, rows: pl.DataFrame
) -> Tally:
    # A long history goes in time order, so that its snapshot can stay a little behind.
    long_history = pl.len().over("user") > _BATCH_EVENTS
    rows = with_occurrences(rows)
    if rows.select(long_history.any()).item():
        rows = rows.sort(
            "user", pl.when(long_history).then("time_us"), maintain_order=True, nulls_last=True
        )
    tally = Tally()
    # A group runs a little past the batch size, to the end of its last user.
    for batch in rows.iter_slices(2 * _BATCH_EVENTS):
        events = to_events(batch)
        try:
            if reading.voided_statements is not None:
                outcomes = xapi.write_statements(service, events, set(), on_conflict)
            else:
                outcomes, _ = record(service, events, on_conflict)
        except EventConflictError as error:
            raise ConflictError(
                f"{reading.place(batch[LINE][error.position])}: its id {error}, posted during"
                " this import, which stopped part of the way"
            ) from None
        tally += _tally(batch, outcomes)
        service.database.give_way()
    warm(service, rows["user"].unique().to_list())
    return tally
