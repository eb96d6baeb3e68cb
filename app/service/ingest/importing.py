"""Loading a log file. All of it is checked before any of it is stored."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.errors import ConflictError
from app.events.event import CONTENT
from app.events.fields import split_tags
from app.events.times import now_us
from app.files.convert import first_uses, to_events, with_occurrences
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.files.spool import Spool
from app.files.table import LINE
from app.progress import Progress, silent
from app.service.core import Service
from app.service.ingest.dedupe import EventConflictError, OnConflict, Status, dedupe
from app.service.ingest.record import write_events
from app.service.query.profiles import change_items
from app.store.items import ItemSettings, ensure_items
from app.store.memories import suspended_items
from app.store.users import find_users

_BATCH_EVENTS = 10_000

Tally = Counter[Status]


class ImportSummary(NamedTuple):
    imported: int
    duplicates: int
    replaced: int
    skipped: int


def open_log(service: Service, path: Path, options: ReadOptions) -> LogFile:
    """Anki logs no unsuspending, so its reader must be told what is suspended here."""
    if options.user is not None:
        with service.database.read() as connection:
            suspended = suspended_items(connection, options.user)
        options = dataclasses.replace(options, suspended_items=suspended)
    return LogFile(path, options)


def import_events(
    service: Service,
    file: LogFile,
    *,
    item_table: pl.DataFrame | None = None,
    skip_invalid: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> ImportSummary:
    """Safe to run again after an interruption: what is stored already counts as duplicates."""
    on_conflict = OnConflict.REPLACE if replace else OnConflict.REFUSE_ALL
    with Spool() as spool:
        items = None
        for rows in file.events(partial(progress, "Reading")):
            spool.add(rows.drop("tags", "item_group"))
            met = first_uses(rows)
            items = met if items is None else first_uses(pl.concat([items, met]))
        if not skip_invalid:
            file.refuse_faults("; nothing was stored. Mend them, or give --skip-invalid")

        rehearse = partial(_rehearse, service, file.name, on_conflict)
        tally = _run(service, spool, rehearse, partial(progress, "Checking ids"))
        if not dry_run:
            if items is not None and item_table is not None:
                items = items.update(item_table.with_columns(pl.all().replace("", None)), "item")
            _store_items(service, items, replace)
            for batch in _item_batches(item_table):
                change_items(service, batch)
            store = partial(_store, service, file.name, on_conflict)
            tally = _run(service, spool, store, partial(progress, "Storing events"))
    return ImportSummary(
        tally[Status.CREATED], tally[Status.DUPLICATE], tally[Status.CONFLICT], file.fault_count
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


def _rehearse(
    service: Service, file_name: str, on_conflict: OnConflict, rows: pl.DataFrame
) -> Tally:
    """What storing would do, with a refusal if any id is in conflict."""
    with service.database.read() as connection:
        users = find_users(connection, rows["user"].unique())
        if not users and rows["id"].is_null().all():
            return Tally({Status.CREATED: len(rows)})
        events = to_events(with_occurrences(rows))
        _refuse_clashing_ids(file_name, rows)
        try:
            outcomes = dedupe(connection, users, events, now_us(), on_conflict).outcomes
        except EventConflictError as error:
            raise ConflictError(
                f"{file_name} line {rows[LINE][error.position]}: its id {error};"
                " nothing was stored. To apply corrections, give --replace"
            ) from None
    return Tally(outcome.status for outcome in outcomes)


def _refuse_clashing_ids(file_name: str, rows: pl.DataFrame) -> None:
    """Such a column is not of event ids, and replacing would keep only each user's last row."""
    events = rows.drop_nulls(["id", "item"]).unique(
        ["user", "id", *CONTENT], keep="first", maintain_order=True
    )
    for line in events.filter(~pl.struct("user", "id").is_first_distinct())[LINE][:1]:
        raise ConflictError(
            f"{file_name} line {line}: its id is on an earlier row with other content; nothing was"
            " stored. If the column does not name events, give --ignore or --column user= for it"
        )


def _store(service: Service, file_name: str, on_conflict: OnConflict, rows: pl.DataFrame) -> Tally:
    # A long history goes in time order, or each of its batches would replay the ones before.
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
            with service.writing_to(set(batch["user"].unique())) as (connection, users):
                outcomes = write_events(service, connection, users, events, on_conflict).outcomes
        except EventConflictError as error:
            raise ConflictError(
                f"{file_name} line {batch[LINE][error.position]}: its id {error}, posted during"
                " this import, which stopped part of the way"
            ) from None
        tally.update([outcome.status for outcome in outcomes])
        service.database.give_way()
    return tally


def _item_batches(items: pl.DataFrame | None) -> Iterator[dict[str, ItemSettings]]:
    """Only what a row gives: an empty cell leaves an item's setting as it is."""
    for batch in () if items is None else items.iter_slices(_BATCH_EVENTS):
        given = (
            (row["item"], {"tags": split_tags(row.get("tags")), "group": row.get("item_group")})
            for row in batch.iter_rows(named=True)
        )
        yield {item: {k: value for k, value in both.items() if value} for item, both in given}


def _store_items(service: Service, items: pl.DataFrame | None, replace: bool) -> None:
    for batch in _item_batches(items):
        if replace:
            change_items(service, batch, listed=False)
        else:
            with service.database.write() as connection:
                ensure_items(connection, batch)
