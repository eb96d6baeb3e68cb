"""Importing and exporting the event log."""

from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.errors import ConflictError, NotFoundError
from app.events.times import now_us
from app.logs.convert import first_tags, from_events, to_events, with_occurrences
from app.logs.csv_file import LINE, write_csv
from app.logs.event_table import EventTable
from app.progress import Progress, silent
from app.service.core import Service
from app.service.record import EventConflictError, Status, conflict_cause, record, sort_out
from app.service.sweep import user_groups
from app.store.events import events_of
from app.store.items import ensure_items
from app.store.users import count_users, find_users

_BATCH_EVENTS = 10_000


class ImportSummary(NamedTuple):
    imported: int
    duplicates: int
    skipped: int


def import_events(
    service: Service, table: EventTable, *, dry_run: bool = False, progress: Progress = silent
) -> ImportSummary:
    """Store a table's good rows, or none of them if an id conflicts. Safe to run again."""
    # A history that spans batches goes in time order, or each batch would replay the last.
    long_history = pl.len().over("user") > _BATCH_EVENTS
    order = ("user", pl.when(long_history).then("time_us"))
    rows = with_occurrences(table.rows).sort(order, maintain_order=True, nulls_last=True)

    with service.database.read() as connection:
        _, stored_events = count_users(connection)
    if dry_run or stored_events or rows["id"].is_not_null().any():
        created = _rehearse(service, table.name, rows, progress)
    if not dry_run:
        _create_items(service, first_tags(table.rows))
        created = 0
        for start in range(0, len(rows), _BATCH_EVENTS):
            progress("Storing events", start / len(rows))
            batch = rows.slice(start, _BATCH_EVENTS)
            try:
                outcomes = record(service, to_events(batch)).outcomes
            except EventConflictError as error:
                raise ConflictError(
                    f"{table.name} line {batch[LINE][error.position]}: its id {error}, posted"
                    f" during this import; {created} events were stored before it"
                ) from None
            created += sum(outcome.status is Status.CREATED for outcome in outcomes)
            service.database.give_way()
        progress("Storing events", 1)
    return ImportSummary(created, len(rows) - created, len(table.faults))


def _rehearse(service: Service, file_name: str, rows: pl.DataFrame, progress: Progress) -> int:
    """Count the new events, and refuse the file if any conflicts, before anything is stored."""
    # Whole users at a time, so that an id repeated within the file meets its twin.
    first_row = pl.int_range(pl.len())
    starts = rows.select(first_row.filter(pl.col("user").is_first_distinct()).alias("row"))["row"]
    cuts = [*starts.filter((starts // _BATCH_EVENTS).is_first_distinct()), len(rows)]
    created = 0
    for start, end in pairwise(cuts):
        progress("Checking ids", start / len(rows))
        batch = rows[start:end]
        with service.database.read() as connection:
            users = find_users(connection, batch["user"].unique())
            outcomes = sort_out(connection, users, to_events(batch), now_us()).outcomes
        for line, outcome in zip(batch[LINE], outcomes, strict=True):
            if outcome.status is Status.CONFLICT:
                raise ConflictError(f"{file_name} line {line}: its id {conflict_cause(outcome)}")
            created += outcome.status is Status.CREATED
    progress("Checking ids", 1)
    return created


def _create_items(service: Service, tags: dict[str, tuple[str, ...]]) -> None:
    entries = iter(tags.items())
    while batch := dict(islice(entries, _BATCH_EVENTS)):
        with service.database.write() as connection:
            ensure_items(connection, batch)


def export_events(
    service: Service, path: Path, user: str | None = None, progress: Progress = silent
) -> int:
    """Write every event, or one user's, in arrival order. Returns how many."""
    if user is not None:
        with service.database.read() as connection:
            if not find_users(connection, [user]):
                raise NotFoundError("there is no such user")

    def tables() -> Iterator[pl.DataFrame]:
        yield from_events([])  # the header, even when there are no events
        for group in user_groups(service, "Exporting", progress) if user is None else [[user]]:
            with service.database.read() as connection:
                events = events_of(connection, group)
            yield from_events(events)

    return write_csv(path, tables())
