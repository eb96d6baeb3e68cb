"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import Json, checked_name, open_service, progress_bars, show
from app.errors import InvalidInputError
from app.events.times import MICROSECONDS_PER_SECOND, format_time, now_us, parse_time

# An event is stamped before its transaction commits, and by another machine's clock.
_OVERLAP_US = 60 * MICROSECONDS_PER_SECOND


def _time(text: str) -> int:
    try:
        return parse_time(f"{text}T00:00Z" if len(text) == len("2026-03-01") else text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def export(
    file: Annotated[Path, typer.Argument(help="Its name ends in .csv, .csv.gz or .parquet.")],
    user: Annotated[str | None, typer.Option(callback=checked_name, help="Only this user.")] = None,
    since: Annotated[
        int | None,
        typer.Option(
            parser=_time, metavar="TIME", help="Only events received, changed or merged since."
        ),
    ] = None,
    removed: Annotated[
        Path | None,
        typer.Option(help="With --since: a file for the digests of users erased or merged since."),
    ] = None,
    memories: Annotated[
        bool, typer.Option("--memories", help="Memories with their recall now, not events.")
    ] = False,
    users: Annotated[
        bool, typer.Option("--users", help="Users with their settings and arms, not events.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the event log in a form that `import` reads back, or every memory or user."""
    from app.model.log import MICROSECONDS_PER_DAY
    from app.service.admin.exporting import export_events, export_memories, export_users
    from app.store.users.removals import KEPT_DAYS

    if memories and since is not None:
        raise InvalidInputError("--since is for events: every memory's recall changes with time")
    if users and (memories or since is not None):
        raise InvalidInputError("--users goes with neither --memories nor --since")
    if removed and (user or memories or users):
        raise InvalidInputError("--removed goes only with an export of all users' events")
    if removed and (since or 0) < now_us() - KEPT_DAYS * MICROSECONDS_PER_DAY:
        raise InvalidInputError(
            f"--removed needs a --since in the last {KEPT_DAYS} days; or else export all afresh"
        )
    next_since = format_time(now_us() - _OVERLAP_US)
    with open_service() as service, progress_bars() as progress:
        if memories:
            count = export_memories(service, file, user, progress)
        elif users:
            count = export_users(service, file, user, progress)
        else:
            count = export_events(service, file, user, since, progress, removed)
    text = f"Exported {count:,} {'memories' if memories else 'users' if users else 'events'}."
    result: dict[str, object] = {"exported": count}
    if since is not None:
        result["next_since"] = next_since
        text += f" Next time, give --since {next_since}"
    show(as_json, result, text)
