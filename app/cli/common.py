"""What the commands share: opening the service, and showing results and progress."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from app.cells import as_cell
from app.progress import Progress

if TYPE_CHECKING:
    from app.service.core import Service

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def open_service() -> "closing[Service]":
    from app.service.core import Service
    from app.settings import load_settings

    return closing(Service(load_settings()))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each stage, on standard error and only if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns()[:-1], progress.TimeElapsedColumn())
    bars = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(stage: str, share: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=1)
        bars.update(tasks[stage], completed=share)

    with bars:
        yield report


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def show(as_json: bool, result: object, text: str, notes: Iterable[str] = ()) -> None:
    for note in notes:
        typer.echo(note, err=True)
    typer.echo(json.dumps(result, indent=2) if as_json else text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(
        *header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for row in rows:
        grid.add_row(*(printable(as_cell(value)) for value in row))
    # Wide enough never to cut a figure short; a narrow terminal wraps the lines itself.
    console = Console(width=500, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def checked_name(value: str | None) -> str | None:
    """An option's callback, for text that is stored or looked up as a name."""
    from pydantic import TypeAdapter, ValidationError

    from app.events.fields import Name, cause_of

    try:
        return value if value is None else TypeAdapter(Name).validate_python(value)
    except ValidationError as error:
        raise typer.BadParameter(cause_of(error.errors()[0])) from None
