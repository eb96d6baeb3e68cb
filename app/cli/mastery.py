"""`simulate --mastery`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from app.cli.common import progress_bars, show, table
from app.cli.writing import write_page
from app.progress import Progress

if TYPE_CHECKING:
    from app.model.log import Log

_CLASSES, _QUICK_CLASSES = 10, 2
_TITLE = "True accuracy when mastery is declared, questions taken, and the share who get there"


def simulate_mastery(
    load: "Callable[[Progress], Log]", source: str, report: Path | None, quick: bool, as_json: bool
) -> None:
    from app.research.mastery.summary import try_rules

    with progress_bars() as progress:
        found = try_rules(load(progress), _QUICK_CLASSES if quick else _CLASSES, progress)
    if report:
        write_page(report, found.as_page(source))
    for note in found.notes:
        typer.echo(note, err=True)
    show(as_json, found.as_data(), f"{_TITLE}\n{table(found.header, found.rows())}")
