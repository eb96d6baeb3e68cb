"""`import`, `export` and `verify`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import Json, checked_name, open_service, printable, progress_bars, show

_MOST_LISTED = 20


def import_file(
    file: Annotated[Path, typer.Argument(help="CSV in Recall's columns, plain or gzip.")],
    user: Annotated[
        str | None, typer.Option(callback=checked_name, help="For a file with no user column.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Store the good rows of a file with bad ones.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, but store nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Load a log of events. Loading it again adds nothing."""
    from app.logs.event_table import read_events
    from app.service.transfer import import_events

    with open_service() as service, progress_bars() as progress:
        table = read_events(file, lambda share: progress("Reading", share), user=user)
        if not skip_invalid:
            table.refuse_faults()
        summary = import_events(service, table, dry_run=dry_run, progress=progress)
    for line in islice(table.fault_lines(), _MOST_LISTED):
        typer.echo(f"skipped {printable(line)}", err=True)
    show(
        as_json,
        summary._asdict(),
        f"{'Would import' if dry_run else 'Imported'} {summary.imported:,} events"
        f" ({summary.duplicates:,} duplicates, {summary.skipped:,} skipped).",
    )


def export(
    file: Annotated[Path, typer.Argument(help="A name that ends in .gz gives gzip.")],
    user: Annotated[
        str | None, typer.Option(callback=checked_name, help="Only this user's events.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the event log as CSV that `import` reads back."""
    from app.service.transfer import export_events

    with open_service() as service, progress_bars() as progress:
        count = export_events(service, file, user, progress)
    show(as_json, {"exported": count}, f"Exported {count:,} events.")


def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Rewrite what differs.")] = False,
    as_json: Json = False,
) -> None:
    """Replay the log and compare it with the stored state. Exits with 1 if they differ."""
    from app.service import sweep

    with open_service() as service, progress_bars() as progress:
        verdict = sweep.verify(service, repair=repair, progress=progress)
    differing = verdict.differing_users
    text = f"Replayed {verdict.users:,} users and {verdict.memories:,} memories"
    if differing:
        names = ", ".join(map(printable, differing[:_MOST_LISTED]))
        advice = "Repaired." if repair else "`recall verify --repair` rewrites their state."
        text += f": {len(differing):,} users differ ({names}). {advice}"
    else:
        text += ": no differences."
    show(as_json, {**verdict._asdict(), "differences": len(differing), "repaired": repair}, text)
    if differing and not repair:
        raise typer.Exit(1)
