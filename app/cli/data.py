"""`import`, `verify`, `copy` and `distribute`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from app.cells import counted
from app.cli.common import Json, open_service, printable, progress_bars, show
from app.cli.reading import reads_files
from app.errors import InvalidInputError
from app.files.options import ReadOptions

_MOST_LISTED = 20


@reads_files
def import_file(
    options: ReadOptions,
    file: Annotated[
        Path | None, typer.Argument(help="A log: a table, a gradebook, or an app's export.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(help="A table of items' tags, groups, labels and positions.")
    ] = None,
    users: Annotated[
        Path | None, typer.Option(help="A table of users' cohorts, time zones and enrolled tags.")
    ] = None,
    tags: Annotated[
        Path | None, typer.Option(help="A table of tags: skill, requires, label and policy.")
    ] = None,
    same_quiz: Annotated[
        bool, typer.Option("--same-quiz", help="The questions are those stored under their names.")
    ] = False,
    labels: Annotated[
        bool, typer.Option("--labels", help="Label each Anki card with its sort field.")
    ] = False,
    keep_due_dates: Annotated[
        bool, typer.Option("--keep-due-dates", help="Keep Anki's schedule until each next answer.")
    ] = False,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Store the good rows of a file with bad ones.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let corrected rows replace their stored events.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what was understood, but store nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Load a log of events. Loading it again adds nothing."""
    from app.cli.preview import Preview
    from app.files.lists import read_items, read_list, read_users
    from app.service.ingest.import_catalog import store_lists
    from app.service.ingest.importing import ImportSummary, import_events, open_log, with_stored
    from app.service.query.tags import TagBody, change_tags
    from app.service.query.warnings import about_tags

    if not (file or items or users or tags):
        raise InvalidInputError("name a log to import, or give --items, --users or --tags")
    options = dataclasses.replace(options, keep_due_dates=keep_due_dates, labels=labels)
    summary, log, preview = ImportSummary(0, 0, 0, 0), None, Preview()
    with open_service() as service, progress_bars() as progress:
        stored, notes = with_stored(service, options), list[str]()
        item_table = read_items(items, stored, notes.append) if items else {}
        user_table = read_users(users, stored, notes.append) if users else {}
        tag_table = read_list(tags, stored, "tag", TagBody, notes.append) if tags else {}
        if tag_table:  # a cycle must refuse the import before any of the log is stored
            change_tags(service, tag_table, dry_run=True)
        if file:
            log = open_log(service, file, options)
            summary = import_events(
                service,
                log,
                item_table=item_table,
                skip_invalid=skip_invalid,
                replace=replace,
                same_quiz=same_quiz,
                dry_run=dry_run,
                on_read=preview.add if dry_run else lambda rows: None,
                progress=progress,
            )
        if not dry_run:
            store_lists(service, item_table, user_table)
        if tag_table and not dry_run:
            change_tags(service, tag_table)
            required = {tag for own in tag_table.values() for tag in own.get("requires", ())}
            notes += about_tags(service, "requires", required - tag_table.keys())

    for fault in log.faults if log else ():
        typer.echo(f"skipped {printable(fault)}", err=True)
    notes += log.notes if log else []
    for kind, listed in (("item", item_table), ("user", user_table), ("tag", tag_table)):
        if listed:
            notes.append(f"Settings for {kind}s: {len(listed):,}.")
    counts = (
        f"{'Would import' if dry_run else 'Imported'} {counted(summary.imported, 'event')}"
        f" ({counted(summary.duplicates, 'duplicate')}, {summary.replaced:,} replaced,"
        f" {summary.skipped:,} skipped)."
    )
    result, lines = {**summary._asdict(), "notes": notes}, [counts, *map(printable, notes)]
    if dry_run and log:
        preview.add_items(log.reading.item_settings)
        result |= preview.as_json()
        lines += ["", preview.as_text()]
    show(as_json, result, "\n".join(lines))


def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Rewrite what differs.")] = False,
    as_json: Json = False,
) -> None:
    """Replay the log and compare it with the stored state. Exits with 1 if they differ."""
    from app.service.admin import verify as checks

    with open_service() as service, progress_bars() as progress:
        verdict = checks.verify(service, repair=repair, progress=progress)
    differing = verdict.differing_users
    text = f"Replayed {counted(verdict.users, 'user')}"
    text += f" and {counted(verdict.memories, 'memory', 'memories')}"
    if differing:
        names = ", ".join(map(printable, differing[:_MOST_LISTED]))
        advice = "Repaired." if repair else "`recall verify --repair` rewrites their state."
        text += f": differences for {counted(len(differing), 'user')} ({names}). {advice}"
    else:
        text += ": no differences."
    if behind := verdict.live_items_behind:
        fate = "were published afresh" if repair else "are waiting for a worker"
        text += f" The live effects of {counted(behind, 'item')} {fate}."
    show(as_json, {**verdict._asdict(), "differences": len(differing), "repaired": repair}, text)
    if differing and not repair:
        raise typer.Exit(1)


def copy(
    source: Annotated[str, typer.Argument(help="The address of the database to copy from.")],
    as_json: Json = False,
) -> None:
    """Copy another Recall database, whole, into this empty one: from SQLite to PostgreSQL, say."""
    from contextlib import closing

    from app.settings import load_settings
    from app.store.engine.copy import copy_database
    from app.store.engine.database import Database

    with (
        closing(Database(source, must_exist=True)) as origin,
        closing(Database(load_settings().resolved_database_url())) as target,
        progress_bars() as progress,
    ):
        counts = copy_database(origin, target, progress)
    copied = counted(counts["users"], "user"), counted(counts["events"], "event")
    show(as_json, counts, f"Copied {' and '.join(copied)}.")


def distribute(as_json: Json = False) -> None:
    """Spread the tables over a Citus cluster's workers, by user."""
    from app.store.engine import sharding

    with open_service() as service:
        workers = sharding.distribute(service.database)
    show(as_json, {"workers": workers}, f"The tables are distributed. Workers: {workers}.")
